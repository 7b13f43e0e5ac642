"""Sentence boundary detection within a tokenized line."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter

import regex

from tarjuma.text.tokenizer import DANDA, DOUBLE_DANDA, Token, TokenKind

FULL_STOPS = frozenset([".", DANDA, DOUBLE_DANDA, "۔", "。"])
TERMINATORS = FULL_STOPS | {"?", "!", "？", "！"}
DELIMITER_PAIRS = {"“": "”", "‘": "’", "(": ")", "[": "]", "«": "»"}
CLOSING_DELIMITERS = frozenset(DELIMITER_PAIRS.values())

_HARD_BREAK = re.compile(r"[\t\n\v\f\r\x85\u2028\u2029]")
_MAX_QUOTATION_TOKENS = 120  # a delimiter that stays open for longer counts as unmatched
_CLAUSE_TERMINATORS = TERMINATORS | {",", ";", ":"}
# "A." is excluded, since it is more often an initial.
_LIST_MARKERS = regex.compile(
    r"""
    (?: (?: \d{1,3} (?:\.\d{1,3}){0,5} [.)।۔] | \[\d{1,3}\] | [a-z] \. (?!\s\d)
          | \(? (?: \d{1,3} | \p{L}\p{M}? | [ivx]{2,5} | [IVX]{2,5} ) \)
          | [-–—*+•◦‣⁃▪■●○·] | \#{1,6} | >{1,6} )
        \p{Cf}*+ (\s) [\s\p{Cf}]*+ (?=\S) ){1,6}
    """,
    regex.VERBOSE,
)


def _find_quoted_indices(tokens: Sequence[Token]) -> set[int]:
    """Return the indices after an opening delimiter, up to and including its closing delimiter."""
    quoted_indices: set[int] = set()
    open_indices: dict[str, int] = {}  # by the expected closing delimiter
    for index, token in enumerate(tokens):
        if token.normalized_form in DELIMITER_PAIRS:
            open_indices[DELIMITER_PAIRS[token.normalized_form]] = index
        elif (
            token.normalized_form in open_indices
            and index - (start := open_indices.pop(token.normalized_form)) <= _MAX_QUOTATION_TOKENS
        ):
            quoted_indices.update(range(start + 1, index + 1))
    return quoted_indices


def _is_trailing(token: Token) -> bool:
    """Return whether `token`, after a terminator, still belongs to the terminated sentence."""
    if token.kind is TokenKind.TAG:
        return token.text.startswith("</")
    return (
        token.normalized_form in TERMINATORS
        or token.normalized_form in CLOSING_DELIMITERS
        or token.normalized_form == ","
    )


def _starts_sentence(terminator: Token, previous: Token, token: Token) -> bool:
    if previous.normalized_form == ",":
        return False
    if terminator.normalized_form in FULL_STOPS and terminator.normalized_form != ".":
        return True
    if previous.end == token.start or token.text[0].islower():
        return False
    # In scripts without case, the words after “Stop!” are usually a reporting clause.
    return (
        previous.normalized_form not in CLOSING_DELIMITERS
        or terminator.normalized_form == "."
        or token.text[0].isupper()
    )


def _find_sentence_starts(line: str, tokens: Sequence[Token]) -> Iterator[int]:
    has_breaks = _HARD_BREAK.search(line)
    if not has_breaks and TERMINATORS.isdisjoint(map(itemgetter(0), tokens[:-1])):
        return
    quoted_indices = _find_quoted_indices(tokens)
    terminator = None
    for index, (previous, token) in enumerate(pairwise(tokens), 1):
        if previous.normalized_form in TERMINATORS:
            terminator = previous
        if has_breaks and _HARD_BREAK.search(line, previous.end, token.start):
            terminator = None
            yield index
        elif terminator and not _is_trailing(token):
            follows_item_number = index == 2 and tokens[0].kind is TokenKind.NUMBER
            if follows_item_number or (
                index not in quoted_indices and _starts_sentence(terminator, previous, token)
            ):
                yield index
            terminator = None


def count_list_marker_tokens(line: str, tokens: Sequence[Token]) -> int:
    """Count the leading `tokens` of `line` that are list markers, bullets or heading signs.

    Return 0 unless text follows them.
    """
    match = _LIST_MARKERS.match(line, tokens[0].start, concurrent=False) if tokens else None
    if not match:
        return 0
    return next((index for index, token in enumerate(tokens) if token.end > match.start(1)), 0)


def split_sentences(line: str, tokens: Sequence[Token]) -> list[range]:
    """Partition the indices of `tokens`, the tokens of `line`, into one range per sentence.

    Tabs and line separators end a sentence, and a list marker is a separate range.
    """
    marker_end = count_list_marker_tokens(line, tokens)
    starts = (marker_end + start for start in _find_sentence_starts(line, tokens[marker_end:]))
    return [
        range(start, end) for start, end in pairwise(sorted({0, marker_end, *starts, len(tokens)}))
    ]


def split_long_sentence(
    sentence: range, tokens: Sequence[Token], max_length: int
) -> Iterator[range]:
    """Split `sentence` into ranges of up to `max_length` tokens, after punctuation if possible."""
    start = sentence.start
    while sentence.stop - start > max_length:
        ends = range(start + max_length, start + max_length // 2, -1)
        end = next(
            (end for end in ends if tokens[end - 1].normalized_form in _CLAUSE_TERMINATORS), ends[0]
        )
        yield range(start, end)
        start = end
    yield range(start, sentence.stop)
