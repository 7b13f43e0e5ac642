"""A disk cache of arrays that are slow to derive from the package's data files."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import xxhash

from tarjuma.runtime.arrays import Array, set_read_only
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.jit import decorators
from tarjuma.runtime.storage import model_file


def load_cached_arrays[Result](
    name: str,
    source_paths: Iterable[Path],
    derive_arrays: Callable[[], Mapping[str, Array]],
    deserialize: Callable[[model_file.ArrayStore], Result],
) -> Result:
    """Return `deserialize` of the arrays cached under `name` and the content of `source_paths`.

    An entry is memory-mapped. If it is missing or corrupt, `derive_arrays` computes it, and it is
    saved if possible. Concurrent processes each write the same bytes, atomically.
    """
    digest = xxhash.xxh3_64()
    for source_path in source_paths:
        digest.update(source_path.read_bytes())
    directory = decorators.get_cache_directory()
    path = directory and directory / f"{name}-{digest.hexdigest()}.safetensors"
    if path:
        with contextlib.suppress(OSError, model_file.CorruptModelError):
            return deserialize(model_file.read_arrays(path)[1])
    arrays = {key: set_read_only(array) for key, array in derive_arrays().items()}
    if path:
        with contextlib.suppress(TarjumaError), write_atomically(path) as stream:
            model_file.write_arrays(stream, {}, arrays)
    return deserialize(model_file.ArrayStore(arrays))
