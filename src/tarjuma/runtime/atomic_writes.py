"""Writing output files atomically, and never over an input, a model or a database."""

import gzip
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions

_MODEL = "a tarjuma model"
_TRANSLATION_MODEL = (
    "a tarjuma model for translation"  # which may hold the only copy of corrections
)
_MODEL_SIGNATURE = rb'(?s).{8}\{"__metadata__": ?\{"tarjuma"'
_PROTECTED_SIGNATURES = {  # a file of such a kind is replaced only by one of the same kind
    _TRANSLATION_MODEL: _MODEL_SIGNATURE + rb".{0,60}kind\W+translator\W",
    _MODEL: _MODEL_SIGNATURE,
    "a database, such as of corrections or ratings": rb"SQLite format 3\0",
}


def _detect_protected_kind(path: Path) -> str | None:
    """Return the key of _PROTECTED_SIGNATURES that matches the start of `path`, if any."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                header = stream.read(160)
            for kind, signature in _PROTECTED_SIGNATURES.items():
                if re.match(signature, header):
                    return kind
    return None


def _check_kind(path: FilePath, *new_kinds: str | None) -> None:
    kind = _detect_protected_kind(Path(path))
    if kind not in (None, *new_kinds):
        raise TarjumaError(
            f"{os.fspath(path)} is {kind}, and this output would destroy it. "
            "Write to another file, or delete that one first."
        )


def check_replaceable(path: FilePath, replacement: Path | None = None) -> None:
    """Raise TarjumaError if `path` is a model or a database, and `replacement` is not one too."""
    _check_kind(path, _detect_protected_kind(replacement) if replacement else None)


def check_output_path(
    output: FilePath | None, inputs: Iterable[FilePath], *, is_model: bool = False
) -> None:
    """Raise TarjumaError, before any long work, unless `output` can be written without loss.

    It must not be one of `inputs` or a database, nor a model unless `is_model` says that the new
    content is a model too. None and "-" always pass.
    """
    if output is None or os.fspath(output) == STANDARD_INPUT:
        return
    path = Path(output)
    if path.is_dir():
        raise TarjumaError(f"{path} is a directory. Give the name of a file to write.")
    if not path.exists() and not os.access(path.parent, os.W_OK):
        raise TarjumaError(f"Cannot write {path}: its directory is missing or read-only.")
    if path.is_file() and any(Path(file).is_file() and path.samefile(file) for file in inputs):
        raise TarjumaError(f"{path} is also an input. Write to another file.")
    _check_kind(path, *((_MODEL, _TRANSLATION_MODEL) if is_model else ()))


def generate_temporary_name(path: Path) -> str:
    """Return a random hidden file name under which `path` is written until it is complete."""
    return f".{path.name[:50]}.{os.urandom(4).hex()}.part"


@contextmanager
def write_atomically(
    path: FilePath, permissions: FilePermissions = UNRESTRICTED
) -> Iterator[BinaryIO]:
    """Yield a stream to a temporary file, which replaces `path` if the block succeeds.

    The file is no more accessible than `permissions`, nor than the file that it replaces.
    A model is replaced only by a model, and a translation model only by its like.
    Devices and pipes are written to directly.
    """
    target_path = Path(path)
    try:
        if target_path.exists() and not target_path.is_file():
            with target_path.open("wb") as stream:
                yield stream
            return
        target_path = target_path.resolve()
        temporary_path = target_path.with_name(generate_temporary_name(target_path))
        try:
            with permissions.create_file(temporary_path, replaced_path=target_path) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            check_replaceable(path, temporary_path)
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise TarjumaError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error


def write_bytes(data: bytes, path: FilePath, permissions: FilePermissions = UNRESTRICTED) -> None:
    """Write `data` atomically to `path` within `permissions`, or to standard output for "-"."""
    if path == STANDARD_INPUT:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        with write_atomically(path, permissions) as stream:
            stream.write(data)


def write_text_files(
    files: Mapping[FilePath, Iterable[str]], permissions: FilePermissions = UNRESTRICTED
) -> None:
    """Write the text chunks of each path in `files` as UTF-8, gzipped if the path ends in .gz.

    No file is renamed to its path until all are complete. `permissions` bounds them all.
    """
    for path in files:
        check_replaceable(path)
    with ExitStack() as pending_files:
        for path, chunks in files.items():
            stream = pending_files.enter_context(write_atomically(path, permissions))
            if os.fspath(path).lower().endswith(".gz"):
                with gzip.GzipFile("", "wb", 1, stream, 0) as gzip_stream:
                    gzip_stream.writelines(map(str.encode, chunks))
            else:
                stream.writelines(map(str.encode, chunks))
            stream.flush()
