"""A phrase-based model as the header and arrays of a model file (docs/architecture.md)."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from tarjuma.engines.phrase_based.compaction import is_compact, pack_ngram_models
from tarjuma.engines.phrase_based.components import ModelComponents, VocabularySizes
from tarjuma.engines.phrase_based.default_weights import (
    FORMAT_1_MISSING_WEIGHTS,
    INITIAL_OOV_WEIGHTS,
    LANGUAGE_MODEL,
)
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.methods import OovSettings
from tarjuma.engines.phrase_based.oov.model import OovModel
from tarjuma.engines.phrase_based.oov.word_statistics import WordStatistics
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.storage.model_file import (
    COMPRESSED,
    ArrayStore,
    check_invariant,
    pack_strings,
    prefix_array_names,
)
from tarjuma.runtime.storage.model_kinds import FORMAT_VERSION, TRANSLATOR
from tarjuma.smt.decoder.beam_search import PATH_FEATURES, DecoderSettings
from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.phrases.table import PhraseTable
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.truecaser import Truecaser
from tarjuma.text.vocabulary import Vocabulary

_MAX_WEIGHT = 1e6


def describe_model(model: PhraseBasedModel) -> dict[str, Any]:
    """Return the JSON header of the file of `model`."""
    return {
        "format": FORMAT_VERSION,
        "kind": TRANSLATOR,
        "source": model.source.code,
        "target": model.target.code,
        "training": dict(model.training),
        "methods": list(model.oov_methods.enabled),
        "builtin": model.builtin,
        "search": asdict(model.search),
        "weights": dict(sorted(model.weights.items())),
        **(COMPRESSED if is_compact(model) else {}),
    }


def serialize_model(model: PhraseBasedModel) -> dict[str, Array]:
    """Return the arrays of the file of `model`."""
    arrays = {
        "source_words": pack_strings(model.source_vocabulary.normalized_forms),
        "target_words": pack_strings(model.target_vocabulary.normalized_forms),
        **prefix_array_names("spelling", model.truecaser.to_arrays()),
        **prefix_array_names("table", model.table.to_arrays()),
        **prefix_array_names("language_model", model.language_model.to_arrays()),
        **prefix_array_names("facts", model.oov.statistics.to_arrays() if model.oov else {}),
        **model.components.to_arrays(),
    }
    return pack_ngram_models(arrays) if is_compact(model) else arrays


def deserialize_model(description: Mapping[str, Any], stored: ArrayStore) -> PhraseBasedModel:
    """Return the model with the header `description` and the arrays `stored`, validated."""
    source, target = get_language(description["source"]), get_language(description["target"])
    source_words = Vocabulary(stored.get_strings("source_words"), get_tokenizer(source).normalizer)
    target_words = Vocabulary(stored.get_strings("target_words"), get_tokenizer(target).normalizer)
    sizes = VocabularySizes(len(source_words), len(target_words))
    weights, oov = description["weights"], None
    if stored.get_component("facts").arrays:
        statistics = WordStatistics.from_arrays(
            stored.get_component("facts"), source, source_words, sizes.target
        )
        oov = OovModel(statistics, OovSettings(tuple(description["methods"])))
        weights = FORMAT_1_MISSING_WEIGHTS | weights
    components = ModelComponents.from_arrays(stored, sizes)
    table = PhraseTable.from_arrays(stored.get_component("table"), sizes.target)
    check_invariant(table.counts.shape == (len(table), 2), "the phrase table")
    feature_names = [*PATH_FEATURES, *table.feature_names, COPY, LANGUAGE_MODEL, *weights]
    feature_names += components.get_initial_weights()
    feature_names += INITIAL_OOV_WEIGHTS if oov else ()
    check_invariant(all(abs(weights[name]) < _MAX_WEIGHT for name in feature_names), "the weights")
    model = PhraseBasedModel(
        source=source,
        target=target,
        source_vocabulary=source_words,
        target_vocabulary=target_words,
        truecaser=Truecaser.from_arrays(stored.get_component("spelling"), sizes.target),
        table=table,
        language_model=NgramModel.from_arrays(stored.get_component("language_model"), sizes.target),
        weights=weights,
        search=DecoderSettings(**description["search"]),
        training=description["training"],
        builtin=description["builtin"],
        components=components,
        oov=oov,
    )
    _ = model.preserves_meaning  # reads the training record, so a malformed one fails on loading
    return model
