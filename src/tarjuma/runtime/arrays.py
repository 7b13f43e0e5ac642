"""NumPy helpers: ragged arrays, pair keys, and searches in sorted or grouped values."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Record = Any  # an element of a structured array; kernels read its fields as attributes

_MASK_THRESHOLD_ROWS = 50_000  # above this, `Ragged.take` selects ascending rows with a mask


def compute_offsets(lengths: ArrayLike) -> Array:
    """Return int64[rows + 1]: the start of each row with these `lengths`, and the last's end."""
    lengths = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Return the concatenation of `range(starts[i], starts[i] + lengths[i])` for all i."""
    return _fill_ranges(starts, lengths, compute_offsets(lengths))


def _fill_ranges(starts: Array, lengths: Array, offsets: Array) -> Array:
    """As `concatenate_ranges`, with the `offsets` of `lengths` already computed."""
    indices: Array = (starts - offsets[:-1]).repeat(lengths)
    indices += np.arange(offsets[-1])
    return indices


def shift_mask_right(mask: Array) -> Array:
    """Return the boolean array whose element i is `mask[i - 1]`, and False for i = 0."""
    shifted_mask = np.zeros(len(mask), bool)
    shifted_mask[1:] = mask[:-1]
    return shifted_mask


def find_consecutive_runs(values: Sequence[int]) -> Iterator[range]:
    """Yield the maximal ranges of consecutive integers in the sorted `values`."""
    run_start = 0
    for next_index, value in enumerate(values, 1):
        if next_index == len(values) or values[next_index] != value + 1:
            yield range(values[run_start], value + 1)
            run_start = next_index


def pack_pair_keys(first: Array, second: Array) -> Array:
    """Return an int64 key for each pair of non-negative int32. Keys sort as the pairs do."""
    keys: Array = (first.astype(np.int64) << 32) | second
    return keys


def unpack_pair_keys(keys: Array) -> tuple[Array, Array]:
    """Return the two int32 arrays that `pack_pair_keys` combined into `keys`."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def find_sorted(keys: Array, queries: Array) -> Array:
    """Return the index of each of `queries` in the sorted `keys`, or -1 if it is absent."""
    if not len(keys):
        return np.full(len(queries), -1)
    indices = np.minimum(keys.searchsorted(queries), len(keys) - 1)
    return np.where(keys[indices] == queries, indices, -1)


def find_group_maxima(group_ids: Array, scores: Array, group_count: int) -> Array:
    """Return, for each group, the index of its first element with the maximum score.

    `group_ids` gives the group of each of `scores`. None of the `group_count` groups may be empty.
    """
    max_scores = np.full(group_count, scores.min(initial=0), scores.dtype)
    np.maximum.at(max_scores, group_ids, scores)
    max_indices = np.flatnonzero(scores == max_scores[group_ids])
    first_max_indices = np.full(group_count, len(group_ids))
    np.minimum.at(first_max_indices, group_ids[max_indices], max_indices)
    return first_max_indices


def set_read_only(array: Array) -> Array:
    """Mark `array` read-only and return it.

    Numba compiles separately for read-only arrays, so this lets trained and loaded models share
    their compiled kernels.
    """
    array.flags.writeable = False
    return array


class Ragged(NamedTuple):
    """Rows of unequal length: row r is values[offsets[r]:offsets[r + 1]]."""

    values: Array
    offsets: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> Ragged:
        """Return `rows` as a ragged array of int32."""
        values = np.fromiter(chain.from_iterable(rows), np.int32)
        return cls(values, compute_offsets([len(row) for row in rows]))

    @classmethod
    def concatenate(cls, chunks: Iterable[Ragged]) -> Ragged:
        """Return the rows of all `chunks`, in order."""
        chunks = list(chunks)
        lengths = np.concatenate([chunk.lengths for chunk in chunks])
        return cls(np.concatenate([chunk.values for chunk in chunks]), compute_offsets(lengths))

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        """The length of each row."""
        lengths: Array = self.offsets[1:] - self.offsets[:-1]
        return lengths

    def get_row(self, index: int) -> Array:
        """Return a view of the values of row `index`."""
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def compute_row_indices(self) -> Array:
        """Return int32[values]: the index of the row that each value belongs to."""
        return np.arange(self.row_count, dtype=np.int32).repeat(self.lengths)

    def locate_rows(self, row_indices: Array) -> tuple[Array, Array]:
        """Return the indices in `values` of the rows `row_indices`, and those rows' new offsets."""
        starts = self.offsets[row_indices]
        lengths = self.offsets[row_indices + 1] - starts
        offsets = compute_offsets(lengths)
        return _fill_ranges(starts, lengths, offsets), offsets

    def take(self, row_indices: Array) -> Ragged:
        """Return the rows `row_indices`, which may repeat and be in any order."""
        # A mask needs far less memory than an index for each value.
        if len(row_indices) > _MASK_THRESHOLD_ROWS and (np.diff(row_indices) > 0).all():
            if len(row_indices) == self.row_count:
                return self
            row_mask, lengths = np.zeros(self.row_count, bool), self.lengths
            row_mask[row_indices] = True
            values = self.values[self.offsets[0] : self.offsets[-1]]
            return Ragged(
                values[np.repeat(row_mask, lengths)], compute_offsets(lengths[row_indices])
            )
        value_indices, offsets = self.locate_rows(row_indices)
        return Ragged(self.values[value_indices], offsets)

    def slice(self, row_range: range) -> Ragged:
        """Return the consecutive rows `row_range`, with a view of their values."""
        offsets = self.offsets[row_range.start : row_range.stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def map_values(self, table: Array) -> Ragged:
        """Return the same rows with each value v replaced by `table[v]`."""
        return Ragged(table[self.values], self.offsets)

    def permute_values(self, order: Array) -> Ragged:
        """Return rows of the same lengths in which value i is `values[order[i]]`."""
        return Ragged(self.values[order], self.offsets)

    def expand_values(self, table: Ragged) -> Ragged:
        """Return the same rows with each value v replaced by all values of row v of `table`."""
        expansions = table.take(self.values)
        return Ragged(expansions.values, expansions.offsets[self.offsets])

    def sum_rows(self) -> Array:
        """Return int64[rows]: the sum of each row's values."""
        sums, nonempty_rows = np.zeros(self.row_count, np.int64), np.flatnonzero(self.lengths)
        values = self.values[: self.offsets[-1]]
        sums[nonempty_rows] = np.add.reduceat(values, self.offsets[nonempty_rows], dtype=np.int64)
        return sums


def encode_code_points(words: Sequence[str]) -> Ragged:
    """Return the Unicode code points of each of `words` as a read-only row of int32."""
    values = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.int32)
    return Ragged(values, compute_offsets(list(map(len, words))))
