"""The final text of a segment, with its inline tags: from a hypothesis, a correction or a copy."""

from collections.abc import Sequence
from dataclasses import replace

from tarjuma.engines.base import Correction, Hypothesis, Segment, TranslationEngine
from tarjuma.engines.results import CORRECTION, Link, Span
from tarjuma.text.digits import convert_digits
from tarjuma.text.markup.inline_tags import StrippedText, TextInsertions
from tarjuma.text.markup.tag_projection import AlignedTargetWord
from tarjuma.text.tokenizer import CharacterRange, Token, TokenKind, get_tokenizer

type _WordAlignment = Sequence[tuple[CharacterRange, Sequence[Token]]]
"""For each target word: its range, and the source tokens that it translates."""


def _align_translation(engine: TranslationEngine, segment: Segment, text: str) -> _WordAlignment:
    words = get_tokenizer(engine.target).tokenize(text)
    aligned_tokens: list[list[Token]] = [[] for _ in words]
    for source_index, target_index in engine.align_words(segment.tokens, words):
        aligned_tokens[target_index].append(segment.tokens[source_index])
    return list(zip(((word.start, word.end) for word in words), aligned_tokens, strict=True))


def _link_words(segment: Segment, alignment: _WordAlignment) -> list[AlignedTargetWord]:
    return [segment.link_word(word_range, tokens) for word_range, tokens in alignment]


def _insert_tags(hypothesis: Hypothesis, tags: TextInsertions) -> Hypothesis:
    text = tags.apply(hypothesis.text)
    spans = [span.map_target_ranges(tags.shift_range) for span in hypothesis.spans]
    spans = [replace(span, target=text[slice(*span.target_range)]) for span in spans]
    return replace(hypothesis, text=text, spans=spans)


def project_tags(engine: TranslationEngine, segment: Segment, hypothesis: Hypothesis) -> Hypothesis:
    """Return `hypothesis` with the inline tags of `segment` around the corresponding words."""
    if not segment.tags:
        return hypothesis
    if (words := hypothesis.words) is None:
        words = _link_words(segment, _align_translation(engine, segment, hypothesis.text))
    return _insert_tags(hypothesis, segment.tags.project(words))


def apply_correction(
    engine: TranslationEngine, segment: Segment, correction: Correction, with_span: bool
) -> Hypothesis:
    """Return the target of `correction`, with the tags of `segment` if it has any."""
    if not with_span and not segment.tags:
        return Hypothesis(correction.target)
    target = StrippedText(correction.target)
    alignment = _align_translation(engine, segment, target.plain_text)
    text, tags = correction.target, target.insertions
    if segment.tags:
        tags = segment.tags.project(_link_words(segment, alignment))
        text = tags.apply(target.plain_text)
    span = Span(
        source=correction.source,
        target=text,
        source_range=segment.extent,
        source_ranges=[segment.extent],
        target_range=(0, len(text)),
        origin=CORRECTION,
        score=0.0,
        links=[
            Link(segment.locate_token(token), tags.shift_range(*word_range))
            for word_range, tokens in alignment
            for token in tokens
        ],
        alternatives=[],
    )
    return Hypothesis(text, spans=[span] if with_span else [])


def copy_segment(segment: Segment, digit_zero: str) -> Hypothesis:
    """Return `segment` unchanged, but for numbers, which get the digits of `digit_zero`."""
    fragments, end = list[str](), segment.tokens[0].start
    for token in segment.tokens:
        text = (
            convert_digits(token.text, digit_zero) if token.kind is TokenKind.NUMBER else token.text
        )
        fragments += segment.line[end : token.start], text
        end = token.end
    start = segment.line_start + segment.tokens[0].start
    tags = segment.text_tags.slice_range(start, segment.line_start + end)
    return Hypothesis(tags.apply("".join(fragments)))
