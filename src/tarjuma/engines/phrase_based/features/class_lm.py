"""A class-based language model, in which a rare or OOV word has the class of its suffix."""

from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.syntax.token_features import SUFFIX_BUCKET_COUNT, hash_suffixes
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.storage import model_file
from tarjuma.smt.decoder.beam_search import LanguageModelFeature
from tarjuma.smt.lm.model import NgramModel
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID, Vocabulary
lazy from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
lazy from tarjuma.smt.lm.word_classes import cluster_words

CLASS_LM_FEATURE = "class_model"

_CLASS_COUNT, _NGRAM_ORDER = 200, 6
_MAX_RARE_WORD_COUNT = 3


class ClassLanguageModel(NamedTuple):
    """An n-gram model over class symbols, and the maps from target words to those symbols."""

    symbol_by_word: Array  # int32[target vocabulary]
    symbol_by_suffix: Array  # int32[SUFFIX_BUCKET_COUNT]
    ngrams: NgramModel

    @classmethod
    def train(
        cls,
        sentences: Ragged,
        vocabulary: Vocabulary,
        executor: Executor | None = None,
        compact: bool = False,
    ) -> ClassLanguageModel:
        """Cluster the words of `sentences`, IDs in `vocabulary`, and estimate the n-gram model."""
        size = len(vocabulary)
        is_rare = np.bincount(sentences.values, minlength=size) <= _MAX_RARE_WORD_COUNT
        # The clustered unit is the word itself, or the suffix bucket of a rare word.
        unit_ids = np.where(
            is_rare, size + hash_suffixes(vocabulary.normalized_forms), np.arange(size)
        )
        text = sentences.map_values(unit_ids.astype(np.int32))
        symbols = cluster_words(text, size + SUFFIX_BUCKET_COUNT, _CLASS_COUNT, executor) + len(
            RESERVED_FORMS
        )
        symbols[np.bincount(text.values, minlength=len(symbols)) == 0] = UNKNOWN_ID
        ngrams, _ = estimate_kneser_ney(
            text.map_values(symbols),
            len(RESERVED_FORMS) + _CLASS_COUNT,
            _NGRAM_ORDER,
            executor,
            compact,
        )
        return cls(symbols[unit_ids], symbols[size:], ngrams)

    def to_decoder_feature(self) -> LanguageModelFeature:
        """Return the model as a language model feature of the decoder."""
        return LanguageModelFeature(
            CLASS_LM_FEATURE,
            self.ngrams,
            self.symbol_by_word,
            lambda words: self.symbol_by_suffix[hash_suffixes(words)],
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store in a model file, by name."""
        return {
            "by_word": self.symbol_by_word,
            "by_ending": self.symbol_by_suffix,
            **self.ngrams.to_arrays(),
        }

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore, vocabulary_size: int) -> ClassLanguageModel:
        """Load the model from `store` and validate it against the target `vocabulary_size`."""
        tables = [store.get_array(name, np.int32) for name in ("by_word", "by_ending")]
        symbol_count, component_name = len(RESERVED_FORMS) + _CLASS_COUNT, "the class model"
        model_file.check_invariant(
            list(map(len, tables)) == [vocabulary_size, SUFFIX_BUCKET_COUNT], component_name
        )
        model_file.check_bounds(np.concatenate(tables), 0, symbol_count, component_name)
        return cls(tables[0], tables[1], NgramModel.from_arrays(store, symbol_count))
