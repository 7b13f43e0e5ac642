"""Nothing is invented or dropped. The sentences are model-written."""

import pytest

import tarjuma


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Press Ctrl+S.", "Ctrl+S"),
        ("Press Ctrl + Shift + P now.", "Ctrl + Shift + P"),
        ("Read part (b) first.", "(b)"),
        ("His blood group is AB-.", "AB-"),
        ("Water + milk", "+"),
        ("Date: -------- Sign ......", "--------"),
        ("Date: -------- Sign ......", " ......"),
        ("Hepatitis B is a disease.", "बी"),
        ("Pay in Rs. only.", "रुपये"),
    ],
)
def test_translation_contains_fixed_text(trained, source, expected):
    assert expected in trained("en", "hi").translate(source)


@pytest.mark.parametrize("source", ["Write <your full name> here.", "<your name>"])
def test_text_in_angle_brackets_is_translated(trained, source):
    assert "नाम" in trained("en", "hi").translate(source).partition("<")[2].partition(">")[0]


def test_tag_with_boolean_attribute_is_copied(trained):
    assert "<input disabled>" in trained("en", "hi").translate("Write <input disabled> here.")


@pytest.mark.parametrize(
    ("word", "expected"), [("सिरप", "رپ"), ("गुरप्रीत", "گرپریت"), ("अब्दुल", "ل")]
)
def test_transliteration_drops_no_syllable(word, expected):
    assert tarjuma.load(source="hi", target="ur").translate(word).endswith(expected)
    assert tarjuma.transliterate(word, source="hi", target="ur").endswith(expected)


def test_urdu_negator_is_transliterated_as_negator():
    assert tarjuma.transliterate("بچوں کو نہ دیں", source="ur", target="hi") == "बच्चों को न दें"


def test_named_placeholder_keeps_its_adposition(trained):
    translation = trained("en", "hi").translate("{sender} sent {amount} to {recipient}")
    assert "{recipient} को" in translation


def test_positional_placeholders_keep_their_order(trained):
    translation = trained("en", "hi").translate("%s sent %d to %f")
    assert [word for word in translation.split() if "%" in word] == ["%s", "%d", "%f"]
