"""Number words: every generated number parses back, and the tables are complete.

TARJUMA_THOROUGH=1 parses back every integer to 100,000, and not a sample above 1,200.
"""

import os
import random
from fractions import Fraction

import pytest

from tarjuma.linguistics.quantities.generator import generate_quantity, generate_variants
from tarjuma.linguistics.quantities.parser import parse_quantities
from tarjuma.linguistics.quantities.tables import (
    get_number_word_values,
    get_unit_words,
    list_cardinals,
    load_table,
    load_units,
)
from tarjuma.linguistics.quantities.values import Amount, Ordinal, Term, Time
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer

LANGUAGES = pytest.mark.parametrize(
    "language", [*map(get_language, ["en", "hi", "ur", "pa", "bn", "pnb"])], ids=lambda x: x.code
)


def parse_whole(text, language):
    (match,) = parse_quantities(get_tokenizer(language).tokenize(text), text, language)
    assert match.text == text
    return match.quantity


def round_trip(quantity, language):
    return parse_whole(generate_quantity(quantity, language), language)


@LANGUAGES
def test_integers_to_100000_parse_back(language):
    step = 1 if os.environ.get("TARJUMA_THOROUGH") else 37
    for value in (*range(1200), *range(100_000, 1199, -step)):
        assert round_trip(Amount.from_value(value), language).value == value


@LANGUAGES
def test_seeded_large_integers_parse_back(language):
    generator = random.Random(18)
    for _ in range(2000):
        value = generator.randrange(10 ** generator.randint(6, 15))
        value -= value % 10 ** generator.randint(0, 9)
        assert round_trip(Amount.from_value(value), language).value == value


@LANGUAGES
@pytest.mark.parametrize("powers", [(), (2,), (3,), (5,), (6,), (7,), (9,), (11,), (12,), (5, 7)])
def test_scaled_coefficients_parse_back(language, powers):
    terms = [Term(Fraction(quarters, 4), "", powers) for quarters in range(2, 90)]
    terms += [Term(Fraction(numeral), numeral, powers) for numeral in ("2.475", "18.06", "5")]
    for term in terms:
        for unit in ("", "rupee"):
            assert round_trip(Amount((term,), unit), language).value == term.value


@LANGUAGES
def test_ordinals_parse_back(language):
    for value in range(1, 125):
        for has_digits in (False, True):
            assert round_trip(Ordinal(value, has_digits), language).value == value


@LANGUAGES
def test_clock_times_parse_back(language):
    for hour in range(24):
        for minute in (0, 10, 15, 30, 45):
            for numeral in ("", f"{hour}:{minute:02}"):
                parsed = round_trip(Time(hour, minute, True, numeral), language)
                time = getattr(parsed, "quantity", parsed)  # "at" is implicit in some languages
                assert (time.hour, time.minute) == (hour, minute)


@LANGUAGES
def test_every_unit_is_written_with_its_number(language):
    for unit in load_units():
        for numeral in ("1", "7"):
            amount = Amount((Term(Fraction(numeral), numeral),), unit)
            variants = generate_variants(amount, language)
            assert variants
            assert all(text.startswith(f"{numeral} ") for text in variants)


@LANGUAGES
def test_cardinal_spellings_are_distinct(language):
    spellings = [word for _, words in list_cardinals(load_table(language)) for word in words]
    assert len(spellings) == len(set(spellings))


def test_word_values_exclude_homographs_by_default():
    hindi, bangla = get_language("hi"), get_language("bn")
    assert get_number_word_values(hindi)["पच्चीस"] == 25
    assert get_number_word_values(hindi)["लाख"] == 100_000
    assert "दो" not in get_number_word_values(hindi)
    assert get_number_word_values(hindi, with_ambiguous=True)["दो"] == 2
    assert get_number_word_values(bangla)["পাঁচশো"] == 500
    assert get_unit_words(bangla)["দিনের"] == "day"
    assert get_unit_words(hindi)["mg"] == "milligram"
    assert not get_number_word_values(get_language("fr"))
