"""Token features shared by the preordering, word class and lexical selection models.

`sentence_indices` is an array that gives the sentence of each token.
"""

import functools
import zlib
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from tarjuma.runtime.arrays import Array

SUFFIX_BUCKET_COUNT = 2048


@functools.lru_cache(1 << 15)
def _hash_suffix(suffix: str) -> int:
    return zlib.crc32(suffix.lower().encode(errors="replace")) % SUFFIX_BUCKET_COUNT


def hash_suffixes(words: Sequence[str], suffix_length: int = 2) -> Array:
    """Return int64[words]: a hash, below SUFFIX_BUCKET_COUNT, of each word's last characters."""
    suffixes = map(itemgetter(slice(-suffix_length, None)), words)
    return np.fromiter(map(_hash_suffix, suffixes), np.int64, len(words))


def find_neighbor_indices(sentence_indices: Array, distance: int) -> Array:
    """Return each token's index plus `distance`, or -1 if that is outside its sentence."""
    indices = np.arange(distance, len(sentence_indices) + distance)
    indices[
        (sentence_indices.take(indices, mode="clip") != sentence_indices)
        | (indices < 0)
        | (indices >= len(sentence_indices))
    ] = -1
    return indices


def find_nearest_marked(is_marked: Array, sentence_indices: Array, prefer_left: bool) -> Array:
    """Return, for each token, the index of the nearest marked token in its sentence, or -1.

    A marked token maps to itself. The left side is searched first if `prefer_left`, otherwise the
    right side; the other side is the fallback.
    """
    indices = np.arange(len(sentence_indices))
    left = np.maximum.accumulate(np.where(is_marked, indices, 0))
    right = np.minimum.accumulate(np.where(is_marked, indices, len(indices) - 1)[::-1])[::-1]
    first, second = (left, right) if prefer_left else (right, left)
    fallback = np.where(
        (sentence_indices[second] == sentence_indices) & is_marked[second], second, -1
    )
    return np.where(
        (sentence_indices[first] == sentence_indices) & is_marked[first], first, fallback
    )
