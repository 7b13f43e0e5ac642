import random
import unicodedata
from math import log

import pytest

from tarjuma.engines.phrase_based.oov.spelling_variants import (
    find_spelling_variants,
    translate_by_spelling,
)
from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.text.language import get_language, list_language_codes, load_data_table
from tarjuma.text.normalizer import Normalizer


class WordCountResources:
    """Translates each word as itself in angle brackets, with three less probable alternatives."""

    def __init__(self, code, counts):
        self.source = get_language(code)
        self.normalize = Normalizer(self.source).normalize
        self._counts = {self.normalize(word): count for word, count in counts.items()}

    def get_source_count(self, word):
        return self._counts.get(word, 0)

    def get_translations(self, words):
        alternatives = [ScoredTranslation((f"{words[0]}{index}",), -3.0) for index in range(2)]
        return [
            ScoredTranslation((f"<{words[0]}>",), -0.5),
            ScoredTranslation(("shared",), -1.0),
            *alternatives,
        ]


@pytest.mark.parametrize(
    ("code", "first_spelling", "second_spelling"),
    [
        ("hi", "ज़रूरत", "जरूरत"),
        ("hi", "हिन्दी", "हिंदी"),
        ("hi", "सम्बन्ध", "संबंध"),
        ("hi", "आँख", "आंख"),
        ("hi", "गये", "गए"),
        ("hi", "बीमारी", "बिमारी"),
        ("pa", "ਮੁੰਡਾ", "ਮੁਂਡਾ"),
        ("pa", "ਵਿੱਚ", "ਵਿਚ"),
        ("pa", "ਖ਼ਬਰ", "ਖਬਰ"),
        ("pa", "ਪ੍ਰਧਾਨ", "ਪਰਧਾਨ"),
        ("ur", "لئے", "لیے"),
        ("ur", "گزارش", "گذارش"),
        ("ur", "تماشا", "تماشہ"),
        ("ur", "میرا", "مےرا"),
        ("ur", "علماء", "علما"),
        ("pnb", "اسکول", "سکول"),
        ("bn", "বাড়ি", "বাড়ী"),
        ("bn", "কারণ", "কারন"),
        ("bn", "বাংলা", "বাঙলা"),
        ("en", "colour", "color"),
        ("en", "organised", "organized"),
        ("en", "centres", "centers"),
        ("en", "travelled", "traveled"),
    ],
)
def test_spelling_variants_match_in_both_directions(code, first_spelling, second_spelling):
    for oov_word, known_word in (
        (first_spelling, second_spelling),
        (second_spelling, first_spelling),
    ):
        resources = WordCountResources(code, {known_word: 2})
        candidates = translate_by_spelling(resources.normalize(oov_word), resources)
        assert candidates[0].words == (f"<{resources.normalize(known_word)}>",)


@pytest.mark.parametrize("typo", ["govermnent", "governmnt", "governmment", "goverment"])
def test_typo_in_a_long_word_is_corrected(typo):
    assert (
        find_spelling_variants(typo, WordCountResources("en", {"government": 1}))[0][0]
        == "government"
    )


@pytest.mark.parametrize(
    ("code", "word", "known_word"),
    [
        ("en", "brain", "brian"),
        ("en", "four", "for"),
        ("en", "contract", "contact"),
        ("hi", "दीन", "दिन"),
        ("ur", "صدا", "سدا"),
        ("fr", "colour", "color"),
        ("en", "", "a"),
    ],
)
def test_distinct_words_are_not_variants(code, word, known_word):
    assert translate_by_spelling(word, WordCountResources(code, {known_word: 100})) == []


def test_variants_are_ranked_by_edit_cost_and_frequency():
    resources = WordCountResources("hi", {"ज़मीन": 1, "जमिन": 1})
    assert [form for form, _ in find_spelling_variants("जमीन", resources)] == ["ज़मीन", "जमिन"]
    resources = WordCountResources("hi", {"ज़मीन": 1, "जमिन": 99})
    assert find_spelling_variants("जमीन", resources)[0] == ("जमिन", pytest.approx(log(0.99) - 2))


def test_candidates_are_limited_distinct_and_sorted():
    rng = random.Random(0)

    def generate_word():
        return "".join(rng.choice("जनश") + rng.choice(["ि", "ी", "ं", "़"]) for _ in range(3))

    resources = WordCountResources("hi", {generate_word(): rng.randint(1, 9) for _ in range(600)})
    sizes = set()
    for _ in range(100):
        candidates = translate_by_spelling(oov_word := generate_word(), resources)
        scores = [candidate.score for candidate in candidates]
        assert scores == sorted(scores, reverse=True)
        assert all(score < 0 for score in scores)
        assert len({candidate.words for candidate in candidates} - {(f"<{oov_word}>",)}) == len(
            candidates
        )
        sizes.add(len(candidates))
    assert max(sizes) == 5


@pytest.mark.parametrize("code", list_language_codes())
def test_edit_rules_are_valid_and_in_nfc(code):
    for group in load_data_table(get_language(code), "variants.toml")["edits"]:
        assert group.keys() <= {"cost", "alike", "after", "before"}
        assert group["cost"] > 0
        for spellings in group["alike"]:
            assert len(set(spellings)) == len(spellings) > 1
            assert all(unicodedata.is_normalized("NFC", spelling) for spelling in spellings)
