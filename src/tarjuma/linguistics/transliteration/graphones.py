"""Segmentation of word pairs into graphones: a source letter and its chunk of target letters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.linguistics.transliteration.character_alignment import (
    MAX_CHUNK_LENGTH,
    MonotoneAlignment,
    align_monotone,
)
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    encode_code_points,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.vocabulary import RESERVED_FORMS
lazy from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney

MAX_WORD_LENGTH = 60  # in letters

_CODE_POINT_BITS = 21  # a chunk of three code points fits in an int64
_UNRELATED_LM_ORDER = 2  # of the character LM that scores a target without its source
_MAX_GRAPHONES = 60_000
_PAIRS_PER_MIN_COUNT = 10_000  # a graphone's minimum count rises by 1 per this many pairs

type TransliterationPair = tuple[str, str]
"""A source word and a target word."""


class GraphoneCorpus(NamedTuple):
    """A graphone inventory, and word pairs as sequences of its ids."""

    letters: Array  # int32[graphones], sorted: source code points
    chunks: Array  # int64[graphones]: packed target code points, the first in the lowest bits
    sequences: Ragged  # the graphone ids of each pair that was not discarded


def unpack_chunks(chunks: Array) -> Ragged:
    """Return a row of int32 code points for each of the packed `chunks`."""
    shifts = _CODE_POINT_BITS * np.arange(MAX_CHUNK_LENGTH)
    letters = (chunks[:, None] >> shifts) & ((1 << _CODE_POINT_BITS) - 1)
    return Ragged(letters[letters > 0].astype(np.int32), compute_offsets((letters > 0).sum(axis=1)))


def _pack_chunks(letters: Array, lengths: Array) -> Array:
    """Split `letters` into consecutive chunks of `lengths`, and pack each into an int64."""
    starts, chunks = compute_offsets(lengths)[:-1], np.zeros(len(lengths), np.int64)
    for index in range(MAX_CHUNK_LENGTH):
        letter = letters.take(starts + index, mode="clip").astype(np.int64)
        chunks |= (letter * (index < lengths)) << (_CODE_POINT_BITS * index)
    return chunks


def align_letters(
    pairs: Sequence[TransliterationPair],
    related_prior: float,
    iteration_count: int,
    executor: Executor,
) -> tuple[Ragged, Ragged, MonotoneAlignment]:
    """Return the source and target code points of `pairs`, and their alignment.

    Words have 1 to MAX_WORD_LENGTH letters. The other arguments are those of `align_monotone`.
    """
    source, target = map(encode_code_points, zip(*pairs, strict=True))
    ids = Ragged(
        np.unique(target.values, return_inverse=True)[1].astype(np.int32) + len(RESERVED_FORMS),
        target.offsets,
    )
    likelihoods = np.exp(
        estimate_kneser_ney(ids, ids.values.max() + 1, _UNRELATED_LM_ORDER)[0].score(ids)
    )
    return (
        source,
        target,
        align_monotone(source, target, likelihoods, related_prior, iteration_count, executor),
    )


def extract_graphones(
    pairs: Sequence[TransliterationPair], executor: Executor
) -> GraphoneCorpus | None:
    """Segment `pairs`, discarding non-transliterations and pairs with a rare graphone.

    Return None if no pair remains.
    """
    source, target, alignment = align_letters(pairs, 0.99, 6, executor)
    rows = np.flatnonzero(alignment.posteriors > 0.5)
    if not len(rows):
        return None
    source, lengths = source.take(rows), alignment.chunk_lengths.take(rows).values
    chunks, chunk_ids = np.unique(
        _pack_chunks(target.take(rows).values, lengths), return_inverse=True
    )
    keys, graphone_ids, counts = np.unique(
        pack_pair_keys(source.values, chunk_ids), return_inverse=True, return_counts=True
    )
    min_count = max(
        1 + len(rows) // _PAIRS_PER_MIN_COUNT,
        int(np.sort(counts)[:-_MAX_GRAPHONES].max(initial=0)) + 1,
    )
    sequences = Ragged(graphone_ids, source.offsets)
    sequences = sequences.take(
        np.flatnonzero(sequences.map_values(counts < min_count).sum_rows() == 0)
    )
    if not sequences.row_count:
        return None
    used_ids, graphone_ids = np.unique(sequences.values, return_inverse=True)
    letters, chunk_ids = unpack_pair_keys(keys[used_ids])
    return GraphoneCorpus(
        letters, chunks[chunk_ids], Ragged(graphone_ids.astype(np.int32), sequences.offsets)
    )
