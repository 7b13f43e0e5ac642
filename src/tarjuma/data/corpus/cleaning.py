"""Corpus cleaning: drops sentence pairs that are empty, too long, unbalanced or mis-encoded."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.data.corpus.drop_report import (
    explain_empty_corpus,
    list_dropped_pairs,
    log_dropped_pairs,
)
from tarjuma.data.corpus.loader import ParallelCorpus
from tarjuma.data.formats.disk_backed_lines import LineSequence
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.encoded_text import EncodedText, encode_sides
from tarjuma.text.language import Language
from tarjuma.text.scripts import (
    detect_legacy_font,
    format_legacy_font_hint,
    format_wrong_script_hint,
    has_letters,
    has_script_letters,
    is_lossily_encoded,
)
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER

MAX_TOKENS = 150
MAX_CHARACTERS = 3000
_MAX_LENGTH_RATIO, _LENGTH_SLACK = 3, 6  # in tokens: longer <= 3 * shorter + 6


class CleanPairs(NamedTuple):
    """Concatenated corpora. The first four fields include the dropped pairs."""

    sources: Sequence[str]
    targets: Sequence[str]
    source: EncodedText
    target: EncodedText
    kept_indices: Array  # int64 indices of the pairs that passed
    dropped_count: int  # the number of dropped pairs and malformed rows


def find_wrong_script_lines(text: EncodedText) -> Array:
    """Return bool[lines]: the line of `text` has words, but none in the script of its language."""
    word_flags = [
        key not in (NORMALIZED_NUMBER, NORMALIZED_LITERAL) and has_letters(key)
        for key in text.normalized_forms
    ]
    in_script = [has_script_letters(key, text.language) for key in text.normalized_forms]
    is_word = np.array(word_flags, bool)
    has_words = text.form_ids.map_values(is_word).sum_rows() > 0
    is_wrong_script: Array = has_words & (
        text.form_ids.map_values(is_word & np.array(in_script, bool)).sum_rows() == 0
    )
    return is_wrong_script


def find_script_errors(text: EncodedText, lines: Sequence[str]) -> dict[str, Array]:
    """Return a bool[lines] mask per probable cause, for lines in a legacy font or wrong script.

    `text` is the encoding of `lines`. The keys are messages for the user.
    """
    is_wrong_script = find_wrong_script_lines(text)
    fonts = []
    for line_index, line in enumerate(lines):
        fonts.append(detect_legacy_font(line, text.language))
        if is_lossily_encoded(line, text.language):
            is_wrong_script[line_index] = True
    is_legacy_font = np.array(list(map(bool, fonts)), bool)
    if 4 * (is_legacy_font & is_wrong_script).sum() > is_wrong_script.sum():
        is_legacy_font |= is_wrong_script  # the other lines are too short to identify the font
    font = next(filter(None, fonts), None)
    masks = {format_legacy_font_hint(font, text.language): is_legacy_font} if font else {}
    if (is_wrong_script := is_wrong_script & ~is_legacy_font).any():
        first_line = lines[int(is_wrong_script.argmax())]
        masks[format_wrong_script_hint(first_line, text.language)] = is_wrong_script
    return masks


def _compute_drop_masks(
    source: EncodedText, target: EncodedText, sources: Sequence[str], targets: Sequence[str]
) -> dict[str, Array]:
    """Return a bool[pairs] mask for each reason to drop a pair."""
    min_tokens = np.minimum(source.form_ids.lengths, target.form_ids.lengths)
    max_tokens = np.maximum(source.form_ids.lengths, target.form_ids.lengths)
    max_characters = np.array(
        list(map(max, map(len, sources), map(len, targets), strict=True)), np.int64
    )
    return {
        "a side is empty": min_tokens == 0,
        f"over {MAX_TOKENS} tokens or {MAX_CHARACTERS:,} characters; split them into sentences": (
            (max_tokens > MAX_TOKENS) | (max_characters > MAX_CHARACTERS)
        ),
        "one side is far longer than the other": (
            max_tokens > _MAX_LENGTH_RATIO * min_tokens + _LENGTH_SLACK
        ),
        **find_script_errors(source, sources),
        **find_script_errors(target, targets),
    }


def clean_corpora(
    corpora: Sequence[ParallelCorpus], source: Language, target: Language, executor: Executor
) -> CleanPairs:
    """Concatenate and encode `corpora`, select the usable pairs, and log each kind of drop.

    Raise TarjumaError if no pair is usable.
    """
    sources = LineSequence(corpus.sources for corpus in corpora)
    targets = LineSequence(corpus.targets for corpus in corpora)
    source_text, target_text = encode_sides([(sources, source), (targets, target)], executor)
    drop_masks = _compute_drop_masks(source_text, target_text, sources, targets)
    keep_mask = np.ones(len(sources), bool)
    drops, start = [], 0
    for corpus in corpora:
        rows = slice(start, start := start + len(corpus.sources))
        lines_by_reason = {}
        for reason, drop_mask in drop_masks.items():
            indices = np.flatnonzero(drop_mask[rows] & keep_mask[rows]).tolist()
            lines_by_reason[reason] = [corpus.line_numbers[index] for index in indices]
            keep_mask[rows] &= ~drop_mask[rows]
        drops += list_dropped_pairs(corpus, lines_by_reason)
    if not keep_mask.any():
        names = ", ".join(corpus.name for corpus in corpora)
        raise TarjumaError(f"No usable pairs in {names}. {explain_empty_corpus(drops)}")
    log_dropped_pairs(drops)
    dropped_count = sum(len(drop.line_numbers) for drop in drops)
    return CleanPairs(
        sources, targets, source_text, target_text, np.flatnonzero(keep_mask), dropped_count
    )
