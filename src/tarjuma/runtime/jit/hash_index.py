"""Deduplication and lookup of int64 keys by open addressing, which is faster than sorting."""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, set_read_only
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import hash_to_slot, prefetch

_SLOT_DTYPE = np.dtype([("key", "i8"), ("ordinal", "i4")])  # the key's index + 1; 0 if empty
_PREFETCH_DISTANCE = 16  # keys


@kernel
def _assign_key_ids(keys: Array, slots: Array, key_ids: Array) -> int:
    """Fill `key_ids` by first occurrence, move distinct `keys` to the front, and count them.

    Scratch: `slots` is a zeroed int32 hash table, which holds each distinct key's id + 1.
    """
    distinct_count = 0
    for index in range(len(keys)):
        prefetch(
            slots, hash_to_slot(keys[min(index + _PREFETCH_DISTANCE, len(keys) - 1)], len(slots))
        )
        key = keys[index]
        slot = hash_to_slot(key, len(slots))
        while slots[slot] != 0 and keys[slots[slot] - 1] != key:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if slots[slot] == 0:
            keys[distinct_count] = key
            distinct_count += 1
            slots[slot] = distinct_count
        key_ids[index] = slots[slot] - 1
    return distinct_count


def deduplicate_keys(keys: Array) -> tuple[Array, Array]:
    """Return the distinct `keys` by first occurrence, and each key's int32 index among them.

    Overwrites `keys`.
    """
    key_ids = np.empty(len(keys), np.int32)
    distinct_count = _assign_key_ids(keys, np.zeros(len(keys) * 3 // 2 + 1, np.int32), key_ids)
    return keys[:distinct_count].copy(), key_ids


@inlined
def _find_key_slot(slots: Array, keys: Array, index: int) -> int:
    """Return the slot that holds `keys[index]`, or the empty slot where it would be inserted."""
    prefetch(slots, hash_to_slot(keys[min(index + _PREFETCH_DISTANCE, len(keys) - 1)], len(slots)))
    slot = hash_to_slot(keys[index], len(slots))
    while slots[slot].ordinal != 0 and slots[slot].key != keys[index]:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _insert_keys(slots: Array, keys: Array) -> None:
    for index in range(len(keys)):
        entry = slots[_find_key_slot(slots, keys, index)]
        entry.key, entry.ordinal = keys[index], index + 1


@kernel
def _look_up_keys(slots: Array, keys: Array, missing_index: int, key_indices: Array) -> None:
    for index in range(len(keys)):
        ordinal = slots[_find_key_slot(slots, keys, index)].ordinal
        key_indices[index] = ordinal - 1 if ordinal else missing_index


class KeyIndex(NamedTuple):
    """A hash table from each of `size` distinct int64 keys to its index."""

    slots: Array
    size: int

    @classmethod
    def from_keys(cls, distinct_keys: Array) -> KeyIndex:
        """Return the table that maps `distinct_keys[i]` to i."""
        slots = np.zeros(2 * len(distinct_keys) + 1, _SLOT_DTYPE)
        _insert_keys(slots, distinct_keys)
        return cls(slots, len(distinct_keys))

    def find(self, keys: Array) -> Array:
        """Return the int64 index of each of `keys`, or `size` for a key that is absent."""
        key_indices = np.empty(len(keys), np.int64)
        _look_up_keys(
            self.slots, set_read_only(np.ascontiguousarray(keys)[:]), self.size, key_indices
        )
        return key_indices
