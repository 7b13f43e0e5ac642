"""Clipped n-gram matching on integer sequences, for BLEU, chrF++, NIST, tuning and MBR.

An n-gram of a hypothesis matches at most as often as it occurs in any single reference.
"""

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, Record
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import hash_to_slot

# A hash table entry for a reference n-gram.
_NGRAM_DTYPE = np.dtype(
    [
        ("key", "i8"),  # (the slot of its prefix + 2) << 32 | its last symbol; 0 if empty
        ("max_count", "i4"),  # in any one reference
        ("count", "i4"),  # so far, in the sequence `sequence_id`
        ("sequence_id", "i8"),  # a hypothesis row, or -2 minus a reference column; -1 if none
    ]
)


@inlined
def _find_ngram_slot(table: Array, slot_count: int, key: int) -> int:
    slot = hash_to_slot(key, slot_count)
    while table[slot].key != key and table[slot].key != 0:
        slot = slot + 1 if slot + 1 < slot_count else 0
    return slot


@inlined
def _increment_count(ngram: Record, sequence_id: int) -> None:
    ngram.count = ngram.count + 1 if ngram.sequence_id == sequence_id else 1
    ngram.sequence_id = sequence_id


@inlined
def _index_references(references: Ragged, rows: Array, max_order: int, table: Array) -> int:
    """Fill `table` with the n-grams of `rows` of `references`, and return its slot count."""
    slot_count = 1
    for row in rows:
        slot_count += 3 * max_order * (references.offsets[row + 1] - references.offsets[row])
    for slot in range(slot_count):
        table[slot].key, table[slot].max_count, table[slot].sequence_id = 0, 0, -1
    for column in range(len(rows)):
        end = references.offsets[rows[column] + 1]
        for start in range(references.offsets[rows[column]], end):
            slot = -1
            for position in range(start, min(start + max_order, end)):
                key = ((slot + 2) << 32) | references.values[position]
                slot = _find_ngram_slot(table, slot_count, key)
                ngram = table[slot]
                ngram.key = key
                _increment_count(ngram, -2 - column)
                ngram.max_count = max(ngram.max_count, ngram.count)
    return slot_count


@kernel
def _add_matches(
    hypotheses: Ragged,
    reference_rows: Array,
    references: Ragged,
    by_position: bool,
    table: Array,
    matches: Array,
) -> None:
    max_order, slot_count = matches.shape[1], 1
    for row in range(len(reference_rows)):
        if row == 0 or reference_rows[row, 0] != reference_rows[row - 1, 0]:
            slot_count = _index_references(references, reference_rows[row], max_order, table)
        end = hypotheses.offsets[row + 1]
        for start in range(hypotheses.offsets[row], end):
            slot, output_row = -1, start if by_position else row
            for position in range(start, min(start + max_order, end)):
                key = ((slot + 2) << 32) | hypotheses.values[position]
                slot = _find_ngram_slot(table, slot_count, key)
                ngram = table[slot]
                if ngram.key == 0:
                    break
                _increment_count(ngram, row)
                matches[output_row, position - start] += ngram.count <= ngram.max_count


def count_clipped_matches(
    hypotheses: Ragged,
    reference_rows: Array,
    references: Ragged,
    max_order: int,
    by_position: bool = False,
) -> Array:
    """Return int32[hypotheses, max_order]: the clipped n-gram matches of each order.

    `reference_rows` is int32[hypotheses, references per hypothesis], into `references`. Consecutive
    hypotheses with the same first reference share one index, so must share their other references.
    With `by_position`, the result has a row for each of `hypotheses.values`: 1 if the n-gram that
    starts there matches, and 0 otherwise.
    """
    row_count = len(hypotheses.values) if by_position else len(reference_rows)
    matches = np.zeros((row_count, max_order), np.int32)
    max_symbol_count = reference_rows.shape[1] * references.lengths.max(initial=0)
    table = np.empty(3 * max_order * max_symbol_count + 1, _NGRAM_DTYPE)
    _add_matches(hypotheses, reference_rows, references, by_position, table, matches)
    return matches


def count_ngrams(lengths: Array, max_order: int) -> Array:
    """Return int64[sequences, max_order]: the n-grams of each order in sequences of `lengths`."""
    return np.asarray(np.maximum(lengths[:, None] - np.arange(max_order), 0))


def compute_ngram_statistics(
    hypotheses: Ragged, reference_indices: Array, references: Ragged, max_order: int
) -> Array:
    """Return float32[hypotheses, 3, max_order]: matches, hypothesis n-grams, reference n-grams.

    `reference_indices` is int32[hypotheses]: the row of `references` for each hypothesis.
    """
    columns = [
        count_clipped_matches(hypotheses, reference_indices[:, None], references, max_order),
        count_ngrams(hypotheses.lengths, max_order),
        count_ngrams(references.lengths[reference_indices], max_order),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)
