"""Reads the TSV files of the built-in lexicon. docs/language-data.md has their format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tarjuma.linguistics.morphology.paradigms import ALTERNATIVE_SEPARATOR
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import DATA_DIRECTORY

LEXICON_DIRECTORY = DATA_DIRECTORY / "lexicon"
LANGUAGE_CODES = ("en", "hi", "ur", "pa", "bn", "pnb")  # the columns after the part of speech
NULL_CELL = "-"  # marks a language that has no word for the sense, such as an article

_COLUMNS = ("pos", *LANGUAGE_CODES)
_LEMMA_PATTERN = re.compile(r"(.+?)(?::(\w+))?(?: \((.+)\))?")  # text:class (irregular forms)


class Lemma(NamedTuple):
    """One alternative in a lexicon cell."""

    text: str
    inflection_class: str  # its inflection class; by default, its part of speech
    irregular_forms: tuple[str, ...]


def list_lexicon_files() -> list[Path]:
    """Return the paths of the lexicon's TSV files, sorted."""
    return sorted(LEXICON_DIRECTORY.glob("*.tsv"))


def iter_rows() -> Iterator[dict[str, str]]:
    """Yield the cells of each sense, keyed by "pos" and by language code."""
    for path in list_lexicon_files():
        for line_number, line in enumerate(read_lines(path), 1):
            if line.strip() and not line.startswith(("#", "pos\t")):
                if len(cells := line.split("\t")) != len(_COLUMNS):
                    raise TarjumaError(
                        f"{path}, line {line_number}: expected {len(_COLUMNS)} tab-separated "
                        f"cells, found {len(cells)}."
                    )
                yield dict(zip(_COLUMNS, cells, strict=True))


def parse_lemmas(row: dict[str, str], language_code: str) -> list[Lemma]:
    """Return the alternatives in `row[language_code]`, most probable first."""
    texts = (text for text in row[language_code].split(ALTERNATIVE_SEPARATOR) if text != NULL_CELL)
    matches = filter(None, map(_LEMMA_PATTERN.fullmatch, texts))
    return [
        Lemma(
            text, inflection_class or row["pos"], tuple(irregular.split(", ") if irregular else ())
        )
        for text, inflection_class, irregular in (match.groups() for match in matches)
    ]
