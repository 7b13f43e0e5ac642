"""Thread pools for requests' jobs, one per job size, so that small jobs never wait for large."""

import asyncio
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from tarjuma.server.limits import ServerBusyError
from tarjuma.translation.translator import Translator

MAX_SMALL_JOB_SIZE, MAX_MEDIUM_JOB_SIZE = 2_000, 30_000  # characters
IS_REQUEST_JOB = ContextVar("is_request_job", default=False)  # true inside a WorkQueue's jobs

_MIN_SECOND_BATCH_REQUESTS = 8  # pending requests that justify a second concurrent batch
_MAX_YIELD_SECONDS = 0.1  # how long a large job pauses for small ones, per progress report
_SHORT_SWITCH_INTERVAL_SECONDS = 0.0005  # how long a large job may hold the GIL from a small one


class WorkQueue:
    """A pool of `threads` threads that admits `max_jobs` jobs. Use it only from the event loop.

    `on_change` is called whenever a job is admitted or ends. `idle` is set while there is none.
    """

    def __init__(self, threads: int, max_jobs: int, on_change: Callable[[], None]) -> None:
        self.executor = ThreadPoolExecutor(
            threads, initializer=IS_REQUEST_JOB.set, initargs=(True,)
        )
        self.idle = threading.Event()
        self.idle.set()
        self._max_jobs, self._job_count, self._on_change = max_jobs, 0, on_change

    @contextmanager
    def reserve_slot(self) -> Iterator[None]:
        """Count the block as one job. Raise ServerBusyError if the queue is full."""
        if self._job_count >= self._max_jobs:
            raise ServerBusyError
        self._job_count += 1
        self.idle.clear()
        self._on_change()
        try:
            yield
        finally:
            self._job_count -= 1
            if not self._job_count:
                self.idle.set()
            self._on_change()

    async def run[Result](self, job: Callable[[], Result]) -> Result:
        """Return `job()`, computed in one of the queue's threads."""
        with self.reserve_slot():
            return await asyncio.wrap_future(self.executor.submit(job))


class _PendingRequest(NamedTuple):
    translator: Translator
    texts: list[str]
    future: asyncio.Future[list[str]]


class RequestScheduler:
    """The queues for small, medium and large jobs and for disk access, and dynamic batching.

    `translate(translator, texts)` translates a batch of small requests.
    """

    def __init__(self, translate: Callable[[Translator, list[str]], list[str]]) -> None:
        self.small, self.medium, self.large = (
            WorkQueue(2, max_jobs, self._update_switch_interval) for max_jobs in (256, 64, 8)
        )
        self.disk = WorkQueue(1, 256, self._update_switch_interval)
        self._default_switch_interval = sys.getswitchinterval()
        self._translate = translate
        self._pending: list[_PendingRequest] = []
        self._running_batches: set[asyncio.Task[None]] = set()

    def _update_switch_interval(self) -> None:
        """Shorten the GIL's switch interval only while other than small jobs run: it is slower."""
        only_small = all(queue.idle.is_set() for queue in (self.medium, self.large, self.disk))
        sys.setswitchinterval(
            self._default_switch_interval if only_small else _SHORT_SWITCH_INTERVAL_SECONDS
        )

    def select_queue(self, size: int) -> WorkQueue:
        """Return the queue for a job of `size` characters."""
        if size <= MAX_SMALL_JOB_SIZE:
            return self.small
        return self.medium if size <= MAX_MEDIUM_JOB_SIZE else self.large

    def yield_to_small_jobs(self, *_: object) -> None:
        """Pause while small jobs run. This is the progress callback of large jobs."""
        self.small.idle.wait(_MAX_YIELD_SECONDS)

    async def translate_batched(self, translator: Translator, texts: list[str]) -> list[str]:
        """Return the translations of a small request's `texts`.

        Requests that arrive while a batch runs form the next batch, and share one call's overhead.
        """
        with self.small.reserve_slot():
            future = asyncio.get_running_loop().create_future()
            self._pending.append(request := _PendingRequest(translator, texts, future))
            self._start_batch()
            return await request.future

    def _start_batch(self, finished_task: asyncio.Task[None] | None = None) -> None:
        """If a thread is available, start the pending requests for the oldest one's translator."""
        self._running_batches.discard(finished_task)
        pending, running_count = self._pending, len(self._running_batches)
        needs_second_batch = running_count == 1 and len(pending) >= _MIN_SECOND_BATCH_REQUESTS
        if pending and (not running_count or needs_second_batch):
            translator = pending[0].translator
            batch = [request for request in pending if request.translator is translator]
            self._pending = [request for request in pending if request.translator is not translator]
            task = asyncio.create_task(self._run_batch(batch))
            self._running_batches.add(task)
            task.add_done_callback(self._start_batch)

    async def _run_batch(self, batch: list[_PendingRequest]) -> None:
        texts = [text for request in batch for text in request.texts]
        future = self.small.executor.submit(self._translate, batch[0].translator, texts)
        try:
            translations = iter(await asyncio.wrap_future(future))
        except Exception as error:
            if len(batch) > 1:  # retry singly, so that one request cannot fail the others
                for request in batch:
                    await self._run_batch([request])
            elif not batch[0].future.done():
                batch[0].future.set_exception(error)
            return
        for request in batch:
            request_translations = [next(translations) for _ in request.texts]
            if not request.future.done():
                request.future.set_result(request_translations)

    def close(self) -> None:
        """Cancel the queued jobs, and wait for the running ones."""
        for queue in (self.small, self.medium, self.large, self.disk):
            queue.executor.shutdown(cancel_futures=True)
