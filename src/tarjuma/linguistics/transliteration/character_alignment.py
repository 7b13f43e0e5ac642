"""Monotone alignment: each source symbol emits a chunk of the next 0 to 3 target symbols.

Trained by EM as a mixture with a model of unrelated pairs (Sajjad et al. 2012), so that it also
gives each pair's posterior probability of being related.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards

_LENGTH_PRIOR = np.array([0.15, 0.7, 0.13, 0.02])  # of chunks of 0, 1, 2 and 3 symbols
MAX_CHUNK_LENGTH = len(_LENGTH_PRIOR) - 1
_PRIOR_WEIGHT = 1.0  # the total pseudo-count for each source symbol
_MAX_DISCOUNT = 4.0
_MAX_SYMBOLS = 120  # per side; rarer symbols share one id, which bounds the emission table
_CELLS_PER_SHARD = 500_000


class MonotoneAlignment(NamedTuple):
    chunk_lengths: Ragged  # for each source symbol, the number of target symbols that it emits
    posteriors: Array  # float64[pairs]: the probability that the source generated the target


class _SymbolPairs(NamedTuple):
    source: Ragged
    target_offsets: Array
    chunk_ids: Array  # int32[target symbols + 1, MAX_CHUNK_LENGTH + 1]: by start and length
    unrelated_likelihoods: Array  # float64[pairs]: the probability of the target without its source


def _rank_symbols(symbols: Array) -> Array:
    """Return each of `symbols` as its frequency rank, capped at _MAX_SYMBOLS - 1."""
    _, ids, counts = np.unique(symbols, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    capped_ranks: Array = np.minimum(ranks, _MAX_SYMBOLS - 1).astype(np.int32)[ids]
    return capped_ranks


def _index_chunks(symbols: Array, unigrams: Array) -> tuple[Array, Array]:
    """Return `_SymbolPairs.chunk_ids` for target `symbols`, and each id's prior probability.

    `unigrams` has the probability of each symbol.
    """
    padded = np.pad(symbols, (0, MAX_CHUNK_LENGTH))
    chunk_ids = np.zeros((len(symbols) + 1, MAX_CHUNK_LENGTH + 1), np.int32)
    keys, priors = np.zeros(len(chunk_ids), np.int64), [_LENGTH_PRIOR[:1]]
    likelihoods = np.ones(len(chunk_ids))
    for length in range(1, MAX_CHUNK_LENGTH + 1):
        last = padded[length - 1 :][: len(chunk_ids)]
        keys, likelihoods = keys * len(unigrams) + last, likelihoods * unigrams[last]
        ids = np.cumsum(np.bincount(keys) > 0, dtype=np.int32)[keys] - 1
        chunk_ids[:, length] = ids + sum(map(len, priors))
        priors.append(np.zeros(ids.max() + 1))
        priors[-1][ids] = likelihoods * _LENGTH_PRIOR[length]
    return chunk_ids, np.concatenate(priors)


@inlined
def _run_forward(
    pairs: _SymbolPairs, pair_index: int, emissions: Array, viterbi: bool, lattice: Array
) -> float:
    """Set lattice[i, j] to the probability that the first i source symbols emit j target symbols.

    `emissions` is P(chunk | source symbol), as [symbols, chunk ids]. Paths are summed, or maximized
    with `viterbi`. Return the value for the whole pair.
    """
    source, target_start = pairs.source, pairs.target_offsets[pair_index]
    source_length, target_length = (
        source.offsets[pair_index + 1] - source.offsets[pair_index],
        pairs.target_offsets[pair_index + 1] - target_start,
    )
    for j in range(target_length + 1):
        lattice[0, j] = j == 0
    for i in range(source_length):
        symbol = source.values[source.offsets[pair_index] + i]
        for j in range(target_length + 1):
            total = 0.0
            for length in range(min(j, MAX_CHUNK_LENGTH) + 1):
                probability = (
                    lattice[i, j - length]
                    * emissions[symbol, pairs.chunk_ids[target_start + j - length, length]]
                )
                total = max(total, probability) if viterbi else total + probability
            lattice[i + 1, j] = total
    likelihood: float = lattice[source_length, target_length]
    return likelihood


@kernel
def _accumulate_expected_counts(
    pairs: _SymbolPairs,
    start: int,
    end: int,
    emissions: Array,
    prior_odds: float,
    lattices: Array,
    counts: Array,
    posteriors: Array,
) -> None:
    """Run the E-step on pairs `start` to `end` - 1: add to `counts` and set their `posteriors`.

    `prior_odds` are those of a pair being related. `lattices` is scratch for forward-backward.
    """
    source, forward, backward = pairs.source, lattices[0], lattices[1]
    for pair_index in range(start, end):
        likelihood = prior_odds * _run_forward(pairs, pair_index, emissions, False, forward)
        mixture = likelihood + pairs.unrelated_likelihoods[pair_index] + 1e-300
        posteriors[pair_index] = likelihood / mixture
        if posteriors[pair_index] < 1e-3:
            continue
        target_start = pairs.target_offsets[pair_index]
        source_length, target_length = (
            source.offsets[pair_index + 1] - source.offsets[pair_index],
            pairs.target_offsets[pair_index + 1] - target_start,
        )
        for j in range(target_length + 1):
            backward[source_length, j] = (j == target_length) * prior_odds / mixture
        for i in range(source_length - 1, -1, -1):
            symbol = source.values[source.offsets[pair_index] + i]
            for j in range(target_length + 1):
                total = 0.0
                for length in range(min(target_length - j, MAX_CHUNK_LENGTH) + 1):
                    chunk_id = pairs.chunk_ids[target_start + j, length]
                    probability = emissions[symbol, chunk_id] * backward[i + 1, j + length]
                    counts[symbol, chunk_id] += forward[i, j] * probability
                    total += probability
                backward[i, j] = total


@kernel
def _find_viterbi_chunks(
    pairs: _SymbolPairs, emissions: Array, lattice: Array, chunk_lengths: Array
) -> None:
    """Fill `chunk_lengths`, parallel to `pairs.source.values`, with the Viterbi alignments."""
    source = pairs.source
    for pair_index in range(len(pairs.unrelated_likelihoods)):
        _run_forward(pairs, pair_index, emissions, True, lattice)
        target_start = pairs.target_offsets[pair_index]
        j = pairs.target_offsets[pair_index + 1] - target_start
        for index in range(source.offsets[pair_index + 1] - 1, source.offsets[pair_index] - 1, -1):
            best_probability, chunk_lengths[index] = 0.0, 0
            for length in range(min(j, MAX_CHUNK_LENGTH) + 1):
                chunk_id = pairs.chunk_ids[target_start + j - length, length]
                probability = (
                    lattice[index - source.offsets[pair_index], j - length]
                    * emissions[source.values[index], chunk_id]
                )
                if probability > best_probability * (1 + 1e-9):
                    best_probability, chunk_lengths[index] = probability, length
            j -= chunk_lengths[index]


def align_monotone(
    source: Ragged,
    target: Ragged,
    unrelated_likelihoods: Array,
    related_prior: float,
    iteration_count: int,
    executor: Executor,
) -> MonotoneAlignment:
    """Align the rows of `source` and `target`, of 1 to about 60 symbols, by EM.

    `unrelated_likelihoods` has the probability of each target without its source. `related_prior`
    is the initial fraction of related pairs, re-estimated in each of `iteration_count` iterations.
    """
    source = Ragged(_rank_symbols(source.values), source.offsets)
    target = Ragged(_rank_symbols(target.values), target.offsets)
    unigrams = np.bincount(target.values) / len(target.values)
    chunk_ids, chunk_prior = _index_chunks(target.values, unigrams)
    pairs = _SymbolPairs(source, target.offsets, chunk_ids, unrelated_likelihoods)
    emissions = np.tile(chunk_prior, (source.values.max() + 1, 1))
    shape = (2, source.lengths.max() + 1, target.lengths.max() + 1)
    posteriors = np.empty(source.row_count)

    def run_e_step(emissions: Array, odds: float, shard: range) -> Array:
        counts = np.zeros_like(emissions)
        _accumulate_expected_counts(
            pairs, shard.start, shard.stop, emissions, odds, np.empty(shape), counts, posteriors
        )
        return counts

    # The discount grows with the unrelated fraction. Without it, each pair's own counts explain it.
    discount = _MAX_DISCOUNT * (1 - related_prior)
    shards = split_into_shards(source.lengths * target.lengths, _CELLS_PER_SHARD)
    for _ in range(iteration_count):
        count_shard = partial(run_e_step, emissions, related_prior / (1 - related_prior))
        counts = sum(executor.map(count_shard, shards), np.zeros_like(emissions))
        counts = np.maximum(counts - discount, 0) + _PRIOR_WEIGHT * chunk_prior
        emissions = counts / counts.sum(axis=1, keepdims=True)
        related_prior = float(np.clip(posteriors.mean(), 0.01, 0.999))
    chunk_lengths = np.empty(len(source.values), np.int64)
    _find_viterbi_chunks(pairs, emissions, np.empty(shape[1:]), chunk_lengths)
    return MonotoneAlignment(Ragged(chunk_lengths, source.offsets), posteriors)
