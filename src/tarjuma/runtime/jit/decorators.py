"""The decorators that compile this package's inner loops, and the directory that caches them.

Kernels release the GIL and count no references, so they cannot allocate: callers pass scratch
arrays.
"""

import contextlib
import functools
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
import xxhash

from tarjuma.runtime.directories import remove_expired_directories
from tarjuma.runtime.errors import logger
from tarjuma.runtime.jit.numba_internals import (
    NO_REFERENCE_COUNTING,
    enable_disk_cache,
    register_compilation_callback,
    wrap_compilation,
)
from tarjuma.runtime.permissions import create_private_directory
from tarjuma.runtime.source_digest import compute_source_digest

_CACHE_MAX_AGE_DAYS = 30  # since the last use of another version's cache directory
_COMPILER_OPTIONS = {
    "nogil": True,
    **NO_REFERENCE_COUNTING,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},  # infinities keep their meaning
}


@functools.cache
def get_cache_directory() -> Path | None:
    """Return a private cache directory keyed by all source files, or None if it is unwritable.

    Numba's cache key misses edits to callees in other files, and the bounds-check setting.
    """
    key = f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK} {compute_source_digest()}"
    digest = xxhash.xxh3_64(key.encode())
    root = os.environ.get("TARJUMA_CACHE") or platformdirs.user_cache_dir("tarjuma")
    directory = Path(root, f"kernels-{digest.hexdigest()}")
    try:
        create_private_directory(directory.parent)
        create_private_directory(directory)
        tempfile.TemporaryFile(dir=directory).close()
        os.utime(directory)
    except OSError:
        logger.warning(
            "Cannot write to %s, so every run recompiles. "
            "Set TARJUMA_CACHE to a writable directory.",
            root,
        )
        return None
    remove_expired_directories(Path(root).glob("kernels-" + "[0-9a-f]" * 16), _CACHE_MAX_AGE_DAYS)
    return directory


@contextlib.contextmanager
def _defer_signal(signal_number: int) -> Iterator[None]:
    """Deliver the signal only after the block: LLVM's callbacks swallow its exception, and fail."""
    previous_handler = signal.getsignal(signal_number)
    if threading.current_thread() is not threading.main_thread() or not callable(previous_handler):
        yield
        return
    pending_signals: list[int] = []
    signal.signal(signal_number, lambda *_: pending_signals.append(signal_number))
    try:
        yield
    finally:
        signal.signal(signal_number, previous_handler)
        if pending_signals:
            signal.raise_signal(signal_number)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `function` that Python calls, and cache its machine code on disk."""
    dispatcher = numba.njit(**_COMPILER_OPTIONS)(function)
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        wrap_compilation(dispatcher, _defer_signal(signal_number))
    if directory := get_cache_directory():
        enable_disk_cache(dispatcher, directory)
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` inline into the kernels that call it. Python must not call it."""
    decorator = numba.njit(forceinline=True, no_cpython_wrapper=True, **_COMPILER_OPTIONS)
    return cast(Function, decorator(function))


register_compilation_callback(
    "tarjuma.",
    lambda: logger.warning("Compiling code for first use on this machine: up to half a minute."),
)
