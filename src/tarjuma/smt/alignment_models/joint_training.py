"""EM training of IBM Model 1 and then the HMM, with agreement between the two directions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, find_sorted
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.jit.hash_index import deduplicate_keys
from tarjuma.runtime.jit.intrinsics import SIMD_LANES
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.storage import model_file
from tarjuma.smt.alignment_models.joint_e_step import (
    JUMP_CLASS_COUNT,
    AlignmentShard,
    JointExpectations,
    JointParameters,
    index_word_pairs,
    run_joint_e_step,
)
from tarjuma.smt.alignment_models.posteriors import JUMP_OFFSET

MAX_ALIGNMENT_LENGTH = 500  # tokens per side; the HMM's run time is cubic in the sentence length

_CELLS_PER_SHARD = 500_000
_PAIR_SMOOTHING = 1e-3  # added to each pair's count
_NULL_SMOOTHING = 1e-4
_JUMP_SMOOTHING = 20  # pseudo-counts per class, distributed as the pooled jumps
_FERTILITY_SMOOTHING = 3  # pseudo-occurrences per word, with the average fertility
_INITIAL_PRIOR_WEIGHT = 10  # a pair's initial, unnormalized t is 1 + this * its prior count
_MIN_SAVED_PROBABILITY = 1e-3
# In new text, t of a pair that is not in the tables: a base value, and the gain per prior count.
_UNSEEN_PROBABILITY, _UNSEEN_PRIOR_WEIGHT = 1e-5, 0.1


@dataclass(frozen=True)
class AlignerSettings:
    """The number of EM iterations of each model."""

    model1_rounds: int = 3
    hmm_rounds: int = 4

    @property
    def schedule(self) -> list[bool]:
        """For each iteration, whether it uses the HMM."""
        return [False] * self.model1_rounds + [True] * self.hmm_rounds


type ShardResults = Iterable[tuple[AlignmentShard, JointExpectations]]


class AlignmentPriors(NamedTuple):
    """Information about the words of a corpus other than their co-occurrence."""

    # uint8[source tokens], below JUMP_CLASS_COUNT: each class has a separate jump distribution
    source_classes: Array
    target_classes: Array
    prior_counts: Callable[[Array], Array]  # pair keys -> float32 link pseudo-counts

    @classmethod
    def create_empty(cls, source: Ragged, target: Ragged) -> AlignmentPriors:
        """Return priors for `source` and `target` with a single class and no pseudo-counts."""
        return cls(
            np.zeros(len(source.values), np.uint8),
            np.zeros(len(target.values), np.uint8),
            lambda keys: np.zeros(len(keys), np.float32),
        )


class AlignerTables(NamedTuple):
    """The trained parameters, without the word pairs that are improbable in both directions.

    The field names are the array names in model files.
    """

    pairs: Array  # int64[pairs], sorted: the pair keys of a source and a target word id
    translation: Array  # this and the next two fields are as in JointParameters
    null_forward: Array
    null_reverse: Array
    jump_counts: Array  # float32[2 directions, classes * SIMD_LANES]

    @property
    def has_jumps(self) -> bool:
        """Whether the tables are those of the HMM rather than Model 1."""
        return bool(self.jump_counts.any())

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore) -> AlignerTables:
        """Load and validate the tables in `store`."""
        tables = cls(
            store.get_array("pairs", np.int64),
            store.get_array("translation", np.float32, 2),
            store.get_array("null_forward", np.float32),
            store.get_array("null_reverse", np.float32),
            store.get_array("jump_counts", np.float32, 2),
        )
        model_file.check_invariant(
            tables.translation.shape == (len(tables.pairs), 2)
            and tables.jump_counts.shape in ((2, SIMD_LANES), (2, JUMP_CLASS_COUNT * SIMD_LANES))
            and all(len(array) for array in tables[2:4]),
            "the aligner",
        )
        model_file.check_sorted(tables.pairs, "the aligner")
        for weights in tables[1:]:
            model_file.check_bounds(weights, 0, 10**12, "the aligner")
        return tables


class BidirectionalAlignment(NamedTuple):
    """A corpus's links in both directions, before symmetrization, and the tables behind them."""

    forward: Ragged  # for each target token, its linked position in the source sentence, or -1
    reverse: Ragged  # for each source token, its linked position in the target sentence, or -1
    posterior_links: Ragged  # POSTERIOR_LINK: the links of each sentence with a posterior above 1/8
    tables: AlignerTables

    def slice(self, rows: range) -> BidirectionalAlignment:
        """Return the alignment of the sentence pairs in the range `rows`."""
        forward, reverse, posterior_links = (links.slice(rows) for links in self[:3])
        return BidirectionalAlignment(forward, reverse, posterior_links, self.tables)


def compute_jump_weights(counts: Array) -> Array:
    """Return JointParameters.jump_weights for `counts`, which is float[2, classes, SIMD_LANES].

    Beyond the counted range, a weight decays in inverse proportion to the jump's distance.
    """
    pooled = counts.sum(axis=1, keepdims=True) + 1
    pooled /= pooled.sum(axis=2, keepdims=True)
    probabilities = np.concatenate([counts + _JUMP_SMOOTHING * pooled, pooled], axis=1)
    probabilities /= probabilities.sum(axis=2, keepdims=True)
    max_jump = MAX_ALIGNMENT_LENGTH + 2 * SIMD_LANES
    jumps = np.arange(-max_jump, max_jump + 1)
    clipped_jumps = np.clip(jumps, -JUMP_OFFSET, SIMD_LANES - JUMP_OFFSET - 1)
    decay = ((np.abs(clipped_jumps) + 1) / (np.abs(jumps) + 1)).astype(np.float32)
    weights = probabilities.astype(np.float32).take(clipped_jumps + JUMP_OFFSET, axis=2) * decay
    return np.ascontiguousarray(np.stack([weights, weights[..., ::-1]], axis=2))


def build_shards(
    source: Ragged, target: Ragged, priors: AlignmentPriors, executor: Executor
) -> tuple[list[AlignmentShard], Array]:
    """Return the shards of `source` and `target`, and the pair keys that their `pair_ids` index."""
    if not all(
        1 <= side.lengths.min() <= side.lengths.max() <= MAX_ALIGNMENT_LENGTH
        for side in (source, target)
    ):
        raise ValueError(
            f"Every sentence in `source` and `target` must have 1 to {MAX_ALIGNMENT_LENGTH} tokens."
        )
    executor.progress.report("Aligning words")
    shard_ranges = split_into_shards(source.lengths * target.lengths, _CELLS_PER_SHARD)
    shard_texts = [(source.slice(rows), target.slice(rows)) for rows in shard_ranges]
    keys_and_cells = list(executor.map(lambda sides: index_word_pairs(*sides), shard_texts))
    keys, ids = deduplicate_keys(np.concatenate([keys for keys, _ in keys_and_cells]))
    pair_ids = Ragged(ids, compute_offsets([len(keys) for keys, _ in keys_and_cells]))
    source_classes = Ragged(priors.source_classes, source.offsets)
    target_classes = Ragged(priors.target_classes, target.offsets)
    shards = [
        AlignmentShard(
            *shard_texts[index],
            source_classes.slice(rows).values,
            target_classes.slice(rows).values,
            keys_and_cells[index][1],
            pair_ids.get_row(index),
        )
        for index, rows in enumerate(shard_ranges)
    ]
    return shards, keys


@kernel
def _add_at_indices(totals: Array, indices: Array, values: Array) -> None:
    """Do what np.add.at does, without holding the GIL."""
    for index in range(len(indices)):
        totals[indices[index]] += values[index]


@kernel
def _sum_by_word(keys: Array, counts: Array, source_sums: Array, target_sums: Array) -> None:
    for pair in range(len(keys)):
        source_sums[keys[pair] >> 32] += counts[pair]
        target_sums[keys[pair] & 0xFFFFFFFF] += counts[pair]


@kernel
def _normalize_counts(
    keys: Array, counts: Array, source_scales: Array, target_scales: Array, out: Array
) -> None:
    for pair in range(len(keys)):
        out[pair, 0] = (counts[pair] + _PAIR_SMOOTHING) * source_scales[keys[pair] >> 32]
        out[pair, 1] = (counts[pair] + _PAIR_SMOOTHING) * target_scales[keys[pair] & 0xFFFFFFFF]


def _estimate_relative_fertilities(link_counts: Array, word_counts: Array) -> Array:
    """Return each word's links per occurrence, relative to the corpus average.

    As a factor of t, this is the mean of the Poisson fertility of Zhao and Gildea (2010).
    """
    average = (link_counts.sum() + 1) / word_counts.sum()
    fertilities: Array = (link_counts / average + _FERTILITY_SMOOTHING) / (
        word_counts + _FERTILITY_SMOOTHING
    )
    return fertilities


class CountAccumulator:
    """The expected counts of one EM iteration, and the M step.

    `keys` holds the pair keys of the word pairs, and `prior_counts` their pseudo-counts.
    """

    def __init__(self, source: Ragged, target: Ragged, keys: Array, prior_counts: Array) -> None:
        self.keys, self.prior_counts = keys, prior_counts
        self._word_counts = np.bincount(source.values), np.bincount(target.values)
        self.collect([])

    def collect(self, results: ShardResults) -> None:
        """Reset the counts and add `results`, in shard order so that sums are reproducible."""
        self.pair_counts, self.jump_counts = (
            self.prior_counts.copy(),
            np.zeros((2, JUMP_CLASS_COUNT, SIMD_LANES)),
        )
        self.null_counts = [np.full(len(side), _NULL_SMOOTHING) for side in self._word_counts]
        for shard, expectations in results:
            _add_at_indices(self.pair_counts, shard.pair_ids, expectations.pair_counts)
            _add_at_indices(self.null_counts[0], shard.source.values, expectations.null_reverse)
            _add_at_indices(self.null_counts[1], shard.target.values, expectations.null_forward)
            self.jump_counts += expectations.jump_counts

    def run_m_step(self, translation: Array, use_hmm: bool) -> JointParameters:
        """Return the new parameters, overwriting `translation`. `use_hmm` adds fertility to t."""
        vocabulary_sizes = [len(side) for side in self._word_counts]
        side_link_counts = [np.zeros(size) for size in vocabulary_sizes]
        _sum_by_word(self.keys, self.pair_counts, *side_link_counts)
        source_scales, target_scales = (
            (_estimate_relative_fertilities(link_counts, word_counts) if use_hmm else 1)
            / (link_counts + _PAIR_SMOOTHING * opposite_size)
            for link_counts, word_counts, opposite_size in zip(
                side_link_counts, self._word_counts, vocabulary_sizes[::-1], strict=True
            )
        )
        _normalize_counts(self.keys, self.pair_counts, source_scales, target_scales, translation)
        null_reverse, null_forward = (
            (counts / counts.sum()).astype(np.float32) for counts in self.null_counts
        )
        return JointParameters(
            translation, null_forward, null_reverse, compute_jump_weights(self.jump_counts)
        )

    def build_tables(self, parameters: JointParameters) -> AlignerTables:
        """Return `parameters` and the jump counts in the pruned form that is saved."""
        translation = parameters.translation
        kept_ids = np.flatnonzero(
            np.maximum(translation[:, 0], translation[:, 1]) >= _MIN_SAVED_PROBABILITY
        )
        kept_ids = kept_ids[np.argsort(self.keys[kept_ids])]
        null_tables = parameters.null_forward, parameters.null_reverse
        jump_counts = self.jump_counts.reshape(2, -1).astype(np.float32)
        return AlignerTables(self.keys[kept_ids], translation[kept_ids], *null_tables, jump_counts)


def _run_e_step(
    shards: Sequence[AlignmentShard],
    parameters: JointParameters,
    use_hmm: bool,
    decode_links: bool,
    executor: Executor,
) -> ShardResults:
    task = partial(
        run_joint_e_step, parameters=parameters, use_hmm=use_hmm, decode_links=decode_links
    )
    return zip(shards, executor.map(task, shards), strict=True)


def collect_alignment(
    source: Ragged, target: Ragged, results: ShardResults, tables: AlignerTables
) -> BidirectionalAlignment:
    """Concatenate the links in `results`, from an E step with `decode_links`."""
    forward, reverse, posterior_links = zip(*(out[-3:] for _, out in results), strict=True)
    return BidirectionalAlignment(
        Ragged(np.concatenate(forward), target.offsets),
        Ragged(np.concatenate(reverse), source.offsets),
        Ragged.concatenate(posterior_links),
        tables,
    )


def run_joint_em(
    source: Ragged,
    target: Ragged,
    schedule: Sequence[bool],
    executor: Executor,
    priors: AlignmentPriors,
) -> tuple[CountAccumulator, JointParameters, list[AlignmentShard]]:
    """Run the iterations of `schedule`; return the final counts and parameters, and the shards."""
    shards, keys = build_shards(source, target, priors, executor)
    accumulator = CountAccumulator(source, target, keys, priors.prior_counts(keys))
    parameters = JointParameters(
        np.repeat(1 + _INITIAL_PRIOR_WEIGHT * accumulator.prior_counts, 2).reshape(-1, 2),
        np.ones(target.values.max() + 1, np.float32),
        np.ones(source.values.max() + 1, np.float32),
        compute_jump_weights(accumulator.jump_counts),
    )
    for use_hmm in executor.progress.track("Aligning words", schedule, len(schedule) + 1):
        accumulator.collect(_run_e_step(shards, parameters, use_hmm, False, executor))
        parameters = accumulator.run_m_step(parameters.translation, use_hmm)
    return accumulator, parameters, shards


def train_and_align(
    source: Ragged,
    target: Ragged,
    settings: AlignerSettings,
    executor: Executor,
    priors: AlignmentPriors | None = None,
) -> BidirectionalAlignment:
    """Train on `source` and `target`, and return their alignment.

    Each sentence has 1 to MAX_ALIGNMENT_LENGTH int32 word ids.
    """
    priors = priors or AlignmentPriors.create_empty(source, target)
    accumulator, parameters, shards = run_joint_em(
        source, target, settings.schedule, executor, priors
    )
    tables = accumulator.build_tables(parameters)
    results = _run_e_step(shards, parameters, tables.has_jumps, True, executor)
    return collect_alignment(source, target, results, tables)


def align_with_tables(
    tables: AlignerTables,
    source: Ragged,
    target: Ragged,
    executor: Executor,
    priors: AlignmentPriors | None = None,
) -> BidirectionalAlignment:
    """Align `source` and `target` with fixed `tables`, so that sentence pairs are independent.

    Word ids beyond the range of `tables` are treated as unseen words.
    """
    priors = priors or AlignmentPriors.create_empty(source, target)
    shards, keys = build_shards(source, target, priors, executor)
    table_rows = find_sorted(tables.pairs, keys)
    translation = np.repeat(
        _UNSEEN_PROBABILITY + _UNSEEN_PRIOR_WEIGHT * priors.prior_counts(keys), 2
    ).reshape(-1, 2)
    translation[table_rows >= 0] = tables.translation[table_rows[table_rows >= 0]]
    null_forward, null_reverse = (
        np.pad(
            null_table,
            (0, max(side.values.max() + 1 - len(null_table), 0)),
            constant_values=_UNSEEN_PROBABILITY,
        )
        for null_table, side in ((tables.null_forward, target), (tables.null_reverse, source))
    )
    jump_counts = np.broadcast_to(
        tables.jump_counts.reshape(2, -1, SIMD_LANES), (2, JUMP_CLASS_COUNT, SIMD_LANES)
    )
    parameters = JointParameters(
        translation, null_forward, null_reverse, compute_jump_weights(jump_counts)
    )
    results = _run_e_step(shards, parameters, tables.has_jumps, True, executor)
    return collect_alignment(source, target, results, tables)
