import pytest
from fake_oov_resources import FakeOovResources

from tarjuma.engines.phrase_based.oov.stemming import translate_by_inflection, translate_by_stem


def get_texts(candidates):
    return [" ".join(candidate.words) for candidate in candidates]


@pytest.mark.parametrize(
    ("direction", "word", "table", "attested", "expected"),
    [
        ("ur-pa", "کتابوں", {"کتاب": "ਕਿਤਾਬ"}, "ਕਿਤਾਬਾਂ", "ਕਿਤਾਬਾਂ"),
        ("ur-hi", "کمروں", {"کمرہ": "कमरा"}, "कमरे कमरों", "कमरों"),
        ("ur-hi", "کتابیں", {"کتاب": "किताब"}, "किताबें किताबों", "किताबें"),
        ("pnb-en", "کتاباں", {"کتاب": "the book"}, "books", "books"),
        ("hi-en", "बच्चों", {"बच्चा": "child"}, "children", "children"),
        ("en-bn", "crows", {"crow": "কাক"}, "কাকেরা", "কাকেরা"),
        ("bn-en", "শহরগুলোতে", {"শহর": "city"}, "cities", "in cities"),
        ("bn-en", "কাকটি", {"কাক": "crow"}, "", "the crow"),
        ("bn-hi", "ঘরটিতে", {"ঘর": "कमरा"}, "कमरे", "कमरे में"),
        ("bn-hi", "শহরগুলোকে", {"শহর": "शहर"}, "शहरों शहरें", "शहरों को"),
        ("pa-bn", "ਸਕੂਲੋਂ", {"ਸਕੂਲ": "স্কুল"}, "", "স্কুল থেকে"),
        ("en-hi", "walked", {"walk": "चलते हैं"}, "चलना चला", "चला"),
        ("en-hi", "attacked", {"attack": "हमला"}, "किया", "हमला किया"),
        ("hi-en", "उठेगा", {"उठ": "got up"}, "getting", "will get up"),
        ("en-hi", "tallest", {"tall": "लंबा"}, "", "सबसे लंबा"),
        ("en-hi", "unsafe", {"safe": "सुरक्षित"}, "असुरक्षित", "असुरक्षित"),
        ("ur-en", "غیرقانونی", {"قانونی": "legal"}, "illegal", "illegal"),
        ("hi-en", "जगहें", {"जगह": "places"}, "place", "places"),
        ("en-fr", "crows", {"crow": "corbeau"}, "", "corbeau"),
    ],
)
def test_stem_translation_is_inflected_like_the_oov_word(
    direction, word, table, attested, expected
):
    candidates = translate_by_stem(word, FakeOovResources(direction, table, attested))
    assert get_texts(candidates)[0] == expected
    scores = [candidate.score for candidate in candidates]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] < 0
    assert len(set(get_texts(candidates))) == len(candidates) <= 5


@pytest.mark.parametrize(
    ("direction", "word", "table", "attested", "expected"),
    [
        ("ur-pa", "کتاب", {"کتابوں": "ਕਿਤਾਬਾਂ"}, "ਕਿਤਾਬ", "ਕਿਤਾਬ"),
        ("ur-hi", "کتابیں", {"کتابوں": "किताबों"}, "किताब किताबें", "किताबें"),
        ("bn-en", "শহর", {"শহরের": "of the city"}, "", "city"),
        ("en-bn", "crow", {"crows": "কাকদের"}, "কাক", "কাক"),
        ("hi-en", "लिखेगा", {"लिखना": "writing"}, "write", "will write"),
        ("hi-pa", "लिखती", {"लिखना": "ਲਿਖਣਾ"}, "ਲਿਖਦਾ ਲਿਖਦੀ", "ਲਿਖਦੀ"),
    ],
)
def test_translation_of_another_form_is_reinflected(direction, word, table, attested, expected):
    assert (
        get_texts(translate_by_inflection(word, FakeOovResources(direction, table, attested)))[0]
        == expected
    )


def test_uninflected_and_unattested_forms_are_candidates():
    assert get_texts(translate_by_stem("कौवों", FakeOovResources("hi-en", {"कौवा": "crow"}))) == [
        "crow",
        "crows",
    ]


def test_negative_prefix_is_never_dropped():
    assert "सुरक्षित" not in get_texts(
        translate_by_stem("unsafe", FakeOovResources("en-hi", {"safe": "सुरक्षित"}))
    )


def test_foreign_script_translation_gets_no_suffix():
    assert (
        get_texts(translate_by_stem("modems", FakeOovResources("en-bn", {"modem": "modem"})))[0]
        == "modem"
    )
    assert get_texts(translate_by_stem("کتابوں", FakeOovResources("ur-pa", {"کتاب": "book"}))) == [
        "book"
    ]


@pytest.mark.parametrize("method", [translate_by_stem, translate_by_inflection])
@pytest.mark.parametrize("word", ["", "s", "zebra", "thes", "s" * 10_000], ids=len)
def test_word_without_a_known_content_stem_has_no_candidates(method, word):
    assert method(word, FakeOovResources("en-hi", {"the": "वह", "crow": "कौवा"})) == []
