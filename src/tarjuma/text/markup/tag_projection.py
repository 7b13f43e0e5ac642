"""Projection of a sentence's inline tags onto its translation, through the word alignment.

A tag pair gets the span of target words that best matches its source words, inside its parent and
disjoint from its siblings, so the result is well nested for any alignment. Only character offsets
are compared, so pre-ordering of the source tokens has no effect.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from tarjuma.text.tokenizer import CharacterRange

_BEFORE_SENTENCE, _AFTER_SENTENCE = -1, sys.maxsize
_OUTSIDE_SCORE = -0.9  # of a word aligned outside a tag pair; one aligned inside it scores 1
_UNALIGNED_SCORE = 0.01
_MAX_SPLITS_PER_WORD = 64  # of a copied word; this keeps the time linear


class TagRole(Enum):
    OPENING = auto()
    CLOSING = auto()
    LEADING = auto()  # a void tag that attaches to the next word
    TRAILING = auto()  # a void tag that attaches to the previous word


class InlineTag(NamedTuple):
    text: str
    offset: int  # in the source text without its tags
    role: TagRole


class AlignedTargetWord(NamedTuple):
    start: int  # a character offset in the translation
    end: int
    source_ranges: Sequence[CharacterRange]  # of the source tokens that it is aligned to
    is_copy: bool = False  # whether it equals its single source token, character for character


@dataclass(slots=True)
class _TagNode:
    """A tag pair or a void tag. Slot 2k is the start of target word k, and slot 2k + 1 its end."""

    start: int  # a source offset
    end: int = _AFTER_SENTENCE
    opening_tag: str = ""
    closing_tag: str = ""
    is_trailing: bool = True
    children: list[_TagNode] = field(default_factory=list)
    first_slot: int = -1
    last_slot: int = -1

    @property
    def is_cross_sentence(self) -> bool:
        """Whether one tag of the pair is in another sentence."""
        return self.start == _BEFORE_SENTENCE or self.end == _AFTER_SENTENCE

    @property
    def word_indices(self) -> range:
        return range((self.first_slot + 1) // 2, (self.last_slot + 1) // 2)


def _build_tree(tags: Sequence[InlineTag]) -> _TagNode:
    stack = [_TagNode(_BEFORE_SENTENCE)]
    for text, offset, role in tags:
        if role is TagRole.CLOSING:
            node = stack.pop()
            node.end, node.closing_tag = offset, text
            stack = stack or [_TagNode(_BEFORE_SENTENCE, children=[node])]
            continue
        node = _TagNode(offset, opening_tag=text, is_trailing=role is not TagRole.LEADING)
        stack[-1].children.append(node)
        if role is TagRole.OPENING:
            stack.append(node)
        else:
            node.end = offset
    return stack[0]


def _split_copied_words(
    words: Sequence[AlignedTargetWord], tags: Sequence[InlineTag]
) -> Iterator[AlignedTargetWord]:
    """Split copied `words` at `tags`, so that a tag inside a number or URL keeps its offset."""
    for word in words:
        if word.is_copy:
            start, end = word.source_ranges[0]
            split_offsets = sorted({tag.offset for tag in tags if start < tag.offset < end})
            if len(split_offsets) <= _MAX_SPLITS_PER_WORD:
                shift = word.start - start
                for left, right in pairwise([start, *split_offsets, end]):
                    yield AlignedTargetWord(left + shift, right + shift, [(left, right)])
                continue
        yield word


def _score_words(node: _TagNode, words: Sequence[AlignedTargetWord]) -> list[float | None]:
    """Score each of `words` by the fraction of its source inside `node`; None if unaligned."""
    scores: list[float | None] = []
    left, right = node.start, node.end
    for word in words:
        score = _OUTSIDE_SCORE if word.source_ranges else None
        for start, end in word.source_ranges:
            if start < right and left < end:
                score = max(score or 0, (min(end, right) - max(start, left)) / (end - start))
        scores.append(score)
    return scores


def _find_best_span(
    node: _TagNode, words: Sequence[AlignedTargetWord], is_free: Sequence[bool]
) -> range:
    """Return the span of free `words` with the maximum sum of scores (Kadane's algorithm)."""
    scores = _score_words(node, words)
    inside_count = sum(score > 0 for score in scores if score)
    if not inside_count:
        return range(0)
    # Unaligned words count as inside if most aligned words are inside.
    default_score = (
        _UNALIGNED_SCORE if inside_count > scores.count(_OUTSIDE_SCORE) else -_UNALIGNED_SCORE
    )
    order = range(len(words))[:: -1 if node.end == _AFTER_SENTENCE else 1]
    is_anchored = node.is_cross_sentence  # the span must reach the sentence boundary
    best_total, best_span, total, first = 0.0, range(0), 0.0, None
    for index in order:
        if is_anchored and not is_free[index]:
            break
        if first is None or (total <= 0 and not is_anchored):
            total, first = 0.0, index
        total = total + (scores[index] or default_score) if is_free[index] else 0.0
        if total > best_total:
            best_total, best_span = total, range(min(first, index), max(first, index) + 1)
    return best_span


def _find_nearest_word(
    node: _TagNode, words: Sequence[AlignedTargetWord], is_allowed: Sequence[bool]
) -> int | None:
    """Return the index of the allowed word whose source is nearest to `node`, or None.

    Ties go to the side that the tag attaches to.
    """
    distances = [
        (
            max(node.start - end, start - node.end, 0),
            (start < node.start) != node.is_trailing,
            -index if node.is_trailing else index,
        )
        for index, word in enumerate(words)
        if is_allowed[index]
        for start, end in word.source_ranges
    ]
    return abs(min(distances)[2]) if distances else None


def _assign_child_slots(
    parent: _TagNode, sentence_words: Sequence[AlignedTargetWord], source_text: str
) -> None:
    """Set the slots of `parent.children` within those of `parent`, and sort them by slot."""
    first_index = parent.word_indices.start
    words = sentence_words[first_index : parent.word_indices.stop]
    node_by_word: list[_TagNode | None] = [None] * len(words)

    def assign_span(node: _TagNode, span: range) -> None:
        node_by_word[span.start : span.stop] = [node] * len(span)
        node.first_slot = 2 * (first_index + span.start)
        node.last_slot = 2 * (first_index + span.stop) - 1

    def measure_size(node: _TagNode) -> tuple[int, int]:
        space_count = -1 if node.is_cross_sentence else source_text.count(" ", node.start, node.end)
        return space_count, node.end - node.start

    # Short pairs are assigned first, since the span of a long pair could include their words.
    pairs = [node for node in parent.children if node.start < node.end]
    for node in sorted(pairs, key=measure_size):
        if span := _find_best_span(node, words, [child is None for child in node_by_word]):
            assign_span(node, span)
    for node in parent.children:
        # A pair around a deleted word gets the nearest word, so that a hyperlink stays clickable.
        if node.first_slot < 0 and not node.is_cross_sentence and _contains_word(node, source_text):
            is_free = [child is None for child in node_by_word]
            if (index := _find_nearest_word(node, words, is_free)) is not None:
                assign_span(node, range(index, index + 1))
    _assign_empty_slots(parent, words, node_by_word)
    parent.children.sort(key=lambda node: (node.first_slot, node.last_slot))


def _assign_empty_slots(
    parent: _TagNode, words: Sequence[AlignedTargetWord], node_by_word: Sequence[_TagNode | None]
) -> None:
    """Give each child of `parent` that covers no word one slot, outside cross-sentence pairs."""
    head, tail = parent.children[0], parent.children[-1]
    min_slot = max(head.last_slot, 0) if head.start == _BEFORE_SENTENCE else 0
    max_slot = (
        tail.first_slot if tail.end == _AFTER_SENTENCE and tail.word_indices else _AFTER_SENTENCE
    )
    for node in parent.children:
        if node.first_slot >= 0:
            continue
        if node.end == _AFTER_SENTENCE or node.start >= parent.end:
            slot = parent.last_slot
        elif (
            node.start <= parent.start
            or (index := _find_nearest_word(node, words, [True] * len(words))) is None
        ):
            slot = parent.first_slot
        elif sibling := node_by_word[index]:
            slot = sibling.last_slot if node.is_trailing else sibling.first_slot
        else:
            slot = 2 * (parent.word_indices.start + index) + node.is_trailing
        node.first_slot = node.last_slot = min(max(slot, min_slot), max_slot)


def _contains_word(node: _TagNode, source_text: str) -> bool:
    text = source_text[node.start : node.end]
    neighbours = source_text[node.start - 1 : node.start] + source_text[node.end : node.end + 1]
    is_inside_word = text.isalpha() and any(map(str.isalpha, neighbours))
    return any(map(str.isalpha, text)) and not is_inside_word


def project_tags(
    tags: Sequence[InlineTag], words: Sequence[AlignedTargetWord], source_text: str
) -> list[tuple[int, str]]:
    """Return (target offset, tag text) for each of `tags` of `source_text`, in output order.

    `words` must not be empty. A tag whose partner is missing pairs with the sentence boundary.
    """
    words = list(_split_copied_words(words, tags))
    slot_offsets = [offset for word in words for offset in word[:2]]
    root = _build_tree(tags)
    root.first_slot, root.last_slot = 0, len(slot_offsets) - 1
    entries: list[tuple[int, str]] = []
    stack: list[_TagNode | tuple[int, str]] = [root]
    while stack:
        if not isinstance(node := stack.pop(), _TagNode):
            entries.append(node)
            continue
        entries.append((slot_offsets[node.first_slot], node.opening_tag))
        stack.append((slot_offsets[node.last_slot], node.closing_tag))
        if node.children:
            _assign_child_slots(node, words, source_text)
            stack += reversed(node.children)
    return [entry for entry in entries if entry[1]]
