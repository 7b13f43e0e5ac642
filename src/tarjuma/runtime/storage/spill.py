"""Merging the results of shards in bounded memory, and spilling arrays to temporary files."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.errors import TarjumaError

type KeyedSums = tuple[Array, Array]
"""Sorted distinct int64 keys, and a float64 sum for each."""


def sum_by_key(keys: Array, weights: Array) -> KeyedSums:
    """Return the distinct `keys` with the sum of the `weights` of each."""
    distinct_keys, key_indices = np.unique(keys, return_inverse=True)
    return distinct_keys, np.bincount(key_indices, weights, len(distinct_keys))


def merge_keyed_sums(shard_sums: Iterable[KeyedSums]) -> KeyedSums:
    """Add up one or more `shard_sums`. Memory stays within a few times that of the result."""
    pending_sums: list[KeyedSums] = []

    def merge_pending() -> KeyedSums:
        if len(pending_sums) == 1:
            return pending_sums[0]
        return sum_by_key(*map(np.concatenate, zip(*pending_sums, strict=True)))

    for sums in shard_sums:
        pending_sums.append(sums)
        if sum(len(keys) for keys, _ in pending_sums) > 2 * len(pending_sums[0][0]):
            pending_sums = [merge_pending()]
    return merge_pending()


@contextmanager
def _convert_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TarjumaError(
            f"Cannot store temporary data in {tempfile.gettempdir()}: {error.strerror}. "
            "Free some space, or set TMPDIR to a directory that has more."
        ) from error


def copy_to_disk(array: Array) -> Array:
    """Return a copy of `array` mapped from an unnamed temporary file, so it can be paged out."""
    with _convert_disk_errors(), tempfile.TemporaryFile() as file:
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        file.flush()
        return np.ndarray(array.shape, array.dtype, mmap.mmap(file.fileno(), array.nbytes))


class SpillBuffer:
    """Rows of `dtype` that grow chunk by chunk.

    They stay in memory up to `memory_budget_bytes`, and then move to an unnamed temporary file.
    """

    def __init__(self, dtype: np.dtype[np.generic], memory_budget_bytes: int) -> None:
        self._dtype = dtype
        self._file = tempfile.SpooledTemporaryFile(memory_budget_bytes)  # noqa: SIM115
        self._chunk_offsets: list[Array] = []  # for each chunk, its rows' byte offsets in the file

    def __enter__(self) -> SpillBuffer:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # unflushed data is no longer needed
            self._file.close()

    def add(self, chunk: Ragged) -> None:
        """Extend each row by the row of `chunk` that has the same index."""
        with _convert_disk_errors():
            self._chunk_offsets.append(self._file.seek(0, 2) + chunk.offsets * self._dtype.itemsize)
            self._file.write(chunk.values.view(np.uint8).data)

    def read_row(self, row_index: int) -> Array:
        """Return the values of row `row_index` from all chunks, in the order they were added."""
        bounds = compute_offsets(
            [offsets[row_index + 1] - offsets[row_index] for offsets in self._chunk_offsets]
        )
        content = np.empty(bounds[-1], np.uint8)
        with _convert_disk_errors():
            for chunk_index, offsets in enumerate(self._chunk_offsets):
                self._file.seek(offsets[row_index])
                self._file.readinto(content[bounds[chunk_index] : bounds[chunk_index + 1]].data)
        return content.view(self._dtype)

    def read_chunk(self, chunk_index: int) -> Array:
        """Return the values of all rows of chunk `chunk_index`."""
        offsets = self._chunk_offsets[chunk_index]
        with _convert_disk_errors():
            self._file.seek(offsets[0])
            return np.frombuffer(self._file.read(offsets[-1] - offsets[0]), self._dtype)
