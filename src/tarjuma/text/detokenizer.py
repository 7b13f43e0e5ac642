"""Detokenization: spacing, the target script's punctuation and sentence-initial capitalization."""

import functools
import unicodedata
from collections.abc import Sequence
from itertools import cycle

import regex

from tarjuma.text.language import Language
from tarjuma.text.sentence_splitter import (
    CLOSING_DELIMITERS,
    DELIMITER_PAIRS,
    FULL_STOPS,
    TERMINATORS,
)
from tarjuma.text.tokenizer import (
    DANDA,
    DASH,
    DOUBLE_DANDA,
    HYPHEN,
    NORMALIZED_NUMBER,
    Token,
    TokenKind,
)

type OutputWord = tuple[str, str, int]
"""A normalized form, a surface form, and the index of the source token that it copies, or -1."""

ATTACHED_FRAGMENT = "an attached fragment"  # the form of text that continues the previous word

_NO_SPACE_BEFORE = TERMINATORS | CLOSING_DELIMITERS | {*",;:…}/%", HYPHEN, ATTACHED_FRAGMENT}
_NO_SPACE_AFTER = frozenset([*DELIMITER_PAIRS, "{", HYPHEN, "/", "¿", "¡"])
_UNCASED_LETTER = regex.compile(r"[^\P{Lo}\p{Cased}]")


class Detokenizer:
    """Joins words into text of `language`. `get_detokenizer` returns a shared instance."""

    def __init__(self, language: Language) -> None:
        self._language = language
        # From normalized form to the language's character. The dot is handled separately.
        self.punctuation_map: dict[str, str] = {}
        if language.full_stop:
            self.punctuation_map = {form: language.punctuation.get(form, form) for form in ",;?%"}
            self.punctuation_map |= dict.fromkeys(FULL_STOPS - {"."}, language.full_stop)
        if language.full_stop == DANDA:
            self.punctuation_map[DOUBLE_DANDA] = DOUBLE_DANDA
        self._no_space_before = _NO_SPACE_BEFORE | {f"'{clitic}" for clitic in language.clitics}
        suffixes = language.number_suffixes
        self._number_suffixes = {unicodedata.normalize("NFC", suffix) for suffix in suffixes}

    def detokenize(
        self,
        words: Sequence[OutputWord],
        source_tokens: Sequence[Token],
        line: str,
        starts_sentence: bool = True,
    ) -> list[str]:
        """Return two fragments for each of `words`: the preceding whitespace, and its text.

        `source_tokens` are the tokens of `line` that were translated. The first word is
        capitalized only if `starts_sentence`.
        """
        punctuation, no_space_before = self.punctuation_map, self._no_space_before
        fragments: list[str] = []
        left_form, left_index = HYPHEN, -1
        straight_quotes = cycle("“”")  # an imported model does not distinguish opening and closing
        for form, text, source_index in words:
            form = next(straight_quotes) if form == '"' and source_index < 0 else form
            space = "" if form in no_space_before or left_form in _NO_SPACE_AFTER else " "
            if left_index >= 0 and source_index == left_index + 1:
                gap = line[source_tokens[left_index].end : source_tokens[source_index].start]
                space = gap if gap.isspace() or not gap else " "
            elif max(left_index, source_index) >= 0 and self._should_attach(
                left_form, left_index, form, source_index, source_tokens
            ):
                space = ""
            fragments += space, punctuation.get(form, text)
            left_form, left_index = form, source_index
        if self._language.full_stop:
            self._replace_final_dot(words, fragments)
        if self._language.cased and starts_sentence:
            _capitalize_first_word(words, fragments, source_tokens)
        return fragments

    def _should_attach(
        self,
        left_form: str,
        left_index: int,
        right_form: str,
        right_index: int,
        source_tokens: Sequence[Token],
    ) -> bool:
        """Return whether two words, at least one of them copied, are joined without a space.

        The indices are into `source_tokens`, or -1 for a word that is not copied.
        """
        return (
            (left_form == NORMALIZED_NUMBER and right_form in self._number_suffixes)
            or (right_form == NORMALIZED_NUMBER and unicodedata.category(left_form[0]) == "Sc")
            or (left_index >= 0 and _is_attached_symbol(source_tokens, left_index, +1))
            or (right_index >= 0 and _is_attached_symbol(source_tokens, right_index, -1))
        )

    def _replace_final_dot(self, words: Sequence[OutputWord], fragments: list[str]) -> None:
        """Replace a final dot by the language's full stop. Other dots may end abbreviations."""
        for index in reversed(range(len(words))):
            form = words[index][0]
            if form == ".":
                fragments[2 * index + 1] = self._language.full_stop
            if form not in CLOSING_DELIMITERS:
                return


@functools.cache
def get_detokenizer(language: Language) -> Detokenizer:
    """Return the shared detokenizer of `language`."""
    return Detokenizer(language)


def _get_adjacent_token(tokens: Sequence[Token], index: int, direction: int) -> Token | None:
    """Return `tokens[index + direction]` if no space separates it from `tokens[index]`."""
    left = index + min(direction, 0)
    is_adjacent = 0 <= left < len(tokens) - 1 and tokens[left].end == tokens[left + 1].start
    return tokens[index + direction] if is_adjacent else None


def _is_attached_symbol(tokens: Sequence[Token], index: int, direction: int) -> bool:
    """Return whether `tokens[index]` is a symbol attached in `direction` (+1 or -1), as *word."""
    token, neighbour = tokens[index], _get_adjacent_token(tokens, index, direction)
    if neighbour is None:
        return False
    if (
        token.kind is not TokenKind.PUNCTUATION
        or token.normalized_form in _NO_SPACE_BEFORE
        or token.normalized_form == DASH
    ):
        return False
    # The symbol in a*b attaches to neither side; the last one in (*word*) attaches to the word.
    opposite = _get_adjacent_token(tokens, index, -direction)
    return opposite is None or (opposite.kind is TokenKind.PUNCTUATION is not neighbour.kind)


def _is_lower_case_fragment(tokens: Sequence[Token]) -> bool:
    """Return whether `tokens` start with a lower-case word and have no word in an uncased script.

    In an uncased script, the case of a leading loanword is uninformative.
    """
    first = next((token for token in tokens if token.kind is not TokenKind.PUNCTUATION), None)
    return (
        first is not None
        and first.kind is TokenKind.WORD
        and first.text.islower()
        and not any(
            _UNCASED_LETTER.search(token.text, concurrent=False)
            for token in tokens
            if token.kind is TokenKind.WORD
        )
    )


def _capitalize_first_word(
    words: Sequence[OutputWord], fragments: list[str], source_tokens: Sequence[Token]
) -> None:
    """Capitalize the first word in `fragments`, unless the source is a lower-case fragment."""
    if _is_lower_case_fragment(source_tokens):
        return
    for index, (form, text, source_index) in enumerate(words):
        if source_index >= 0 and source_tokens[source_index].is_protected:
            return
        if form[0].isalpha():
            if text.islower():
                fragments[2 * index + 1] = text[0].title() + text[1:]
            return
