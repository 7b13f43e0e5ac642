"""Reading text files: decompression, decoding and splitting into lines."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath, get_display_name

_BLOCK_BYTES = 1 << 20
_COMPRESSION_FORMATS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {  # signature and opener
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
COMPRESSION_EXTENSIONS = (".gz", ".bz2", ".xz")
_ENCODING_REMEDY = "Save the file as plain text in UTF-8."


def read_byte_blocks(path: FilePath) -> Iterator[bytes]:
    """Yield the content of `path` in blocks, decompressed if it is in gzip, bzip2 or xz format."""
    compression = None
    try:
        with ExitStack() as open_streams:
            if path == STANDARD_INPUT:
                stream = cast(BufferedReader, sys.stdin.buffer)
            else:
                stream = open_streams.enter_context(Path(path).open("rb"))
            if not (header := stream.peek(10)):
                return  # a terminal signals end of file only once
            for name, (signature, opener) in _COMPRESSION_FORMATS.items():
                if re.match(signature, header):
                    compression, stream = name, open_streams.enter_context(opener(stream))
            # A pipe must not block until a whole block has arrived.
            read = stream.read if Path(path).is_file() else stream.read1
            yield from iter(lambda: read(_BLOCK_BYTES), b"")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if cause := getattr(error, "strerror", None):
            raise TarjumaError(f"Cannot read {get_display_name(path)}: {cause}.") from error
        raise TarjumaError(
            f"{get_display_name(path)} is a damaged {compression} file. Copy or download it again."
        ) from error


def decode_blocks(blocks: Iterable[bytes], file_name: str) -> Iterator[str]:
    """Yield `blocks` decoded as UTF-8, -16 or -32, which is detected from the first bytes.

    Raise TarjumaError, with `file_name` and the line number, for binary or undecodable data.
    """
    decoder, line_number = None, 1
    try:
        for block in blocks:
            decoder = decoder or codecs.getincrementaldecoder(json.detect_encoding(block))()
            text = decoder.decode(block)
            if line_number == 1 and text.count("\0", 0, 1000) > 2:
                raise TarjumaError(f"{file_name}, line 1: binary data. {_ENCODING_REMEDY}")
            line_number += text.count("\n")
            yield text
        if decoder:
            decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line_number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise TarjumaError(
            f"{file_name}, line {line_number}: not valid {error.encoding.upper()}. "
            f"{_ENCODING_REMEDY}"
        ) from error


def read_blocks(path: FilePath) -> Iterator[str]:
    """Yield the text of `path` in blocks of complete lines, as soon as they can be read.

    The file may be compressed, and in UTF-8, -16 or -32.
    """
    return split_at_line_ends(decode_blocks(read_byte_blocks(path), get_display_name(path)))


def split_at_line_ends(blocks: Iterable[str]) -> Iterator[str]:
    """Yield the text of `blocks` in new blocks that are split only after line feeds."""
    pending_fragments: list[str] = []
    for block in blocks:
        lines, line_feed, remainder = block.rpartition("\n")
        if line_feed:
            yield "".join([*pending_fragments, lines, line_feed])
            pending_fragments.clear()
        pending_fragments.append(remainder)
    if any(pending_fragments):
        yield "".join(pending_fragments)


def split_lines(text: str) -> list[str]:
    """Return the lines of `text` without terminators. U+2028 and form feeds do not end a line."""
    terminator = "\n" if "\n" in text else "\r"
    lines = text.removesuffix(terminator).split(terminator) if text else []
    return [line.rstrip("\r") for line in lines] if "\r" in text else lines


def read_lines(path: FilePath) -> list[str]:
    """Return all lines of the text file `path`, without terminators."""
    return split_lines("".join(read_blocks(path)))
