"""Negation detection and comparison. The sentences are model-written."""

import pytest

from tarjuma.linguistics.polarity import (
    Sense,
    compare_polarity,
    find_negations,
    get_polarity_rules,
)
from tarjuma.text.language import get_language, list_language_codes
from tarjuma.text.tokenizer import get_tokenizer


def tokenize_line(code, line):
    return get_tokenizer(get_language(code)).tokenize(line)


def compare_lines(direction, source_line, target_line):
    source, target = direction.split("-")
    return compare_polarity(
        tokenize_line(source, source_line),
        tokenize_line(target, target_line),
        get_language(source),
        get_language(target),
    )


@pytest.mark.parametrize(
    ("code", "line", "expected"),
    [
        ("en", "She doesn’t know, and I cannot say.", "doesn’t cannot"),
        ("en", "Nobody came, and nothing was ever done without him.", "Nobody nothing without"),
        ("en", "Neither tea nor coffee is served.", "Neither nor"),
        ("en", "No, there is no fee.", "No no"),
        ("en", "There are no 5 star hotels.", "no"),
        ("en", "Go to room No. 5, or take bus no 7.", ""),
        ("en", "She not only sings, whether or not you ask.", ""),
        ("en", "It is cold, isn't it?", ""),
        ("en", "No matter what, there is no doubt.", "no"),
        ("en", "He is unable to walk.", ""),
        ("hi", "बिना पूछे दरवाज़ा मत खोलो।", "बिना मत"),
        ("hi", "रोज़ 10 मत लो, उसे 10 मत मिले।", "मत"),
        ("hi", "वह न आया न बोला।", "न न"),
        ("hi", "वह कभी न कभी आएगा।", ""),
        ("hi", "आप आएँगे ना?", ""),
        ("hi", "मेरा मत है कि वह न केवल गाती है।", ""),
        ("ur", "بچوں کو نہ دیں، یہ محفوظ نهیں۔", "نہ نهیں"),
        ("ur", "انہیں اس بنا پر بلایا گیا۔", ""),
        ("ur", "یہ نا ممکن ہے نا؟", ""),
        ("ur", "وہ بنا کسی وجہ کے آیا۔", "بنا"),
        ("pa", "ਦਵਾਈ ਤੋਂ ਬਿਨਾਂ ਨਾ ਜਾਓ।", "ਬਿਨਾਂ ਨਾ"),
        ("pa", "ਉਸ ਦਾ ਨਾਂ ਕੋਈ ਨਾ ਕੋਈ ਜਾਣਦਾ ਹੈ।", ""),
        ("pnb", "اوہ نئیں آیا۔", "نئیں"),
        ("bn", "তিনি আসেননি, আমিও যাইনি।", "আসেননি যাইনি"),
        ("bn", "আমি জানিনা, টাকা নেই।", "জানিনা নেই"),
        ("bn", "তিনি ফিলিস্তিনি কোম্পানি থেকে পানি আর চিনি কিনি বললেন।", ""),
        ("bn", "করোনা নিয়ে ভাবনা আছে কি না বলুন।", ""),
        ("bn", "নয় জন দোষী নয়।", "নয়"),
    ],
)
def test_find_negations_resolves_homographs(code, line, expected):
    tokens = tokenize_line(code, line)
    negations = find_negations(tokens, get_language(code))
    assert [tokens[index].text for index, _ in negations] == expected.split()


@pytest.mark.parametrize(
    ("direction", "source_line", "target_line"),
    [
        ("en-ur", "There is no danger.", "کوئی خطرہ نہیں ہے۔"),
        ("en-hi", "He is unable to walk.", "वह चल नहीं सकता।"),
        ("en-hi", "This is not possible.", "यह असंभव है।"),
        ("en-hi", "Wait until he comes.", "जब तक वह नहीं आता, रुकिए।"),
        ("en-hi", "Do not eat or drink.", "न खाएँ और न ही पिएँ।"),
        ("en-hi", "Do not run, shout or push.", "दौड़ें नहीं, चिल्लाएँ नहीं या धक्का मत दें।"),
        ("en-bn", "She did not come.", "সে আসেনি।"),
        ("en-bn", "Go without asking.", "জিজ্ঞাসা না করে যান।"),
        ("en-fr", "She did not come.", "Elle n'est pas venue."),
    ],
)
def test_equivalent_polarity_has_no_mismatch(direction, source_line, target_line):
    assert compare_lines(direction, source_line, target_line) is None


@pytest.mark.parametrize(
    ("direction", "source_line", "target_line", "expected", "is_lost"),
    [
        ("en-ur", "There is no danger.", "کوئی خطرہ ہے۔", (("no",), ()), True),
        ("en-hi", "This is not impossible.", "यह असंभव है।", (("not",), ()), True),
        ("en-bn", "She came.", "সে আসেনি।", ((), ("আসেনি",)), False),
        ("hi-en", "बिना पूछे मत जाओ।", "Go without asking.", (("बिना", "मत"), ("without",)), True),
        ("en-hi", "Do not go.", "नहीं मत जाओ।", (("not",), ("नहीं", "मत")), False),
    ],
)
def test_mismatch_lists_negations_of_both_sides(
    direction, source_line, target_line, expected, is_lost
):
    mismatch = compare_lines(direction, source_line, target_line)
    assert (mismatch, mismatch.is_lost) == (expected, is_lost)


def test_strip_negator_returns_affirmative_verb():
    rules = get_polarity_rules(get_language("bn"))
    assert list(map(rules.strip_negator, ["আসেননি", "পারবেনা", "তিনি"])) == ["আসেন", "পারবে", None]


@pytest.mark.parametrize("code", list_language_codes())
def test_every_negation_sense_has_translations_with_one_negator(code):
    rules = get_polarity_rules(get_language(code))
    for sense in Sense:
        if sense.is_negation and sense is not Sense.FUSED:
            phrases = rules.translations[sense]
            counts = {sum(rules.classify_word(word).is_negation for word in p) for p in phrases}
            assert counts == {1}, sense
