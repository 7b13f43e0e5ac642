"""SIMD, prefetch, pointer and hash operations that Numba lacks. Only kernels can call them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined
from tarjuma.runtime.jit.numba_internals import (
    VOID_POINTER_TYPE,
    declare_function,
    emit_array_view,
    emit_element_pointer,
    emit_range_loop,
    emit_stack_variable,
)

SIMD_LANES = 32  # float32 elements in one SIMD vector
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def _define_weighted_window_sum(
    _: Any, out: Any, offset: Any, weights: Any, count: Any, values: Any, start: Any, step: Any
) -> Any:
    """out[offset + lane] = sum over k < count of weights[k] * values[start + k * step + lane].

    Writes SIMD_LANES lanes. The arrays are contiguous float32, and their bounds are not checked.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, offset, weights, count, values, start, step = arguments
        vector_type = ir.VectorType(ir.FloatType(), SIMD_LANES)
        broadcast_mask = ir.Constant(ir.VectorType(ir.IntType(32), SIMD_LANES), None)
        zero = ir.Constant(vector_type, None)

        def emit_pointer(argument_index: int, array: Any, index: Any) -> Any:
            array_type = signature.args[argument_index]
            return emit_element_pointer(context, builder, array_type, array, index)

        total = emit_stack_variable(builder, zero)
        with emit_range_loop(builder, count) as loop:
            weight = builder.load(emit_pointer(2, weights, loop.index))
            lanes = builder.insert_element(zero, weight, ir.IntType(32)(0))
            lanes = builder.shuffle_vector(lanes, zero, broadcast_mask)
            window = emit_pointer(4, values, builder.add(start, builder.mul(loop.index, step)))
            window = builder.load(builder.bitcast(window, vector_type.as_pointer()), align=4)
            builder.store(builder.fadd(builder.load(total), builder.fmul(lanes, window)), total)
        destination = builder.bitcast(emit_pointer(0, out, offset), vector_type.as_pointer())
        builder.store(builder.load(total), destination, align=4)

    index = types.intp
    return types.void(out, index, weights, index, values, index, index), generate_code


def _define_prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the processor's cache."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = emit_element_pointer(context, builder, signature.args[0], *arguments)
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [VOID_POINTER_TYPE, int32, int32, int32])
        function = declare_function(builder.module, function_type, "llvm.prefetch.p0")
        address = builder.bitcast(address, VOID_POINTER_TYPE)
        builder.call(function, [address, int32(0), int32(3), int32(1)])  # read, keep cached, data

    return types.void(array, types.intp), generate_code


def make_array_view_intrinsic(dtype: DTypeLike) -> Callable[[int, int], Array]:
    """Return an intrinsic that views an address and a length as a read-only array of `dtype`."""
    array_type = types.Array(from_dtype(np.dtype(dtype)), 1, "C", readonly=True)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, length = arguments
        item_bytes = np.dtype(dtype).itemsize
        return emit_array_view(context, builder, array_type, address, length, item_bytes)

    def define_view(_: Any, address: Any, length: Any) -> Any:
        return array_type(types.intp, types.intp), generate_code

    function: Callable[[int, int], Array] = intrinsic(define_view)
    return function


sum_weighted_windows: Callable[..., None] = intrinsic(_define_weighted_window_sum)
prefetch: Callable[..., None] = intrinsic(_define_prefetch)


@inlined
def hash_to_slot(key: int, slot_count: int) -> int:
    """Return the initial slot of an int64 `key` by multiply-shift. `slot_count` is below 2**32."""
    hash_value = (np.uint64(key) * _GOLDEN_RATIO) >> np.uint64(32)
    return np.int64((hash_value * np.uint64(slot_count)) >> np.uint64(32))  # type: ignore[return-value]


@inlined
def find_slot(slots: Array, key: int) -> int:
    """Return the slot that holds `key`, or the empty slot where it would be inserted.

    `slots` is a hash set of non-zero int64 with at least one empty slot, which holds 0.
    """
    slot = hash_to_slot(key, len(slots))
    while slots[slot] != 0 and slots[slot] != key:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@inlined
def extend_hash(prefix_hash: int, value: int) -> int:
    """Return the 64-bit hash of a sequence from its last `value` and the hash of its prefix."""
    product = (np.uint64(prefix_hash) + np.uint64(value) + np.uint64(1)) * _GOLDEN_RATIO
    return np.int64(product ^ (product >> np.uint64(29)))  # type: ignore[return-value]
