"""Converts corpora of a related language into additional training data (Nakov and Ng 2012)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.cleaning import CleanPairs
from tarjuma.data.corpus.loader import CorpusSource, ParallelCorpus, expand_corpus_paths
from tarjuma.data.formats.disk_backed_lines import LineSequence
from tarjuma.engines.loading import list_builtin_directions, load_builtin_engine
from tarjuma.linguistics.transliteration.word_transliterator import (
    WordTransliterator,
    load_builtin_transliterator,
)
from tarjuma.runtime.errors import TarjumaError, format_count, logger
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.paths import FilePath
from tarjuma.text.language import Language, are_related, get_language
from tarjuma.text.sentence_splitter import split_sentences
from tarjuma.text.tokenizer import TokenKind, get_tokenizer
from tarjuma.training.dev_set import DevSet
from tarjuma.translation.pipeline import TranslationPipeline
from tarjuma.translation.script_conversion import TextTransliterator

type RelatedSource = Mapping[str, CorpusSource] | Iterable[tuple[str, CorpusSource]]
"""Corpora, each under the name of its language pair, such as "en-hi"."""
type LanguagePair = tuple[Language, Language]

_MIN_OVERLAP_WORDS = 5  # shorter sentences recur in unrelated texts


def _parse_language_pair(name: str, model_languages: LanguagePair) -> LanguagePair:
    """Return the two languages of a `name` such as en-hi or pa-IN-en, in its order.

    Raise TarjumaError unless exactly one of them is in `model_languages`.
    """
    splits = [
        (name[:index], name[index + 1 :])
        for index, character in enumerate(name)
        if character == "-"
    ]
    for first, second in filter(all, splits):
        pair = get_language(first), get_language(second)
        has_one_model_language = (pair[0] in model_languages) != (pair[1] in model_languages)
        if has_one_model_language and not second.split("-")[0].isupper():  # not a region subtag
            return pair
    raise TarjumaError(
        f"`related` must name a corpus by its two languages, such as en-hi, not {name!r}. One must "
        f"be {model_languages[0].code} or {model_languages[1].code}, the other a third language."
    )


def find_related_files(
    related: Iterable[tuple[str, FilePath]], model_languages: LanguagePair
) -> list[FilePath]:
    """Return every file that the (language pair name, path) items of `related` may refer to."""
    return [
        file
        for name, path in related
        for file in expand_corpus_paths([path], *_parse_language_pair(name, model_languages))
    ]


def _check_related(related_language: Language, model_language: Language) -> None:
    """Raise TarjumaError if both languages have a known family, and they are not related."""
    if (
        related_language.family
        and model_language.family
        and not are_related(related_language, model_language)
    ):
        raise TarjumaError(
            f"{related_language.name} is not closely related to {model_language.name}. Remove "
            "that corpus from `related`, or train a model on it and use `tarjuma pivot`."
        )


def _convert_lines(
    lines: Sequence[str], source: Language, target: Language, builtin: bool, executor: Executor
) -> list[str]:
    """Translate `lines` with a built-in model if `builtin` allows one; else transliterate them."""
    if builtin and (source.code, target.code) in list_builtin_directions():
        return TranslationPipeline(
            load_builtin_engine(source.code, target.code), executor
        ).translate(lines)
    transliterator = (
        load_builtin_transliterator(source, target)
        if builtin
        else WordTransliterator(source, target, [], [], mix_rules=True)
    )
    if not transliterator:
        return list(lines)  # cleaning then rejects text in another script
    return [
        best.text
        for best, *_ in TextTransliterator(transliterator, 1, executor).transliterate_nbest(lines)
    ]


def read_related_corpora(
    related: Iterable[tuple[str, CorpusSource]],
    model_languages: LanguagePair,
    builtin: bool,
    executor: Executor,
) -> list[ParallelCorpus]:
    """Read the (language pair name, corpus) items of `related`, converted to `model_languages`.

    `builtin` allows built-in models for the conversion.
    """
    # `shared_side` is the corpus' side that is in a model language. `converted_side` is the
    # model's side that the corpus lacks.
    loaded = []
    for name, corpus_source in related:
        languages = _parse_language_pair(name, model_languages)
        shared_side = int(languages[1] in model_languages)
        converted_side = 1 - model_languages.index(languages[shared_side])
        _check_related(languages[1 - shared_side], model_languages[converted_side])
        for corpus in read_aligned_corpora(corpus_source, *languages, executor.threads):
            loaded.append((corpus, shared_side, languages[1 - shared_side], converted_side))
    corpora = []
    for corpus, shared_side, related_language, converted_side in loaded:
        original_sides = corpus.sources, corpus.targets
        sides = [original_sides[shared_side]] * 2
        sides[converted_side] = _convert_lines(
            original_sides[1 - shared_side],
            related_language,
            model_languages[converted_side],
            builtin,
            executor,
        )
        corpora.append(replace(corpus, sources=sides[0], targets=sides[1], extra_references=()))
    return corpora


def _iter_overlap_keys(line: str, line_language: Language) -> Iterator[str]:
    """Yield the normalized words, joined by spaces, of `line` and of each long sentence in it."""
    tokens = get_tokenizer(line_language).tokenize(line)
    for span in {range(len(tokens)), *split_sentences(line, tokens)}:
        words = [
            token.normalized_form
            for token in tokens[span.start : span.stop]
            if token.kind is TokenKind.WORD
        ]
        if len(words) >= (1 if len(span) == len(tokens) else _MIN_OVERLAP_WORDS):
            yield " ".join(words)


def mask_related_pairs(pairs: CleanPairs, related_rows: range) -> CleanPairs:
    """Return `pairs` for dev set selection: `related_rows` are dropped and have blank sources."""
    lines = LineSequence([pairs.sources])
    sources = LineSequence(
        [
            lines.slice_range(0, related_rows.start),
            [""] * len(related_rows),
            lines.slice_range(related_rows.stop, len(lines)),
        ]
    )
    return pairs._replace(
        sources=sources, kept_indices=np.setdiff1d(pairs.kept_indices, related_rows)
    )


def remove_dev_overlap(pairs: CleanPairs, related_rows: range, dev_set: DevSet) -> CleanPairs:
    """Return `pairs` without those of `related_rows` that share a sentence with `dev_set`.

    The corpora of a multi-parallel text overlap even where their lines are segmented differently.
    """
    if not related_rows:
        return pairs
    overlap_rows = set()
    for side_language, lines, dev_lines in (
        (pairs.source.language, pairs.sources, dev_set.sources),
        (pairs.target.language, pairs.targets, dev_set.targets),
    ):
        dev_keys = {key for line in dev_lines for key in _iter_overlap_keys(line, side_language)}
        overlap_rows |= {
            row
            for row in related_rows
            if not dev_keys.isdisjoint(_iter_overlap_keys(lines[row], side_language))
        }
    if overlap_rows:
        logger.warning(
            "Left out %s with a sentence that is also in the dev set.",
            format_count(len(overlap_rows), "related pair"),
        )
    return pairs._replace(
        kept_indices=np.setdiff1d(pairs.kept_indices, np.array(list(overlap_rows), np.int64))
    )
