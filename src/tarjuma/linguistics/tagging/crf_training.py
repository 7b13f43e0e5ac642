"""Trains the tagger: a conditional random field (Lafferty et al. 2001), by AdaGrad with dropout.

A token may have several allowed tags; training then maximizes their marginal likelihood (Täckström
et al. 2013). So word lists and projected tags can supervise a language that has no tagged text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash

from tarjuma.linguistics.tagging.features import (
    TEMPLATES,
    EncodedWordTypes,
    HashIndex,
    TagDictionary,
    classify_line_case,
    compute_attributes,
    encode_word_types,
    find_hash,
    hash_feature,
    hash_words,
)
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagger import Tagger, TaggerWeights, find_best_tag
from tarjuma.runtime.arrays import Array, Ragged, set_read_only
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import extend_hash, hash_to_slot
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.text.encoded_text import EncodedText

_FOLD_COUNT = 10
_TOKENS_PER_KERNEL_CALL = 50_000
_MIN_TAG_FRACTION = 0.1  # of a word's tokens, for a tag to belong to its ambiguity class
_INITIAL_ACCUMULATOR = 0.1  # of AdaGrad; keeps the first updates of a rare feature small
_MIN_GRADIENT = 1e-3  # a token's features are updated only if a tag's gradient exceeds this


@dataclass(frozen=True)
class TaggerSettings:
    """The hyperparameters of `train_crf_tagger`."""

    rounds: int = 10  # epochs
    learning_rate: float = 0.1
    dropout: float = 0.3  # the fraction of a token's features that each update omits
    max_features: int = 1_000_000
    max_quantized_weight: int = (
        127  # the largest magnitude of a quantized weight; lower values compress better
    )


class _CrfParameters(NamedTuple):
    """One row per feature, then one per tag for its transitions, then one for the start state."""

    weights: Array  # float32[rows, tags]
    squared_gradients: Array  # float32[rows, tags]: AdaGrad's running sums


def _hash_class(signature: bytes) -> int:
    """Return the nonzero uint16 id of an ambiguity class."""
    return xxhash.xxh32_intdigest(signature) % 0xFFFF + 1


def _build_tag_dictionary(
    word_hashes: Array, tags: Array, lexicon: tuple[Array, Array]
) -> TagDictionary:
    """`word_hashes` and `tags` are by token; `lexicon` is (word hashes, their class ids)."""
    words, word_indices = np.unique(np.concatenate([lexicon[0], word_hashes]), return_inverse=True)
    classes = np.zeros((len(words), 2), np.uint16)
    classes[word_indices[: len(lexicon[0])], 1] = lexicon[1]
    counts = np.zeros((len(words), int(tags.max(initial=0)) + 1), np.int32)
    np.add.at(counts, (word_indices[len(lexicon[0]) :], tags), 1)
    totals = counts.sum(axis=1, keepdims=True)
    frequent_tags = np.packbits(counts > _MIN_TAG_FRACTION * totals, axis=1)
    signatures = np.column_stack([counts.argmax(axis=1), totals > 2, frequent_tags]).astype(
        np.uint8
    )
    class_ids = [_hash_class(row.tobytes().rstrip(b"\0")) for row in signatures]
    classes[:, 0] = np.where(totals[:, 0] > 0, class_ids, 0)
    return TagDictionary(HashIndex.from_hashes(words), set_read_only(classes))


@kernel
def _hash_features(templates: Array, attributes: Array, lines: Ragged, hashes: Array) -> None:
    for line_index in range(len(lines.offsets) - 1):
        start = lines.offsets[line_index]
        line = lines.values[start : lines.offsets[line_index + 1]]
        line_case = classify_line_case(attributes, line)
        for position in range(len(line)):
            for template in range(len(templates)):
                hash_value = hash_feature(
                    templates, template, attributes, line, position, line_case
                )
                hashes[start + position, template] = hash_value


def _extract_features(
    lines: Ragged, words: EncodedWordTypes, allowed_tags: Array, lexicon: tuple[Array, Array]
) -> tuple[Array, TagDictionary]:
    """Return the feature hashes, uint32[tokens, templates], and the whole text's tag dictionary.

    Each fold's features use a dictionary built from the other folds (jackknifing), so that
    unseen words occur in training as they do at test time.
    """
    word_hashes, tags = hash_words(words)[lines.values], allowed_tags.argmax(axis=1)
    is_unambiguous = allowed_tags.sum(axis=1) == 1
    hashes = np.empty((len(tags), len(TEMPLATES)), np.uint32)
    for fold in split_into_shards(lines.lengths, len(tags) // _FOLD_COUNT + 1):
        fold_tokens = slice(lines.offsets[fold.start], lines.offsets[fold.stop])
        mask = is_unambiguous.copy()
        mask[fold_tokens] = False
        dictionary = _build_tag_dictionary(word_hashes[mask], tags[mask], lexicon)
        _hash_features(
            TEMPLATES, compute_attributes(words, dictionary), lines.slice(fold), hashes[fold_tokens]
        )
    return hashes, _build_tag_dictionary(word_hashes[is_unambiguous], tags[is_unambiguous], lexicon)


@kernel
def _find_feature_ids(table: HashIndex, hashes: Array, feature_ids: Array) -> None:
    for index in range(len(hashes)):
        feature_ids[index] = find_hash(table, hashes[index])


@inlined
def _normalize_distribution(values: Array) -> None:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    scale = 1 / total
    for index in range(len(values)):
        values[index] *= scale


@inlined
def _add_marginals(
    emissions: Array, transitions: Array, sign: float, forward: Array, backward: Array,
    tag_sums: Array, transition_sums: Array,
) -> None:  # fmt: skip
    """Add `sign` times the forward-backward marginals to `tag_sums` and `transition_sums`.

    emissions[tokens, tags] and transitions[tags + 1, tags] are potentials, not their logs.
    """
    length, tag_count = emissions.shape
    for position in range(length):
        alpha = forward[position]
        for tag in range(tag_count):
            alpha[tag] = 0 if position else transitions[tag_count, tag]
        for previous in range(tag_count if position else 0):
            probability = forward[position - 1, previous]
            if probability > 0:
                for tag in range(tag_count):
                    alpha[tag] += probability * transitions[previous, tag]
        for tag in range(tag_count):
            alpha[tag] *= emissions[position, tag]
        _normalize_distribution(alpha)
    # backward[0] has the marginals at `position`; backward[1] accumulates those at `position - 1`.
    for tag in range(tag_count):
        backward[0, tag] = forward[length - 1, tag]
    for position in range(length - 1, 0, -1):
        backward[1, :] = 0
        for tag in range(tag_count):
            tag_sums[position, tag] += sign * backward[0, tag]
            if backward[0, tag] > 1e-6:
                total = 0.0
                for previous in range(tag_count):
                    total += forward[position - 1, previous] * transitions[previous, tag]
                for previous in range(tag_count):
                    edge_marginal = (
                        forward[position - 1, previous]
                        * transitions[previous, tag]
                        * backward[0, tag]
                        / total
                    )
                    backward[1, previous] += edge_marginal
                    transition_sums[previous, tag] += sign * edge_marginal
        for tag in range(tag_count):
            backward[0, tag] = backward[1, tag]
    for tag in range(tag_count):
        tag_sums[0, tag] += sign * backward[0, tag]
        transition_sums[tag_count, tag] += sign * backward[0, tag]


@inlined
def _apply_adagrad(
    parameters: _CrfParameters, row: int, gradient: Array, learning_rate: float
) -> None:
    weights, squares = parameters.weights[row], parameters.squared_gradients[row]
    for tag in range(len(gradient)):
        squares[tag] += gradient[tag] * gradient[tag]
        weights[tag] += np.float32(learning_rate) * gradient[tag] / np.sqrt(squares[tag])


@inlined
def _is_retained(seed: int, token_index: int, template: int, dropout: float) -> bool:
    """Return the dropout mask of one feature of one token, which is a function of `seed`."""
    return (
        hash_to_slot(extend_hash(extend_hash(seed, token_index), template), 1000) >= 1000 * dropout
    )


class _CrfScratch(NamedTuple):
    emissions: Array  # float64[max line length, tags]
    forward: Array  # float64[max line length, tags]
    backward: Array  # float64[2, tags]
    transitions: Array  # float64[tags + 1, tags]
    tag_gradient: Array  # float32[max line length, tags]
    transition_gradient: Array  # float32[tags + 1, tags]


@kernel
def _train_on_lines(
    line_indices: Array, offsets: Array, feature_ids: Array, allowed_tags: Array,
    parameters: _CrfParameters, scratch: _CrfScratch, learning_rate: float, dropout: float,
    seed: int,
) -> None:  # fmt: skip
    """Make one update per line. feature_ids: int32[tokens, templates], -1 for a pruned feature."""
    weights, tag_count = parameters.weights, allowed_tags.shape[1]
    first_transition_row = len(weights) - tag_count - 1
    _, forward, backward, transitions, gradient, transition_gradient = scratch
    for line_index in line_indices:
        start, length = offsets[line_index], offsets[line_index + 1] - offsets[line_index]
        emissions = scratch.emissions[:length]
        for position in range(length):
            scores = gradient[position]
            scores[:] = 0
            for template, row in enumerate(feature_ids[start + position]):
                if row >= 0 and _is_retained(seed, start + position, template, dropout):
                    for tag in range(tag_count):
                        scores[tag] += weights[row, tag]
            max_score = scores[find_best_tag(scores)]
            for tag in range(tag_count):
                emissions[position, tag] = np.exp(
                    max((scores[tag] - max_score) / (1 - dropout), -100)
                )
            scores[:] = 0
        for previous in range(tag_count + 1):
            for tag in range(tag_count):
                transitions[previous, tag] = np.exp(weights[first_transition_row + previous, tag])
        # The gradient is the marginals over the allowed paths minus those over all paths.
        transition_gradient[:] = 0
        _add_marginals(
            emissions, transitions, -1.0, forward, backward, gradient, transition_gradient
        )
        for position in range(length):
            for tag in range(tag_count):
                emissions[position, tag] *= allowed_tags[start + position, tag]
        _add_marginals(
            emissions, transitions, 1.0, forward, backward, gradient, transition_gradient
        )
        for position in range(length):
            if gradient[position, find_best_tag(gradient[position])] > _MIN_GRADIENT:
                for template, row in enumerate(feature_ids[start + position]):
                    if row >= 0 and _is_retained(seed, start + position, template, dropout):
                        _apply_adagrad(parameters, row, gradient[position], learning_rate)
        for previous in range(tag_count + 1):
            _apply_adagrad(
                parameters, first_transition_row + previous, transition_gradient[previous],
                learning_rate,
            )  # fmt: skip


def _fit_parameters(
    hashes: Array, features: Array, lines: Ragged, allowed_tags: Array, settings: TaggerSettings,
    executor: Executor,
) -> _CrfParameters:  # fmt: skip
    """Train weights for `features`, a sorted subset of the values in hashes[tokens, templates]."""
    feature_ids = np.empty(hashes.shape, np.int32)
    _find_feature_ids(HashIndex.from_hashes(features), hashes.reshape(-1), feature_ids.reshape(-1))
    tag_count, max_length = allowed_tags.shape[1], int(lines.lengths.max())
    shape = len(features) + tag_count + 1, tag_count
    parameters = _CrfParameters(
        np.zeros(shape, np.float32), np.full(shape, _INITIAL_ACCUMULATOR, np.float32)
    )
    scratch = _CrfScratch(
        *(np.zeros((count, tag_count)) for count in (max_length, max_length, 2, tag_count + 1)),
        *(np.zeros((count, tag_count), np.float32) for count in (max_length, tag_count + 1)),
    )
    nonempty_lines, rng = np.flatnonzero(lines.lengths), np.random.default_rng(0)
    for epoch in executor.progress.track(
        "Training the tagger", range(settings.rounds), settings.rounds
    ):
        order = rng.permutation(nonempty_lines)
        learning_rate = settings.learning_rate * min(1, 2 - 2 * epoch / settings.rounds)
        for shard in split_into_shards(lines.lengths[order], _TOKENS_PER_KERNEL_CALL):
            _train_on_lines(
                order[shard], lines.offsets, feature_ids, allowed_tags, parameters, scratch,
                learning_rate, settings.dropout, epoch,
            )  # fmt: skip
    return parameters


def train_crf_tagger(
    text: EncodedText, tags: Sequence[str], allowed_tags: Array, settings: TaggerSettings,
    executor: Executor, open_classes: Mapping[str, tuple[int, ...]] | None = None,
) -> Tagger:  # fmt: skip
    """Return a tagger for the tag names `tags`, trained on `text`.

    `allowed_tags` is bool[tokens, tags], with at least one True per token. `open_classes` gives
    the possible UPOS indices of normalized forms, in addition to those in the language's grammar.
    """
    upos_by_word = {**(open_classes or {}), **get_grammar(text.language).upos_by_word}
    lexicon_words = hash_words(encode_word_types(list(upos_by_word), list(upos_by_word)))
    classes = np.array([_hash_class(bytes(upos)) for upos in upos_by_word.values()], np.uint16)
    words = encode_word_types(text.surface_forms, text.normalized_forms)
    hashes, dictionary = _extract_features(
        text.form_ids, words, allowed_tags, (lexicon_words, classes)
    )
    features, counts = np.unique(hashes, return_counts=True)
    features, counts = features[counts > 1], counts[counts > 1]
    weights = _fit_parameters(
        hashes, features, text.form_ids, allowed_tags, settings, executor
    ).weights
    if len(features) > settings.max_features:
        importance = np.ptp(weights[: len(features)], axis=1) * counts**0.25
        features = np.sort(
            features[np.argsort(-importance, kind="stable")[: settings.max_features]]
        )
        weights = _fit_parameters(
            hashes, features, text.form_ids, allowed_tags, settings, executor
        ).weights
    emissions, transitions = weights[: len(features)], weights[len(features) :]
    scale = settings.max_quantized_weight / np.abs(emissions).max(initial=1e-3)
    emissions = np.rint(emissions * scale).astype(np.int8)
    transitions = np.rint(transitions * scale).astype(np.int32)
    is_nonzero = emissions.any(axis=1)
    quantized = TaggerWeights(
        HashIndex.from_hashes(features[is_nonzero]),
        set_read_only(emissions[is_nonzero]),
        set_read_only(transitions),
    )
    return Tagger(text.language, tags, dictionary, quantized)
