"""An ordered map over worker processes, for tasks that hold the GIL."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future

from loky import BrokenProcessPool, ProcessPoolExecutor  # needs no guard on __main__

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.gc_thresholds import configure_short_lived_process

_TASKS_PER_WORKER = 2
_MAX_LOCAL_RESULTS = 16  # computed by the calling process while the workers start
# Windows does not tell a worker that its parent died, so an idle one exits.
_IDLE_TIMEOUT_SECONDS = None if os.name == "posix" else 600


def _initialize_worker(parent_pid: int) -> None:
    def exit_with_parent() -> None:
        """Without this, a killed parent leaves the worker blocked on a partial message."""
        while os.getppid() == parent_pid:
            time.sleep(1)
        os._exit(1)

    configure_short_lived_process()
    if os.name == "posix":
        threading.Thread(target=exit_with_parent, daemon=True).start()


def map_in_processes[Item, Result](
    function: Callable[[Item], Result],
    local_function: Callable[[Item], Result],
    items: Iterable[Item],
    worker_count: int,
) -> Iterator[Result]:
    """Yield `function(item)` in input order, from `worker_count` processes.

    While every worker is busy, the calling process runs the equivalent `local_function`.
    """
    pool = ProcessPoolExecutor(
        worker_count,
        timeout=_IDLE_TIMEOUT_SECONDS,
        initializer=_initialize_worker,
        initargs=(os.getpid(),),
    )
    max_running = _TASKS_PER_WORKER * worker_count
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            if sum(not future.done() for future in pending) < max_running:
                pending.append(pool.submit(function, item))
            else:
                pending.append(Future())
                pending[-1].set_result(local_function(item))
            while pending and (
                pending[0].done() or len(pending) > max_running + _MAX_LOCAL_RESULTS
            ):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise TarjumaError(
            "A worker process was killed, possibly out of memory. Reduce `threads`."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
