"""Word clustering by the exchange algorithm (Kneser and Ney 1993; Och 1999), as in `mkcls`."""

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
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.storage.spill import KeyedSums, merge_keyed_sums

_N_LOG_N_TABLE_SIZE = 1 << 14
_MAX_PASSES = 8
_CONVERGENCE_FRACTION = 0.01  # stop after a pass that moves at most this fraction of the words
_WORDS_PER_BATCH = 2000
_TOKENS_PER_SHARD = 2_000_000


class _WordNeighbours(NamedTuple):
    """For each word, its successors or its predecessors other than itself, with bigram counts."""

    words: Ragged
    counts: Array


class _ClusteringState(NamedTuple):
    classes: Array  # int32[words + 1]; the last word is the sentence boundary, alone in its class
    bigram_counts: Array  # int64[2, classes + 1, classes + 1]: by class pair, and the transpose
    class_counts: Array  # int64[classes + 1]: the tokens in each class
    # int64[2, classes + 1]: the current word's successors and predecessors, by class
    neighbour_counts: Array
    gains: Array  # float64[classes]
    n_log_n_table: Array  # float64[_N_LOG_N_TABLE_SIZE]


@inlined
def _get_n_log_n(table: Array, count: int) -> float:
    value: float = table[count] if count < len(table) else count * np.log(count)
    return value


@inlined
def _update_class_counts(
    state: _ClusteringState, class_id: int, word_frequency: int, repeat_count: int, sign: int
) -> None:
    """Add the current word to `class_id` (`sign` 1) or remove it (`sign` -1).

    `repeat_count` is the count of the bigram in which the word follows itself.
    """
    for other_class in range(len(state.class_counts)):
        successors = sign * state.neighbour_counts[0, other_class]
        predecessors = sign * state.neighbour_counts[1, other_class]
        if successors or predecessors:
            state.bigram_counts[0, class_id, other_class] += successors
            state.bigram_counts[1, other_class, class_id] += successors
            state.bigram_counts[0, other_class, class_id] += predecessors
            state.bigram_counts[1, class_id, other_class] += predecessors
    state.bigram_counts[0, class_id, class_id] += sign * repeat_count
    state.bigram_counts[1, class_id, class_id] += sign * repeat_count
    state.class_counts[class_id] += sign * word_frequency


@kernel
def _exchange_words(
    neighbours: tuple[_WordNeighbours, _WordNeighbours],
    frequencies: Array,
    repeat_counts: Array,
    words: Array,
    state: _ClusteringState,
) -> int:
    """Move each of `words` to the class that maximizes the likelihood. Return how many moved."""
    adjacent, gains, table, move_count = state.neighbour_counts, state.gains, state.n_log_n_table, 0
    for word in words:
        for direction in range(2):
            neighbour_words, offsets = neighbours[direction].words
            for class_id in range(adjacent.shape[1]):
                adjacent[direction, class_id] = 0
            for index in range(offsets[word], offsets[word + 1]):
                neighbour_class = state.classes[neighbour_words[index]]
                adjacent[direction, neighbour_class] += neighbours[direction].counts[index]
        best_class = state.classes[word]
        _update_class_counts(state, best_class, frequencies[word], repeat_counts[word], -1)
        for class_id in range(len(gains)):
            size, diagonal = (
                state.class_counts[class_id],
                state.bigram_counts[0, class_id, class_id],
            )
            gains[class_id] = 2 * (
                _get_n_log_n(table, size) - _get_n_log_n(table, size + frequencies[word])
            )
            # Correct for the next loop, which updates the diagonal cell once per direction.
            if adjacent[0, class_id] or adjacent[1, class_id] or repeat_counts[word]:
                gains[class_id] += _get_n_log_n(
                    table,
                    diagonal + adjacent[0, class_id] + adjacent[1, class_id] + repeat_counts[word],
                )
                gains[class_id] -= _get_n_log_n(
                    table, diagonal + adjacent[0, class_id]
                ) - _get_n_log_n(table, diagonal)
                gains[class_id] -= _get_n_log_n(table, diagonal + adjacent[1, class_id])
        for direction in range(2):
            for other_class in range(adjacent.shape[1]):
                if adjacent[direction, other_class]:
                    column = state.bigram_counts[1 - direction, other_class]
                    for class_id in range(len(gains)):
                        gains[class_id] += _get_n_log_n(
                            table, column[class_id] + adjacent[direction, other_class]
                        )
                        gains[class_id] -= _get_n_log_n(table, column[class_id])
        for class_id in range(len(gains)):
            if gains[class_id] > gains[best_class] + 1e-6:
                best_class = class_id
        move_count += best_class != state.classes[word]
        state.classes[word] = best_class
        _update_class_counts(state, best_class, frequencies[word], repeat_counts[word], 1)
    return move_count


def _count_bigrams(sentences: Ragged, boundary_id: int) -> tuple[Array, Array]:
    """Return sorted bigram pair keys and int64 counts, with `boundary_id` around each sentence."""

    def count_shard(rows: range) -> KeyedSums:
        shard = sentences.slice(rows)
        offsets = compute_offsets(shard.lengths + 1)
        text = np.full(offsets[-1] + 1, boundary_id, np.int32)
        text[concatenate_ranges(offsets[:-1] + 1, shard.lengths)] = shard.values
        return np.unique(pack_pair_keys(text[:-1], text[1:]), return_counts=True)

    shard_ranges = split_into_shards(sentences.lengths, _TOKENS_PER_SHARD) or [range(0)]
    keys, counts = merge_keyed_sums(map(count_shard, shard_ranges))
    return keys, counts.astype(np.int64)


def cluster_words(
    sentences: Ragged, vocabulary_size: int, class_count: int, executor: Executor | None = None
) -> Array:
    """Return int32[vocabulary_size], the class of each word, below `class_count`.

    The classes locally maximize the likelihood of `sentences` under a class bigram model.
    `executor` is used only to report progress.
    """
    keys, bigram_counts = _count_bigrams(sentences, vocabulary_size)
    left_words, right_words = unpack_pair_keys(keys)
    frequencies = np.bincount(right_words, bigram_counts, vocabulary_size + 1).astype(np.int64)
    repeat_counts = np.zeros_like(frequencies)
    repeat_counts[left_words[left_words == right_words]] = bigram_counts[left_words == right_words]

    def group_neighbours(words: Array, neighbour_words: Array) -> _WordNeighbours:
        order = np.flatnonzero(words != neighbour_words)
        order = order[np.argsort(words[order], kind="stable")]
        offsets = compute_offsets(np.bincount(words[order], minlength=vocabulary_size + 1))
        return _WordNeighbours(Ragged(neighbour_words[order], offsets), bigram_counts[order])

    # The most frequent words each initialize one class, and all others start in the last class.
    words_by_frequency = np.argsort(-frequencies[:-1], kind="stable")
    classes = np.full(vocabulary_size + 1, class_count, np.int32)
    classes[words_by_frequency] = np.minimum(np.arange(vocabulary_size), class_count - 1)
    class_bigrams = np.zeros((class_count + 1, class_count + 1), np.int64)
    np.add.at(class_bigrams, (classes[left_words], classes[right_words]), bigram_counts)
    table_counts = np.arange(_N_LOG_N_TABLE_SIZE)
    state = _ClusteringState(
        classes,
        np.ascontiguousarray([class_bigrams, class_bigrams.T]),
        class_bigrams.sum(axis=0),
        np.empty((2, class_count + 1), np.int64),
        np.empty(class_count),
        table_counts * np.log(np.maximum(table_counts, 1)),
    )
    neighbours = (
        group_neighbours(left_words, right_words),
        group_neighbours(right_words, left_words),
    )
    observed_words = words_by_frequency[frequencies[words_by_frequency] > 0]
    batches = np.array_split(observed_words, 1 + len(observed_words) // _WORDS_PER_BATCH)
    for _ in range(_MAX_PASSES):
        tracked_batches = (
            executor.progress.track("Making word classes", batches, len(batches))
            if executor
            else batches
        )
        move_count = sum(
            _exchange_words(neighbours, frequencies, repeat_counts, batch, state)
            for batch in tracked_batches
        )
        if move_count <= _CONVERGENCE_FRACTION * len(observed_words):
            break
    return classes[:-1]
