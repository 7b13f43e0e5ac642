"""A joint-sequence transliteration model (Bisani and Ney 2008) with neural rescoring.

A graphone n-gram model generates an n-best list, which the context network rescores.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.transliteration.context_network import (
    CharacterContextNetwork,
    build_graphone_table,
    get_weight_shapes,
    score_sequences,
    train_network,
)
from tarjuma.linguistics.transliteration.graphones import (
    MAX_WORD_LENGTH,
    TransliterationPair,
    extract_graphones,
    unpack_chunks,
)
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    encode_code_points,
    find_sorted,
)
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.storage import model_file
from tarjuma.smt.decoder.beam_search import (
    PATH_FEATURES,
    Decoder,
    DecoderBatch,
    DecoderSettings,
    LanguageModelFeature,
)
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.lm.sorted_ngrams import SortedNgrams
from tarjuma.text.vocabulary import RESERVED_FORMS
lazy from tarjuma.smt.lm.kneser_ney import estimate_ngrams

_FIRST_GRAPHONE_ID = len(RESERVED_FORMS)  # lower ids are reserved by the n-gram model
_MAX_OPTIONS_PER_LETTER = 20
_DECODER_WEIGHTS = dict.fromkeys(PATH_FEATURES, 0.0) | {"units": 1.0}
_NGRAM_WEIGHT, _NETWORK_WEIGHT, _LENGTH_BONUS = 0.4, 0.5, 0.12
_QUANTIZATION_SCALE = 64  # a stored int8 weight is the network's weight times this


class TransliterationNbest(NamedTuple):
    """N-best lists for a batch of words. A text may recur with different graphone sequences."""

    word_indices: Array  # int32, non-decreasing: the input word of each candidate
    texts: list[str]
    scores: Array  # log probabilities, up to an additive constant per word


class CharacterModel:
    """Always constructed from its serialized arrays in `store`, so that saving is lossless."""

    def __init__(self, store: model_file.ArrayStore) -> None:
        self.arrays: Mapping[str, Array] = store.arrays
        letters, chunks = store.get_array("letters", np.int32), store.get_array("chunks", np.int64)
        weights = [store.get_array(name, np.int8, 2) for name in CharacterContextNetwork._fields]
        component_name = "a character model"
        model_file.check_invariant(len(letters) == len(chunks) > _FIRST_GRAPHONE_ID, component_name)
        model_file.check_sorted(letters, component_name)
        self._table = build_graphone_table(letters, chunks)
        shapes = get_weight_shapes(self._table, max(weights[0].shape[1], 1))
        model_file.check_invariant(
            tuple(array.shape for array in weights) == shapes, component_name
        )
        self._network = CharacterContextNetwork(
            *(array / np.float32(_QUANTIZATION_SCALE) for array in weights)
        )
        ngrams = SortedNgrams.from_quantized_arrays(
            store.get_component("ngrams"), len(letters)
        ).to_model(len(letters))
        self._ngrams = LanguageModelFeature(
            "units", ngrams, np.arange(len(letters), dtype=np.int32)
        )
        self._chunk_letters = unpack_chunks(chunks)
        for characters in (letters, self._chunk_letters.values):
            model_file.check_bounds(characters, 0, sys.maxunicode + 1, component_name)
        self._alphabet, self._options = _build_options(letters, ngrams.unigrams["log_probability"])
        self._letter_set = frozenset(map(chr, self._alphabet.tolist()))

    @classmethod
    def train(
        cls,
        pairs: Sequence[TransliterationPair],
        executor: Executor,
        order: int = 6,
        min_count: int = 1,
    ) -> CharacterModel | None:
        """Train on word `pairs`, or return None if none of them is a transliteration.

        `order` and `min_count` are those of the graphone n-gram model.
        """
        if not pairs or not (corpus := extract_graphones(pairs, executor)):
            return None
        letters, chunks = (np.pad(array, (_FIRST_GRAPHONE_ID, 0)) for array in corpus[:2])
        sequences = Ragged(corpus.sequences.values + _FIRST_GRAPHONE_ID, corpus.sequences.offsets)

        def build_ngram_arrays() -> dict[str, Array]:
            return model_file.prefix_array_names(
                "ngrams", estimate_ngrams(sequences, order, min_count)[0].to_quantized_arrays()
            )

        def build_network_arrays() -> dict[str, Array]:
            network = train_network(build_graphone_table(letters, chunks), sequences)
            return dict(zip(network._fields, map(_quantize_weights, network), strict=True))

        arrays = {"letters": letters, "chunks": chunks}
        for component in executor.map(
            lambda task: task(), [build_ngram_arrays, build_network_arrays]
        ):
            arrays |= component
        return cls(model_file.ArrayStore(arrays))

    def can_transliterate(self, word: str) -> bool:
        """Return whether `word` has 1 to MAX_WORD_LENGTH letters, all in the model's alphabet."""
        return 0 < len(word) <= MAX_WORD_LENGTH and self._letter_set.issuperset(word)

    def transliterate(self, words: Sequence[str], nbest_size: int) -> TransliterationNbest:
        """Return up to `nbest_size` candidates for each of `words`.

        `can_transliterate` must be true for every word.
        """
        letters = encode_code_points(words)
        positions = np.arange(len(letters.values))
        option_groups = find_sorted(self._alphabet, letters.values)
        spans = np.stack([positions, positions + 1, option_groups], 1)
        no_flags = np.zeros(len(positions), bool)
        batch = DecoderBatch(
            letters.offsets, replace(self._options, spans=spans), no_flags, no_flags, no_flags
        )
        settings = DecoderSettings(
            beam=min(max(6, nbest_size // 2), 500), distortion_limit=0, margin=10.0
        )
        derivations = Decoder([self._ngrams], _DECODER_WEIGHTS, settings).decode_batch(
            batch, nbest_size
        )
        sequences = derivations.get_target_ids(batch.options)
        target_letters = sequences.expand_values(self._chunk_letters)
        joined_text = target_letters.values.tobytes().decode("utf-32-le", "surrogatepass")
        texts = [joined_text[start:end] for start, end in pairwise(target_letters.offsets.tolist())]
        scores = _NGRAM_WEIGHT * derivations.scores + _LENGTH_BONUS * target_letters.lengths
        scores += _NETWORK_WEIGHT * score_sequences(
            self._network, self._table, sequences, derivations.sentence_indices
        )
        return TransliterationNbest(derivations.sentence_indices, texts, scores)


def _quantize_weights(weights: Array) -> Array:
    quantized: Array = np.clip(np.rint(weights * _QUANTIZATION_SCALE), -127, 127).astype(np.int8)
    return quantized


def _build_options(
    letters: Array, log_probabilities: Array
) -> tuple[Array, TranslationOptionBatch]:
    """Return the sorted alphabet, and for each letter an option group of its best graphones.

    `letters` and `log_probabilities` are indexed by graphone id.
    """
    ids = np.lexsort((-log_probabilities, letters))[_FIRST_GRAPHONE_ID:]
    alphabet, group_starts, sizes = np.unique(letters[ids], return_index=True, return_counts=True)
    sizes = np.minimum(sizes, _MAX_OPTIONS_PER_LETTER)
    ids = ids[concatenate_ranges(group_starts, sizes)].astype(np.int32)
    return alphabet, TranslationOptionBatch(
        spans=np.zeros((0, 3), np.int64),
        group_offsets=compute_offsets(sizes),
        targets=Ragged(ids, np.arange(len(ids) + 1)),
        link_masks=np.zeros(len(ids), np.uint16),
        feature_names=(),
        features=np.zeros((len(ids), 0), np.float32),
        reordering=np.zeros((len(ids), 6), np.float32),
        origins=np.zeros(len(alphabet), object),
    )
