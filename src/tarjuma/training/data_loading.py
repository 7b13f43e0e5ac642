"""Reads and cleans the inputs of a training run, and selects its dev set."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.cleaning import CleanPairs, clean_corpora, find_script_errors
from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.data.formats.input_file import InputFile
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.text.encoded_text import EncodedText, encode_sides
from tarjuma.text.language import Language, describe_unsupported_languages
from tarjuma.training.dev_set import DevSet, sample_dev_set, select_held_out_rows
from tarjuma.training.related_languages import (
    RelatedSource,
    find_related_files,
    mask_related_pairs,
    read_related_corpora,
    remove_dev_overlap,
)
from tarjuma.training.settings import DOMAINS, TrainingSettings

_MAX_TOKENS = 2_000_000_000  # per language, with sentence boundaries: token indices are int32


class TrainingInputs(NamedTuple):
    """The text arguments of `train` as lists, since an iterator can be consumed only once."""

    corpus: list[Any]
    dev: list[Any]
    mono: list[FilePath]
    dictionary: list[Any]
    related: list[tuple[str, list[Any]]]

    @classmethod
    def from_arguments(
        cls,
        corpus: CorpusSource,
        dev: CorpusSource | None,
        mono: FilePath | Iterable[FilePath] | None,
        dictionary: CorpusSource | None,
        related: RelatedSource | None,
    ) -> TrainingInputs:
        """Convert the arguments of `train` that have the same names."""
        related_items = related.items() if isinstance(related, Mapping) else related or ()
        related_lists = [(name, as_list(corpus_source)) for name, corpus_source in related_items]
        return cls(
            as_list(corpus),
            as_list(dev or None),
            as_list(mono),
            as_list(dictionary or None),
            related_lists,
        )

    def find_files(self, source: Language, target: Language) -> list[FilePath]:
        """Return every file that the inputs may refer to, for a `source` to `target` model."""
        related_paths = [
            (name, item)
            for name, items in self.related
            for item in items
            if isinstance(item, str | os.PathLike)
        ]
        corpus_files = find_corpus_files(chain(*self[:4]), source, target)
        return corpus_files + find_related_files(related_paths, (source, target))


class TrainingData(NamedTuple):
    """The cleaned text of a training run. In `pairs`, the dictionaries follow the last corpus.

    `corpus_ends`, `dictionary_ends` and `held_out_indices` count only the pairs that cleaning kept.
    """

    pairs: CleanPairs
    monolingual: list[EncodedText]
    corpus_ends: Array
    dictionary_ends: Array
    dev_set: DevSet
    held_out_indices: Array  # the pairs that `dev_set` took from the corpora
    in_domain_targets: Sequence[str]  # the text to which the domain weights are fitted


def _check_token_count(texts: Sequence[EncodedText]) -> None:
    """Raise TarjumaError if `texts`, which are in one language, exceed _MAX_TOKENS in total."""
    if sum(len(text.form_ids.values) + 2 * text.form_ids.row_count for text in texts) > _MAX_TOKENS:
        raise TarjumaError(
            f"The {texts[0].language.name} text has over {_MAX_TOKENS:,} tokens. "
            "Train on less text."
        )


def _read_monolingual(path: FilePath, target: Language, executor: Executor) -> EncodedText:
    """Return the non-empty lines of `path`. Lines in a wrong script are dropped with a warning."""
    lines = InputFile.from_path(path).lines
    (text,) = encode_sides([(lines, target)], executor)
    keep_mask = text.form_ids.lengths > 0
    for reason, drop_mask in find_script_errors(text, lines).items():
        line_count, first_line = format_count(int(drop_mask.sum()), "line"), drop_mask.argmax() + 1
        logger.warning(
            "%s: left out %s (from line %d): %s.",
            get_display_name(path),
            line_count,
            first_line,
            reason,
        )
        keep_mask &= ~drop_mask
    return text.take(np.flatnonzero(keep_mask))


def _select_dev_set(
    pairs: CleanPairs, row_ends: Array, dev_pairs: CleanPairs | None, settings: TrainingSettings
) -> tuple[DevSet, Array]:
    """Return the dev set, and the rows of `pairs` that it holds out.

    It comes from `dev_pairs` if any is usable, else from the corpora, which end at `row_ends`.
    """
    if dev_pairs and (dev_set := sample_dev_set(dev_pairs, pairs.sources, settings.seed)).sources:
        return dev_set, pairs.kept_indices[:0]
    corpus_ends = np.searchsorted(pairs.kept_indices, row_ends)
    preferred_count = corpus_ends[0 if DOMAINS in settings.components else -1]
    rows = select_held_out_rows(
        pairs, pairs.kept_indices[: corpus_ends[-1]], preferred_count, settings.seed
    )
    return DevSet.from_rows(pairs, rows), rows


def load_training_data(
    inputs: TrainingInputs,
    languages: tuple[Language, Language],
    settings: TrainingSettings,
    executor: Executor,
    progress: Progress | None,
) -> TrainingData:
    """Read and clean `inputs` in the source and target `languages`, and select the dev set."""
    corpus, dev, mono, dictionary, related = inputs
    if warning := describe_unsupported_languages(*languages):
        logger.warning("%s Training continues with neutral rules.", warning)
    corpora = read_aligned_corpora(corpus, *languages, executor.threads, progress)
    dictionaries = read_aligned_corpora(dictionary, *languages) if dictionary else []
    dev_corpora = read_aligned_corpora(dev, *languages, executor.threads, progress) if dev else []
    related_corpora = read_related_corpora(related, languages, settings.builtin, executor)
    pairs = clean_corpora([*corpora, *related_corpora, *dictionaries], *languages, executor)
    monolingual = [_read_monolingual(path, languages[1], executor) for path in mono]
    _check_token_count([pairs.source])
    _check_token_count([pairs.target, *monolingual])

    row_ends = np.cumsum(
        [len(bitext.sources) for bitext in (*corpora, *related_corpora, *dictionaries)]
    )
    corpus_count = len(corpora) + len(related_corpora)
    related_rows = range(row_ends[len(corpora) - 1], row_ends[corpus_count - 1])
    dev_pairs = clean_corpora(dev_corpora, *languages, executor) if dev_corpora else None
    dev_candidates = mask_related_pairs(pairs, related_rows)
    dev_set, held_out_rows = _select_dev_set(
        dev_candidates, row_ends[:corpus_count], dev_pairs, settings
    )
    pairs = remove_dev_overlap(pairs, related_rows, dev_set)
    ends, held_out_indices = (
        np.searchsorted(pairs.kept_indices, rows) for rows in (row_ends, held_out_rows)
    )
    in_domain_targets = dev_set.targets or (corpora[0].targets if related_corpora else [])
    return TrainingData(
        pairs,
        monolingual,
        ends[:corpus_count],
        ends[corpus_count:],
        dev_set,
        held_out_indices,
        in_domain_targets,
    )
