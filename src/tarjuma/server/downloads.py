"""Uploaded documents, and their translations, which are kept in memory under random tokens."""

import asyncio
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tarjuma.data.documents.registry import FORMAT_BY_EXTENSION, detect_format
from tarjuma.data.formats.archives import open_zip
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import read_byte_blocks
from tarjuma.runtime.permissions import PRIVATE
from tarjuma.server import limits

_MAX_FILES = 1_000
_MAX_NAME_LENGTH = 120
_UNSAFE_CHARACTER = re.compile(r'[\0-\x1f\x7f"*:<>?|\u202a-\u202e\u2066-\u2069\ud800-\udfff]')


class InMemoryFile(NamedTuple):
    """An upload or its translation."""

    name: str  # for display only; never used in a path
    content: bytes


def validate_upload(name: str, content: bytes) -> InMemoryFile:
    """Return `content` under a sanitized `name`. Raise TarjumaError if no filter handles it."""
    name = _UNSAFE_CHARACTER.sub("_", re.split(r"[/\\]", name)[-1])[-_MAX_NAME_LENGTH:]
    if Path(name).suffix.lower() not in FORMAT_BY_EXTENSION:
        detect_format(name)  # raises a more specific error for some extensions
        raise TarjumaError(
            f"Cannot translate {name or 'a file with no name'}. "
            f"Send a file that ends in {', '.join(FORMAT_BY_EXTENSION)}."
        )
    return InMemoryFile(name, content)


def _check_unpacked_size(path: Path) -> None:
    """Reject a compressed file or an oversized DOCX. The library's limits assume trusted input."""
    with path.open("rb") as stream:
        first_block = next(
            read_byte_blocks(path), b""
        )  # decompressed, as the library would read it
        if first_block != stream.read(len(first_block) or 1):
            raise TarjumaError(f"{path} is compressed. Unpack it, and send the document itself.")
    if detect_format(path) == "docx":
        with open_zip(path, str(path), limits.MAX_UNPACKED_BYTES):
            pass


@contextmanager
def stage_upload(upload: InMemoryFile) -> Iterator[Path]:
    """Yield the path of a copy of `upload` in a private temporary directory.

    A TarjumaError from the block is raised again with `upload.name` in place of that path.
    """
    with tempfile.TemporaryDirectory(prefix="tarjuma-") as directory:
        path = Path(directory, "upload" + Path(upload.name).suffix.lower())
        with PRIVATE.create_file(path) as stream:
            stream.write(upload.content)
        try:
            _check_unpacked_size(path)
            yield path
        except TarjumaError as error:
            raise TarjumaError(str(error).replace(str(path), upload.name)) from None


class DownloadStore:
    """Translated files that expire after a timeout. Use it only from the event loop."""

    def __init__(self) -> None:
        self._files: dict[str, InMemoryFile] = {}  # by token, oldest first

    def add(self, file: InMemoryFile) -> str:
        """Store `file` and return its token, evicting the oldest files if the store is full."""
        files, token = self._files, secrets.token_urlsafe(24) + Path(file.name).suffix.lower()
        available_bytes = limits.MAX_BUFFERED_BYTES - len(file.content)
        while files and (
            len(files) >= _MAX_FILES
            or sum(len(stored_file.content) for stored_file in files.values()) > available_bytes
        ):
            del files[next(iter(files))]
        files[token] = file
        loop = asyncio.get_running_loop()
        loop.call_later(limits.DOWNLOAD_EXPIRY_SECONDS, files.pop, token, None)
        return token

    def get(self, token: str) -> InMemoryFile:
        """Return the file stored under `token`, or raise HttpError(404)."""
        if token not in self._files:
            raise limits.HttpError(404, "There is no such file, or it has expired.")
        return self._files[token]
