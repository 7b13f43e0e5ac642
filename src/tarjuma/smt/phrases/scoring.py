"""Scoring counted phrase pairs and building the phrase table."""

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets, pack_pair_keys
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.lm.kneser_ney import FALLBACK_DISCOUNTS, estimate_discounts
from tarjuma.smt.lm.trie import build_span_trie
from tarjuma.smt.phrases.counting import (
    CorpusPhraseCounts,
    PhrasePairCounts,
    SentenceProvenance,
    count_phrase_pairs,
)
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH, PHRASE_FEATURES, PhraseTable

_ORIENTATION_SMOOTHING = 0.5  # added to each count, as in Moses
_TOKENS_PER_SHARD = 200_000
_WORD_ID_BITS = 27


def _compute_phrase_log_probabilities(
    pairs: PhrasePairCounts,
    condition_totals: Array,
    outcome_totals: Array,
    corpus_counts: CorpusPhraseCounts,
) -> Array:
    """Return log p(outcome | condition) of `pairs`, Kneser-Ney smoothed (Foster et al. 2006)."""
    discounts = estimate_discounts(corpus_counts.counts_of_counts)
    discounts = (FALLBACK_DISCOUNTS if discounts is None else discounts).astype(np.float32)
    mass = (outcome_totals[:, 1] + outcome_totals[:, 2] + outcome_totals[:, 3]) / max(
        corpus_counts.total_weight, 1
    )
    mass *= sum(condition_totals[:, count] * discounts[count] for count in (1, 2, 3))
    mass += (pairs.counts - discounts.take(pairs.counts, mode="clip")) * pairs.weights
    logs: Array = np.log(mass / condition_totals[:, 0])
    return logs


def _compute_orientation_log_probabilities(counts: Array) -> Array:
    probabilities = counts + np.float32(_ORIENTATION_SMOOTHING)
    probabilities /= (probabilities[:, 0] + probabilities[:, 1] + probabilities[:, 2])[:, None]
    logs: Array = np.log(probabilities, out=probabilities)
    return logs


def compute_reordering_scores(occurrences: Array, entry_ids: Array, entry_count: int) -> Array:
    """Return float32[entry_count, 6], the smoothed log probabilities of the orientations.

    `occurrences` holds OCCURRENCE records, and `entry_ids` the entry that each belongs to.
    """
    counts = np.zeros((entry_count, 6), np.float32)
    for first_column, direction in ((0, "backward"), (3, "forward")):
        np.add.at(
            counts.ravel(), entry_ids * 6 + (occurrences[direction] + first_column), np.float32(1)
        )
    return _compute_orientation_log_probabilities(counts)


def _collect_target_phrases(
    corpus: AlignedCorpus, spans: list[Array], executor: Executor
) -> tuple[Ragged, Array]:
    """Return the words of the target phrases in `spans`, and their PhraseTable.links masks.

    `spans` holds three arrays: target starts, target lengths and source starts.
    """
    sources = corpus.source.words

    def compute_shard_masks(rows: range) -> tuple[Array, Array]:
        first_sources, masks = corpus.slice(rows).compute_link_masks()
        return (
            ((first_sources + sources.offsets[rows.start]) % MAX_PHRASE_LENGTH).astype(np.uint8),
            masks,
        )

    results = executor.map(
        compute_shard_masks, split_into_shards(sources.lengths, _TOKENS_PER_SHARD)
    )
    first_sources, masks = map(np.concatenate, zip(*results, strict=True))
    phrases = Ragged(np.empty(spans[1].sum(dtype=np.int64), np.int32), compute_offsets(spans[1]))
    links = np.empty(len(phrases.values), np.uint16)
    _copy_phrases(
        spans[0], spans[2], corpus.target.words.values, first_sources, masks, phrases, links
    )
    return phrases, links


@kernel
def _copy_phrases(
    target_starts: Array,
    source_starts: Array,
    target_words: Array,
    first_sources: Array,
    masks: Array,
    out: Ragged,
    links: Array,
) -> None:
    """Fill `out.values`, and `links` with `masks` made relative to each source phrase's start."""
    for entry in range(len(target_starts)):
        for index in range(out.offsets[entry], out.offsets[entry + 1]):
            token = target_starts[entry] + index - out.offsets[entry]
            out.values[index] = target_words[token]
            links[index] = (
                masks[token] << (first_sources[token] - source_starts[entry]) % MAX_PHRASE_LENGTH
            )


def _score_pairs(
    corpus_counts: CorpusPhraseCounts, entry_ids: Array, executor: Executor
) -> list[Array]:
    """Return the table's `features`, `reordering` and `counts`; pair i is in row `entry_ids[i]`."""
    widths = len(PHRASE_FEATURES) + corpus_counts.partitions[0].provenance_fractions.shape[1], 6, 2
    matrices = [np.empty((len(entry_ids), width), np.float32) for width in widths]
    starts = compute_offsets([len(pairs.counts) for pairs in corpus_counts.partitions])

    def score_partition(index: int) -> None:
        pairs, target_totals = corpus_counts.partitions[index], corpus_counts.target_totals[index]
        rows, source_totals = entry_ids[starts[index] : starts[index + 1]], pairs.source_totals
        inverse = (
            _compute_phrase_log_probabilities(pairs, target_totals, source_totals, corpus_counts),
            pairs.best_occurrences["inverse"],
        )
        direct = (
            _compute_phrase_log_probabilities(pairs, source_totals, target_totals, corpus_counts),
            pairs.best_occurrences["direct"],
        )
        matrices[0][rows] = np.column_stack([*inverse, *direct, pairs.provenance_fractions])
        matrices[1][rows] = _compute_orientation_log_probabilities(pairs.orientation_counts)
        matrices[2][rows] = np.column_stack([pairs.counts * pairs.weights, target_totals[:, 0]])

    list(executor.map(score_partition, range(len(corpus_counts.partitions))))
    return matrices


def build_phrase_table(
    corpus: AlignedCorpus,
    max_length: int,
    executor: Executor,
    provenance: SentenceProvenance | None = None,
    compact: bool = False,
) -> PhraseTable:
    """Return the table of the phrase pairs in `corpus` of up to `max_length` words.

    Without `provenance`, every sentence has weight 1. The entries of a source phrase are ordered
    by target length and first target word. `compact` prunes more singletons.
    """
    provenance = provenance or SentenceProvenance(np.ones(corpus.links.row_count, np.float32), {})
    corpus_counts = count_phrase_pairs(corpus, max_length, provenance, executor, compact)
    fields = "target_start", "target_length", "source_start", "source_length"
    spans = [
        np.concatenate([pairs.best_occurrences[field] for pairs in corpus_counts.partitions])
        for field in fields
    ]
    source_keys, nodes = build_span_trie(corpus.source.words.values, spans[2], spans[3], max_length)
    sort_keys = (spans[1].astype(np.int32) - 1) << _WORD_ID_BITS
    sort_keys = sort_keys | corpus.target.words.values[spans[0]]
    order = np.argsort(pack_pair_keys(nodes, sort_keys), kind="stable")
    ranking, entry_ids = np.arange(len(order), dtype=np.int32), np.empty(len(order), np.int32)
    entry_ids[order] = ranking
    features, reordering, counts = _score_pairs(corpus_counts, entry_ids, executor)
    del corpus_counts
    targets, links = _collect_target_phrases(corpus, [span[order] for span in spans[:3]], executor)
    return PhraseTable(
        source_keys=source_keys,
        entry_offsets=compute_offsets(np.bincount(nodes, minlength=len(source_keys) + 1)),
        ranking=ranking,
        word_offsets=targets.offsets,
        words=targets.values,
        links=links,
        features=features,
        feature_names=(*PHRASE_FEATURES, *provenance.feature_masks),
        reordering=reordering,
        counts=counts,
    )
