"""The examples in the tests of this directory are model-written."""

import random
import unicodedata

import pytest

from tarjuma import TarjumaError
from tarjuma.text.digits import convert_digits
from tarjuma.text.language import get_language, list_language_codes
from tarjuma.text.sentence_splitter import (
    count_list_marker_tokens,
    split_long_sentence,
    split_sentences,
)
from tarjuma.text.tokenizer import get_tokenizer


def tokenize_line(code, line):
    return get_tokenizer(get_language(code)).tokenize(line)


def normalize_line(code, line):
    return [token.normalized_form for token in tokenize_line(code, line)]


@pytest.mark.parametrize(
    ("code", "line", "expected"),
    [
        ("hi", "विश्वविद्यालय की ज़मीन", "विश्वविद्यालय_की_ज़मीन"),
        ("hi", "डॉ. शर्मा टी.वी. पर हैं।", "डॉ._शर्मा_टी.वी._पर_हैं_।"),
        ("ur", "نمک، تیل اور آٹا لاؤ۔", "نمک_،_تیل_اور_آٹا_لاؤ_۔"),
        ("ur", "کل35 امیدوار", "کل_35_امیدوار"),
        ("ur", "\u200fڈاک\u200e آج\u200b بند\u200c ہے۔", "ڈاک_آج_بند_ہے_۔"),
        ("ur", "آج\u200bبند", "آج_بند"),
        ("pa", "ਘਰ ’ਚ ‘ਚਾਹ’ ਹੈ", "ਘਰ_’ਚ_‘_ਚਾਹ_’_ਹੈ"),
        ("pa", "ਹੈ| ਆਓ ||", "ਹੈ_|_ਆਓ_||"),
        ("bn", "র\u200d্যাব ৯টায়", "র\u200d্যাব_৯_টায়"),
        (
            "en",
            "Dr. Rao's e.g. U.S. well-known don't...",
            "Dr._Rao_'s_e.g._U.S._well_-_known_don't_...",
        ),
        ("en", "a ||| b", "a_|||_b"),
        ("fr", "Ça coûte 3 €, l'été.", "Ça_coûte_3_€_,_l'été_."),
    ],
)
def test_token_boundaries(code, line, expected):
    assert [token.text for token in tokenize_line(code, line)] == expected.split("_")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("The boys' and girls’ books", "the boys 's and girls 's books"),
        ("Say 'it's yours' to James' son", "say ‘ it 's yours ’ to james 's son"),
        ("mode='always' in it", "mode = ’ always ’ in it"),
        ("‘Boys’ is a word", "‘ boys ’ is a word"),
        ("and so it ends'.", "and so it ends ’ ."),
    ],
)
def test_bare_apostrophe_is_possessive_unless_it_closes_quotation(line, expected):
    assert normalize_line("en", line) == expected.split()


@pytest.mark.parametrize(
    ("code", "variant", "canonical"),
    [
        ("ur", "\u0643\u064a \u0661\u0662", "\u06a9\u06cc \u06f1\u06f2"),
        ("ur", "ا\u0650ن\u0652ج\u064eن", "انجن"),
        ("ur", "ﮐﺘﺎﺏ کتــاب", "کتاب کتاب"),
        ("ur", "خوب\u200cصورت", "خوبصورت"),
        ("pnb", "گ\u06cc\u0654ی", "گئی"),
        ("bn", "গা\u09dcি উ\u09a4\u09cd\u200dসব হঠা\u09a4\u09cd\u200d", "গা\u09a1\u09bcি উৎসব হঠাৎ"),
        ("hi", "\u095bमीन \u0905\u093eज क्\u200dष", "\u091c\u093cमीन आज क्ष"),
        ("pa", "\u0a36ਹਿਰ \u0a72\u0a3fਹ", "\u0a38\u0a3cਹਿਰ ਇਹ"),
        ("pa", "ਹੈ| ਆਓ ||", "ਹੈ। ਆਓ॥"),
        ("bn", "আছে৷", "আছে।"),
        ("en", 'O\ufb03ce don’t "co\u00adop" cafe\u0301', "office don't “coop” café"),
    ],
)
def test_unicode_variants_have_equal_normalized_forms(code, variant, canonical):
    assert normalize_line(code, variant) == normalize_line(code, canonical)


def test_pipe_after_latin_text_is_not_normalized_to_danda():
    assert normalize_line("hi", "Home | घर") == ["home", "|", "घर"]


PROTECTED = [
    *["2.475", "1,00,000.50", "-5", ".5", "12/05/2024", "2024-05-12", "10:30", "+91 98765 43210"],
    *["১২,০০০", "۱۲٫۵", "1½", "6.02e23", "H1N1", "user_name", "v2.1.3", "report.final.pdf"],
    *["https://example.org/a_(b)?c=1|2&d=%20", "www.example.org/घर", "example.co.in/x"],
    *["first.last+tag@example.org", "#स्वच्छभारत", "@help_desk"],
    *["%s", "%2$d", "%(name)s", "%05.2f", "%1", "%@", "%NAME%", "{0}", "{}", "{user}", "{n:>3|x}"],
    *["{{team.name}}", "{{ a | b }}", "{{{raw}}}", "${x}", "$HOME", "&amp;", "&#160;", "\\n"],
    *["{n, plural, one {# file} other {# files}}", "<b>", "</b>", "<br/>", "<a href='/r?a=1>2'>"],
    *["👍🏽", "👨\u200d👩\u200d👧", "🇧🇩", "❤️", "1️⃣", "ℹ️"],
    *["₹500", "-$500", "$-5", "$.50", "<0.05", ">=-1", "≥10", "500€", "$5-$10", "5<10", "10≤"],
    *["۱۰،۰۰۰", "۱،۰۰،۰۰۰", "2024-01-05T10:30:00Z", "2024-01-05T10:30:00.5+05:30", "résumé.pdf"],
    *["josé.garcia@example.org", "डाक@मेल.भारत", "PB-10-AB-1234", "22-BH-1234-AA", "<!-- a-b -->"],
    *["123e4567-e89b-12d3-a456-426614174000", "C:\\new\\table.txt", "C:\\Program Files\\a"],
    *["\\\\host\\new", "/usr/local/bin", "~/.config/a", "../a/b.c", "src/main.py", "{% if a %}"],
]


@pytest.mark.parametrize("text", PROTECTED)
@pytest.mark.parametrize(
    ("code", "template"), [("en", "see ({}), or {}."), ("ur", "یہ ({})، یا {}۔")]
)
def test_protected_text_is_one_token(text, code, template):
    tokens = tokenize_line(code, template.format(text, text))
    assert [token.text for token in tokens if token.is_protected] == [text, text]


@pytest.mark.parametrize("number", ["-5", ".5", "-.5", "+5", "−5", "-\u200e5", "-₹5", "<5", "5€"])
@pytest.mark.parametrize(
    "template", ["<b>{}</b>", '"{}"', "”{}“", "'{}'", "a,{}", "|{}|", "a \u200e{}", "*{}*", "a={}"]
)
def test_number_token_includes_adjacent_signs(number, template):
    assert number in [token.text for token in tokenize_line("en", template.format(number))]


@pytest.mark.parametrize(
    ("code", "line", "expected"),
    [
        ("en", "COVID-19 COVID-19-RELATED", "COVID - 19 COVID - 19 - RELATED"),
        ("en", '5% (a)-5 "b".5 c.5', '5 % ( a ) - 5 " b " . 5 c . 5'),
        ("en", "p<0.05 US$5 a 5<b>6<1>7</1> a->5", "p <0.05 US $5 a 5 <b> 6 <1> 7 </1> a - > 5"),
        ("en", "he/she/it a\\nb", "he / she / it a \\n b"),
        ("ur", "۱،۲،۳ اور ۲۰۲۳،۲۰۲۴", "۱ ، ۲ ، ۳ اور ۲۰۲۳ ، ۲۰۲۴"),
        ("hi", "a@b.orgपर आई. मैं", "a@b.org पर आई . मैं"),
    ],
)
def test_protected_span_boundaries(code, line, expected):
    assert [token.text for token in tokenize_line(code, line)] == expected.split()


@pytest.mark.parametrize("line", ["a < b and c > d", "x% of them", "{some prose here}", "R&D; too"])
def test_prose_is_not_protected(line):
    assert not any(token.is_protected for token in tokenize_line("en", line))


@pytest.mark.parametrize("code", [*list_language_codes(), "xx"])
def test_every_visible_character_is_in_exactly_one_token(code):
    fragments = [*PROTECTED, *"aZé कि्ਾੰকھِ۔।|.'’\"-<>{}%$&_@/\\\0\t\u200d\u200f\ud800", "  ", "Dr"]
    rng = random.Random(code)

    def list_visible_characters(text):
        return [char for char in text if not char.isspace() and char not in "\u200d\u200f\ufe0f"]

    for _ in range(400):
        line = "".join(rng.choices(fragments, k=rng.randrange(12)))
        tokens = tokenize_line(code, line)
        assert list_visible_characters(
            "".join(token.text for token in tokens)
        ) == list_visible_characters(line)
        for token in tokens:
            assert token.normalized_form and list_visible_characters(token.text)
            assert line[token.start : token.end] == token.text


@pytest.mark.parametrize(
    ("code", "sentences"),
    [
        ("ur", ["یہ وہ بس ہے جو شہر جاتی ہے۔", "کیا وہ آئے گی؟"]),
        ("ur", ["کون ہے؟", "میں ہوں۔"]),
        ("pa", ["ਸਕੂਲ ਬੰਦ ਹੈ|", "ਪਰਸੋਂ ਆਓ ||"]),
        ("hi", ["डॉ. वर्मा ने “ठहरो!” कहा।", "सब ठहर गए।"]),
        ("hi", ["उसने कहा, “आओ। बैठो।”", "हम बैठ गए."]),
        ("bn", ["ড. সেন এলেন।", "আমরা গেলাম।"]),
        ("en", ["Mr. A. K. Roy paid Rs. 2.5 for item No. 4, e.g. Tea.", "So did I.", "Why?!"]),
        ("en", ['"Stop!" he said (twice. Or more).', '"Go."', "They went... slowly."]),
        ("en", ["<b>Shut.</b>", "<i>Come</i> later."]),
        ("en", ["1.", "Open the door."]),
        ("en", ["Bring pens, ink, etc. and tea, etc.", "Then go."]),
        ("hi", ["यह Rs. 500 है।", "Dr. राव No. 4 में हैं।"]),
        ("hi", ["वह घर आई.", "डॉ. के. राव, के. पी. सिंह और ए. के. सेन आई.आई.टी. गए."]),
        ("pa", ["ਉਹ ਘਰ ਸੀ.", "ਹਾਂ ਜੀ.", "ਫਿਰ ਜੀ. ਐਸ. ਗਿੱਲ ਆਏ."]),
        ("ur", ["وہ گھر آئی.", "پھر پی. ٹی. آئی. نے کہا."]),
        ("bn", ["তুমি কে.", "আজ এ. কে. সেন এলেন."]),
    ],
)
def test_sentence_boundaries(code, sentences):
    line = " ".join(sentences)
    tokens = tokenize_line(code, line)
    spans = split_sentences(line, tokens)
    assert [line[tokens[span[0]].start : tokens[span[-1]].end] for span in spans] == sentences


@pytest.mark.parametrize(
    "marker",
    ["1.", "2)", "(2)", "a)", "(iv)", "१.", "(क)", "۱۔", "1.2.", *"-*•#>", "##", "> -", "## 1."],
)
@pytest.mark.parametrize("text", ["open it", "5 दिन"])
def test_list_marker_is_separate_range(marker, text):
    line = f"  {marker} {text}"
    tokens, length = tokenize_line("hi", line), len(tokenize_line("hi", marker))
    assert count_list_marker_tokens(line, tokens) == length
    assert split_sentences(line, tokens) == [range(length), range(length, len(tokens))]


@pytest.mark.parametrize("line", ["", "- ", "1.", "-5 up", "#tag a", "*a* b", "A. Roy", "1.5 kg"])
def test_other_line_prefixes_are_not_list_markers(line):
    assert count_list_marker_tokens(line, tokenize_line("en", line)) == 0


def test_long_sentences_are_split_after_punctuation():
    tokens = tokenize_line("en", "a b c d , e f g h i j k l m")
    assert list(split_long_sentence(range(14), tokens, 6)) == [
        range(5),
        range(5, 11),
        range(11, 14),
    ]


def test_digit_conversion_preserves_value():
    assert convert_digits("407, 9.5", "০") == "৪০৭, ৯.৫"
    assert convert_digits("\u0661٬\u06f200٫5", "0") == "1,200.5"
    assert convert_digits("12٫5", "۰") == "۱۲٫۵"
    assert convert_digits("۱۰،۰۰۰", "०") == "१०,०००"
    assert convert_digits("۱۰،۰۰۰", "۰") == "۱۰،۰۰۰"


@pytest.mark.parametrize("code", list_language_codes())
def test_language_data_is_consistent(code):
    language_data = get_language(code)
    normalizer = get_tokenizer(language_data).normalizer
    assert unicodedata.decimal(language_data.zero) == 0
    assert normalize_line(code, language_data.full_stop) == [language_data.full_stop]
    assert all(
        normalizer.normalize_spelling(canonical) == canonical
        for canonical in language_data.respellings.values()
    )
    abbreviations = [
        *language_data.abbreviations,
        *language_data.final_abbreviations,
        *language_data.letter_names,
    ]
    assert all(
        len(tokenize_line(code, f"{abbreviation}. x")) == 2 for abbreviation in abbreviations
    )
    assert all(len(tokenize_line(code, f"{word}. x")) == 3 for word in language_data.letter_words)
    assert all(get_language(alias) is language_data for alias in language_data.aliases)


def test_aliases_and_regional_tags_resolve_to_codes():
    names = ["Urdu", "urd", "pa-IN", "pa_Arab_PK", "Bengali", "EN-gb", "pt-BR"]
    assert [get_language(name).code for name in names] == [
        "ur",
        "ur",
        "pa",
        "pnb",
        "bn",
        "en",
        "pt-BR",
    ]
    with pytest.raises(TarjumaError, match="not a language code"):
        get_language("../en")
