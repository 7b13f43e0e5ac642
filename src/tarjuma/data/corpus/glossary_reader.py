"""Reads glossaries: term pairs in any corpus format, and unpaired do-not-translate terms."""

from itertools import product

from tarjuma.data.corpus.readers.delimited import is_column_name, is_parallel_table, read_table
from tarjuma.data.corpus.readers.registry import read_pairs
from tarjuma.data.corpus.readers.sentence_pairs import NumberedPair, PairBuffer
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.text.language import Language
from tarjuma.text.scripts import (
    are_sides_swapped,
    detect_legacy_font,
    detect_script,
    format_wrong_script_hint,
    has_letters,
    has_script_letters,
    is_lossily_encoded,
)
lazy from tarjuma.data.corpus.readers.xlsx import extract_sheet_pairs, read_sheets

# With fewer pairs, Latin-script translations may be brands or symbols, not a wrong column.
_MIN_PAIRS_FOR_SCRIPT_CHECK = 5


def _parse_term_list(rows: list[tuple[int, str]], source: Language) -> PairBuffer:
    rows = [(line_number, text.strip()) for line_number, text in rows if text.strip()]
    has_header = bool(rows) and is_column_name(rows[0][1], source)
    return PairBuffer([(line_number, text, "") for line_number, text in rows[has_header:]])


def _is_term_list(file: InputFile, source: Language, target: Language) -> bool:
    is_csv = file.base_name.endswith(".csv")
    return not any(
        "\t" in line or (is_csv and ("," in line or ";" in line)) for line in file.lines
    ) and not is_parallel_table(file.lines, source, target)


def _read_entries(file: InputFile, source: Language, target: Language) -> PairBuffer:
    if file.format == "text":
        if _is_term_list(file, source, target):
            return _parse_term_list(list(enumerate(file.lines, 1)), source)
        return read_table(file.name, file.lines, source, target, allow_unpaired=True)
    if file.format != "xlsx":
        return read_pairs(file, source, target)
    sheets, unpaired = read_sheets(file), list[NumberedPair]()
    for title, rows in list(sheets.items()):
        columns = {index for _, cells in rows for index, cell in enumerate(cells) if cell.strip()}
        if len(columns) == 1:
            unpaired += _parse_term_list(
                [(row_number, "".join(cells)) for row_number, cells in sheets.pop(title)], source
            )
    return PairBuffer(
        [*extract_sheet_pairs(file.name, sheets, source, target, allow_unpaired=True), *unpaired]
    )


def _is_header(cells: tuple[str, str], source: Language, target: Language) -> bool:
    """Recognize a first row such as `Term, Meaning`, which does not name both languages."""
    languages = source, target
    has_both_scripts = all(
        any(has_script_letters(cell, language) for cell in cells) for language in languages
    )
    return not has_both_scripts and any(
        is_column_name(cell, language) for cell in cells for language in languages
    )


def _is_unsplit_pair(term: str, source: Language, target: Language) -> bool:
    """Recognize an unpaired `term` that is a pair with an unknown separator, as `tea = ਚਾਹ`."""
    return (
        bool(source.script and target.script)
        and source.script != target.script
        and has_script_letters(term, source)
        and has_script_letters(term, target)
    )


def _check_encoding_loss(name: str, rows: list[NumberedPair], *languages: Language) -> None:
    for (line_number, *cells), language in product(rows, languages):
        for cell in cells:
            if is_lossily_encoded(cell, language) and not has_letters(cell):
                raise TarjumaError(
                    f"{name}, line {line_number}: {format_wrong_script_hint(cell, language)}."
                )


def _check_target_script(name: str, rows: list[NumberedPair], target: Language) -> None:
    wrong_script_rows = [
        row for row in rows if has_letters(row[2]) and not has_script_letters(row[2], target)
    ]
    legacy_font_rows = [row for row in rows if detect_legacy_font(row[2], target)]
    is_conclusive = len(rows) >= _MIN_PAIRS_FOR_SCRIPT_CHECK or any(
        detect_script(row[2]) != "LATIN" for row in wrong_script_rows
    )
    if legacy_font_rows or (is_conclusive and len(wrong_script_rows) > 0.8 * len(rows)):
        line_number, _, text = (legacy_font_rows or wrong_script_rows)[0]
        raise TarjumaError(f"{name}, line {line_number}: {format_wrong_script_hint(text, target)}.")


def read_terms(path: FilePath, source: Language, target: Language) -> list[tuple[str, str]]:
    """Return the (term, translation) pairs of `path`. An unpaired term translates to itself.

    No row is skipped: a malformed one raises TarjumaError.
    """
    file = InputFile.from_path(path)
    entries = _read_entries(file, source, target)
    if entries.malformed_lines:
        raise TarjumaError(
            f"{file.name}, line {entries.malformed_lines[0]}: expected a term and its translation. "
            "Look for a stray separator or quotation mark. If there is a column of notes, "
            f"add a header row that names each column, such as {source.code}, {target.code}, note."
        )
    for line_number, term, translation in entries:
        if not (term and translation) and _is_unsplit_pair(term or translation, source, target):
            raise TarjumaError(
                f"{file.name}, line {line_number}: put a tab between the term and its translation, "
                "or use two columns. To keep the whole term untranslated, write it in both."
            )
    rows = [
        (line_number, term, translation or term)
        for line_number, term, translation in entries
        if term or translation
    ]
    first_pair = next((row for row in rows if row[1] and row[1] != row[2]), None)
    if (
        first_pair
        and file.format in ("text", "xlsx")
        and _is_header(first_pair[1:], source, target)
    ):
        rows.remove(first_pair)
    _check_encoding_loss(file.name, rows, source, target)
    paired_rows = [row for row in rows if row[1] and row[1] != row[2]]
    if are_sides_swapped(
        [row[1] for row in paired_rows], [row[2] for row in paired_rows], source, target
    ):
        rows, paired_rows = (
            [(line_number, translation, term) for line_number, term, translation in table]
            for table in (rows, paired_rows)
        )
    _check_target_script(file.name, paired_rows, target)
    if not rows:
        raise TarjumaError(f"{file.name} holds no terms.")
    return [(term or translation, translation or term) for _, term, translation in rows]
