"""Zip archives, checked against size limits before any member is decompressed."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath

type BlockReader = Callable[[], Iterator[bytes]]
"""Yields a file's content in blocks. Each call starts at the beginning."""

MAX_UNPACKED_BYTES = 1 << 30  # of an archive that is read into memory, such as DOCX or XLSX
MAX_MEMBERS = 20_000
MAX_COMPRESSION_RATIO = 200  # applies above _RATIO_EXEMPT_BYTES
_RATIO_EXEMPT_BYTES = 32 << 20
_BLOCK_BYTES = 1 << 20
_ENCRYPTED_FLAG = 1


def compute_max_unpacked_bytes(compressed_bytes: int) -> int:
    """Return the size above which a file of `compressed_bytes` counts as a decompression bomb."""
    return max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes)


def _find_violation(
    members: list[zipfile.ZipInfo], compressed_bytes: int, max_bytes: int | None
) -> str | None:
    """Return the end of an error message if the archive must be rejected."""
    unpacked_bytes = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS:
        return f"contains more than {MAX_MEMBERS:,} files. Split it."
    if max_bytes is not None and unpacked_bytes > max_bytes:
        return f"unpacks to more than {max_bytes >> 20:,} MB. Split it."
    if unpacked_bytes > compute_max_unpacked_bytes(compressed_bytes):
        return f"unpacks to more than {MAX_COMPRESSION_RATIO} times its size, as a zip bomb does."
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        return "is encrypted. Save it without a password."
    # zipfile bounds the output of each read for these two methods only.
    supported_methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
    if any(member.compress_type not in supported_methods for member in members):
        return "uses a compression method other than Deflate. Compress it again with Deflate."
    return None


@contextmanager
def _convert_zip_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise TarjumaError(
            f"{name} is damaged, is encrypted, or is not in the format that its extension names. "
            "Save it again."
        ) from error
    except OSError as error:
        raise TarjumaError(f"Cannot read {name}: {error.strerror}.") from error


@contextmanager
def open_zip(
    file: FilePath | BinaryIO, name: str, max_bytes: int | None = MAX_UNPACKED_BYTES
) -> Iterator[zipfile.ZipFile]:
    """Yield `file` as an archive, or raise TarjumaError, naming `name`, if it exceeds a limit.

    `max_bytes` bounds the total unpacked size. Pass None only if members are streamed; the limit
    on the compression ratio still applies. Corruption that is met inside the `with` block raises
    TarjumaError too. Read members with `read_member`, or in blocks through `ZipFile.open`.
    """
    with _convert_zip_errors(name), zipfile.ZipFile(file) as archive:
        compressed_bytes = archive.fp.seek(0, io.SEEK_END) if archive.fp else 0
        if violation := _find_violation(archive.infolist(), compressed_bytes, max_bytes):
            raise TarjumaError(f"{name} {violation}")
        if any(member.header_offset < 0 for member in archive.infolist()):
            raise zipfile.BadZipFile(name)
        yield archive


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Return the content of `member`. Unlike `ZipFile.read`, this stops at its declared size."""
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def list_member_readers(file: FilePath | BinaryIO, name: str) -> list[tuple[str, BlockReader]]:
    """Return the name and a block reader of each file in the archive `file`, sorted by name."""
    with open_zip(file, name, max_bytes=None):
        archive = zipfile.ZipFile(file)  # closes itself when the last reader is released

    def iter_blocks(member: zipfile.ZipInfo) -> Iterator[bytes]:
        with _convert_zip_errors(name), archive.open(member) as stream:
            yield from iter(partial(stream.read, _BLOCK_BYTES), b"")

    members = sorted(archive.infolist(), key=lambda member: member.filename)
    return [
        (member.filename, partial(iter_blocks, member)) for member in members if not member.is_dir()
    ]
