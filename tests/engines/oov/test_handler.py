"""End-to-end tests of the OOV methods, on model-written examples."""

import random
import unicodedata
from dataclasses import replace
from itertools import permutations

import pytest
import regex

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.engines.phrase_based.oov import resources
from tarjuma.engines.phrase_based.oov.methods import CASCADE, OOV_METHODS, REPLACE, OovSettings
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language
from tarjuma.translation.translator import Translator

URDU_ENGLISH = [
    ("دفتر", "office"),
    ("آج", "today"),
    ("اعلان", "announcement"),
    ("جنگ", "war"),
    ("کتاب", "book"),
    ("کرسیاں", "chairs"),
    ("لائبریری", "library"),
    ("دفتر آج", "office today"),
    ("اور", "and"),
    ("رنگ", "colour"),
    ("گھر", "house"),
] * 12
ENGLISH_TEXT = ["books", "chair", "announcement of war", "BBC"] * 12
CASE_BY_METHOD = {
    "segmentation": ("دفترآج", "office today"),
    "diacritics": ("کِتاب", "book"),
    "izafat": ("اعلانِ جنگ", "announcement of war"),
    "stemming": ("کتابوں", "books"),
    "inflection": ("کرسی", "chair"),
    "spelling": ("لائبریڑی", "library"),
    "acronym": ("بیبیسی", "bbc"),
    "transliteration": ("لاہور", "lahore"),
}


@pytest.fixture(scope="module")
def small_translator(tmp_path_factory):
    path = tmp_path_factory.mktemp("mono") / "text"
    path.write_text("\n".join(ENGLISH_TEXT), encoding="utf-8")
    return tarjuma.train(URDU_ENGLISH, "ur", "en", mono=path, without="lexicon")


def get_origins(explanation):
    """Return the origins of the spans of `explanation` and of their alternatives."""
    return {option.origin for span in explanation.spans for option in (span, *span.alternatives)}


def with_oov_settings(translator, methods):
    return Translator(PhraseBasedEngine(translator.engine.model.with_oov_methods(methods)))


@pytest.mark.parametrize("method", CASE_BY_METHOD)
def test_method_reports_its_origin_and_can_be_disabled(small_translator, method):
    text, expected = CASE_BY_METHOD[method]
    explanation = small_translator.explain(text)
    assert explanation.translation.lower() == expected
    assert {span.origin for span in explanation.spans} == {method}
    assert method not in get_origins(small_translator.explain(text, without=method))
    assert small_translator.explain(text) == explanation


def test_builtin_lexicon_reports_its_origin_and_can_be_disabled():
    assert {*CASE_BY_METHOD, "lexicon"} == set(OOV_METHODS)
    rows = [("water", "ਪਾਣੀ"), ("tea", "ਚਾਹ")]
    translator = tarjuma.train(rows, "en", "pa")
    assert [span.origin for span in translator.explain("absence").spans] == ["lexicon"]
    assert "lexicon" not in get_origins(translator.explain("absence", without="lexicon"))
    corpus_only = tarjuma.train(rows, "en", "pa", builtin=False)
    assert "lexicon" not in get_origins(corpus_only.explain("absence"))


def test_in_vocabulary_match_outranks_transliteration(small_translator):
    outputs = small_translator.translate(["اوررنگ", "گ\u0647ر", "دَفْتَر"])
    assert [output.lower() for output in outputs] == ["and colour", "house", "office"]


def test_oov_words_are_copied_when_all_methods_are_disabled(small_translator):
    words = [text for text, _ in CASE_BY_METHOD.values() if " " not in text]
    assert small_translator.translate(words, without=OOV_METHODS) == words


def test_method_disabled_in_training_stays_disabled(tmp_path):
    tarjuma.train(URDU_ENGLISH, "ur", "en", without="transliteration").save(tmp_path / "model")
    assert tarjuma.translate("گرپریت", tmp_path / "model") == "گرپریت"
    with pytest.raises(tarjuma.TarjumaError, match="`without` must be one of"):
        tarjuma.train(URDU_ENGLISH, "ur", "en", without="magic")
    with pytest.raises(tarjuma.TarjumaError, match="`without` must be one of"):
        tarjuma.translate("لاہور", tmp_path / "model", without="magic")


def test_transliteration_uses_rules_without_builtin_resources(monkeypatch):
    for loader in (
        resources.load_builtin_transliterator,
        resources.load_builtin_frequencies,
        resources.load_builtin_lexicon,
    ):
        monkeypatch.delattr(resources, loader.__name__)
    translator = tarjuma.train(URDU_ENGLISH, "ur", "en", builtin=False)
    assert regex.fullmatch("[A-Za-z]+", translator.translate("لاہور"))


def test_cascade_uses_the_first_method_and_replace_only_transliterates(small_translator):
    cascade_translator = with_oov_settings(
        small_translator, replace(small_translator.engine.model.oov_methods, strategy=CASCADE)
    )
    (span,) = cascade_translator.explain("کتابوں").spans
    assert (span.origin, span.alternatives) == ("stemming", [])
    replace_translator = with_oov_settings(
        small_translator, OovSettings(("transliteration",), REPLACE)
    )
    assert get_origins(replace_translator.explain("کتابوں")) == {"transliteration"}


@pytest.mark.parametrize(
    ("source", "target"),
    [pair for pair in permutations(["en", "hi", "ur", "pa", "bn"], 2) if pair[0] != "en"],
)
def test_output_has_no_source_script(trained, source, target):
    script, rng = rf"\p{{{get_language(source).script}}}", random.Random(source + target)
    block = "".join(map(chr, [*range(0x621, 0x6D4), *range(0x900, 0xA76)]))
    letters = regex.findall(rf"(?=\p{{L}}){script}", block)
    diacritics = regex.findall(rf"(?=\p{{M}})\p{{scx={get_language(source).script}}}", block)
    lines = []
    for line in read_lines(EXAMPLE_DIRECTORY / f"dev.{source}"):
        words = line.split()
        for size in (0, 2, 6):
            word = "".join([rng.choice(letters), *rng.choices(letters + diacritics, k=size)])
            words.insert(rng.randrange(len(words)), unicodedata.normalize("NFC", word))
        lines.append(" ".join(words))
    output = "\n".join(trained(source, target).translate(lines))
    assert regex.findall(rf"(?:(?=[\p{{L}}\p{{M}}]){script})+", output) == []


@pytest.mark.parametrize(
    ("source", "target", "line", "word"),
    [
        ("en", "hi", "The office in {} is closed.", "भुवनेश्वर"),
        ("ur", "en", "{} دفتر آج بند ہے۔", "McKinsey"),
        ("ur", "hi", "{} دفتر آج بند ہے۔", "भुवनेश्वर"),
        ("hi", "pa", "{} कार्यालय आज बंद है।", "ਬਠਿੰਡਾ"),
    ],
)
def test_text_in_the_target_script_is_copied(trained, source, target, line, word):
    assert word in trained(source, target).translate(line.format(word))


@pytest.mark.parametrize(
    ("source", "target", "line", "expected"),
    [
        ("en", "hi", "The QZX office is closed.", "क्यूजेडएक्स"),
        ("en", "hi", "The Q.Z.X. office is closed.", "क्यूजेडएक्स"),
        ("en", "hi", "The NDRF office is closed.", "एनडीआरएफ"),
        ("hi", "en", "एनडीआरएफ कार्यालय बंद है।", "NDRF"),
        ("hi", "en", "केजेपी कार्यालय बंद है।", "KJP"),
    ],
)
def test_acronym_is_converted_to_and_from_letter_names(trained, source, target, line, expected):
    """Neither the corpus nor the lexicon has these acronyms, so no other method applies."""
    translator = trained(source, target)
    spans = translator.explain(line).spans
    assert [span.target for span in spans if span.origin == "acronym"] == [expected]
    assert expected not in translator.translate(line, without="acronym")


def test_name_of_in_vocabulary_words_is_transliterated():
    words = [("apple", "सेब"), ("computer", "संगणक")] * 3
    corpus, dev = EXAMPLE_DIRECTORY / "train", EXAMPLE_DIRECTORY / "dev"
    translator = tarjuma.train(corpus, "en", "hi", dev=dev, dictionary=words, without="lexicon")
    spans = translator.explain("The office of Apple Computer is closed.").spans
    transliterated_words = {span.source for span in spans if span.origin == "transliteration"}
    assert transliterated_words == {"Apple", "Computer"}
    for line in ("The apple is good.", "Apple is good.", "The Apple Is Good"):
        assert "सेब" in translator.translate(line)


def test_rare_words_are_transliterated_only_between_related_languages():
    for target, word, expected in [("pa", "ਵਿਦਿਆਲਾ", True), ("en", "academy", False)]:
        translator = tarjuma.train([("مدرسہ", word)], "ur", target, without="lexicon")
        assert ("transliteration" in get_origins(translator.explain("مدرسہ"))) == expected


def test_oov_candidates_are_independent_of_batch_and_cache(trained):
    lines = ["The Zebra offices are closed.", "Zebra is closed.", "The zebra BBC is bbc."]
    model = trained("en", "pa").engine.model  # each copy of it has empty caches
    expected = [Translator(PhraseBasedEngine(replace(model))).translate(line) for line in lines]
    assert trained("en", "pa").translate(lines * 2) == expected * 2


def test_brackets_are_preserved_despite_unbalanced_training_pairs():
    pairs = [("tea", "(चाय"), ("tea", "चाय"), ("(hot", "गरम"), ("hot", "गरम"), ("milk", "दूध)")]
    pairs += [("(cold) water", "(ठंडा) पानी"), ("cold water", "ठंडा (पानी)")]
    translator = tarjuma.train(pairs * 3, "en", "hi")
    for line in ("tea milk", "(hot tea) [cold water]", "milk (tea [hot] zebra)", "cold water"):
        for candidate in translator.nbest(line, 20):
            assert regex.findall(r"[][()]", candidate.text) == regex.findall(r"[][()]", line)


def test_bracketed_words_stay_inside_the_brackets(trained):
    output = trained("en", "hi").translate("- The office (library) is closed.")
    assert "(पुस्तकालय)" in output


@pytest.mark.parametrize("marker", ["1. ", "12) ", "a) ", "(iv) ", "- ", "• ", "  * "])
def test_list_marker_stays_line_initial(trained, marker):
    translator = trained("en", "hi")
    for line in ("The office is closed.", "The office (library) is closed."):
        assert translator.translate(marker + line) == marker + translator.translate(line)


def test_words_are_not_reordered_across_a_colon(trained):
    for candidate in trained("en", "hi").nbest("The price of the ticket: 50 rupees", 20):
        label, value = candidate.text.split(": ")
        assert "50" in value and "टिकट" not in value and "रुपये" not in label


def test_lexicon_translates_clitics(trained):
    spans = trained("en", "pa").explain("We’re at the zebra's door.").spans
    assert [span.origin for span in spans if span.source in ("’re", "'s")] == ["lexicon"] * 2
