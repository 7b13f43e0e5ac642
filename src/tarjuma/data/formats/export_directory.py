"""Writing the text files of an export into a directory."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tarjuma.runtime.atomic_writes import check_output_path, write_text_files
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions


def write_export_files(
    directory: FilePath,
    files: Mapping[str, Iterable[str]],
    inputs: list[FilePath],
    executor: Executor,
    permissions: FilePermissions = UNRESTRICTED,
) -> list[Path]:
    """Write all `files` (text chunks by name) into `directory`, or none; return their paths.

    None may replace one of `inputs`, or be more accessible than those or than `permissions`.
    """

    def generate_chunks(file_index: int, name: str) -> Iterator[str]:
        executor.progress.report("Writing", file_index, len(files))
        yield from files[name]

    paths = [Path(directory, name) for name in files]
    for path in paths:
        check_output_path(path, inputs)
    texts: dict[FilePath, Iterable[str]] = {
        path: generate_chunks(file_index, path.name) for file_index, path in enumerate(paths)
    }
    write_text_files(texts, permissions & FilePermissions.from_paths(inputs))
    return paths
