"""The training pipeline: load, align, build, tune and evaluate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.engines.phrase_based.default_weights import (
    INITIAL_WEIGHTS,
    LANGUAGE_MODEL,
    UNTUNED_WEIGHTS,
)
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.linguistics.pretrained_lm import BUILTIN_LM_FEATURE, is_lm_training_text
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.atomic_writes import check_output_path
from tarjuma.runtime.errors import format_count, logger
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.runtime.storage.checkpoints import CheckpointStore
from tarjuma.smt.alignment_models.symmetrization import SYMMETRIZATION_METHODS
from tarjuma.smt.tuning import tuner
from tarjuma.text.language import get_language
from tarjuma.training.checkpointing import open_checkpoint_store
from tarjuma.training.data_loading import TrainingData, TrainingInputs, load_training_data
from tarjuma.training.dev_set import (
    MIN_TUNING_PAIRS,
    DevSet,
    SampleTranslation,
    build_tuning_batches,
    evaluate_model,
    format_scores,
)
from tarjuma.training.model_builder import ModelFactory, create_model_factories
from tarjuma.training.preprocessing import align_training_data
from tarjuma.training.related_languages import RelatedSource
from tarjuma.training.settings import WORD_PRESET, TrainingSettings
from tarjuma.training.word_based import WordBasedModelBuilder
from tarjuma.translation.translator import Translator

_WEIGHTS_CHECKPOINT = "weights"


def _tune_model(
    model: PhraseBasedModel, dev_set: DevSet, settings: TrainingSettings, executor: Executor
) -> PhraseBasedModel:
    if BUILTIN_LM_FEATURE in model.weights and is_lm_training_text(model.target, dev_set.targets):
        # Tuning would overweight a built-in language model trained on the dev set, so drop it.
        weights = {**model.weights, LANGUAGE_MODEL: INITIAL_WEIGHTS[LANGUAGE_MODEL]}
        del weights[BUILTIN_LM_FEATURE]
        model = replace(model, weights=weights)
    batches = build_tuning_batches(model, dev_set)
    return replace(
        model,
        weights=tuner.tune_weights(
            model.decoder, batches, settings.tuning, settings.seed, executor
        ),
    )


class _TuningResult(NamedTuple):
    """The final feature weights, and the evaluation of the model under them."""

    weights: Mapping[str, float]
    scores: dict[str, Any]
    samples: list[SampleTranslation]


def _tune_and_evaluate(
    data: TrainingData,
    tune: bool,
    settings: TrainingSettings,
    executor: Executor,
    model: PhraseBasedModel,
) -> _TuningResult:
    """Evaluate `model` with tuned weights, or with the default ones if `tune` is false."""
    release_free_memory()
    if tune:
        model = _tune_model(model, data.dev_set, settings, executor)
    elif model.oov:
        model = replace(model, weights={**model.weights, **UNTUNED_WEIGHTS})
    return _TuningResult(model.weights, *evaluate_model(model, data.dev_set, data.pairs, executor))


def _build_final_model(
    factories: list[ModelFactory],
    tune_and_evaluate: Callable[[PhraseBasedModel], _TuningResult],
    checkpoints: CheckpointStore,
) -> tuple[PhraseBasedModel, _TuningResult]:
    """Tune the first factory's model, and return the last factory's model with those weights."""
    if len(factories) > 1:  # popping the first factory frees its auxiliary models
        result = checkpoints.run(_WEIGHTS_CHECKPOINT, lambda: tune_and_evaluate(factories.pop(0)()))
        release_free_memory()
        model = factories[-1]()
    else:
        model = factories[0]()
        result = checkpoints.run(_WEIGHTS_CHECKPOINT, lambda: tune_and_evaluate(model))
    # The held-out pairs may add sparse features that the trial model lacks.
    weights = model.components.get_initial_weights() | dict(result.weights)
    return replace(model, weights=weights), result


def train(
    corpus: CorpusSource,
    source: str,
    target: str,
    *,
    output: FilePath | None = None,
    dev: CorpusSource | None = None,
    mono: FilePath | Iterable[FilePath] | None = None,
    dictionary: CorpusSource | None = None,
    related: RelatedSource | None = None,
    preset: str = "default",
    tune: bool = True,
    builtin: bool = True,
    without: str | Iterable[str] = (),
    use: str | Iterable[str] = (),
    lm_order: int | None = None,
    max_phrase_length: int = 7,
    symmetrize: str = SYMMETRIZATION_METHODS[0],
    chain: str | int | None = None,
    tm_weight: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> TrainedTranslator:
    """Train a `source` to `target` translator on `corpus`, and save it to `output` if that is set.

    Without `dev`, a trial model is tuned and scored on pairs held out from `corpus`; the final
    model is then built from all pairs. docs/commands.md describes the other parameters.
    """
    languages = get_language(source), get_language(target)
    if lm_order is None:
        lm_order = 3 if preset == WORD_PRESET else 5
    settings = TrainingSettings(
        preset, lm_order, max_phrase_length, symmetrize, seed, builtin,
        tuple(as_list(without)), tuple(as_list(use)), chain, tm_weight,
    )  # fmt: skip
    create_factories, tune = (
        (WordBasedModelBuilder(settings), False)
        if preset == WORD_PRESET
        else (create_model_factories, tune)
    )
    inputs = TrainingInputs.from_arguments(corpus, dev, mono, dictionary, related)
    input_files = inputs.find_files(*languages)
    check_output_path(output, input_files, is_model=True)
    permissions = FilePermissions.from_paths(input_files)
    with open_executor(threads, progress, memory, scheduler) as executor:
        data = load_training_data(inputs, languages, settings, executor, progress)
        is_tuned = tune and len(data.dev_set.sources) >= MIN_TUNING_PAIRS
        checkpoints = open_checkpoint_store(data, (settings, is_tuned))
        aligned_data = align_training_data(data, settings, executor, checkpoints)
        held_out = data.held_out_indices
        needs_trial_model = len(held_out) > 0 and not checkpoints.has(_WEIGHTS_CHECKPOINT)
        held_out_sets = [held_out, held_out[:0]] if needs_trial_model else [held_out[:0]]
        factories = create_factories(aligned_data, held_out_sets, settings, executor)
        tune_and_evaluate = partial(_tune_and_evaluate, data, is_tuned, settings, executor)
        model, (_, scores, samples) = _build_final_model(factories, tune_and_evaluate, checkpoints)
    if tune and not is_tuned:
        logger.warning(
            "Too few pairs to tune on, so the model has standard weights. Tuning needs "
            f"{MIN_TUNING_PAIRS} dev pairs, or "
            f"{10 * MIN_TUNING_PAIRS} training pairs whose sources do not repeat."
        )
    record = {"left_out": data.pairs.dropped_count, "tuned": is_tuned, "held_out": scores}
    model = replace(model, training={**model.training, **record})
    translator = TrainedTranslator(model, permissions, samples)
    release_free_memory()
    if output is not None:
        translator.save(output)
    checkpoints.discard()  # after saving, so that a run that fails to save can resume
    return translator


class TrainedTranslator(Translator):
    """The result of `train`. Its `samples` are not saved with the model."""

    def __init__(
        self,
        model: PhraseBasedModel,
        permissions: FilePermissions,
        samples: Sequence[SampleTranslation],
    ) -> None:
        super().__init__(PhraseBasedEngine(model), permissions)
        self.samples = samples

    def summary(self) -> str:
        """Return the data sizes, the dev set scores and the sample translations, as text."""
        record = self.engine.describe()["training"]
        sizes, scores = record["data"], record["held_out"]
        lines = [
            f"Trained {self.engine.source.name} to {self.engine.target.name} on "
            f"{format_count(sizes['pairs'], 'pair')}: "
            f"{format_count(sizes['phrase_pairs'], 'phrase pair')}."
        ]
        if scores:
            lines.append(format_scores(scores, record["tuned"]))
        else:
            lines.append("Too few pairs to hold any out. These samples are from the training text:")
        for sample in self.samples:
            lines += ["", *(f"  {name + ':':<13}{text}" for name, text in sample._asdict().items())]
        return "\n".join(lines)
