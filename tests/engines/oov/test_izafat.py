import pytest
from fake_oov_resources import FakeOovResources

from tarjuma.engines.phrase_based.oov.izafat import find_compounds, translate_izafat
from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.text.tokenizer import get_tokenizer

URDU_ENGLISH = {
    "اعلان": "the announcement",
    "جنگ": "war",
    "خانہ": "house",
    "خدا": "god",
    "دریا": "river",
    "سندھ": "sindh",
    "پھول": "flower",
    "پھل": "fruit",
    "بنا": "made",
    "بنانا": "make",
}
TRANSLITERATIONS = {"اعلان": "elan", "جنگ": "jang", "پھول": "phool", "پھل": "phal", "راوی": "ravi"}


class TransliteratingResources(FakeOovResources):
    def get_transliterations(self, word):
        return (
            [ScoredTranslation((TRANSLITERATIONS[word],), -0.1)] if word in TRANSLITERATIONS else []
        )


def get_candidates_by_span(line, direction="ur-en", table=URDU_ENGLISH, attested=""):
    resources = TransliteratingResources(direction, table, attested)
    spans = translate_izafat(
        find_compounds(get_tokenizer(resources.source).tokenize(line), resources), resources
    )
    return {
        (start, end): [" ".join(candidate.words) for candidate in candidates]
        for start, end, candidates in spans
    }


@pytest.mark.parametrize(
    ("line", "span", "expected"),
    [
        ("یہ اعلانِ جنگ ہے", (1, 3), "announcement of war"),
        ("اعلانِجنگ", (0, 1), "announcement of war"),
        ("خانۂ خدا", (0, 2), "house of god"),
        ("خانہءِ خدا", (0, 2), "house of god"),
        ("خانۂخدا", (0, 1), "house of god"),
        ("دریائے سندھ", (0, 2), "river of sindh"),
        ("دریائے راوی", (0, 2), "river of ravi"),
        ("پھول و پھل", (0, 3), "flower and fruit"),
        ("پھول وپھل", (0, 2), "flower and fruit"),
        ("جنگوپھل", (0, 1), "war and fruit"),
        ("اعلانو جنگ", (0, 2), "announcement and war"),
    ],
)
def test_each_linker_spelling_is_recognized(line, span, expected):
    assert {bounds: texts[0] for bounds, texts in get_candidates_by_span(line).items()} == {
        span: expected
    }


@pytest.mark.parametrize("source", ["ur", "pnb"])
def test_transliterated_compound_is_a_candidate(source):
    assert "elan - e - jang" in get_candidates_by_span("اعلانِ جنگ", f"{source}-en")[0, 2]
    assert "phool - o - phal" in get_candidates_by_span("پھول و پھل", f"{source}-en")[0, 3]


def test_genitive_follows_the_target_grammar():
    assert (
        get_candidates_by_span("اعلانِ جنگ", "ur-hi", {"اعلان": "ऐलान", "جنگ": "जंग"})[0, 2][0]
        == "जंग का ऐलान"
    )
    bangla = get_candidates_by_span("اعلانِ جنگ", "ur-bn", {"اعلان": "ঘোষণা", "جنگ": "যুদ্ধ"})
    assert bangla[0, 2][0] == "যুদ্ধের ঘোষণা"


@pytest.mark.parametrize(
    ("line", "table_phrase"),
    [("خانۂ خدا", "خانہ خدا"), ("خانہِ خدا", "خانۂ خدا"), ("آب و ہوا", "آب وہوا")],
)
def test_phrase_table_entry_with_another_spelling_ranks_first(line, table_phrase):
    (texts,) = get_candidates_by_span(line, table=URDU_ENGLISH | {table_phrase: "unit"}).values()
    assert texts[0] == "unit"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "و",
        "و جنگ",
        "اعلانِ",
        "اعلانِ ۔",
        "اعلان جنگ",
        "اِعلان جنگ",
        "بنائے پھول",
        "چائے پھل",
        "5 و 6",
    ],
)
def test_text_without_a_compound_has_no_candidates(line):
    assert get_candidates_by_span(line) == {}


def test_language_without_izafat_has_no_candidates():
    assert get_candidates_by_span("اعلانِ جنگ", "hi-en") == {}
