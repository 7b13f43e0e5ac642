"""Pivoting: triangulates models from a to b and from b to c into a model from a to c."""

from dataclasses import replace

import numpy as np

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.cleaning import clean_corpora
from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.engines.phrase_based.compaction import compact_model, is_compact
from tarjuma.engines.phrase_based.components import (
    BACKGROUND_LM,
    CHANNEL_MODEL,
    CLASS_LM,
    MOSES_VOCABULARY,
    PREORDERER,
    ModelComponents,
)
from tarjuma.engines.phrase_based.default_weights import (
    INITIAL_WEIGHTS,
    UNTUNED_WEIGHTS,
    get_initial_oov_weights,
)
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine, get_phrase_based_model
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.model import OovModel
from tarjuma.engines.phrase_based.oov.word_statistics import WordStatistics
from tarjuma.linguistics.morphology.affixes import get_affix_rules
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.errors import TarjumaError, check_range, format_count, logger
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.smt.phrases.triangulation import triangulate_tables
from tarjuma.smt.tuning.tuner import TuningSettings, tune_weights
from tarjuma.text.vocabulary import RESERVED_FORMS
from tarjuma.training.dev_set import (
    MIN_TUNING_PAIRS,
    DevSet,
    build_tuning_batches,
    evaluate_model,
    format_scores,
    sample_dev_set,
)
from tarjuma.training.model_builder import rank_phrase_table
from tarjuma.training.settings import PREORDERING
from tarjuma.translation.translator import Translator, load


def _format_direction(model: PhraseBasedModel) -> str:
    return f"{model.source.name} to {model.target.name}"


def _check_compatible(first: PhraseBasedModel, second: PhraseBasedModel) -> None:
    """Raise TarjumaError unless the phrase tables of `first` and `second` can be triangulated."""
    if first.target is not second.source or first.source is second.target:
        raise TarjumaError(
            f"The models translate {_format_direction(first)} and {_format_direction(second)}. "
            "The second must translate from the first's target language into a third one."
        )
    for model in (first, second):
        if model.components.get(CHANNEL_MODEL) or model.components.get(MOSES_VOCABULARY):
            raise TarjumaError(
                f"The model for {_format_direction(model)} is word-based or imported, and cannot "
                "be joined. Train it with the default preset."
            )
        if not len(model.table):
            raise TarjumaError(
                f"The model for {_format_direction(model)} has no phrase table to pivot. To use a "
                "built-in direction, pass its corpus to `tarjuma train --related`."
            )
    # The source phrases of `second` must be in the pivot language's natural order. `first` must
    # not pre-order if the target language has the source's verb position and the pivot does not.
    source_verb_first, pivot_verb_first, target_verb_first = (
        get_affix_rules(model_language).verb_first
        for model_language in (first.source, first.target, second.target)
    )
    restores_source_order = source_verb_first == target_verb_first != pivot_verb_first
    incompatible = [first] if first.components.get(PREORDERER) and restores_source_order else []
    incompatible += [second] if second.components.get(PREORDERER) else []
    if incompatible:
        raise TarjumaError(
            f"Pre-ordered phrases cannot be joined through {first.target.name}. Train "
            f"{' and '.join(map(_format_direction, incompatible))} again with "
            f"`tarjuma train --without {PREORDERING}`."
        )


def _triangulate_models(
    first: PhraseBasedModel, second: PhraseBasedModel, executor: Executor
) -> PhraseBasedModel:
    """Return an untuned model with the source-side data of `first` and the target's of `second`."""
    pivot_forms = first.target_vocabulary.normalized_forms
    pivot_ids = np.fromiter(
        map(second.source_vocabulary.get_id, pivot_forms), np.int32, len(pivot_forms)
    )
    if not (table := triangulate_tables(first.table, second.table, pivot_ids, executor)):
        raise TarjumaError(
            f"The two models share no {first.target.name} phrase. Train them on more text."
        )
    builtin, oov = first.builtin and second.builtin, None
    components = ModelComponents({PREORDERER: first.components.get(PREORDERER)}) | {
        CLASS_LM: second.components.get(CLASS_LM),
        BACKGROUND_LM: second.components.get(BACKGROUND_LM),
    }
    weights = INITIAL_WEIGHTS | components.get_initial_weights()
    if first.oov and second.oov:
        # A source word without a one-word entry in the new table gets count 0, which makes it OOV.
        offsets = np.arange(len(first.source_vocabulary) + 1)
        has_entry = (
            np.diff(table.entry_offsets)[table.find_nodes(Ragged(offsets[:-1], offsets))] > 0
        )
        has_entry[: len(RESERVED_FORMS)] = True
        counts = first.oov.statistics.source_counts * has_entry, second.oov.statistics.target_counts
        statistics = WordStatistics(
            *counts, first.oov.statistics.capitalization, first.oov.statistics.segmenter, None
        )
        weights |= get_initial_oov_weights(second.target, builtin)
        disabled_methods = set(first.oov.methods.enabled) - set(second.oov.methods.enabled)
        oov = OovModel(statistics, first.oov.methods.with_disabled(disabled_methods))
    model = PhraseBasedModel(
        source=first.source,
        target=second.target,
        source_vocabulary=first.source_vocabulary,
        target_vocabulary=second.target_vocabulary,
        truecaser=second.truecaser,
        table=rank_phrase_table(table, second.language_model, weights),
        language_model=second.language_model,
        oov=oov,
        builtin=builtin,
        components=components,
        weights=weights,
        search=max(first.search, second.search, key=lambda settings: settings.distortion_limit),
        training={
            "pivot": first.target.code,
            "models": [dict(first.training), dict(second.training)],
            "data": {"pairs": 0, "phrase_pairs": len(table)},
        },
    )
    return compact_model(model) if is_compact(first) and is_compact(second) else model


def _select_untuned_weights(model: PhraseBasedModel, first: PhraseBasedModel) -> dict[str, float]:
    """Return weights for `model` without a dev set.

    Tuned weights of `first` are reused if both target languages have the same verb position.
    """
    same_word_order = (
        get_affix_rules(first.target).verb_first == get_affix_rules(model.target).verb_first
    )
    if same_word_order and first.training.get("tuned"):
        return {name: first.weights.get(name, weight) for name, weight in model.weights.items()}
    return {**model.weights, **(UNTUNED_WEIGHTS if model.oov else {})}


def pivot(
    first: FilePath | Translator,
    second: FilePath | Translator,
    *,
    dev: CorpusSource | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> PivotedTranslator:
    """Return a translator from the source language of `first` to the target language of `second`.

    `second` must translate from the target language of `first`. `dev` has pairs of the new
    direction to tune on, with the random `seed`.
    """
    check_range("seed", seed, 0, 2**32 - 1)
    translators = load(first), load(second)
    models = [get_phrase_based_model(translator.engine) for translator in translators]
    _check_compatible(models[0], models[1])
    if correction_count := sum(len(translator.corrections()) for translator in translators):
        logger.warning(
            "The new model lacks the two models' %s.", format_count(correction_count, "correction")
        )
    languages = models[0].source, models[1].target
    dev = as_list(dev or None)
    with open_executor(threads, progress) as executor:
        pairs = (
            clean_corpora(read_aligned_corpora(dev, *languages, threads), *languages, executor)
            if dev
            else None
        )
        model = _triangulate_models(models[0], models[1], executor)
        dev_set = sample_dev_set(pairs, [], seed) if pairs else DevSet([], [])
        if is_tuned := len(dev_set.sources) >= MIN_TUNING_PAIRS:
            batches = build_tuning_batches(model, dev_set)
            model = replace(
                model,
                weights=tune_weights(model.decoder, batches, TuningSettings(), seed, executor),
            )
        else:
            model = replace(model, weights=_select_untuned_weights(model, models[0]))
        if pairs and not is_tuned:
            logger.warning(
                "Tuning needs %d dev pairs, so the model is not tuned.", MIN_TUNING_PAIRS
            )
        scores = evaluate_model(model, dev_set, pairs, executor)[0] if pairs else {}
    record = {**model.training, "tuned": is_tuned, "held_out": scores}
    dev_files = find_corpus_files(dev, *languages)
    permissions = FilePermissions.from_paths(dev_files)
    for translator in translators:
        permissions &= translator.memory.model_permissions
    return PivotedTranslator(PhraseBasedEngine(replace(model, training=record)), permissions)


class PivotedTranslator(Translator):
    """The result of `pivot`."""

    def summary(self) -> str:
        """Return the pivot language, the table size and any dev set scores, as text."""
        model = get_phrase_based_model(self.engine)
        record = model.training
        size = format_count(record["data"]["phrase_pairs"], "phrase pair")
        lines = [f"Joined {_format_direction(model)} through {record['pivot']}: {size}."]
        if scores := record["held_out"]:
            lines.append(format_scores(scores, record["tuned"]))
        return "\n".join(lines)
