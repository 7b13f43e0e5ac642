"""Homographs, and the words around a quantity. All examples are model-written."""

import pytest

import tarjuma
from tarjuma.linguistics.quantities.tokens import QuantityToken, merge_quantities
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer


def format_merged_tokens(direction, text):
    """Return the tokens of `text`, with the preferred translation of each quantity in brackets."""
    source, target = map(get_language, direction.split("-"))
    tokens = merge_quantities(get_tokenizer(source).tokenize(text), text, source, target)
    return " ".join(
        f"[{''.join(next(iter(token.translations.values())).fragments).strip()}]"
        if isinstance(token, QuantityToken)
        else token.text
        for token in tokens
    )


@pytest.mark.parametrize(
    ("direction", "text", "expected"),
    [
        ("ur-en", "اسی بچوں کو", "[eighty] بچوں کو"),
        ("ur-en", "اسی گاؤں میں", "اسی گاؤں میں"),
        ("ur-en", "عمر اسی سال ہے", "عمر [eighty years] ہے"),
        ("ur-en", "اسی سال شادی ہوئی", "اسی سال شادی ہوئی"),
        ("ur-en", "بہتر گھنٹے", "[seventy-two hours]"),
        ("ur-en", "بہتر سہولتیں", "بہتر سہولتیں"),
        ("ur-en", "نواسی افراد", "[eighty-nine] افراد"),
        ("ur-en", "میری نواسی نے", "میری نواسی نے"),
        ("ur-en", "نو بچے", "[nine] بچے"),
        ("ur-en", "چھٹی صدی", "[sixth] صدی"),
        ("ur-en", "کل چھٹی ہے", "کل چھٹی ہے"),
        ("ur-en", "پچاس روپے دو", "[fifty rupees] دیجیے"),
        ("ur-en", "تین سو دو", "[three hundred and two]"),
        ("ur-en", "تین گولیاں لیں", "[three tablets] لیں"),
        ("ur-en", "تین گولیاں چلائیں", "[three] گولیاں چلائیں"),
        ("hi-en", "10 मिली दवा", "[10 millilitres] दवा"),
        ("hi-en", "रैंक 10 मिली", "रैंक 10 मिली"),
        ("pa-en", "ਬੱਤੀ ਬੰਦ ਕਰੋ", "ਲਾਈਟ ਬੰਦ ਕਰੋ"),
        ("pa-en", "ਉੱਨੀ ਸਾਲ", "[nineteen years]"),
        ("bn-en", "নয়টি বই", "[nine] বই"),
        ("en-hi", "meet at five", "meet [पाँच बजे]"),
        ("en-hi", "look at five", "look at [पाँच]"),
        ("en-hi", "about ten men", "[लगभग दस] men"),
        ("en-hi", "talk about ten men", "talk about [दस] men"),
        ("en-hi", "three glass doors", "[तीन] glass doors"),
    ],
)
def test_context_resolves_homographs(direction, text, expected):
    assert format_merged_tokens(direction, text) == expected


@pytest.mark.parametrize(
    ("direction", "text", "expected"),
    [
        ("en-hi", "2 litres of milk", "[2 लीटर] milk"),
        ("en-hi", "5% of the budget", "[5%] of the budget"),
        ("en-hi", "a 20% discount", "[20%] discount"),
        ("en-hi", "vitamin A 5 mg", "vitamin A [5 मिलीग्राम]"),
        ("en-hi", "a two-day visit", "[दो दिन का] visit"),
        ("en-hi", "rose by 7%", "rose [7%]"),
        ("en-hi", "fell by a third", "fell [एक तिहाई]"),
        ("en-hi", "a couple of days", "[दो दिन]"),
        ("en-hi", "every other day", "[हर दो दिन में]"),
        ("en-hi", "about ten times the cost", "[लगभग दस गुना] the cost"),
        ("en-ur", "a 45-year-old man", "[45 سالہ] man"),
        ("en-hi", "three times", "[तीन बार]"),
        ("en-hi", "twice as big", "[दो गुना] as big"),
        ("en-hi", "due on the 20th", "due [20 तारीख को]"),
        ("en-hi", "12 lakh per year", "[12 लाख प्रति वर्ष]"),
        ("en-hi", "five or six minutes", "[पाँच या छह मिनट]"),
        ("en-ur", "more than four tablets", "[چار سے زیادہ گولیاں]"),
        ("en-bn", "50 rupees", "[50 রুপি]"),
        ("bn-en", "৫০ টাকা", "[50 taka]"),
        ("ur-en", "چار سے زیادہ گولیاں", "[more than four tablets]"),
        ("ur-en", "آٹھ ہزار سے بڑھ کر نو ہزار", "[up from eight thousand to nine thousand]"),
        ("ur-en", "تین سو کے قریب", "[about three hundred]"),
        ("ur-en", "چاروں کمرے", "[all four] کمرے"),
        ("ur-en", "دس مرلے", "[ten marlas]"),
        ("en-hi", "sixty rupees a litre", "[साठ रुपये प्रति लीटर]"),
        ("ur-en", "ساٹھ روپے کلو", "[sixty rupees per kilogram]"),
        ("ur-en", "500 روپے ماہانہ", "[500 rupees per month]"),
        ("en-hi", "seven hours a night", "[सात घंटे प्रति रात]"),
        ("en-hi", "four cups of tea a day", "[चार कप] tea every day"),
        ("en-hi", "four cups for a day", "[चार कप] for a day"),
        ("en-hi", "a dozen eggs", "[एक दर्जन] eggs"),
        ("en-hi", "twice as many books", "[दो गुना] books"),
        ("en-hi", "the second floor", "the [दूसरी मंज़िल]"),
        ("ur-en", "نویں جماعت", "[ninth grade]"),
        ("en-hi", "two years older", "[दो साल बड़ा]"),
        ("ur-en", "دو گھنٹے لیٹ", "[two hours late]"),
        ("en-hi", "in 25 minutes", "[25 मिनट में]"),
        ("en-hi", "won by 12 runs", "won [12 रन से]"),
        ("en-hi", "bus 12 runs late", "bus 12 runs late"),
        ("en-hi", "three of the ten cars", "[दस में से तीन] cars"),
        ("en-hi", "fell from 900 to 650", "fell [900 से घटकर 650]"),
        ("en-hi", "since 1998", "[1998 से]"),
        ("ur-en", "دو دن سے بخار ہے", "[for two days] بخار ہے"),
        ("ur-en", "دو دن سے زیادہ بخار ہے", "[more than two days] بخار ہے"),
        ("ur-en", "پانچ دن تک", "[for five days]"),
        ("ur-en", "دو گھنٹے پہلے", "[two hours ago]"),
        ("ur-en", "کھانے سے دو گھنٹے پہلے", "کھانے سے [two hours before]"),
        ("en-hi", "less than a mile away", "[एक मील से कम] away"),
        ("en-hi", "A kilo of apples", "[एक किलोग्राम] apples"),
        ("en-hi", "rose by two metres", "rose [दो मीटर]"),
        ("en-hi", "home at eleven last night", "home [ग्यारह बजे] last night"),
        ("ur-en", "نو زخمی", "[nine] زخمی"),
        ("ur-en", "چھ ماہ میں", "[in six months]"),
        ("en-hi", "84 rupees a dozen", "[84 रुपये प्रति दर्जन]"),
        ("en-hi", "half a dozen eggs", "[आधा दर्जन] eggs"),
        ("en-hi", "sixty words a minute", "[साठ] words every minute"),
        ("hi-ur", "दसवीं कक्षा", "[دسویں] कक्षा"),
    ],
)
def test_quantity_includes_its_function_words(direction, text, expected):
    assert format_merged_tokens(direction, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("بچہ سو رہا ہے۔", "सो रहा"), ("اسی بچوں کو کتابیں ملیں۔", "अस्सी बच्चों")],
)
def test_homograph_is_translated_in_its_sense(text, expected):
    assert expected in tarjuma.load(source="ur", target="hi").translate(text)


def test_coordinated_quantities_stay_in_their_conjuncts(trained):
    translation = trained("en", "hi").translate("She paid 50 rupees for tea and 80 for milk.")
    assert translation.index("50") < translation.index("और") < translation.index("80")
