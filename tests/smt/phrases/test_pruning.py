import math

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.phrases.pruning import prune_table, quantize_table
from tarjuma.smt.phrases.table_builder import build_table_from_entries, get_source_phrases

ENTRY_COUNT = 300


def generate_table(seed):
    rng = np.random.default_rng(seed)
    sources, targets = (
        Ragged.from_rows([rng.integers(5, 8, rng.integers(1, 5)) for _ in range(ENTRY_COUNT)])
        for _ in range(2)
    )
    links = rng.integers(0, 2, len(targets.values))
    features, reordering = (-rng.exponential(9, (ENTRY_COUNT, width)) for width in (4, 6))
    counts = np.column_stack(
        [rng.exponential(1, ENTRY_COUNT) ** 4, rng.integers(1, 10**6, ENTRY_COUNT)]
    )
    table = build_table_from_entries(sources, targets, links, features, reordering, counts)
    return table.rank_entries(rng.random(ENTRY_COUNT))


def list_entries(table):
    """Return the entries of each source phrase, best first, found through the trie."""
    sources, links = get_source_phrases(table), Ragged(table.links, table.word_offsets)
    phrases = (tuple(sources.get_row(node).tolist()) for node in range(sources.row_count))
    return {
        phrase: [
            [
                row.tolist()
                for row in (
                    *(matrix[entry] for matrix in (table.features, table.reordering, table.counts)),
                    *(rows.get_row(entry) for rows in (table.targets, links)),
                )
            ]
            for entry in entries
        ]
        for phrase in phrases
        if len(entries := table.find_entries(phrase))
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_entries", [0, 1, 3, ENTRY_COUNT])
def test_pruning_keeps_top_ranked_and_probable_entries(seed, max_entries):
    table = generate_table(seed)
    expected = {
        phrase: kept_entries
        for phrase, entries in list_entries(table).items()
        if (
            kept_entries := [
                entry
                for rank, entry in enumerate(entries)
                if rank < max_entries or math.exp(entry[0][2]) >= 0.05
            ]
        )
    }
    pruned = prune_table(table, max_entries)
    assert list_entries(pruned) == expected
    prefixes = {phrase[:length] for phrase in expected for length in range(1, len(phrase) + 1)}
    assert len(pruned.source_keys) == len(prefixes)


def test_quantization_keeps_counts_positive_and_integers_exact():
    table = generate_table(0)
    quantized = quantize_table(table)
    assert np.abs(quantized.features - table.features).max() <= 1 / 16
    assert np.abs(quantized.reordering - table.reordering).max() <= 1 / 16
    assert table.counts.min() < 1e-3 < quantized.counts.min()
    assert np.array_equal(quantized.counts[:, 1], table.counts[:, 1])
