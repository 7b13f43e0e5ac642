"""Kernel compilation and caching, which also exercise the adapter for Numba's private APIs."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

import tarjuma
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.jit.intrinsics import (
    SIMD_LANES,
    make_array_view_intrinsic,
    prefetch,
    sum_weighted_windows,
)
from tarjuma.runtime.jit.numba_internals import count_trailing_zeros

KERNEL_SCRIPT = """
import numpy as np
from tarjuma.runtime.jit.hash_index import _assign_key_ids
print(_assign_key_ids(np.array([5, 7, 5, 9]), np.zeros(7, np.int32), np.empty(4, np.int32)))
"""
INTERRUPTED_COMPILATION_SCRIPT = f"""
import signal
from numba.core.codegen import JITCodeLibrary

def interrupt_compiler(module, code, hook=JITCodeLibrary._object_compiled_hook):
    signal.raise_signal(signal.SIGINT)
    hook(module, code)

signal.signal(signal.SIGINT, signal.default_int_handler)
JITCodeLibrary._object_compiled_hook = staticmethod(interrupt_compiler)
try:
    exec({KERNEL_SCRIPT!r})
except KeyboardInterrupt:
    print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""

view_as_int32 = make_array_view_intrinsic(np.int32)


def run_script(script, cache_directory):
    environment = {**os.environ, "TARJUMA_CACHE": str(cache_directory)}
    return subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )


def run_kernel(cache_directory):
    """Call a kernel in a new process, and return its standard error."""
    result = run_script(KERNEL_SCRIPT, cache_directory)
    assert result.stdout == "3\n", result.stderr
    return result.stderr


def test_kernel_compiles_once_and_again_if_cache_is_corrupt(tmp_path):
    assert "Compiling" in run_kernel(tmp_path)
    assert run_kernel(tmp_path) == ""
    (path,) = tmp_path.rglob("*.nbc")
    content = bytearray(path.read_bytes())
    content[1000] ^= 1  # in the machine code
    path.write_bytes(content)
    assert "Compiling" in run_kernel(tmp_path)
    assert run_kernel(tmp_path) == ""


def test_interrupt_is_deferred_until_compilation_ends(tmp_path):
    result = run_script(INTERRUPTED_COMPILATION_SCRIPT, tmp_path)
    assert result.stdout == "True\n", result.stderr
    assert "Traceback" not in result.stderr


def test_kernel_runs_with_unwritable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert "TARJUMA_CACHE" in run_kernel(tmp_path / "file")


@kernel
def get_element(values, index):
    return values[index]


def test_tests_run_with_bounds_checks():
    with pytest.raises(IndexError):
        get_element(np.ones(2), 2)


@kernel
def allocate_array(length):
    return np.ones(length).sum()


def test_kernels_have_no_reference_counting_and_cannot_allocate():
    with pytest.raises(NumbaError, match="ones"):
        allocate_array(3)
    assert numba.njit(allocate_array.py_func)(3) == 3


@kernel
def call_intrinsics(out, weights, values, address):
    prefetch(values, 0)
    sum_weighted_windows(out, 1, weights, len(weights), values, 2, 3)
    integers = view_as_int32(address, 2)
    return len(integers), count_trailing_zeros(integers[1])


def test_intrinsics_match_numpy():
    out, values = np.zeros(SIMD_LANES + 1, np.float32), np.arange(SIMD_LANES + 5, dtype=np.float32)
    weights, integers = np.array([2, -1], np.float32), np.array([1, 40], np.int32)
    assert call_intrinsics(out, weights, values, integers.ctypes.data) == (2, 3)
    assert out.tolist() == [0, *(2 * values[2 : SIMD_LANES + 2] - values[5:])]


def test_only_adapter_imports_private_numba_modules():
    importers = {
        path.name
        for path in Path(tarjuma.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        and (node.module or "").startswith("numba.")
        and node.module != "numba.extending"
    }
    assert importers == {"numba_internals.py"}
