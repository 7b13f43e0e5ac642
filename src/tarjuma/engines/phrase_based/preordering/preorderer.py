"""Permutes source words into target order, with a model trained on the corpus' word alignment."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tarjuma.engines.phrase_based.preordering.btg_parser import find_best_order
from tarjuma.engines.phrase_based.preordering.network import (
    LANDMARK_COUNT,
    PairOrderInputs,
    PairOrderNetwork,
    get_weight_shapes,
    train_pair_order_network,
)
from tarjuma.linguistics.syntax.analysis import Syntax
from tarjuma.linguistics.syntax.chunker import CHUNK_TYPES, NAME_CONTINUATION, ROLES
from tarjuma.linguistics.syntax.token_features import (
    SUFFIX_BUCKET_COUNT,
    find_nearest_marked,
    find_neighbor_indices,
    hash_suffixes,
)
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import ADV, UPOS, VERB
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, set_read_only, shift_mask_right
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.quantization import round_to_step
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language
from tarjuma.text.vocabulary import LITERAL_ID, NUMBER_ID, UNKNOWN_ID
lazy from tarjuma.smt.lm.word_classes import cluster_words

MAX_PREORDERING_LENGTH = 100  # tokens that are parsed together; parsing time is cubic

_COMPONENT_NAME = "the pre-ordering model"
_CLASS_COUNT = 64
_QUANTIZATION_STEP = 1 / 32
_MAX_WORD_FEATURES = 20_000  # words with a feature for the token itself
_NEIGHBOR_WORD_FEATURES = 500  # words with a feature for the adjacent tokens
_SUFFIX_LENGTH = 3
_MAX_DISTANCE = 8  # from a sentence boundary in features, and between words in the swap rate
_MIN_SWAP_RATE = 0.02  # below this, the decoder is more accurate without pre-ordering
_MIN_TRAINING_TOKENS = 1000
_TOKENS_PER_SHARD = 20_000


def compute_target_ranks(
    sentences: Ragged, source_indices: Array, target_positions: Array, language: Language
) -> Array:
    """Return int32[tokens]: each token's rank in its sentence, by mean aligned target position.

    `source_indices` and `target_positions` give each link's source token and target position. An
    unaligned word follows its neighbor on the side where function words of `language` have heads.
    """
    token_count, rows = len(sentences.values), sentences.compute_row_indices()
    link_counts = np.bincount(source_indices, minlength=token_count)
    means = np.bincount(source_indices, target_positions, token_count) / np.maximum(link_counts, 1)
    heads = find_nearest_marked(
        link_counts > 0, rows, prefer_left=get_grammar(language).postpositions
    )
    ranks = np.empty(token_count, np.int32)
    order = np.lexsort((np.where(heads >= 0, means[heads], 0), rows))
    ranks[order] = np.arange(token_count) - sentences.offsets[rows]
    return ranks


def compute_swap_rate(ranks: Ragged) -> float:
    """Return the fraction of the word pairs up to _MAX_DISTANCE apart that `ranks` inverts."""
    rows, swap_count, pair_count = ranks.compute_row_indices(), 0, 1
    for distance in range(1, _MAX_DISTANCE + 1):
        same_row = rows[distance:] == rows[:-distance]
        swap_count += int((same_row & (ranks.values[distance:] < ranks.values[:-distance])).sum())
        pair_count += int(same_row.sum())
    return swap_count / pair_count


def _encode_boundaries(group_ids: Ragged) -> Array:
    """Return, per token, 1 if it is the first of its group, plus 2 if it is the last."""
    is_start = np.ones(len(group_ids.values) + 1, bool)
    is_start[1:-1] = group_ids.values[1:] != group_ids.values[:-1]
    is_start[group_ids.offsets] = True
    boundary_codes: Array = is_start[:-1] + 2 * is_start[1:]
    return boundary_codes


def _find_inseparable_tokens(text: EncodedText, word_ids: Array, syntax: Syntax | None) -> Array:
    """Return bool[tokens]: it is or follows a hyphen, or continues a name or an OOV sequence."""
    is_hyphen = np.array([form == "-" for form in text.normalized_forms])[text.form_ids.values]
    is_oov = word_ids == UNKNOWN_ID
    if syntax:
        is_oov &= (syntax.tags != VERB) & (syntax.tags != ADV)
    is_attached: Array = is_oov & shift_mask_right(
        is_oov | (word_ids == NUMBER_ID) | (word_ids == LITERAL_ID)
    )
    is_attached |= is_hyphen | shift_mask_right(is_hyphen)
    if syntax:
        is_attached |= syntax.structure.name_labels.values == NAME_CONTINUATION
    return is_attached


def _iter_feature_templates(
    text: EncodedText, word_ids: Array, classes: Array, syntax: Syntax | None
) -> Iterator[tuple[Array, int, range]]:
    """Yield (value per token, number of distinct values, token offsets at which it is read)."""
    window_1, window_3, window_5 = range(1), range(-1, 2), range(-2, 3)
    form_ids, offsets = text.form_ids
    indices, lengths = np.arange(len(form_ids)), text.form_ids.lengths
    yield np.where(word_ids < len(classes), word_ids, UNKNOWN_ID), len(classes), window_1
    yield (
        np.where(word_ids < _NEIGHBOR_WORD_FEATURES, word_ids, UNKNOWN_ID),
        _NEIGHBOR_WORD_FEATURES,
        range(-1, 2, 2),
    )
    yield (
        hash_suffixes(text.normalized_forms, _SUFFIX_LENGTH)[form_ids],
        SUFFIX_BUCKET_COUNT,
        window_1,
    )
    yield classes[np.where(word_ids < len(classes), word_ids, UNKNOWN_ID)], _CLASS_COUNT, window_5
    for boundary_distances in (
        indices - np.repeat(offsets[:-1], lengths),
        np.repeat(offsets[1:] - 1, lengths) - indices,
    ):
        yield np.minimum(boundary_distances, _MAX_DISTANCE), _MAX_DISTANCE + 1, window_1
    if syntax:
        tags, parse = syntax
        yield tags, len(UPOS), window_5
        yield (
            4 * parse.chunk_types.values + _encode_boundaries(parse.chunk_ids),
            4 * len(CHUNK_TYPES),
            window_3,
        )
        yield (
            4 * parse.roles.values + _encode_boundaries(parse.clause_ids),
            4 * len(ROLES),
            window_1,
        )


def _build_network_inputs(
    text: EncodedText, word_ids: Array, classes: Array, syntax: Syntax | None
) -> tuple[PairOrderInputs, int]:
    """Return the features and landmarks of the tokens, and the size of the feature space."""
    columns, feature_count, rows = [], 0, text.form_ids.compute_row_indices()
    # Outside the sentence, a neighbor's index is -1, which selects the padding value.
    get_neighbors = functools.cache(functools.partial(find_neighbor_indices, rows))
    for values, size, distances in _iter_feature_templates(text, word_ids, classes, syntax):
        padded_values = np.concatenate([values, [size]]).astype(np.int32)
        for distance in distances:
            columns.append(feature_count + padded_values[get_neighbors(distance)])
            feature_count += size + 1
    class_landmarks = len(UPOS) + classes[np.where(word_ids < len(classes), word_ids, UNKNOWN_ID)]
    word_landmarks = len(UPOS) + _CLASS_COUNT + word_ids
    landmarks = [
        syntax.tags if syntax else class_landmarks,
        np.where(word_landmarks < LANDMARK_COUNT, word_landmarks, class_landmarks),
    ]
    arrays = np.stack(columns, axis=1), np.stack(landmarks, axis=1).astype(np.uint8)
    return PairOrderInputs(text.form_ids.offsets, *arrays), feature_count


@dataclass(frozen=True)
class Preorderer:
    """The pre-ordering model.

    In its methods, `word_ids` has the IDs of the tokens of `text` in a vocabulary that is sorted by
    descending frequency, and `syntax` is the builtin tagger's analysis of `text`, if there is one.
    """

    network: PairOrderNetwork
    classes: Array  # int32: the word class of each word that has a feature
    uses_syntax: bool  # whether the features include `syntax`

    @classmethod
    def train(
        cls,
        text: EncodedText,
        word_ids: Array,
        syntax: Syntax | None,
        ranks: Array,
        executor: Executor,
    ) -> Preorderer | None:
        """Train on `ranks`, the result of `compute_target_ranks` for `text`.

        Return None if `text` is too short, or the two languages have nearly the same word order.
        """
        if (
            len(word_ids) < _MIN_TRAINING_TOKENS
            or compute_swap_rate(Ragged(ranks, text.form_ids.offsets)) < _MIN_SWAP_RATE
        ):
            return None
        counts = np.bincount(word_ids, minlength=_NEIGHBOR_WORD_FEATURES)
        size = min(int(np.flatnonzero(counts > 1).max(initial=UNKNOWN_ID)) + 1, _MAX_WORD_FEATURES)
        sentences = Ragged(np.where(word_ids < size, word_ids, UNKNOWN_ID), text.form_ids.offsets)
        classes = cluster_words(sentences, size, _CLASS_COUNT)
        inputs, feature_count = _build_network_inputs(text, word_ids, classes, syntax)
        network = train_pair_order_network(inputs, ranks, feature_count, executor)
        return cls(PairOrderNetwork(*map(set_read_only, network)), classes, syntax is not None)

    def predict_order(
        self,
        text: EncodedText,
        word_ids: Array,
        syntax: Syntax | None,
        walls: Array,
        is_ordered: Array,
        attached_to_previous: Array,
        executor: Executor | None = None,
    ) -> Array:
        """Return int64[tokens]: the index of the token at each position after pre-ordering.

        The three masks are the fields of ReorderingConstraints.
        """
        syntax = syntax if self.uses_syntax else None
        inputs, feature_count = _build_network_inputs(text, word_ids, self.classes, syntax)
        is_inseparable = attached_to_previous | _find_inseparable_tokens(text, word_ids, syntax)
        model_file.check_invariant(feature_count == len(self.network.surroundings), _COMPONENT_NAME)
        # Parse the segments between walls. Split long ones, but never before an attached token.
        is_start = np.append(walls, True)
        is_start[text.form_ids.offsets] = True
        bounds = np.flatnonzero(is_start)
        positions = np.arange(len(word_ids)) - np.repeat(bounds[:-1], np.diff(bounds))
        splits = np.flatnonzero((positions % MAX_PREORDERING_LENGTH == 0) & (positions > 0))
        allowed_splits = np.flatnonzero(is_start[:-1] | ~attached_to_previous)
        is_start[allowed_splits[np.searchsorted(allowed_splits, splits, "right") - 1]] = True
        bounds, order = np.flatnonzero(is_start), np.empty(len(word_ids), np.int64)
        ordered_counts = compute_offsets(is_ordered)

        def order_shard(rows: range) -> None:
            shard_inputs = inputs._replace(offsets=bounds[rows.start : rows.stop + 1])
            find_best_order(self.network, shard_inputs, is_inseparable, ordered_counts, order)

        list(
            (executor.map if executor else map)(
                order_shard, split_into_shards(np.diff(bounds), _TOKENS_PER_SHARD)
            )
        )
        return order

    def quantize(self) -> Preorderer:
        """Return a copy with the context embeddings rounded for a compact model."""
        embeddings = round_to_step(self.network.surroundings, _QUANTIZATION_STEP)
        return replace(self, network=self.network._replace(surroundings=embeddings))

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays to store in a model file, by name."""
        syntax_flag = np.array([self.uses_syntax], np.uint8)
        return {"classes": self.classes, "tagged": syntax_flag, **self.network._asdict()}

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore) -> Preorderer:
        """Load the model from `store` and validate its shapes and values."""
        network = PairOrderNetwork(
            *(store.get_array(name, np.float32, 2) for name in PairOrderNetwork._fields)
        )
        classes = store.get_array("classes", np.int32)
        expected_shapes = get_weight_shapes(len(network.surroundings))
        model_file.check_invariant(
            [layer.shape for layer in network] == expected_shapes and len(classes) > 0,
            _COMPONENT_NAME,
        )
        for layer in network:
            model_file.check_scores(layer, _COMPONENT_NAME)
        model_file.check_bounds(classes, 0, _CLASS_COUNT, _COMPONENT_NAME)
        return cls(network, classes, bool(store.get_array("tagged", np.uint8).any()))
