"""File permissions that outputs inherit, so that they are no more readable than their inputs."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tarjuma.runtime.paths import STANDARD_INPUT

_OWNER_MASK, _GROUP_MASK, _WORLD_MASK = 0o700, 0o770, 0o777


@dataclass(frozen=True, slots=True)
class FilePermissions:
    """An upper bound on who may access a file: everyone, one group, or only the owner.

    `a & b` is the bound that satisfies both. A bound only clears mode bits, so the umask still
    applies. On Windows every input is world-readable by its mode, and imposes no bound.

    Attributes:
        mode_mask: The mode bits that may be set.
        group_id: The group that the group bits must refer to; None if any group will do.
    """

    mode_mask: int = _WORLD_MASK
    group_id: int | None = None

    @classmethod
    def from_paths(cls, paths: Iterable[object]) -> FilePermissions:
        """Return the bound for an output that contains text from all of `paths`.

        "-" is standard input, which counts if it is redirected from a file. Pipes, devices,
        missing files and items that are not paths (None, in-memory text pairs) impose no bound.
        A directory counts by its own mode, not by those of its files.
        """
        permissions = cls()
        for path in paths:
            if isinstance(path, str | os.PathLike):
                with suppress(OSError, ValueError):
                    status = os.fstat(0) if path == STANDARD_INPUT else Path(path).stat()
                    permissions &= cls._from_status(status)
        return permissions

    @classmethod
    def _from_status(cls, status: os.stat_result) -> FilePermissions:
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            return cls()
        if not status.st_mode & stat.S_IRGRP:
            return cls(_OWNER_MASK)
        return cls() if status.st_mode & stat.S_IROTH else cls(_GROUP_MASK, status.st_gid)

    def __and__(self, other: FilePermissions) -> FilePermissions:
        mode_mask = self.mode_mask & other.mode_mask
        group_ids = {self.group_id, other.group_id} - {None}
        if mode_mask == _OWNER_MASK or len(group_ids) > 1:
            return PRIVATE
        return FilePermissions(mode_mask, next(iter(group_ids), None))

    def create_file(self, path: Path, replaced_path: Path | None = None) -> BinaryIO:
        """Create `path` and open it for writing. It is never more accessible than this bound.

        Its mode starts from that of `replaced_path` if that exists, else from the umask.
        Raise FileExistsError if `path` exists.
        """
        permissions = self
        if replaced_path and replaced_path.exists():
            status = replaced_path.stat()
            permissions, mode = self & self._from_status(status), status.st_mode
        elif self.group_id is None:
            return _open_new_file(path, 0o666 & self.mode_mask)
        else:
            # The umask cannot be read without changing it for all threads, so it is probed.
            with _open_new_file(path, 0o666) as probe:
                mode = os.fstat(probe.fileno()).st_mode
            path.unlink()
        stream = _open_new_file(path, 0o600)
        with suppress(PermissionError):  # a file system without modes
            permissions._set_mode(path, mode)
        return stream

    def restrict(self, path: Path) -> None:
        """Tighten the existing file or directory `path` to this bound, if it exceeds it."""
        status = path.stat()
        has_other_group = self.group_id not in (None, status.st_gid)
        if status.st_mode & _WORLD_MASK & ~(_OWNER_MASK if has_other_group else self.mode_mask):
            self._set_mode(path, status.st_mode)

    def create_or_restrict(self, path: Path) -> None:
        """Create `path` empty, or tighten it if it exists: for files that are updated in place."""
        try:
            self.create_file(path).close()
        except FileExistsError:
            self.restrict(path)

    def _set_mode(self, path: Path, mode: int) -> None:
        """Give `path` the bits of `mode` that are allowed, and the group that they refer to."""
        mode_mask = self.mode_mask
        if self.group_id is not None and path.stat().st_gid != self.group_id:
            try:
                os.chown(path, -1, self.group_id)
            except OSError:  # the user is not in that group
                mode_mask = _OWNER_MASK
        path.chmod(stat.S_IMODE(mode) & (~_WORLD_MASK | mode_mask))


UNRESTRICTED = FilePermissions()
PRIVATE = FilePermissions(_OWNER_MASK)


def _open_new_file(path: Path, mode: int) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def create_private_directory(directory: Path) -> None:
    """Create `directory` with mode 700, or tighten it to that if it exists.

    A directory that is shared by design keeps its mode: one with the sticky bit, such as /tmp,
    or one that belongs to another user than this process.
    """
    directory.mkdir(mode=_OWNER_MASK, parents=True, exist_ok=True)
    status = directory.stat()
    if os.name == "posix" and status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX:
        with suppress(OSError):  # a read-only file system, or one without modes
            PRIVATE.restrict(directory)
