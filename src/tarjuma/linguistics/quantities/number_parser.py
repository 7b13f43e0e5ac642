"""Parses cardinals, fractions and ordinals, in words, digits or both."""

import re
from collections.abc import Sequence
from fractions import Fraction

from tarjuma.linguistics.quantities.lexer import AMBIGUOUS, HOMOGRAPH, VAGUE, Item, parse_numeral
from tarjuma.linguistics.quantities.tables import ReadingTables
from tarjuma.linguistics.quantities.values import Amount, Code, Ordinal, Quantity, Term, Time
from tarjuma.text.tokenizer import HYPHEN, NORMALIZED_NUMBER

_CLOCK = re.compile(r"([01]?\d|2[0-4]):([0-5]\d)")
_ONE = Fraction(1)
_MAX_POWER = 14  # of the scale words of one term


def format_decimal(value: Fraction) -> str:
    """Return `value` in Latin digits, without grouping: as a decimal if it has one, else n/d."""
    for decimals in range(40):
        if (scaled := abs(value) * 10**decimals).denominator == 1:
            digits = str(scaled).zfill(decimals + 1)
            return "-" * (value < 0) + (
                f"{digits[:-decimals]}.{digits[-decimals:]}" if decimals else digits
            )
    return str(value)


def _apply_scale(terms: list[Term], power: int) -> list[Term] | None:
    """Return `terms` with the trailing smaller ones scaled, or None if that makes no number."""
    count = len(terms)
    while count and max(terms[count - 1].powers, default=0) < power:
        count -= 1
    leading, scaled = terms[:count], terms[count:]
    if len(scaled) == 1:
        term = scaled[0]._replace(powers=(*scaled[0].powers, power))
    elif scaled:
        value = sum((term.value for term in scaled), Fraction())
        term = Term(value, format_decimal(value) if scaled[0].numeral else "", (power,))
    else:
        return None
    if sum(term.powers) > _MAX_POWER or (leading and term.value >= 10 ** leading[-1].powers[-1]):
        return None
    return [*leading, term]


class NumberParser:
    """Parses the numbers among `items`."""

    def __init__(self, items: Sequence[Item], tables: ReadingTables) -> None:
        self._items, self._tables = items, tables
        self._forms = [item.form for item in items] + [""] * 4  # padded for look-ahead

    def _skip_hyphen(self, index: int) -> int:
        return index + (self._forms[index] == HYPHEN and self._items[index].text == HYPHEN)

    def _parse_simple(self, index: int) -> tuple[Term, int] | None:
        """Parse a numeral, or the words of a number below 100. Return it and the next index."""
        forms, numbers = self._forms, self._tables.numbers
        if forms[index] == NORMALIZED_NUMBER:
            numeral = self._items[index].text
            value = parse_numeral(numeral)
            return None if value is None else (Term(value, numeral), index + 1)
        if (value := numbers.get(forms[index])) is None:
            return None
        if self._tables.has_tens and value >= 20:
            ones_index = self._skip_hyphen(index + 1)
            ones = numbers.get(forms[ones_index], 0)
            if ones.denominator == 1 and 0 < ones < 10:
                return Term(value + ones), ones_index + 1
        return Term(value), index + 1

    def _parse_coefficient(self, index: int) -> tuple[Term, int] | None:
        """Parse a simple number with its fraction words. Return it and the next index."""
        forms, tables = self._forms, self._tables
        if offset := tables.prefixes.get(forms[index]):
            following = self._skip_hyphen(index + 1)
            simple = self._parse_simple(following)
            if simple and simple[0].coefficient.denominator == 1 and simple[0].coefficient > 0:
                value = simple[0].coefficient + offset
                return Term(value, simple[0].numeral and format_decimal(value)), simple[1]
            if forms[following] in tables.scales:
                return Term(1 + offset), following
        if not (simple := self._parse_simple(index)):
            return None
        term, end = simple
        if term.coefficient.denominator > 1:
            return simple
        following = self._skip_hyphen(end)
        if offset := tables.suffixes.get(forms[following]):
            value = term.coefficient + offset
            return Term(value, term.numeral and format_decimal(value)), following + 1
        if 0 < term.coefficient < (denominator := tables.denominators.get(forms[following], 0)):
            if not term.numeral:
                return Term(term.coefficient / denominator), following + 1
        elif forms[end] in tables.decimal_words and not term.numeral:
            decimals, following = "", end + 1
            while (digit := tables.numbers.get(forms[following])) is not None:
                if digit.denominator > 1:
                    break
                decimals, following = decimals + str(digit), following + 1
            if decimals and (decimal := parse_numeral(numeral := f"{term.coefficient}.{decimals}")):
                return Term(decimal, numeral), following
        return simple

    def _parse_terms(self, index: int) -> tuple[list[Term], int] | None:
        forms, tables = self._forms, self._tables
        if first := self._parse_coefficient(index):
            terms, end = [first[0]], first[1]
        elif forms[index] in tables.scales:
            terms, end = [Term(_ONE)], index
        elif forms[index] in tables.articles and forms[index + 1] in tables.scales:
            terms, end = [Term(_ONE)], index + 1
        else:
            return None
        before_coefficient = terms, end
        while True:
            following = self._skip_hyphen(end)
            if power := tables.scales.get(forms[following]):
                if not (scaled := _apply_scale(terms, power)):
                    return (terms, end) if terms[-1].powers else before_coefficient
                terms, end = scaled, following + 1
                continue
            if not terms[-1].powers:
                return terms, end
            start = end + (forms[end] in tables.connectors and not terms[0].numeral)
            if not (coefficient := self._parse_coefficient(start)):
                return terms, end
            (term, term_end), last_power = coefficient, terms[-1].powers[-1]
            is_scaled = forms[term_end] in tables.scales
            # "5 million 10 years ago" has two numbers.
            is_detached = bool(term.numeral) != bool(terms[0].numeral) or (
                term.numeral and last_power > 3
            )
            if not 0 < term.value < 10**last_power or (is_detached and not is_scaled):
                return terms, end
            if term.value.denominator > 1 and not is_scaled:
                return terms, end
            before_coefficient = terms, end
            terms, end = [*terms, term], term_end

    def _parse_quantity(self, index: int) -> tuple[Quantity, int] | None:
        forms, tables = self._forms, self._tables
        if rank := tables.ordinals.get(forms[index]):
            return Ordinal(rank), index + 1
        if fixed := tables.fixed_amounts.get(forms[index]):
            value, unit = fixed.split()
            return Amount.from_value(Fraction(value), unit), index + 1
        if not (parsed := self._parse_terms(index)):
            if forms[index] != NORMALIZED_NUMBER:
                return None
            numeral = self._items[index].text
            if clock := _CLOCK.fullmatch(numeral):
                return Time(int(clock[1]), int(clock[2]), numeral=numeral), index + 1
            return Code(numeral), index + 1
        amount, end = Amount(tuple(parsed[0])), parsed[1]
        following = self._skip_hyphen(end)
        if amount.numeral.isdecimal() and forms[following] in tables.ordinal_suffixes:
            return Ordinal(int(amount.numeral), True), following + 1
        # "twenty-first", but not "a twenty second delay".
        if tables.has_tens and 0 < (ones := tables.ordinals.get(forms[following], 0)) < 10:
            is_unit = following == end and forms[following] in tables.units
            if not amount.has_digits and amount.value in range(20, 100, 10) and not is_unit:
                return Ordinal(int(amount.value) + ones), following + 1
        # "two hundred and tenth", একশো আটতম.
        following = end + (forms[end] in tables.connectors)
        is_round = not amount.has_digits and amount.terms[-1].powers in ((2,), (3,))
        if is_round and 0 < (last := tables.ordinals.get(forms[following], 0)) < 100:
            is_other_word = forms[following] in tables.ambiguous and following == end
            if not is_other_word and amount.value.denominator == 1:
                return Ordinal(int(amount.value) + last), following + 1
        return amount, end

    def _get_ambiguity(self, start: int, end: int) -> int:
        form, tables = self._forms[start], self._tables
        # A hundred or a thousand can stand for one of them: सौ साल.
        if (power := tables.scales.get(form)) and (
            power > 3 or self._forms[start - 1] in tables.quantifiers
        ):
            return VAGUE
        if end > start + 1 or self._items[start].is_confirmed:
            return 0
        if form in tables.homographs and self._items[start].text not in tables.marked_spellings:
            return HOMOGRAPH
        return AMBIGUOUS if power or form in tables.ambiguous else 0

    def parse_numbers(self) -> list[Item]:
        """Return the items, with those of each number merged into one that has a `quantity`."""
        items, forms, tables = self._items, self._forms, self._tables
        merged, index = [], 0
        while index < len(items):
            item, form = items[index], forms[index]
            is_start = (
                form == NORMALIZED_NUMBER or form in tables.starters or form in tables.articles
            )
            if not (is_start and (parsed := self._parse_quantity(index))):
                merged.append(item)
                index += 1
                continue
            quantity, end = parsed
            ambiguity, is_single = self._get_ambiguity(index, end), end == index + 1
            # One word may also be a literal of a template or a unit: "half past", "second".
            merged.append(
                Item(
                    form * is_single, item.text, item.start, items[end - 1].end, quantity, ambiguity
                )
            )
            index = end
        return merged
