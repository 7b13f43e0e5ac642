"""Training GIZA++'s chain of models in one direction; each is initialized from the previous one."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, set_read_only, unpack_pair_keys
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.jit.intrinsics import SIMD_LANES
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.alignment_models.fertility_distortion import (
    FERTILITY_COUNT,
    WORD_CLASS_COUNT,
    FertilityDistortionModel,
    estimate_distortion_table,
)
from tarjuma.smt.alignment_models.ibm_e_step import (
    HMM,
    HillClimbingScratch,
    IbmExpectations,
    ShardTranslationTable,
    run_exact_e_step,
    run_hill_climbing_e_step,
)
from tarjuma.smt.alignment_models.joint_e_step import AlignmentShard
from tarjuma.smt.alignment_models.joint_training import (
    AlignmentPriors,
    build_shards,
    compute_jump_weights,
)
from tarjuma.smt.alignment_models.posteriors import allocate_hmm_scratch, get_grid_width
from tarjuma.smt.alignment_models.stems import assign_stem_ids
from tarjuma.smt.alignment_models.symmetrization import symmetrize_links
from tarjuma.smt.lm.word_classes import cluster_words
from tarjuma.text.encoded_text import EncodedText

MODEL_NAMES = {1: "Model1", 2: "Model2", HMM: "HMM", 3: "Model3", 4: "Model4"}  # in training order
_DEFAULT_ITERATIONS = {1: 5, 2: 5, HMM: 5, 3: 3, 4: 3}
_CHAIN_BY_LAST_MODEL = {"2": "1,2", "hmm": "1,hmm", "3": "1,hmm,3", "4": "1,hmm,3,4"}

# Added to each pair's count, so that rare words attract fewer links (Moore 2004).
_PAIR_SMOOTHING = 1e-3
_FERTILITY_SMOOTHING = 4  # pseudo-counts per word, distributed as the average fertility
_DISTORTION_SMOOTHING = 10
_NEIGHBOUR_THRESHOLD = 7.0  # the natural log distance below the best alignment


def parse_chain_schedule(chain: str | int, require_fertility: bool = False) -> list[int]:
    """Return the model number of each EM iteration.

    `chain` is a list such as `1:5,hmm,3`, or only the last model. With `require_fertility`, it must
    end with Model 3 or 4.
    """
    text, schedule = str(chain).lower().replace(" ", ""), list[int]()
    for stage in _CHAIN_BY_LAST_MODEL.get(text, text).split(","):
        match = re.fullmatch(r"([1-4]|hmm)(?::([1-9]\d?))?", stage)
        if match:
            model_number = HMM if match[1] == "hmm" else int(match[1])
            schedule += [model_number] * int(match[2] or _DEFAULT_ITERATIONS[model_number])
        if not match or schedule[0] != 1 or schedule != sorted(schedule, key=[*MODEL_NAMES].index):
            raise TarjumaError(
                "`chain` must start with model 1 and follow the order 1,2,hmm,3,4, with 1 to 99 "
                "iterations each, as in 1:5,hmm:5,3:3, or name only the last model; "
                f"got {chain!r}."
            )
    if require_fertility and schedule[-1] < 3:
        raise TarjumaError(
            f"`chain` must end with model 3 or 4, because fertilities are needed; got {chain!r}."
        )
    return schedule


class IterationPerplexity(NamedTuple):
    """Perplexities per generated word, under the parameters at the start of an EM iteration.

    The field names are keys in a model's training record.
    """

    model: str
    perplexity: float
    viterbi_perplexity: float | None  # with the best alignment only; None for the HMM


def compute_floored_log(values: Array) -> Array:
    """Return the read-only float32 natural logs of `values`, which are floored at 1e-30."""
    return set_read_only(np.log(np.maximum(values, 1e-30, dtype=np.float32)))


class IbmModelChain:
    """The EM trainer and parameters of the models in which `source` words generate `target` words.

    Each sentence has 1 to MAX_ALIGNMENT_LENGTH word ids. `classes` holds each side's
    uint8[vocabulary], with values below WORD_CLASS_COUNT.
    """

    def __init__(
        self, source: Ragged, target: Ragged, classes: Sequence[Array], executor: Executor
    ) -> None:
        self.source, self.target, self.classes, self._executor = source, target, classes, executor
        priors = AlignmentPriors.create_empty(source, target)._replace(
            source_classes=classes[0][source.values], target_classes=classes[1][target.values]
        )
        self._shards, self.keys = build_shards(source, target, priors, executor)
        self._source_ids = unpack_pair_keys(self.keys)[0].astype(np.intp)
        self._links = [np.zeros(len(shard.target.values), np.int32) for shard in self._shards]
        self._target_type_count = np.count_nonzero(np.bincount(target.values))
        # The expected link count and t(target | source) of each word pair in `keys`.
        self.pair_counts: Array = np.zeros(len(self.keys), np.float32)
        self.translation: Array = np.full(len(self.keys), 1 / self._target_type_count, np.float32)
        self.null_probabilities = np.full(len(classes[1]), 1 / self._target_type_count, np.float32)
        self.distortion_tables = {
            model_number: np.empty(0, np.float32) for model_number in MODEL_NAMES
        }
        self.fertilities = np.empty((0, FERTILITY_COUNT), np.float32)
        self.insertion_probability = 0.5
        self.jump_counts = np.zeros((1, 1, SIMD_LANES))
        self.viterbi_scores = np.empty(
            0
        )  # per sentence: the log probability with its best alignment
        self.iterations: list[IterationPerplexity] = []

    @property
    def links(self) -> Ragged:
        """For each target token, its linked position in the source sentence, or -1."""
        return Ragged(np.concatenate(self._links) - 1, self.target.offsets)

    def build_fertility_distortion_model(self, model_number: int) -> FertilityDistortionModel:
        """Return the current fertility and distortion parameters of `model_number`, as logs."""
        return FertilityDistortionModel(
            model_number,
            compute_floored_log(self.fertilities),
            compute_floored_log(self.distortion_tables[model_number]),
            self.insertion_probability,
        )

    def run_e_step(
        self, model_number: int, next_model: int, threshold: float = _NEIGHBOUR_THRESHOLD
    ) -> IbmExpectations:
        """Return the expected counts under `model_number`, and update `links`.

        The distortion counts are of `next_model`'s events. `threshold` is that of
        `run_hill_climbing_e_step`.
        """
        model = self.build_fertility_distortion_model(model_number)
        jump_weights = compute_jump_weights(self.jump_counts)[0, [1, 1]]

        def process_shard(shard_and_links: tuple[AlignmentShard, Array]) -> IbmExpectations:
            shard, links = shard_and_links
            max_length = max(shard.source.lengths.max(), shard.target.lengths.max())
            table = ShardTranslationTable(
                self.translation.take(shard.pair_ids), self.null_probabilities
            )
            out = IbmExpectations.allocate(shard, links, next_model)
            if model_number >= 3:
                log_table = ShardTranslationTable(*map(compute_floored_log, table))
                scratch = HillClimbingScratch.allocate(max_length)
                run_hill_climbing_e_step(
                    shard, model, log_table, threshold, next_model, scratch, out
                )
            else:
                grid = np.zeros((max_length, get_grid_width(max_length)), np.float32)
                buffers = grid, allocate_hmm_scratch(max_length), np.zeros(max_length, np.uint8)
                parameters = table, self.distortion_tables[2], jump_weights
                run_exact_e_step(shard, model_number, *parameters, next_model == 2, *buffers, out)
            return out

        inputs = zip(self._shards, self._links, strict=True)
        return self._merge_counts(self._executor.map(process_shard, inputs))

    def _merge_counts(self, results: Iterable[IbmExpectations]) -> IbmExpectations:
        """Sum `results` by word pair and by word, in shard order so that sums are reproducible."""
        pairs, nulls = np.zeros(len(self.keys), np.float32), np.zeros(len(self.null_probabilities))
        fertilities = np.zeros((len(self.classes[0]), FERTILITY_COUNT), np.float32)
        distortions, jumps, log_likelihoods = np.zeros(1, np.float32), np.zeros((1, SIMD_LANES)), []
        for shard, result in zip(self._shards, results, strict=True):
            np.add.at(pairs, shard.pair_ids, result.pair_counts)
            np.add.at(nulls, shard.target.values, result.null_counts.astype(float))
            if result.fertility_counts[0].any():
                indices = shard.source.values[:, None] * FERTILITY_COUNT + np.arange(
                    FERTILITY_COUNT
                )
                np.add.at(fertilities.ravel(), indices.ravel(), result.fertility_counts.ravel())
            distortions, jumps = distortions + result.distortion_counts, jumps + result.jump_counts
            log_likelihoods.append(result.log_likelihoods)
        links = self.links.values
        return IbmExpectations(
            pairs, nulls, fertilities, distortions, jumps, links, np.vstack(log_likelihoods)
        )

    def _estimate_fertilities(self, expectations: IbmExpectations) -> None:
        average = expectations.fertility_counts.sum(axis=0, dtype=float) + 0.1
        smoothed = expectations.fertility_counts + _FERTILITY_SMOOTHING * average / average.sum()
        self.fertilities = (smoothed / smoothed.sum(axis=1, keepdims=True)).astype(np.float32)
        null_count = float(expectations.null_counts.sum())
        self.insertion_probability = min(
            (null_count + 1) / (len(self.target.values) - null_count + 2), 0.9
        )

    def estimate_viterbi_distortions(self, model_number: int) -> IbmExpectations:
        """Estimate the distortions of `model_number` (2 to 4) from `links`; return the counts."""
        expectations = self.run_e_step(4, model_number, threshold=-1.0)
        self.distortion_tables[model_number] = estimate_distortion_table(
            expectations.distortion_counts, model_number, _DISTORTION_SMOOTHING
        )
        return expectations

    def _run_iteration(self, model_number: int, next_model: int) -> None:
        expectations = self.run_e_step(model_number, next_model)
        totals = (
            np.bincount(self._source_ids, expectations.pair_counts)
            + _PAIR_SMOOTHING * self._target_type_count
        )
        self.pair_counts = expectations.pair_counts
        self.translation = expectations.pair_counts + _PAIR_SMOOTHING
        self.translation /= totals.astype(np.float32).take(self._source_ids)
        null_counts = expectations.null_counts + _PAIR_SMOOTHING
        self.null_probabilities = (null_counts / null_counts.sum()).astype(np.float32)
        self.jump_counts = expectations.jump_counts[None]
        if model_number >= 3:
            self._estimate_fertilities(expectations)
        if model_number < 3 <= next_model:
            self._estimate_fertilities(self.estimate_viterbi_distortions(next_model))
        elif next_model >= 2:
            self.distortion_tables[next_model] = estimate_distortion_table(
                expectations.distortion_counts, next_model, _DISTORTION_SMOOTHING
            )
        self.viterbi_scores = expectations.log_likelihoods[:, 1]
        perplexity, viterbi = np.exp(
            -expectations.log_likelihoods.sum(axis=0) / len(self.target.values)
        ).tolist()
        self.iterations.append(
            IterationPerplexity(
                MODEL_NAMES[model_number], perplexity, None if math.isnan(viterbi) else viterbi
            )
        )

    def train(self, schedule: Sequence[int]) -> IbmModelChain:
        """Run one EM iteration for each model number in `schedule`, and return `self`."""
        steps = list(zip(schedule, [*schedule[1:], schedule[-1]], strict=True))
        for model_number, next_model in self._executor.progress.track(
            "Training the word models", steps, len(steps)
        ):
            self._run_iteration(model_number, next_model)
        return self

    def log_perplexities(self, direction_name: str) -> None:
        """Log one line of perplexities per model, labelled with `direction_name`."""
        for model_name in dict.fromkeys(iteration.model for iteration in self.iterations):
            perplexities = " ".join(
                f"{iteration.perplexity:.1f}"
                for iteration in self.iterations
                if iteration.model == model_name
            )
            logger.info("Perplexity of %s, %s: %s", direction_name, model_name, perplexities)


def cluster_chain_words(sides: Sequence[tuple[Ragged, int]], executor: Executor) -> list[Array]:
    """Return the `classes` of an IbmModelChain. `sides` holds (sentences, vocabulary size)."""
    executor.progress.report("Making word classes")
    return list(
        executor.map(lambda side: cluster_words(*side, WORD_CLASS_COUNT).astype(np.uint8), sides)
    )


def align_with_ibm_chain(
    texts: Sequence[EncodedText], schedule: Sequence[int], method: str, executor: Executor
) -> Ragged:
    """Train both directions on the stems of `texts`, and return links symmetrized by `method`."""
    sides = []
    for text in texts:
        vocabulary = text.build_vocabulary()
        sides.append(
            text.form_ids.map_values(
                assign_stem_ids(vocabulary.normalized_forms)[text.get_word_ids(vocabulary)]
            )
        )
    classes = cluster_chain_words([(side, side.values.max() + 1) for side in sides], executor)

    def align_direction(direction: int) -> Ragged:
        source, target = sides[::direction]
        direction_name = " to ".join(text.language.name for text in texts[::direction])
        chain = IbmModelChain(source, target, classes[::direction], executor).train(schedule)
        chain.log_perplexities(direction_name)
        return chain.links

    return symmetrize_links(align_direction(1), align_direction(-1), method)
