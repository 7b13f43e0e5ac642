"""Encoding of lines as integer ids, so that training tokenizes a corpus only once."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count, islice, starmap

import numpy as np
import xxhash

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.digits import convert_digits
from tarjuma.text.language import Language, get_language
from tarjuma.text.tokenizer import (
    NORMALIZED_LITERAL,
    NORMALIZED_NUMBER,
    Token,
    TokenForm,
    get_tokenizer,
)
from tarjuma.text.vocabulary import Vocabulary

_LINES_PER_TASK, _LINES_FOR_PROCESSES = 4000, 35_000
_SEPARATOR_FOLDING = str.maketrans("–", "-", ", \u00a0\u2009\u202f")


@dataclass(frozen=True, eq=False)
class EncodedText:
    """Tokenized lines. A form is a distinct token as it was written, before normalization."""

    language: Language
    form_ids: Ragged  # one row of form ids per line
    surface_forms: list[str]  # by form id
    normalized_forms: list[str]  # by form id
    line_weights: Array | None = None  # None if every line has weight 1

    @classmethod
    def join(cls, texts: Sequence[EncodedText]) -> EncodedText:
        """Concatenate the lines of `texts`. Forms are renumbered but not deduplicated."""
        if len(texts) == 1:
            return texts[0]
        first_ids = compute_offsets([len(text.normalized_forms) for text in texts]).tolist()
        form_ids = Ragged.concatenate(
            Ragged(text.form_ids.values + first_id, text.form_ids.offsets)
            for text, first_id in zip(texts, first_ids, strict=False)
        )
        surface_forms = [form for text in texts for form in text.surface_forms]
        normalized_forms = [form for text in texts for form in text.normalized_forms]
        return cls(texts[0].language, form_ids, surface_forms, normalized_forms)

    @classmethod
    def from_tokens(cls, sentences: Iterable[Sequence[Token]], language: Language) -> EncodedText:
        """Encode tokenized `sentences` of `language`, one row each."""
        ids: defaultdict[tuple[str, str], int] = defaultdict(count().__next__)
        rows = Ragged.from_rows(
            [[ids[token.text, token.normalized_form] for token in tokens] for tokens in sentences]
        )
        return cls(language, rows, [text for text, _ in ids], [form for _, form in ids])

    def take(self, line_indices: Array) -> EncodedText:
        """Return the lines at `line_indices`, with the same form ids."""
        weights = None if self.line_weights is None else self.line_weights[line_indices]
        return replace(self, form_ids=self.form_ids.take(line_indices), line_weights=weights)

    def spill_to_disk(self, executor: Executor) -> EncodedText:
        """Return a copy whose `form_ids` went through `executor.memory.spill_to_disk`."""
        return replace(self, form_ids=executor.memory.spill_to_disk(self.form_ids))

    def get_token_weights(self, token_selection: Array | slice) -> Array | None:
        """Return the line weight of each token in `token_selection`, or None if unweighted."""
        if self.line_weights is None:
            return None
        weights: Array = self.line_weights.repeat(self.form_ids.lengths)[token_selection]
        return weights

    def count_forms(self, token_selection: Array | slice) -> Array:
        """Return the weighted count of each form id among the tokens in `token_selection`."""
        return np.bincount(
            self.form_ids.values[token_selection],
            self.get_token_weights(token_selection),
            len(self.normalized_forms),
        )

    @cached_property
    def form_counts(self) -> Array:
        """The weighted count of each form id in the whole text."""
        return self.count_forms(slice(None))

    def build_vocabulary(self) -> Vocabulary:
        """Return the vocabulary of this text, ordered by weighted count."""
        counts: Counter[str] = Counter()
        for normalized_form, form_count in zip(
            self.normalized_forms, self.form_counts.tolist(), strict=True
        ):
            counts[normalized_form] += form_count
        return Vocabulary.from_counts(counts, get_tokenizer(self.language).normalizer)

    def get_word_ids(self, vocabulary: Vocabulary) -> Array:
        """Return int32[forms]: the id of each form in `vocabulary`."""
        return np.fromiter(
            map(vocabulary.get_id, self.normalized_forms), np.int32, len(self.normalized_forms)
        )

    def to_word_ids(self, vocabulary: Vocabulary) -> Ragged:
        """Return one row per line, of word ids in `vocabulary`."""
        return self.form_ids.map_values(self.get_word_ids(vocabulary))

    def hash_protected_values(self) -> Array:
        """Return int64[forms]: a non-zero, script-independent hash if protected, else 0."""
        hashes = np.zeros(len(self.normalized_forms), np.int64)
        for form_id, (normalized_form, text) in enumerate(
            zip(self.normalized_forms, self.surface_forms, strict=True)
        ):
            if normalized_form in (NORMALIZED_NUMBER, NORMALIZED_LITERAL):
                value = convert_digits(text, "0").translate(_SEPARATOR_FOLDING).lower()
                hashes[form_id] = xxhash.xxh3_64_intdigest(value.encode(errors="replace")) >> 1 | 1
        return hashes


def _index_forms(
    language: Language, tokenized: bool, lines: Iterable[str]
) -> tuple[Ragged, list[TokenForm]]:
    """Return a row of form ids for each of `lines`, and the form of each id."""
    tokenizer = get_tokenizer(language)
    ids: defaultdict[TokenForm, int] = defaultdict(count().__next__)
    values, offsets = array("i"), array("q", [0])
    for line in lines:
        if tokenized:
            forms = [(0, text) for text in line.replace("\t", " ").split(" ") if text]
        else:
            forms = tokenizer.split_forms(line)
        values.extend(map(ids.__getitem__, forms))
        offsets.append(len(values))
    return Ragged(np.array(values), np.array(offsets)), list(ids)


def _build_encoded_text(
    rows: Ragged, forms: Sequence[TokenForm], language: Language, tokenized: bool
) -> EncodedText:
    tokenizer, surface_forms = get_tokenizer(language), [text for _, text in forms]
    if tokenized:
        normalized_forms = [tokenizer.normalizer.normalize(text) for text in surface_forms]
    else:
        normalized_forms = [tokenizer.classify_form(form)[0] for form in forms]
    return EncodedText(language, rows, surface_forms, normalized_forms)


def encode_lines(lines: Iterable[str], language: Language, tokenized: bool = False) -> EncodedText:
    """Tokenize and encode `lines` of `language`.

    With `tokenized`, lines are split at spaces and tabs only, and no token is protected.
    """
    return _build_encoded_text(*_index_forms(language, tokenized, lines), language, tokenized)


def _run_task(tokenized: bool, task: tuple[str, list[str]]) -> tuple[Ragged, list[TokenForm]]:
    code, lines = task
    return _index_forms(get_language(code), tokenized, lines)


def _generate_tasks(lines: Sequence[str], language: Language) -> Iterator[tuple[str, list[str]]]:
    remaining_lines = iter(lines)
    for _ in range(_count_tasks(lines)):
        yield language.code, list(islice(remaining_lines, _LINES_PER_TASK))


def _count_tasks(lines: Sequence[str]) -> int:
    return len(lines) // _LINES_PER_TASK + 1


def encode_sides(
    sides: Sequence[tuple[Sequence[str], Language]], executor: Executor, tokenized: bool = False
) -> list[EncodedText]:
    """As `encode_lines` for each (lines, language) in `sides`, reporting progress to `executor`.

    A large corpus is encoded in worker processes.
    """
    tasks, run_task = chain(*starmap(_generate_tasks, sides)), partial(_run_task, tokenized)
    is_large = sum(len(lines) for lines, _ in sides) > _LINES_FOR_PROCESSES
    results, texts = (executor.map_processes if is_large else map)(run_task, tasks), []
    for lines, language in sides:
        ids: defaultdict[TokenForm, int] = defaultdict(count().__next__)
        stage, total = f"Reading {language.name}", _count_tasks(lines)
        rows = Ragged.concatenate(
            rows.map_values(np.fromiter(map(ids.__getitem__, forms), np.int32))
            for rows, forms in executor.progress.track(stage, islice(results, total), total)
        )
        texts.append(
            _build_encoded_text(executor.memory.spill_to_disk(rows), list(ids), language, tokenized)
        )
    next(results, None)  # exhausts the iterator, which releases the worker processes
    return texts
