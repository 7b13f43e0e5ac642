"""The grammar of quantities. A language's templates give the word order of each rule.

A builder takes the slots by name and returns a quantity, or None if they make none.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from tarjuma.linguistics.quantities.number_parser import format_decimal
from tarjuma.linguistics.quantities.slots import CURRENCY, DURATION, SERVING, get_dimension
from tarjuma.linguistics.quantities.values import (
    BOUNDS,
    OCCURRENCE,
    RANKED_NOUNS,
    Amount,
    Date,
    Interval,
    Ordinal,
    Qualified,
    Quantity,
    Rate,
    Ratio,
    Term,
    Time,
    get_unit,
    is_year_numeral,
)

type Builder = Callable[..., Quantity | None]

MAX_AGE = 100  # of a person, in years
_DURATION_RELATIONS = (
    "every", "within", "older", "younger", "late", "elapsed", "ongoing", "ago", "prior", "lasting",
)  # fmt: skip
_PHYSICAL_DIMENSIONS = "length", "mass", "volume", "area"


def _build_negative(number: Amount) -> Amount | None:
    if number.value <= 0 or len(number.terms) > 1 or number.terms[0].powers:
        return None
    numeral = number.numeral if number.numeral[:1].isdecimal() else format_decimal(number.value)
    return Amount((Term(-number.value, f"-{numeral}"),)) if "/" not in numeral else None


def _build_time(
    hour: Time | None = None,
    time: Time | None = None,
    minute: int = 0,
    period: str = "",
    meridiem: str = "",
) -> Time | None:
    clock = hour or time
    if not clock or clock.has_period or (minute and clock.minute):
        return None
    if minute:
        clock = Time(clock.hour, minute, numeral=f"{clock.hour}:{minute:02}")
    if not (period := period or meridiem):
        return clock
    if clock.hour > 12:
        return (
            None
            if period in ("am", "morning") or clock.hour > 23
            else replace(clock, has_period=True)
        )
    is_after_noon = {"midday": clock.hour % 12 < 9, "night": clock.hour % 12 >= 6}.get(
        period, period in ("pm", "evening")
    )
    return replace(clock, hour=clock.hour % 12 + 12 * is_after_noon, has_period=True)


def _build_offset_time(offset: int, hour: Time, minute: int = 1) -> Time | None:
    """Build the time `offset` times `minute` minutes after `hour`."""
    if hour.minute or hour.hour > 12:
        return None
    new_hour, new_minute = divmod(60 * hour.hour + offset * minute, 60)
    numeral = f"{new_hour or 12}:{new_minute:02}"
    return Time(new_hour or 12, new_minute, numeral=numeral * bool(hour.numeral or new_minute % 15))


def _build_at_time(**slots: Any) -> Qualified | None:
    return Qualified("at", time) if (time := _build_time(**slots)) else None


def _build_spoken_year(start: Quantity, end: Quantity) -> Date | None:
    """Build "nineteen forty-seven"."""
    match start, end:
        case Amount(has_digits=False), Amount(has_digits=False):
            if start.value in range(17, 21) and end.value in range(10, 100):
                return Date(year=int(100 * start.value + end.value))
    return None


def _build_amount(
    number: Amount,
    unit: tuple[str, str] = ("", ""),
    currency: tuple[str, str] | None = None,
    short_scale: int = 0,
) -> Amount | None:
    terms = number.terms
    if short_scale:
        if not number.numeral:
            return None
        terms = (terms[0]._replace(powers=(short_scale,)),)
    # "$5 million dollars" names its currency twice, but "$5 day" is no duration.
    if currency and unit[0] and not unit[0].endswith(currency[0]):
        return None
    return Amount(terms, *(unit if unit[0] else currency or unit))


def _build_rate(
    quantity: Quantity | None = None,
    per: str = "",
    duration: str = "",
    number: Amount | None = None,
    rate_unit: str = "",
    adverb: str = "",
) -> Rate | None:
    if number:
        unit, per = rate_unit.split()
        return Rate(replace(number, unit=unit), per)
    if not isinstance(quantity, Amount) or quantity.unit == OCCURRENCE:
        return None
    if not (quantity.unit or per or quantity.terms[0].powers):  # "in 2020 a week later"
        return None
    return Rate(quantity, per or duration or adverb)


def _build_unit_price(quantity: Quantity, per: str) -> Rate | None:
    """Build "sixty rupees a litre"."""
    is_price = isinstance(quantity, Amount) and get_dimension(quantity.unit) == CURRENCY
    is_measure = per == "dozen" or get_dimension(per) in _PHYSICAL_DIMENSIONS
    return Rate(quantity, per) if is_price and is_measure else None


def _build_frequency(quantity: Quantity, duration: str = "", adverb: str = "") -> Rate | None:
    is_count = get_unit(quantity) == OCCURRENCE and not isinstance(quantity, Rate)
    return Rate(quantity, duration or adverb) if is_count else None


def _get_amount(quantity: Quantity) -> Amount | None:
    inner = quantity.quantity if isinstance(quantity, Rate) else quantity
    return inner if isinstance(inner, Amount) else None


def _share_scale(start: Amount, end: Amount) -> Amount:
    """Return `start` with the scale words that "5 to 10 million" states only once."""
    (first, *others), last = start.terms, end.terms[0]
    if others or first.powers or len(end.terms) > 1 or not last.coefficient:
        return start
    is_comparable = Fraction(1, 100) <= first.coefficient / last.coefficient < 1
    return replace(start, terms=(first._replace(powers=last.powers),)) if is_comparable else start


def _build_amount_interval(kind: str, start: Quantity, end: Quantity) -> Interval | None:
    first, last = _get_amount(start), _get_amount(end)
    if not first or not last:
        return None
    if first.unit and not last.unit:
        # "Rs 5-10" and "from $5 to 10", but not "gave $5 to 10 people".
        if kind == "to" or get_dimension(first.unit) != CURRENCY or start is not first:
            return None
        end = last = replace(last, unit=first.unit)
        start = first = replace(first, unit="")
    if first.unit and get_dimension(first.unit) != get_dimension(last.unit):
        return None
    stated_terms = first.terms
    if start is first and first.unit in ("", last.unit):
        start = first = _share_scale(first, last)
    if kind == "dash" and not first.has_digits:
        kind = "to"
    if first == last or (kind == "to" and not first.unit and first.value >= last.value):
        return None
    # "from 2010 to 50 rupees" starts with a year.
    if last.unit and not first.unit and is_year_numeral(first.numeral):
        return (
            Interval(kind, start, end) if Fraction(1, 10) < last.value / first.value < 10 else None
        )
    return Interval(kind, start, end, first.terms != stated_terms)


def _build_interval(kind: str, start: Quantity, end: Quantity) -> Interval | None:
    match start, end:
        case (Date(), Date()) | (Time(), Time()) | (Ordinal(), Ordinal()):
            return Interval(kind, start, end)
        case (Amount(unit="") | Ordinal(), Date()) if start.value < end.day:
            return Interval(kind, Amount((Term(Fraction(start.value), str(start.value)),)), end)
        case Date(year=0), Amount(unit="") if start.day and end.value in range(start.day + 1, 32):
            first = Amount((Term(Fraction(start.day), str(start.day)),))
            return Interval(kind, first, replace(start, day=int(end.value)))
        case (Amount(unit=""), Time()) if 0 < start.value <= 24:
            return Interval(kind, start, end)
    return _build_amount_interval(kind, start, end)


def _build_approximation(start: Quantity, end: Quantity) -> Interval | None:
    """Build two neighbouring numbers in words, as in दो-तीन दिन."""
    if not (isinstance(start, Amount) and isinstance(end, Amount)) or start.unit:
        return None
    start = _share_scale(start, end)
    is_near = start.value < end.value <= 2 * start.value + 1 and (end.unit or end.value > 2)
    has_digits = start.has_digits or end.has_digits
    return Interval("approximate", start, end, True) if is_near and not has_digits else None


def _build_ratio(part: Amount, whole: Amount) -> Ratio | None:
    is_valid = 0 <= part.value <= whole.value and part.unit in ("", whole.unit)
    return Ratio(part, whole) if is_valid else None


def _build_loose_ratio(part: Amount, whole: Amount) -> Ratio | None:
    """Build "3 of 10" and "one in five", but not "5 in 2019" or "3 in 10 days"."""
    is_year = is_year_numeral(whole.numeral)
    is_count = part.value.denominator == 1 and part.value > 0
    return _build_ratio(part, whole) if is_count and not (whole.unit or is_year) else None


def _build_bound(relation: str, quantity: Quantity) -> Qualified | None:
    return None if isinstance(quantity, Qualified) else Qualified(relation, quantity)


def _build_upper_limit(quantity: Quantity) -> Qualified | None:
    if isinstance(quantity, Amount) and is_year_numeral(quantity.numeral) and not quantity.unit:
        return None
    return _build_bound("up_to" if get_unit(quantity) else "at_most", quantity)


def _build_bounded_servings(quantity: Quantity, unit: tuple[str, str]) -> Qualified | None:
    """Build चार से ज़्यादा गोलियाँ."""
    match quantity:
        case Qualified(quantity=Amount(unit="") as count) if get_dimension(unit[0]) == SERVING:
            return replace(quantity, quantity=replace(count, unit=unit[0]))
    return None


def _build_estimate(quantity: Quantity) -> Qualified | None:
    is_year = isinstance(quantity, Amount) and is_year_numeral(quantity.numeral)
    return None if is_year and not get_unit(quantity) else _build_bound("about", quantity)


def _build_difference(quantity: Quantity) -> Qualified | None:
    """Build the amount of "rose by 5%" or "rose by 50 rupees"."""
    is_valid = get_dimension(get_unit(quantity)) in ("proportion", CURRENCY, "length", "mass")
    return Qualified("difference", quantity) if is_valid else None


def _build_relative_time(
    relation: str, moment: Quantity | None = None, hour: Time | None = None, year: int = 0
) -> Qualified:
    return Qualified(relation, moment or hour or Date(year=year))


def _build_on_date(date: Date | None = None, ordinal_day: int = 0) -> Qualified | None:
    date = date or Date(day=ordinal_day)
    return Qualified("on", date) if date.day else None


def _build_repetition(ordinal_day: int) -> Qualified | None:
    """Build "the third time". "The first time" is idiomatic."""
    return Qualified("repetition", Ordinal(ordinal_day)) if ordinal_day > 1 else None


def _build_ranked(relation: str, ordinal_day: int) -> Qualified:
    """Build "third floor" or "ninth grade"."""
    return Qualified(relation, Ordinal(ordinal_day))


def _build_attribute(number: Amount, unit: tuple[str, str]) -> Qualified | None:
    """Build the "five-day" of "a five-day week"."""
    is_measure = get_dimension(unit[0]) in (DURATION, *_PHYSICAL_DIMENSIONS)
    return Qualified("attribute", replace(number, unit=unit[0])) if is_measure else None


def _build_attribute_age(number: Amount, unit: tuple[str, str]) -> Quantity | None:
    if unit[0] == "year" and number.value <= MAX_AGE:
        return replace(number, unit="year_of_age")
    return build_age(replace(number, unit=unit[0]))


def _build_pair(kind: str, start: Quantity, end: Quantity) -> Interval | None:
    """Build "five or six days" or "12 by 10 feet"."""
    is_pair = isinstance(start, Amount) and isinstance(end, Amount) and end.unit and not start.unit
    if not is_pair or (kind == "dimensions" and get_dimension(get_unit(end)) != "length"):
        return None
    return Interval(kind, start, end)


def _build_measured(
    relation: str, dimensions: tuple[str, ...], quantity: Quantity
) -> Quantity | None:
    is_valid = get_dimension(get_unit(quantity)) in dimensions and not isinstance(quantity, Rate)
    return Qualified(relation, quantity) if is_valid else None


def _add_year_unit(quantity: Quantity) -> Quantity:
    match quantity:
        case Amount(unit=""):
            return replace(quantity, unit="year")
        case Interval():
            return replace(quantity, end=_add_year_unit(quantity.end))
        case Qualified():
            return replace(quantity, quantity=_add_year_unit(quantity.quantity))
    return quantity


def build_age(quantity: Quantity) -> Quantity | None:
    return _build_measured("aged", (DURATION,), _add_year_unit(quantity))


# In order of application, which is from the tightest binding to the loosest.
RULES: dict[str, Builder] = {
    "negative": _build_negative,
    "half_past": partial(_build_offset_time, 30),
    "quarter_past": partial(_build_offset_time, 15),
    "quarter_to": partial(_build_offset_time, -15),
    "minutes_past": partial(_build_offset_time, 1),
    "minutes_to": partial(_build_offset_time, -1),
    "clock": _build_time,
    "clock_with_period": _build_time,
    "at_hour": _build_at_time,
    "spoken_year": _build_spoken_year,
    "date": lambda ordinal_day=0, **fields: Date(**{"day": ordinal_day} | fields),
    "weekday_date": lambda weekday, date: replace(date, weekday=weekday) if date.day else None,
    "year": Date,
    "day_of_month": Date,
    "repetition": _build_repetition,
    **{relation: partial(_build_ranked, relation) for relation in RANKED_NOUNS},
    "attribute_age": _build_attribute_age,
    "attribute": _build_attribute,
    "amount": _build_amount,
    "count": lambda number: number,
    "rate": _build_rate,
    "unit_price": _build_unit_price,
    "approximate": _build_approximation,
    "rising": partial(_build_interval, "rising"),
    "falling": partial(_build_interval, "falling"),
    "from": partial(_build_interval, "from"),
    "between": partial(_build_interval, "between"),
    "dash": partial(_build_interval, "dash"),
    "to": partial(_build_interval, "to"),
    "or": partial(_build_pair, "or"),
    "dimensions": partial(_build_pair, "dimensions"),
    "ratio": _build_ratio,
    "loose_ratio": _build_loose_ratio,
    **{relation: partial(_build_bound, relation) for relation in BOUNDS},
    "bounded_servings": _build_bounded_servings,
    "up_to": _build_upper_limit,
    "frequency": _build_frequency,
    "about": _build_estimate,
    "difference": _build_difference,
    "aged": build_age,
    "margin": partial(_build_measured, "margin", ("score",)),
    **{
        relation: partial(_build_measured, relation, (DURATION,))
        for relation in _DURATION_RELATIONS
    },
    **{
        relation: partial(_build_relative_time, relation)
        for relation in ("after", "before", "until", "by", "since")
    },
    "at": lambda time: Qualified("at", time),
    "on": _build_on_date,
}
