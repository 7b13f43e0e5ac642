"""The lexicon's data files, their inflected forms, and the cache of compiled tables."""

import unicodedata

import numpy as np
import pytest

from tarjuma.linguistics.lexicon import entries
from tarjuma.linguistics.lexicon.compiler import compile_lexicon
from tarjuma.linguistics.lexicon.table import Lexicon, load_builtin_lexicon
from tarjuma.linguistics.morphology.paradigms import Paradigms, compute_slot_agreement
from tarjuma.runtime.jit import decorators
from tarjuma.runtime.storage import array_cache, model_file
from tarjuma.text.language import get_language
from tarjuma.text.scripts import has_script_letters

ROWS = """\
noun|room|कमरा:ma|کمرہ:ma|ਕਮਰਾ:ma|ঘর|
noun|child (children)|बच्चा:ma / बालक:m|بچہ:ma|ਬੱਚਾ:ma|শিশু|
noun|scientist|वैज्ञानिक:m|سائنس دان:m|ਵਿਗਿਆਨੀ:m|বিজ্ঞানী|
verb|give up (gave up, given up)|छोड़ देना|چھوڑ دینا|ਛੱਡ ਦੇਣਾ||
name|lahore|लाहौर:m|لاہور:m|ਲਾਹੌਰ:m|লাহোর|
det|the|-|-|-|-|
adv|hence|अतः||||
"""


@pytest.fixture
def make_lexicon(monkeypatch, tmp_path):
    (tmp_path / "rows.tsv").write_text(ROWS.replace("|", "\t"), "utf-8")
    monkeypatch.setattr(entries, "list_lexicon_files", lambda: [tmp_path / "rows.tsv"])

    def compile_test_rows(source, target):
        source, target = get_language(source), get_language(target)
        return Lexicon(model_file.ArrayStore(compile_lexicon(source, target)), source)

    return compile_test_rows


def translate_phrase(lexicon: Lexicon, phrase):
    return [" ".join(candidate.words) for candidate in lexicon.get_translations(phrase.split(), 3)]


def test_every_cell_has_the_expected_script_and_a_known_class():
    rows = list(entries.iter_rows())
    assert len(rows) > 4000
    for code in entries.LANGUAGE_CODES:
        cell_language = get_language(code)
        for row in rows:
            assert unicodedata.is_normalized("NFC", row[code]), row
            for lemma in entries.parse_lemmas(row, code):
                assert has_script_letters(lemma.text, cell_language), row
                assert lemma.inflection_class in (row["pos"], "m", "ma", "f", "a"), row


@pytest.mark.parametrize(
    ("code", "lemma", "inflection_class", "slot", "form"),
    [
        ("hi", "लड़की", "f", "plural oblique", "लड़कियों"),
        ("hi", "काम करना", "verb", "perfective singular feminine", "काम की"),
        ("ur", "کمرہ", "ma", "singular oblique", "کمرے"),
        ("ur", "جانا", "verb", "future plural masculine", "جائیں گے"),
        ("pa", "ਚੰਗਾ", "a", "plural feminine", "ਚੰਗੀਆਂ"),
        ("pa", "ਆਉਣਾ", "verb", "habitual singular masculine", "ਆਉਂਦਾ"),
        ("bn", "রাখা", "verb", "conjunctive", "রেখে"),
        ("en", "carry out", "verb", "perfective", "carried out"),
    ],
)
def test_lemma_inflects_by_its_class(code, lemma, inflection_class, slot, form):
    before, forms, after = Paradigms(get_language(code), get_language(code)).generate_forms(
        lemma, inflection_class
    )
    assert before + next(iter(forms[slot])) + after == form


def test_slots_agree_only_if_one_includes_the_other():
    assert (
        compute_slot_agreement("plural", "plural oblique")
        > 0
        == compute_slot_agreement("singular", "plural oblique")
    )


def test_translation_preserves_inflection(make_lexicon):
    hindi, english = make_lexicon("hi", "pa"), make_lexicon("en", "hi")
    assert translate_phrase(hindi, "कमरों") == ["ਕਮਰਿਆਂ"] and translate_phrase(hindi, "बालकों") == [
        "ਬੱਚਿਆਂ"
    ]
    assert translate_phrase(hindi, "छोड़ देगी") == ["ਛੱਡ ਦੇਵੇਗੀ"]
    assert (
        translate_phrase(english, "children")[0] == "बच्चे"
        and translate_phrase(english, "childs") == []
    )
    assert translate_phrase(english, "gave up")[0] == "छोड़ दिया"


def test_compound_matches_with_or_without_a_space(make_lexicon):
    urdu = make_lexicon("ur", "hi")
    assert (
        translate_phrase(urdu, "سائنس دانوں")
        == translate_phrase(urdu, "سائنسدانوں")
        == ["वैज्ञानिकों"]
    )


def test_names_are_capitalized_and_only_null_cells_make_words_deletable(make_lexicon):
    assert "Lahore" in make_lexicon("ur", "en").target_words
    lexicon = make_lexicon("en", "ur")
    assert np.array(lexicon.source_words.normalized_forms)[lexicon.is_deletable].tolist() == ["the"]


def test_a_language_without_a_column_has_no_lexicon():
    assert load_builtin_lexicon(get_language("en"), get_language("fr")) is None


def test_array_cache_is_rebuilt_after_source_change_or_corruption(monkeypatch, tmp_path):
    monkeypatch.setattr(decorators, "get_cache_directory", lambda: tmp_path)
    source, build_inputs = tmp_path / "source", []

    def load_cached():
        def build_arrays():
            build_inputs.append(source.read_bytes())
            return {"bytes": np.frombuffer(build_inputs[-1], np.uint8)}

        return array_cache.load_cached_arrays(
            "test", [source], build_arrays, lambda store: store.get_strings("bytes")
        )

    source.write_bytes(b"one")
    assert load_cached() == load_cached() == ["one"] and len(build_inputs) == 1
    (entry,) = tmp_path.glob("test-*")
    entry.write_bytes(entry.read_bytes()[:-1] + b"x")
    assert load_cached() == ["one"]
    source.write_bytes(b"two")
    assert load_cached() == ["two"] and len(build_inputs) == 3
