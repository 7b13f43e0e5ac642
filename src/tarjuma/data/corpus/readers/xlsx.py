"""Reads pairs from Excel workbooks."""

import io
import warnings
from typing import Any

lazy from openpyxl.utils.escape import unescape

from tarjuma.data.corpus.readers.delimited import (
    NumberedRow,
    create_column_error,
    drop_untranslated_rows,
    find_columns,
)
from tarjuma.data.corpus.readers.sentence_pairs import PairBuffer
from tarjuma.data.formats.archives import open_zip
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.optional_dependencies import import_optional_module
from tarjuma.text.language import Language

_MAX_COLUMNS = 100
_MAX_ROWS = 1 << 20  # Excel's limit


def _read_rows(sheet: Any) -> list[NumberedRow]:
    sheet.reset_dimensions()  # some programs write wrong dimensions
    rows = []
    for row_number, cells in enumerate(sheet.iter_rows(), 1):
        if row_number > _MAX_ROWS:
            break
        texts = [
            "" if cell.value is None or cell.data_type == "e" else unescape(str(cell.value))
            for cell in cells[:_MAX_COLUMNS]
        ]
        if any(map(str.strip, texts)):
            rows.append((row_number, texts))
    return rows


def read_sheets(file: InputFile) -> dict[str, list[NumberedRow]]:
    """Return the rows of each visible, non-empty sheet, by title. Formulas give cached values."""
    openpyxl = import_optional_module("openpyxl", "office", f"Reading {file.name}")
    with open_zip(content := io.BytesIO(file.read_bytes()), file.name):
        pass  # checks the unpacked size
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other unread parts
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: rows for sheet in sheets if (rows := _read_rows(sheet))}
    except MemoryError:
        raise
    except Exception as error:  # openpyxl has no specific exception for a corrupt part
        raise TarjumaError(f"{file.name} is a damaged workbook. Save it again.") from error


def read_xlsx(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return the `source`-`target` pairs of all visible sheets of `file`."""
    return extract_sheet_pairs(file.name, read_sheets(file), source, target)


def extract_sheet_pairs(
    name: str,
    sheets: dict[str, list[NumberedRow]],
    source: Language,
    target: Language,
    allow_unpaired: bool = False,
) -> PairBuffer:
    """Return the pairs of `sheets`. The other parameters are those of `read_table`.

    A sheet with ambiguous columns is skipped with a warning; if all are, raise TarjumaError.
    """
    pairs, errors = PairBuffer(), []
    for title, rows in sheets.items():
        columns, header, rows = find_columns(rows, source, target)
        if columns:
            if allow_unpaired:
                rows = drop_untranslated_rows(rows, columns, header)
            for row_number, cells in rows:
                pairs.append(
                    row_number, *("".join(cells[index : index + 1]).strip() for index in columns)
                )
        else:
            errors.append(create_column_error(f"{name}, sheet {title}", source, target))
    if errors and len(errors) == len(sheets):
        raise errors[0]
    for error in errors:
        logger.warning("Skipped %s", error)
    return pairs
