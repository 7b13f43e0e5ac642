"""Lossless array compression: narrow integers, split into byte planes, in a Zstandard frame.

A compressed array is one line of JSON, with the dtype, the shape and each column's encoding,
followed by the frame. Floats compress well only after `quantization` has rounded them.
"""

import json
import math
from compression import zstd
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, set_read_only

_ZSTD_LEVEL = 7
_MAX_COLUMNS = 16  # a wider matrix is encoded as a single column
_FRACTION_BITS = 8  # the finest fixed-point step is 2**-_FRACTION_BITS
_ROWS_PER_BLOCK = 16_384  # decoded together, so that temporary arrays stay in the CPU cache
_DTYPES = ("|u1", "|i1", "<u2", "<u4", "<i4", "<i8", "<f4")


class _ColumnEncoding(NamedTuple):
    """The transformations of a column, in the order in which they are applied."""

    step: float  # of a fixed-point float column; 0 if the column's bits are read as integers
    is_delta: bool  # whether each value is replaced by its difference from the previous one
    minimum: int  # subtracted from all values, modulo 2**32
    byte_count: int  # per value


def _get_columns(array: Array) -> Array:
    """Return a view of the contiguous `array` with one row per column.

    An int64 is two int32 columns, so that the halves of a pair key are encoded separately.
    """
    column_count = array.shape[1] if array.ndim == 2 and 0 < array.shape[1] <= _MAX_COLUMNS else 1
    rows = array.reshape(-1, column_count)
    return (rows.view(np.int32) if array.itemsize == 8 else rows).T


def _convert_to_integers(column: Array) -> tuple[Array, float]:
    """Return `column` as int32, and its fixed-point step, or 0 if it has none."""
    if column.dtype.kind != "f":
        return column.astype(np.int32), 0
    bits = column.view(np.int32)
    if (np.abs(column) < 2.0 ** (31 - _FRACTION_BITS)).all():
        integers = (column * 2**_FRACTION_BITS).astype(np.int32)
        restored = integers.astype(np.float32) / 2**_FRACTION_BITS
        if np.array_equal(restored.view(np.int32), bits):
            used_bits = int(np.bitwise_or.reduce(integers))
            divisor = used_bits & -used_bits or 1
            return integers // np.int64(divisor), divisor / 2**_FRACTION_BITS
    return bits, 0


def _encode_column(column: Array) -> tuple[_ColumnEncoding, bytes]:
    integers, step = _convert_to_integers(column)
    integers = integers.astype(np.int32, copy=False)
    if is_delta := bool((integers[1:] >= integers[:-1]).all()):
        integers = np.diff(integers, prepend=np.int32(0))
    minimum = int(integers.min()) if len(integers) else 0
    unsigned = (integers - np.int32(minimum)).view(np.uint32)
    byte_count = math.ceil(int(unsigned.max(initial=0)).bit_length() / 8)
    byte_planes = unsigned.view(np.uint8).reshape(-1, 4).T[:byte_count]
    return _ColumnEncoding(step, is_delta, minimum, byte_count), byte_planes.tobytes()


def _decode_block(encoding: _ColumnEncoding, byte_planes: Array, previous: int, out: Array) -> int:
    """Fill `out`, a non-empty block of a column, from uint8[encoding.byte_count, len(out)].

    Return the block's last integer, which is `previous` for the next block.
    """
    integers = (
        byte_planes[-1].astype(np.int32) if len(byte_planes) else np.zeros(len(out), np.int32)
    )
    for byte_plane in byte_planes[-2::-1]:
        integers <<= 8
        integers |= byte_plane
    integers += np.int32(encoding.minimum)
    if encoding.is_delta:
        integers[:1] += previous
        np.cumsum(integers, dtype=np.int32, out=integers)
    if encoding.step:
        np.multiply(integers.astype(np.float32), np.float32(encoding.step), out=out)
    else:
        out[:] = integers.view(np.float32) if out.dtype.kind == "f" else integers
    return int(integers[-1])


def _read_byte_planes(frame: bytes, byte_counts: list[int], row_count: int) -> list[Array]:
    """Return uint8[byte count, `row_count`] for each column in the Zstandard `frame`."""
    try:
        content = zstd.ZstdDecompressor().decompress(frame, sum(byte_counts) * row_count)
    except zstd.ZstdError as error:
        raise ValueError("Malformed Zstandard frame.") from error
    byte_planes = np.frombuffer(content, np.uint8).reshape(sum(byte_counts), row_count)
    return np.split(byte_planes, np.cumsum(byte_counts[:-1]))


def compress_array(array: Array) -> Array:
    """Return the contiguous `array` as uint8 data, from which `decompress_array` restores it."""
    compressor, encodings, chunks = zstd.ZstdCompressor(_ZSTD_LEVEL), [], []
    for column in _get_columns(array):
        encoding, byte_planes = _encode_column(np.ascontiguousarray(column))
        encodings.append(encoding)
        chunks.append(compressor.compress(byte_planes, compressor.FLUSH_BLOCK))
    header = json.dumps([array.dtype.str, array.shape, encodings]).encode()
    return np.frombuffer(b"".join([header, b"\n", *chunks, compressor.flush()]), np.uint8)


def decompress_array(data: Array, max_bytes: int) -> Array:
    """Return the read-only array that `compress_array` encoded as `data`.

    Raise ValueError, TypeError or OverflowError if `data` is malformed, or if the array would be
    larger than `max_bytes`.
    """
    header, _, frame = data.tobytes().partition(b"\n")
    dtype, shape, encodings = json.loads(header)
    if dtype not in _DTYPES or math.prod(map(int, shape)) * np.dtype(dtype).itemsize > max_bytes:
        raise ValueError(f"Unsupported dtype {dtype} or shape {shape}.")
    array, encodings = np.empty(shape, dtype), [_ColumnEncoding(*row) for row in encodings]
    columns = _get_columns(array)
    if len(encodings) != len(columns) or not all(
        0 <= encoding.byte_count <= 4 and 0 <= encoding.step <= 2**31 for encoding in encodings
    ):
        raise ValueError(f"Unsupported column encodings {encodings}.")
    row_count, last_integers = columns.shape[1], [0] * len(columns)
    byte_planes = _read_byte_planes(frame, [column.byte_count for column in encodings], row_count)
    for start in range(0, row_count, _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        for index, encoding in enumerate(encodings):
            last_integers[index] = _decode_block(
                encoding, byte_planes[index][:, rows], last_integers[index], columns[index, rows]
            )
    return set_read_only(array)
