"""The tables and weights of a phrase-based model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tarjuma.engines.phrase_based.components import CHANNEL_MODEL, OPERATION_MODEL, ModelComponents
from tarjuma.engines.phrase_based.default_weights import LANGUAGE_MODEL
from tarjuma.engines.phrase_based.fidelity.option_filter import OptionFilter
from tarjuma.engines.phrase_based.oov.handler import OovHandler
from tarjuma.engines.phrase_based.oov.methods import NO_OOV_METHODS, OovSettings
from tarjuma.engines.phrase_based.oov.model import OovModel
from tarjuma.engines.phrase_based.oov.resources import ModelOovResources
from tarjuma.linguistics.lexicon.table import Lexicon
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE, load_builtin_lm
from tarjuma.smt.decoder.beam_search import Decoder, DecoderSettings, LanguageModelFeature
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.phrases.table import PhraseTable
from tarjuma.smt.word_decoder.decoder import WordDecoder
from tarjuma.text.language import Language
from tarjuma.text.truecaser import Truecaser
from tarjuma.text.vocabulary import Vocabulary


def _is_default_preset(training: Mapping[str, Any]) -> bool:
    """A built-in model has no settings, and a pivoted one has the records of its two models."""
    preset = training.get("settings", {}).get("preset", "default")
    is_default = preset == "default" and "imported" not in training
    return is_default and all(map(_is_default_preset, training.get("models", ())))


@dataclass(frozen=True)
class PhraseBasedModel:
    """What Moses keeps for a system, plus optional `components` and OOV handling."""

    source: Language
    target: Language
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    truecaser: Truecaser
    table: PhraseTable
    language_model: NgramModel
    weights: Mapping[str, float]
    search: DecoderSettings
    training: Mapping[str, Any]  # the settings, data sizes and scores that `info` shows
    builtin: bool  # whether OOV handling may use the built-in lexicon, character models and counts
    components: ModelComponents = field(default_factory=ModelComponents)
    oov: OovModel | None = None

    @cached_property
    def preserves_meaning(self) -> bool:
        """False for the papers' baselines: the other presets, and imported systems."""
        return _is_default_preset(self.training) and self.oov is not None

    @property
    def oov_methods(self) -> OovSettings:
        """The enabled OOV methods."""
        return self.oov.methods if self.oov else NO_OOV_METHODS

    def with_oov_methods(self, methods: OovSettings) -> PhraseBasedModel:
        """Return a copy that uses `methods`. A model without OOV handling is returned as it is."""
        return replace(self, oov=self.oov._replace(methods=methods)) if self.oov else self

    @cached_property
    def decoder(self) -> Decoder:
        """The decoder over this model's n-gram models, weights and search settings."""
        word_ids = np.arange(len(self.target_vocabulary), dtype=np.int32)
        models = [LanguageModelFeature(LANGUAGE_MODEL, self.language_model, word_ids)]
        if channel := self.components.get(CHANNEL_MODEL):
            return WordDecoder(models, self.weights, self.search, channel=channel)
        if BUILTIN_LM_FEATURE in self.weights and (
            builtin_lm := load_builtin_lm(self.target, self.target_vocabulary.normalized_forms)
        ):
            models = [*models, builtin_lm] if self.weights[LANGUAGE_MODEL] else [builtin_lm]
        models += self.components.create_sequence_models(word_ids)
        operations = self.components.get(OPERATION_MODEL)
        return Decoder(models, self.weights, self.search, operations and operations.ngrams)

    @cached_property
    def oov_handler(self) -> OovHandler | None:
        """The generator of options for OOV words, or None without OOV handling."""
        if not self.oov:
            return None
        resources = ModelOovResources(
            (self.source, self.target),
            (self.source_vocabulary, self.target_vocabulary),
            self.table,
            self.oov.statistics,
            self.oov.methods,
            self.builtin,
            self.preserves_meaning,
        )
        return OovHandler(resources, self.oov.methods)

    @cached_property
    def option_filter(self) -> OptionFilter:
        """The filter of bad phrase table entries, which caches properties of the vocabularies."""
        vocabularies = self.source_vocabulary, self.target_vocabulary
        return OptionFilter((self.source, self.target), vocabularies)

    @property
    def lexicon(self) -> Lexicon | None:
        """The built-in lexicon, if the model uses it."""
        return self.oov_handler.resources.lexicon if self.oov_handler else None
