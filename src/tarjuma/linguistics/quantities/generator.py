"""Writes quantities from a language's templates."""

import functools
import re
from dataclasses import replace
from fractions import Fraction
from itertools import product

from tarjuma.linguistics.quantities.number_generator import NumberGenerator, select_ending
from tarjuma.linguistics.quantities.slots import SERVING, get_dimension
from tarjuma.linguistics.quantities.tables import (
    GENITIVE,
    LOCATIVE,
    attach_case,
    load_table,
    load_units,
    split_forms,
)
from tarjuma.linguistics.quantities.values import (
    OCCURRENCE,
    RANKED_NOUNS,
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
    is_count,
)
from tarjuma.text.digits import convert_digits
from tarjuma.text.language import Language

_MAX_VARIANTS = 16
_SLOT = re.compile(r"(\{\w+\})")
_CLOCK_RULES = {15: "quarter_past", 30: "half_past", 45: "quarter_to"}
_LAKH_CURRENCIES = ("rupee", "taka", "taka_or_rupee")
_COUNT, _PERSON_COUNT = "count", "person_count"


def _add_classifier(quantity: Quantity, classifier: str) -> Quantity:
    """Return the count `quantity` with the template `classifier` in place of a unit."""
    match quantity:
        case Amount() if quantity.value.denominator == 1 and quantity.value < 1000:
            return replace(quantity, unit=classifier)
        case Interval():
            return replace(quantity, end=_add_classifier(quantity.end, classifier))
        case Ratio():
            return Ratio(
                *(_add_classifier(count, classifier) for count in (quantity.part, quantity.whole))
            )
        case Qualified():
            return replace(quantity, quantity=_add_classifier(quantity.quantity, classifier))
    return quantity


class _Generator:
    """Each method returns variants, the best first."""

    def __init__(self, language: Language) -> None:
        self._table = load_table(language)
        self._numbers = NumberGenerator(self._table)
        self._templates = {
            rule: split_forms(entry).written for rule, entry in self._table["templates"].items()
        }

    def _fill_template(self, template: str, slots: dict[str, list[str]]) -> list[str]:
        texts = [""]
        for element in _SLOT.split(template):
            if element in (GENITIVE, LOCATIVE):
                texts = [attach_case(text, self._table["cases"][element[1:-1]]) for text in texts]
            else:
                variants = slots[element[1:-1]] if element.startswith("{") else [element]
                texts = [text + variant for text, variant in product(texts, variants)]
        return texts[:_MAX_VARIANTS]

    def _fill_rule(self, rule: str, **slots: list[str]) -> list[str]:
        """Fill the templates of `rule` that have exactly `slots`."""
        names = {f"{{{name}}}" for name in slots}
        return [
            text
            for template in self._templates[rule]
            if set(_SLOT.findall(template)) - {GENITIVE, LOCATIVE} == names
            for text in self._fill_template(template, slots)
        ]

    def _get_unit_forms(self, unit: str, is_plural: bool) -> list[str]:
        entry = self._table["units"][unit]
        return split_forms(entry if isinstance(entry, str) else entry[is_plural]).written

    def _get_name(self, section: str, number: int) -> list[str]:
        return split_forms(self._table[section][number - 1]).written

    def _write_amount(self, amount: Amount, shared_unit: str = "") -> list[str]:
        value, unit = amount.value, amount.unit
        numbers = self._numbers.write_number(amount, (unit or shared_unit) in _LAKH_CURRENCIES)
        if not unit:
            return numbers
        if unit in (_COUNT, _PERSON_COUNT):
            return self._fill_rule(unit, number=numbers[:1])
        fixed = self._table.get("fixed_amounts", {}).get(f"{value} {unit}", "")
        if not amount.has_digits and (texts := split_forms(fixed).written):
            return texts
        if amount.symbol and amount.numeral:
            is_prefix = load_units()[unit].dimension == "currency"
            return [amount.symbol + amount.numeral if is_prefix else amount.numeral + amount.symbol]
        is_plural = not (value == 1 or (0 < value < 1 and "." not in amount.numeral))
        return self._fill_rule("amount", number=numbers, unit=self._get_unit_forms(unit, is_plural))

    def _write_date(self, date: Date) -> list[str]:
        if date.day and not date.month:
            ending = select_ending(date.day, self._table.get("ordinal_endings", {"": ""}))
            return self._fill_rule("day_of_month", day=[f"{date.day}{ending}"])
        if not date.month:
            return self._fill_rule("year", year=[str(date.year)]) or [str(date.year)]
        fields = {"day": date.day, "year": date.year}
        slots = {name: [str(value)] for name, value in fields.items() if value}
        months = self._get_name("months", date.month)
        texts = self._fill_rule("date", month=months, **slots)
        if slots.pop("day", None) and (endings := self._table.get("day_endings")):
            day = f"{date.day}{select_ending(date.day, endings)}"
            texts += self._fill_rule("date", ordinal_day=[day], month=months, **slots)
        if not date.weekday:
            return texts
        weekday = self._get_name("weekdays", date.weekday)
        return self._fill_rule("weekday_date", weekday=weekday, date=texts)

    def _write_time(self, time: Time) -> list[str]:
        hour = (time.hour % 12 or 12) if time.has_period else time.hour
        is_stated_hour = time.numeral and int(re.split("[:.]", time.numeral)[0]) == hour
        numeral = f"{hour}:{time.minute:02}" if time.minute else str(hour)
        hours = [time.numeral if is_stated_hour else numeral]
        has_meridiem = time.has_period and self._table.get("has_meridiem")
        if not time.numeral and not has_meridiem and not time.minute % 15:
            if not time.minute:
                hours = [self._numbers.spell_integer(hour)]
            elif self._templates.get(rule := _CLOCK_RULES[time.minute]):
                stated_hour = hour % 12 + 1 if rule == "quarter_to" else hour
                return self._fill_rule(rule, hour=[self._numbers.spell_integer(stated_hour)])
            elif (hour, time.minute) != (12, 45):  # which is not "a quarter to thirteen"
                hours = self._numbers.spell_fraction(hour + Fraction(time.minute, 60))
        # "o'clock" follows only a whole hour, and never precedes am or pm.
        is_bare = self._table.get("has_meridiem") and (has_meridiem or not hours[0].isalnum())
        texts = hours if is_bare else self._fill_rule("clock", hour=hours)
        if not time.has_period:
            return texts
        names = self._table["period_names"]
        period = names[max((start for start in names if int(start) <= time.hour), key=int)]
        return self._fill_rule("clock_with_period", period=[period], time=texts)

    def _write_interval(self, interval: Interval) -> list[str]:
        start, end = interval.start, interval.end
        starts = self._write_direct(start)
        if isinstance(start, Amount) and not start.unit and isinstance(end, Amount):
            # A scale word that both ends have is written once: 5 to 10 lakh.
            unit = end.unit
            first, last = (self._write_amount(replace(a, unit=""), unit)[0] for a in (start, end))
            coefficient, _, scale = first.partition(" ")
            is_shared = (
                interval.shares_scale
                and scale
                and scale == last.partition(" ")[2]
                and end.value / 10 < start.value < end.value
            )
            starts = [coefficient if is_shared and start.terms[0].powers else first]
        ends = self.write(end)
        if isinstance(end, Amount) and end.unit == OCCURRENCE and not end.has_digits:
            numbers = self._numbers.write_number(end)  # "one to two times", not "one to twice"
            ends = self._fill_rule(
                "amount", number=numbers, unit=self._get_unit_forms(end.unit, True)
            )
        if isinstance(end, Date | Time) and interval.kind in ("to", "from"):
            texts = self._fill_rule("from", start=starts, end=ends[:1])
            return texts[:1] if isinstance(end, Time) and interval.kind == "from" else texts
        kind = "to" if interval.kind == "dash" and " " in starts[0] else interval.kind
        return self._fill_rule(kind, start=starts, end=ends)

    def _write_direct(self, quantity: Quantity) -> list[str]:
        """Return only the preferred variant, for an operand that no context can inflect."""
        return self.write(quantity)[:1]

    def _write_rate(self, rate: Rate) -> list[str]:
        if get_unit(rate.quantity) != OCCURRENCE:
            per = self._get_unit_forms(rate.per, False)[:1]
            per = split_forms(self._table.get("per_units", {}).get(rate.per, "")).written or per
            return self._fill_rule("rate", quantity=self._write_direct(rate.quantity), per=per)
        counts = self._write_direct(rate.quantity)
        if adverbs := split_forms(self._table["frequencies"].get(rate.per, "")).written:
            return self._fill_rule("frequency", quantity=counts, adverb=adverbs)
        return self._fill_rule(
            "frequency", quantity=counts, duration=self._get_unit_forms(rate.per, False)[:1]
        )

    def _write_qualified(self, qualified: Qualified) -> list[str]:
        relation, quantity = qualified.relation, qualified.quantity
        if (
            relation in ("more_than", "less_than")
            and isinstance(quantity, Amount)
            and quantity.unit not in (_COUNT, _PERSON_COUNT)
            and get_dimension(quantity.unit) == SERVING
            and quantity.value > 1
        ):  # the unit follows the bound, as any counted noun does
            bounds = self._fill_rule(relation, quantity=self.write(replace(quantity, unit="")))
            units = self._get_unit_forms(quantity.unit, True)
            return self._fill_rule("amount", number=bounds, unit=units)
        if relation in RANKED_NOUNS and "feminine_endings" in self._table:
            ordinals = self.write(quantity)  # the nouns are feminine, which is the second variant
            return self._fill_rule(relation, quantity=ordinals[1:2] or ordinals)
        slot = "moment" if isinstance(quantity, Date | Time) else "quantity"
        slot = {"at": "time", "on": "date"}.get(relation, slot)
        return self._fill_rule(relation, **{slot: self.write(quantity)})

    def write(self, quantity: Quantity) -> list[str]:
        match quantity:
            case Amount():
                return self._write_amount(quantity)
            case Code():
                return [quantity.numeral]
            case Ordinal():
                return self._numbers.write_ordinal(quantity)
            case Date():
                return self._write_date(quantity)
            case Time():
                return self._write_time(quantity)
            case Rate():
                return self._write_rate(quantity)
            case Interval():
                return self._write_interval(quantity)
            case Ratio():
                whole = self._write_direct(quantity.whole)
                return self._fill_rule("ratio", part=self.write(quantity.part), whole=whole)
            case Qualified():
                return self._write_qualified(quantity)

    def write_variants(self, quantity: Quantity, counts_people: bool) -> list[str]:
        """Add the classifier that a count takes before a noun."""
        texts = self.write(quantity)
        if _COUNT in self._templates and is_count(quantity):
            counts = self.write(
                _add_classifier(quantity, _PERSON_COUNT if counts_people else _COUNT)
            )
            texts = counts if counts_people else texts + counts
        return list(dict.fromkeys(texts))[:_MAX_VARIANTS]

    def write_inflections(self, quantity: Quantity) -> list[str]:
        is_noun = isinstance(quantity, Date | Time) or (
            isinstance(quantity, Amount) and quantity.unit and not quantity.symbol
        )
        cases = self._table.get("cases", {}).values() if is_noun else ()
        return [attach_case(text, case) for case in cases for text in self.write(quantity)[:2]]


@functools.cache
def _get_generator(language: Language) -> _Generator:
    return _Generator(language)


def generate_variants(
    quantity: Quantity, language: Language, counts_people: bool = False
) -> list[str]:
    """Return the ways to write `quantity`, in Latin digits, the preferred one first.

    They differ in agreement, classifiers and synonyms. `language` must have quantity data.
    """
    return _get_generator(language).write_variants(quantity, counts_people)


def generate_inflections(quantity: Quantity, language: Language) -> list[str]:
    """Return `quantity` with each case suffix of `language`, in Latin digits."""
    return _get_generator(language).write_inflections(quantity)


def generate_quantity(quantity: Quantity, language: Language, digit_zero: str = "0") -> str:
    """Return the preferred way to write `quantity`, in the digits whose zero is `digit_zero`."""
    text = _get_generator(language).write(quantity)[0]
    return text if digit_zero == "0" else convert_digits(text, digit_zero)
