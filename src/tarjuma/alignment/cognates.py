"""Phonetic keys and similarity across scripts, to detect names, loanwords and cognates."""

import re
from collections.abc import Sequence

import numpy as np

from tarjuma.linguistics.transliteration.consonants import extract_consonants, load_sound_tables
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel

_MIN_CONSONANTS = 2
_MAX_CONSONANTS = 15  # the capacity of an int64 at four bits per consonant
_SILENT_OR_DOUBLED_PATTERN = re.compile(r"~(?=\n|\Z)|(?<=(\w))\1")


def compute_phonetic_keys(words: Sequence[str]) -> list[str]:
    """Return the sequence of consonant classes of each normalized form in `words`.

    The key is empty for a reserved word, and for one with too few consonants to be distinctive.
    """
    text = "\n".join("" if " " in word else word for word in words)
    text = _SILENT_OR_DOUBLED_PATTERN.sub("", extract_consonants(text)).replace("~", "n")
    return [key if len(key) >= _MIN_CONSONANTS else "" for key in text.split("\n")][: len(words)]


def pack_phonetic_keys(words: Sequence[str]) -> Array:
    """Return int64[words]: each phonetic key at four bits per consonant, or 0 if it is empty.

    The first consonant is in the lowest bits.
    """
    keys = np.array(compute_phonetic_keys(words), f"U{_MAX_CONSONANTS}")
    code_points = keys.view(np.uint32).reshape(-1, _MAX_CONSONANTS)
    codes = np.where(code_points > 0, code_points % 14 + 1, 0)
    for code, name in enumerate(load_sound_tables()["classes"], 1):
        codes[code_points == ord(name)] = code
    packed_keys: Array = (codes.astype(np.int64) << 4 * np.arange(_MAX_CONSONANTS)).sum(axis=1)
    return packed_keys


@inlined
def _compute_lcs_length(left: int, right: int) -> tuple[int, int]:
    """Return the longest common subsequence length and the total length of two packed keys.

    This is the bit-parallel algorithm of Hyyrö (2004).
    """
    row, total_length = -1, 0
    while right:
        matches, remainder, bit = 0, left, 1
        while remainder:
            matches |= bit * (remainder & 15 == right & 15)
            remainder, bit = remainder >> 4, bit << 1
        matches &= row
        row, right, total_length = (row + matches) | (row - matches), right >> 4, total_length + 1
    lcs_length = 0
    while left:
        lcs_length += ~row & 1
        row, left, total_length = row >> 1, left >> 4, total_length + 1
    return lcs_length, total_length


@kernel
def _score_word_pairs(pairs: Array, source_keys: Array, target_keys: Array, scores: Array) -> None:
    for index in range(len(pairs)):
        left, right = source_keys[pairs[index] >> 32], target_keys[pairs[index] & 0xFFFFFFFF]
        scores[index] = 0
        if left != 0 and (left ^ right) & 15 == 0:
            lcs_length, total_length = _compute_lcs_length(left, right)
            scores[index] = max(lcs_length - (total_length - 2 * lcs_length), 0)


def compute_phonetic_similarity(pairs: Array, source_keys: Array, target_keys: Array) -> Array:
    """Return int8[pairs]: the number of matching consonants minus the number of unmatched ones.

    `pairs` holds pair keys of two word ids, which index the packed phonetic keys `source_keys`
    and `target_keys`. The score is 0 unless the first consonants match. A score of 3 or more is
    rarely accidental.
    """
    scores = np.empty(len(pairs), np.int8)
    _score_word_pairs(pairs, source_keys, target_keys, scores)
    return scores
