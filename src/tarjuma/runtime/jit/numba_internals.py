"""The adapter for Numba's private APIs. No other module may use them.

They can change with any minor release, so pyproject.toml bounds Numba's version.
"""

import contextlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import xxhash
from numba.core import cgutils, event, serialize
from numba.core.caching import FunctionCache
from numba.cpython.unsafe import numbers

from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.errors import TarjumaError

# The option of `numba.njit` that turns off reference counting, and with it allocation.
NO_REFERENCE_COUNTING = {"_nrt": False}

# For kernels: the number of zero bits below an integer's lowest set bit.
count_trailing_zeros: Callable[[Any], int] = numbers.trailing_zeros

# For intrinsics: helpers that generate LLVM IR.
VOID_POINTER_TYPE = cgutils.voidptr_t
emit_stack_variable = cgutils.alloca_once_value
emit_range_loop = cgutils.for_range
declare_function = cgutils.get_or_insert_function


def emit_element_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any
) -> Any:
    """Emit the address of `array[index]`. Raise TypeError unless `array_type` is C-contiguous."""
    if array_type.layout != "C":
        raise TypeError("Intrinsics take contiguous arrays only.")
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def emit_array_view(
    context: Any, builder: Any, array_type: Any, address: Any, length: Any, item_bytes: int
) -> Any:
    """Emit a 1-D array of `array_type` over `length` items at `address`, which it does not own."""
    array = context.make_array(array_type)(context, builder)
    item_size = context.get_constant(numba.types.intp, item_bytes)
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=[length], strides=[item_size], itemsize=item_size, meminfo=None
    )
    return array._getvalue()


class _KernelCacheFiles(NamedTuple):
    """A kernel's machine code on disk: one file for each signature, with a checksum.

    Numba's files have no checksum, and processes that compile concurrently can corrupt its index.
    """

    path_prefix: Path

    def _get_path(self, key: Any) -> Path:
        return Path(f"{self.path_prefix}.{xxhash.xxh3_64_hexdigest(repr(key).encode())}.nbc")

    def load(self, key: Any) -> Any:
        """Return the code saved under `key`, or None if its file is missing or corrupt."""
        with contextlib.suppress(OSError):
            content = self._get_path(key).read_bytes()
            if content[:8] == xxhash.xxh3_64_digest(content[8:]):
                saved_key, code = pickle.loads(content[8:])
                return code if saved_key == key else None
        return None

    def save(self, key: Any, code: Any) -> None:
        content = serialize.dumps((key, code))
        with write_atomically(self._get_path(key)) as stream:
            stream.write(xxhash.xxh3_64_digest(content) + content)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _KernelCacheFiles(Path(self.cache_path, self._impl.filename_base))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without first importing all of Numba's compiler, which takes 0.1 s or more."""
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with contextlib.suppress(OSError, TarjumaError):  # a full disk only causes a recompile
            super().save_overload(signature, compile_result)


def enable_disk_cache(dispatcher: Any, directory: Path) -> None:
    """Make `dispatcher` save its machine code under `directory`, and load it from there."""
    # The cache reads this setting when it is constructed; other users of Numba keep theirs.
    previous_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
    try:
        with contextlib.suppress(RuntimeError):  # raised by Numba if the disk has just filled up
            dispatcher._cache = _KernelCache(dispatcher.py_func)
    finally:
        numba.config.CACHE_DIR = previous_directory


def is_missing_from_disk_cache(dispatcher: Any) -> bool:
    """Return whether `dispatcher` has a disk cache, and no machine code in it."""
    if not isinstance(cache := dispatcher._cache, _KernelCache):
        return False
    prefix = cache._cache_file.path_prefix
    return not any(prefix.parent.glob(f"{prefix.name}.*.nbc"))


def wrap_compilation(dispatcher: Any, decorator: Callable[[Any], Any]) -> None:
    """Apply `decorator` to the method by which `dispatcher` compiles, or loads from the cache."""
    dispatcher.compile = decorator(dispatcher.compile)


class _FirstCompilationListener(event.Listener):  # type: ignore[misc]
    def __init__(self, module_prefix: str, callback: Callable[[], None]) -> None:
        self._module_prefix, self._callback, self._was_called = module_prefix, callback, False

    def on_start(self, compilation: Any) -> None:
        module_name = compilation.data["dispatcher"].__module__
        if not self._was_called and module_name.startswith(self._module_prefix):
            self._was_called = True
            self._callback()

    def on_end(self, compilation: Any) -> None:
        pass


def register_compilation_callback(module_prefix: str, callback: Callable[[], None]) -> None:
    """Call `callback` once, when Numba first compiles a function of a `module_prefix` module."""
    event.register("numba:compile", _FirstCompilationListener(module_prefix, callback))
