"""The document formats, by name and by file extension. A new format needs one row in _FORMATS."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tarjuma.data.documents.unsupported_formats import BINARY_EXTENSIONS, detect_unsupported_kind
from tarjuma.runtime.errors import TarjumaError, check_choice
from tarjuma.runtime.files import COMPRESSION_EXTENSIONS, read_byte_blocks
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath
lazy from tarjuma.data.documents.filters.docx import extract_docx
lazy from tarjuma.data.documents.filters.html import extract_html
lazy from tarjuma.data.documents.filters.markdown import extract_markdown
lazy from tarjuma.data.documents.filters.plain_text import extract_plain_text
lazy from tarjuma.data.documents.filters.po import extract_po
lazy from tarjuma.data.documents.filters.subtitles import extract_subtitles
lazy from tarjuma.data.documents.filters.xliff import extract_xliff
lazy from tarjuma.data.documents.segments import (
    MAX_TEXT_BYTES,
    Document,
    DocumentFilter,
    DocumentWriter,
)


class _DocumentFormat(NamedTuple):
    extensions: tuple[str, ...]  # the first is the usual one
    get_filter: Callable[[], DocumentFilter]  # defers the lazy import until the format is used


TEXT_FORMAT = "text"
_FORMATS = {
    "docx": _DocumentFormat((".docx", ".docm", ".dotx", ".dotm"), lambda: extract_docx),
    "html": _DocumentFormat((".html", ".htm", ".xhtml"), lambda: extract_html),
    "markdown": _DocumentFormat((".md", ".markdown"), lambda: extract_markdown),
    "po": _DocumentFormat((".po", ".pot"), lambda: extract_po),
    "xliff": _DocumentFormat((".xlf", ".xliff"), lambda: extract_xliff),
    "srt": _DocumentFormat((".srt",), lambda: extract_subtitles),
    "vtt": _DocumentFormat((".vtt",), lambda: extract_subtitles),
    TEXT_FORMAT: _DocumentFormat((".txt",), lambda: extract_plain_text),
}
FORMAT_BY_EXTENSION = {
    extension: name for name, format in _FORMATS.items() for extension in format.extensions
}


def _get_extension(path: FilePath) -> str:
    """Return the lowercase extension of `path`, ignoring that of a compressor."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSION_EXTENSIONS else name.suffix


def detect_format(path: FilePath, format: str | None = None, verb: str = "translate") -> str:
    """Return `format` if it is set, else the format of the extension of `path`, else text.

    A binary format with no filter raises TarjumaError, whose message has `verb` for the action.
    """
    if format is not None:
        check_choice("format", format, tuple(_FORMATS))
        return format
    if (extension := _get_extension(path)) in BINARY_EXTENSIONS and not Path(path).is_dir():
        raise TarjumaError(f"Cannot {verb} a {extension} file. Save {path} as .docx or as text.")
    return FORMAT_BY_EXTENSION.get(extension, TEXT_FORMAT)


def _check_input_has_filter(path: FilePath) -> None:
    if path == STANDARD_INPUT or (extension := _get_extension(path)) in FORMAT_BY_EXTENSION:
        return
    if kind := detect_unsupported_kind(path, extension):
        raise TarjumaError(
            f"Cannot translate {path}: it is {kind}, and translating it as text would corrupt its "
            "keys and syntax. Convert it to a supported format such as PO or XLIFF, or set "
            '`format="text"` to translate each whole line anyway.'
        )


def check_file_formats(path: FilePath, format: str | None, output: FilePath | None) -> None:
    """Raise TarjumaError if `path` has no filter, or `output` is named for another format.

    An explicit `format` overrides the check of `path`. A directory always passes, since its files
    that have no filter are copied.
    """
    if Path(path).is_dir():
        return
    input_format, output_extension = detect_format(path, format), Path(output or "").suffix.lower()
    if format is None:
        _check_input_has_filter(path)
    output_format = FORMAT_BY_EXTENSION.get(output_extension, input_format)
    if (
        output_extension in BINARY_EXTENSIONS
        or (output_extension in COMPRESSION_EXTENSIONS and input_format != TEXT_FORMAT)
        or (output_format != input_format and "docx" in (output_format, input_format))
    ):
        extension = _FORMATS[input_format].extensions[0]
        raise TarjumaError(
            f"Cannot write {output}: a translation keeps its format. End the name with {extension}."
        )


def is_document(path: FilePath, format: str | None = None) -> bool:
    """Return whether `path` needs `translate_document`: it is a directory, or is not plain text."""
    return detect_format(path, format) != TEXT_FORMAT or (
        path != STANDARD_INPUT and Path(path).is_dir()
    )


def read_document(path: FilePath, format: str, document: Document) -> DocumentWriter:
    """Add the text units of `path`, a file in `format`, to `document`, and return its writer."""
    blocks, size, max_bytes = [], 0, MAX_TEXT_BYTES * (10 if format == "docx" else 1)
    for block in read_byte_blocks(path):
        blocks.append(block)
        file_size = Path(path).stat().st_size if not size and path != STANDARD_INPUT else 0
        if max(size := size + len(block), file_size) > max_bytes:
            raise TarjumaError(f"{document.name} is larger than {max_bytes >> 20:,} MB. Split it.")
    return _FORMATS[format].get_filter()(b"".join(blocks), document)
