"""Stripping of inline tags before tokenization, and their reinsertion into the translation."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from tarjuma.text import protected_spans
from tarjuma.text.markup.tag_projection import AlignedTargetWord, InlineTag, TagRole, project_tags
from tarjuma.text.tokenizer import CharacterRange

BLOCK_ELEMENTS = frozenset(
    """address article aside blockquote body br caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li main menu
    nav ol optgroup option p section summary table tbody td tfoot th thead title tr ul""".split()  # noqa: SIM905
)
"""The HTML elements whose tags are sentence boundaries."""

# An exponent or a footnote reference stays attached to its word, as one void tag.
_TAG = regex.compile(rf"<sup> [^<>\p{{L}}]++ </sup> | {protected_spans.TAG}", regex.VERBOSE)
_BRACED_PLACEHOLDER = regex.compile(rf"(?=\{{) (?:{protected_spans.PLACEHOLDER})", regex.VERBOSE)
_match_bracketed_text = regex.compile(protected_spans.BRACKETED_TEXT, regex.VERBOSE).fullmatch
_TAG_NAME = regex.compile(r"</?([\w:.-]*)")
_INSIDE_WORD = regex.compile(r"(?<=[\p{L}\p{M}])[\p{L}\p{M}]")
_WORD_LIKE_TAG = regex.compile(
    r"(?<=\S[^\S\n]{1,9}) <[^<>]*+> (?= [^\S\n]++\S | [,.;:!?।۔،؟] )", regex.X
)
PLACEHOLDER_TAG = r"<ph\d+/>"
"""The pattern of a placeholder tag, which is translated as a word in any context."""

_match_placeholder_tag = regex.compile(PLACEHOLDER_TAG).match
_MAX_GAP_LENGTH = 8  # spaces between a sentence and a tag that is projected with it
_ANSI_ESCAPE, _ANSI_RESETS = "\x1b", ("\x1b[0m", "\x1b[m")


class TextInsertions:
    """Strings to insert into a plain text. `entries` are (offset, string), by ascending offset."""

    def __init__(self, entries: Sequence[tuple[int, str]] = ()) -> None:
        self.offsets = [offset for offset, _ in entries]
        self._texts = [text for _, text in entries]
        self._cumulative_lengths = [0, *accumulate(map(len, self._texts))]

    def apply(self, plain_text: str) -> str:
        """Return `plain_text` with the strings inserted."""
        fragments = (
            plain_text[start:end] for start, end in pairwise([0, *self.offsets, len(plain_text)])
        )
        return "".join(map(str.__add__, fragments, [*self._texts, ""], strict=True))

    def slice_range(self, start: int, end: int) -> TextInsertions:
        """Return the insertions strictly between `start` and `end`, with offsets from `start`."""
        indices = range(bisect_right(self.offsets, start), bisect_left(self.offsets, end))
        return TextInsertions(
            [(self.offsets[index] - start, self._texts[index]) for index in indices]
        )

    def shift_range(self, start: int, end: int) -> CharacterRange:
        """Return the offsets that `plain_text[start:end]` has in the result of `apply`."""
        offsets, shifts = self.offsets, self._cumulative_lengths
        return start + shifts[bisect_right(offsets, start)], end + shifts[bisect_left(offsets, end)]


NO_INSERTIONS = TextInsertions()


class _TagMatch(NamedTuple):
    text: str
    start: int  # in the text with its tags
    end: int
    name: str


def _find_tags(text: str) -> list[_TagMatch]:
    matches = []
    for match in _TAG.finditer(text, concurrent=False):
        if "\n" not in (tag := match[0]):
            name = tag[1:-1].strip("/")
            if not name.isdecimal():
                name_match = _TAG_NAME.match(tag)
                name = name_match[1].lower() if name_match else _ANSI_ESCAPE
            matches.append(_TagMatch(tag, *match.span(), name))
    return matches


def _match_tag_pairs(matches: Sequence[_TagMatch]) -> dict[int, int]:
    """Map the index of each paired tag to that of its partner, in both directions.

    Of two overlapping pairs, only the one that closes first is matched.
    """
    partners: dict[int, int] = {}
    open_stack: list[int] = []
    open_counts: dict[str, int] = defaultdict(int)
    for index, (text, _, _, name) in enumerate(matches):
        if text.startswith("</") or text in _ANSI_RESETS:
            while open_counts[name] and index not in partners:
                open_index = open_stack.pop()
                open_counts[matches[open_index].name] -= 1
                if matches[open_index].name == name:
                    partners[index], partners[open_index] = open_index, index
        elif name and not text.endswith(("/>", "</sup>")):
            open_stack.append(index)
            open_counts[name] += 1
    return partners


def _is_word_like(tag: _TagMatch, text: str) -> bool:
    """Return whether unpaired `tag` acts as a word, as in "Press <Enter> now" and "one<x/>two"."""
    if tag.name.isdecimal() or tag.name in BLOCK_ELEMENTS or tag.name in ("", "sup", "wbr"):
        return False
    if _match_placeholder_tag(tag.text):
        return True
    neighbours = text[tag.start - 1 : tag.start] + text[tag.end : tag.end + 1]
    return bool(_INSIDE_WORD.search(neighbours) or _WORD_LIKE_TAG.match(text, tag.start))


class StrippedText:
    """`text` split into `plain_text` and its tags. Offsets count characters of `plain_text`.

    With `keeps_bracketed_text`, words such as <your full name> stay in `plain_text`.
    """

    def __init__(self, text: str, keeps_bracketed_text: bool = False) -> None:
        self.text = self.plain_text = text
        self._matches: list[_TagMatch] = []
        self.insertions = NO_INSERTIONS  # applied to `plain_text`, they give `text`
        self._partner_offsets: list[int | None] = []
        self._tags: list[InlineTag] = []
        if ("<" in text or _ANSI_ESCAPE in text) and (matches := _find_tags(text)):
            self._strip_tags(matches, keeps_bracketed_text)

    def _strip_tags(self, matches: list[_TagMatch], keeps_bracketed_text: bool) -> None:
        text, partners = self.text, _match_tag_pairs(matches)
        stripped_indices = [
            index
            for index, tag in enumerate(matches)
            if index in partners
            or not (
                _is_word_like(tag, text)
                or (keeps_bracketed_text and _match_bracketed_text(tag.text))
            )
        ]
        self._matches = [matches[index] for index in stripped_indices]
        shifts = [0, *accumulate(len(tag.text) for tag in self._matches)]
        offsets = {
            index: matches[index].start - shift
            for index, shift in zip(stripped_indices, shifts, strict=False)
        }
        self.insertions = TextInsertions(
            [(offset, matches[index].text) for index, offset in offsets.items()]
        )
        bounds = [0, *(bound for tag in self._matches for bound in (tag.start, tag.end)), len(text)]
        self.plain_text = "".join(
            text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)
        )
        for index, offset in offsets.items():
            if (partner := partners.get(index)) is not None:
                role = TagRole.OPENING if index < partner else TagRole.CLOSING
            else:
                follows_text = self.plain_text[offset - 1 : offset].strip()
                role = TagRole.TRAILING if follows_text else TagRole.LEADING
            self._tags.append(InlineTag(matches[index].text, offset, role))
            self._partner_offsets.append(None if partner is None else offsets[partner])

    def find_sentence_breaks(self) -> list[int]:
        """Return the offsets at which a block element or a field boundary ends a sentence.

        A field boundary is as in <a>x</a><b>y</b>. Tags inside a braced placeholder are ignored.
        """
        breaks = [
            (tag.start, offset)
            for previous, tag, offset in zip(
                [None, *self._matches], self._matches, self.insertions.offsets, strict=False
            )
            if tag.name in BLOCK_ELEMENTS
            or (
                previous
                and previous.end == tag.start
                and previous.text[1] == "/" != tag.text[1]
                and not tag.name.isdecimal()
                and _INSIDE_WORD.match(self.plain_text, offset)
            )
        ]
        if not breaks:
            return []
        bounds = [
            bound for match in _BRACED_PLACEHOLDER.finditer(self.text) for bound in match.span()
        ]
        return [offset for start, offset in breaks if bisect_right(bounds, start) % 2 == 0]

    def _is_short_gap(self, start: int, end: int) -> bool:
        return 0 <= end - start <= _MAX_GAP_LENGTH and not self.plain_text[start:end].strip(" ")

    def get_sentence_tags(self, start: int, end: int) -> SentenceTags | None:
        """Return the tags inside `plain_text[start:end]`, with their partners at its boundaries.

        Return None if no tag is strictly inside that sentence.
        """
        offsets = self.insertions.offsets
        first, stop = bisect_right(offsets, start), bisect_left(offsets, end)
        if first >= stop:
            return None
        left, right = start, end
        for partner_offset in self._partner_offsets[first:stop]:
            if partner_offset is not None and self._is_short_gap(partner_offset, start):
                left = min(left, partner_offset)
            elif partner_offset is not None and self._is_short_gap(end, partner_offset):
                right = max(right, partner_offset)
        candidate_indices = range(bisect_left(offsets, left), bisect_right(offsets, right))
        indices = [
            index
            for index in candidate_indices
            if first <= index < stop or start < (self._partner_offsets[index] or 0) < end
        ]
        space_before, space_after = self.plain_text[left:start], self.plain_text[end:right]
        start, end = self.insertions.shift_range(start, end)
        extent = (
            min(self._matches[indices[0]].start, start),
            max(self._matches[indices[-1]].end, end),
        )
        return SentenceTags(
            self._tags[indices[0] : indices[-1] + 1],
            self.plain_text,
            space_before,
            space_after,
            extent,
        )


class SentenceTags(NamedTuple):
    """The tags that are projected together with one sentence."""

    tags: Sequence[InlineTag]
    plain_text: str  # of the whole text, not only of the sentence
    space_before: str  # between the first tag and the sentence
    space_after: str
    extent: CharacterRange  # of the sentence and these tags, in the text with its tags

    def project(self, words: Sequence[AlignedTargetWord]) -> TextInsertions:
        """Return the insertions that put the tags into a translation that consists of `words`."""
        entries = project_tags(self.tags, words, self.plain_text)
        return TextInsertions([(0, self.space_before), *entries, (words[-1].end, self.space_after)])
