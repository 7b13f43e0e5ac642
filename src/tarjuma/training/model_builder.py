"""Builds an untuned phrase-based model from word-aligned pairs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from tarjuma.engines.phrase_based import phrase_filters
from tarjuma.engines.phrase_based.compaction import compact_model
from tarjuma.engines.phrase_based.components import (
    ALIGNER_TABLES,
    BACKGROUND_LM,
    CLASS_LM,
    LEXICAL_SELECTION,
    PREORDERER,
    ModelComponents,
)
from tarjuma.engines.phrase_based.default_weights import (
    INITIAL_WEIGHTS,
    LANGUAGE_MODEL,
    get_initial_oov_weights,
    make_monotone,
)
from tarjuma.engines.phrase_based.features.class_lm import ClassLanguageModel
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.methods import TRANSLITERATION
from tarjuma.engines.phrase_based.oov.model import OovModel
from tarjuma.engines.phrase_based.oov.word_statistics import (
    MOSTLY_CAPITALIZED,
    NEVER_CAPITALIZED,
    SOMETIMES_CAPITALIZED,
    WordStatistics,
    extract_one_to_one_pairs,
)
from tarjuma.linguistics.transliteration.character_model import CharacterModel
from tarjuma.linguistics.transliteration.mining import mine_transliterations
from tarjuma.linguistics.word_segmentation.segmenter import WordSegmenter
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.errors import logger
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.smt.lm.counting import BYTES_PER_TOKEN
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.phrases.counting import SentenceProvenance
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.smt.phrases.scoring import build_phrase_table
from tarjuma.smt.phrases.table import PhraseTable
from tarjuma.smt.tuning.mira import compute_dot_products
from tarjuma.text.language import Language, are_related
from tarjuma.text.truecaser import mark_sentence_starts
from tarjuma.text.vocabulary import Vocabulary
from tarjuma.training.preordering import PreorderedData, preorder_training_data
from tarjuma.training.preprocessing import AlignedTrainingData
from tarjuma.training.settings import CLASSES, PLAIN_PRESET, TrainingSettings

# Makes a word of the user's dictionary frequent, so that no OOV candidate displaces its entry.
_DICTIONARY_PSEUDO_COUNT = 100
_WORDS_PER_SHARD = 200_000

type ModelFactory = Callable[[], PhraseBasedModel]
"""Builds an untuned model from the training pairs, except one set of held-out pairs."""


def rank_phrase_table(
    table: PhraseTable,
    language_model: NgramModel,
    weights: Mapping[str, float],
    executor: Executor | None = None,
) -> PhraseTable:
    """Return `table` with each source phrase's entries ranked by their score under `weights`.

    The decoder receives only the top-ranked entries of a phrase.
    """
    feature_weights = np.array([weights[name] for name in table.feature_names])
    scores = np.empty(len(table), np.float32)

    def score_shard(rows: range) -> None:
        targets, shard_scores = table.targets.slice(rows), scores[rows.start : rows.stop]
        shard_scores[:] = compute_dot_products(
            table.features[rows.start : rows.stop], feature_weights
        )
        shard_scores += weights[LANGUAGE_MODEL] * language_model.score(
            targets, add_boundaries=False
        )
        shard_scores += weights["words"] * targets.lengths

    list(
        (executor.map if executor else map)(
            score_shard, split_into_shards(table.targets.lengths, _WORDS_PER_SHARD)
        )
    )
    return table.rank_entries(scores)


def train_transliteration_model(
    corpus: AlignedCorpus,
    vocabularies: tuple[Vocabulary, Vocabulary],
    languages: tuple[Language, Language],
    executor: Executor,
) -> CharacterModel | None:
    """Mine transliterations from the word links of `corpus`, and train a character model on them.

    Return None if there are none.
    """
    pairs = mine_transliterations(
        extract_one_to_one_pairs(corpus, vocabularies, languages), executor
    )
    return CharacterModel.train(pairs, executor)


def _compute_word_statistics(
    data: AlignedTrainingData,
    held_out_indices: Array,
    untranslated_ids: Array,
    transliteration_model: CharacterModel | None,
) -> WordStatistics:
    """Return the statistics for OOV handling. The source words `untranslated_ids` get count 0."""
    pair_indices = data.get_pair_indices(held_out_indices)
    sources = data.corpus.source.words.take(pair_indices)
    source_text = data.source_text.take(pair_indices)
    targets = data.target_sentences.take(data.get_target_line_indices(held_out_indices))
    is_capitalized = np.array([form[0].isupper() for form in source_text.surface_forms])[
        source_text.form_ids.values
    ]
    is_mid_sentence = ~mark_sentence_starts(source_text)
    capitalized_counts, total_counts = (
        np.bincount(sources.values[token_mask], minlength=len(data.source_vocabulary))
        for token_mask in (is_mid_sentence & is_capitalized, is_mid_sentence)
    )
    capitalization = np.select(
        [2 * capitalized_counts > total_counts, capitalized_counts > 0],
        [MOSTLY_CAPITALIZED, SOMETIMES_CAPITALIZED],
        NEVER_CAPITALIZED,
    )
    source_counts = data.domains.count_words(sources, pair_indices, len(data.source_vocabulary))
    source_counts[untranslated_ids] = 0
    entry_rows = np.flatnonzero((pair_indices >= data.dictionary_start) & (sources.lengths == 1))
    headwords = sources.take(entry_rows).values
    source_counts[headwords] = np.maximum(source_counts[headwords], 1)
    is_authoritative = data.domains.get_line_weights(pair_indices[entry_rows]) == 1
    source_counts[headwords[is_authoritative]] += _DICTIONARY_PSEUDO_COUNT
    return WordStatistics(
        source_counts,
        np.bincount(targets.values, minlength=len(data.target_vocabulary)).astype(np.int32),
        capitalization.astype(np.uint8),
        WordSegmenter.train(data.source, sources, data.source_vocabulary),
        transliteration_model,
    )


def create_training_record(
    data: AlignedTrainingData,
    held_out_indices: Array,
    table: PhraseTable,
    settings: TrainingSettings,
) -> dict[str, Any]:
    """Return the `settings` and the sizes of `data` and `table`, as `info` shows them."""
    sizes = {
        "pairs": data.corpus.links.row_count - len(held_out_indices),
        "monolingual_lines": data.target_sentences.row_count - data.corpus.links.row_count,
        "source_tokens": len(data.corpus.source.words.values),
        "target_tokens": len(data.corpus.target.words.values),
        "phrase_pairs": len(table),
    }
    list_settings = {"without": list(settings.without), "use": list(settings.use)}
    return {"settings": asdict(settings) | list_settings, "data": sizes}


def _get_checkpoint_name(stage: str, held_out_indices: Array) -> str:
    """A trial model is one without the held-out pairs. It has checkpoints of its own."""
    return f"trial {stage}" if len(held_out_indices) else stage


class _AuxiliaryModels(NamedTuple):
    """The models that depend on neither the phrase table nor pre-ordering."""

    language_model: NgramModel  # of the in-domain text
    fallback_orders: list[int]  # the orders in which `language_model` has fallback discounts
    class_lm: ClassLanguageModel | None
    background_lm: NgramModel | None
    transliteration_model: CharacterModel | None


def _train_auxiliary_models(
    data: AlignedTrainingData,
    held_out_indices: Array,
    settings: TrainingSettings,
    executor: Executor,
) -> _AuxiliaryModels:
    executor.progress.report("Building the language model")
    line_indices = data.get_target_line_indices(held_out_indices)
    in_domain_targets = executor.memory.spill_to_disk(
        data.target_sentences.take(data.domains.select_in_domain(line_indices))
    )
    estimate_lm = partial(
        estimate_kneser_ney,
        vocabulary_size=len(data.target_vocabulary),
        order=settings.lm_order,
        executor=executor,
        compact=settings.is_compact,
    )
    lm_and_fallback_orders = data.checkpoints.run(
        _get_checkpoint_name("language model", held_out_indices),
        lambda: estimate_lm(in_domain_targets),
    )
    class_lm = background_lm = transliteration_model = None
    if CLASSES in settings.components:
        class_lm = ClassLanguageModel.train(
            in_domain_targets, data.target_vocabulary, executor, settings.is_compact
        )
    if in_domain_targets.row_count < len(line_indices):
        line_indices = data.domains.deduplicate_word_lists(line_indices, data.target_sentences)
        background_lm, _ = estimate_lm(data.target_sentences.take(line_indices))
    if TRANSLITERATION in settings.oov_settings:
        corpus = executor.memory.spill_to_disk(
            data.corpus.take(data.get_pair_indices(held_out_indices))
        )
        transliteration_model = train_transliteration_model(
            corpus, data.bitext.vocabularies, (data.source, data.target), executor
        )
    return _AuxiliaryModels(*lm_and_fallback_orders, class_lm, background_lm, transliteration_model)


def _submit_auxiliary_models(
    data: AlignedTrainingData,
    held_out_indices: Array,
    settings: TrainingSettings,
    executor: Executor,
) -> Callable[[], _AuxiliaryModels]:
    """Queue their training in the background, and return a getter that waits for it."""
    required_bytes = len(data.target_sentences.values) * BYTES_PER_TOKEN
    return executor.submit_background(
        partial(_train_auxiliary_models, data, held_out_indices, settings), required_bytes
    )


def _build_model(
    data: AlignedTrainingData,
    preordered: PreorderedData,
    pending_models: Callable[[], _AuxiliaryModels] | None,
    held_out_indices: Array,
    settings: TrainingSettings,
    executor: Executor,
) -> PhraseBasedModel:
    """`pending_models` is the result of `_submit_auxiliary_models`, if it was already called."""
    get_auxiliary_models = pending_models or _submit_auxiliary_models(
        data, held_out_indices, settings, executor
    )
    executor.progress.report("Extracting phrases")
    pair_indices, domains = data.get_pair_indices(held_out_indices), data.domains
    corpus = executor.memory.spill_to_disk(preordered.corpus.take(pair_indices))
    provenance = SentenceProvenance(
        domains.get_line_weights(pair_indices), domains.compute_feature_masks(pair_indices)
    )
    table = data.checkpoints.run(
        _get_checkpoint_name("phrase table", held_out_indices),
        lambda: build_phrase_table(
            corpus, settings.max_phrase_length, executor, provenance, settings.is_compact
        ),
    )
    release_free_memory()
    language_model, fallback_orders, class_lm, background_lm, transliteration_model = (
        get_auxiliary_models()
    )
    if fallback_orders and not len(held_out_indices):
        logger.warning(
            "The target text is small or repetitive, so the language model uses fallback "
            "discounts for n-grams of length %s. More text would improve it.",
            ", ".join(map(str, fallback_orders)),
        )
    oov, oov_weights = None, {}
    if settings.preset != PLAIN_PRESET:
        executor.progress.report("Training the OOV handlers")
        surface_forms = data.truecaser.spellings[: len(data.target_vocabulary)]
        table, untranslated_ids = phrase_filters.penalize_foreign_script(
            table, surface_forms, data.target
        )
        oov = OovModel(
            _compute_word_statistics(
                data, held_out_indices, untranslated_ids, transliteration_model
            ),
            settings.oov_settings,
        )
        line_count = len(data.get_target_line_indices(held_out_indices))
        oov_weights = get_initial_oov_weights(data.target, settings.builtin, line_count)
    table = rank_phrase_table(
        table, language_model, INITIAL_WEIGHTS | domains.get_initial_weights(), executor
    )
    components = ModelComponents.train(settings.components, corpus) | {
        PREORDERER: preordered.preorderer,
        CLASS_LM: class_lm,
        LEXICAL_SELECTION: preordered.get_lexical_selection_model(),
        BACKGROUND_LM: background_lm,
        ALIGNER_TABLES: data.aligner_tables,
    }
    is_monotone = settings.preset == "default" and are_related(data.source, data.target)
    decoder_settings = settings.decoder_settings
    model = PhraseBasedModel(
        data.source, data.target, data.source_vocabulary, data.target_vocabulary,
        truecaser=data.truecaser, table=table, language_model=language_model,
        oov=oov, builtin=settings.builtin, components=components,
        weights=INITIAL_WEIGHTS | components.get_initial_weights() | domains.get_initial_weights()
        | oov_weights,
        search=make_monotone(decoder_settings) if is_monotone else decoder_settings,
        training=create_training_record(data, held_out_indices, table, settings),
    )  # fmt: skip
    return compact_model(model) if settings.is_compact else model


def create_model_factories(
    data: AlignedTrainingData,
    held_out_sets: Sequence[Array],
    settings: TrainingSettings,
    executor: Executor,
) -> list[ModelFactory]:
    """Pre-order `data`, and return one factory for each array of pair indices in `held_out_sets`.

    The first factory's auxiliary models are queued now, ahead of the lexical selection model,
    which uses the same background thread.
    """
    first_pending = _submit_auxiliary_models(data, held_out_sets[0], settings, executor)
    preordered = preorder_training_data(data, settings, executor)
    return [
        partial(_build_model, data, preordered, pending, held_out_indices, settings, executor)
        for pending, held_out_indices in zip_longest([first_pending], held_out_sets)
    ]
