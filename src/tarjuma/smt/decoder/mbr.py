"""Minimum Bayes risk decoding (Kumar and Byrne 2004), with sentence BLEU as the gain."""

import numpy as np

from tarjuma.evaluation.metrics.ngram_matching import compute_ngram_statistics
from tarjuma.evaluation.metrics.ngram_overlap import WORD_ORDER, compute_bleu
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_group_maxima,
)
from tarjuma.smt.decoder.beam_search import Derivations

_POSTERIOR_SCALE = 0.5  # log posterior per language model nat


def compute_expected_gains(
    target_ids: Ragged, sentence_indices: Array, log_probabilities: Array
) -> Array:
    """Return each hypothesis' smoothed BLEU against all of its sentence, weighted by posterior.

    The arguments have one row per hypothesis, sorted by sentence. `log_probabilities` need not be
    normalized.
    """
    sentence_offsets = compute_offsets(np.bincount(sentence_indices))
    list_sizes = np.diff(sentence_offsets)[sentence_indices]
    references = np.repeat(np.arange(len(sentence_indices), dtype=np.int32), list_sizes)
    hypotheses = concatenate_ranges(sentence_offsets[sentence_indices], list_sizes)
    statistics = compute_ngram_statistics(
        target_ids.take(hypotheses), references, target_ids, WORD_ORDER
    )
    odds = np.exp(log_probabilities - log_probabilities[sentence_offsets[sentence_indices]])
    posteriors = odds / np.bincount(sentence_indices, odds)[sentence_indices]
    return np.bincount(hypotheses, compute_bleu(statistics, smoothing=1) * posteriors[references])


def select_mbr_hypotheses(
    derivations: Derivations, target_ids: Ragged, score_scale: float
) -> Derivations:
    """Return the one of `derivations` with the highest expected gain for each sentence.

    `target_ids` holds the words of each derivation, and `score_scale` is Decoder.score_scale.
    """
    gains = compute_expected_gains(
        target_ids,
        derivations.sentence_indices,
        derivations.scores * _POSTERIOR_SCALE / score_scale,
    )
    best = find_group_maxima(
        derivations.sentence_indices, gains, derivations.sentence_indices[-1] + 1
    )
    return derivations._replace(
        sentence_indices=derivations.sentence_indices[best],
        scores=derivations.scores[best],
        steps=derivations.steps.take(best),
    )
