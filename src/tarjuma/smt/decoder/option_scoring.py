"""Weighting, context-free scoring and sorting of translation options for the decoder."""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Record
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.smt.lm.model import NgramModel, get_model_view, score_word

SCORED_OPTION_DTYPE = np.dtype(
    [
        ("score", "f4"),  # the weighted sum of the context-independent features
        ("estimate", "f4"),  # `score` plus the context-free n-gram scores and max(forward)
        ("full_estimate", "f4"),  # `estimate` plus max(backward)
        ("backward", "f4", 3),  # reordering scores by orientation to the previous phrase
        ("forward", "f4", 3),  # reordering scores by orientation to the next phrase
        ("option_index", "i4"),  # in the TranslationOptionBatch
        ("word_start", "i4"),  # the offset of its target words
        ("length", "i4"),  # in target words
        ("entry_offset", "i2"),  # as in OptionOperations
        ("exit_offset", "i2"),
    ]
)

# The symbols of one option for one n-gram model: a range of ScoredOptions.symbols, and the
# model's state after scoring that range without context.
SYMBOL_RANGE_DTYPE = np.dtype([("start", "i4"), ("length", "i4"), ("end_state", "i4")])


class DecoderWeights(NamedTuple):
    """The feature weights as float32, in the order that kernels expect."""

    features: Array  # in the order of TranslationOptionBatch.feature_names
    models: Array  # one per n-gram model
    reordering: Array  # [6]
    distortion: np.float32  # the cost per source token skipped
    word_count: np.float32
    phrase_count: np.float32


class ScoredOptions(NamedTuple):
    """The translation options of a batch, in the form that kernels read."""

    records: Array  # SCORED_OPTION_DTYPE[options]: each group sorted by descending full_estimate
    symbol_ranges: Array  # SYMBOL_RANGE_DTYPE[options, models], by option_index
    symbols: Array  # int32
    # float32, parallel to `symbols`: the context-free log probability of the rest of the range.
    suffix_scores: Array
    operation_model_index: int  # the model that also scores jumps between options, or NO_INDEX


@inlined
def _score_without_context(model: NgramModel, scored: ScoredOptions, symbol_range: Record) -> float:
    """Return the range's log probability, and set its `end_state` and `suffix_scores`."""
    state, total = 0, 0.0
    indices = range(symbol_range.start, symbol_range.start + symbol_range.length)
    for index in indices:
        log_probability, state = score_word(model, state, scored.symbols[index])
        total += log_probability
        scored.suffix_scores[index] = total
    for index in indices:
        scored.suffix_scores[index] = total - scored.suffix_scores[index]
    symbol_range.end_state = state
    return total


@inlined
def score_in_context(
    model: NgramModel, scored: ScoredOptions, symbol_range: Record, state: int
) -> tuple[float, int]:
    """Return the log probability of `symbol_range` after `state`, and the new state."""
    total = 0.0
    for prefix_length in range(1, symbol_range.length + 1):
        index = symbol_range.start + prefix_length - 1
        log_probability, state = score_word(model, state, scored.symbols[index])
        total += log_probability
        if state < model.states_up_to[prefix_length]:  # the history now lies within the option
            return total + scored.suffix_scores[index], symbol_range.end_state
    return total, state


@kernel
def score_and_sort_options(
    group_offsets: Array,
    word_offsets: Array,
    features: Array,
    reordering: Array,
    entry_exit_offsets: Array,
    model_addresses: Array,
    weights: DecoderWeights,
    scored: ScoredOptions,
    scratch: Array,
) -> None:
    """Score every option into `scored`, and sort each group by descending `full_estimate`.

    `scored.symbols` and the start and length of each symbol range must be set. The first four
    arrays are those of the TranslationOptionBatch. `entry_exit_offsets` is int32[options, 2],
    `model_addresses` locates the n-gram models, and `scratch` is SCORED_OPTION_DTYPE[1].
    """
    records, record = scored.records, scratch[0]
    for option in range(len(records)):
        records[option].estimate = 0
    for model_index in range(len(model_addresses)):
        model = get_model_view(model_addresses, model_index)
        for option in range(len(records)):
            log_probability = _score_without_context(
                model, scored, scored.symbol_ranges[option, model_index]
            )
            records[option].estimate += weights.models[model_index] * log_probability
    for group in range(len(group_offsets) - 1):
        for option in range(group_offsets[group], group_offsets[group + 1]):
            record.option_index, record.word_start = option, word_offsets[option]
            record.length = word_offsets[option + 1] - word_offsets[option]
            score = weights.phrase_count + weights.word_count * record.length
            for feature in range(features.shape[1]):
                score += weights.features[feature] * features[option, feature]
            record.score = score
            record.entry_offset, record.exit_offset = (
                entry_exit_offsets[option, 0],
                entry_exit_offsets[option, 1],
            )
            score += records[option].estimate
            backward, forward = record.backward, record.forward
            for orientation in range(3):
                backward[orientation] = (
                    weights.reordering[orientation] * reordering[option, orientation]
                )
                forward[orientation] = (
                    weights.reordering[3 + orientation] * reordering[option, 3 + orientation]
                )
            record.estimate = score + max(forward[0], forward[1], forward[2])
            record.full_estimate = record.estimate + max(backward[0], backward[1], backward[2])

            index = option  # insertion sort
            while (
                index > group_offsets[group]
                and records[index - 1].full_estimate < record.full_estimate
            ):
                records[index] = records[index - 1]
                index -= 1
            records[index] = record
