"""CKY search for the best permutation under a bracketing transduction grammar (Wu 1997).

A permutation's score is its expected number of correctly ordered word pairs (Tromble and Eisner
2009) and of correct adjacencies (Visweswariah et al. 2011). Each span keeps only its best one.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.preordering.network import (
    ADJACENT_AFTER,
    ADJACENT_BEFORE,
    AFTER,
    PairOrderInputs,
    PairOrderNetwork,
    PairOrderScratch,
    allocate_scratch,
    compute_word_embeddings,
    predict_pair_orders,
)
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel

# The best permutation of a span: its score, its split point (negative if the two subspans are
# inverted), and the words that it puts first and last.
_CHART_CELL = np.dtype([("score", "f4"), ("split", "i4"), ("first", "i4"), ("last", "i4")])
_DISTANT_SWAP_GAIN = np.float32(-0.05)  # for two words more than MAX_PAIR_DISTANCE apart


class _BtgChart(NamedTuple):
    swap_gains: Array  # float32[n + 1, n + 1]: [i, j] sums the gains of pairs (a < i, b < j)
    adjacency_gains: Array  # float32[n, n]: [a, b] is the gain of putting b directly after a
    cells: Array  # _CHART_CELL[n + 1, n + 1], by span start and end
    stack: Array  # int64[n, 2]: the spans that remain to be backtracked


@inlined
def _score_pairs(
    network: PairOrderNetwork, landmarks: Array, scratch: PairOrderScratch, chart: _BtgChart
) -> None:
    """Fill `chart.swap_gains` and `chart.adjacency_gains` for one sentence."""
    length = len(landmarks)
    for word in range(length):
        for column in range(length):
            chart.adjacency_gains[word, column] = 0
    for column in range(length + 1):
        chart.swap_gains[0, column] = 0
    for word in range(length):
        pair_count, row_sum = predict_pair_orders(network, landmarks, word, scratch), np.float32(0)
        for column in range(length + 1):
            gap = column - word - 2  # the number of words between `word` and `column - 1`
            if gap >= pair_count:
                row_sum += _DISTANT_SWAP_GAIN
            elif gap >= 0:
                outcomes = scratch.probabilities[gap]
                margin = np.float32(2) * (outcomes[AFTER] + outcomes[ADJACENT_AFTER]) - np.float32(
                    1
                )
                row_sum += margin / np.sqrt(np.float32(gap + 1))
                chart.adjacency_gains[word, column - 1] = outcomes[ADJACENT_BEFORE]
                chart.adjacency_gains[column - 1, word] = outcomes[ADJACENT_AFTER]
            chart.swap_gains[word + 1, column] = chart.swap_gains[word, column] + row_sum


@inlined
def _fill_chart(chart: _BtgChart, is_attached: Array, ordered_counts: Array) -> None:
    """Fill `chart.cells` for one sentence. See `find_best_order` for the two constraints."""
    length, cells, swap_gains = len(is_attached), chart.cells, chart.swap_gains
    for start in range(length - 1, -1, -1):
        cells[start, start + 1].score = 0
        cells[start, start + 1].first = cells[start, start + 1].last = start
        for end in range(start + 2, length + 1):
            best_score, split = np.float32(-np.inf), start + 1
            is_detached = not (start > 0 and is_attached[start]) and not (
                end < length and is_attached[end]
            )
            for middle in range(start + 1, end):
                left, right = cells[start, middle], cells[middle, end]
                inside_score = left.score + right.score
                score = inside_score + chart.adjacency_gains[left.last, right.first]
                if score > best_score:
                    best_score, split = score, middle
                score = inside_score + chart.adjacency_gains[right.last, left.first]
                score += swap_gains[middle, end] - swap_gains[start, end]
                score -= swap_gains[middle, middle] - swap_gains[start, middle]
                is_fixed = ordered_counts[start] < ordered_counts[middle] < ordered_counts[end]
                if score > best_score and is_detached and not is_attached[middle] and not is_fixed:
                    best_score, split = score, -middle
            left, right = cells[start, abs(split)], cells[abs(split), end]
            cell = cells[start, end]
            cell.score, cell.split = best_score, split
            cell.first = left.first if split > 0 else right.first
            cell.last = right.last if split > 0 else left.last


@kernel
def _reorder_sentences(
    network: PairOrderNetwork,
    inputs: PairOrderInputs,
    is_attached: Array,
    ordered_counts: Array,
    scratch: PairOrderScratch,
    chart: _BtgChart,
    order: Array,
) -> None:
    stack = chart.stack
    for sentence in range(len(inputs.offsets) - 1):
        offset, stop = inputs.offsets[sentence], inputs.offsets[sentence + 1]
        compute_word_embeddings(network, inputs.features[offset:stop], scratch.embeddings)
        _score_pairs(network, inputs.landmarks[offset:stop], scratch, chart)
        _fill_chart(chart, is_attached[offset:stop], ordered_counts[offset:])
        stack[0, 0], stack[0, 1], stack_size, position = 0, stop - offset, 1, offset
        while stack_size:
            stack_size -= 1
            start, end = stack[stack_size, 0], stack[stack_size, 1]
            if end - start == 1:
                order[position] = offset + start
                position += 1
                continue
            split = chart.cells[start, end].split
            left, right = stack_size + (split > 0), stack_size + (split < 0)
            stack[left, 0], stack[left, 1] = start, abs(split)
            stack[right, 0], stack[right, 1] = abs(split), end
            stack_size += 2


def find_best_order(
    network: PairOrderNetwork,
    inputs: PairOrderInputs,
    is_attached: Array,
    ordered_counts: Array,
    order: Array,
) -> None:
    """Set `order[p]` to the token at position p of the best permutations of `inputs`' sentences.

    `is_attached` is bool[tokens]: the token must stay directly after its predecessor.
    `ordered_counts` is int64[tokens + 1]: the prefix sums of a mask of the tokens that must keep
    their relative order.
    """
    size = int(np.diff(inputs.offsets).max()) + 1
    chart = _BtgChart(
        np.empty((size, size), np.float32),
        np.empty((size, size), np.float32),
        np.empty((size, size), _CHART_CELL),
        np.empty((size, 2), np.int64),
    )
    _reorder_sentences(
        network, inputs, is_attached, ordered_counts, allocate_scratch(size), chart, order
    )
