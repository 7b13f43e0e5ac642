import random
from itertools import accumulate, product

import numpy as np
import pytest

from tarjuma.linguistics.transliteration import character_alignment
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.parallel.executor import open_executor

SYMBOL_COUNT = 4
CHUNK_LENGTHS = range(character_alignment.MAX_CHUNK_LENGTH + 1)


@pytest.fixture(params=range(3))
def random_problem(request):
    """Pairs of all lengths up to 4 by 7, some of which have no alignment, and random emissions."""
    rng = np.random.default_rng(request.param)
    shapes = list(product(range(1, 5), range(1, 8)))
    source, target = (
        Ragged.from_rows([rng.integers(0, SYMBOL_COUNT, size).tolist() for size in sizes])
        for sizes in zip(*shapes, strict=True)
    )
    chunk_ids, prior = character_alignment._index_chunks(
        target.values, np.full(SYMBOL_COUNT, 1 / SYMBOL_COUNT)
    )
    unrelated = 0.02**target.lengths
    emissions = rng.dirichlet(np.ones(len(prior)), SYMBOL_COUNT)
    return (
        character_alignment._SymbolPairs(source, target.offsets, chunk_ids, unrelated),
        emissions,
        target,
    )


def enumerate_alignments(pairs, emissions, pair_index):
    """Yield (probability, chunk lengths, `emissions` indices) for each alignment of the pair."""
    symbols, (target_start, target_end) = (
        pairs.source.get_row(pair_index),
        pairs.target_offsets[pair_index : pair_index + 2],
    )
    for lengths in product(CHUNK_LENGTHS, repeat=len(symbols)):
        if sum(lengths) == target_end - target_start:
            starts = list(accumulate(lengths[:-1], initial=target_start))
            cells = symbols, pairs.chunk_ids[starts, list(lengths)]
            yield emissions[cells].prod(), lengths, cells


def test_chunk_ids_are_equal_exactly_for_equal_chunks(random_problem):
    pairs, _, target = random_problem
    symbols = target.values.tolist()
    chunks_with_ids = {
        (tuple(symbols[start : start + length]), pairs.chunk_ids[start, length])
        for start, length in product(range(len(symbols)), CHUNK_LENGTHS)
        if start + length <= len(symbols)
    }
    assert (
        len(chunks_with_ids)
        == len(dict(chunks_with_ids))
        == len({chunk_id for _, chunk_id in chunks_with_ids})
    )


def test_likelihoods_and_counts_match_enumeration(random_problem):
    pairs, emissions, _ = random_problem
    pair_count, odds = len(pairs.unrelated_likelihoods), 0.7
    counts, posteriors = np.zeros_like(emissions), np.empty(pair_count)
    character_alignment._accumulate_expected_counts(
        pairs, 0, pair_count, emissions, odds, np.full((2, 5, 8), np.nan), counts, posteriors
    )
    expected = np.zeros_like(emissions)
    for pair_index in range(pair_count):
        alignments = list(enumerate_alignments(pairs, emissions, pair_index))
        likelihood = odds * sum(probability for probability, _, _ in alignments)
        mixture = likelihood + pairs.unrelated_likelihoods[pair_index]
        assert posteriors[pair_index] == pytest.approx(likelihood / mixture)
        for probability, _, cells in alignments if posteriors[pair_index] >= 1e-3 else []:
            np.add.at(expected, cells, odds * probability / mixture)
    assert expected.sum() > 10
    assert counts == pytest.approx(expected)


def test_viterbi_alignment_matches_enumeration(random_problem):
    pairs, emissions, _ = random_problem
    chunk_lengths = Ragged(np.empty(len(pairs.source.values), np.int64), pairs.source.offsets)
    character_alignment._find_viterbi_chunks(
        pairs, emissions, np.full((5, 8), np.nan), chunk_lengths.values
    )
    for pair_index in range(chunk_lengths.row_count):
        if alignments := {
            lengths: probability
            for probability, lengths, _ in enumerate_alignments(pairs, emissions, pair_index)
        }:
            best_probability = alignments[tuple(chunk_lengths.get_row(pair_index).tolist())]
            assert best_probability == pytest.approx(max(alignments.values()))


def test_alignment_recovers_cipher_for_any_thread_count(monkeypatch):
    monkeypatch.setattr(character_alignment, "_CELLS_PER_SHARD", 2000)
    cipher, rng = [[0], [1], [2], [3], [4], [5, 6], [7, 8, 9], []], random.Random(0)
    words = [[*rng.choices(range(8), k=5), rng.randrange(5)] for _ in range(400)]
    source = Ragged.from_rows(words)
    target = Ragged.from_rows(
        [[target_symbol for symbol in word for target_symbol in cipher[symbol]] for word in words]
    )
    results = []
    for threads in (1, 3):
        with open_executor(threads) as executor:
            results.append(
                character_alignment.align_monotone(
                    source, target, 0.1**target.lengths, 0.9, 10, executor
                )
            )
    assert results[0].posteriors.min() > 0.9
    assert results[0].chunk_lengths.values.tolist() == [
        len(cipher[symbol]) for symbol in source.values
    ]
    assert results[0].posteriors.tobytes() == results[1].posteriors.tobytes()
