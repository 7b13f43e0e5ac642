"""Finds the quantities in a tokenized line, by rewriting its lexemes bottom-up."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

from tarjuma.linguistics.quantities.lexer import AMBIGUOUS, HOMOGRAPH, VAGUE, Item, split_lexemes
from tarjuma.linguistics.quantities.number_parser import NumberParser
from tarjuma.linguistics.quantities.rules import MAX_AGE, RULES, build_age
from tarjuma.linguistics.quantities.slots import QUANTITY_SLOTS, SLOTS, get_dimension
from tarjuma.linguistics.quantities.tables import (
    GENITIVE,
    ReadingTables,
    get_reading_tables,
    split_forms,
)
from tarjuma.linguistics.quantities.values import (
    BOUNDS,
    MULTIPLE,
    OCCURRENCE,
    Amount,
    Qualified,
    Quantity,
    Ratio,
    get_unit,
    is_count,
    is_year_numeral,
)
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import HYPHEN, NORMALIZED_NUMBER, Token, TokenKind

_WEAK_DIMENSIONS = "duration", "serving"  # their units are ordinary nouns too
_MAX_PREFIX_TOKENS, _MAX_TAIL_TOKENS = 7, 10  # of a quantity, around its number words
_MAX_SUFFIX_TOKENS = 7  # a noun, and the longest end of a bound or ratio
_get_normalized_form = itemgetter(0)


class QuantityMatch(NamedTuple):
    """A quantity, and the tokens from `start` to `end` (exclusive) that state it."""

    quantity: Quantity
    start: int
    end: int
    text: str
    # The words may mean something else ("one", "second", दो), or are part of a compound.
    is_ambiguous: bool = False
    suffix: str = ""  # what remains of the last token, as a separate word: এর of দিনের


class _Pattern(NamedTuple):
    rank: int  # patterns apply in ascending order of rank
    rule: str
    length: int
    anchor: int  # the position of the first slot that holds a quantity
    literals: tuple[tuple[int, str], ...]  # by position
    slots: tuple[tuple[int, str], ...]


def _compile_patterns(tables: ReadingTables) -> Iterator[_Pattern]:
    templates, rank = tables.table["templates"], 0
    for rule in RULES:
        sequences = [
            elements
            for template in split_forms(templates.get(rule, "")).readable
            for elements in tables.split_template(template)
        ]
        for elements in sorted(sequences, key=len, reverse=True):
            slots = {
                i: name
                for i, e in enumerate(elements)
                if (name := e[1:-1]) in SLOTS and e[0] == "{"
            }
            literals = [pair for pair in enumerate(elements) if pair[0] not in slots]
            anchor = min(index for index, name in slots.items() if name in QUANTITY_SLOTS)
            rank += 1
            yield _Pattern(rank, rule, len(elements), anchor, tuple(literals), tuple(slots.items()))


class _Parser:
    def __init__(self, tables: ReadingTables) -> None:
        self._tables = tables
        # Each pattern is indexed by the lexemes that can fill one of its positions.
        self._patterns: dict[str, list[_Pattern]] = {}
        lexemes_by_slot: dict[str, Iterable[str]] = {
            "month": tables.months, "weekday": tables.weekdays, "rate_unit": tables.rate_units,
            "adverb": tables.frequencies, "period": tables.periods, "meridiem": tables.periods,
            "currency": tables.currency_prefixes, "unit": tables.units,
        }  # fmt: skip
        for pattern in _compile_patterns(tables):
            names = [name for _, name in pattern.slots if name in lexemes_by_slot]
            literal = max((literal for _, literal in pattern.literals), key=len, default="")
            for lexeme in lexemes_by_slot[names[0]] if names else [literal]:
                self._patterns.setdefault(lexeme, []).append(pattern)

    def _match_pattern(self, pattern: _Pattern, items: list[Item], start: int) -> Item | None:
        """Return the item that replaces those from `start`, if `pattern` matches them."""
        tables, end = self._tables, start + pattern.length
        if start < 0 or end > len(items):
            return None
        for position, literal in pattern.literals:
            if items[start + position].form != literal:
                return None
        slots = {}
        for position, name in pattern.slots:
            if (value := SLOTS[name](items[start + position], tables)) is None:
                return None
            slots[name] = value
        following = items[end].form if end < len(items) else ""
        # A template without words, as for "at" in Hindi, yields to an explicit postposition.
        if pattern.length == 1 and following in tables.postpositions:
            return None
        if not (quantity := RULES[pattern.rule](**slots)):
            return None
        ambiguity = 0
        if isinstance(quantity, Amount):
            ambiguity = _get_amount_ambiguity(quantity, items[start + pattern.anchor].ambiguity)
        return Item("", "", items[start].start, items[end - 1].end, quantity, ambiguity)

    def _rewrite(self, items: list[Item]) -> None:
        """Apply the patterns whose lexemes occur near a quantity, in place."""
        anchors = [index for index, item in enumerate(items) if item.quantity]
        forms = {item.form for index in anchors for item in items[max(index - 4, 0) : index + 5]}
        patterns = {
            pattern.rank: pattern
            for form in {"", *forms}
            for pattern in self._patterns.get(form, ())
        }
        for rank in sorted(patterns):
            pattern, removed_count = patterns[rank], 0
            for anchor in anchors:
                start = anchor - removed_count - pattern.anchor
                if merged := self._match_pattern(pattern, items, start):
                    items[start : start + pattern.length] = [merged]
                    removed_count += pattern.length - 1
            if removed_count:
                anchors = [index for index, item in enumerate(items) if item.quantity]

    def parse(self, tokens: Sequence[Token], line: str) -> list[QuantityMatch]:
        tables = self._tables
        is_trigger = map(tables.triggers.__contains__, map(_get_normalized_form, tokens))
        if not (triggers := list(compress(range(len(tokens)), is_trigger))):
            return []
        indices = range(
            max(triggers[0] - _MAX_PREFIX_TOKENS, 0),
            min(triggers[-1] + _MAX_TAIL_TOKENS, len(tokens)),
        )
        items = NumberParser(split_lexemes(tokens, indices, line, tables), tables).parse_numbers()
        self._rewrite(items)
        matches = []
        for index, item in enumerate(items):
            if not item.quantity:
                continue
            item.quantity = _apply_context(items, index, tables)
            if get_unit(item.quantity) == MULTIPLE and item.ambiguity == AMBIGUOUS:
                item.ambiguity = 0  # "twice as big"
            remainder = [other for other in items[index + 1 : index + 3] if other.start < item.end]
            suffix = tables.join_suffixes([other.form for other in remainder])
            is_partial = suffix is None or (index > 0 and items[index - 1].end > item.start)
            is_ambiguous = (
                bool(item.ambiguity)
                or is_partial
                or (
                    bool(remainder)
                    and item.form in tables.numbers
                    and remainder[0].form == GENITIVE
                )
                or _is_in_compound(item, tokens, tables)
                or _is_in_name(item, tokens)
            )
            text = line[tokens[item.start].start : tokens[item.end - 1].end]
            matches.append(
                QuantityMatch(item.quantity, item.start, item.end, text, is_ambiguous, suffix or "")
            )
        return matches


def _apply_context(items: list[Item], index: int, tables: ReadingTables) -> Quantity:
    """Return the quantity at `index`, as in "children under five" and "three times as big"."""
    quantity = items[index].quantity
    assert quantity
    previous = items[index - 1].form if index else ""
    following = items[index + 1].form if index + 1 < len(items) else ""
    match quantity:
        case Qualified(quantity=Amount(unit="") as age) if previous in tables.age_nouns:
            return (age.value <= MAX_AGE and build_age(quantity)) or quantity
        case Amount() if quantity.unit == OCCURRENCE and following in tables.comparatives:
            return replace(quantity, unit=MULTIPLE)
        case Qualified(quantity=Amount() as amount) if (
            amount.unit == OCCURRENCE and following in tables.comparatives
        ):
            return replace(quantity, quantity=replace(amount, unit=MULTIPLE))
    return quantity


def _get_amount_ambiguity(amount: Amount, number_ambiguity: int) -> int:
    """A unit resolves a number's ambiguity, except in idioms such as एक बार and اسی سال."""
    is_weak_unit = amount.unit in ("", OCCURRENCE) or get_dimension(amount.unit) in _WEAK_DIMENSIONS
    if number_ambiguity == VAGUE:
        return VAGUE
    if not number_ambiguity or not is_weak_unit:
        return 0
    if number_ambiguity == HOMOGRAPH:
        return HOMOGRAPH
    return AMBIGUOUS if amount.unit in ("", OCCURRENCE) and amount.value <= 2 else 0


def _is_in_compound(item: Item, tokens: Sequence[Token], tables: ReadingTables) -> bool:
    """Return whether words of `item` are hyphenated to another: "five-year", "10 year-old"."""
    assert item.quantity
    if item.start and tokens[item.start - 1].normalized_form == HYPHEN:
        return tokens[item.start].normalized_form != NORMALIZED_NUMBER
    if item.end + 1 < len(tokens) and tokens[item.end].normalized_form == HYPHEN:
        has_words = tokens[item.end - 1].normalized_form != NORMALIZED_NUMBER or get_unit(
            item.quantity
        )
        return bool(has_words) and tokens[item.end + 1].normalized_form not in tables.compounds
    return False


def _is_in_name(item: Item, tokens: Sequence[Token]) -> bool:
    """Return whether `item` is a capitalized number word before another, as in Six Flags."""
    is_word = item.end == item.start + 1 and 0 < item.start < len(tokens) - 1
    if not (is_word and item.text.istitle() and tokens[item.end].text.istitle()):
        return False
    return tokens[item.start - 1].text.islower()


@functools.cache
def _get_parser(language: Language) -> _Parser | None:
    return _Parser(tables) if (tables := get_reading_tables(language)) else None


def parse_around_noun(
    count: QuantityMatch, tokens: Sequence[Token], line: str, language: Language
) -> QuantityMatch | None:
    """Return the bound or ratio that `count` starts, if its noun interrupts it: दस लोगों से कम.

    The noun is `tokens[count.end]`, and lies inside the returned span.
    """
    tables, amount = get_reading_tables(language), count.quantity
    if not (tables and isinstance(amount, Amount) and not amount.unit and amount.value > 1):
        return None
    if len(tokens) < count.end + 2:
        return None
    noun, *following = tokens[count.end : count.end + _MAX_SUFFIX_TOKENS]
    if (
        type(noun) is not Token
        or noun.kind is not TokenKind.WORD
        or is_year_numeral(amount.numeral)
    ):
        return None
    # Where the genitive is a suffix, the noun carries it.
    genitive = tables.table.get("cases", {}).get("genitive")
    is_genitive = genitive and noun.normalized_form.endswith(tuple(genitive["endings"].values()))
    marker = (
        [noun._replace(normalized_form=split_forms(genitive["words"]).readable[0])]
        if is_genitive
        else []
    )
    window = [*tokens[count.start : count.end], *marker, *following]
    match = next(iter(parse_quantities(window, line, language)), None)
    if not match or match.start or match.suffix or match.end <= count.end - count.start:
        return None
    is_bound = isinstance(match.quantity, Qualified) and match.quantity.relation in BOUNDS
    if not (is_bound or isinstance(match.quantity, Ratio)) or not is_count(match.quantity):
        return None
    return match._replace(start=count.start, end=count.start + match.end + 1 - len(marker))


def parse_quantities(tokens: Sequence[Token], line: str, language: Language) -> list[QuantityMatch]:
    """Return the quantities among `tokens`, which are those of `line`, in order.

    Tokens of a subclass of Token, such as glossary terms, are never part of a quantity.
    """
    parser = _get_parser(language)
    return parser.parse(tokens, line) if parser else []
