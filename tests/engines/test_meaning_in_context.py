"""Numbers and negators next to labels, conjunctions, other sentences and corrections.

The sentences are model-written.
"""

import shutil

import pytest

import tarjuma


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Call 100 or 112.", "100 या 112"),
        ("Pay Rs 50 or Rs 100.", "50 रुपये या 100 रुपये"),
        ("Go to Class 5A today.", "5 ए"),
        ("The room is 10x12 feet.", "10x12"),
        ("House No. 12 is closed.", "नंबर 12"),
        ("Mobile No: 98765", "नंबर"),
    ],
)
def test_number_keeps_its_neighbors(trained, source, expected):
    assert expected in trained("en", "hi").translate(source)


@pytest.mark.parametrize(
    ("source", "has_negator"),
    [("Write your roll no.", False), ("There are no two ways.", True)],
)
def test_abbreviation_of_number_is_not_a_negator(trained, source, has_negator):
    translation = trained("en", "hi").translate(source)
    assert ("नहीं" in translation, "नंबर" in translation) == (has_negator, not has_negator)
    assert tarjuma.check([(source, translation)], source="en", target="hi") == []


def test_optional_negator_stays_out_of_main_clause(trained):
    translation = trained("en", "hi").translate("Whether or not you come, I will go.")
    assert "नहीं" not in translation.partition(",")[2]


def test_translation_is_independent_of_adjacent_lines(trained):
    translator = trained("en", "hi")
    lines = ["Page 3 of 10", "Step 2 of 5", "a doctor", "He is 5th", "Medicine", "5 kg", "a book"]
    assert translator.translate(lines) == list(map(translator.translate, lines))


def test_repeated_decimal_mark_duplicates_no_digit():
    translation = tarjuma.load(source="ur", target="hi").translate("2ء5ء7", digits="latin")
    assert [character for character in translation if character.isdigit()] == ["2", "5", "7"]


def test_correction_that_paraphrases_a_negation_adds_no_antonym(trained, tmp_path):
    trained("en", "hi").save(tmp_path / "model.tarjuma")
    # A copy, since the shared translator reads the corrections of the path that it was saved to.
    translator = tarjuma.load(shutil.copy(tmp_path / "model.tarjuma", tmp_path / "copy.tarjuma"))
    translator.learn("There is no fee.", "यह मुफ़्त है।")
    assert translator.translate("There is no fee.") == "यह मुफ़्त है।"
    assert "मुफ़्त" not in translator.translate("There is no fee today.")
