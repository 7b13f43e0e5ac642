"""Imports a standard phrase-based Moses system as a tarjuma model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tarjuma.engines.phrase_based.components import MOSES_VOCABULARY, ModelComponents
from tarjuma.engines.phrase_based.default_weights import (
    INITIAL_OOV_WEIGHTS,
    INITIAL_WEIGHTS,
    LANGUAGE_MODEL,
    UNTUNED_WEIGHTS,
)
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.moses.config import (
    LANGUAGE_MODEL_LABEL,
    PHRASE_TABLE_LABEL,
    REORDERING_TABLE_LABEL,
    MosesConfig,
    read_moses_config,
)
from tarjuma.engines.phrase_based.moses.tables import (
    MosesTableEntries,
    look_up_scores,
    read_moses_table,
)
from tarjuma.engines.phrase_based.moses_vocabulary import (
    MOSES_SPLIT_HYPHEN,
    MosesVocabulary,
    unescape_moses_token,
)
from tarjuma.engines.phrase_based.oov.methods import OOV_METHODS, OovSettings
from tarjuma.engines.phrase_based.oov.model import OovModel
from tarjuma.engines.phrase_based.oov.word_statistics import (
    MOSTLY_CAPITALIZED,
    NEVER_CAPITALIZED,
    WordStatistics,
)
from tarjuma.linguistics.word_segmentation.segmenter import WordSegmenter
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.atomic_writes import check_output_path
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.smt.decoder.beam_search import DecoderSettings
from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.smt.lm.arpa import RESERVED_WORDS, read_arpa
from tarjuma.smt.lm.arpa_text import read_language_model_header
from tarjuma.smt.phrases.extraction import AlignedCorpus, AlignedCorpusSide
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable
from tarjuma.smt.phrases.table_builder import build_table_from_entries, get_source_phrases
from tarjuma.text.language import Language, get_language
from tarjuma.text.tokenizer import HYPHEN, TokenKind, get_tokenizer
from tarjuma.text.truecaser import Truecaser
from tarjuma.text.vocabulary import RESERVED_FORMS, Vocabulary
from tarjuma.text.whitespace_fields import create_id_map
from tarjuma.training.model_builder import rank_phrase_table, train_transliteration_model
from tarjuma.translation.translator import Translator

_FIRST_WORD_ID = len(RESERVED_FORMS)


def _estimate_word_counts(phrases: Ragged, phrase_counts: Array, vocabulary_size: int) -> Array:
    """Return int32[vocabulary_size], each word's count as a one-word phrase, but at least 1."""
    counts, is_single_word = np.ones(vocabulary_size, np.int32), phrases.lengths == 1
    np.maximum.at(
        counts,
        phrases.values[phrases.offsets[:-1][is_single_word]],
        phrase_counts[is_single_word].astype(np.int32),
    )
    return counts


def _sort_ids_by_frequency(phrases: Ragged, ids: dict[str, int]) -> tuple[Ragged, dict[str, int]]:
    """Return `phrases` and `ids` renumbered by descending frequency. Reserved ids are unchanged."""
    counts = np.bincount(phrases.values, minlength=len(ids))
    counts[:_FIRST_WORD_ID] = len(phrases.values)
    order, tokens = np.argsort(-counts, kind="stable"), list(ids)
    renumbered_phrases = phrases.map_values(np.argsort(order).astype(np.int32))
    return renumbered_phrases, create_id_map(tokens[word_id] for word_id in order.tolist())


def _read_tables(
    config: MosesConfig, executor: Executor
) -> tuple[MosesTableEntries, PhraseTable, list[dict[str, int]]]:
    """Return the entries, their table with reordering scores, and both languages' token ids."""
    ids: list[dict[str, int]] = [create_id_map(RESERVED_WORDS), create_id_map(RESERVED_WORDS)]
    entries = read_moses_table(
        config.paths[PHRASE_TABLE_LABEL], len(PHRASE_FEATURES), ids, executor
    )
    reordering = np.zeros((len(entries.scores), 6), np.float32)
    if columns := config.reordering_columns:
        reordering_entries = read_moses_table(
            config.paths[REORDERING_TABLE_LABEL], len(columns), ids, executor
        )
        reordering[:, columns] = look_up_scores(entries, reordering_entries)
    sources, ids[0] = _sort_ids_by_frequency(entries.sources, ids[0])
    targets, ids[1] = _sort_ids_by_frequency(entries.targets, ids[1])
    counts = entries.counts[:, [2, 0]]  # of the pair and of the target
    table = build_table_from_entries(
        sources, targets, entries.links, entries.scores, reordering, counts
    )
    return entries._replace(sources=sources, targets=targets), table, ids


def _build_vocabulary(
    moses_tokens: Sequence[str], token_language: Language
) -> tuple[Vocabulary, list[str]]:
    """Return the normalized forms of `moses_tokens` as a vocabulary, and their surface forms."""
    tokenizer, normalized_forms = get_tokenizer(token_language), list(RESERVED_FORMS)
    surface_forms = [*RESERVED_FORMS, *map(unescape_moses_token, moses_tokens[_FIRST_WORD_ID:])]
    # A lone hyphen is a dash, unless the system split words at hyphens and did not mark it.
    has_hyphenated_words = any(
        "-" in moses_token[1:-1] and not moses_token[0].isdigit() for moses_token in moses_tokens
    )
    for moses_token, text in zip(
        moses_tokens[_FIRST_WORD_ID:], surface_forms[_FIRST_WORD_ID:], strict=True
    ):
        form = tokenizer.normalizer.normalize(text)
        if moses_token == MOSES_SPLIT_HYPHEN or (moses_token == "-" and not has_hyphenated_words):
            form = HYPHEN
        elif len(text) <= 3 and [t.kind for t in tokenizer.tokenize(text)] == [
            TokenKind.PUNCTUATION
        ]:
            form = tokenizer.tokenize(text)[0].normalized_form
        normalized_forms.append(form)
    return Vocabulary(normalized_forms, tokenizer.normalizer), surface_forms


def _estimate_word_statistics(
    model: PhraseBasedModel,
    entries: MosesTableEntries,
    source_forms: Sequence[str],
    executor: Executor,
) -> WordStatistics:
    """Approximate from the phrase table the statistics that training computes from a corpus."""
    executor.progress.report("Training the OOV handlers")
    vocabularies = model.source_vocabulary, model.target_vocabulary
    # The entries with one word on each side serve as a word-aligned corpus.
    rows = np.flatnonzero((entries.sources.lengths == 1) & (entries.targets.lengths == 1))
    sides = [
        AlignedCorpusSide(phrases.take(rows), np.zeros(len(rows), np.int64))
        for phrases in entries[:2]
    ]
    links = Ragged(np.zeros((len(rows), 2), np.int32), np.arange(len(rows) + 1))
    languages = model.source, model.target
    return WordStatistics(
        _estimate_word_counts(entries.sources, entries.counts[:, 1], len(model.source_vocabulary)),
        _estimate_word_counts(entries.targets, entries.counts[:, 0], len(model.target_vocabulary)),
        np.where(
            [form[0].isupper() for form in source_forms], MOSTLY_CAPITALIZED, NEVER_CAPITALIZED
        ).astype(np.uint8),
        WordSegmenter.train(model.source, get_source_phrases(model.table), model.source_vocabulary),
        train_transliteration_model(
            AlignedCorpus(sides[0], sides[1], links), vocabularies, languages, executor
        ),
    )


def import_moses(
    config: FilePath,
    source: str,
    target: str,
    *,
    output: FilePath | None = None,
    phrase_table: FilePath | None = None,
    reordering_table: FilePath | None = None,
    lm: FilePath | None = None,
    builtin: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Translator:
    """Return a `source` to `target` translator from the moses.ini `config` and its text files.

    `phrase_table`, `reordering_table` and `lm` override the paths in `config`. The model is saved
    to `output` if that is set. `builtin` allows built-in resources in OOV handling.
    """
    languages = get_language(source), get_language(target)
    system = read_moses_config(
        config,
        {
            PHRASE_TABLE_LABEL: phrase_table,
            REORDERING_TABLE_LABEL: reordering_table,
            LANGUAGE_MODEL_LABEL: lm,
        },
    )
    input_files = [config, *system.paths.values()]
    check_output_path(output, input_files, is_model=True)
    read_language_model_header(system.paths[LANGUAGE_MODEL_LABEL])
    with open_executor(threads, progress) as executor:
        entries, table, ids = _read_tables(system, executor)
        executor.progress.report("Reading the language model")
        language_model = read_arpa(system.paths[LANGUAGE_MODEL_LABEL], ids[1])[0].to_model(
            len(ids[1])
        )
        tokens = MosesVocabulary(list(ids[0]), list(ids[1]), np.array([system.weights[COPY]], "f4"))
        source_vocabulary, source_forms = _build_vocabulary(tokens.source, languages[0])
        target_vocabulary, target_forms = _build_vocabulary(tokens.target, languages[1])
        # OOV features get their untuned weights, relative to the weight of the language model.
        scale = abs(system.weights[LANGUAGE_MODEL]) / INITIAL_WEIGHTS[LANGUAGE_MODEL]
        oov_weights = INITIAL_OOV_WEIGHTS | UNTUNED_WEIGHTS | {COPY: INITIAL_WEIGHTS[COPY]}
        model = PhraseBasedModel(
            source=languages[0],
            target=languages[1],
            source_vocabulary=source_vocabulary,
            target_vocabulary=target_vocabulary,
            truecaser=Truecaser(
                target_forms, np.zeros(0, np.int64), np.zeros((0, 2), np.int32), zero="0"
            ),
            table=rank_phrase_table(table, language_model, system.weights),
            language_model=language_model,
            builtin=builtin,
            weights=system.weights | {name: scale * weight for name, weight in oov_weights.items()},
            search=DecoderSettings(
                distortion_limit=system.distortion_limit, options_per_phrase=system.table_limit
            ),
            training={"imported": "Moses", "data": {"phrase_pairs": len(table)}},
            components=ModelComponents({MOSES_VOCABULARY: tokens}),
        )
        oov = OovModel(
            _estimate_word_statistics(model, entries, source_forms, executor),
            OovSettings(OOV_METHODS),
        )
    engine = PhraseBasedEngine(replace(model, oov=oov))
    translator = Translator(engine, FilePermissions.from_paths(input_files))
    if output is not None:
        translator.save(output)
    return translator
