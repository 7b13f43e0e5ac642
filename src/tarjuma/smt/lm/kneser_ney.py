"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998; Heafield et al. 2013)."""

from collections.abc import Mapping

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.smt.lm.counting import (
    CountCutoff,
    NgramCounts,
    add_sentence_boundaries,
    count_all_ngrams,
    count_pruned_ngrams,
)
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.lm.sorted_ngrams import SortedNgrams
from tarjuma.text.vocabulary import UNKNOWN_ID

FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])
# Minimum corpus size in tokens -> minimum count of an n-gram of three or more words.
MIN_COUNT_BY_CORPUS_SIZE = {0: 1, 4_000_000: 2, 100_000_000: 3}
# For compact models: minimum corpus size in tokens -> count cutoff.
COMPACT_CUTOFF_BY_CORPUS_SIZE = {
    0: CountCutoff(),
    100_000: CountCutoff(min_count=2, min_length=4),
    1_000_000: CountCutoff(min_count=2, min_length=3),
    20_000_000: CountCutoff(min_count=3, min_length=3),
}
_MAX_UNPARTITIONED_TOKENS = 5_000_000


def estimate_discounts(counts_of_counts: Array) -> Array | None:
    """Return float64[4], the discounts for counts of 0, 1, 2, and 3 or more.

    Return None if `counts_of_counts`, which starts at count 0, is too sparse to estimate them.
    """
    counts_of_counts = counts_of_counts[1:5]
    if not counts_of_counts[:3].all():
        return None
    ratio = counts_of_counts[0] / (counts_of_counts[0] + 2 * counts_of_counts[1])
    counts = np.arange(1, 4)
    discounts = counts - (counts + 1) * ratio * counts_of_counts[1:] / counts_of_counts[:3]
    return np.array([0.0, *discounts]) if (discounts > 0).all() else None


@kernel
def _interpolate_level(
    model: SortedNgrams, start: int, stop: int, counts: NgramCounts, discounts: Array
) -> None:
    """Set the probabilities of the nodes [start, stop) and their contexts' back-off weights.

    The nodes have one length. The values are linear; the caller takes logs after the last level.
    """
    probabilities = model.log_probabilities
    while start < stop:
        context, end = model.keys[start] >> 32, start
        total = backoff_mass = float(counts.pruned_counts[context])
        while end < stop and model.keys[end] >> 32 == context:
            discount = discounts[min(counts.adjusted_counts[end], 3)]
            probabilities[end] = counts.adjusted_counts[end] - discount
            total += counts.adjusted_counts[end]
            backoff_mass += discount
            end += 1
        model.backoffs[context] = backoff_mass / total
        for node in range(start, end):
            lower_order = probabilities[model.suffixes[node]]
            probabilities[node] = (probabilities[node] + backoff_mass * lower_order) / total
        start = end


def estimate_ngrams(
    sentences: Ragged,
    order: int,
    min_count: int = 1,
    executor: Executor | None = None,
    min_pruned_length: int = 3,
) -> tuple[SortedNgrams, list[int]]:
    """Return the model of non-empty `sentences`, and the orders that used FALLBACK_DISCOUNTS.

    N-grams of at least `min_pruned_length` words that occur fewer than `min_count` times are
    pruned, and their probability mass goes to the lower orders.
    """
    text = add_sentence_boundaries(sentences)
    if order > 1 and (min_count > 1 or len(text.values) > _MAX_UNPARTITIONED_TOKENS):
        cutoff = CountCutoff(min_count, min_pruned_length)
        counts = count_pruned_ngrams(text.values, order, cutoff, executor or Executor(1))
    else:
        counts = count_all_ngrams(text, order)
    keys, starts, suffixes = counts[:3]
    model = SortedNgrams(keys, starts, suffixes, np.empty(len(keys)), np.ones(starts[order]))
    observed_words = keys[starts[1] : starts[2]]
    model.log_probabilities[0] = 1 / (len(observed_words) - 1 + (UNKNOWN_ID not in observed_words))
    fallback_orders = []
    for length, counts_of_counts in enumerate(counts.counts_of_counts, 1):
        if not counts_of_counts.any():
            break
        if (discounts := estimate_discounts(counts_of_counts)) is None:
            discounts = FALLBACK_DISCOUNTS
            fallback_orders.append(length)
        _interpolate_level(model, starts[length], starts[length + 1], counts, discounts)
    for values in (model.log_probabilities, model.backoffs):
        np.log(values, out=values)
    return model, fallback_orders


def _select_tier[Value](value_by_corpus_size: Mapping[int, Value], token_count: int) -> Value:
    return value_by_corpus_size[max(size for size in value_by_corpus_size if size <= token_count)]


def estimate_kneser_ney(
    sentences: Ragged,
    vocabulary_size: int,
    order: int,
    executor: Executor | None = None,
    compact: bool = False,
) -> tuple[NgramModel, list[int]]:
    """Return the results of `estimate_ngrams`, with the model converted for scoring.

    With `compact`, it is pruned according to COMPACT_CUTOFF_BY_CORPUS_SIZE, and quantized.
    Otherwise, with an `executor`, it is pruned according to MIN_COUNT_BY_CORPUS_SIZE.
    """
    token_count = len(sentences.values)
    if compact:
        cutoff = _select_tier(COMPACT_CUTOFF_BY_CORPUS_SIZE, token_count)
    else:
        cutoff = CountCutoff(_select_tier(MIN_COUNT_BY_CORPUS_SIZE, token_count if executor else 0))
    ngrams, fallback_orders = estimate_ngrams(
        sentences, order, cutoff.min_count, executor, cutoff.min_length
    )
    if executor:
        executor.progress.report("Building the language model", 1, 2)
    convert = ngrams.to_compact_model if compact else ngrams.to_model
    return convert(vocabulary_size), fallback_orders
