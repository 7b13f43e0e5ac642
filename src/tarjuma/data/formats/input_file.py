"""An input file or archive member, with format detection from its content."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import BinaryIO

from tarjuma.data.formats.archives import (
    MAX_COMPRESSION_RATIO,
    BlockReader,
    compute_max_unpacked_bytes,
    list_member_readers,
    open_zip,
)
from tarjuma.data.formats.disk_backed_lines import LineSequence
from tarjuma.data.formats.signatures import JSON_START, PO_START, SAMPLE_BYTES, decode_sample
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import (
    COMPRESSION_EXTENSIONS,
    decode_blocks,
    read_byte_blocks,
    split_at_line_ends,
    split_lines,
)
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath, get_display_name

_LARGE_BYTES = 8 << 20  # the lines of a larger file are stored on disk
_XML_ROOT = re.compile(
    r"\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+)*+<(?:!DOCTYPE\s++)?(?:\w++:)?(\w++)", re.S | re.I
)
_FORMAT_BY_ROOT = {"tmx": "tmx", "xliff": "xliff", "martif": "tbx", "tbx": "tbx", "cesdoc": "sgml"}
_FORMAT_BY_EXTENSION = {".po": "po", ".pot": "po", ".json": "json", ".jsonl": "json"}
# OLE (old Office files), PDF, Parquet, SQLite and gettext MO.
_OTHER_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"%PDF-", b"PAR1", b"SQLite format", b"\xde\x12\x04\x95")
_HIDDEN_PATH = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX/)")


def list_visible_files(directory: FilePath) -> list[Path]:
    """Return the files at any depth under `directory`, except hidden and Office lock files."""
    return sorted(
        path
        for path in Path(directory).rglob("*")
        if path.is_file() and not _HIDDEN_PATH.search(path.relative_to(directory).as_posix())
    )


def _iter_file_blocks(path: FilePath) -> Iterator[bytes]:
    remaining_bytes = compute_max_unpacked_bytes(Path(path).stat().st_size)
    for block in read_byte_blocks(path):
        if (remaining_bytes := remaining_bytes - len(block)) < 0:
            raise TarjumaError(
                f"{get_display_name(path)} unpacks to more than {MAX_COMPRESSION_RATIO} times its "
                "size. If you trust it, unpack it first."
            )
        yield block


def _read_prefix(blocks: Iterator[bytes], size: float) -> bytes:
    """Concatenate whole `blocks` until they exceed `size` bytes."""
    buffer = io.BytesIO()
    while buffer.tell() <= size and (block := next(blocks, None)):
        buffer.write(block)
    return buffer.getvalue()


class InputFile:
    """A file that is read on demand. Each call of `iter_blocks` restarts, even for a pipe.

    `name` is for messages. `base_name` is its last component in lowercase, without the extension
    of a compressor.
    """

    def __init__(self, name: str, iter_blocks: BlockReader, path: Path | None = None) -> None:
        self.name, self.iter_blocks, self._path = name, iter_blocks, path
        extension = Path(name).suffix.lower()
        self.base_name = (
            Path(name).stem if extension in COMPRESSION_EXTENSIONS else Path(name).name
        ).lower()

    @classmethod
    def from_path(cls, path: FilePath, name: str | None = None) -> InputFile:
        """Wrap a file, a pipe or standard input. `name` defaults to the display name of `path`."""
        name = name or get_display_name(path)
        if path != STANDARD_INPUT and Path(path).is_file():
            return cls(name, partial(_iter_file_blocks, path), Path(path))

        @cache
        def read_pipe() -> list[bytes]:
            return list(iter(partial(_read_prefix, read_byte_blocks(path), SAMPLE_BYTES), b""))

        return cls(name, lambda: iter(read_pipe()))

    def read_bytes(self) -> bytes:
        """Return the whole content, decompressed."""
        return _read_prefix(self.iter_blocks(), float("inf"))

    def read_text(self) -> str:
        """Return the whole content, decoded from UTF-8, -16 or -32."""
        return "".join(decode_blocks(self.iter_blocks(), self.name))

    @cached_property
    def lines(self) -> Sequence[str]:
        """The lines without their terminators. Those of a large file are stored on disk."""
        if len(_read_prefix(self.iter_blocks(), _LARGE_BYTES)) <= _LARGE_BYTES:
            return split_lines(self.read_text())
        return LineSequence.from_text_blocks(
            split_at_line_ends(decode_blocks(self.iter_blocks(), self.name))
        )

    def release_lines(self) -> None:
        """Drop the cached `lines`."""
        vars(self).pop("lines", None)

    @cached_property
    def format(self) -> str:
        """One of text, tmx, xliff, tbx, sgml, po, json, xlsx, zip and other."""
        sample = _read_prefix(self.iter_blocks(), SAMPLE_BYTES)[:SAMPLE_BYTES]
        if sample.startswith((b"PK\3\4", b"PK\5\6")):
            with open_zip(self._get_zip_source(), self.name, max_bytes=None) as archive:
                member_names = set(archive.namelist())
            if "xl/workbook.xml" in member_names:
                return "xlsx"
            return "other" if member_names & {"mimetype", "[Content_Types].xml"} else "zip"
        if sample.startswith(_OTHER_SIGNATURES) or sample[257:263] in (b"ustar\0", b"ustar "):
            return "other"
        text = decode_sample(sample)
        if root := _XML_ROOT.match(text):
            default_format = "other" if text.lstrip().startswith("<?xml") else "text"
            return _FORMAT_BY_ROOT.get(root[1].lower(), default_format)
        if PO_START.match(text):
            return "po"
        if JSON_START.match(text):
            return "json"
        return _FORMAT_BY_EXTENSION.get(Path(self.base_name).suffix, "text")

    def _get_zip_source(self) -> Path | BinaryIO:
        """Return the path of a zip file on disk, or else (a pipe, a .zip.gz) a copy in memory."""
        if self._path is not None:
            with self._path.open("rb") as stream:
                if stream.read(2) == b"PK":
                    return self._path
        return io.BytesIO(self.read_bytes())

    def list_members(self) -> list[InputFile]:
        """Return the files of this zip archive, except hidden ones."""
        return [
            InputFile(f"{self.name}/{member_name}", iter_blocks)
            for member_name, iter_blocks in list_member_readers(self._get_zip_source(), self.name)
            if not _HIDDEN_PATH.search(member_name)
        ]
