"""The searched region of the alignment grid: a band along a monotone chain of anchors.

An anchor is a sentence pair that contains a rare pair of mutual translations. Node (i, j) is the
boundary after i source sentences and j target sentences.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.jit.decorators import kernel

_MAX_MATCHES_PER_SENTENCE = 10
_MAX_WRONG_ANCHORS = 4  # the band contains the true path despite this many consecutive errors
_MARGIN_SENTENCES = 5
_BASE_NODE_BUDGET, _NODE_BUDGET_PER_SENTENCE = 300_000, 30


class SearchBand(NamedTuple):
    """Row i has the nodes (i, first_columns[i]) to (i, last_columns[i]), inclusive.

    Both bounds are non-decreasing in i.
    """

    first_columns: Array  # int64[rows]
    last_columns: Array
    row_offsets: Array  # node (i, j) has the index row_offsets[i] + j

    @classmethod
    def from_bounds(cls, first_columns: Array, last_columns: Array) -> SearchBand:
        """Return the band from `first_columns` to `last_columns`, indexed in row-major order."""
        return cls(
            first_columns,
            last_columns,
            compute_offsets(last_columns - first_columns + 1)[:-1] - first_columns,
        )

    @property
    def node_count(self) -> int:
        return int(self.row_offsets[-1] + self.last_columns[-1] + 1)

    def transpose(self) -> SearchBand:
        """Return the same nodes with rows and columns exchanged."""
        columns = np.arange(self.last_columns[-1] + 1)
        return SearchBand.from_bounds(
            np.searchsorted(self.last_columns, columns),
            np.searchsorted(self.first_columns, columns, "right") - 1,
        )


def _build_inverted_index(word_ids: Array, text: Ragged) -> tuple[Array, Array, Array]:
    """Return sentence indices sorted by word, and each of `word_ids`' start and count in them."""
    keys = np.sort(pack_pair_keys(text.values, text.compute_row_indices()))
    sorted_ids, sentences = unpack_pair_keys(keys[np.diff(keys, prepend=-1) > 0])
    starts = np.searchsorted(sorted_ids, word_ids)
    return sentences, starts, np.searchsorted(sorted_ids, word_ids, "right") - starts


def _find_anchor_candidates(
    source: Ragged, target: Ragged, word_pairs: Array
) -> tuple[Array, Array, Array]:
    """Return the rows, columns and summed surprisals of the matches of the rarest `word_pairs`."""
    source_ids, target_ids = unpack_pair_keys(word_pairs)
    rows, row_starts, row_counts = _build_inverted_index(source_ids, source)
    columns, column_starts, column_counts = _build_inverted_index(target_ids, target)
    sentence_count, match_counts = source.row_count + target.row_count, row_counts * column_counts
    order = np.argsort(match_counts, kind="stable")
    rarest = order[
        (np.cumsum(match_counts[order]) <= _MAX_MATCHES_PER_SENTENCE * sentence_count)
        & (match_counts[order] > 0)
    ]
    pair_indices = np.repeat(rarest, match_counts[rarest])
    match_indices = concatenate_ranges(np.zeros_like(rarest), match_counts[rarest])
    row_ranks, column_ranks = np.divmod(match_indices, column_counts[pair_indices])
    keys = pack_pair_keys(
        rows[row_starts[pair_indices] + row_ranks],
        columns[column_starts[pair_indices] + column_ranks],
    )
    keys, key_indices = np.unique(keys, return_inverse=True)
    surprisals = np.log(sentence_count / np.maximum(row_counts, column_counts)[pair_indices])
    return *unpack_pair_keys(keys), np.bincount(key_indices, surprisals, len(keys)).astype(float)


@kernel
def _mark_max_weight_chain(
    columns: Array, weights: Array, tree: Array, totals: Array, predecessors: Array, in_chain: Array
) -> None:
    """Set `in_chain` for the maximum-weight strictly increasing subsequence of `columns`.

    `tree` is a Fenwick tree of the points that end the best chain left of each column. Points are
    1-based in `tree`, `totals` and `predecessors`.
    """
    best = 0
    for point in range(1, len(columns) + 1):
        index = np.int64(columns[point - 1])
        while index > 0:
            if totals[tree[index]] > totals[predecessors[point]]:
                predecessors[point] = tree[index]
            index &= index - 1
        totals[point] = totals[predecessors[point]] + weights[point - 1]
        index = np.int64(columns[point - 1]) + 1
        while index < len(tree):
            if totals[point] > totals[tree[index]]:
                tree[index] = point
            index += index & -index
        if totals[point] > totals[best]:
            best = point
    while best:
        in_chain[best - 1] = True
        best = predecessors[best]


def find_max_weight_chain(rows: Array, columns: Array, weights: Array) -> tuple[Array, Array]:
    """Return the `rows` and `columns` of the chain of points with the greatest sum of `weights`.

    A chain is strictly increasing in both coordinates, and is returned in that order.
    """
    order = np.lexsort((-columns, rows))
    in_chain, size = np.zeros(len(rows), bool), len(rows) + 1
    tree, predecessors = np.zeros(columns.max(initial=0) + 2, np.int64), np.zeros(size, np.int64)
    _mark_max_weight_chain(
        columns[order], weights[order], tree, np.zeros(size), predecessors, in_chain
    )
    return rows[order[in_chain]], columns[order[in_chain]]


def find_search_band(source: Ragged, target: Ragged, word_pairs: Array) -> SearchBand:
    """Return a band for `source` and `target` whose size is linear in their sentence counts.

    `word_pairs` holds the pair keys of mutual translations. Between two anchors the band is the
    whole rectangle, or the widest diagonal strip that fits the node budget.
    """
    height, width = source.row_count, target.row_count
    rows, columns = find_max_weight_chain(*_find_anchor_candidates(source, target, word_pairs))
    rows, columns = np.r_[0, rows + 0.5, height], np.r_[0, columns, width]
    node_rows = np.arange(height + 1)
    anchors_above = np.searchsorted(rows, node_rows - _MARGIN_SENTENCES) - 1 - _MAX_WRONG_ANCHORS
    anchors_below = np.searchsorted(rows, node_rows + _MARGIN_SENTENCES) + _MAX_WRONG_ANCHORS
    first_columns = np.maximum(columns.take(anchors_above, mode="clip") - _MARGIN_SENTENCES, 0)
    last_columns = np.minimum(columns.take(anchors_below, mode="clip") + _MARGIN_SENTENCES, width)
    band, radius = SearchBand.from_bounds(first_columns, last_columns), min(height, width)
    while band.node_count > _BASE_NODE_BUDGET + _NODE_BUDGET_PER_SENTENCE * (height + width):
        radius = radius * 3 // 4
        left, right = (
            np.interp(node_rows + sign * (radius + 1), rows, columns) for sign in (-1, 1)
        )
        band = SearchBand.from_bounds(
            np.maximum(first_columns, left.astype(int) - radius),
            np.minimum(last_columns, right.astype(int) + radius),
        )
    return band
