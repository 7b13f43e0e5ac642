"""The slots of the templates. A reader returns an item's value, or None if it does not fit."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from tarjuma.linguistics.quantities.lexer import HOMOGRAPH, Item
from tarjuma.linguistics.quantities.tables import ReadingTables, load_units
from tarjuma.linguistics.quantities.values import (
    Amount,
    Date,
    Interval,
    Ordinal,
    Qualified,
    Quantity,
    Rate,
    Ratio,
    Time,
)

type SlotReader = Callable[[Item, ReadingTables], Any]

_DOTTED_CLOCK = re.compile(r"(\d\d?)\.([0-5]\d)")
_DAYS = range(1, 32)
DURATION, CURRENCY = "duration", "currency"
SERVING = "serving"  # the dimension of tablets, drops and cups


def get_dimension(unit: str) -> str:
    """Return what `unit` measures, or "" if `unit` is empty."""
    return unit and load_units()[unit].dimension


def _read_number(item: Item, _: ReadingTables) -> Amount | None:
    return item.quantity if isinstance(item.quantity, Amount) and not item.quantity.unit else None


def _read_integer(values: range, item: Item, tables: ReadingTables) -> int | None:
    number = _read_number(item, tables)
    if not number or item.ambiguity >= HOMOGRAPH:
        return None
    value, denominator = number.value.as_integer_ratio()
    if denominator > 1 or value not in values:
        return None
    return value if number.numeral.isdecimal() or not number.has_digits else None


def _read_ordinal_day(item: Item, _: ReadingTables) -> int | None:
    return (
        item.quantity.value
        if isinstance(item.quantity, Ordinal) and item.quantity.value in _DAYS
        else None
    )


def _read_day(item: Item, tables: ReadingTables) -> int | None:
    day = _read_integer(_DAYS, item, tables)
    return day if day or item.ambiguity else _read_ordinal_day(item, tables)


def _read_month(item: Item, tables: ReadingTables) -> int | None:
    is_other_word = item.form in tables.ambiguous and item.text.islower()  # "may", "march"
    return None if is_other_word else tables.months.get(item.form)


def _read_hour(item: Item, tables: ReadingTables) -> Time | None:
    """Read a number as a clock time: 3, 10:30, 10.30 or साढ़े तीन."""
    if isinstance(item.quantity, Time):
        return None if item.quantity.has_period else item.quantity
    if not (number := _read_number(item, tables)) or not 0 < number.value <= 24:
        return None
    if (clock := _DOTTED_CLOCK.fullmatch(number.numeral)) and item.form:
        return Time(int(clock[1]), int(clock[2]), numeral=number.numeral)
    hour, minute = divmod(number.value * 60, 60)
    if minute % 15:
        return None
    numeral = f"{hour or 12}:{minute}" if minute else number.numeral
    return Time(hour or 12, int(minute), numeral=number.numeral and numeral)


def _read_unit(item: Item, tables: ReadingTables) -> tuple[str, str] | None:
    """Return the unit and its verbatim symbol."""
    if len(item.form) == 1 and item.text.isupper() and item.text != "L":  # 5G, 3M
        return None
    unit = tables.units.get(item.form)
    return (unit, tables.verbatim_symbols.get(item.form, "")) if unit else None


def _read_currency(item: Item, tables: ReadingTables) -> tuple[str, str] | None:
    """Read a sign or an abbreviation that can precede its number."""
    unit = _read_unit(item, tables)
    is_prefix = item.form in tables.currency_prefixes
    return unit if unit and is_prefix and get_dimension(unit[0]) == CURRENCY else None


def _read_period(names: tuple[str, ...], item: Item, tables: ReadingTables) -> str | None:
    return period if (period := tables.periods.get(item.form)) in names else None


def _read_instance(classes: tuple[type, ...], item: Item, _: ReadingTables) -> Quantity | None:
    is_valid = isinstance(item.quantity, classes) and item.ambiguity < HOMOGRAPH
    return item.quantity if is_valid else None


def _read_duration(item: Item, tables: ReadingTables) -> str | None:
    unit = tables.units.get(item.form, "")
    return unit if get_dimension(unit) == DURATION else None


_read_endpoint = partial(_read_instance, (Amount, Rate, Date, Time, Ordinal))

# The slots that hold a parsed quantity. Every template has one.
QUANTITY_SLOTS: dict[str, SlotReader] = {
    "number": _read_number,
    "day": _read_day,
    "ordinal_day": _read_ordinal_day,
    "year": partial(_read_integer, range(1000, 2200)),
    "hour": _read_hour,
    "minute": partial(_read_integer, range(1, 60)),
    "time": partial(_read_instance, (Time,)),
    "date": partial(_read_instance, (Date,)),
    "moment": partial(_read_instance, (Date, Time)),
    "start": _read_endpoint,
    "end": _read_endpoint,
    "part": partial(_read_instance, (Amount,)),
    "whole": partial(_read_instance, (Amount,)),
    "quantity": partial(_read_instance, (Amount, Rate, Interval, Ratio, Qualified)),
}
SLOTS: dict[str, SlotReader] = QUANTITY_SLOTS | {
    "unit": _read_unit,
    "currency": _read_currency,
    "per": lambda item, tables: tables.units.get(item.form),
    "duration": _read_duration,
    "adverb": lambda item, tables: tables.frequencies.get(item.form),
    "rate_unit": lambda item, tables: tables.rate_units.get(item.form),
    "short_scale": lambda item, tables: tables.short_scales.get(item.form),
    "month": _read_month,
    "weekday": lambda item, tables: tables.weekdays.get(item.form),
    "meridiem": partial(_read_period, ("am", "pm")),
    "period": partial(_read_period, ("morning", "midday", "evening", "night")),
}
