"""Reads sentence pairs, and validates them as corrections."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.cleaning import MAX_CHARACTERS
from tarjuma.data.corpus.drop_report import (
    explain_empty_corpus,
    list_dropped_pairs,
    log_dropped_pairs,
)
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.engines.base import Correction
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.language import Language
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.text.scripts import (
    detect_legacy_font,
    format_wrong_script_hint,
    has_letters,
    has_script_letters,
    is_lossily_encoded,
)
from tarjuma.text.tokenizer import TokenKind, get_tokenizer

_INVALID_CHARACTER_PATTERN = re.compile("[\0\ud800-\udfff]")


def split_into_line_pairs(source: str, target: str) -> Iterator[Correction]:
    """Yield one correction per non-blank line of `source` and `target`.

    Translation preserves line breaks, so a correction is a single line. If the line counts differ,
    the lines of each side are joined.
    """
    line_lists = [
        [line for line in map(str.strip, text.splitlines()) if line] for text in (source, target)
    ]
    if len(line_lists[0]) == len(line_lists[1]) > 0:
        yield from map(Correction, *line_lists, strict=True)
    else:
        yield Correction(*(" ".join(lines) for lines in line_lists))


def _find_script_error(text: str, opposite_text: str, text_language: Language) -> str | None:
    """Return a message if `text` is not in the script of `text_language`.

    Words in another script pass if they are uppercase or occur in `opposite_text`, as brands do.
    """
    if not detect_legacy_font(text, text_language) and not is_lossily_encoded(text, text_language):
        if has_script_letters(text, text_language) or not has_letters(text):
            return None
        words = [
            token
            for token in get_tokenizer(text_language).tokenize(text)
            if token.kind is TokenKind.WORD
        ]
        if all(
            word.normalized_form in opposite_text.lower() or word.text.isupper() for word in words
        ):
            return None
    return format_wrong_script_hint(text, text_language)


def _find_validation_error(pair: Correction, source: Language, target: Language) -> str | None:
    """Return the reason why `pair` cannot be a correction, or None if it is valid."""
    if max(map(len, pair)) > MAX_CHARACTERS:
        return f"over {MAX_CHARACTERS:,} characters; split them into sentences"
    if any(map(_INVALID_CHARACTER_PATTERN.search, pair)):
        return "it is not valid Unicode text"
    source_text, target_text = (StrippedText(text).plain_text for text in pair)
    if not get_tokenizer(source).split_forms(source_text) or not get_tokenizer(target).split_forms(
        target_text
    ):
        return "a side is empty"
    source_error = _find_script_error(source_text, target_text, source)
    return source_error or _find_script_error(target_text, source_text, target)


def read_valid_corrections(
    corpus_source: CorpusSource, source: Language, target: Language
) -> list[Correction]:
    """Return the valid pairs in `corpus_source`, and log each reason for dropping others.

    Raise TarjumaError if no pair is valid.
    """
    corpora = read_aligned_corpora(corpus_source, source, target)
    valid_pairs, dropped_pairs = [], []
    for corpus in corpora:
        line_numbers_by_error = defaultdict(list)
        for line_number, *texts in zip(
            corpus.line_numbers, corpus.sources, corpus.targets, strict=True
        ):
            for pair in split_into_line_pairs(*texts):
                if error := _find_validation_error(pair, source, target):
                    line_numbers_by_error[error].append(line_number)
                else:
                    valid_pairs.append(pair)
        dropped_pairs += list_dropped_pairs(corpus, line_numbers_by_error)
    if not valid_pairs:
        raise TarjumaError(f"Nothing was learned. {explain_empty_corpus(dropped_pairs)}")
    log_dropped_pairs(dropped_pairs)
    return valid_pairs
