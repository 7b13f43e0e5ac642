"""Finds source text that a translation omits or leaves untranslated."""

import math
import re
from collections.abc import Sequence
from itertools import groupby

from tarjuma.text.findings import Finding
from tarjuma.text.language import Language, are_related
from tarjuma.text.scripts import has_script_letters
from tarjuma.text.tokenizer import Token, TokenKind

# The log ratio of lengths is about normal, with a variance that falls with the source's length
# (after Gale and Church, 1993). The constants are set by hand.
_BASE_VARIANCE, _VARIANCE_TIMES_LENGTH = 0.006, 1.3
_MAX_DEVIATIONS = 3.2
_MAX_UNTERMINATED_DEVIATIONS = 1.3  # if only the source ends with a sentence terminator
_MIN_SOURCE_LENGTH = 25  # in characters; a label's translation may have any length
_NEUTRAL_LENGTH_RATIO = 0.8  # allows for a language without data being more concise
_TERMINATOR = re.compile(r"""[.!?।॥৷۔؟|…。！？:;][\W_]{0,6}$""")
_SYLLABIC_CHARACTER = re.compile("[\u1200-\u137f\u2e80-\u9fff\uac00-\ud7af]")  # about 3 letters
_MIN_COPIED_WORDS = 3  # not counting capitalized ones, which may be names
_MIN_SAME_SCRIPT_COPIED_WORDS = 8


def _measure_length(text: str) -> int:
    return len(text) + (0 if text.isascii() else 2 * len(_SYLLABIC_CHARACTER.findall(text)))


def find_omission(
    source_text: str, target_text: str, source: Language, target: Language
) -> Finding | None:
    """Return a finding if `target_text` is too short to translate all of `source_text`."""
    source_length = _measure_length(source_text)
    if source_length < _MIN_SOURCE_LENGTH or not target_text:
        return None
    ratio = _measure_length(target_text) / source_length
    expected_ratio = 1.0 if source.script and target.script else _NEUTRAL_LENGTH_RATIO
    deviation = math.sqrt(_BASE_VARIANCE + _VARIANCE_TIMES_LENGTH / source_length)
    shortfall = math.log(expected_ratio / ratio) / deviation
    if shortfall <= _MAX_UNTERMINATED_DEVIATIONS:
        return None
    is_unterminated = _TERMINATOR.search(source_text) and not _TERMINATOR.search(target_text)
    if shortfall <= _MAX_DEVIATIONS and not is_unterminated:
        return None
    return Finding("omitted", f"{ratio:.0%} of the source's length", source_text, target_text)


def _is_common_word(token: Token) -> bool:
    """Return False for what may be a name, an acronym or a unit symbol."""
    return token.kind is TokenKind.WORD and token.text == token.text.lower()


def _find_copied_run(
    source_words: Sequence[Token], target_words: Sequence[Token], min_count: int
) -> Sequence[Token]:
    """Return a run of `target_words` from the source with `min_count` common words, or none."""
    forms = {word.normalized_form for word in source_words}
    for is_copied, group in groupby(target_words, lambda word: word.normalized_form in forms):
        if is_copied and sum(map(_is_common_word, run := list(group))) >= min_count:
            return run
    return ()


def find_untranslated_text(
    source_tokens: Sequence[Token],
    target_tokens: Sequence[Token],
    target_text: str,
    source: Language,
    target: Language,
) -> Finding | None:
    """Return a finding if the translation, or a run of its words, is a copy of the source."""
    source_words, target_words = (
        [token for token in tokens if token.kind is TokenKind.WORD]
        for tokens in (source_tokens, target_tokens)
    )
    scripts_differ = bool(source.script and target.script) and source.script != target.script
    if scripts_differ:
        source_words = [word for word in source_words if not has_script_letters(word.text, target)]
        is_translatable = any(
            len(word.text) > 2 and (word.text.istitle() or _is_common_word(word))
            for word in source_words
        )
        if is_translatable and target_words and not has_script_letters(target_text, target):
            source_text = " ".join(word.text for word in source_words)
            return Finding("untranslated", f"not in {target.name}", source_text, target_text)
    elif source is target and source.script:
        return None
    source_forms, target_forms = (
        [word.normalized_form for word in words] for words in (source_words, target_words)
    )
    if source_forms == target_forms and len(source_forms) >= _MIN_COPIED_WORDS:
        run: Sequence[Token] = target_words
    elif scripts_differ or not are_related(source, target):
        min_count = _MIN_COPIED_WORDS if scripts_differ else _MIN_SAME_SCRIPT_COPIED_WORDS
        run = _find_copied_run(source_words, target_words, min_count)
    else:
        return None
    if not run:
        return None
    text = target_text[run[0].start : run[-1].end]
    # A gloss in parentheses repeats the source on purpose.
    if target_text[: run[0].start].endswith("(") and target_text[run[-1].end :].startswith(")"):
        return None
    return Finding("untranslated", "copied from the source", text, text)
