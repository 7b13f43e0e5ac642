"""The built-in models, on model-written examples."""

import random
from itertools import permutations

import pytest
import regex

import tarjuma
from tarjuma.linguistics.transliteration.orthography import repair_orthography
from tarjuma.text.language import get_language

WORDS = {
    "en": "Gurpreet Karachi mango river Singh quickly Lucknow café",
    "hi": "गुरप्रीत कराची आँगन नदी सिंह ज़मीन लखनऊ दुःख",
    "ur": "گرپریت کراچی آنگن نَدی سنگھ زمین لکھنؤ تقریباً",
    "pa": "ਗੁਰਪ੍ਰੀਤ ਕਰਾਚੀ ਅੱਗ ਨਦੀ ਸਿੰਘ ਜ਼ਮੀਨ ਲਖਨਊ ਗਾਂ",
    "pnb": "گرپریت کراچی اگ ندی سنگھ پاݨی لہور منڈیاں",
    "bn": "গুরপ্রীত করাচি আঙিনা নদী সিংহ হঠাৎ লখনউ চাঁদ",
}
DIRECTIONS = pytest.mark.parametrize(("source", "target"), list(permutations(WORDS, 2)))
PROTECTED = [
    "2.475",
    "https://example.org/a?b=1",
    "a7@example.org",
    "%1$s",
    "{user}",
    "<b>",
    "👍🏽",
]


@DIRECTIONS
def test_output_is_well_formed_and_in_the_target_script(source, target):
    generator, letters = random.Random(0), WORDS[source].replace(" ", "")
    words = WORDS[source].split()
    if get_language(source).script != get_language(target).script:
        words += [word[0] + "".join(generator.choices(letters, k=5)) for word in words * 5]
    target_script_pattern = regex.compile(rf"(?=\p{{L}})[\p{{scx={get_language(target).script}}}]+")
    for candidates in tarjuma.transliterate(words, source, target, nbest=3):
        assert candidates
        for text in (candidate.text for candidate in candidates):
            assert (
                target_script_pattern.fullmatch(text)
                and repair_orthography(text, get_language(target)) == text
            )


@DIRECTIONS
def test_layout_and_protected_text_are_preserved(source, target):
    words = WORDS[source].split()[:3]
    protected_text = " ".join(PROTECTED).replace("{", "{{").replace("}", "}}")
    layout = "\n{0}\r\n\n  \t({1})  {2}\u2028{0} " + protected_text + " {1} \n \n"
    transliteration = tarjuma.transliterate(words, source, target)
    assert tarjuma.transliterate(layout.format(*words), source, target) == layout.format(
        *transliteration
    )


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("hi", "pa", "गूंज", "ਗੂੰਜ"),  # tippi after the long u
        ("hi", "pa", "शांत", "ਸ਼ਾਂਤ"),  # bindi after the long a
        ("hi", "bn", "उत्साह", "উৎসাহ"),  # khanda ta
        ("hi", "bn", "तत्व", "তত্ব"),  # a conjunct instead
        ("ur", "hi", "پ\u0647ول", "फूल"),  # Arabic heh for the one that aspirates
        ("ur", "hi", "ش\u0647ر", "शहर"),  # and for the plain one
        ("ur", "hi", "کِتاب", "किताब"),
        ("ur", "hi", "کتاب، پانی؟", "किताब, पानी?"),
        ("hi", "ur", "पानी। BBC پانی", "پانی۔ BBC پانی"),
        ("en", "hi", "BBC", "बीबीसी"),
        ("en", "hi", "5 µm, 10 kΩ", "5 µm, 10 kΩ"),
        ("en", "hi", "U.S.A.", "यूएसए"),
    ],
)
def test_known_spellings(source, target, text, expected):
    transliteration = tarjuma.transliterate(text, source, target).removesuffix("।")
    assert transliteration.replace("ত্ত্ব", "ত্ব") == expected  # both conjuncts are in use


def test_both_encodings_of_khanda_ta_give_same_output():
    old, new = tarjuma.transliterate(["উত্\u200dসাহ", "উৎসাহ"], "bn", "hi")
    assert old == new


def test_urdu_with_diacritics_or_missing_spaces_gives_only_devanagari():
    text = tarjuma.transliterate("پُرانا اِسْکُول اوررنگ", "ur", "hi")
    assert regex.fullmatch(r"((?=\p{L})\p{Devanagari}+ ?)+", text)


def test_dot_of_list_marker_is_not_converted():
    assert tarjuma.transliterate("1. Ram", "en", "hi").startswith("1. ")


def test_result_is_independent_of_batch_and_threads():
    generator = random.Random(0)
    words = ["".join(generator.choices("ابتدرسکلمنوی", k=5)) for _ in range(900)]
    batch_results = tarjuma.transliterate(words, "ur", "hi", threads=1)
    assert tarjuma.transliterate(words[::-1], "ur", "hi", threads=3) == batch_results[::-1]
    assert tarjuma.transliterate(words[500], "ur", "hi") == batch_results[500]


def test_nbest_lists_are_distinct_and_ordered():
    candidates = tarjuma.transliterate("گرپریت سنگھ", "ur", "en", nbest=10)
    scores = [candidate.score for candidate in candidates]
    assert len({candidate.text for candidate in candidates}) == 10
    assert scores == sorted(scores, reverse=True)
    assert candidates[0].text == tarjuma.transliterate("گرپریت سنگھ", "ur", "en")


def test_blank_input_is_unchanged():
    assert tarjuma.transliterate(["", " ", "\n"], "ur", "hi") == ["", " ", "\n"]
    assert tarjuma.transliterate([], "ur", "hi") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": "ur"}, "`source` and `target`"),
        ({"source": "el", "target": "hi"}, "train-transliterator"),
        ({"source": "ur", "target": "hi", "nbest": 0}, "nbest"),
        ({"model": "no such file"}, "Cannot read the model"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(tarjuma.TarjumaError, match=message):
        tarjuma.transliterate("پانی", **arguments)
