"""An ordered map in which the calling thread is one of the worker threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

_TASKS_PER_THREAD = 2


def map_with_calling_thread[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int
) -> Iterator[Result]:
    """Yield `function(item)` in input order, from the calling thread and `thread_count - 1` others.

    The first item runs alone, so that threads do not each build the same lazily loaded data.
    Allocators keep a heap per thread, so only the calling thread can reuse the memory it has freed.
    """
    items = iter(items)
    yield from map(function, islice(items, 1 if thread_count > 1 else None))
    pool = ThreadPoolExecutor(max(thread_count - 1, 1))
    tasks: deque[tuple[Item, Future[Result]]] = deque()

    def run_queued_task() -> bool:
        """Run the first task that no thread has started. Return False if there is none."""
        for index, (item, future) in enumerate(tasks):
            if future.cancel():
                local_future = Future[Result]()
                local_future.set_result(function(item))
                tasks[index] = item, local_future
                return True
        return False

    try:
        while True:
            new_items = islice(items, _TASKS_PER_THREAD * thread_count - len(tasks))
            tasks.extend((item, pool.submit(function, item)) for item in new_items)
            if not tasks:
                return
            if tasks[0][1].done() or not run_queued_task():
                yield tasks.popleft()[1].result()
    finally:
        pool.shutdown(cancel_futures=True)
