"""Listing an input directory, and writing an output directory through a staging directory."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tarjuma.runtime.atomic_writes import check_replaceable, generate_temporary_name
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions

_MACHINE_READABLE_NAMES = (
    "robots.txt",
    "requirements.txt",
    "cmakelists.txt",
    "ads.txt",
    "license.txt",
)


def is_machine_readable(path: Path) -> bool:
    """Return whether `path` is a text file that programs read, which must not be translated."""
    return path.name.lower() in _MACHINE_READABLE_NAMES


def _raise_read_error(error: OSError) -> None:
    raise TarjumaError(f"Cannot read {error.filename}: {error.strerror}.") from error


def list_directory(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the sorted relative paths of the files under `directory`, and of excluded entries.

    Hidden names, Word's lock files, symbolic links and devices are excluded.
    """
    files, excluded_paths = [], []
    for parent, subdirectory_names, file_names in os.walk(directory, onerror=_raise_read_error):
        for name in sorted([*subdirectory_names, *file_names]):
            path = Path(parent, name)
            is_regular = not path.is_symlink() and (path.is_file() or path.is_dir())
            if name.startswith((".", "~$")) or not is_regular:
                excluded_paths.append(path.relative_to(directory))
                if name in subdirectory_names:
                    subdirectory_names.remove(name)  # so that the walk does not enter it
            elif path.is_file():
                files.append(path.relative_to(directory))
    return sorted(files), sorted(excluded_paths)


def _check_not_protected(path: Path, replacement: Path) -> None:
    """A copied model or database may replace only its identical copy from an earlier run."""
    if path.is_file() and not filecmp.cmp(path, replacement, shallow=False):
        check_replaceable(path)


def check_output_directory(
    output_directory: Path, source_directory: Path, files: list[Path]
) -> None:
    """Raise TarjumaError unless the relative paths `files` can be written in `output_directory`.

    None may replace a file of `source_directory`, a directory, a model or a database.
    """
    if output_directory.exists() and not output_directory.is_dir():
        raise TarjumaError(f"{output_directory} is a file. Give the name of a directory to write.")
    source_root = source_directory.resolve()
    for file in [Path(), *files]:
        path = output_directory / file
        real_path = path.resolve()
        if real_path == source_root or (
            real_path.is_relative_to(source_root) and real_path.is_file()
        ):
            raise TarjumaError(f"{path} is also an input. Write to another directory.")
        if file.name and (real_path.is_dir() or any(map(Path.is_file, real_path.parents))):
            raise TarjumaError(
                f"Cannot write {path}: it is a directory, or one of its parents is a file."
            )
        _check_not_protected(path, source_directory / file)


class StagingDirectory:
    """The files of an output directory, under a temporary name until all are complete."""

    def __init__(self, path: Path, source_directory: Path, output_directory: Path) -> None:
        self._path = path
        self._source_directory, self._output_directory = source_directory, output_directory

    def create_file(self, file: Path, permissions: FilePermissions = UNRESTRICTED) -> BinaryIO:
        """Open the output for the relative path `file`, and create its parent directories.

        Each is no more accessible than its source and the source directories above that.
        The file is also bound by `permissions`, and by the output that it will replace.
        """
        inherited = UNRESTRICTED
        for directory in reversed(file.parents):
            inherited &= FilePermissions.from_paths([self._source_directory / directory])
            if not (self._path / directory).exists():
                (self._path / directory).mkdir()
                inherited.restrict(self._path / directory)
        permissions &= inherited & FilePermissions.from_paths([self._source_directory / file])
        return permissions.create_file(self._path / file, self._output_directory / file)


def _merge_into(staged_path: Path, output_path: Path) -> None:
    if staged_path.is_dir() and output_path.is_dir():
        for child in sorted(staged_path.iterdir()):
            _merge_into(child, output_path / child.name)
    else:
        staged_path.replace(output_path)


@contextmanager
def write_directory(output_directory: Path, source_directory: Path) -> Iterator[StagingDirectory]:
    """Yield a staging directory for the counterparts of the files of `source_directory`.

    If the block succeeds, they replace the files of the same names in `output_directory`.
    """
    parent = output_directory if output_directory.is_dir() else output_directory.parent
    staging_path = parent / generate_temporary_name(output_directory)
    try:
        staging_path.mkdir()
        FilePermissions.from_paths([source_directory]).restrict(staging_path)
        yield StagingDirectory(staging_path, source_directory, output_directory)
        for file in list_directory(staging_path)[0]:
            _check_not_protected(output_directory / file, staging_path / file)
        _merge_into(staging_path, output_directory)
    except OSError as error:
        raise TarjumaError(f"Cannot write {output_directory}: {error.strerror}.") from error
    finally:
        shutil.rmtree(staging_path, ignore_errors=True)
