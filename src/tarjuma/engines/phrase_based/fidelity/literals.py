"""Source tokens for key combinations, list labels, form blanks and text in angle brackets."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import regex

from tarjuma.engines.phrase_based.preordering.constraints import ReorderingConstraints
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import ADP
from tarjuma.linguistics.terminology import Glossary, TermToken
from tarjuma.runtime.arrays import Array
from tarjuma.text import protected_spans
from tarjuma.text.language import Language
from tarjuma.text.sentence_splitter import TERMINATORS
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, Token, TokenKind, get_tokenizer

# A cheap necessary condition for `_PATTERN`.
_TRIGGER = regex.compile(r"[+(\[<#_–—…۔⌘]|--|\.\.\.\.|[ABOlt]-|\dx\d")
_PATTERN = regex.compile(
    rf"""(?<bracketed> {protected_spans.BRACKETED_TEXT} ) | {protected_spans.KEY_COMBINATION}
    | {protected_spans.SIGNED_LETTER} | {protected_spans.LIST_LABEL} | {protected_spans.BLANK}
    | (?<!\w) \d++ (?: x \d++ )++  # 24x7
    """,
    regex.VERBOSE,
)
_match_blank = regex.compile(protected_spans.BLANK, regex.VERBOSE).fullmatch
_match_movable = regex.compile(protected_spans.MOVABLE_PLACEHOLDER, regex.VERBOSE).fullmatch


def _split_bracketed_text(line: str, start: int, end: int, language: Language) -> list[Token]:
    """Return the tokens of `line[start:end]`, with its angle brackets normalized as parentheses."""
    offset = start + 1
    words = get_tokenizer(language).tokenize(line[offset : end - 1])
    return [
        Token("(", TokenKind.PUNCTUATION, "<", start, offset),
        *(word._replace(start=word.start + offset, end=word.end + offset) for word in words),
        Token(")", TokenKind.PUNCTUATION, ">", end - 1, end),
    ]


def merge_literals(
    tokens: list[Token], line: str, language: Language, glossary: Glossary | None = None
) -> list[Token]:
    """Return the `tokens` of `line`, with one literal for each span that must be copied whole.

    Text in angle brackets is split into words. A match inside a longer token, or inside a
    term of `glossary`, is ignored.
    """
    if not _TRIGGER.search(line, concurrent=False):
        return tokens
    merged, position, starts = list[Token](), 0, [token.start for token in tokens]
    with_terms = glossary.merge_terms(tokens, line) if glossary else ()
    terms = [token for token in with_terms if isinstance(token, TermToken)]
    for match in _PATTERN.finditer(line, concurrent=False):
        start, end = match.span()
        first, stop = bisect_left(starts, start), bisect_left(starts, end)
        if first == stop or (starts[first], tokens[stop - 1].end) != (start, end):
            continue
        if any(term.start <= start and end <= term.end for term in terms):
            continue
        merged += tokens[position:first]
        if match["bracketed"]:
            merged += _split_bracketed_text(line, start, end, language)
        else:
            merged.append(Token(NORMALIZED_LITERAL, TokenKind.LITERAL, match[0], start, end))
        position = stop
    return merged + tokens[position:]


def add_literal_constraints(
    constraints: ReorderingConstraints, tokens: Sequence[Token], offsets: Array, is_literal: Array
) -> None:
    """Let named placeholders move, and put walls around the blanks that follow form labels.

    `offsets` delimits the sentences of `tokens`, and `is_literal` is bool[tokens].
    """
    for index in np.flatnonzero(is_literal).tolist():
        token = tokens[index]
        if token.kind is TokenKind.PLACEHOLDER and _match_movable(token.text):
            constraints.is_ordered[index] = False
        elif _match_blank(token.text):
            end = offsets[offsets.searchsorted(index, "right")]
            is_sentence = tokens[end - 1].normalized_form in TERMINATORS
            if not is_sentence or tokens[index - 1].normalized_form == ":":
                constraints.walls[index : index + 2] = True
                constraints.attached_to_previous[index : index + 2] = False


def attach_adpositions(
    order: Array,
    constraints: ReorderingConstraints,
    tokens: Sequence[Token],
    offsets: Array,
    is_literal: Array,
    languages: tuple[Language, Language],
) -> None:
    """Move each named placeholder's adposition next to it in `order`, on the target's side."""
    source, target = map(get_grammar, languages)
    if source.postpositions == target.postpositions:
        return
    for index in np.flatnonzero(is_literal).tolist():
        token, adposition = tokens[index], index + (1 if source.postpositions else -1)
        if not (token.kind is TokenKind.PLACEHOLDER and _match_movable(token.text)):
            continue
        left, right = sorted((index, adposition))
        if (
            right in offsets
            or ADP not in source.upos_by_word.get(tokens[adposition].normalized_form, ())
            or constraints.walls[right]
            or constraints.attached_to_previous[left : right + 2].any()
        ):
            continue
        # The pair takes the earlier of its two positions, in the reverse of the source order.
        first, last = np.flatnonzero((order == left) | (order == right))
        order[first : last + 1] = [right, left, *order[first + 1 : last]]
        constraints.attached_to_previous[left] = True
