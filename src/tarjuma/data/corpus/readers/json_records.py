"""Reads pairs from JSON Lines, or from one JSON array, of objects whose keys act as a header."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from tarjuma.data.corpus.readers.delimited import find_columns
from tarjuma.data.corpus.readers.sentence_pairs import PairBuffer
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.errors import TarjumaError
from tarjuma.text.language import Language

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_SAMPLE_RECORDS = 1000
_MAX_KEYS = 200


def _try_parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None


def _extract_fields(record: Any) -> dict[str, str] | None:
    """Return the strings of `record`, or of its `translation` object; None if it is malformed."""
    if isinstance(record, list):
        record = {str(index): value for index, value in enumerate(record)}
    if not isinstance(record, dict):
        return None
    if isinstance(record.get("translation"), dict):
        record = record["translation"]
    fields = {key: value for key, value in record.items() if isinstance(value, str)}
    return None if any(map(_LONE_SURROGATE.search, fields.values())) else fields


def _find_language_keys(
    name: str, sample: Sequence[dict[str, str]], source: Language, target: Language
) -> list[str]:
    keys = list(dict.fromkeys(key for fields in sample for key in fields))[:_MAX_KEYS]
    columns, header, _ = find_columns([(0, keys)], source, target)
    if not header:
        rows = [(0, [fields.get(key, "") for key in keys]) for fields in sample]
        columns = find_columns(rows, source, target)[0]
    if not columns:
        raise TarjumaError(
            f"{name}: cannot tell which keys contain {source.name} and {target.name}. "
            f"Name them {source.code} and {target.code}."
        )
    return [keys[column] for column in columns]


def _parse_line_fields(line: str) -> dict[str, str] | None:
    return _extract_fields(_try_parse_json(line.rstrip(", ")))


def read_json(file: InputFile, source: Language, target: Language) -> PairBuffer:
    """Return the `source`-`target` pairs of `file`. In an array, positions act as line numbers."""
    first_line = next(filter(str.strip, file.lines), "")
    root = _try_parse_json(file.read_text()) if first_line.lstrip().startswith("[") else None
    is_array = isinstance(root, list) and not any(isinstance(item, str) for item in root)
    items: Any = root if is_array else file.lines
    get_fields: Callable[[Any], dict[str, str] | None] = (
        _extract_fields if is_array else _parse_line_fields
    )

    def iter_records() -> Iterator[tuple[int, Any]]:
        return (record for record in enumerate(items, 1) if is_array or record[1].strip())

    stride, pairs = max(1, len(items) // _SAMPLE_RECORDS), PairBuffer()
    sample = [get_fields(item) for _, item in islice(iter_records(), 0, None, stride)]
    if not sample:
        return pairs
    valid_sample = [fields for fields in sample if fields is not None]
    if 2 * len(valid_sample) < len(sample):
        bad_line_number = next(
            line_number for line_number, item in iter_records() if get_fields(item) is None
        )
        raise TarjumaError(
            f"{file.name}, line {bad_line_number}: not a JSON object. Write one per line, such as "
            f'{{"{source.code}": "...", "{target.code}": "..."}}.'
        )
    source_key, target_key = _find_language_keys(file.name, valid_sample, source, target)
    for line_number, item in iter_records():
        if (fields := get_fields(item)) is None:
            pairs.malformed_lines.append(line_number)
        else:
            pairs.append(
                line_number, fields.get(source_key, "").strip(), fields.get(target_key, "").strip()
            )
    pairs.line_count = 0 if is_array else len(items)
    return pairs
