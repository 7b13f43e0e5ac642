"""Ordered maps over fixed shards, so that no result depends on the thread count."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import chain, islice, pairwise
lazy from multiprocessing import current_process

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets
from tarjuma.runtime.errors import check_range
from tarjuma.runtime.parallel.gc_thresholds import raised_gc_threshold
from tarjuma.runtime.parallel.memory_budget import MemoryBudget
from tarjuma.runtime.parallel.progress import Progress, ProgressReporter
lazy from tarjuma.runtime.parallel.cluster import Cluster
lazy from tarjuma.runtime.parallel.processes import map_in_processes

MAX_THREADS = 1024


def count_available_cores() -> int:
    """Return the number of cores that this process may run on."""
    return os.process_cpu_count() or 1


def split_into_shards(costs: Array, budget: int) -> list[range]:
    """Return consecutive index ranges whose `costs` each sum to about `budget`."""
    shard_indices = compute_offsets(costs)[:-1] // budget
    starts = np.flatnonzero(np.diff(shard_indices, prepend=-1)).tolist()
    return [range(start, stop) for start, stop in pairwise([*starts, len(costs)])]


class Executor:
    """Runs one job's tasks in threads, in worker processes or on a Dask cluster.

    `progress` and `memory` are the job's reporter and budget. The arguments are those of `train`.
    """

    def __init__(
        self,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: str | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.threads = count_available_cores() if threads is None else threads
        check_range("threads", self.threads, 1, MAX_THREADS)
        self.memory = MemoryBudget.parse(memory, self.threads)
        self.progress = ProgressReporter(progress)
        self.cluster = None if scheduler is None else Cluster(scheduler)
        self._pool, self._background_pool = ThreadPoolExecutor(self.threads), ThreadPoolExecutor(1)
        self._closed = threading.Event()

    def close(self) -> None:
        """Cancel the tasks that have not started, and wait for the others."""
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
        if self.cluster:
            self.cluster.close()
        self._background_pool.shutdown(cancel_futures=True)

    def submit_background[Result](
        self, stage: Callable[[Executor], Result], required_bytes: int = 1
    ) -> Callable[[], Result]:
        """Queue `stage` on the one background thread, and return a getter that waits for it.

        `stage` receives an executor that reports no progress. With one thread, or if
        `required_bytes` exceeds the budget, it runs in the getter's first call instead.
        """
        if self.threads == 1 or required_bytes > self.memory.total_bytes:
            return cache(partial(stage, self))
        background = copy.copy(self)
        background.progress = ProgressReporter(self._cancel_if_closed)
        return self._background_pool.submit(stage, background).result

    def _cancel_if_closed(self, *_: object) -> None:
        if self._closed.is_set():
            raise CancelledError

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], task_bytes: int = 1
    ) -> Iterator[Result]:
        """Yield `function(item)` in input order, from threads. A call needs about `task_bytes`."""
        items, max_tasks = iter(items), self.memory.total_bytes // 2 // task_bytes
        first_two = list(islice(items, 2))
        items = chain(first_two, items)
        if min(self.threads, max_tasks, len(first_two)) < 2:
            yield from map(function, items)
            return
        # The pool submits one task more than `buffersize` before it waits for the oldest.
        buffer_size = 2 * self.threads if max_tasks >= self.threads else max_tasks - 1
        yield from self._pool.map(function, items, buffersize=buffer_size)

    def map_distributed[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], task_bytes: int = 1
    ) -> Iterator[Result]:
        """As `map`, but on the cluster if there is one. `function` must have no side effects."""
        if self.cluster:
            return self.cluster.map(function, items)
        return self.map(function, items, task_bytes)

    def map_processes[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        local_function: Callable[[Item], Result] | None = None,
    ) -> Iterator[Result]:
        """As `map_distributed`, for long tasks that hold the GIL: uses `threads - 1` processes.

        The calling process takes part through `local_function`, which defaults to `function`
        and must return the same result.
        """
        if self.cluster:
            return self.cluster.map(function, items)
        if self.threads == 1 or current_process().daemon:  # a daemon may have no children
            return self.map(local_function or function, items)
        return map_in_processes(function, local_function or function, items, self.threads - 1)


@contextmanager
def open_executor(
    threads: int | None = None,
    progress: Progress | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
) -> Iterator[Executor]:
    """Run a job: yield an `Executor` that closes on exit, with garbage collection deferred."""
    with closing(Executor(threads, progress, memory, scheduler)) as executor, raised_gc_threshold:
        yield executor
