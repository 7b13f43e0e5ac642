"""Sequences of text lines that are stored on disk and loaded one block at a time."""

import marshal
import weakref
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, count
from typing import Any

import numpy as np

from tarjuma.runtime.arrays import Ragged, compute_offsets
from tarjuma.runtime.files import split_lines
from tarjuma.runtime.storage.spill import SpillBuffer


class LineBlockStore:
    """Blocks of lines in a temporary file. The most recently read block is cached."""

    def __init__(self) -> None:
        self._spill = SpillBuffer(np.dtype(np.uint8), 1)
        self._block_indices = count()
        self._cached_block: tuple[int, list[str]] = -1, []
        weakref.finalize(self, self._spill.__exit__)

    def add(self, lines: list[str]) -> Sequence[str]:
        """Write `lines` as one block, and return a sequence that reads them on demand."""
        content = np.frombuffer(marshal.dumps(lines, 2), np.uint8)  # a cell may contain a newline
        self._spill.add(Ragged(content, compute_offsets([len(content)])))
        return _StoredLineBlock(self, next(self._block_indices), len(lines))

    def read_block(self, block_index: int) -> list[str]:
        """Return the lines of the block at `block_index`."""
        if self._cached_block[0] != block_index:
            self._cached_block = (
                block_index,
                marshal.loads(self._spill.read_chunk(block_index).data),
            )
        return self._cached_block[1]


class _StoredLineBlock(Sequence[str]):
    def __init__(self, store: LineBlockStore, block_index: int, line_count: int) -> None:
        self._store, self._block_index, self._line_count = store, block_index, line_count

    def __len__(self) -> int:
        return self._line_count

    def __getitem__(self, index: Any) -> Any:
        return self._store.read_block(self._block_index)[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._store.read_block(self._block_index))


class LineSequence(Sequence[str]):
    """The concatenation of `chunks`, without a copy. Slicing it returns a list."""

    def __init__(self, chunks: Iterable[Sequence[str]]) -> None:
        self._chunks = list(chunks)
        self._offsets = [0, *accumulate(map(len, self._chunks))]

    @classmethod
    def from_text_blocks(cls, blocks: Iterable[str]) -> LineSequence:
        """Store `blocks`, each of which consists of whole lines, in a temporary file."""
        store, chunks = LineBlockStore(), list[Sequence[str]]()
        for block in blocks:
            lines = split_lines(block.removesuffix("\n") + "\n" if chunks else block)
            chunks.append(store.add(lines))
        return cls(chunks)

    def __len__(self) -> int:
        return self._offsets[-1]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._chunks)

    def __getitem__(self, index: Any) -> Any:
        selection = range(len(self))[index]
        if isinstance(selection, range):
            return (
                list(chain(*self.slice_range(selection.start, selection.stop)._chunks))
                if selection.step == 1
                else [self[line_index] for line_index in selection]
            )
        chunk_index = bisect_right(self._offsets, selection) - 1
        return self._chunks[chunk_index][selection - self._offsets[chunk_index]]

    def slice_range(self, start: int, stop: int) -> LineSequence:
        """Return the lines from `start` up to `stop`, loading only the chunks that are cut."""
        chunks: list[Sequence[str]] = []
        for chunk, offset in zip(self._chunks, self._offsets, strict=False):
            low, high = max(start - offset, 0), min(stop - offset, len(chunk))
            if high - low == len(chunk):
                chunks.append(chunk)
            elif low < high:
                chunks.append(
                    chunk.slice_range(low, high)
                    if isinstance(chunk, LineSequence)
                    else chunk[low:high]
                )
        return LineSequence(chunks)
