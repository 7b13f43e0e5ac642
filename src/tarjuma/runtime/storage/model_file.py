"""Named arrays and a JSON description in one safetensors file, verified when it is read.

The safetensors library copies every array as it loads or saves, so the header is handled here.
If the description includes COMPRESSED, the file holds large arrays in compressed form, as uint8
under names with _COMPRESSED_SUFFIX. Reading restores them; the checksum is of the stored form.
"""

import json
import mmap
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash
from numpy.typing import DTypeLike

from tarjuma.runtime.arrays import Array, set_read_only
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.storage.array_compression import compress_array, decompress_array

COMPRESSED = {"compression": "zstd"}  # in the description of a compressed file

_METADATA_KEY = "tarjuma"
_COMPRESSED_SUFFIX = ".zst"
_MIN_COMPRESSED_BYTES = 1024
# A file may decompress to _MAX_COMPRESSION_RATIO times its size, plus _BASE_DECOMPRESSED_BYTES.
_MAX_COMPRESSION_RATIO, _BASE_DECOMPRESSED_BYTES = 256, 2**28
_ALIGNMENT = 64  # of the first array, in bytes
_DTYPES = {  # NumPy dtypes by safetensors code
    "U8": "u1",
    "I8": "i1",
    "U16": "<u2",
    "U32": "<u4",
    "I32": "<i4",
    "I64": "<i8",
    "F32": "<f4",
}
_OTHER_FORMAT_SIGNATURES = {  # files that are mistaken for models
    b"\\data\\": "a language model in ARPA format. Use it with `tarjuma lm`",
    b"[feature]": "a Moses configuration. Convert it with `tarjuma import moses`",
    b"SQLite format 3": "a database, such as of corrections. Pass the model file beside it",
    b"\x1f\x8b\x08": "compressed. Decompress it first",
}


class CorruptModelError(TarjumaError):
    """Stored arrays violate an invariant that kernels rely on. The argument names the component."""

    def __str__(self) -> str:
        return (
            f"A model is damaged (error in {self.args[0]}). Restore the file or retrain the model; "
            "if it is built in, reinstall tarjuma."
        )


# The exceptions that a malformed header can cause.
_HEADER_ERRORS = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


def check_invariant(condition: bool | np.bool_, component_name: str) -> None:
    """Raise CorruptModelError for `component_name`, such as "the aligner", unless `condition`."""
    if not condition:
        raise CorruptModelError(component_name)


def check_bounds(values: Array, start: int, stop: int, component_name: str) -> None:
    """Raise CorruptModelError unless `start` <= value < `stop` for all `values`."""
    check_invariant(
        not values.size or (values.min() >= start and values.max() < stop), component_name
    )


def check_scores(values: Array, component_name: str) -> None:
    """Raise CorruptModelError unless `values` are finite, and too small for a sum to overflow."""
    check_bounds(values, -(10**6), 10**6, component_name)


def check_sorted(values: Array, component_name: str) -> None:
    """Raise CorruptModelError unless `values` are non-decreasing."""
    check_invariant((values[1:] >= values[:-1]).all(), component_name)


def check_offsets(offsets: Array, row_count: int, value_count: int, component_name: str) -> None:
    """Raise CorruptModelError unless `offsets` partitions `value_count` values into rows.

    It must have `row_count + 1` non-decreasing elements that run from 0 to `value_count`.
    """
    check_invariant(
        len(offsets) == row_count + 1 and offsets[0] == 0 and offsets[-1] == value_count,
        component_name,
    )
    check_sorted(offsets, component_name)


def pack_strings(strings: Sequence[str]) -> Array:
    """Return `strings`, which must contain no line feeds, as a uint8 array of UTF-8 lines."""
    return np.frombuffer("\n".join(strings).encode("utf-8", "surrogatepass"), np.uint8)


def prefix_array_names(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return `arrays` with `prefix` and a dot before each name, as one component of a file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


class ArrayStore:
    """The read-only `arrays` of a file or of one of its components, by name."""

    def __init__(self, arrays: Mapping[str, Array], checksum: str = "") -> None:
        self.arrays = arrays
        self.checksum = checksum  # of the whole file's content; empty for a component

    def get_component(self, prefix: str) -> ArrayStore:
        """Return the arrays whose names start with `prefix` and a dot, with that removed."""
        names = [name for name in self.arrays if name.startswith(f"{prefix}.")]
        return ArrayStore({name[len(prefix) + 1 :]: self.arrays[name] for name in names})

    def get_array(self, name: str, dtype: DTypeLike, ndim: int = 1) -> Array:
        """Return the array `name`, viewed as `dtype` if that is structured.

        Raise CorruptModelError if it is missing or misaligned, or has another `dtype` or `ndim`.
        """
        check_invariant(name in self.arrays, f"the array list, which lacks {name}")
        array, expected_dtype = self.arrays[name], np.dtype(dtype)
        if expected_dtype.names:
            array = array.view(expected_dtype)
        check_invariant(array.dtype == expected_dtype and array.ndim == ndim, f"the type of {name}")
        check_invariant(array.flags.aligned, f"the alignment of {name}")
        return array

    def get_strings(self, name: str) -> list[str]:
        """Return the strings that `pack_strings` packed as the array `name`."""
        return self.get_array(name, np.uint8).tobytes().decode("utf-8", "surrogatepass").split("\n")


def _as_bytes(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _compute_checksum(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    digest = xxhash.xxh3_64(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(_as_bytes(array))
    return digest.hexdigest()


def _is_compressed(description: Mapping[str, Any]) -> bool:
    return COMPRESSED.items() <= description.items()


def _compress_arrays(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return dict(
        (name + _COMPRESSED_SUFFIX, compress_array(array))
        if array.nbytes >= _MIN_COMPRESSED_BYTES
        else (name, array)
        for name, array in arrays.items()
    )


def _decompress_arrays(arrays: Mapping[str, Array], file_size: int) -> dict[str, Array]:
    """Return `arrays` as they were before `_compress_arrays`, sharing no memory with the file."""
    restored_arrays, remaining_bytes = (
        {},
        file_size * _MAX_COMPRESSION_RATIO + _BASE_DECOMPRESSED_BYTES,
    )
    for name, stored_array in arrays.items():
        if name.endswith(_COMPRESSED_SUFFIX):
            array = decompress_array(stored_array, remaining_bytes)
        else:
            array = set_read_only(stored_array.copy())
        restored_arrays[name.removesuffix(_COMPRESSED_SUFFIX)] = array
        remaining_bytes -= array.nbytes
    return restored_arrays


def write_arrays(
    stream: BinaryIO, description: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write `description` and `arrays` to `stream`, with their checksum.

    Structured arrays are stored as int64. Wider dtypes come first, which aligns every array.
    """
    raw_arrays = {
        name: np.ascontiguousarray(array.view(np.int64) if array.dtype.names else array)
        for name, array in arrays.items()
    }
    if _is_compressed(description):
        raw_arrays = _compress_arrays(raw_arrays)
    metadata = {"description": description, "xxh3": _compute_checksum(description, raw_arrays)}
    header: dict[str, Any] = {"__metadata__": {_METADATA_KEY: json.dumps(metadata)}}
    names, end = sorted(raw_arrays, key=lambda name: (-raw_arrays[name].itemsize, name)), 0
    for name in names:
        array = raw_arrays[name]
        dtype_code = next(code for code, dtype in _DTYPES.items() if array.dtype == dtype)
        data_offsets = [end, end := end + array.nbytes]
        header[name] = {"dtype": dtype_code, "shape": array.shape, "data_offsets": data_offsets}
    header_bytes = json.dumps(header).encode()
    header_bytes += b" " * (-(8 + len(header_bytes)) % _ALIGNMENT)
    stream.write(len(header_bytes).to_bytes(8, "little") + header_bytes)
    for name in names:
        stream.write(_as_bytes(raw_arrays[name]))


def read_arrays(path: Path, mapped: bool = True) -> tuple[dict[str, Any], ArrayStore]:
    """Return the description and the arrays in `path`, after verifying their checksum.

    `mapped` memory-maps the file, and is only for the package's data and its cache. A user's file
    may be overwritten in place, and an access to its mapping then raises SIGBUS.
    """
    with path.open("rb") as stream:
        check_invariant(stream.peek(9)[8:9] == b"{", "the header")
        if mapped:
            content = np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), "u1")
        else:
            content = np.empty(os.fstat(stream.fileno()).st_size, np.uint8)
            content = set_read_only(content[: stream.readinto(content.data)])
    try:
        return _parse_content(content)
    except _HEADER_ERRORS as error:
        raise CorruptModelError("the header") from error


def read_unverified(
    path: Path, array_names: Iterable[str] = ()
) -> tuple[dict[str, Any], ArrayStore]:
    """Return the description and the uint8 arrays `array_names`, ignoring the checksum."""
    check_invariant(path.is_file(), "the file type")  # reading would consume a pipe
    file_size, arrays = path.stat().st_size, {}
    stored_names = {name + suffix for name in array_names for suffix in ("", _COMPRESSED_SUFFIX)}
    with path.open("rb") as stream:
        data_start = 8 + int.from_bytes(stream.read(8), "little")
        check_invariant(data_start <= file_size, "the file size")
        try:
            header = json.loads(stream.read(data_start - 8))
            metadata = json.loads(header["__metadata__"][_METADATA_KEY])
            for name in header.keys() & stored_names:
                start, end = header[name]["data_offsets"]
                check_invariant(0 <= start <= end <= file_size - data_start, "the file size")
                stream.seek(data_start + start)
                arrays[name] = np.frombuffer(stream.read(end - start), np.uint8)
            arrays = _decompress_arrays(arrays, file_size)
            return metadata["description"], ArrayStore(arrays, metadata["xxh3"])
        except _HEADER_ERRORS as error:
            raise CorruptModelError("the header") from error


def _parse_content(content: Array) -> tuple[dict[str, Any], ArrayStore]:
    data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    check_invariant(data_start <= len(content), "the file size")
    header = json.loads(content[8:data_start].tobytes())
    metadata = json.loads(header.pop("__metadata__")[_METADATA_KEY])
    data, arrays = content[data_start:], {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        check_invariant(end <= len(data), "the file size")
        arrays[name] = data[start:end].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
    check_invariant(
        metadata["xxh3"] == _compute_checksum(metadata["description"], arrays), "the checksum"
    )
    if _is_compressed(metadata["description"]):
        arrays = _decompress_arrays(arrays, len(content))
    return metadata["description"], ArrayStore(arrays, metadata["xxh3"])


def _reject_other_formats(path: Path) -> None:
    """Raise TarjumaError, with a remedy, if `path` is in one of the known other formats."""
    with path.open("rb") as stream:
        header = stream.read(1000)
    for signature, message in _OTHER_FORMAT_SIGNATURES.items():
        if (header.startswith(signature) or b"\n" + signature in header) and header[8:9] != b"{":
            raise TarjumaError(f"{path} is {message}.")


def open_model[Loaded](
    path: FilePath,
    deserialize: Callable[[Mapping[str, Any], ArrayStore], Loaded],
    max_format: int,
    command: str,
) -> Loaded:
    """Copy the user's file `path` into memory, and return `deserialize(description, arrays)`.

    Raise TarjumaError if it is unreadable or corrupt, or its format is above `max_format`.
    `command` is the subcommand that creates such a file, for the error message.
    """
    name = os.fspath(path)
    try:
        description, stored = read_arrays(Path(path), mapped=False)
        if description["format"] > max_format:
            raise TarjumaError(
                f"{name} has model format {description['format']}, and this version reads up to "
                f"{max_format}. Upgrade tarjuma."
            )
        return deserialize(description, stored)
    except OSError as error:
        raise TarjumaError(
            f"Cannot read the model {name}: {error.strerror}. `tarjuma {command}` makes models."
        ) from error
    except (CorruptModelError, *_HEADER_ERRORS) as error:
        if Path(path).is_file():
            _reject_other_formats(Path(path))
        component_name = error.args[0] if isinstance(error, CorruptModelError) else "the header"
        raise TarjumaError(
            f"{name} is damaged or is not a tarjuma model (error in {component_name}). "
            "Restore the file or retrain the model."
        ) from error
