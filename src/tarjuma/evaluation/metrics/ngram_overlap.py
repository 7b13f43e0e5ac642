"""BLEU and chrF++ on sequences of word ids, fast enough for n-best lists.

Tuning optimizes these. The reported scores, in `corpus_metrics`, use sacreBLEU's tokens instead.
"""

import numpy as np

from tarjuma.evaluation.metrics.ngram_matching import compute_ngram_statistics
from tarjuma.runtime.arrays import Array, Ragged

WORD_ORDER, CHARACTER_ORDER = 4, 6
# Word unigrams and bigrams, and all character orders.
_CHRF_COLUMNS = [0, 1, *range(WORD_ORDER, WORD_ORDER + CHARACTER_ORDER)]
_MATCHES, _HYPOTHESIS, _REFERENCE = range(3)


def compute_overlap_statistics(
    hypotheses: Ragged, reference_indices: Array, references: Ragged, word_characters: Ragged
) -> Array:
    """Return float32[hypotheses, 3, 10]: clipped matches, hypothesis n-grams and reference
    n-grams, for each word order and then each character order.

    `reference_indices` is int32[hypotheses]: the row of `references` for each hypothesis.
    `word_characters` holds the code points of each word id.
    """
    word_statistics = compute_ngram_statistics(
        hypotheses, reference_indices, references, WORD_ORDER
    )
    character_statistics = compute_ngram_statistics(
        hypotheses.expand_values(word_characters),
        reference_indices,
        references.expand_values(word_characters),
        CHARACTER_ORDER,
    )
    return np.concatenate([word_statistics, character_statistics], axis=2)


def compute_bleu(sums: Array, smoothing: float = 0.0) -> Array:
    """Return BLEU (Papineni et al. 2002), from 0 to 100, of summed statistics [..., 3, 10].

    `smoothing` is added to every count. Only the word columns of `sums` are read.
    """
    counts = sums[..., :WORD_ORDER] + max(smoothing, 1e-9)
    log_precision = np.log(counts[..., _MATCHES, :] / counts[..., _HYPOTHESIS, :]).mean(axis=-1)
    log_brevity = np.minimum(1 - counts[..., _REFERENCE, 0] / counts[..., _HYPOTHESIS, 0], 0)
    score: Array = 100 * np.exp(log_precision + log_brevity)
    return score


def compute_chrf(sums: Array) -> Array:
    """Return chrF++ (Popović 2017), from 0 to 100, of summed statistics [..., 3, 10]."""
    counts = sums[..., _CHRF_COLUMNS] + 1e-9
    precision = (counts[..., _MATCHES, :] / counts[..., _HYPOTHESIS, :]).mean(axis=-1)
    recall = (counts[..., _MATCHES, :] / counts[..., _REFERENCE, :]).mean(axis=-1)
    score: Array = 100 * 5 * precision * recall / (4 * precision + recall)
    return score
