"""Writes numbers and ordinals in words, or in digits with scale words."""

import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import product
from typing import Any

from tarjuma.linguistics.quantities.number_parser import format_decimal
from tarjuma.linguistics.quantities.tables import list_cardinals, split_forms
from tarjuma.linguistics.quantities.values import Amount, Ordinal, Term

_INDIAN_POWERS, _INTERNATIONAL_POWERS = (7, 5, 3, 2), (12, 9, 6, 3, 2)
_MAX_IN_WORDS = 10**14
_HALF = Fraction(1, 2)


def join_variants(*variant_lists: list[str]) -> list[str]:
    """Return every combination of one text from each list, joined by spaces."""
    return [" ".join(words) for words in product(*variant_lists)]


def select_ending(value: int, endings: Mapping[str, str]) -> str:
    """Return the ending whose key is the longest that `value`, in two or more digits, ends with."""
    return endings[max(filter(f"{value:02}".endswith, endings), key=len)]


class NumberGenerator:
    """Writes numbers from a language's `table`. Each method returns variants, the best first."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._table = table
        self._cardinals = {value: spellings[0] for value, spellings in list_cardinals(table)}
        self._scales = {int(key): forms for key, forms in self._read_section("scales").items()}
        self._fractions = self._read_section("fractions")
        self._prefixes = self._read_section("fraction_prefixes")
        self._suffixes = self._read_section("fraction_suffixes")
        self._ordinals = self._read_section("ordinals")
        self._powers: list[int] = table["powers"]
        self._connector = "".join(f"{word} " for word in self._read_forms("connectors"))

    def _read_forms(self, name: str) -> list[str]:
        return split_forms(self._table.get(name, "")).written

    def _read_section(self, name: str) -> dict[str, list[str]]:
        entries = self._table.get(name, {}).items()
        return {key: forms for key, entry in entries if (forms := split_forms(entry).written)}

    def _join_scale(self, coefficient: str, scale: str) -> str:
        is_bound = scale in self._read_forms("bound_words") and not coefficient[-1].isdigit()
        return coefficient + scale if is_bound else f"{coefficient} {scale}"

    def spell_integer(self, value: int, powers: list[int] | tuple[int, ...] = ()) -> str:
        """Return `value` in words, with the scale words of `powers` (descending) or the default."""
        if value in self._cardinals:
            return self._cardinals[value]
        if value < 100:
            return f"{self._cardinals[value - value % 10]}-{self._cardinals[value % 10]}"
        power = next(power for power in powers or self._powers if value >= 10**power)
        coefficient, remainder = divmod(value, 10**power)
        text = self._join_scale(self.spell_integer(coefficient, powers), self._scales[power][0])
        if not remainder:
            return text
        return (
            f"{text} {self._connector * (remainder < 100)}{self.spell_integer(remainder, powers)}"
        )

    def spell_fraction(self, value: Fraction) -> list[str]:
        """Return the words for a non-integer `value`, or [] if the language has none."""
        if words := self._fractions.get(str(value)):
            return words
        whole, fraction = divmod(value, 1)
        if not whole:
            forms = self._table["denominators"].get(str(value.denominator))
            if not forms:
                return []
            entry = forms if isinstance(forms, str) else forms[value.numerator > 1]
            separator = self._table.get("fraction_separator", " ")
            return [self._cardinals[value.numerator] + separator + split_forms(entry).written[0]]
        if not 0 < whole < 99:
            return []
        if words := self._suffixes.get(str(fraction)):
            return join_variants([self.spell_integer(whole)], words)
        if words := self._prefixes.get(str(fraction)):
            return join_variants(words, [self.spell_integer(whole)])
        return join_variants(
            self._prefixes.get(str(fraction - 1), []), [self.spell_integer(whole + 1)]
        )

    def _format_numeral(self, value: Fraction) -> str:
        integer, dot, decimals = format_decimal(value).partition(".")
        group = r"(?:\d\d)*\d{3}" if 5 in self._powers else r"(?:\d{3})+"
        return re.sub(rf"(?<=\d)(?={group}$)", ",", integer) + dot + decimals

    def _rescale(self, value: Fraction) -> Term:
        """Return `value` in digits, with the largest default scale above a thousand that fits."""
        powers = [power for power in self._powers if power > 3 and abs(value) >= 10**power][:1]
        if 5 in self._powers and abs(value) >= 10**12:
            powers = [5, 7]  # lakh crore
        coefficient = value / 10 ** sum(powers)
        return Term(coefficient, self._format_numeral(coefficient), tuple(powers))

    def _write_term(self, term: Term, coefficients: list[str]) -> list[str]:
        for power in term.powers:
            pairs = product(coefficients, self._scales[power])
            coefficients = [self._join_scale(*pair) for pair in pairs]
        return coefficients

    def _write_digits(self, amount: Amount, has_native_scales: bool) -> list[str]:
        terms = amount.terms
        foreign_powers = {*_INTERNATIONAL_POWERS} - {*self._powers}
        allowed = self._scales.keys() - (foreign_powers if has_native_scales else set())
        if not all(term.numeral and all(map(allowed.__contains__, term.powers)) for term in terms):
            terms = (self._rescale(amount.value),)
        elif max(terms[0].powers, default=9) <= 3 and not self._prefixes:
            terms = (self._rescale(amount.value),)  # English writes 5,000 for 5 हज़ार
        return join_variants(*(self._write_term(term, [term.numeral]) for term in terms))

    def _write_fractional_term(self, term: Term) -> list[str]:
        """Write सवा लाख in words where that is idiomatic, else as "1.25 lakh"."""
        is_idiomatic = self._prefixes or (term.coefficient % 1 == _HALF and 2 not in term.powers)
        has_words = (
            not term.powers or term.coefficient == _HALF or (is_idiomatic and term.coefficient > 1)
        )
        if not all(map(self._scales.__contains__, term.powers)):
            term = self._rescale(term.value)
        elif has_words and (words := self.spell_fraction(term.coefficient)):
            return self._write_term(term, words[:1] if term.powers else words)
        if term.powers == (2,) and term.value.denominator == 1:
            return [self.spell_integer(int(term.value))]
        small_powers = [power for power in term.powers if power <= 3]
        coefficient = term.coefficient * 10 ** sum(small_powers)
        numeral = self._format_numeral(coefficient) if term.powers else str(coefficient)
        return self._write_term(Term(coefficient, "", term.powers[len(small_powers) :]), [numeral])

    def write_number(self, amount: Amount, has_native_scales: bool = False) -> list[str]:
        """Return the number of `amount`, in the writer's digits and scale words if possible.

        With `has_native_scales`, a million becomes 10 lakh in a language that counts in lakh.
        """
        has_native_scales &= 5 in self._powers
        value, first = amount.value, amount.terms[0]
        if amount.has_digits or not 0 <= value < _MAX_IN_WORDS:
            return self._write_digits(amount, has_native_scales)
        if first.coefficient.denominator > 1 and len(amount.terms) == 1:
            return self._write_fractional_term(first)
        if value.denominator > 1:
            return self._write_digits(amount, has_native_scales)
        stated = {power for term in amount.terms for power in term.powers}
        powers: list[int] | tuple[int, ...] = self._powers
        if stated == {2}:
            powers = (2,)  # "nineteen hundred"
        elif stated & {5, 7} and not stated & {9, 11}:
            powers = _INDIAN_POWERS
        elif stated & {*_INTERNATIONAL_POWERS} - {*powers} and not has_native_scales:
            powers = _INTERNATIONAL_POWERS
        return [self.spell_integer(int(value), powers)]

    def write_ordinal(self, ordinal: Ordinal) -> list[str]:
        """Return `ordinal` in each gender and case."""
        value, word_suffixes = ordinal.value, self._read_forms("ordinal_word_suffixes")
        numeral_suffixes = self._read_forms("ordinal_suffixes")
        if endings := self._table.get("ordinal_endings"):
            numeral_suffixes = [select_ending(value, endings)]
        words = self._ordinals.get(str(value))
        if words and (not ordinal.has_digits or value <= self._table.get("irregular_ordinals", 0)):
            return words
        if ordinal.has_digits or value >= 100 or not word_suffixes:
            return [f"{value}{suffix}" for suffix in numeral_suffixes]
        return [self.spell_integer(value) + suffix for suffix in word_suffixes]
