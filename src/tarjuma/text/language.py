"""Language data: one directory per language, whose `language.toml` overrides the defaults."""

import functools
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tarjuma.runtime.errors import TarjumaError

DATA_DIRECTORY = Path(__file__).parents[1] / "languages"


@dataclass(frozen=True, eq=False)
class Language:
    """The fields of a `language.toml`, which docs/language-data.md explains.

    The default values are the language-neutral rules.
    """

    code: str
    name: str
    like: str = ""
    aliases: Sequence[str] = ()
    family: str = ""
    script: str = ""
    locale: str = ""
    cased: bool = True
    zero: str = ""
    full_stop: str = ""
    typed_stops: Sequence[str] = ()
    punctuation: Mapping[str, str] = field(default_factory=dict)
    respellings: Mapping[str, str] = field(default_factory=dict)
    optional_marks: str = ""
    ambiguous_letters: Mapping[str, str] = field(default_factory=dict)
    abbreviations: Sequence[str] = ()
    number_abbreviations: Sequence[str] = ()
    final_abbreviations: Sequence[str] = ()
    letter_names: Sequence[str] = ()
    letter_words: Sequence[str] = ()
    number_suffixes: Sequence[str] = ()
    magnitudes: Mapping[str, int] = field(default_factory=dict)
    elided_words: Sequence[str] = ()
    clitics: Sequence[str] = ()
    shortened_clitic: str = ""

    def matches_name(self, name: str) -> bool:
        """Return whether `name` (a code, an alias or a regional tag) denotes this language."""
        name = name.strip().lower().replace("_", "-")
        code = _resolve_code(name)
        return code == self.code if code else name == self.code.lower().replace("_", "-")


@functools.cache
def _load_settings() -> dict[str, dict[str, Any]]:
    """Return each language's fields by code, including those inherited through `like`."""
    paths = sorted(DATA_DIRECTORY.glob("*/language.toml"))
    tables = {path.parent.name: tomllib.loads(path.read_text("utf-8")) for path in paths}
    return {code: tables.get(table.get("like", ""), {}) | table for code, table in tables.items()}


def _resolve_code(name: str) -> str | None:
    """Return the code for a lower-case `name`; `pa-arab-pk` falls back to `pa-arab`, then `pa`."""
    subtags = name.split("-", 3)
    for length in range(len(subtags), 0, -1):
        for code, fields in _load_settings().items():
            if "-".join(subtags[:length]) in (code, *fields["aliases"]):
                return code
    return None


def find_data_file(language: Language, name: str) -> Path | None:
    """Return the path of file `name` for `language`, else for `language.like`, else None."""
    paths = (DATA_DIRECTORY / code / name for code in (language.code, language.like) if code)
    return next(filter(Path.is_file, paths), None)


@functools.cache
def load_data_table(language: Language, name: str) -> Mapping[str, Any]:
    """Return the parsed TOML data file `name` of `language`, or an empty table if it has none."""
    path = find_data_file(language, name)
    return tomllib.loads(path.read_text("utf-8")) if path else {}


def are_related(first: Language, second: Language) -> bool:
    """Return whether `first` and `second` are of one family, with one word order and cognates."""
    return bool(first.family) and first.family == second.family


def list_language_codes() -> list[str]:
    """Return the codes of the languages that have a data directory."""
    return list(_load_settings())


def describe_unsupported_languages(*languages: Language) -> str:
    """Return a message naming the `languages` without data (possibly typos), or "" if none."""
    codes = " or ".join(
        language.code for language in languages if language.code not in _load_settings()
    )
    return (
        codes and f"tarjuma has no rules for {codes}; it knows {', '.join(list_language_codes())}."
    )


@functools.cache
def _load_language(code: str) -> Language:
    return Language(code, **_load_settings().get(code, {"name": code}))


def get_language(name: str) -> Language:
    """Return the language for `name`: a code, an alias or a regional tag.

    A well-formed code without data gets the neutral defaults. Any other `name` raises TarjumaError.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,34}", name):
        raise TarjumaError(
            f"{name!r} is not a language code. "
            f"Use {', '.join(list_language_codes())} or one like fr."
        )
    return _load_language(_resolve_code(name.lower().replace("_", "-")) or name)
