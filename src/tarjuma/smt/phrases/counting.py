"""Counting phrase pairs, as a map-reduce in which a phrase is identified by a 64-bit hash.

The occurrences in each shard of sentences are partitioned by source phrase. Each partition is then
counted and pruned independently.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.hash_index import KeyIndex, deduplicate_keys
from tarjuma.runtime.jit.intrinsics import extend_hash, hash_to_slot
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.runtime.parallel.heap import release_free_memory
from tarjuma.runtime.storage.spill import SpillBuffer
from tarjuma.smt.phrases.extraction import OCCURRENCE, AlignedCorpus, extract_phrase_pairs
from tarjuma.smt.phrases.lexical_weights import LexicalWeights
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH

# A singleton is a phrase pair that occurs once.
# Minimum corpus size in source tokens -> maximum source length of the singletons to keep.
MAX_SINGLETON_LENGTH_BY_CORPUS_SIZE = {
    0: MAX_PHRASE_LENGTH,
    1_500_000: 3,
    5_000_000: 2,
    15_000_000: 1,
}
# The same, for compact models.
COMPACT_SINGLETON_LENGTH_BY_CORPUS_SIZE = {
    0: MAX_PHRASE_LENGTH,
    100_000: 3,
    200_000: 2,
    1_000_000: 1,
}
# Where singletons are pruned, a source phrase with this many occurrences loses them at any length.
_FREQUENT_PHRASE_COUNT = 200
_TOKENS_PER_SHARD, _MAX_SHARDS, _MAX_PARTITIONS = 30_000, 256, 1024
_BYTES_PER_TOKEN = 600  # peak memory while a shard or a partition is processed
_MAX_BUFFER_BYTES = 128 << 20  # each record is read once, so a file is nearly as fast as memory
_TARGET_HASH_SEED = 1 << 40  # makes the sum of a source hash and a target hash asymmetric

# `source` and `target` are phrase hashes; `inverse` and `direct` are log lexical weights.
_SCORED_OCCURRENCE = np.dtype(
    [
        *[("source", "i8"), ("target", "i8"), ("inverse", "f4"), ("direct", "f4")],
        *[("sentence", "i4"), *OCCURRENCE.descr],
    ]
)
# One per distinct pair: its target phrase's hash, its occurrence count and their mean weight.
_PAIR_SUMMARY = np.dtype([("target", "i8"), ("count", "i4"), ("weight", "f4")])


class SentenceProvenance(NamedTuple):
    """The weight and origin of each sentence pair, for training on several corpora."""

    weights: Array  # float32[sentences]
    # Feature name -> bool[sentences]. The feature's value is the weighted fraction of an entry's
    # occurrences that are in the selected sentences.
    feature_masks: Mapping[str, Array]


class PhrasePairCounts(NamedTuple):
    """The statistics of the distinct phrase pairs of one partition, after pruning.

    A phrase's totals are float32[4]: its weighted occurrence count, and the summed weights of its
    pairs that occur once, twice, and more often. Totals include the pruned pairs.
    """

    best_occurrences: Array  # _SCORED_OCCURRENCE: the occurrence with the highest lexical weights
    counts: Array  # int32
    weights: Array  # float32: the mean sentence weight of the occurrences
    orientation_counts: Array  # float32[pairs, 6], in the column order of PhraseTable.reordering
    provenance_fractions: Array  # float32[pairs, provenance features]
    source_totals: Array


class CorpusPhraseCounts(NamedTuple):
    """The phrase pair statistics of a whole corpus."""

    partitions: list[PhrasePairCounts]
    target_totals: list[Array]  # per partition, the totals of each pair's target phrase
    counts_of_counts: Array  # the pairs with counts 0 to 4, and 5 or more, before pruning
    total_weight: float  # of all distinct pairs, before pruning


@inlined
def _hash_phrase(words: Array, start: int, length: int, digest: int) -> int:
    for position in range(start, start + length):
        digest = extend_hash(digest, words[position])
    return digest


@kernel
def _partition_occurrences(
    occurrences: Array,
    shard: AlignedCorpus,
    lexical_sums: tuple[Array, Array],
    partition_ends: Array,
    out: Array,
) -> None:
    """Write `occurrences` to `out` as _SCORED_OCCURRENCE records, sorted by partition.

    `lexical_sums` holds the inverse and direct cumulative log weights. `partition_ends` has one
    zero per partition on entry, and each partition's end offset on return.
    """
    sources, targets, sentence = shard.source.words, shard.target.words, 0
    for pair in occurrences:
        source_hash = _hash_phrase(sources.values, pair.source_start, pair.source_length, 0)
        partition_ends[hash_to_slot(~source_hash >> 7, len(partition_ends))] += 1
    total = 0
    for partition in range(len(partition_ends)):
        partition_ends[partition], total = total, total + partition_ends[partition]
    for pair in occurrences:
        while pair.source_start >= sources.offsets[sentence + 1]:
            sentence += 1
        source_hash = _hash_phrase(sources.values, pair.source_start, pair.source_length, 0)
        partition = hash_to_slot(~source_hash >> 7, len(partition_ends))
        record = out[partition_ends[partition]]
        partition_ends[partition] += 1
        record.source, record.sentence = source_hash, sentence
        record.target = _hash_phrase(
            targets.values, pair.target_start, pair.target_length, _TARGET_HASH_SEED
        )
        record.source_start, record.source_length = pair.source_start, pair.source_length
        record.target_start, record.target_length = pair.target_start, pair.target_length
        record.backward, record.forward = pair.backward, pair.forward
        record.inverse = (
            lexical_sums[0][pair.source_start + pair.source_length]
            - lexical_sums[0][pair.source_start]
        )
        record.direct = (
            lexical_sums[1][pair.target_start + pair.target_length]
            - lexical_sums[1][pair.target_start]
        )


def _extract_shard(
    lexical_weights: LexicalWeights,
    max_length: int,
    partition_count: int,
    shard_and_starts: tuple[AlignedCorpus, list[int]],
) -> Ragged:
    """Return a shard's _SCORED_OCCURRENCE records, with one row per partition.

    The starts are the corpus indices of the shard's first sentence, source token and target token.
    """
    shard, starts = shard_and_starts
    occurrences = extract_phrase_pairs(shard, max_length)
    inverse, direct = lexical_weights.compute_cumulative_logs(shard)
    out = np.empty(len(occurrences), _SCORED_OCCURRENCE)
    offsets = np.zeros(partition_count + 1, np.int64)
    _partition_occurrences(occurrences, shard, (inverse, direct), offsets[1:], out)
    for field, start in zip(("sentence", "source_start", "target_start"), starts, strict=True):
        out[field] += start
    return Ragged(out, offsets)


@kernel
def _aggregate_occurrences(
    occurrences: Array,
    pair_ids: Array,
    sentence_weights: Array,
    best_indices: Array,
    summaries: Array,
    orientation_counts: Array,
) -> None:
    """Fill the last three arrays, which are indexed by pair id and are zeros on entry."""
    for index in range(len(occurrences)):
        occurrence, pair_id = occurrences[index], pair_ids[index]
        summary, best = summaries[pair_id], occurrences[best_indices[pair_id]]
        if (
            not summary["count"]
            or occurrence.inverse + occurrence.direct > best.inverse + best.direct
        ):
            best_indices[pair_id] = index
        summary["count"] += 1
        summary.target = occurrence.target
        weight = sentence_weights[occurrence.sentence]
        summary.weight += (weight - summary.weight) / summary["count"]
        orientation_counts[pair_id, occurrence.backward] += 1
        orientation_counts[pair_id, 3 + occurrence.forward] += 1


@kernel
def _add_phrase_totals(phrase_ids: Array, summaries: Array, totals: Array) -> None:
    for index in range(len(summaries)):
        summary = summaries[index]
        totals[phrase_ids[index], 0] += summary["count"] * summary.weight
        totals[phrase_ids[index], min(summary["count"], 3)] += summary.weight


def _compute_singleton_limits(
    sentence_lengths: Array, sentence_weights: Array, compact: bool
) -> Array:
    """Return uint8[sentences], the maximum source length of the singletons to keep from each.

    A sentence's limit depends on the number of tokens with an equal or higher weight.
    """
    _, weight_ranks = np.unique(-sentence_weights, return_inverse=True)
    token_counts = np.cumsum(np.bincount(weight_ranks, sentence_lengths))
    limits = (
        COMPACT_SINGLETON_LENGTH_BY_CORPUS_SIZE if compact else MAX_SINGLETON_LENGTH_BY_CORPUS_SIZE
    )
    tiers = np.searchsorted(list(limits), token_counts, "right") - 1
    max_lengths: Array = np.array(list(limits.values()), np.uint8)[tiers][weight_ranks]
    return max_lengths


def _count_partition(
    provenance: SentenceProvenance,
    sentence_lengths: Array,
    singleton_limits: Array,
    occurrences: Array,
) -> tuple[PhrasePairCounts, Array]:
    """Return the counts of a partition after pruning, and the _PAIR_SUMMARY of all its pairs.

    A pair that covers a whole source sentence is never pruned, and a source phrase within the
    singleton limit always keeps a translation.
    """
    keys, pair_ids = deduplicate_keys(occurrences["source"] + occurrences["target"])
    best_indices, summaries = np.zeros(len(keys), np.int32), np.zeros(len(keys), _PAIR_SUMMARY)
    orientation_counts = np.zeros((len(keys), 6), np.float32)
    _aggregate_occurrences(
        occurrences, pair_ids, provenance.weights, best_indices, summaries, orientation_counts
    )
    best = occurrences.take(best_indices)
    source_hashes, source_ids = deduplicate_keys(best["source"].copy())
    totals = np.zeros((len(source_hashes), 4))
    _add_phrase_totals(source_ids.astype(np.int64), summaries, totals)

    lengths, max_lengths = best["source_length"], singleton_limits[best["sentence"]]
    is_frequent = (totals[:, 0] >= _FREQUENT_PHRASE_COUNT) & totals[:, 2:].any(axis=1)
    keep_mask = (lengths <= max_lengths) & ~is_frequent[source_ids]
    keep_mask |= (summaries["count"] > 1) | (max_lengths == MAX_PHRASE_LENGTH)
    kept_ids = np.flatnonzero(keep_mask | (lengths == sentence_lengths[best["sentence"]]))
    counts, weights = summaries["count"][kept_ids], summaries["weight"][kept_ids]
    fractions = np.empty((len(kept_ids), len(provenance.feature_masks)), np.float32)
    for column, mask in zip(fractions.T, provenance.feature_masks.values(), strict=True):
        masked_weights = provenance.weights[occurrences["sentence"]] * mask[occurrences["sentence"]]
        column[:] = np.bincount(pair_ids, masked_weights)[kept_ids] / (counts * weights)
    source_totals = totals.astype(np.float32).take(source_ids[kept_ids], axis=0)
    orientation_counts = orientation_counts.take(kept_ids, axis=0)
    return PhrasePairCounts(
        best.take(kept_ids), counts, weights, orientation_counts, fractions, source_totals
    ), summaries


def _merge_partitions(
    partitions: list[PhrasePairCounts], summary_spill: SpillBuffer, executor: Executor
) -> CorpusPhraseCounts:
    """Return `partitions` with the statistics that span them, such as target phrase totals."""
    target_hashes, target_ids = deduplicate_keys(
        np.concatenate([partition.best_occurrences["target"] for partition in partitions])
    )
    target_index, totals = KeyIndex.from_keys(target_hashes), np.zeros((len(target_hashes) + 1, 4))
    counts_of_counts = np.zeros(6, np.int64)

    def look_up_targets(summaries: Array) -> tuple[Array, Array, Array]:
        histogram = np.bincount(np.minimum(summaries["count"], 5), minlength=6)
        return target_index.find(summaries["target"]), summaries.copy(), histogram

    for phrase_ids, summaries, histogram in executor.map(
        look_up_targets, map(summary_spill.read_chunk, range(len(partitions)))
    ):
        _add_phrase_totals(phrase_ids, summaries, totals)
        counts_of_counts += histogram
    total_weight, totals = float(totals[:, 1:].sum()), totals.astype(np.float32)
    ids_by_partition = np.split(
        target_ids, compute_offsets([len(partition.counts) for partition in partitions])[1:-1]
    )
    return CorpusPhraseCounts(
        partitions,
        [totals.take(ids, axis=0) for ids in ids_by_partition],
        counts_of_counts,
        total_weight,
    )


def count_phrase_pairs(
    corpus: AlignedCorpus,
    max_length: int,
    provenance: SentenceProvenance,
    executor: Executor,
    compact: bool = False,
) -> CorpusPhraseCounts:
    """Extract, count and prune the phrase pairs in `corpus` of up to `max_length` words."""
    lengths, token_count = corpus.source.words.lengths, len(corpus.source.words.values)
    shard_tokens = max(_TOKENS_PER_SHARD, token_count // _MAX_SHARDS)
    shard_ranges = split_into_shards(lengths, shard_tokens)
    partition_count = min(token_count // _TOKENS_PER_SHARD + 1, _MAX_PARTITIONS)
    lexical_weights = LexicalWeights.from_corpus(corpus, provenance.weights, shard_ranges, executor)
    side_offsets = corpus.source.words.offsets, corpus.target.words.offsets
    shards = (
        (corpus.slice(rows), [rows.start, *(int(offsets[rows.start]) for offsets in side_offsets)])
        for rows in shard_ranges
    )
    extract_shard = partial(_extract_shard, lexical_weights, max_length, partition_count)
    count_partition = partial(
        _count_partition,
        provenance,
        lengths,
        _compute_singleton_limits(lengths, provenance.weights, compact),
    )
    partitions, task_bytes = [], shard_tokens * _BYTES_PER_TOKEN
    buffer_bytes = min(executor.memory.buffer_bytes, _MAX_BUFFER_BYTES)
    with SpillBuffer(_PAIR_SUMMARY, buffer_bytes) as summary_spill:
        with SpillBuffer(_SCORED_OCCURRENCE, buffer_bytes) as occurrence_spill:
            shard_results = executor.map_distributed(extract_shard, shards, task_bytes)
            for occurrences in executor.progress.track(
                "Extracting phrases", shard_results, len(shard_ranges)
            ):
                occurrence_spill.add(occurrences)
            release_free_memory()
            partition_results = executor.map_distributed(
                count_partition, map(occurrence_spill.read_row, range(partition_count)), task_bytes
            )
            for pair_counts, summaries in executor.progress.track(
                "Building the phrase table", partition_results, partition_count
            ):
                partitions.append(pair_counts)
                summary_spill.add(Ragged(summaries, compute_offsets([len(summaries)])))
        release_free_memory()
        corpus_counts = _merge_partitions(partitions, summary_spill, executor)
    release_free_memory()
    return corpus_counts
