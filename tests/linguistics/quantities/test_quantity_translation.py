"""Parsing in one language and generating in another. All examples are model-written."""

import pytest

from tarjuma.linguistics.quantities.generator import generate_quantity, generate_variants
from tarjuma.linguistics.quantities.parser import parse_quantities
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer


def find_quantities(code, text):
    language = get_language(code)
    matches = parse_quantities(get_tokenizer(language).tokenize(text), text, language)
    return [match for match in matches if not match.is_ambiguous]


@pytest.mark.parametrize(
    ("direction", "text", "expected"),
    [
        ("en-hi", "Twenty-five people", ["पच्चीस"]),
        ("en-hi", "two hundred and fifty", ["दो सौ पचास"]),
        ("en-hi", "five hundred thousand", ["पाँच लाख"]),
        ("en-hi", "a hundred", ["एक सौ"]),
        ("en-hi", "two tablets three times a day", ["दो गोलियाँ", "दिन में तीन बार"]),
        ("en-hi", "2-3 times a week", ["सप्ताह में 2-3 बार"]),
        ("en-hi", "three and a half hours", ["साढ़े तीन घंटे"]),
        ("en-hi", "two thirds", ["दो तिहाई"]),
        ("en-hi", "two point five kg", ["2.5 किलोग्राम"]),
        ("en-hi", "$2.475 million", ["2.475 मिलियन डॉलर"]),
        ("en-hi", "2.5 million rupees", ["25 लाख रुपये"]),
        ("en-hi", "2 trillion rupees", ["2 लाख करोड़ रुपये"]),
        ("en-hi", "5 to 10 million rupees", ["50 लाख से 1 करोड़ रुपये"]),
        ("en-hi", "5 to 10 million people", ["5 से 10 मिलियन"]),
        ("en-hi", "between one hundred and two hundred", ["एक सौ से दो सौ के बीच"]),
        ("en-hi", "5 million 10 years ago", ["5 मिलियन", "10 साल"]),
        ("en-hi", "5 mcg, not 5 mg", ["5 माइक्रोग्राम", "5 मिलीग्राम"]),
        ("en-hi", "60 km/h", ["60 किलोमीटर प्रति घंटा"]),
        ("en-hi", "3 of 10 children", ["10 में से 3"]),
        ("en-hi", "5 in 2019", ["5", "2019"]),
        ("en-hi", "gave $5 to 10 people", ["$5", "10"]),
        ("en-hi", "aged 5 to 12 may come", ["5 से 12 साल के"]),
        ("en-hi", "at 10:30 PM", ["रात 10:30 बजे"]),
        ("en-hi", "at 12 am", ["रात 12 बजे"]),
        ("en-hi", "take 2 at night", ["2"]),
        ("en-hi", "at quarter to one", ["12:45 बजे"]),
        ("en-hi", "on May 3rd, 2027", ["3 मई 2027 को"]),
        ("en-hi", "the twenty-first", ["इक्कीसवाँ"]),
        ("en-hi", "5\tkm", ["5"]),
        ("en-ur", "Rs. 500", ["500 روپے"]),
        ("en-ur", "at 3 pm", ["سہ پہر 3 بجے"]),
        ("en-pa", "at least 18 years", ["ਘੱਟੋ-ਘੱਟ 18 ਸਾਲ"]),
        ("en-pnb", "more than forty days", ["چالی دن توں ودھ"]),
        ("en-bn", "from 12 June to 19 June", ["12 জুন থেকে 19 জুন পর্যন্ত"]),
        ("en-bn", "less than five years", ["পাঁচ বছরের কম"]),
        ("ur-en", "500 ملی گرام", ["500 milligrams"]),
        ("ur-en", "سوا لاکھ", ["1.25 lakh"]),
        ("ur-en", "پونے تین بجے", ["at a quarter to three"]),
        ("ur-en", "شام 5 بجے تک", ["until 5 pm"]),
        ("ur-en", "10 دن سے کم", ["less than 10 days"]),
        ("ur-en", "31 مارچ", ["31 March"]),
        ("ur-en", "22 ویں", ["22nd"]),
        ("ur-en", "112 ویں", ["112th"]),
        ("ur-en", "3 کھرب", ["300 billion"]),
        ("ur-en", "اسی ہزار", ["eighty thousand"]),
        ("ur-hi", "1947ء", ["1947"]),
        ("ur-hi", "۲ء۵", ["2.5"]),
        ("hi-en", "सवा-सौ करोड़", ["125 crore"]),
        ("hi-en", "2 करोड़ 50 लाख", ["2 crore 50 lakh"]),
        ("hi-en", "दो-तीन लाख", ["two to three lakh"]),
        ("hi-en", "रात 2 बजकर 5 मिनट पर", ["at 2:05 am"]),
        ("hi-pa", "डेढ़ सौ रुपये", ["ਡੇਢ ਸੌ ਰੁਪਏ"]),
        ("en-hi", "in nineteen forty-seven", ["1947"]),
        ("hi-ur", "उन्नीस सौ सैंतालीस", ["انیس سو سینتالیس"]),
        ("hi-en", "दो तीन दिन", ["two to three days"]),
        ("bn-en", "একশো আটতম", ["108th"]),
        ("bn-en", "পাঁচের বেশি", ["more than five"]),
        ("bn-en", "পাঁচশো", ["five hundred"]),
        ("bn-en", "২১শে ফেব্রুয়ারি", ["21 February"]),
        ("bn-en", "সকাল সাড়ে নয়টায়", ["at 9:30 am"]),
        ("bn-en", "৫০-এর মধ্যে ৪৫", ["45 out of 50"]),
        ("bn-en", "দিনে তিনবার", ["three times a day"]),
    ],
)
def test_quantities_are_generated_in_target_language(direction, text, expected):
    source, target = direction.split("-")
    quantities = [match.quantity for match in find_quantities(source, text)]
    assert [generate_quantity(value, get_language(target)) for value in quantities] == expected


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "One of them may march for a second."),
        ("en", "No one saw the five-star hotel."),
        ("hi", "मुझे एक किताब दो और पहले नौ सेना देखो।"),
        ("ur", "اسی دن وہ بہتر ہو کر سو گیا۔"),
        ("pa", "ਮੈਨੂੰ ਦੱਸ ਕਿ ਬੱਤੀ ਕਿੱਥੇ ਹੈ।"),
        ("bn", "এটা একটি বই নয়।"),
        ("en", "It took several hundred years to see Six Flags."),
        ("hi", "इसकी कीमत कई मिलियन डॉलर है।"),
        ("ur", "وہ چھتیس گڑھ میں ہے۔"),
        ("fr", "Il a 25 ans."),
    ],
)
def test_homographs_are_not_quantities(code, text):
    assert find_quantities(code, text) == []


def test_case_suffix_is_reported_apart():
    (match,) = find_quantities("bn", "৩১ মার্চের সভা")
    assert (match.start, match.end, match.suffix) == (0, 2, "এর")


def test_variants_cover_agreement_and_digits_convert():
    (half,), (dose,) = find_quantities("en", "half a mango"), find_quantities("en", "2.5 ml")
    assert generate_variants(half.quantity, get_language("hi")) == ["आधा", "आधी", "आधे"]
    assert generate_quantity(dose.quantity, get_language("bn"), "০") == "২.৫ মিলিলিটার"
