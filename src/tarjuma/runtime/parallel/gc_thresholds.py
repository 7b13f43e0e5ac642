"""Garbage collection policy. No other module changes the collector's settings.

Translation and training allocate many objects and almost no cycles, so Python's default threshold
can double the time of a call.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

JOB_THRESHOLD = 200_000  # allocations between collections
_PROCESS_THRESHOLD = 1_000_000
_SERVER_THRESHOLDS = 20_000, 10, 10  # short pauses matter more than throughput


class _ThresholdOverride:
    """Reentrant across threads: the last to exit restores the host program's threshold.

    There is one instance because the collector's threshold is process-wide.
    """

    def __init__(self) -> None:
        self._lock, self._depth, self._saved_threshold = threading.RLock(), 0, 0

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if 0 < (threshold := gc.get_threshold()[0]) < JOB_THRESHOLD:
                self._saved_threshold = threshold
                gc.set_threshold(JOB_THRESHOLD)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth and self._saved_threshold:
                if gc.get_threshold()[0] == JOB_THRESHOLD:
                    gc.set_threshold(self._saved_threshold)
                self._saved_threshold = 0


raised_gc_threshold = _ThresholdOverride()


def configure_short_lived_process() -> None:
    """Collect rarely in a process that this package owns: a command or a worker."""
    gc.set_threshold(_PROCESS_THRESHOLD)


def skip_final_collection() -> None:
    """Exempt all live objects from the collection at interpreter exit."""
    gc.freeze()


@contextmanager
def configure_server_process() -> Iterator[None]:
    """Exempt the loaded models from collection and keep pauses short, until the block exits."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(*_SERVER_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
