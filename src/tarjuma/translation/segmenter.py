"""Splits texts into segments, and matches those against the translation memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from tarjuma.engines.base import Correction, Segment, TranslationEngine
from tarjuma.linguistics.terminology import Glossary
from tarjuma.runtime.errors import logger
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.text.scripts import format_wrong_script_hint, has_script_letters
from tarjuma.text.sentence_splitter import (
    count_list_marker_tokens,
    split_long_sentence,
    split_sentences,
)
from tarjuma.text.tokenizer import Token, TokenKind, get_tokenizer

MAX_SEGMENT_TOKENS = 200  # longer sentences are translated in chunks
_MAX_MATCHED_SENTENCES = 8  # that one correction may match within a longer line


class Segmenter:
    """Segments one input, which may arrive in chunks, and warns once if its script is wrong.

    `find_correction` returns the approved translation of a text, or None. If `document` is set,
    the texts are its text units, and the warning names it in place of a line number.
    """

    def __init__(
        self,
        engine: TranslationEngine,
        glossary: Glossary | None = None,
        find_correction: Callable[[str], str | None] | None = None,
        document: str | None = None,
        emit_warnings: bool = True,
    ) -> None:
        self._engine, self._glossary, self._document = engine, glossary, document
        self._find_correction = find_correction or (lambda _: None)
        self._max_matched_sentences = _MAX_MATCHED_SENTENCES if find_correction else 0
        self._line_number = 0
        self._has_warned = not emit_warnings

    def segment_texts(self, texts: Iterable[str]) -> Iterator[Segment]:
        """Yield the segments of `texts` in order."""
        for text_index, text in enumerate(texts):
            stripped_text = StrippedText(text, self._engine.preserves_meaning)
            yield from self._segment_text(text_index, stripped_text)

    def _segment_text(self, text_index: int, text: StrippedText) -> Iterator[Segment]:
        breaks, line_start, tagged_start = text.find_sentence_breaks()[::-1], 0, 0
        lines = text.plain_text.removesuffix("\n").split("\n")
        for line, tagged_line in zip(lines, text.text.split("\n"), strict=False):
            self._line_number += 1
            bounds, line_end = [line_start], line_start + len(line)
            while breaks and breaks[-1] <= line_end:
                bounds.append(breaks.pop())
            if tagged_line != line and (target := self._find_correction(tagged_line)):
                source = tagged_line.strip()
                start = tagged_start + len(tagged_line) - len(tagged_line.lstrip())
                yield Segment(
                    text_index, line, line_start, self._engine.tokenize(line), True, False,
                    (start, start + len(source)), None, text.insertions, Correction(source, target),
                )  # fmt: skip
            else:
                for start, end in pairwise([*bounds, line_end]):
                    yield from self._segment_range(text_index, text, start, end)
            line_start, tagged_start = line_end + 1, tagged_start + len(tagged_line) + 1

    def _split_tokens(
        self, line: str, tokens: Sequence[Token]
    ) -> Iterator[tuple[range, bool, str | None]]:
        """Yield each segment's token indices, whether it starts a sentence, and its correction."""
        if tokens and (target := self._find_correction(line)):
            yield range(len(tokens)), True, target
            return
        sentences, matched_end = list(split_sentences(line, tokens)), 0
        for index, sentence in enumerate(sentences):
            if sentence[0] < matched_end:
                continue
            for last in reversed(sentences[index : index + self._max_matched_sentences]):
                run = range(sentence[0], last[-1] + 1)
                if target := self._find_correction(
                    line[tokens[run[0]].start : tokens[run[-1]].end]
                ):
                    matched_end = run.stop
                    yield run, True, target
                    break
            else:
                for chunk in split_long_sentence(sentence, tokens, MAX_SEGMENT_TOKENS):
                    yield chunk, chunk[0] == sentence[0], None

    def _segment_range(
        self, text_index: int, text: StrippedText, start: int, end: int
    ) -> Iterator[Segment]:
        line = text.plain_text[start:end]
        line_tokens = self._engine.tokenize(line, self._glossary)
        self._check_script(line, line_tokens)
        marker_length = count_list_marker_tokens(line, line_tokens)
        for indices, starts_sentence, target in self._split_tokens(line, line_tokens):
            tokens = line_tokens[indices.start : indices.stop]
            has_words = indices.stop > marker_length and any(
                token.kind is TokenKind.WORD for token in tokens
            )
            plain_range = start + tokens[0].start, start + tokens[-1].end
            tags = text.get_sentence_tags(*plain_range) if has_words or target else None
            extent = tags.extent if tags else text.insertions.shift_range(*plain_range)
            correction = Correction(text.text[slice(*extent)], target) if target else None
            yield Segment(
                text_index, line, start, tokens, starts_sentence, has_words and not target,
                extent, tags, text.insertions, correction,
            )  # fmt: skip

    def check_text(self, text: str) -> None:
        """Emit the wrong-script warning for `text`, which another process segments."""
        if self._has_warned:
            return
        source = self._engine.source
        for line in StrippedText(text).plain_text.removesuffix("\n").split("\n"):
            self._line_number += 1
            if not has_script_letters(line, source):
                self._check_script(line, get_tokenizer(source).tokenize(line))

    def _check_script(self, line: str, tokens: Sequence[Token]) -> None:
        source = self._engine.source
        if self._has_warned or has_script_letters(line, source):
            return
        if any(token.kind is TokenKind.WORD for token in tokens):
            self._has_warned = True
            location = (
                f"Part of {self._document}" if self._document else f"Line {self._line_number}"
            )
            hint = format_wrong_script_hint(line, source)
            logger.warning("%s may come back untranslated: %s.", location, hint)


def group_into_batches(
    segments: Iterable[Segment], sizes: Iterator[int]
) -> Iterator[list[Segment]]:
    """Yield batches. Each but the last has at least as many tokens as the next of `sizes`."""
    batch: list[Segment] = []
    remaining_tokens = next(sizes)
    for segment in segments:
        batch.append(segment)
        remaining_tokens -= len(segment.tokens)
        if remaining_tokens <= 0:
            yield batch
            batch, remaining_tokens = [], next(sizes)
    if batch:
        yield batch
