import json

import numpy as np
import pytest

from tarjuma.runtime.storage import array_compression, model_file
from tarjuma.runtime.storage.array_compression import compress_array, decompress_array
from tarjuma.runtime.storage.quantization import round_significand, round_to_step

DTYPES = ["u1", "i1", "u2", "u4", "i4", "i8", "f4"]
SHAPES = [(0,), (1,), (700,), (0, 3), (5, 0), (90, 6), (20, 40), (3, 4, 5)]
MAX_BYTES = 1 << 20


def generate_arrays(rng, dtype, shape):
    """Yield arrays with arbitrary bits, with few values, sorted, constant, and in fixed point."""
    byte_count = np.prod(shape) * np.dtype(dtype).itemsize
    arbitrary = rng.integers(0, 256, byte_count, np.uint8).view(dtype).reshape(shape)
    yield from (arbitrary, np.sort(arbitrary, axis=0), np.full(shape, 7, dtype))
    yield rng.integers(-3, 300, shape).astype(dtype)
    if dtype == "f4":
        yield from (round_to_step(rng.normal(0, 9, shape), step) for step in (1 / 256, 1 / 8, 4))
        yield rng.choice([-0.0, 0.0, 1.5, -(2**23), 2**23 - 1, 2**23], shape).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_compression_preserves_every_bit(dtype, shape, monkeypatch):
    monkeypatch.setattr(array_compression, "_ROWS_PER_BLOCK", 64)
    for array in generate_arrays(np.random.default_rng(0), dtype, shape):
        restored = decompress_array(compress_array(array), MAX_BYTES)
        assert (restored.dtype, restored.shape) == (array.dtype, array.shape)
        assert restored.tobytes() == array.tobytes() and not restored.flags.writeable


def test_quantized_scores_and_offsets_take_under_one_byte_each():
    rng = np.random.default_rng(0)
    scores = round_to_step(rng.normal(-5, 1, (10_000, 4)), 1 / 8)
    offsets = rng.integers(1, 8, 40_000).cumsum()
    assert all(len(compress_array(array)) < 0.8 * array.size for array in (scores, offsets))


def test_rounding_errors_are_bounded():
    values = np.exp(np.random.default_rng(0).normal(0, 4, 1000)).astype(np.float32)
    assert np.abs(round_to_step(values, 1 / 8) - values).max() <= 1 / 16
    assert np.abs(round_significand(values, 8) / values - 1).max() <= 2**-8
    assert not (round_significand(values, 8).view(np.int32) & 0xFFFF).any()


@pytest.mark.parametrize(
    "header",
    [
        ["<i4", [10**12], [[0, False, 0, 0]]],
        ["<i4", [-1], [[0, False, 0, 0]]],
        ["|O", [500], [[0, False, 0, 2]]],
        ["<i4", [501], [[0, False, 0, 2]]],
        ["<i4", [500], []],
        ["<i4", [500], [[0, False, 0, 9]]],
        ["<i4", [500], [[0.5, False, 0, 2]]],
        ["<i4", [500], [[0, False, 2**40, 2]]],
    ],
)
def test_inconsistent_header_is_rejected(header, tmp_path):
    values = np.random.default_rng(0).integers(0, 999, 500, np.int32)
    frame = compress_array(values).tobytes().partition(b"\n")[2]
    data = np.frombuffer(json.dumps(header).encode() + b"\n" + frame, np.uint8)
    assert len(data) < model_file._MIN_COMPRESSED_BYTES  # so it is written unchanged
    with (tmp_path / "file").open("wb") as stream:
        model_file.write_arrays(stream, model_file.COMPRESSED, {"a.zst": data})
    with pytest.raises(model_file.CorruptModelError):
        model_file.read_arrays(tmp_path / "file")


def test_truncated_frame_is_rejected():
    data = compress_array(np.random.default_rng(0).integers(0, 999, 500))
    for size in range(0, len(data) - 10, 37):
        with pytest.raises(ValueError):
            decompress_array(data[:size], MAX_BYTES)


def test_compressed_array_is_readable_without_verification(tmp_path):
    lines = ["a line"] * 1000
    with (tmp_path / "file").open("wb") as stream:
        arrays = {"lines": model_file.pack_strings(lines)}
        model_file.write_arrays(stream, model_file.COMPRESSED, arrays)
    assert (tmp_path / "file").stat().st_size < 1000
    assert model_file.read_unverified(tmp_path / "file", ["lines"])[1].get_strings("lines") == lines
