"""N-gram counts for Kneser-Ney estimation: in a single pass, or partitioned and pruned.

The adjusted count of an n-gram is the number of distinct words that precede it. N-grams of the
highest order and those that begin with START use their raw count instead.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.jit.hash_index import KeyIndex, deduplicate_keys
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.lm.trie import build_ngram_trie
from tarjuma.text.vocabulary import END_ID, START_ID

_TOKENS_PER_PARTITION, _MAX_PARTITIONS = 300_000, 256
BYTES_PER_TOKEN = 300  # peak memory during counting


class NgramCounts(NamedTuple):
    """Counts indexed by trie node. The first three fields are those of SortedNgrams."""

    keys: Array
    length_starts: Array
    suffixes: Array
    adjusted_counts: Array  # int32
    # int32, for nodes below the highest order: the summed adjusted counts of pruned continuations
    pruned_counts: Array
    counts_of_counts: Array  # [order, 6]: per length, the n-grams with each adjusted count


class CountCutoff(NamedTuple):
    """N-grams of at least `min_length` words are pruned if they occur under `min_count` times."""

    min_count: int = 1
    min_length: int = 3


def compute_counts_of_counts(counts: Array) -> Array:
    """Return how many of `counts` are 0, 1, 2, 3, 4, and 5 or more."""
    return np.bincount(np.minimum(counts, 5), minlength=6)


def add_sentence_boundaries(sentences: Ragged) -> Ragged:
    """Return `sentences` with START before and END after each one."""
    offsets = compute_offsets(sentences.lengths + 2)
    words, is_word = np.full(offsets[-1], END_ID, np.int32), np.ones(offsets[-1], bool)
    is_word[offsets[:-1]] = is_word[offsets[1:] - 1] = False
    words[offsets[:-1]], words[is_word] = START_ID, sentences.values
    return Ragged(words, offsets)


def count_all_ngrams(text: Ragged, order: int) -> NgramCounts:
    """Count all n-grams of up to `order` words. The rows of `text` include START and END."""
    max_lengths = np.repeat(text.offsets[1:], text.lengths) - np.arange(len(text.values))
    keys, starts, nodes = build_ngram_trie(text.values, max_lengths, order)
    suffixes = np.zeros(starts[-1], np.int32)
    for length in range(1, order):
        suffixes[nodes[length, :-1]] = nodes[length - 1, 1:]
    suffixes[0] = 0
    counts = np.zeros(starts[-1], np.int32)
    for nodes_to_count in (suffixes, nodes[-1], nodes[:-1, text.offsets[:-1]].ravel()):
        np.add.at(counts, nodes_to_count, np.int32(1))
    counts[[0, nodes[0, 0]]] = 0  # START itself is never predicted
    counts_of_counts = np.array(
        list(map(compute_counts_of_counts, np.split(counts, starts[1:-1])[1:]))
    )
    pruned_counts = np.zeros(starts[order], np.int32)
    return NgramCounts(
        np.append(0, keys), starts, suffixes, counts, pruned_counts, counts_of_counts
    )


class _NgramLevel(NamedTuple):
    """The n-grams of one length that remain after pruning."""

    end_positions: Array  # int32: the text position of the last word of one occurrence
    adjusted_counts: Array
    pruned_counts: Array  # of each n-gram's context
    counts_of_counts: Array  # [1, 6], including the pruned n-grams


class _VocabularyPartition(NamedTuple):
    word_ids: range
    token_count: int


@kernel
def _find_word_positions(text: Array, start_id: int, stop_id: int, positions: Array) -> int:
    """Fill `positions` with those of the ids in [start_id, stop_id) but END; return the count."""
    count = 0
    for position in range(len(text)):
        if (
            np.uint32(text[position] - start_id) < np.uint32(stop_id - start_id)
            and text[position] != END_ID
        ):
            positions[count] = position
            count += 1
    return count


def _count_partition(
    text: Array, order: int, cutoff: CountCutoff, partition: _VocabularyPartition
) -> list[_NgramLevel]:
    """Count the n-grams of 2 to `order` words whose penultimate word is in `partition`.

    Partitions are independent, because an n-gram has the same penultimate word as the other
    continuations of its context and as the longer n-grams that end in it.
    """
    positions = np.empty(partition.token_count, np.int64)
    positions = positions[
        : _find_word_positions(text, partition.word_ids.start, partition.word_ids.stop, positions)
    ]
    contexts, last_words = text[positions] - partition.word_ids.start, text[positions + 1]
    levels, suffix_ids = [], None
    # Per length: end positions, adjusted counts, context ids and keep mask.
    unpruned_levels: list[tuple[Array, Array, Array, Array]] = []
    for length in range(2, order + 1):
        keys, ngram_ids = deduplicate_keys(pack_pair_keys(contexts, last_words))
        examples = np.empty(len(keys), np.int64)  # one occurrence of each n-gram
        examples[ngram_ids] = np.arange(len(ngram_ids))
        raw_counts = np.bincount(ngram_ids, minlength=len(keys))
        can_extend = (text[positions - (length - 2)] != START_ID) & (length < order)
        if suffix_ids is not None:
            np.add.at(unpruned_levels[-1][1], suffix_ids[examples], 1)
        keep_mask = raw_counts >= (cutoff.min_count if length >= cutoff.min_length else 1)
        unpruned_levels.append(
            (positions[examples] + 1, raw_counts * ~can_extend[examples], keys >> 32, keep_mask)
        )
        positions, last_words = positions[can_extend], last_words[can_extend]
        suffix_ids = ngram_ids[can_extend]
        contexts = deduplicate_keys(
            pack_pair_keys(contexts[can_extend], text[positions - (length - 1)])
        )[1]
    for end_positions, adjusted_counts, context_ids, keep_mask in unpruned_levels:
        pruned_counts = np.bincount(context_ids, adjusted_counts * ~keep_mask)[
            context_ids[keep_mask]
        ]
        columns = [
            column.astype(np.int32)
            for column in (end_positions[keep_mask], adjusted_counts[keep_mask], pruned_counts)
        ]
        levels.append(
            _NgramLevel._make([*columns, compute_counts_of_counts(adjusted_counts)[None]])
        )
    return levels


def count_pruned_ngrams(
    text: Array, order: int, cutoff: CountCutoff, executor: Executor
) -> NgramCounts:
    """Count as `count_all_ngrams` does, in parallel, for the flat `text` with START and END.

    The n-grams under `cutoff` are pruned.
    """
    word_counts = np.bincount(text)
    partition_tokens = max(_TOKENS_PER_PARTITION, len(text) // _MAX_PARTITIONS)
    task = partial(_count_partition, text, order, cutoff)
    partitions = [
        _VocabularyPartition(word_ids, int(word_counts[word_ids.start : word_ids.stop].sum()))
        for word_ids in split_into_shards(word_counts, partition_tokens)
    ]
    results = executor.map_distributed(task, partitions, partition_tokens * BYTES_PER_TOKEN)
    levels = [
        _NgramLevel(*map(np.concatenate, zip(*partition_levels, strict=True)))
        for partition_levels in zip(*results, strict=True)
    ]

    words = np.flatnonzero(word_counts)
    starts = compute_offsets([1, len(words), *(len(level.end_positions) for level in levels)])
    keys, pruned_counts = np.zeros(starts[-1], np.int64), np.zeros(starts[order], np.int32)
    suffixes, adjusted_counts = np.zeros((2, starts[-1]), np.int32)
    keys[1 : starts[2]], key_indexes = words, [KeyIndex.from_keys(words)]

    def find_nodes(length: int, prefixes: Array, last_words: Array) -> Array:
        nodes: Array = (
            key_indexes[length - 1].find(pack_pair_keys(prefixes, last_words)) + starts[length]
        )
        return nodes

    for length, level in enumerate(levels, 2):
        prefixes = np.zeros(len(level.end_positions), np.int64)
        level_nodes = slice(*starts[length : length + 2])
        for prefix_length in range(1, length):
            prefixes = find_nodes(
                prefix_length, prefixes, text[level.end_positions - (length - prefix_length)]
            )
        pruned_counts[prefixes] = level.pruned_counts
        sort_order = np.argsort(
            unsorted_keys := pack_pair_keys(prefixes, text[level.end_positions])
        )
        keys[level_nodes] = unsorted_keys[sort_order]
        adjusted_counts[level_nodes] = level.adjusted_counts[sort_order]
        prefixes, last_words = unpack_pair_keys(keys[level_nodes])
        suffixes[level_nodes] = find_nodes(length - 1, suffixes[prefixes], last_words)
        key_indexes.append(KeyIndex.from_keys(keys[level_nodes]))
    unigram_counts = adjusted_counts[1 : starts[2]]
    unigram_counts[:] = np.bincount(suffixes[starts[2] : starts[3]], minlength=starts[2])[1:]
    counts_of_counts = [
        compute_counts_of_counts(unigram_counts),
        *(level.counts_of_counts.sum(axis=0) for level in levels),
    ]
    return NgramCounts(
        keys, starts, suffixes, adjusted_counts, pruned_counts, np.array(counts_of_counts)
    )
