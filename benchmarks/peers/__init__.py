"""Runners for separately installed peer systems, and the file and process helpers they share."""

import os
import shlex
import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path


def find_executable(variable: str, *path_segments: str) -> Path | None:
    """Return the executable at `path_segments` under the environment `variable`, or None."""
    root = os.environ.get(variable)
    if not root:
        return None
    path = Path(root, *path_segments).absolute()
    return path if path.is_file() and os.access(path, os.X_OK) else None


def require_executable(variable: str, *path_segments: str) -> Path:
    """Return the result of `find_executable`, or raise FileNotFoundError if it is None."""
    path = find_executable(variable, *path_segments)
    if path is None:
        expected = Path(f"${variable}", *path_segments)
        raise FileNotFoundError(f"{expected} is not an executable: install it and set {variable}")
    return path


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    """Write `lines` in UTF-8, and return `path`."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def run_command(
    command: Sequence[object], log: Path, threads: int, output: Path | None = None
) -> float:
    """Run `command` in the directory of `log`, and return the wall time in seconds.

    Standard error is appended to `log`, as is standard output unless `output` is set.
    """
    arguments = [str(argument) for argument in command]
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    with ExitStack() as files:
        stderr = files.enter_context(log.open("ab"))
        stdout = files.enter_context(output.open("wb")) if output else stderr
        start = time.perf_counter()
        status = subprocess.call(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            cwd=log.parent,
            env=environment,
        )
        seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{shlex.join(arguments)} exited with status {status}; see {log}")
    return seconds
