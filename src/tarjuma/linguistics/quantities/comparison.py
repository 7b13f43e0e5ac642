"""Compares the quantities of a text and its translation."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from tarjuma.linguistics.quantities.parser import QuantityMatch, parse_quantities
from tarjuma.linguistics.quantities.slots import get_dimension
from tarjuma.linguistics.quantities.tables import get_unit_words, load_table
from tarjuma.linguistics.quantities.values import (
    BOUNDS,
    Amount,
    Code,
    Date,
    Interval,
    Ordinal,
    Qualified,
    Quantity,
    Rate,
    Ratio,
    Time,
    get_unit,
)
from tarjuma.text.digits import convert_digits
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, Token, get_tokenizer

# Units that one word names in some of the languages.
_EQUIVALENT_UNITS = {
    "taka": "rupee",
    "taka_or_rupee": "rupee",
    "year_of_age": "year",
    "us_dollar": "dollar",
    "pound_sterling": "pound",
    "multiple": "occurrence",
}
_EQUIVALENT_BOUNDS = {"or_more": "at_least", "or_less": "at_most", "up_to": "at_most"}
_MAX_IDIOMATIC_VALUE = 2  # "both", "a pair" and "again" translate numbers up to this
_MAX_FACTS = 500  # matching takes quadratic time


class QuantityMismatch(NamedTuple):
    """`kind` is "value", "unit", "bound", "order", "missing" or "added".

    The texts are the quantities as written; one is empty if it is missing or added.
    """

    kind: str
    source_text: str
    target_text: str


class _Fact(NamedTuple):
    """One number of a quantity, with what qualifies it."""

    value: Fraction | int
    match: QuantityMatch
    is_required: bool  # the other side must have it
    alternatives: frozenset[Fraction | int] = frozenset()  # values that may stand for it
    unit: str = ""
    per: str = ""
    bound: str = ""
    role: str = ""  # "start", "end", "part" or "whole"
    month: int = 0
    time: Time | None = None


def _list_digit_groups(text: str) -> list[int]:
    return [int(group) for group in re.findall(r"\d{1,30}", text)]


def _list_amount_facts(amount: Amount, base: _Fact) -> Iterator[_Fact]:
    value, alternatives = amount.value, set[Fraction | int]()
    if amount.numeral:  # 1.000 for 1,000, or 10.30 and 1030 for 10:30
        groups = _list_digit_groups(amount.numeral)
        alternatives = {int("".join(map(str, groups)))} if "," in amount.numeral else set()
        if re.fullmatch(r"\d+\.\d{3}", amount.numeral):
            alternatives.add(value * 1000)
    is_idiomatic = not amount.has_digits and value <= _MAX_IDIOMATIC_VALUE
    has_measure = get_dimension(amount.unit) not in ("", "duration", "count")
    yield base._replace(
        value=value,
        is_required=base.is_required and (has_measure or not is_idiomatic),
        alternatives=frozenset(alternatives),
        unit=amount.unit or base.unit,
    )


def _list_facts(quantity: Quantity, base: _Fact) -> Iterator[_Fact]:
    match quantity:
        case Amount():
            yield from _list_amount_facts(quantity, base)
        case Code():
            yield from (
                base._replace(value=group) for group in _list_digit_groups(quantity.numeral)
            )
        case Ordinal():
            is_required = base.is_required and quantity.value > _MAX_IDIOMATIC_VALUE
            yield base._replace(value=quantity.value, is_required=is_required)
        case Date():
            values = filter(None, (quantity.day, quantity.year))
            yield from (base._replace(value=value, month=quantity.month) for value in values)
            if quantity.month:  # for a numeric date
                yield base._replace(value=quantity.month, is_required=False, role="")
        case Time():
            hours = {quantity.hour % 12 or 12, quantity.hour % 12 + 12}
            minute = quantity.minute
            numerals = {100 * hour + minute for hour in hours}
            numerals_and_hours: set[Fraction | int] = {
                *numerals,
                *(Fraction(numeral, 100) for numeral in numerals),
                *(hour + Fraction(minute, 60) for hour in hours),
            }
            value = min(hours) + Fraction(minute, 60)
            yield base._replace(
                value=value, alternatives=frozenset(numerals_and_hours), time=quantity
            )
        case Rate():
            yield from _list_facts(quantity.quantity, base._replace(per=quantity.per))
        case Interval():
            base = base._replace(unit=get_unit(quantity))
            yield from _list_facts(quantity.start, base._replace(role="start"))
            yield from _list_facts(quantity.end, base._replace(role="end"))
        case Ratio():
            yield from _list_facts(quantity.part, base._replace(role="part"))
            yield from _list_facts(quantity.whole, base._replace(role="whole"))
        case Qualified():
            bound = _EQUIVALENT_BOUNDS.get(quantity.relation, quantity.relation)
            is_bound = bound in BOUNDS
            yield from _list_facts(
                quantity.quantity, base._replace(bound=bound) if is_bound else base
            )


class _Side(NamedTuple):
    facts: list[_Fact]
    mentioned_units: set[str]


def _normalize_unit(unit: str) -> str:
    return _EQUIVALENT_UNITS.get(unit, unit)


def _analyze_side(text: str, language: Language, tokens: Sequence[Token] | None) -> _Side:
    tokens = get_tokenizer(language).tokenize(text) if tokens is None else tokens
    facts = [
        fact
        for match in parse_quantities(tokens, text, language)
        for fact in _list_facts(match.quantity, _Fact(0, match, not match.is_ambiguous))
    ]
    for index, token in enumerate(tokens):
        if token.normalized_form == NORMALIZED_LITERAL:  # H1N1 may be spelled out
            match = QuantityMatch(Code(token.text), index, index + 1, token.text, True)
            groups = _list_digit_groups(convert_digits(token.text, "0"))
            facts += (_Fact(group, match, False) for group in groups)
    unit_words = get_unit_words(language)
    units = {unit_words.get(token.normalized_form.rstrip("."), "") for token in tokens}
    units |= {fact.unit for fact in facts}
    return _Side(facts[:_MAX_FACTS], set(map(_normalize_unit, units)))


def _have_equal_values(source: _Fact, target: _Fact) -> bool:
    if source.value == target.value:
        return True
    if source.value in target.alternatives or target.value in source.alternatives:
        return True
    # 2019-20 for 2019-2020.
    small, large = sorted((source.value, target.value))
    return source.role == target.role == "end" and 1000 < large < 2200 and large % 100 == small


def _have_equal_units(source: str, target: str) -> bool:
    if "degree" in (source, target) and get_dimension(source) == get_dimension(target):
        return True
    return _normalize_unit(source) == _normalize_unit(target)


def _get_hour(time: Time | None) -> int | None:
    """Return the hour on the 24-hour clock, if `time` determines it."""
    return time.hour if time and (time.has_period or time.hour > 12) else None


def _find_conflict(source: _Fact, target: _Fact) -> str:
    """Return the kind of mismatch between two facts of equal value, or ""."""
    hours = _get_hour(source.time), _get_hour(target.time)
    if (None not in hours and hours[0] != hours[1]) or (
        source.month and target.month and source.month != target.month
    ):
        return "value"
    if source.unit and target.unit and not _have_equal_units(source.unit, target.unit):
        return "unit"
    if source.per and target.per and source.per != target.per:
        return "unit"
    if source.bound and target.bound and source.bound != target.bound:
        return "bound"
    is_swapped = {source.role, target.role} in ({"start", "end"}, {"part", "whole"})
    return "order" if is_swapped else ""


def _is_unit_lost(fact: _Fact, other: _Fact, other_side: _Side) -> bool:
    """Return whether `fact` has a physical unit that the other side has nowhere."""
    is_physical = get_dimension(fact.unit) in ("mass", "volume")
    is_mentioned = _normalize_unit(fact.unit) in other_side.mentioned_units
    return is_physical and fact.is_required and not other.unit and not is_mentioned


def _pair_facts(source: _Side, target: _Side) -> list[tuple[int, int]]:
    """Return index pairs of facts with equal values, preferring those without a conflict."""
    candidates = sorted(
        (
            bool(_find_conflict(left, right)),
            -left.is_required - right.is_required,
            (left.unit, left.bound, left.role) != (right.unit, right.bound, right.role),
            source_index,
            target_index,
        )
        for (source_index, left), (target_index, right) in product(
            enumerate(source.facts), enumerate(target.facts)
        )
        if _have_equal_values(left, right)
    )
    pairs: dict[int, int] = {}
    for *_, source_index, target_index in candidates:
        if source_index not in pairs and target_index not in pairs.values():
            pairs[source_index] = target_index
    return sorted(pairs.items())


def _compare_unpaired(sources: list[_Fact], targets: list[_Fact]) -> Iterator[QuantityMismatch]:
    """A changed value leaves one fact on each side. Ambiguous words alone prove nothing."""
    sources = [fact for fact in sources if fact.is_required or not fact.match.is_ambiguous]
    targets = [fact for fact in targets if fact.is_required or not fact.match.is_ambiguous]
    sources, targets = (
        sorted(facts, key=lambda fact: not fact.is_required) for facts in (sources, targets)
    )
    for left, right in zip(sources, targets, strict=False):
        yield QuantityMismatch("value", left.match.text, right.match.text)
    for fact in sources[len(targets) :]:
        if fact.is_required:
            yield QuantityMismatch("missing", fact.match.text, "")
    for fact in targets[len(sources) :]:
        if fact.is_required:
            yield QuantityMismatch("added", "", fact.match.text)


def _list_unpaired(side: _Side, paired: set[int], other: _Side) -> list[_Fact]:
    """Return the unpaired facts of `side`, except the months of dates and mere repetitions."""
    return [
        fact
        for index, fact in enumerate(side.facts)
        if index not in paired
        and (fact.is_required or not isinstance(fact.match.quantity, Date | Qualified | Interval))
        and not any(_have_equal_values(fact, other_fact) for other_fact in other.facts)
    ]


def compare_quantities(
    source_text: str,
    target_text: str,
    source_language: Language,
    target_language: Language,
    source_tokens: Sequence[Token] | None = None,
    target_tokens: Sequence[Token] | None = None,
) -> list[QuantityMismatch]:
    """Return how the quantities of `target_text` differ from those of `source_text`.

    The notation may differ: digits or words, million or lakh, 3 pm or 15:00. The tokens, if
    passed, must be the plain tokenizer's. The result is empty if a language has no quantity data.
    """
    if not (load_table(source_language) and load_table(target_language)):
        return []
    source = _analyze_side(source_text, source_language, source_tokens)
    target = _analyze_side(target_text, target_language, target_tokens)
    pairs, mismatches = _pair_facts(source, target), []
    for source_index, target_index in pairs:
        left, right = source.facts[source_index], target.facts[target_index]
        kind = _find_conflict(left, right)
        if _is_unit_lost(left, right, target):
            kind = "unit"
        if kind and not (left.match.is_ambiguous or right.match.is_ambiguous):
            mismatches.append(QuantityMismatch(kind, left.match.text, right.match.text))
    mismatches += _compare_unpaired(
        _list_unpaired(source, {index for index, _ in pairs}, target),
        _list_unpaired(target, {index for _, index in pairs}, source),
    )
    return list(dict.fromkeys(mismatches))
