"""An index of the model files that have a corrections database, to find it again after `mv`.

Each entry is a JSON file in the user's data directory that holds a path and a file identity, and
no text. The index is advisory: if it cannot be read or written, models still load and learn.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from tarjuma.runtime.atomic_writes import write_bytes
from tarjuma.runtime.directories import get_data_directory
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.storage import model_file

_MTIME_RESOLUTION_NS = 2_000_000_000  # of FAT, the coarsest file system that `mv` may write to


class ModelLocation(NamedTuple):
    """The resolved `path` of a model file, and the identity that the file had there."""

    path: Path
    checksum: str
    device: int
    inode: int
    mtime_ns: int

    def is_same_file(self, other: ModelLocation) -> bool:
        """Return whether `other` is this file, possibly moved, as opposed to a copy of it.

        `mv` preserves the inode within a file system, and the modification time across them.
        """
        if self.checksum != other.checksum:
            return False
        if self.device == other.device:
            return self.inode == other.inode
        return abs(self.mtime_ns - other.mtime_ns) <= _MTIME_RESOLUTION_NS

    def is_current(self) -> bool:
        """Return whether `path` still holds this file."""
        location = identify_model(self.path)
        return location is not None and self.is_same_file(location)


def identify_model(path: Path) -> ModelLocation | None:
    """Return the location of the model file `path`, from its header, or None if unreadable."""
    try:
        checksum, status = model_file.read_unverified(path)[1].checksum, path.stat()
    except model_file.CorruptModelError, OSError:
        return None
    return ModelLocation(path, checksum, status.st_dev, status.st_ino, status.st_mtime_ns)


def _get_index_directory() -> Path:
    return get_data_directory() / "model-locations"


def _serialize_location(location: ModelLocation) -> bytes:
    """The path is stored as a file URI, which does not depend on the locale."""
    return json.dumps([location.path.as_uri(), *location[1:]]).encode()


def _get_entry_prefix(location: ModelLocation) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(location.checksum).encode())


def _get_entry_path(location: ModelLocation) -> Path:
    digest = xxhash.xxh3_64_hexdigest(_serialize_location(location))
    return _get_index_directory() / f"{_get_entry_prefix(location)}-{digest}.json"


def register_location(location: ModelLocation) -> None:
    """Add `location` to the index, ignoring write errors."""
    with suppress(OSError, TarjumaError):
        if not (entry_path := _get_entry_path(location)).exists():
            entry_path.parent.mkdir(mode=0o700, exist_ok=True)
            write_bytes(_serialize_location(location), entry_path)


def unregister_location(location: ModelLocation) -> None:
    """Remove `location` from the index, if it is there."""
    with suppress(OSError):
        _get_entry_path(location).unlink()


def find_other_locations(location: ModelLocation) -> Iterator[ModelLocation]:
    """Yield the registered locations of the file at `location` under other paths."""
    for entry_path in sorted(_get_index_directory().glob(f"{_get_entry_prefix(location)}-*")):
        try:
            uri, *identity = json.loads(entry_path.read_bytes())
            other = ModelLocation(Path.from_uri(uri), *identity)
        except OSError, ValueError, TypeError:
            continue
        if other.path != location.path and other.is_same_file(location):
            yield other
