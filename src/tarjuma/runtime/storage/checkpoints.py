"""Checkpoints of a long job's finished stages, from which an interrupted job resumes."""

import contextlib
import hashlib
import pickle
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import xxhash

from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.directories import remove_expired_directories
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.permissions import PRIVATE

_MAX_AGE_DAYS = 7  # of other jobs' checkpoints


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return str(hashlib.file_digest(stream, cast(Any, xxhash.xxh3_64)).hexdigest())


class CheckpointStore:
    """The checkpoints of one job, in a subdirectory of `root`. If that is None, none are saved.

    `root` must be private, since results are pickled. `job_key` identifies everything that the
    results depend on.
    """

    def __init__(self, root: Path | None = None, job_key: str = "") -> None:
        self._directory = root / f"stages-{job_key}" if root else None
        if root:
            remove_expired_directories({*root.glob("stages-*")} - {self._directory}, _MAX_AGE_DAYS)

    def has(self, name: str) -> bool:
        """Return whether stage `name` has a checkpoint whose checksum matches."""
        with contextlib.suppress(OSError):
            if directory := self._directory:
                saved_checksum = (directory / f"{name}.xxh3").read_bytes()
                return saved_checksum == _compute_checksum(directory / name).encode()
        return False

    def run[Result](self, name: str, compute: Callable[[], Result]) -> Result:
        """Return the checkpoint of stage `name`, or call `compute` and checkpoint its result.

        `name` is a noun phrase, for the log, that is unique in the job.
        """
        if not (directory := self._directory):
            return compute()
        path, checksum_path = directory / name, directory / f"{name}.xxh3"
        if self.has(name):
            with contextlib.suppress(OSError), path.open("rb") as checkpoint:
                logger.warning("Resuming with the %s of an unfinished run.", name)
                return cast(Result, pickle.load(checkpoint))
        result = compute()
        try:
            directory.mkdir(mode=0o700, exist_ok=True)
            with write_atomically(path, PRIVATE) as stream:
                pickle.dump(result, stream, protocol=5)
            checksum_path.write_bytes(_compute_checksum(path).encode())
        except OSError, TarjumaError:
            logger.warning("Cannot write to %s, so this run could not resume.", directory)
            self.discard()
        return result

    def discard(self) -> None:
        """Delete the job's checkpoints, and save no more."""
        if self._directory:
            shutil.rmtree(self._directory, ignore_errors=True)
        self._directory = None
