"""An ordered map of pure functions over a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from typing import Any

import cloudpickle

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.optional_dependencies import import_optional_module

CONNECT_TIMEOUT_SECONDS = 20  # for the scheduler, and again for its first worker


def _get_version() -> str:
    return version("tarjuma")


def _call_function(function: Callable[[Any], Any], pickled_item: bytes) -> Any:
    return function(pickle.loads(pickled_item))


class Cluster:
    """A client of the scheduler at `address`. Arguments are pickled, since Dask unpacks tuples."""

    def __init__(self, address: str) -> None:
        distributed = import_optional_module("distributed", "cluster", "`scheduler`")
        self._config = import_optional_module("dask.config", "cluster", "`scheduler`")
        self._failures = (OSError, distributed.KilledWorker, distributed.CancelledError)
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise TarjumaError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                "pass the address that it prints."
            ) from error
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
            if set(self._client.run(_get_version).values()) != {_get_version()}:
                raise ImportError
        except Exception as error:
            self.close()
            raise TarjumaError(
                f"The scheduler at {address} needs workers that all have tarjuma "
                f"{_get_version()}. Start them with `dask worker {address}`."
            ) from error

    def _submit(self, *call: Any) -> Any:
        with self._config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self._client.submit(*call, pure=False)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(item)` in input order, with about two pending tasks per thread."""
        try:
            # Sent once, as a task, so that it is recomputed if the worker that holds it dies.
            remote_function = self._submit(pickle.loads, cloudpickle.dumps(function))
            max_pending = 2 * max(1, sum(self._client.nthreads().values()))
            pending: deque[Any] = deque()
            for item in items:
                pickled_item = cloudpickle.dumps(item)
                pending.append(self._submit(_call_function, remote_function, pickled_item))
                if len(pending) > max_pending:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except self._failures as error:
            raise TarjumaError(
                f"The cluster failed ({type(error).__name__}). Check the logs of its scheduler and "
                "workers, which may be out of memory, and run the command again."
            ) from error

    def close(self) -> None:
        """Disconnect from the scheduler."""
        self._client.close()
