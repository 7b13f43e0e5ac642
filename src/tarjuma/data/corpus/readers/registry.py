"""Dispatches a bilingual file to the reader of its format."""

from collections.abc import Callable

from tarjuma.data.corpus.readers.delimited import read_table
from tarjuma.data.corpus.readers.sentence_pairs import PairBuffer
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.text.language import Language
lazy from tarjuma.data.corpus.readers.json_records import read_json
lazy from tarjuma.data.corpus.readers.localization_xml import read_tbx, read_tmx, read_xliff
lazy from tarjuma.data.corpus.readers.po import read_po
lazy from tarjuma.data.corpus.readers.xlsx import read_xlsx

type PairReader = Callable[[InputFile, Language, Language], PairBuffer]


def _read_delimited(file: InputFile, source: Language, target: Language) -> PairBuffer:
    pairs = read_table(file.name, file.lines, source, target)
    pairs.line_count = len(file.lines)
    return pairs


# The lambdas defer each lazy import, and so each format's library, until the format is read.
_READER_GETTERS: dict[str, Callable[[], PairReader]] = {
    "text": lambda: _read_delimited,
    "tmx": lambda: read_tmx,
    "xliff": lambda: read_xliff,
    "tbx": lambda: read_tbx,
    "po": lambda: read_po,
    "json": lambda: read_json,
    "xlsx": lambda: read_xlsx,
}


def read_pairs(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return the `source`-`target` pairs of `file`, and log the units that were skipped."""
    if file.format not in _READER_GETTERS:
        raise TarjumaError(
            f"{file.name} is encrypted, or is not in a supported corpus format. "
            "Save it as XLSX, CSV, TMX, XLIFF, TBX, PO or JSON Lines; unpack a tar archive. "
            "`tarjuma align sentences` extracts pairs from a Word file and its translation."
        )
    pairs = _READER_GETTERS[file.format]()(file, source, target)
    for reason, lines in pairs.skipped_lines.items():
        units = format_count(len(lines), "unit")
        logger.warning("%s: skipped %s (from line %d): %s.", file.name, units, lines[0], reason)
    return pairs
