"""The consonants of a word in any script, to detect transliterations that drop a syllable."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from typing import Any

from tarjuma.linguistics.transliteration.rule_based import transliterate_to_pivot
from tarjuma.text.language import DATA_DIRECTORY, get_language, list_language_codes
from tarjuma.text.scripts import has_script_letters

NASAL_SIGN = "~"
_DOUBLED_PATTERN = re.compile(r"(?<=(\w))\1")


@functools.cache
def load_sound_tables() -> dict[str, Any]:
    """Return the parsed `sounds.toml`."""
    return tomllib.loads((DATA_DIRECTORY / "sounds.toml").read_text("utf-8"))


@functools.cache
def _get_consonant_class(character: str) -> str:
    """Return the class of `character`, or "". A letter of an unsupported script maps to itself."""
    if character in ("\n", NASAL_SIGN):
        return character
    languages = map(get_language, list_language_codes())
    script_language = next(
        (candidate for candidate in languages if has_script_letters(character, candidate)), None
    )
    if script_language is None:
        return character if character.isalpha() else ""
    letters = unicodedata.normalize("NFD", transliterate_to_pivot(character, script_language))
    classes = load_sound_tables()["classes"]
    return "".join(name for name, members in classes.items() if letters[:1] in [*members])


def extract_consonants(text: str) -> str:
    """Return the consonant classes, nasal signs and line breaks of the normalized `text`."""
    for spelling, replacement in load_sound_tables()["spellings"].items():
        text = text.replace(spelling, replacement)
    return text.translate({ord(letter): _get_consonant_class(letter) for letter in set(text)})


def list_required_consonants(words: Sequence[str]) -> list[str]:
    """Return the consonant classes of each of `words` that every transliteration must write."""
    text = re.sub("|".join(load_sound_tables()["optional"]), "", "\n".join(words))
    return _DOUBLED_PATTERN.sub("", extract_consonants(text).replace(NASAL_SIGN, "")).split("\n")


def list_written_consonants(words: Sequence[str]) -> list[str]:
    """Return the consonant classes of each of `words`, with nasal signs as n."""
    return extract_consonants("\n".join(words).lower()).replace(NASAL_SIGN, "n").split("\n")
