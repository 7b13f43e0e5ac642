import pytest

from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.linguistics.morphology.features import SLOT_BY_TAG, VERB_TAGS
from tarjuma.text.language import get_language, list_language_codes, load_data_table
from tarjuma.text.tokenizer import get_tokenizer

URDU_PLURALS = [
    ("رنگوں", "رنگ"),
    ("میلے", "میلا"),
    ("کویوں", "کوی"),
    ("چاچاؤں", "چاچا"),
    ("کوٹیاں", "کوٹی"),
    ("ڈھالیں", "ڈھال"),
    ("مالائیں", "مالا"),
]


@pytest.mark.parametrize(
    ("code", "word", "stem", "tag"),
    [
        *(("ur", word, stem, "plural") for word, stem in URDU_PLURALS),
        ("en", "cities", "city", "plural"),
        ("en", "stopped", "stop", "past"),
        ("en", "went", "go", "past"),
        ("en", "happily", "happy", "adverb"),
        ("hi", "नदियों", "नदी", "plural"),
        ("hi", "खाएगा", "खा", "future"),
        ("pa", "ਘੋੜਿਆਂ", "ਘੋੜਾ", "plural"),
        ("pa", "ਬਣਾਉਂਦਾ", "ਬਣਾ", "present"),
        ("pnb", "کتاباں", "کتاب", "plural"),
        ("bn", "নদীতে", "নদী", "locative"),
    ],
)
def test_rules_analyze_and_generate_a_form(code, word, stem, tag):
    affixes = get_affix_rules(get_language(code))
    analyses = [
        (analysis.stem, [form.tag for form in analysis.forms])
        for analysis in affixes.analyze_suffixes(word)
    ]
    assert (stem, [tag]) in analyses
    assert word in [rule.attach(stem) for rule in affixes.get_rules(stem) if rule.form.tag == tag]


def test_multiple_suffixes_are_listed_innermost_first():
    analyses = get_affix_rules(get_language("bn")).analyze_suffixes("কাকগুলোকেও")
    tags = [[form.tag for form in forms] for stem, forms, _ in analyses if stem == "কাক"]
    assert tags == [["plural", "objective", "also"]]


def test_conditions_and_irregular_forms_limit_the_rules():
    affixes = get_affix_rules(get_language("en"))
    assert "daies" not in [rule.attach("day") for rule in affixes.get_rules("day")]
    assert "goed" not in [rule.attach("go") for rule in affixes.get_rules("go")]
    assert "undergo" not in [analysis.stem for analysis in affixes.analyze_suffixes("underwent")]


@pytest.mark.parametrize("word", ["", "s", "books"])
def test_a_language_without_data_has_no_affixes(word):
    affixes = get_affix_rules(get_language("fr"))
    assert affixes.analyze_suffixes(word) == [(word, (), 0.0)]
    assert affixes.analyze_prefixes(word) == affixes.get_rules(word) == []


@pytest.mark.parametrize("code", list_language_codes())
def test_morphology_data_uses_known_tags_and_normalized_forms(code):
    data = load_data_table(get_language(code), "morphology.toml")
    rows = data["endings"] | data["prefixes"]
    assert {name.split()[0] for name in (*rows, *data["patterns"])} <= SLOT_BY_TAG.keys()
    assert data["verb_sign"] in VERB_TAGS
    assert all(0 < probability <= 1 for probability, _ in rows.values())
    patterns = [pattern for row in data["patterns"].values() for pattern in row]
    assert all(pattern.split().count("_") == 1 for pattern in patterns)
    texts = [data["function_words"], *patterns, *(rules for _, rules in rows.values())]
    words = [word.lstrip("CV") for text in texts for word in text.split()]
    normalize = get_tokenizer(get_language(code)).normalizer.normalize
    assert [word for word in words if normalize(word) != word] == []
