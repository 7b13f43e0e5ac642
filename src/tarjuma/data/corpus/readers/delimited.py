"""Reads pairs from `source ||| target` lines, TSV or CSV, detecting the separator and columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from tarjuma.data.corpus.readers.sentence_pairs import PairBuffer
from tarjuma.data.formats.spreadsheets import unescape_formula
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.text.language import Language, get_language, list_language_codes
from tarjuma.text.scripts import has_script_letters

type NumberedRow = tuple[int, list[str]]
"""The line number, from 1, at which a row starts, and its cells."""

TRIPLE_BAR = "|||"
_SPACED_TRIPLE_BAR = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_LAST_TRIPLE_BAR = re.compile(r"\|\|\|(?!\|)")  # a pipe typed for a danda may precede it
_CELL = r'(?:"(?:[^"\t]|"")*+"|[^"\t\n]*+)'
# A quoted cell may contain a tab if it is on one line and its row has other cells.
_CELL_WITH_TABS = rf'(?:"(?:[^"\n]|"")*+"|{_CELL})'
_QUOTED_TSV_ROW = re.compile(rf"{_CELL_WITH_TABS}(?:\t{_CELL_WITH_TABS})++|{_CELL}")
_SAMPLE_ROWS = 200
_LAYOUT_SAMPLE_ROWS = 20_000  # the leading rows that determine the separator and column count
_HEADER_SEARCH_ROWS = 10
_MAX_LINES_PER_ROW = 100
_SOURCE_HEADERS = ("source", "src", "original")
_TARGET_HEADERS = ("target", "tgt", "trg", "translation", "translated")
_HEADER_FILLER = re.compile(r"\b(text|sentence|segment|string|phrase|term|word)s?\b|\(.{0,40}\)")


def _find_separator(lines: Sequence[str], candidates: Sequence[str]) -> str | None:
    """Return the first of `candidates` that occurs in at least half of the non-blank `lines`."""
    sample = list(islice(filter(str.strip, lines), _LAYOUT_SAMPLE_ROWS))
    for separator in candidates:
        if sample and 2 * sum(separator in line for line in sample) >= len(sample):
            return separator
    return None


def _is_quoted_tsv(lines: Iterable[str]) -> bool:
    """Return whether all quotation marks follow CSV quoting. In plain TSV they are text."""
    row_lines: list[str] = []
    quote_count = 0
    for line in lines:
        if row_lines or '"' in line:
            row_lines.append(line)
            if (quote_count := quote_count + line.count('"')) % 2 == 0:
                if not _QUOTED_TSV_ROW.fullmatch("\n".join(row_lines)):
                    return False
                row_lines.clear()
    return quote_count > 0 and not row_lines


def _parse_quoted_row(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """Return the cells of the row that begins at `lines[start]`, and its line count.

    Only a well-formed row may span several lines. A line with an unclosed quote is one cell.
    """

    def parse_first_row(row_lines: Sequence[str], strict: bool) -> tuple[list[str], int]:
        terminated = (line.replace("\r", " ") + "\n" for line in row_lines)
        reader = csv.reader(terminated, delimiter=separator, skipinitialspace=True, strict=strict)
        return next(reader), reader.line_num

    try:
        cells, line_count = parse_first_row([lines[start], ""], strict=False)
        if line_count == 1:
            return cells, 1
        return parse_first_row(lines[start : start + _MAX_LINES_PER_ROW], strict=True)
    except csv.Error:
        return [lines[start]], 1


def _iter_rows(lines: Sequence[str], separator: str) -> Iterator[NumberedRow]:
    """Yield the rows that are not blank."""
    is_quoted = separator in ";," or (separator == "\t" and _is_quoted_tsv(lines))
    row_end = 0
    for start, line in enumerate(lines):
        if start < row_end:
            continue
        if separator == TRIPLE_BAR:
            cells = (
                _SPACED_TRIPLE_BAR if _SPACED_TRIPLE_BAR.search(line) else _LAST_TRIPLE_BAR
            ).split(line)
        elif is_quoted and '"' in line:
            cells, line_count = _parse_quoted_row(lines, start, separator)
            row_end = start + line_count
        else:
            cells = line.split(separator)
        if any(map(str.strip, cells)):
            yield start + 1, cells


def _detect_separator(lines: Sequence[str]) -> str | None:
    """Prefer ||| and tab. Of ; and , (both occur in text), take the more consistent one."""
    if separator := _find_separator(lines, [TRIPLE_BAR, "\t"]):
        return separator

    def count_consistent_rows(separator: str) -> int:
        widths = Counter(len(cells) for _, cells in _iter_rows(lines[:_SAMPLE_ROWS], separator))
        return max((row_count for width, row_count in widths.items() if width > 1), default=0)

    return max(
        (candidate for candidate in ";," if _find_separator(lines, [candidate])),
        key=count_consistent_rows,
        default=None,
    )


def _find_columns_by_header(
    cells: list[str], source: Language, target: Language
) -> list[int] | None:
    names = [cell.strip().lower() for cell in cells]
    bare_names = [_HEADER_FILLER.sub("", name.replace("_", " ")).strip(" -.:") for name in names]

    def find_column(side: Language, generic_names: Sequence[str]) -> int:
        """An exact name wins: `en_id` looks like a regional tag, and `source` may hold URLs."""
        exact = [index for index, name in enumerate(names) if name in (side.code, *side.aliases)]
        regional = [index for index, name in enumerate(names) if side.matches_name(name)]
        descriptive = [index for index, name in enumerate(bare_names) if side.matches_name(name)]
        generic = [index for index, name in enumerate(bare_names) if name in generic_names]
        return [*exact, *regional, *descriptive, *generic, -1][0]

    columns = [find_column(source, _SOURCE_HEADERS), find_column(target, _TARGET_HEADERS)]
    return columns if min(columns) >= 0 and columns[0] != columns[1] else None


def is_column_name(cell: str, source: Language) -> bool:
    """Return whether `cell`, the first of a list of `source` terms, is a header."""
    bare_name = _HEADER_FILLER.sub("", cell.lower()).strip()
    return source.matches_name(bare_name) or bare_name in ("", "do not translate", *_SOURCE_HEADERS)


def is_parallel_table(lines: Sequence[str], source: Language, target: Language) -> bool:
    """Return whether `lines` are a bilingual table, and not monolingual text with commas."""
    if _find_separator(lines, [TRIPLE_BAR, "\t"]):
        return True
    sample = lines[:_SAMPLE_ROWS]
    if not (separator := _find_separator(sample, [";", ","])):
        return False
    rows = [cells for _, cells in _iter_rows(sample, separator)]
    if any(_find_columns_by_header(cells, source, target) for cells in rows[:_HEADER_SEARCH_ROWS]):
        return True

    def has_both_scripts(cells: list[str]) -> bool:
        scripts = {
            (has_script_letters(cell, source), has_script_letters(cell, target)) for cell in cells
        }
        return len(scripts - {(False, False)}) > 1

    if 2 * sum(map(has_both_scripts, rows)) > len(rows):
        return True
    if source.script and target.script and source.script != target.script:
        return False
    # Within one script, the only evidence is that prose has a space after its commas.
    unspaced_separator = re.compile(rf"{separator}[^\s\d]")
    return sum(bool(unspaced_separator.search(line)) for line in sample) > 0.9 * len(rows) > 0


def _find_columns_by_script(
    rows: list[NumberedRow], source: Language, target: Language
) -> list[int] | None:
    """Return the one column in each language's script, or else the only two non-empty columns."""
    sample = [cells for _, cells in rows[:_SAMPLE_ROWS]]

    def find_script_columns(side: Language) -> list[int]:
        cell_counts = Counter(
            column
            for cells in sample
            for column, cell in enumerate(cells)
            if has_script_letters(cell, side)
        )
        max_count = max(cell_counts.values(), default=0)
        return sorted(column for column in cell_counts if cell_counts[column] > 0.8 * max_count)

    source_columns, target_columns = find_script_columns(source), find_script_columns(target)
    if len(target_columns) == 1:
        source_columns = [column for column in source_columns if column != target_columns[0]]
    if len(source_columns) == 1:
        target_columns = [column for column in target_columns if column != source_columns[0]]
    if len(source_columns) == len(target_columns) == 1:
        return [*source_columns, *target_columns]
    layout_counts = Counter(
        tuple(column for column, cell in enumerate(cells) if cell.strip()) for cells in sample
    )
    layout = layout_counts.most_common(1)[0][0]
    return list(layout) if len(layout) == 2 else None


def find_columns(
    rows: list[NumberedRow], source: Language, target: Language
) -> tuple[list[int] | None, list[str], list[NumberedRow]]:
    """Return the `source` and `target` column indices, the header cells, and the data rows.

    The indices are None if they are ambiguous, and the header is empty if `rows` have none.
    """
    for index, (_, cells) in enumerate(rows[:_HEADER_SEARCH_ROWS]):
        if columns := _find_columns_by_header(cells, source, target):
            return columns, cells, rows[index + 1 :]
    return (_find_columns_by_script(rows, source, target) if rows else [0, 1]), [], rows


def create_column_error(location: str, source: Language, target: Language) -> TarjumaError:
    """Return the error for a table at `location` whose language columns are ambiguous."""
    return TarjumaError(
        f"{location}: cannot tell which columns contain {source.name} and {target.name}. "
        f"Add a header row that names them {source.code} and {target.code}."
    )


def drop_untranslated_rows(
    rows: list[NumberedRow], columns: list[int], header: Sequence[str]
) -> list[NumberedRow]:
    """Return `rows` without those that lack one of `columns` but have a third language.

    In a multilingual glossary, such a row is a missing translation, not a do-not-translate term.
    """
    known_languages = list(map(get_language, list_language_codes()))
    other_columns = [
        column
        for column, cell in enumerate(header)
        if column not in columns
        and any(known.matches_name(cell.strip().lower()) for known in known_languages)
    ]

    def count_filled(cells: list[str], indices: list[int]) -> int:
        return sum(bool("".join(cells[index : index + 1]).strip()) for index in indices)

    return [
        row
        for row in rows
        if count_filled(row[1], columns) == 2 or not count_filled(row[1], other_columns)
    ]


def _find_modal_width(rows: list[NumberedRow], columns: list[int]) -> int:
    widths = Counter(len(cells) for _, cells in rows if len(cells) > max(columns))
    return max(widths, key=lambda width: (widths[width], -width), default=0)


def _warn_of_multiline_rows(name: str, rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Yield `rows`, and then log one warning if any of them spans several lines."""
    line_numbers = []
    for row in rows:
        if "\n" in "".join(row[1]):
            line_numbers.append(row[0])
        yield row
    if line_numbers:
        logger.warning(
            "%s, line %d: a quoted cell spans several lines (%s in all). "
            "If that is unintended, look for an unclosed quotation mark.",
            *(name, line_numbers[0], format_count(len(line_numbers), "such row")),
        )


def read_table(
    name: str,
    lines: Sequence[str],
    source: Language,
    target: Language,
    allow_unpaired: bool = False,
) -> PairBuffer:
    """Return the `source`-`target` pairs in `lines`, which errors refer to as `name`.

    With `allow_unpaired`, as for glossaries, a row may omit its last side, which is then empty.
    """
    if not any(map(str.strip, lines)):
        return PairBuffer()
    separator = (
        "\t" if allow_unpaired and any("\t" in line for line in lines) else _detect_separator(lines)
    )
    if allow_unpaired and not separator:  # most of the rows are unpaired
        separator = _detect_separator([line for line in lines if "," in line or ";" in line])
    if separator is None:
        bad_line_number = next(
            line_number
            for line_number, line in enumerate(lines, 1)
            if line.strip() and "\t" not in line
        )
        raise TarjumaError(
            f"{name}, line {bad_line_number}: expected a source and a target with a tab or ||| "
            "between them. If the file is monolingual, give the other language's file after it."
        )
    remaining_rows = _warn_of_multiline_rows(name, _iter_rows(lines, separator))
    rows = list(islice(remaining_rows, None if allow_unpaired else _LAYOUT_SAMPLE_ROWS))
    columns, header, rows = find_columns(rows, source, target)
    if not columns and separator != TRIPLE_BAR:
        raise create_column_error(f"{name}, line {rows[0][0]}", source, target)
    columns = columns or [0, 1]
    min_width = max(columns) + 1
    if allow_unpaired:
        rows = drop_untranslated_rows(rows, columns, header)
        rows = [
            (line_number, cells + [""] * (min_width - len(cells))) for line_number, cells in rows
        ]
    width = max(_find_modal_width(rows, columns), sum(bool(cell.strip()) for cell in header))
    # An exported lexicon has further columns, to which a user may have appended notes.
    has_notes = separator == "\t" and any(map(str.strip, header[min_width:]))
    pairs = PairBuffer()
    for line_number, cells in chain(rows, remaining_rows):
        if len(cells) < min_width or (not has_notes and any(map(str.strip, cells[width:]))):
            pairs.malformed_lines.append(line_number)
        else:
            source_cell, target_cell = cells[columns[0]].strip(), cells[columns[1]].strip()
            pairs.append(line_number, unescape_formula(source_cell), unescape_formula(target_cell))
    return pairs
