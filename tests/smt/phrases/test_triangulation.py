from collections import defaultdict

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.smt.phrases import triangulation
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.smt.phrases.scoring import build_phrase_table

VOCABULARY_SIZE = 9


def generate_table(rng, executor):
    lengths = rng.integers(1, 6, (60, 2))
    sides = [
        Ragged.from_rows([rng.integers(5, VOCABULARY_SIZE, n) for n in side_lengths])
        for side_lengths in lengths.T
    ]
    links = [sorted({(rng.integers(m), rng.integers(n)) for _ in range(3)}) for m, n in lengths]
    corpus = AlignedCorpus(
        *(AlignedCorpusSide(side, np.zeros(len(side.values), np.int64)) for side in sides),
        Ragged(np.concatenate(links).astype(np.int32), np.cumsum([0, *map(len, links)])),
    )
    table = build_phrase_table(corpus, 4, executor)
    return table.rank_entries(rng.random(len(table)))


def list_entries(table):
    """Return the (entry, target phrase) pairs of each source phrase, best first."""
    phrases = [()]
    for key in table.source_keys.tolist():
        phrases.append((*phrases[key >> 32], key & 0xFFFFFFFF))
    return {
        phrase: [
            (entry, tuple(table.targets.get_row(entry))) for entry in table.find_entries(phrase)
        ]
        for phrase in phrases
        if len(table.find_entries(phrase))
    }


def get_entry_links(table, entry):
    masks = Ragged(table.links, table.word_offsets).get_row(entry).tolist()
    return {(i, j) for j, mask in enumerate(masks) for i in range(16) if mask >> i & 1}


def compose_orientations(first_logs, second_logs):
    """Return the monotone, swap and discontinuous probabilities of two consecutive steps."""
    result = np.zeros(3)
    for first_orientation, second_orientation in np.ndindex(3, 3):
        outcomes = (
            [0, 2]
            if first_orientation == second_orientation == 2
            else [2]
            if 2 in (first_orientation, second_orientation)
            else [first_orientation ^ second_orientation]
        )
        result[outcomes] += np.exp(
            first_logs[first_orientation] + second_logs[second_orientation]
        ) / len(outcomes)
    return result


@pytest.mark.parametrize("seed", range(3))
def test_triangulation_matches_the_reference_implementation(seed, executor, monkeypatch):
    for name, value in {
        "MAX_PIVOTS_PER_SOURCE": 4,
        "MAX_TARGETS_PER_PIVOT": 3,
        "_PATHS_PER_SHARD": 50,
    }.items():
        monkeypatch.setattr(triangulation, name, value)
    rng = np.random.default_rng(seed)
    first, second = generate_table(rng, executor), generate_table(rng, executor)
    pivot_ids = np.array([0, 1, 2, 3, 4, 7, 5, 0, 6], np.int32)
    second_entries, paths = list_entries(second), defaultdict(list)
    for source, entries in list_entries(first).items():
        pivots = [(entry, tuple(pivot_ids[list(words)])) for entry, words in entries]
        for first_entry, pivot in [
            candidate for candidate in pivots if candidate[1] in second_entries
        ][:4]:
            for second_entry, target in second_entries[pivot][:3]:
                paths[source, target].append((first_entry, second_entry))

    table = triangulation.triangulate_tables(first, second, pivot_ids, executor)
    entry_by_pair = {
        (source, target): entry
        for source, entries in list_entries(table).items()
        for entry, target in entries
    }
    assert entry_by_pair.keys() == paths.keys() and len(table) == len(paths) > 100
    for pair, pair_paths in paths.items():
        entry = entry_by_pair[pair]
        scores = np.exp(
            [
                first.features[first_entry] + second.features[second_entry]
                for first_entry, second_entry in pair_paths
            ]
        )
        assert np.exp(table.features[entry]) == pytest.approx(scores.sum(axis=0), rel=1e-4)
        path_weights = scores[:, 2] / scores[:, 2].sum()
        for columns in (slice(0, 3), slice(3, 6)):
            composed = [
                compose_orientations(
                    first.reordering[first_entry, columns], second.reordering[second_entry, columns]
                )
                for first_entry, second_entry in pair_paths
            ]
            assert np.exp(table.reordering[entry, columns]) == pytest.approx(
                path_weights @ composed, rel=1e-4
            )
        assert get_entry_links(table, entry) in [
            {
                (i, k)
                for i, j in get_entry_links(first, first_entry)
                for pivot_position, k in get_entry_links(second, second_entry)
                if pivot_position == j
            }
            for (first_entry, second_entry), weight in zip(pair_paths, path_weights, strict=True)
            if weight > path_weights.max() * 0.9999
        ]
    with open_executor(1) as serial_executor:
        serial_arrays = triangulation.triangulate_tables(
            first, second, pivot_ids, serial_executor
        ).to_arrays()
    assert all(
        np.array_equal(array, serial_arrays[name]) for name, array in table.to_arrays().items()
    )


def test_tables_without_a_common_pivot_phrase_give_none(executor):
    table = generate_table(np.random.default_rng(0), executor)
    assert (
        triangulation.triangulate_tables(
            table, table, np.zeros(VOCABULARY_SIZE, np.int32), executor
        )
        is None
    )
