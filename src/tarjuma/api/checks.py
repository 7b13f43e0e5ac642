"""The `check` function."""

import os
from collections.abc import Iterable, Sequence
from itertools import count, zip_longest

from tarjuma.data.corpus.readers.review_units import ReviewUnit, read_review_units
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath
from tarjuma.text.findings import LineFinding
from tarjuma.text.language import Language, describe_unsupported_languages, get_language
from tarjuma.text.scripts import are_sides_swapped
from tarjuma.translation.checks.checker import NEUTRAL_LANGUAGE, TranslationChecker
lazy from tarjuma.data.corpus.loader import check_line_counts, read_corpora
lazy from tarjuma.linguistics.terminology import GlossarySource, load_glossary


def _read_text_lines(file: InputFile) -> Sequence[str]:
    if file.format not in ("text", "json"):  # a line of text may start like JSON
        raise TarjumaError(
            f"{file.name} is not plain text. Pass a bilingual file alone, without `translation`; "
            "`tarjuma align sentences` extracts pairs from two documents."
        )
    return file.lines


def _read_file_pair(source_path: FilePath, target_path: FilePath) -> list[ReviewUnit]:
    """Trailing blank lines need no counterpart."""
    if source_path == target_path == STANDARD_INPUT:
        raise TarjumaError("Only one of `file` and `translation` can be standard input.")
    source_file, target_file = map(InputFile.from_path, (source_path, target_path))
    sources, targets = map(_read_text_lines, (source_file, target_file))
    pairs = list(zip_longest(sources, targets, fillvalue=""))
    if any("".join(pair).strip() for pair in pairs[min(len(sources), len(targets)) :]):
        check_line_counts(source_file.name, len(sources), target_file.name, len(targets))
    return [ReviewUnit(line_number, *pair) for line_number, pair in enumerate(pairs, 1)]


def _read_units(
    file: FilePath | Iterable[Sequence[str]],
    translation: FilePath | None,
    source: Language,
    target: Language,
) -> list[ReviewUnit]:
    if not isinstance(file, str | os.PathLike):
        pairs = list(file)
        if translation is not None or any(isinstance(item, str | os.PathLike) for item in pairs):
            raise TarjumaError("Pass two paths, one path, or (source, translation) pairs alone.")
        (corpus,) = read_corpora(pairs, source, target)
        return list(map(ReviewUnit, count(1), corpus.sources, corpus.targets))
    if translation is None:
        input_file = InputFile.from_path(file)
        if not (units := read_review_units(input_file, source, target)):
            raise TarjumaError(f"{input_file.name} has no pairs to check.")
    else:
        units = _read_file_pair(file, translation)
    sources, targets = [unit.source for unit in units], [unit.target for unit in units]
    if are_sides_swapped(sources, targets, source, target):
        raise TarjumaError(
            f"The source is in {target.name} and the translation in {source.name}. "
            "Swap `source` and `target`, or the files."
        )
    return units


def check(
    file: FilePath | Iterable[Sequence[str]],
    translation: FilePath | None = None,
    *,
    source: str,
    target: str,
    glossary: GlossarySource | None = None,
) -> list[LineFinding]:
    """Return the probable errors of a translation from `source` to `target`, in line order.

    Args:
        file: A text file, a bilingual file, or (source, translation) pairs, numbered from 1.
        translation: The file that translates the text file `file`, line for line.
        glossary: Terms that the translation must use, in any inflection.
    """
    languages = get_language(source), get_language(target)
    units = _read_units(file, translation, *languages)
    checker = TranslationChecker(
        *languages, load_glossary(glossary, *languages) if glossary else None
    )
    named_languages = (language for language in languages if language.code != NEUTRAL_LANGUAGE)
    if message := describe_unsupported_languages(*named_languages):
        logger.warning("%s Negations, number words and units are not checked.", message)
    return list(checker.check_units(units))
