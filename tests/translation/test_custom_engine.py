"""The pipeline, the memory, documents and model files, with an engine that is not phrase-based."""

from dataclasses import dataclass

import pytest

import tarjuma
from tarjuma.engines import loading
from tarjuma.engines.base import Hypothesis, TranslationEngine
from tarjuma.linguistics.terminology import TermToken
from tarjuma.text.language import get_language

WORDS = {"red": "लाल", "tea": "चाय", "hot": "गरम"}


@dataclass(frozen=True)
class ReversingEngine(TranslationEngine):
    """Translates word for word and reverses the order, keeping the final full stop."""

    source = get_language("en")
    target = get_language("hi")

    def translate_batch(self, segments, nbest_size, detail):
        return [[Hypothesis(self.translate_tokens(segment.tokens))] for segment in segments]

    def translate_tokens(self, tokens):
        words = [
            token.term[1]
            if isinstance(token, TermToken)
            else WORDS.get(token.normalized_form, token.text)
            for token in tokens[-2::-1]
        ]
        return " ".join(words) + "।"

    def align_words(self, source_tokens, target_tokens):
        word_count = len(source_tokens) - 1
        return [(index, word_count - 1 - index) for index in range(word_count)]

    def describe(self):
        return {"format": 2, "kind": "reversing", "source": "en", "target": "hi"}

    def to_arrays(self):
        return {}


@pytest.fixture
def translator():
    return tarjuma.Translator(ReversingEngine())


def test_segments_are_joined_with_the_source_whitespace(translator):
    assert translator.translate("  Red tea. Hot tea.\n\n42") == "  चाय लाल। चाय गरम।\n\n42"


def test_tags_are_projected_through_align_words(translator):
    html = tarjuma.translate_html("<p><b>Red</b> hot tea.</p>", translator)
    assert html == "<p>चाय गरम <b>लाल</b>।</p>"


def test_glossary_terms_reach_the_engine(translator):
    assert translator.translate("Red tea.", glossary=[("tea", "काढ़ा")]) == "काढ़ा लाल।"


def test_unsupported_option_is_rejected_by_name(translator):
    with pytest.raises(tarjuma.TarjumaError, match="does not support `beam`"):
        translator.translate("Red tea.", beam=3)


def test_registered_engine_loads_with_its_corrections(translator, tmp_path, monkeypatch):
    monkeypatch.setitem(loading.ENGINE_LOADERS, "reversing", lambda *_: ReversingEngine())
    translator.learn("Hot tea.", "गरमागरम चाय।")
    translator.save(tmp_path / "model")
    loaded = tarjuma.load(tmp_path / "model")
    assert loaded.translate("Red tea. Hot tea.") == "चाय लाल। गरमागरम चाय।"
