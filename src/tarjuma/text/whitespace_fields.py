"""Parsing of whitespace-separated fields: pre-tokenized text and tables of words and numbers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import read_blocks, split_lines
from tarjuma.runtime.paths import FilePath, get_display_name

_LINE_END = b"\xff"  # a sentinel: this byte never occurs in UTF-8


def create_id_map(initial_words: Iterable[str] = ()) -> defaultdict[str, int]:
    """Return a map that numbers `initial_words` from 0, and other words at their first look-up."""
    ids = {word: word_id for word_id, word in enumerate(initial_words)}
    return defaultdict(count(len(ids)).__next__, ids)


def split_fields(blocks: Iterable[str]) -> tuple[Ragged, list[str]]:
    """Return a row of field ids for each line in `blocks`, and the text of each id.

    Only ASCII whitespace separates fields.
    """
    ids: defaultdict[bytes, int] = defaultdict(count().__next__, {_LINE_END: -1})
    block_ids = [np.empty(0, np.int32)]
    for block in blocks:
        encoded = "\n".join([*split_lines(block), ""]).encode(errors="replace")
        fields = encoded.replace(b"\n", b" %s " % _LINE_END).split()
        block_ids.append(np.fromiter(map(ids.__getitem__, fields), np.int32, len(fields)))
    values = np.concatenate(block_ids)
    lengths = np.diff(np.flatnonzero(values < 0), prepend=-1) - 1
    texts = b"\n".join(list(ids)[1:]).decode().split("\n") if len(ids) > 1 else []
    return Ragged(values[values >= 0], compute_offsets(lengths)), texts


def check_all_lines(file_name: str, line_numbers: Array, is_valid: Array, message: str) -> None:
    """Raise TarjumaError with `message` for the lowest of `line_numbers` not `is_valid`."""
    if not is_valid.all():
        raise TarjumaError(f"{file_name}, line {line_numbers[~is_valid].min()}: {message}")


class FieldTable(NamedTuple):
    """A block of lines of a table. The methods' `field_indices` index `rows.values`."""

    file_name: str
    line_numbers: Array  # the 1-based line number of each row in its file
    rows: Ragged  # field ids
    texts: list[str]  # by field id

    def take(self, row_indices: Array) -> FieldTable:
        """Return the rows at `row_indices`."""
        return FieldTable(
            self.file_name, self.line_numbers[row_indices], self.rows.take(row_indices), self.texts
        )

    def get_row_text(self, row_index: int) -> str:
        """Return the fields of row `row_index`, joined by spaces."""
        return " ".join(self.texts[field_id] for field_id in self.rows.get_row(row_index))

    def check_rows(self, is_valid: Array, message: str) -> None:
        """Raise TarjumaError with `message` and the first line whose `is_valid` is false."""
        check_all_lines(self.file_name, self.line_numbers, is_valid, message)

    def _deduplicate(self, field_indices: Array) -> tuple[list[str], Array]:
        """Return the distinct texts at `field_indices`, and each field's index into them."""
        field_ids = self.rows.values[field_indices]
        is_used = np.bincount(field_ids.ravel(), minlength=len(self.texts)) > 0
        texts = list(map(self.texts.__getitem__, np.flatnonzero(is_used).tolist()))
        return texts, compute_offsets(is_used)[field_ids]

    def get_word_ids(self, field_indices: Array, ids: dict[str, int]) -> Array:
        """Return int32 word ids for the fields at `field_indices`, looked up in `ids`."""
        texts, indices = self._deduplicate(field_indices)
        word_ids: Array = np.fromiter(map(ids.__getitem__, texts), np.int32, len(texts))[indices]
        return word_ids

    def parse_numbers(self, field_indices: Array) -> Array:
        """Parse the fields at `field_indices`, of shape [rows, columns], as float64.

        Raise TarjumaError for a field that is not a number, or is NaN or positive infinity.
        """
        texts, indices = self._deduplicate(field_indices)
        values: Array = np.fromiter(map(_parse_float, texts), float, len(texts))[indices]
        is_valid = np.asarray((values < np.inf).all(axis=1))
        self.check_rows(is_valid, "a score is not a number.")
        return values


def _parse_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def read_fields(path: FilePath) -> Iterator[FieldTable]:
    """Yield the file at `path` block by block, without its empty lines."""
    first_line = 1
    for block in read_blocks(path):
        rows, texts = split_fields([block])
        table = FieldTable(
            get_display_name(path), first_line + np.arange(rows.row_count), rows, texts
        )
        yield table.take(np.flatnonzero(rows.lengths))
        first_line += rows.row_count
