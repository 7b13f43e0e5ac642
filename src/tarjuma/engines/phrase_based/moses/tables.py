"""Reads Moses' text tables: source ||| target ||| scores ||| links ||| counts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_sorted,
    pack_pair_keys,
)
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH
from tarjuma.smt.phrases.table_builder import build_phrase_trie
from tarjuma.text.vocabulary import LITERAL_ID
from tarjuma.text.whitespace_fields import FieldTable, read_fields

_COLUMN_COUNT = 5
_MIN_LOG_PROBABILITY = -100.0  # Moses' floor
_MAX_TARGET_LENGTH = 100


class MosesTableEntries(NamedTuple):
    """The rows of a Moses phrase table or reordering table."""

    sources: Ragged  # word IDs
    targets: Ragged
    links: Array  # as PhraseTable.links
    scores: Array  # float32[entries, scores]: natural logs
    counts: Array  # float32[entries, 3]: of the target, the source and the pair; ones if absent


def _split_columns(chunk: FieldTable) -> Iterator[Ragged]:
    """Yield, for each column, the indices into `chunk.rows.values` of its fields in each row."""
    offsets = chunk.rows.offsets
    separator_id = chunk.texts.index("|||") if "|||" in chunk.texts else -1
    separators = np.append(np.flatnonzero(chunk.rows.values == separator_id), offsets[-1])
    starts = offsets[:-1]
    for _ in range(_COLUMN_COUNT):
        ends = np.minimum(separators[np.searchsorted(separators, starts)], offsets[1:])
        yield Ragged(concatenate_ranges(starts, ends - starts), compute_offsets(ends - starts))
        starts = np.minimum(ends + 1, offsets[1:])


def _parse_links(chunk: FieldTable, column: Ragged, sources: Ragged, targets: Ragged) -> Array:
    """Return uint16[target words]: the source positions that the link `column` gives, as masks."""
    field_ids, rows = chunk.rows.values[column.values], column.compute_row_indices()
    link_by_field = np.full((len(chunk.texts), 2), 10**6)  # a malformed link is out of range
    for field_id in np.flatnonzero(np.bincount(field_ids)).tolist():
        if match := re.fullmatch(r"(\d{1,6})-(\d{1,6})", chunk.texts[field_id]):
            link_by_field[field_id] = int(match[1]), int(match[2])
    source, target = link_by_field[field_ids].T
    is_out_of_range = (source >= sources.lengths[rows]) | (target >= targets.lengths[rows])
    chunk.check_rows(
        np.bincount(rows, is_out_of_range, column.row_count) == 0, "a link is outside its phrases."
    )
    masks = np.zeros(len(targets.values), np.uint16)
    bits = (1 << source % MAX_PHRASE_LENGTH).astype(np.uint16)
    np.bitwise_or.at(masks, targets.offsets[rows] + target, bits)
    return masks


def _parse_entries(
    chunk: FieldTable, score_count: int, vocabularies: list[dict[str, int]]
) -> tuple[MosesTableEntries, int]:
    """Return the entries of `chunk` that a PhraseTable can store, and the number of the others."""
    source_column, target_column, score_column, link_column, count_column = _split_columns(chunk)
    chunk.check_rows(
        score_column.lengths == score_count,
        f"expected source ||| target ||| {score_count} probabilities.",
    )
    probabilities = chunk.parse_numbers(score_column.values.reshape(-1, score_count))
    chunk.check_rows(probabilities.min(axis=1) >= 0, "a probability is negative.")
    scores = np.log(np.maximum(probabilities, np.exp(_MIN_LOG_PROBABILITY))).astype(np.float32)
    sources, targets = (
        Ragged(chunk.get_word_ids(column.values, vocabulary), column.offsets)
        for column, vocabulary in zip((source_column, target_column), vocabularies, strict=True)
    )
    counts = np.ones((len(scores), 3), np.float32)
    if (count_column.lengths == 3).all():
        counts[:] = np.clip(chunk.parse_numbers(count_column.values.reshape(-1, 3)), 0, 1e9)
    keep_mask = np.ones(len(scores), bool)
    for phrases, max_length in ((sources, MAX_PHRASE_LENGTH), (targets, _MAX_TARGET_LENGTH)):
        reserved_counts = Ragged(phrases.values <= LITERAL_ID, phrases.offsets).sum_rows()
        keep_mask &= (
            (phrases.lengths > 0) & (phrases.lengths <= max_length) & (reserved_counts == 0)
        )
    rows = np.flatnonzero(keep_mask)
    masks = _parse_links(chunk, link_column, sources, targets)[targets.locate_rows(rows)[0]]
    entries = MosesTableEntries(
        sources.take(rows), targets.take(rows), masks, scores[rows], counts[rows]
    )
    return entries, len(keep_mask) - len(rows)


def read_moses_table(
    path: FilePath, score_count: int, vocabularies: list[dict[str, int]], executor: Executor
) -> MosesTableEntries:
    """Return the entries of the table at `path`, which has `score_count` probabilities per row.

    `vocabularies` map source and target words to IDs, starting with the reserved words. New words
    are added to them. Entries that a PhraseTable cannot store are skipped with a warning.
    """
    entry_chunks, skipped_count = [], 0
    for chunk in read_fields(path):
        executor.progress.report(f"Reading {chunk.file_name}")
        entries, chunk_skipped_count = _parse_entries(chunk, score_count, vocabularies)
        entry_chunks.append(entries)
        skipped_count += chunk_skipped_count
    if not any(len(entries.scores) for entries in entry_chunks):
        raise TarjumaError(f"{path} has no phrase pairs.")
    if skipped_count:
        logger.warning(
            "%s: skipped %s with an empty side, a token such as <s>, or over %d source words.",
            *(path, format_count(skipped_count, "pair"), MAX_PHRASE_LENGTH),
        )
    sources, targets, *arrays = zip(*entry_chunks, strict=True)
    return MosesTableEntries(
        Ragged.concatenate(sources), Ragged.concatenate(targets), *map(np.concatenate, arrays)
    )


def look_up_scores(queries: MosesTableEntries, table: MosesTableEntries) -> Array:
    """Return the scores in `table` of each phrase pair of `queries`; zeros if absent, as Moses."""
    sides = [table.sources, queries.sources], [table.targets, queries.targets]
    keys = pack_pair_keys(*(build_phrase_trie(Ragged.concatenate(side))[1] for side in sides))
    order = np.argsort(keys[: len(table.scores)])
    indices = find_sorted(keys[order], keys[len(order) :])
    return np.where(indices[:, None] >= 0, table.scores[order[indices]], 0)
