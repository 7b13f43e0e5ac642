import random
import unicodedata
from itertools import permutations
from string import ascii_uppercase

import pytest
import regex

from tarjuma.linguistics.transliteration.acronyms import parse_acronym, spell_acronym
from tarjuma.linguistics.transliteration.orthography import repair_orthography
from tarjuma.linguistics.transliteration.rewrite_rules import RewriteStep
from tarjuma.linguistics.transliteration.rule_based import has_rules, transliterate_by_rule
from tarjuma.text.language import get_language, list_language_codes

CODES = list_language_codes()
DIRECTIONS = list(permutations(CODES, 2))
UNICODE_BLOCKS = {
    "Latin": (0x61, 0x7B),
    "Arabic": (0x621, 0x6D4),
    "Devanagari": (0x900, 0x964),
    "Bengali": (0x980, 0x9E4),
    "Gurmukhi": (0xA00, 0xA76),
}
LETTERS_AND_MARKS = "".join(
    char for char in map(chr, range(0x11000)) if unicodedata.category(char)[0] in "LM"
)


def to_nfc(text):
    return unicodedata.normalize("NFC", text)


def list_script_characters(script):
    return regex.findall(rf"\p{{scx={script}}}", LETTERS_AND_MARKS)


def generate_random_words(code, count):
    """Yield `count` words from the script's main block, with rare letters, marks and joiners."""
    script, rng = get_language(code).script, random.Random(code)
    all_characters = list_script_characters(script)
    block_characters = [
        char for char in all_characters if ord(char) in range(*UNICODE_BLOCKS[script])
    ]
    diacritics = [char for char in block_characters if not char.isalpha()] or block_characters
    for _ in range(count):
        pools = rng.choices(
            [block_characters, diacritics, all_characters, "\u200c\u200d\u0301'-"],
            [20, 9, 1, 1],
            k=8,
        )
        yield "".join(map(rng.choice, pools[: rng.randint(1, 8)]))


@pytest.mark.parametrize(
    ("source", "target", "word", "expected"),
    [
        ("hi", "pa", "बूंद", "ਬੂੰਦ"),
        ("hi", "pa", "गांव", "ਗਾਂਵ"),
        ("hi", "pa", "पक्का", "ਪੱਕਾ"),
        ("hi", "pa", "अच्छा", "ਅੱਛਾ"),
        ("hi", "pa", "ज्ञान", "ਗਿਆਨ"),
        ("hi", "pa", "किताबों", "ਕਿਤਾਬਾਂ"),
        ("hi", "pa", "लड़कियों", "ਲੜਕੀਆਂ"),
        ("hi", "bn", "महत्व", "মহত্ব"),
        ("hi", "bn", "उत्सव", "উৎসব"),
        ("hi", "ur", "पत्थर", "پتھر"),
        ("hi", "ur", "ज़मीन", "زمین"),
        ("hi", "ur", "मेले", "میلے"),
        ("hi", "en", "कमला", "kamla"),
        ("hi", "en", "कमल", "kamal"),
        ("hi", "en", "समझना", "samajhna"),
        ("hi", "en", "मित्र", "mitra"),
        ("pa", "hi", "ਪੱਕਾ", "पक्का"),
        ("pa", "hi", "ਪੱਥਰ", "पत्थर"),
        ("pa", "pnb", "ਪੰਜਾਬ", "پنجاب"),
        ("bn", "hi", "উৎসব", "उत्सब"),
        ("bn", "hi", "উত্\u200dসব", "उत्सब"),
        ("ur", "hi", "ا\u0650ن\u0652ج\u064eن", "इंजन"),
        ("ur", "hi", "ک\u0650تاب", "किताब"),
        ("ur", "hi", "ک\u064fت\u0651ا", "कुत्ता"),
        ("ur", "hi", "بھائی", "भाई"),
        ("ur", "pa", "ک\u0650تابوں", "ਕਿਤਾਬਾਂ"),
        ("ur", "pa", "لڑکیوں", "ਲੜਕੀਆਂ"),
        ("pnb", "pa", "پچھوں", "ਪਛੋਂ"),
        ("pnb", "pa", "پاݨی", "ਪਾਣੀ"),
        ("en", "hi", "station", "स्टेशन"),
        ("en", "hi", "Sharmā", "शर्मा"),
        ("en", "bn", "kamal", "কামাল"),
        ("en", "ur", "khan", "کھان"),
        ("hi", "en", "राम-२", "ram-2"),
        ("ur", "pnb", "کتابوں", "کتابوں"),
    ],
)
def test_transliteration_matches_expected_spelling(source, target, word, expected):
    assert transliterate_by_rule(word, get_language(source), get_language(target)) == to_nfc(
        expected
    )


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_output_is_well_formed_in_target_script(source, target):
    words = [
        *generate_random_words(source, 600),
        *list_script_characters(get_language(source).script),
    ]
    source, target = get_language(source), get_language(target)
    assert has_rules(source, target)
    other_script = regex.compile(rf"(?=[\p{{L}}\p{{M}}])\P{{scx={target.script}}}")
    for word in words:
        result = transliterate_by_rule(word, source, target)
        if source.script == target.script:
            assert result == word
            continue
        assert not other_script.search(result), ascii(word)
        assert not regex.match(r"\p{M}", result), ascii(word)
        assert result == repair_orthography(result, target), ascii(word)
        assert result or not any(map(str.isalpha, word)), ascii(word)


def test_language_without_rules_is_unchanged():
    french, hindi = get_language("fr"), get_language("hi")
    assert not has_rules(french, hindi)
    assert (
        transliterate_by_rule("été", french, hindi)
        == repair_orthography("e\u0301té", french)
        == "été"
    )


@pytest.mark.parametrize(
    ("code", "word", "expected"),
    [
        ("hi", "िस", "इस"),
        ("hi", "भाी", "भाई"),
        ("hi", "रााम", "राम"),
        ("hi", "्क््या", "क्या"),
        ("hi", "मंा", "मां"),
        ("hi", "अाम", "आम"),
        ("pa", "ਬੂਂਦ", "ਬੂੰਦ"),
        ("pa", "ਗਾੰਵ", "ਗਾਂਵ"),
        ("pa", "ਸੱਿਖ", "ਸਿੱਖ"),
        ("bn", "উত্সব", "উৎসব"),
        ("bn", "মহৎব", "মহত্ব"),
        ("bn", "জগৎে", "জগতে"),
        ("ur", "مےلے", "میلے"),
        ("ur", "چاںد", "چاند"),
        ("ur", "فورا\u064e\u064e", "فورا\u064b"),
        ("pnb", "\u064eگھر", "گھر"),
    ],
)
def test_invalid_sequences_are_repaired(code, word, expected):
    assert repair_orthography(word, get_language(code)) == to_nfc(expected)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("hi", "अर्थात् ज़्यादा आँख दुःख डॉक्टर ऋषि"),
        ("pa", "ਨੂੰ ਆਉਂਦਾ ਪੜ੍ਹਨਾ ਸ਼੍ਰੀ ਉੱਤੇ ਐੱਸ ਉੰਨੀ"),
        ("bn", "অ্যাপ র\u200d্যাব হঠাৎ আত্মা সৎমা চাঁদ বাংলা"),
        ("ur", "میں گئے ہوں فوراً اعلیٰ"),
    ],
)
def test_repair_preserves_correct_spellings(code, words):
    words = to_nfc(words).split()
    assert [repair_orthography(word, get_language(code)) for word in words] == words


@pytest.mark.parametrize("code", CODES)
def test_repair_is_idempotent_and_leaves_no_orphaned_sign(code):
    for word in generate_random_words(code, 5000):
        repaired = repair_orthography(word, get_language(code))
        assert repaired == to_nfc(repaired) == repair_orthography(repaired, get_language(code))
        assert not regex.search(r"(^|[ािাਾਿ्্੍])[ािাਾਿ्্੍]", repaired), ascii(word)


def test_rule_precedence_is_length_then_context_then_order():
    step = RewriteStep({"a": "1", "<a>b": "2", "^<a>": "3", "abc": "4", "letters": "b:5 c"}, {})
    assert [step.apply(word) for word in ("abc", "ab", "ac", "ca")] == ["4", "25", "3c", "c1"]


def test_classes_act_as_backreferences_and_map_by_index():
    step = RewriteStep({"XX": "X", "!^|c<X>": "Y"}, {"X": "ab", "Y": "12"})
    assert [step.apply(word) for word in ("bb", "ab", "cada")] == ["b", "a2", "cad1"]


@pytest.mark.parametrize("code", sorted(set(CODES) - {"en"}))
def test_acronyms_round_trip(code):
    for acronym in map("".join, permutations(ascii_uppercase, 2)):
        names = spell_acronym(acronym, get_language(code))
        assert len(names) == 2
        assert parse_acronym("".join(names), get_language(code)) == acronym


def test_acronym_examples_and_rejections():
    hindi, english = get_language("hi"), get_language("en")
    assert spell_acronym("B.b.C.", hindi) == ["बी", "बी", "सी"]
    assert spell_acronym("BBC", english) == spell_acronym("G20", hindi) == []
    assert parse_acronym("बीबीसी", hindi) == "BBC"
    assert [parse_acronym(word, hindi) for word in ("बी", "बीमार", "")] == [None] * 3
    assert parse_acronym("bbc", english) is None
