"""Quantities in translations, with built-in models and those of the example corpus."""

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.quantities.comparison import compare_quantities
from tarjuma.text.language import get_language


@pytest.fixture(scope="module")
def get_translator(trained):
    def get_translator(direction):
        source, target = direction.split("-")
        if {"en", "bn"} & {source, target}:
            return trained(source, target)
        return tarjuma.load(source=source, target=target)

    return get_translator


@pytest.mark.parametrize(
    ("direction", "text", "expected_phrases"),
    [
        ("en-hi", "Twenty-five people died.", ["पच्चीस"]),
        ("en-hi", "Eat half a mango.", ["आध"]),
        ("en-hi", "Take half a bottle.", ["आधी बोतल"]),
        ("en-hi", "Take 2 tablets three times a day.", ["2 गोल", "दिन में तीन बार"]),
        ("en-hi", "Give the child 5 ml.", ["5 मिलीलीटर"]),
        ("en-hi", "3 of 10 children are ill.", ["10 में से 3"]),
        ("en-hi", "The train leaves at 10:30 PM.", ["रात 10:30 बजे"]),
        ("en-hi", "Pay by 15 July.", ["15 जुलाई तक"]),
        ("en-hi", "It is not for children under five.", ["पाँच साल से कम"]),
        ("en-hi", "It is three times bigger.", ["तीन गुना"]),
        (
            "en-hi",
            "The grant rose from $2.475 million to $18.06 million.",
            ["2.475 मिलियन डॉलर से बढ़कर 18.06 मिलियन डॉलर"],
        ),
        ("en-bn", "It was postponed from 12 June to 19 June.", ["১২ জুন থেকে ১৯"]),
        ("en-bn", "Twenty-five people died.", ["পঁচিশ জন"]),
        ("en-ur", "The fee is Rs. 500.", ["500 روپے"]),
        ("en-ur", "The meeting is at 3 pm.", ["سہ پہر 3 بجے"]),
        ("ur-en", "500 ملی گرام", ["500 milligrams"]),
        ("ur-en", "سوا لاکھ", ["1.25 lakh"]),
        ("ur-en", "پونے تین بجے", ["a quarter to three"]),
        ("ur-en", "10 دن سے کم", ["Less than 10 days"]),
        ("ur-en", "دس لوگوں سے کم", ["Less than ten"]),
        ("ur-en", "10 بچوں میں سے 3 بیمار ہیں۔", ["3 out of 10"]),
        ("ur-en", "31 ویں سال", ["31st"]),
        ("ur-hi", "یہ 1947ء میں ہوا۔", ["1947 में"]),
        ("ur-hi", "2ء5 فیصد", ["2.5 प्रतिशत"]),
        ("ur-hi", "آدھی گولی لیں۔", ["आधी गोली"]),
        ("ur-hi", "2 ارب روپے", ["2 अरब रुपये"]),
        ("hi-pa", "सुबह 9 बजे से शाम 5 बजे तक", ["ਸਵੇਰੇ 9 ਵਜੇ ਤੋਂ ਸ਼ਾਮ 5 ਵਜੇ ਤੱਕ"]),
        ("hi-pa", "कीमत 80 से घटकर 60 हो गई।", ["80 ਤੋਂ ਘਟ ਕੇ 60"]),
        ("pa-pnb", "4 ਤੋਂ ਵੱਧ", ["4 توں ودھ"]),
        ("pnb-pa", "ڈھائی لکھ روپے", ["ਢਾਈ ਲੱਖ ਰੁਪਏ"]),
    ],
)
def test_translation_contains_quantity(get_translator, direction, text, expected_phrases):
    translation = get_translator(direction).translate(text)
    for phrase in expected_phrases:
        assert phrase in translation


@pytest.mark.parametrize("direction", ["en-hi", "en-ur", "en-pa", "en-bn", "ur-en", "ur-hi"])
def test_fault_inputs_keep_their_quantities(get_translator, shared, direction):
    source, target = map(get_language, direction.split("-"))
    lines = (shared / "faults" / f"quantities.{source.code}").read_text("utf-8").splitlines()
    for line, translation in zip(lines, get_translator(direction).translate(lines), strict=True):
        assert compare_quantities(line, translation, source, target) == [], translation


def test_digits_option_applies_to_quantities(get_translator):
    translator = get_translator("ur-hi")
    assert translator.translate("۲ء۵ ملی گرام", digits="native") == "२.५ मिलीग्राम"
    assert translator.translate("۲ء۵ ملی گرام", digits="latin") == "2.5 मिलीग्राम"


def test_glossary_term_wins_over_unit(get_translator):
    assert get_translator("en-hi").translate("5 km", glossary={"km": "कि॰मी॰"}) == "5 कि॰मी॰"


def test_tag_inside_quantity_stays_on_its_numeral(get_translator):
    assert get_translator("en-hi").translate("<b>500</b> mg") == "<b>500</b> मिलीग्राम"


def test_explanation_has_one_span_per_quantity(get_translator):
    (span,) = get_translator("en-hi").explain("less than 5 km").spans
    assert (span.source, span.target) == ("less than 5 km", "5 किलोमीटर से कम")
    assert span.origin == "quantity"


def test_every_nbest_entry_keeps_quantity(get_translator):
    candidates = get_translator("en-hi").nbest("The school has twenty-five teachers.", 10)
    assert len(candidates) > 1
    assert all("पच्चीस" in candidate.text for candidate in candidates)


def test_correction_with_quantity_is_matched_and_generalized():
    translator = tarjuma.load(source="hi", target="pa")
    translator.learn("ज़ोरबक्स 5 किलो है।", "ਕਲਮਨਾ 5 ਕਿੱਲੋ ਹੈ।")
    try:
        assert translator.translate("ज़ोरबक्स 5 किलो है।") == "ਕਲਮਨਾ 5 ਕਿੱਲੋ ਹੈ।"
        assert translator.translate("ज़ोरबक्स 7 लीटर है।") == "ਕਲਮਨਾ 7 ਲੀਟਰ ਹੈ।"
    finally:
        translator.forget("ज़ोरबक्स 5 किलो है।")


def test_plain_preset_has_no_quantity_rules():
    translator = tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "hi", preset="plain", tune=False)
    assert "quantity" not in {span.origin for span in translator.explain("Give 5 ml.").spans}


def test_counted_noun_adds_no_bound():
    pairs = [("trees", "से अधिक पेड़")] * 5 + [("trees", "पेड़"), ("water", "पानी")]
    translation = tarjuma.train(pairs, "en", "hi", tune=False).translate("ten trees")
    assert "दस" in translation
    assert "से अधिक" not in translation
