"""The language-independent values of quantities."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

OCCURRENCE, MULTIPLE = "occurrence", "multiple"  # "three times a day", "three times as big"


class Term(NamedTuple):
    """A coefficient and its scale words: "2.5 lakh crore" is `Term(5/2, "2.5", (5, 7))`."""

    coefficient: Fraction
    numeral: str = ""  # as written, in Latin digits; empty if written in words
    powers: tuple[int, ...] = ()  # of ten, ascending

    @property
    def value(self) -> Fraction:
        scale: int = 10 ** sum(self.powers)
        return self.coefficient * scale if self.powers else self.coefficient


@dataclass(frozen=True, slots=True)
class Amount:
    """A number, which is the sum of `terms`, and its optional unit."""

    terms: tuple[Term, ...]
    unit: str = ""  # a key of languages/units.toml
    symbol: str = ""  # the unit as written, if every language keeps it: %, °C

    @classmethod
    def from_value(cls, value: int | Fraction, unit: str = "") -> Amount:
        """Return the amount that is written in words."""
        return cls((Term(Fraction(value)),), unit)

    @property
    def value(self) -> Fraction:
        value = self.terms[0].value
        for term in self.terms[1:]:
            value += term.value
        return value

    @property
    def numeral(self) -> str:
        """The digits of a number that has no scale words, else ""."""
        return "" if self.terms[0].powers else self.terms[0].numeral

    @property
    def has_digits(self) -> bool:
        return any(term.numeral for term in self.terms)


@dataclass(frozen=True, slots=True)
class Code:
    """Digits without one value, such as a telephone number or a numeric date."""

    numeral: str


@dataclass(frozen=True, slots=True)
class Ordinal:
    value: int
    has_digits: bool = False


@dataclass(frozen=True, slots=True)
class Date:
    """A field that is not stated is 0. Monday is weekday 1."""

    day: int = 0
    month: int = 0
    year: int = 0
    weekday: int = 0


@dataclass(frozen=True, slots=True)
class Time:
    """A clock time. If `has_period`, `hour` is on the 24-hour clock; else it is as stated."""

    hour: int
    minute: int = 0
    has_period: bool = False
    numeral: str = ""  # as written; empty if written in words


@dataclass(frozen=True, slots=True)
class Rate:
    """An amount per unit. It is a frequency if the amount's unit is `OCCURRENCE`."""

    quantity: Quantity
    per: str


@dataclass(frozen=True, slots=True)
class Interval:
    """A range. `kind` names its rule, such as "from", "between" or "dash"."""

    kind: str
    start: Quantity
    end: Quantity
    shares_scale: bool = False  # the scale word is stated once, as in "5 to 10 million"


@dataclass(frozen=True, slots=True)
class Ratio:
    part: Quantity
    whole: Quantity


@dataclass(frozen=True, slots=True)
class Qualified:
    """A quantity with one of `BOUNDS`, or with an adposition such as "at", "until" or "every"."""

    relation: str
    quantity: Quantity


BOUNDS = ("more_than", "less_than", "at_least", "at_most", "or_more", "or_less")
RANKED_NOUNS = ("floor", "school_grade")  # relations that include the noun of an ordinal

type Quantity = Amount | Code | Ordinal | Date | Time | Rate | Interval | Ratio | Qualified


def get_unit(quantity: Quantity) -> str:
    """Return the unit of `quantity`, or "" if it has none."""
    match quantity:
        case Amount():
            return quantity.unit
        case Rate() | Qualified():
            return get_unit(quantity.quantity)
        case Interval():
            return get_unit(quantity.end) or get_unit(quantity.start)
    return ""


def is_count(quantity: Quantity) -> bool:
    """Return whether `quantity` can count a noun: it has no unit, and is no date or time."""
    match quantity:
        case Amount() | Ordinal():
            return not get_unit(quantity)
        case Interval():
            return is_count(quantity.end)
        case Ratio():
            return is_count(quantity.part)
        case Qualified():
            return quantity.relation not in RANKED_NOUNS and is_count(quantity.quantity)
    return False


def is_year_numeral(numeral: str) -> bool:
    """Return whether `numeral`, in any digits, is probably a year."""
    return len(numeral) == 4 and numeral.isdecimal() and 1000 < int(numeral) < 2200
