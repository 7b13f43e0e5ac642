"""The edit count of TER (Snover et al. 2006): block shifts plus the remaining edit distance.

The search for shifts is greedy and bounded. Its limits and tie-breaking are those of sacreBLEU,
so that both count the same edits.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards

_MAX_SHIFT_LENGTH, _MAX_SHIFT_DISTANCE = 10, 50  # in words
_MAX_SHIFT_CANDIDATES = 1000  # evaluated per segment
_BAND_RADIUS = 25  # columns on either side of the diagonal
_INFINITE_COST = 1 << 29
_WORDS_PER_SHARD = 10_000


class _BandedMatrix(NamedTuple):
    """Edit distances between hypothesis prefixes (rows) and reference prefixes (columns)."""

    column_starts: Array  # int64[hypothesis length + 1]: the first column of each row's band
    column_ends: Array  # exclusive
    row_offsets: Array  # cell (i, j) has index row_offsets[i] + j
    costs: Array  # int32[cells]: for the current hypothesis
    trial_costs: Array  # int32[cells]: for the hypothesis after a candidate shift


class _EditAlignment(NamedTuple):
    """The alignment given by the minimum-cost path through the matrix."""

    hypothesis_positions: Array  # int64[reference length + 1]: words consumed by each prefix
    hypothesis_errors: Array  # bool[hypothesis length]
    reference_errors: Array  # bool[reference length]


@inlined
def _initialize_band(
    matrix: _BandedMatrix, hypothesis_length: int, reference_length: int, slope: float
) -> None:
    """Set the band of every row, and the costs of row 0. `slope` is columns per row."""
    radius = int(np.ceil(slope / 2 + _BAND_RADIUS)) if slope > 2 * _BAND_RADIUS else _BAND_RADIUS
    matrix.column_starts[0] = matrix.row_offsets[0] = 0
    matrix.column_ends[0] = reference_length + 1
    for column in range(reference_length + 1):
        matrix.costs[column] = column
    for row in range(1, hypothesis_length + 1):
        diagonal = int(row * slope)
        matrix.column_starts[row] = max(diagonal - radius, 0)
        matrix.column_ends[row] = min(diagonal + radius, reference_length + 1)
        matrix.row_offsets[row] = (
            matrix.row_offsets[row - 1] + matrix.column_ends[row - 1] - matrix.column_starts[row]
        )


@inlined
def _get_cost(matrix: _BandedMatrix, costs: Array, row: int, column: int) -> int:
    is_in_band = matrix.column_starts[row] <= column < matrix.column_ends[row]
    return costs[matrix.row_offsets[row] + column] if is_in_band else _INFINITE_COST


@inlined
def _compute_edit_distance(
    matrix: _BandedMatrix, costs: Array, hypothesis: Array, reference: Array, prefix_length: int
) -> int:
    """Fill the rows of `costs` after row `prefix_length`, and return the edit distance.

    Row `prefix_length` is read from `matrix.costs`, which must be valid for that prefix.
    """
    for row in range(prefix_length, len(hypothesis)):
        previous_costs, word = costs if row > prefix_length else matrix.costs, hypothesis[row]
        column_start, row_offset = matrix.column_starts[row + 1], matrix.row_offsets[row + 1]
        left, diagonal = _INFINITE_COST, _get_cost(matrix, previous_costs, row, column_start - 1)
        for column in range(column_start, matrix.column_ends[row + 1]):
            upper = _get_cost(matrix, previous_costs, row, column)
            is_match = column > 0 and word == reference[column - 1]
            left = min(diagonal + 1 - is_match, upper + 1, left + 1)
            costs[row_offset + column], diagonal = left, upper
    return _get_cost(matrix, costs, len(hypothesis), len(reference))


@inlined
def _backtrack_alignment(
    matrix: _BandedMatrix, hypothesis: Array, reference: Array, alignment: _EditAlignment
) -> None:
    row, column = len(hypothesis), len(reference)
    alignment.hypothesis_positions[0] = 0
    while row or column:
        cost = _get_cost(matrix, matrix.costs, row, column)
        is_mismatch = row == 0 or column == 0 or hypothesis[row - 1] != reference[column - 1]
        is_diagonal = (
            row > 0 and _get_cost(matrix, matrix.costs, row - 1, column - 1) + is_mismatch == cost
        )
        is_deletion = (
            not is_diagonal
            and row > 0
            and _get_cost(matrix, matrix.costs, row - 1, column) + 1 == cost
        )
        if not is_deletion:
            alignment.hypothesis_positions[column] = row
            column -= 1
            alignment.reference_errors[column] = is_mismatch or not is_diagonal
        if is_diagonal or is_deletion:
            row -= 1
            alignment.hypothesis_errors[row] = is_mismatch or not is_diagonal


@inlined
def _apply_shift(words: Array, start: int, length: int, destination: int, shifted: Array) -> int:
    """Write `words` to `shifted`, with the block at `start` moved before word `destination`.

    A `destination` within the block, or just after it, becomes the block's new start.
    Return the length of the unchanged prefix.
    """
    new_start = (
        destination - length
        if destination > start + length
        else min(destination, len(words) - length)
    )
    for position in range(len(words)):
        index = position if position < new_start else position - length  # among unshifted words
        if new_start <= position < new_start + length:
            shifted[position] = words[start + position - new_start]
        else:
            shifted[position] = words[index if index < start else index + length]
    return min(start, new_start)


@inlined
def _find_best_shift(
    matrix: _BandedMatrix,
    hypothesis: Array,
    reference: Array,
    alignment: _EditAlignment,
    shifted: Array,
    candidate_count: int,
) -> tuple[tuple[int, int, int, int], int]:
    """Return the minimum (distance, -length, start, destination), and the new `candidate_count`.

    A block may shift to a position where the reference has the same words, if both the hypothesis
    block and the reference block contain an error. `shifted` is scratch.
    """
    best = _INFINITE_COST, 0, 0, 0
    for start in range(len(hypothesis)):
        max_match_start = min(start + _MAX_SHIFT_DISTANCE, len(reference) - 1)
        for match_start in range(max(start - _MAX_SHIFT_DISTANCE, 0), max_match_start + 1):
            has_hypothesis_error = has_reference_error = False
            for offset in range(  # of the block's last word
                min(_MAX_SHIFT_LENGTH, len(hypothesis) - start, len(reference) - match_start)
            ):
                if hypothesis[start + offset] != reference[match_start + offset]:
                    break
                has_hypothesis_error |= alignment.hypothesis_errors[start + offset]
                has_reference_error |= alignment.reference_errors[match_start + offset]
                is_aligned = (
                    start < alignment.hypothesis_positions[match_start + 1] <= start + offset + 1
                )
                if is_aligned or not (has_hypothesis_error and has_reference_error):
                    continue
                for column in range(match_start, match_start + offset + 2):
                    destination = alignment.hypothesis_positions[column]
                    if (
                        column == match_start
                        or destination != alignment.hypothesis_positions[column - 1]
                    ):
                        prefix_length = _apply_shift(
                            hypothesis, start, offset + 1, destination, shifted
                        )
                        distance = _compute_edit_distance(
                            matrix, matrix.trial_costs, shifted, reference, prefix_length
                        )
                        shift = distance, -offset - 1, start, destination
                        candidate_count += 1
                        best = shift if shift < best else best
                if candidate_count >= _MAX_SHIFT_CANDIDATES:
                    return best, candidate_count
    return best, candidate_count


@kernel
def _write_edit_counts(
    hypotheses: Ragged, references: Ragged, slopes: Array, matrix: _BandedMatrix,
    alignment: _EditAlignment, scratch: Array, edit_counts: Array,
) -> None:  # fmt: skip
    """Fill `edit_counts`. The shifts are applied to `hypotheses` in place."""
    for row in range(len(edit_counts)):
        hypothesis = hypotheses.values[hypotheses.offsets[row] : hypotheses.offsets[row + 1]]
        reference = references.values[references.offsets[row] : references.offsets[row + 1]]
        _initialize_band(matrix, len(hypothesis), len(reference), slopes[row])
        shifted, shift_count, candidate_count = scratch[: len(hypothesis)], 0, 0
        while True:
            distance = _compute_edit_distance(matrix, matrix.costs, hypothesis, reference, 0)
            _backtrack_alignment(matrix, hypothesis, reference, alignment)
            best, candidate_count = _find_best_shift(
                matrix, hypothesis, reference, alignment, shifted, candidate_count
            )
            if candidate_count >= _MAX_SHIFT_CANDIDATES or best[0] >= distance:
                break
            _apply_shift(hypothesis, best[2], -best[1], best[3], shifted)
            for position in range(len(hypothesis)):
                hypothesis[position] = shifted[position]
            shift_count += 1
        edit_counts[row] = shift_count + distance


def _count_shard_edits(hypotheses: Ragged, references: Ragged) -> Array:
    max_rows, max_columns = hypotheses.lengths.max() + 1, references.lengths.max() + 1
    cell_count = (2 * _BAND_RADIUS + 2) * max_rows + 2 * max_columns
    matrix = _BandedMatrix(*np.empty((3, max_rows), np.int64), *np.empty((2, cell_count), np.int32))
    alignment = _EditAlignment(
        np.empty(max_columns, np.int64), *np.empty((2, max(max_rows, max_columns)), bool)
    )
    slopes = references.lengths / np.maximum(hypotheses.lengths, 1)
    edit_counts, scratch = np.empty(hypotheses.row_count, int), np.empty(max_rows, np.int32)
    hypotheses = hypotheses._replace(values=hypotheses.values.copy())
    _write_edit_counts(hypotheses, references, slopes, matrix, alignment, scratch, edit_counts)
    return edit_counts


def count_edits(hypotheses: Ragged, references: Ragged, executor: Executor) -> Array:
    """Return int64[segments]: the TER edits from each row of `hypotheses` to that of `references`.

    Both hold word ids. `executor` processes shards of segments in parallel.
    """
    edit_counts = executor.map(
        lambda segments: _count_shard_edits(hypotheses.slice(segments), references.slice(segments)),
        split_into_shards(hypotheses.lengths + 1, _WORDS_PER_SHARD),
    )
    return np.concatenate([*edit_counts])
