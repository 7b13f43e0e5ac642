"""Reading and writing back-off language models in the ARPA format, whose logs are base 10."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    compute_offsets,
    find_sorted,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.lm.sorted_ngrams import SortedNgrams
from tarjuma.text.vocabulary import END_ID, START_ID, UNKNOWN_ID
from tarjuma.text.whitespace_fields import FieldTable, check_all_lines, read_fields

RESERVED_WORDS = ("<unk>", "<s>", "</s>", "<number>", "<literal>")  # ordered as RESERVED_FORMS
LOG_10 = float(np.log(10))
_LOG10_ZERO = -99.0  # the format's conventional value for probability 0
_DEFAULT_UNKNOWN_LOG10 = -100.0  # for a file without <unk>, as in KenLM
_LINES_PER_CHUNK = 50_000


def format_arpa(model: NgramModel, words: Sequence[str]) -> Iterator[str]:
    """Yield the ARPA text of `model` in chunks.

    `words` is indexed by word id, and no word may contain whitespace.
    """
    word_ids = np.flatnonzero((model.unigrams["key"] > 0) | (np.arange(len(words)) == UNKNOWN_ID))
    unigrams = model.unigrams[word_ids]
    unigrams["key"] = word_ids
    unigrams["log_probability"][word_ids == START_ID] = _LOG10_ZERO * LOG_10
    transitions = model.transitions[model.transitions["key"] != 0]
    transitions = transitions[np.argsort(transitions["key"])]
    level_ends = np.searchsorted(transitions["key"] >> 32, model.states_up_to[1:-1])
    levels = [unigrams, *np.split(transitions, level_ends)[:-1]]
    yield "\\data\\\n" + "".join(f"ngram {n}={len(level)}\n" for n, level in enumerate(levels, 1))
    history_texts, word_texts = np.full(len(model.states), "", object), np.array(words, object)
    backoffs = np.append(0, model.states["backoff"][1:] / LOG_10)
    for length, level in enumerate(levels, 1):
        yield f"\n\\{length}-grams:\n"
        for start in range(0, len(level), _LINES_PER_CHUNK):
            chunk = level[start : start + _LINES_PER_CHUNK]
            contexts, last_words = unpack_pair_keys(chunk["key"])
            texts, states = history_texts[contexts] + word_texts[last_words], chunk["next_state"]
            columns = [(chunk["log_probability"] / LOG_10).tolist(), texts.tolist()]
            line_format = "%.7g\t%s\n"
            if length < model.order:
                # An n-gram without a state of its own has back-off weight 0, as state 0 has.
                states = np.where(states >= model.states_up_to[length - 1], states, 0)
                history_texts[states[states > 0]] = texts[states > 0] + " "
                columns, line_format = [*columns, backoffs[states].tolist()], "%.7g\t%s\t%.7g\n"
            yield "".join(map(line_format.__mod__, zip(*columns, strict=True)))
    yield "\n\\end\\\n"


class _ArpaEntries(NamedTuple):
    """The parsed n-grams of one length, with natural logs."""

    line_numbers: Array
    words: Array  # int32[entries, length]
    log_probabilities: Array
    backoffs: Array


def _parse_entries(chunk: FieldTable, length: int, word_ids: dict[str, int]) -> _ArpaEntries:
    starts, extra_fields = chunk.rows.offsets[:-1], chunk.rows.lengths - length - 1
    chunk.check_rows(
        (extra_fields == 0) | (extra_fields == 1),
        f"expected a log probability, a {length}-gram and an optional back-off weight.",
    )
    logs = np.maximum(
        chunk.parse_numbers(np.stack([starts, starts + extra_fields * (length + 1)], 1)),
        _LOG10_ZERO,
    )
    chunk.check_rows(logs[:, 0] < 1e-3, "the log probability is positive.")
    chunk.check_rows(logs[:, 1] < -_LOG10_ZERO, "the back-off weight is too large.")
    words = chunk.get_word_ids(starts[:, None] + np.arange(1, length + 1), word_ids)
    return _ArpaEntries(
        chunk.line_numbers, words, logs[:, 0] * LOG_10, logs[:, 1] * extra_fields * LOG_10
    )


def _read_sections(path: FilePath) -> Iterator[tuple[str, FieldTable]]:
    """Yield (heading, lines) for each chunk of lines; the heading is "" before the data heading.

    Earlier headings are ignored, because the CMU toolkit writes a preamble that quotes them.
    """
    heading = ""
    for chunk in read_fields(path):
        first_fields = chunk.rows.values[chunk.rows.offsets[:-1]]
        is_heading = np.array([text[0] == "\\" for text in chunk.texts], bool)[first_fields]
        start = 0
        for row in [*np.flatnonzero(is_heading).tolist(), len(first_fields)]:
            yield heading, chunk.take(np.arange(start, row))
            if row < len(first_fields) and (heading or chunk.get_row_text(row) == "\\data\\"):
                heading = chunk.get_row_text(row)
            start = row + 1


def _find_nodes(keys: Array, contexts: Array, words: Array) -> Array:
    """Return the trie node of each (context, word), or -1. Sorted queries reduce cache misses."""
    query_keys, nodes = pack_pair_keys(contexts, words), np.empty(len(words), np.int64)
    sort_order = np.argsort(query_keys)
    nodes[sort_order] = find_sorted(keys, query_keys[sort_order])
    return nodes


def _build_trie(file_name: str, levels: Sequence[_ArpaEntries]) -> SortedNgrams:
    """Validate `levels`, one per n-gram length, and link each n-gram to its prefix and suffix.

    A pruned model may lack an n-gram's suffix; the longest suffix that it has is used instead.
    """
    check_lines = partial(check_all_lines, file_name)
    keys, suffixes, sort_orders = np.array([-1]), np.zeros(1, np.int64), []
    for length, level in enumerate(levels, 1):
        prefixes = np.zeros(len(level.line_numbers), np.int64)
        for column in level.words.T[:-1]:
            prefixes = _find_nodes(keys, prefixes, column)
        check_lines(
            level.line_numbers,
            prefixes >= 0,
            f"the n-gram's prefix is not among the {length - 1}-grams.",
        )
        level_keys = pack_pair_keys(prefixes, level.words[:, -1])
        sort_orders.append(order := np.argsort(level_keys))
        level_keys, line_numbers = level_keys[order], level.line_numbers[order]
        check_lines(line_numbers, np.diff(level_keys, prepend=-1) > 0, "duplicate n-gram.")
        contexts, words = unpack_pair_keys(level_keys)
        level_suffixes = np.full(len(level_keys), -1 if length > 1 else 0)
        for _ in range(length - 1):
            missing = np.flatnonzero(level_suffixes < 0)
            contexts[missing] = suffixes[contexts[missing]]
            level_suffixes[missing] = _find_nodes(keys, contexts[missing], words[missing])
        check_lines(
            line_numbers, level_suffixes >= 0, "the n-gram's last word is not among the 1-grams."
        )
        keys, suffixes = np.append(keys, level_keys), np.append(suffixes, level_suffixes)
    if not np.isin([START_ID, END_ID], levels[0].words).all():
        raise TarjumaError(f"{file_name} lacks <s> or </s>. Build it with sentence boundaries.")
    unknown_log = levels[0].log_probabilities[levels[0].words[:, 0] == UNKNOWN_ID]
    logs = [
        level.log_probabilities[order] for level, order in zip(levels, sort_orders, strict=True)
    ]
    backoffs = [
        level.backoffs[order] for level, order in zip(levels[:-1], sort_orders, strict=False)
    ]
    return SortedNgrams(
        np.maximum(keys, 0),
        compute_offsets([1, *map(len, sort_orders)]),
        suffixes,
        np.concatenate(
            [unknown_log if len(unknown_log) else [_DEFAULT_UNKNOWN_LOG10 * LOG_10], *logs]
        ),
        np.concatenate([[0.0], *backoffs]),
    )


def read_arpa(path: FilePath, word_ids: dict[str, int]) -> tuple[SortedNgrams, str]:
    """Return the model in the ARPA file `path`, and the comments before its data section.

    `word_ids` must start with RESERVED_WORDS and assign an id to any word that is looked up.
    """
    file_name, comments, declared_counts, heading = get_display_name(path), "", list[int](), ""
    entries_by_length: defaultdict[int, list[_ArpaEntries]] = defaultdict(list)
    for heading, chunk in _read_sections(path):
        if match := re.fullmatch(r"\\([1-9]\d?)-grams:", heading):
            entries_by_length[int(match[1])].append(_parse_entries(chunk, int(match[1]), word_ids))
            continue
        text = "\n".join(map(chunk.get_row_text, range(min(len(chunk.line_numbers), 100))))
        if heading == "\\data\\":
            declared_counts += map(int, re.findall(r"ngram \d+ ?= ?(\d{1,18})", text))
        elif not heading:
            comments = comments or text
    if not declared_counts:
        raise TarjumaError(
            f"{file_name} is not an ARPA file: it has no \\data\\ section with counts."
        )
    for length, declared_count in enumerate(declared_counts, 1):
        entry_count = sum(len(chunk.line_numbers) for chunk in entries_by_length[length])
        if entry_count != declared_count or not entries_by_length[length]:
            raise TarjumaError(
                f"{file_name} declares {declared_count:,} {length}-grams but contains "
                f"{entry_count:,}. Copy the file again."
            )
    if heading != "\\end\\" or len(entries_by_length) != len(declared_counts):
        raise TarjumaError(
            f"{file_name} has no \\end\\ line after its {len(declared_counts)}-grams."
        )
    levels = [
        _ArpaEntries(*map(np.concatenate, zip(*entries_by_length.pop(length), strict=True)))
        for length in sorted(entries_by_length)
    ]
    if "<UNK>" in word_ids and UNKNOWN_ID not in levels[0].words:  # the CMU toolkit's spelling
        for level in levels:
            level.words[level.words == word_ids["<UNK>"]] = UNKNOWN_ID
    return _build_trie(file_name, levels), comments
