"""The memory that a job may use for shards, and spilling of arrays that exceed it."""

import mmap
import re
from dataclasses import dataclass
from typing import Any, cast

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.storage.spill import copy_to_disk

_DEFAULT_BYTES_PER_THREAD = 500 << 20
_SIZE_PATTERN = re.compile(r"(?i)\s*(\d{1,9}(?:\.\d+)?)\s*([KMGT])(?:i?B)?\s*")


@dataclass(frozen=True)
class MemoryBudget:
    """Half of `total_bytes` is for running tasks, and half for results that await merging."""

    total_bytes: int

    @classmethod
    def parse(cls, memory: str | None, threads: int) -> MemoryBudget:
        """Return the budget for a size such as "4G", or the default for `threads` if None."""
        if memory is None:
            return cls(threads * _DEFAULT_BYTES_PER_THREAD)
        if not (match := _SIZE_PATTERN.fullmatch(str(memory))) or not float(match[1]):
            raise TarjumaError(f"`memory` must be a size such as 500M or 4G, not {memory!r}.")
        return cls(int(float(match[1]) * (1024 << 10 * "KMGT".index(match[2].upper()))) + 1)

    @property
    def buffer_bytes(self) -> int:
        """The size at which a spill buffer moves to disk."""
        return self.total_bytes // 8 + 1

    def spill_to_disk[Arrays](self, arrays: Arrays) -> Arrays:
        """Return `arrays`, an array or nested named tuples of them, with large ones file-backed."""
        value: Any = arrays
        if isinstance(value, tuple):
            value = type(value)(*map(self.spill_to_disk, value))
        elif value.nbytes > self.buffer_bytes // 4 and not isinstance(value.base, mmap.mmap):
            value = copy_to_disk(value)
        return cast(Arrays, value)
