"""Decides from its context whether a homograph is part of a quantity: اسی is 80 or "that very"."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from tarjuma.linguistics.quantities.tables import ReadingTables, split_forms
from tarjuma.text.tokenizer import NORMALIZED_NUMBER, Token

_CONTEXT_LENGTH = 4  # tokens on each side
_NUMBER, _BOUNDARY, _MERGED = "#", "^", "@"
_BOUNDARY_MARKS = frozenset(".,;:!?۔،؛؟।\"”'’)")


class Sense(StrEnum):
    UNKNOWN = auto()
    QUANTITY = auto()
    OTHER = auto()
    TEMPORAL = auto()  # a preposition before a bare hour or day: "at five"
    RISING = auto()  # "rose from 5 to 7"
    FALLING = auto()
    SINGLE = auto()  # a unit whose article means one: "less than a mile"


class _Rule(NamedTuple):
    sense: Sense
    conditions: Mapping[str, str]  # entries by side: "previous", "next" or "anywhere"
    synonym: str


class HomographResolver:
    """Applies the `homograph_rules` of a language. The first rule that matches decides."""

    def __init__(self, tables: ReadingTables) -> None:
        self._tables = tables
        self._patterns: dict[tuple[str, str], re.Pattern[str]] = {}
        self.rules: dict[str, list[_Rule]] = {}  # by normalized word
        for entry in tables.table.get("homograph_rules", ()):
            conditions = {key: entry[key] for key in entry.keys() - {"words", "sense", "synonym"}}
            rule = _Rule(Sense(entry["sense"]), conditions, entry.get("synonym", ""))
            words = entry["words"]
            # `_list_phrases` drops a final dot, which distinguishes "no." from "no".
            for word in {words} if words.endswith(".") else set(self._list_phrases(words)):
                self.rules.setdefault(word, []).append(rule)
        self._words_with_synonyms = {
            word for word, rules in self.rules.items() if any(rule.synonym for rule in rules)
        }
        # A rule that requires a preceding quantity is triggered by that quantity.
        self.triggers = tables.triggers | {
            word
            for word in self._words_with_synonyms
            for rule in self.rules[word]
            if rule.synonym and _MERGED not in rule.conditions.get("previous", "")
        }

    def _list_phrases(self, entry: str) -> Iterator[str]:
        for text in split_forms(entry).readable:
            yield from map(" ".join, self._tables.list_spellings(text))

    def _get_pattern(self, side: str, entry: str) -> re.Pattern[str]:
        if (side, entry) not in self._patterns:
            phrases = "|".join(map(re.escape, self._list_phrases(entry))).replace(r"\*", r"\S+")
            start, end = "^" * (side == "next"), "$" * (side == "previous")
            self._patterns[side, entry] = re.compile(f"{start} (?:{phrases}) {end}")
        return self._patterns[side, entry]

    def _get_context_form(self, token: Token) -> str:
        form, tables = token.normalized_form, self._tables
        if type(token) is not Token:  # a merged quantity is complete
            return _MERGED
        if form == NORMALIZED_NUMBER or form in tables.cardinal_words:
            return _NUMBER
        return _BOUNDARY if form in _BOUNDARY_MARKS else form

    def _format_context(self, tokens: Sequence[Token], index: int, side: str) -> str:
        if side == "previous":
            tokens = tokens[max(index - _CONTEXT_LENGTH, 0) : index]
        elif side == "next":
            tokens = tokens[index + 1 : index + 1 + _CONTEXT_LENGTH]
        text = " ".join(["", *map(self._get_context_form, tokens), ""])
        return f" {_BOUNDARY}{text}" if side == "previous" else f"{text}{_BOUNDARY} "

    def _find_rule(self, tokens: Sequence[Token], index: int) -> _Rule | None:
        for rule in self.rules.get(tokens[index].normalized_form, ()):
            if all(
                self._get_pattern(side, entry).search(self._format_context(tokens, index, side))
                for side, entry in rule.conditions.items()
            ):
                return rule
        return None

    def find_sense(self, tokens: Sequence[Token], index: int) -> Sense:
        """Return the sense of `tokens[index]` in the sentence `tokens`."""
        return rule.sense if (rule := self._find_rule(tokens, index)) else Sense.UNKNOWN

    def substitute_synonyms(self, tokens: list[Token]) -> None:
        """Replace, in place, each homograph whose rule has a synonym. Its offsets stay."""
        if not self._words_with_synonyms:
            return
        for index, token in enumerate(tokens):
            if token.normalized_form in self._words_with_synonyms and type(token) is Token:
                rule = self._find_rule(tokens, index)
                if rule and rule.synonym:
                    form = self._tables.split_elements(rule.synonym)[0]
                    tokens[index] = token._replace(normalized_form=form, text=rule.synonym)


@functools.cache
def get_homograph_resolver(tables: ReadingTables) -> HomographResolver:
    """Return the shared resolver of the language of `tables`."""
    return HomographResolver(tables)
