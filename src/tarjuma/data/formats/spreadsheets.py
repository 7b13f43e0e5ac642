"""Writing tables as TSV, CSV, XLSX or JSON Lines. A cell's text never becomes a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tarjuma.runtime.errors import TarjumaError, check_choice
from tarjuma.runtime.optional_dependencies import import_optional_module
from tarjuma.runtime.paths import STANDARD_INPUT, FilePath
lazy from tarjuma.data.formats.xml import sanitize_xml_text

type SheetRow = Sequence[str | int | float]

SHEET_FORMATS = "tsv", "csv", "xlsx", "jsonl"
_FORMULA_START = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_MAX_XLSX_ROWS, _MAX_XLSX_CELL_LENGTH = 1_048_576, 32_767


def choose_output_format(
    output: FilePath | None, format: str | None, choices: tuple[str, ...]
) -> str:
    """Return `format` if it is set, else the extension of `output`, else the first of `choices`."""
    extension = "" if output in (None, STANDARD_INPUT) else Path(output or "").suffix[1:].lower()
    if format is None and extension not in ("", "txt", *choices):
        raise TarjumaError(
            f"{output}: cannot write .{extension} files. End the name with one of "
            f".{', .'.join(choices)}, or set `format`."
        )
    choice = format.lower() if format else extension if extension in choices else choices[0]
    check_choice("format", choice, choices)
    if choice == "xlsx":
        import_optional_module("openpyxl", "office", "Writing XLSX")
    return choice


def escape_formula(cell: str) -> str:
    """Return `cell`, prefixed with an apostrophe if a spreadsheet would evaluate it."""
    return f"'{cell}" if _FORMULA_START.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell) else cell


def _format_delimited(rows: Iterable[SheetRow], delimiter: str, line_terminator: str) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=line_terminator).writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue()


def _serialize_xlsx(rows: Sequence[SheetRow]) -> bytes:
    if len(rows) > _MAX_XLSX_ROWS or any(
        len(str(cell)) > _MAX_XLSX_CELL_LENGTH for row in rows for cell in row
    ):
        raise TarjumaError(
            f"An XLSX sheet is limited to {_MAX_XLSX_ROWS:,} rows, and a cell to "
            f"{_MAX_XLSX_CELL_LENGTH:,} characters. Write TSV instead."
        )
    openpyxl = import_optional_module("openpyxl", "office", "Writing XLSX")
    workbook, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = workbook.create_sheet()
    sheet.freeze_panes = "A2"
    for column_number, column in enumerate(zip(*rows[:200], strict=True), 1):
        letter = openpyxl.utils.get_column_letter(column_number)
        sheet.column_dimensions[letter].width = min(max(len(str(cell)) for cell in column) + 4, 60)
        sheet.auto_filter.ref = f"A1:{letter}{len(rows)}"

    def create_text_cell(text: str) -> object:
        text = sanitize_xml_text(text)
        if not (_FORMULA_START.match(text) or text.startswith("#")):
            return text or None
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type, cell.quotePrefix = "s", True  # it remains text after editing, too
        return cell

    for row in rows:
        sheet.append([create_text_cell(cell) if isinstance(cell, str) else cell for cell in row])
    workbook.save(buffer)
    return buffer.getvalue()


def serialize_sheet(header: Sequence[str], rows: Iterable[SheetRow], format: str) -> bytes:
    """Return the file content of `header` and `rows` in `format`, one of SHEET_FORMATS.

    CSV has the byte order mark that Excel needs for UTF-8. Except in JSON, True is written as
    `yes` and False as an empty cell.
    """
    if format == "jsonl":
        records = (dict(zip(header, row, strict=True)) for row in rows)
        text = "".join([json.dumps(record, ensure_ascii=False) + "\n" for record in records])
        return text.encode(errors="replace")
    table = [
        [("yes" * cell) if isinstance(cell, bool) else cell for cell in row]
        for row in (header, *rows)
    ]
    if format == "xlsx":
        return _serialize_xlsx(table)
    text = (
        "\ufeff" + _format_delimited(table, ",", "\r\n")
        if format == "csv"
        else _format_delimited(table, "\t", "\n")
    )
    return text.encode(errors="replace")
