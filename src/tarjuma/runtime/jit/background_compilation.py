"""Compiles a large kernel in a second process, while this one compiles the others."""

import atexit
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any
lazy import subprocess

from tarjuma.runtime.jit.numba_internals import is_missing_from_disk_cache, wrap_compilation


class BackgroundCompilation:
    """Fills the disk cache of `kernel` by calling `warm_up`, a module-level function, elsewhere.

    Once started, the first call of `kernel` waits for that process. If the process failed, or
    compiled another signature, the call compiles the kernel as usual.
    """

    def __init__(self, kernel: Any, warm_up: Callable[[], None]) -> None:
        self._kernel, self._warm_up = kernel, warm_up
        self._process: subprocess.Popen[bytes] | None = None
        self._first_start = threading.Lock()
        wrap_compilation(kernel, self._wait_for_process())

    def start(self) -> None:
        """Start the process at most once, and only with an empty cache and a second core."""
        if not self._first_start.acquire(blocking=False) or (os.process_cpu_count() or 1) < 2:
            return
        if not is_missing_from_disk_cache(self._kernel):
            return
        module, name = self._warm_up.__module__, self._warm_up.__name__
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {module} import {name}; {name}()"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            atexit.register(self._process.wait)
            atexit.register(self._process.kill)  # runs first

    @contextlib.contextmanager
    def _wait_for_process(self) -> Iterator[None]:
        if self._process:
            self._process.wait()
        yield
