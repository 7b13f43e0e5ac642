"""Phrase table triangulation through a pivot language (Wu and Wang 2007).

The first table is source to pivot, and the second pivot to target. A path is an entry of the first
table with an entry of the second for the same pivot phrase. Each of a pair's four scores is the
sum, over its paths, of the product of the two entries' scores.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_group_maxima,
    pack_pair_keys,
)
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH, PHRASE_FEATURES, PhraseTable
from tarjuma.smt.phrases.table_builder import build_phrase_trie

MAX_PIVOTS_PER_SOURCE = 30
MAX_TARGETS_PER_PIVOT = 10
_PATHS_PER_SHARD = 200_000
_DIRECT_COLUMN = PHRASE_FEATURES.index("phrase_direct")


class _TriangulatedEntries(NamedTuple):
    """The entries of a range of source phrases. `words` to `reordering` are as in PhraseTable."""

    nodes: Array  # the source node of each entry
    target_lengths: Array
    words: Array
    links: Array
    features: Array
    reordering: Array
    counts: Array  # float32[entries]


def _compose_reordering(first_logs: Array, second_logs: Array) -> Array:
    """Return float32[paths, 6], the orientation probabilities of two consecutive steps.

    Two swaps are monotone. Two discontinuous steps are monotone with probability 1/2.
    """
    (monotone1, swap1, discontinuous1), (monotone2, swap2, discontinuous2) = (
        np.exp(logs).reshape(-1, 3).T for logs in (first_logs, second_logs)
    )
    half_product = discontinuous1 * discontinuous2 / 2
    probabilities = [
        monotone1 * monotone2 + swap1 * swap2 + half_product,
        monotone1 * swap2 + swap1 * monotone2,
        discontinuous1 * (monotone2 + swap2) + (monotone1 + swap1) * discontinuous2 + half_product,
    ]
    return np.stack(probabilities, axis=1).reshape(-1, 6)


def _compose_links(first: PhraseTable, first_entries: Array, pivot_links: Ragged) -> Array:
    """Return each target word's link mask over the source phrase.

    Row r of `pivot_links` has the target words' masks over the pivot phrase of `first_entries[r]`.
    """
    links, starts = np.zeros_like(pivot_links.values), first.word_offsets[first_entries]
    rows, lengths = (
        pivot_links.compute_row_indices(),
        first.word_offsets[first_entries + 1] - starts,
    )
    for position in range(min(int(lengths.max(initial=0)), MAX_PHRASE_LENGTH)):
        tokens = np.flatnonzero((pivot_links.values >> position & 1) & (lengths > position)[rows])
        links[tokens] |= first.links[starts[rows[tokens]] + position]
    return links


def _merge_paths(
    first: PhraseTable, second: PhraseTable, paths: tuple[Array, Array, Array]
) -> _TriangulatedEntries:
    """Return one entry per distinct phrase pair, with the links of its most probable path.

    `paths` holds the source nodes, the entries of `first` and the entries of `second`.
    """
    nodes, first_entries, second_entries = paths
    distinct_entries, distinct_indices = np.unique(second_entries, return_inverse=True)
    target_ids = build_phrase_trie(second.targets.take(distinct_entries))[1][distinct_indices]
    keys, pair_ids = np.unique(pack_pair_keys(nodes, target_ids), return_inverse=True)

    def sum_by_pair(values: Array) -> Array:
        return np.stack([np.bincount(pair_ids, column, len(keys)) for column in values.T], axis=1)

    second_logs = second.features[second_entries, : len(PHRASE_FEATURES)].astype(np.float64)
    scores = np.exp(first.features[first_entries, : len(PHRASE_FEATURES)] + second_logs)
    totals, direct = sum_by_pair(scores), scores[:, _DIRECT_COLUMN]
    reordering = _compose_reordering(
        first.reordering[first_entries], second.reordering[second_entries]
    )
    reordering = sum_by_pair(reordering * (direct / totals[pair_ids, _DIRECT_COLUMN])[:, None])
    counts = np.bincount(
        pair_ids, first.counts[first_entries, 0] * np.exp(second_logs[:, _DIRECT_COLUMN]), len(keys)
    )
    best_paths = find_group_maxima(pair_ids, direct, len(keys))
    positions, offsets = second.targets.locate_rows(second_entries[best_paths])
    return _TriangulatedEntries(
        nodes[best_paths],
        np.diff(offsets),
        second.words[positions],
        _compose_links(first, first_entries[best_paths], Ragged(second.links[positions], offsets)),
        np.log(totals).astype(np.float32),
        np.log(reordering).astype(np.float32),
        counts.astype(np.float32),
    )


def triangulate_tables(
    first: PhraseTable, second: PhraseTable, pivot_ids: Array, executor: Executor
) -> PhraseTable | None:
    """Return the source-to-target table, unranked, or None if no pivot phrase is in both tables.

    `pivot_ids` maps the target word ids of `first` to the source word ids of `second`. Only the
    top-ranked entries of each table are used, so the number of paths is linear in `len(first)`.
    """
    entries_by_node = Ragged(first.ranking, first.entry_offsets)
    nodes = entries_by_node.compute_row_indices()
    pivot_nodes = second.find_nodes(first.targets.map_values(pivot_ids))[first.ranking]
    path_counts = np.minimum(np.diff(second.entry_offsets)[pivot_nodes], MAX_TARGETS_PER_PIVOT)
    cumulative_matches = compute_offsets(path_counts > 0)
    path_counts[
        cumulative_matches[:-1] - cumulative_matches[entries_by_node.offsets[nodes]]
        >= MAX_PIVOTS_PER_SOURCE
    ] = 0
    if not path_counts.any():
        return None

    def list_paths(shard: range) -> tuple[Array, Array, Array]:
        rows = slice(entries_by_node.offsets[shard.start], entries_by_node.offsets[shard.stop])
        second_entries = second.ranking[
            concatenate_ranges(second.entry_offsets[pivot_nodes[rows]], path_counts[rows])
        ]
        return (
            np.repeat(nodes[rows], path_counts[rows]),
            np.repeat(first.ranking[rows], path_counts[rows]),
            second_entries,
        )

    shards = split_into_shards(
        Ragged(path_counts, entries_by_node.offsets).sum_rows(), _PATHS_PER_SHARD
    )
    shard_paths = (paths for paths in map(list_paths, shards) if len(paths[0]))
    results = executor.progress.track(
        "Pivoting", executor.map(partial(_merge_paths, first, second), shard_paths), len(shards)
    )
    entries = _TriangulatedEntries(*map(np.concatenate, zip(*results, strict=True)))
    targets = Ragged(entries.words, compute_offsets(entries.target_lengths))
    target_ids = build_phrase_trie(targets)[1]
    target_counts = np.bincount(target_ids, entries.counts)[target_ids].astype(np.float32)
    return PhraseTable(
        source_keys=first.source_keys,
        entry_offsets=compute_offsets(
            np.bincount(entries.nodes, minlength=entries_by_node.row_count)
        ),
        ranking=np.arange(len(target_ids), dtype=np.int32),
        word_offsets=targets.offsets,
        words=targets.values,
        links=entries.links,
        features=entries.features,
        reordering=entries.reordering,
        counts=np.stack([entries.counts, target_counts], axis=1),
    )
