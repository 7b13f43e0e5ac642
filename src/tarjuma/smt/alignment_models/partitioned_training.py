"""Aligning a corpus that has too many word pairs to give each one a parameter.

Each partition of the corpus is trained independently through the first HMM iteration, and selects
the pairs with a non-negligible link count. The remaining iterations run on the whole corpus with
parameters for those pairs only, and look up each cell's pair again in every iteration.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, pack_pair_keys, unpack_pair_keys
from tarjuma.runtime.jit.hash_index import KeyIndex, deduplicate_keys
from tarjuma.runtime.parallel.executor import Executor, open_executor, split_into_shards
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.runtime.storage.spill import KeyedSums, merge_keyed_sums
from tarjuma.smt.alignment_models.joint_e_step import (
    AlignmentShard,
    JointExpectations,
    JointParameters,
    compute_cell_keys,
    run_joint_e_step,
)
from tarjuma.smt.alignment_models.joint_training import (
    AlignerSettings,
    AlignerTables,
    AlignmentPriors,
    BidirectionalAlignment,
    CountAccumulator,
    ShardResults,
    align_with_tables,
    collect_alignment,
    compute_jump_weights,
    run_joint_em,
    train_and_align,
)

MAX_UNPARTITIONED_CELLS = 32_000_000
_CELLS_PER_PARTITION = 10_000_000
_BYTES_PER_CELL = 20  # peak memory while a partition is trained
_CELLS_PER_SHARD = 1_000_000
_MIN_EXPECTED_LINKS = 0.01  # in one partition, for a pair to be selected
_WARM_START_ROUNDS = 2  # HMM iterations after initialization from trained tables
_UNSELECTED_PROBABILITY = 1e-7  # t of every pair that is not selected


class _ClassifiedBitext(NamedTuple):
    """Sentence pairs with the jump class of each token: the first fields of an AlignmentShard."""

    source: Ragged
    target: Ragged
    source_classes: Array
    target_classes: Array

    @property
    def cell_counts(self) -> Array:
        counts: Array = self.source.lengths * self.target.lengths
        return counts

    def split(self, max_cells: int) -> Iterator[_ClassifiedBitext]:
        """Yield consecutive chunks of about equal size, with at most about `max_cells` cells."""
        total = int(self.cell_counts.sum())
        for rows in split_into_shards(self.cell_counts, total // -(-total // max_cells) + 1):
            yield _ClassifiedBitext(
                self.source.slice(rows),
                self.target.slice(rows),
                Ragged(self.source_classes, self.source.offsets).slice(rows).values,
                Ragged(self.target_classes, self.target.offsets).slice(rows).values,
            )


class _PartitionCounts(NamedTuple):
    pair_counts: KeyedSums  # of the selected pairs
    word_ids: list[Array]  # the distinct words of each side
    null_counts: list[Array]  # their expected null links
    jump_counts: Array


def _train_partition(
    priors: AlignmentPriors, schedule: list[bool], partition: _ClassifiedBitext
) -> _PartitionCounts:
    """Train on `partition` with dense local word ids, and return counts by corpus word id."""
    word_ids, local_sides = [], []
    for side in partition[:2]:
        distinct_ids, local_ids = np.unique(side.values, return_inverse=True)
        word_ids.append(distinct_ids)
        local_sides.append(Ragged(local_ids.astype(np.int32), side.offsets))

    def to_corpus_keys(keys: Array) -> Array:
        return pack_pair_keys(*map(np.take, word_ids, unpack_pair_keys(keys), strict=True))

    local_priors = AlignmentPriors(
        *partition[2:], lambda keys: priors.prior_counts(to_corpus_keys(keys))
    )
    with open_executor(1) as executor:
        accumulator, _, _ = run_joint_em(
            local_sides[0], local_sides[1], schedule, executor, local_priors
        )
    link_counts = accumulator.pair_counts - accumulator.prior_counts
    selected_ids = np.flatnonzero(link_counts >= _MIN_EXPECTED_LINKS)
    keys = to_corpus_keys(accumulator.keys[selected_ids])
    order = np.argsort(keys)
    return _PartitionCounts(
        (keys[order], link_counts[selected_ids[order]]),
        word_ids,
        accumulator.null_counts,
        accumulator.jump_counts,
    )


def _run_shard_e_step(
    pair_index: KeyIndex,
    parameters: JointParameters,
    use_hmm: bool,
    decode_links: bool,
    bitext: _ClassifiedBitext,
) -> tuple[AlignmentShard, JointExpectations]:
    """Return the shard of `bitext`, without its large `cells` array, and its expectations."""
    pair_ids, cells = deduplicate_keys(
        pair_index.find(compute_cell_keys(bitext.source, bitext.target))
    )
    shard = AlignmentShard(*bitext, cells, pair_ids.astype(np.int32))
    return (
        shard._replace(cells=cells[:0].copy()),
        run_joint_e_step(shard, parameters, use_hmm, decode_links),
    )


def _drop_token_classes(priors: AlignmentPriors) -> AlignmentPriors:
    """Return `priors` without the corpus-sized arrays, which tasks get from their partition."""
    return AlignmentPriors(np.zeros(0), np.zeros(0), priors.prior_counts)


def _create_accumulator(
    bitext: _ClassifiedBitext, priors: AlignmentPriors, keys: Array
) -> CountAccumulator:
    """Return an accumulator for the pairs `keys`, with one extra slot for all other pairs."""
    prior_counts = np.append(priors.prior_counts(keys), np.float32(0))
    return CountAccumulator(bitext.source, bitext.target, keys, prior_counts)


def _initialize_from_tables(
    bitext: _ClassifiedBitext, priors: AlignmentPriors, tables: AlignerTables
) -> tuple[CountAccumulator, JointParameters]:
    """Return an empty accumulator for the pairs of `tables`, and their t with untrained jumps."""
    accumulator = _create_accumulator(bitext, priors, tables.pairs)
    translation = np.pad(
        tables.translation, ((0, 1), (0, 0)), constant_values=_UNSELECTED_PROBABILITY
    )
    jump_weights = compute_jump_weights(accumulator.jump_counts)
    return accumulator, JointParameters(
        translation, tables.null_forward, tables.null_reverse, jump_weights
    )


def _train_partitions(
    bitext: _ClassifiedBitext, priors: AlignmentPriors, schedule: list[bool], executor: Executor
) -> CountAccumulator:
    """Return the summed counts of all partitions, with one extra slot for the unselected pairs."""
    null_totals, jump_counts = [np.zeros(side.values.max() + 1) for side in bitext[:2]], []

    def iterate_pair_counts() -> Iterator[KeyedSums]:
        partitions = list(bitext.split(_CELLS_PER_PARTITION))
        task = partial(_train_partition, _drop_token_classes(priors), schedule)
        results = executor.map_distributed(task, partitions, _CELLS_PER_PARTITION * _BYTES_PER_CELL)
        for result in executor.progress.track("Finding word pairs", results, len(partitions)):
            for totals, word_ids, counts in zip(
                null_totals, result.word_ids, result.null_counts, strict=True
            ):
                totals[word_ids] += counts
            jump_counts.append(result.jump_counts)
            yield result.pair_counts

    keys, link_counts = merge_keyed_sums(iterate_pair_counts())
    accumulator = _create_accumulator(bitext, priors, keys)
    accumulator.pair_counts[:-1] += link_counts
    for null_counts, totals in zip(accumulator.null_counts, null_totals, strict=True):
        null_counts += totals
    accumulator.jump_counts += sum(jump_counts)
    return accumulator


def train_and_align_partitioned(
    source: Ragged,
    target: Ragged,
    settings: AlignerSettings,
    executor: Executor,
    priors: AlignmentPriors,
    initial_tables: AlignerTables | None = None,
) -> BidirectionalAlignment:
    """Do as `train_and_align`, partitioning a corpus of more than MAX_UNPARTITIONED_CELLS.

    `initial_tables` were trained on the same sentences in another word order. A corpus over that
    size starts from their word pairs instead of partitioning, and estimates only the jumps anew.
    """
    bitext = _ClassifiedBitext(source, target, *priors[:2])
    if bitext.cell_counts.sum() <= MAX_UNPARTITIONED_CELLS:
        return train_and_align(source, target, settings, executor, priors)
    if initial_tables:
        accumulator, parameters = _initialize_from_tables(bitext, priors, initial_tables)
        corpus_schedule = [True] * _WARM_START_ROUNDS
    else:
        partition_schedule = settings.schedule[: settings.model1_rounds + 1]
        corpus_schedule = settings.schedule[len(partition_schedule) :]
        accumulator = _train_partitions(bitext, priors, partition_schedule, executor)
        translation = np.full((len(accumulator.keys) + 1, 2), _UNSELECTED_PROBABILITY, np.float32)
        parameters = accumulator.run_m_step(translation, partition_schedule[-1])
    release_free_memory()
    pair_index, shards = KeyIndex.from_keys(accumulator.keys), list(bitext.split(_CELLS_PER_SHARD))

    def run_e_step(parameters: JointParameters, use_hmm: bool, decode_links: bool) -> ShardResults:
        task = partial(_run_shard_e_step, pair_index, parameters, use_hmm, decode_links)
        return executor.progress.track(
            "Aligning words", executor.map_distributed(task, shards), len(shards)
        )

    for use_hmm in corpus_schedule:
        accumulator.collect(run_e_step(parameters, use_hmm, False))
        parameters = accumulator.run_m_step(parameters.translation, use_hmm)
    tables = accumulator.build_tables(parameters)
    return collect_alignment(source, target, run_e_step(parameters, tables.has_jumps, True), tables)


def _align_partition(
    tables: AlignerTables, priors: AlignmentPriors, partition: _ClassifiedBitext
) -> tuple[Ragged, ...]:
    with open_executor(1) as executor:
        local_priors = AlignmentPriors(*partition[2:], priors.prior_counts)
        return align_with_tables(
            tables, partition.source, partition.target, executor, local_priors
        )[:3]


def align_partitioned_with_tables(
    tables: AlignerTables,
    source: Ragged,
    target: Ragged,
    executor: Executor,
    priors: AlignmentPriors,
) -> BidirectionalAlignment:
    """Do as `align_with_tables`, partitioning a corpus of more than MAX_UNPARTITIONED_CELLS."""
    bitext = _ClassifiedBitext(source, target, *priors[:2])
    if bitext.cell_counts.sum() <= MAX_UNPARTITIONED_CELLS:
        return align_with_tables(tables, source, target, executor, priors)
    task = partial(_align_partition, tables, _drop_token_classes(priors))
    results = executor.map_distributed(
        task, bitext.split(_CELLS_PER_PARTITION), _CELLS_PER_PARTITION * _BYTES_PER_CELL
    )
    forward, reverse, posterior_links = map(Ragged.concatenate, zip(*results, strict=True))
    return BidirectionalAlignment(forward, reverse, posterior_links, tables)
