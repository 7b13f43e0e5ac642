"""Comparing the quantities of a text and its translation. All examples are model-written."""

import pytest

from tarjuma.linguistics.quantities.comparison import compare_quantities
from tarjuma.text.language import get_language


def compare_texts(source, target):
    return compare_quantities(source, target, get_language("en"), get_language("hi"))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("5 million people", "50 लाख लोग"),
        ("25 people", "पच्चीस लोग"),
        ("1,500,000", "१५,००,०००"),
        ("at 3 pm", "15:00 बजे"),
        ("at 3:30", "साढ़े तीन बजे"),
        ("a book", "एक किताब"),
        ("the two sides", "दोनों पक्ष"),
        ("Give it first.", "यह दे दो।"),
        ("500 mg", "500 mg"),
        ("in 2019-2020", "2019-20 में"),
        ("on 12 June 2027", "12/06/2027 को"),
        ("5 to 10 million", "50 लाख से 1 करोड़"),
        ("more than 4 tablets", "4 गोलियों से अधिक"),
    ],
)
def test_other_notations_are_accepted(source, target):
    assert compare_texts(source, target) == []


@pytest.mark.parametrize(
    ("source", "target", "kind"),
    [
        ("twenty-five", "सवा सौ", "value"),
        ("half a", "डेढ़", "value"),
        ("5 million", "5 लाख", "value"),
        ("at 3 pm", "रात 3 बजे", "value"),
        ("12 June", "12 जुलाई", "value"),
        ("1800-180-1551", "1800-180-1515", "value"),
        ("500 mg", "500 ग्राम", "unit"),
        ("twice a day", "हफ़्ते में दो बार", "unit"),
        ("less than 10 days", "कम से कम 10 दिन", "bound"),
        ("from 12 to 19", "19 से 12 तक", "order"),
    ],
)
def test_changes_are_reported_with_both_texts(source, target, kind):
    assert compare_texts(source, target) == [(kind, source, target)]


def test_missing_and_added_quantities_are_reported():
    assert compare_texts("Take 4 tablets.", "गोलियाँ लें।") == [("missing", "4 tablets", "")]
    assert compare_texts("Take tablets.", "चार गोलियाँ लें।") == [("added", "", "चार गोलियाँ")]
    assert compare_texts("Give 5 ml.", "5 मल दें।") == [("unit", "5 ml", "5")]
