"""Histogram pruning and quantization of a ranked phrase table."""

from dataclasses import replace

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.storage.quantization import round_to_step
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable

_DIRECT_COLUMN = PHRASE_FEATURES.index("phrase_direct")
_MIN_EXEMPT_PROBABILITY = 0.05  # a dictionary look-up sorts by direct probability, not by rank
_SCORE_STEP = 1 / 8  # in nats
_DIRECT_SCORE_STEP = 1 / 32  # finer, since a dictionary look-up prints the probability
_COUNT_STEP, _MAX_FRACTIONAL_COUNT = 1 / 128, 4  # counts are fractional if corpora are weighted


def _remove_empty_nodes(keys: Array, entry_counts: Array) -> tuple[Array, Array]:
    """Return the trie `keys` and `entry_counts` without the subtrees that have no entries."""
    parents, words = unpack_pair_keys(np.append(0, keys))
    keep_mask, nodes = np.zeros(len(parents), bool), np.append(0, np.flatnonzero(entry_counts))
    while len(nodes):
        keep_mask[nodes] = True
        nodes = parents[nodes][~keep_mask[parents[nodes]]]
    new_parents = compute_offsets(keep_mask)[parents[keep_mask]]
    return pack_pair_keys(new_parents, words[keep_mask])[1:], entry_counts[keep_mask]


def prune_table(table: PhraseTable, max_entries: int) -> PhraseTable:
    """Return the `max_entries` top-ranked entries of each source phrase, stored in rank order.

    An entry with a direct probability of at least _MIN_EXEMPT_PROBABILITY is kept at any rank.
    """
    nodes = Ragged(table.ranking, table.entry_offsets).compute_row_indices()
    keep_mask = np.arange(len(table)) - table.entry_offsets[nodes] < max_entries
    keep_mask |= table.features[table.ranking, _DIRECT_COLUMN] >= np.log(_MIN_EXEMPT_PROBABILITY)
    entries = table.ranking[keep_mask]
    source_keys, entry_counts = _remove_empty_nodes(
        table.source_keys, np.bincount(nodes[keep_mask], minlength=len(table.source_keys) + 1)
    )
    word_indices, word_offsets = table.targets.locate_rows(entries)
    return PhraseTable(
        source_keys=source_keys,
        entry_offsets=compute_offsets(entry_counts),
        ranking=np.arange(len(entries), dtype=np.int32),
        word_offsets=word_offsets,
        words=table.words[word_indices],
        links=table.links[word_indices],
        features=table.features.take(entries, axis=0),
        reordering=table.reordering.take(entries, axis=0),
        counts=table.counts.take(entries, axis=0),
        feature_names=table.feature_names,
    )


def quantize_table(table: PhraseTable) -> PhraseTable:
    """Return `table` with rounded scores and counts. Counts stay positive, and integers exact."""
    feature_steps = np.full(len(table.feature_names), _SCORE_STEP, np.float32)
    feature_steps[_DIRECT_COLUMN] = _DIRECT_SCORE_STEP
    count_steps = np.where(table.counts < _MAX_FRACTIONAL_COUNT, np.float32(_COUNT_STEP), 1)
    return replace(
        table,
        features=round_to_step(table.features, feature_steps),
        reordering=round_to_step(table.reordering, _SCORE_STEP),
        counts=round_to_step(np.maximum(table.counts, _COUNT_STEP), count_steps),
    )
