"""Converting between a phrase table and a list of its entries."""

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.jit.hash_index import deduplicate_keys
from tarjuma.smt.phrases.table import PhraseTable


def build_phrase_trie(phrases: Ragged) -> tuple[Array, Array]:
    """Return the trie keys of `phrases`, as in PhraseTable.source_keys, and each phrase's node."""
    nodes, lengths = np.zeros(phrases.row_count, np.int32), phrases.lengths
    rows, levels, first_node = np.arange(phrases.row_count), [np.zeros(0, np.int64)], 1
    for position in range(lengths.max(initial=0)):
        rows = rows[lengths[rows] > position]
        words = phrases.values[phrases.offsets[rows] + position]
        keys, key_ids = deduplicate_keys(pack_pair_keys(nodes[rows], words))
        order, new_nodes = np.argsort(keys), np.empty(len(keys), np.int32)
        new_nodes[order] = np.arange(first_node, first_node := first_node + len(keys))
        nodes[rows] = new_nodes[key_ids]
        levels.append(keys[order])
    return np.concatenate(levels), nodes


def build_table_from_entries(
    sources: Ragged,
    targets: Ragged,
    links: Array,
    features: Array,
    reordering: Array,
    counts: Array,
) -> PhraseTable:
    """Return a table in which the entries of each source phrase are ranked in input order.

    `links` is parallel to `targets.values`; all other arguments have one row per entry.
    """
    keys, nodes = build_phrase_trie(sources)
    order = np.argsort(nodes, kind="stable")
    token_indices, word_offsets = targets.locate_rows(order)
    return PhraseTable(
        keys,
        compute_offsets(np.bincount(nodes, minlength=len(keys) + 1)),
        np.arange(len(order), dtype=np.int32),
        word_offsets,
        targets.values[token_indices].astype(np.int32),
        links[token_indices].astype(np.uint16),
        features[order].astype(np.float32),
        reordering[order].astype(np.float32),
        counts[order].astype(np.float32),
    )


def get_source_phrases(table: PhraseTable) -> Ragged:
    """Return the source phrase of each trie node of `table`, as a row of word ids."""
    prefixes, last_words = unpack_pair_keys(np.append(0, table.source_keys))
    columns, nodes = [np.full(len(prefixes), -1, np.int32)], np.arange(len(prefixes))
    while nodes.any():
        columns.append(np.where(nodes > 0, last_words[nodes], -1))
        nodes = prefixes[nodes]
    words = np.stack(columns[::-1], axis=1)
    return Ragged(words[words >= 0], compute_offsets((words >= 0).sum(axis=1)))
