"""Assigning a trie node to each distinct n-gram of a text."""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets, pack_pair_keys
from tarjuma.runtime.jit.decorators import kernel


class NgramTrie(NamedTuple):
    """A trie of n-grams. Node 0 is the empty n-gram, and shorter n-grams have lower ids."""

    keys: Array  # int64[nodes - 1], sorted: at i, the pair key (prefix, last word) of node i + 1
    length_starts: Array  # int64[max_length + 2]: the first node of each length, from length 0
    nodes: Array  # int32[max_length, positions]: at [n - 1, p], the n-gram starting at p, or 0


@kernel
def _build_level(
    word_positions: Array,
    length: int,
    prefixes: Array,
    bucket_ends: Array,
    keys: Array,
    nodes: Array,
    first_node: int,
) -> int:
    """Counting-sort the n-grams of `length` words, and return how many are distinct.

    word_positions: the sorted pair keys of each word and its position.
    prefixes: by start position, the node that is one word shorter, or -1 for none.
    bucket_ends: zeros on entry, one per existing node.
    keys: receives the keys of the distinct n-grams at its start.
    nodes: receives the node at each start position; ids begin at `first_node`.
    """
    for prefix in prefixes:
        if prefix >= 0:
            bucket_ends[prefix] += 1
    total = 0
    for prefix in range(len(bucket_ends)):
        bucket_ends[prefix], total = total, total + bucket_ends[prefix]
    for key in word_positions:
        start = (key & 0xFFFFFFFF) - (length - 1)
        prefix = prefixes[start] if start >= 0 else -1
        if prefix >= 0:
            keys[bucket_ends[prefix]] = key - (length - 1)
            bucket_ends[prefix] += 1
    distinct_count, prefix, previous_key = 0, 0, -1
    for index in range(total):
        while index >= bucket_ends[prefix]:
            prefix += 1
        start, key = keys[index] & 0xFFFFFFFF, prefix << 32 | keys[index] >> 32
        distinct_count += key != previous_key
        keys[distinct_count - 1], previous_key = key, key
        nodes[start] = first_node + distinct_count - 1
    return distinct_count


def build_ngram_trie(words: Array, length_limits: Array, max_length: int) -> NgramTrie:
    """Return the trie of the n-grams in `words` with up to `max_length` words.

    Those that start at position p are also limited to `length_limits[p]` words.
    """
    nodes = np.zeros((max_length, len(words)), np.int32)
    word_positions = np.sort(pack_pair_keys(words, np.arange(len(words))))
    keys, levels, node_count = np.empty(len(words), np.int64), [], 1
    for length in range(1, max_length + 1):
        prefixes = np.where(length_limits >= length, nodes[max(length - 2, 0)], np.int32(-1))
        bucket_ends = np.zeros(node_count, np.int32)
        count = _build_level(
            word_positions, length, prefixes, bucket_ends, keys, nodes[length - 1], node_count
        )
        levels.append(keys[:count].copy())
        node_count += count
    return NgramTrie(np.concatenate(levels), compute_offsets([1, *map(len, levels)]), nodes)


def build_span_trie(
    words: Array, starts: Array, lengths: Array, max_length: int
) -> tuple[Array, Array]:
    """Return the keys of the trie of some spans of `words`, and the node of each span.

    The spans are given by `starts` and `lengths`, which must not exceed `max_length`.
    """
    length_limits = np.zeros(len(words), np.uint8)
    np.maximum.at(length_limits, starts, lengths)
    is_covered = length_limits > 0
    for distance in range(1, max_length):
        is_covered[distance:] |= length_limits[:-distance] > distance
    trie = build_ngram_trie(words[is_covered], length_limits[is_covered], max_length)
    positions = np.cumsum(is_covered, dtype=np.int32)[starts] - 1
    return trie.keys, trie.nodes[lengths - 1, positions]
