"""The non-lexical model of beads: lengths, shapes and final punctuation.

It is estimated from the documents being aligned. Each estimate is smoothed with pseudo-counts.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.sentences.forward_backward import BEAD_SHAPES
from tarjuma.alignment.sentences.lexical_model import MAX_MERGED_SENTENCES
from tarjuma.runtime.arrays import Array, compute_offsets, concatenate_ranges
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.sentence_splitter import CLOSING_DELIMITERS, FULL_STOPS

_PUNCTUATION_CLASSES = {**dict.fromkeys(FULL_STOPS, 1), "?": 2, "!": 3, ":": 4, ";": 5, ",": 5}
_ENDING_CLASS_COUNT = 12  # punctuation classes 0 to 5, inside and at the end of a paragraph
_PRIOR_SHAPE_WEIGHTS = np.where(
    BEAD_SHAPES.min(axis=1) == 0, 0.02, 0.1 ** (BEAD_SHAPES.sum(axis=1) - 2.0)
)
_PRIOR_DEVIATION = 2.0  # of the length difference, per square root of length
_PRIOR_GAMMA_SHAPE = 2.5
_T_MEAN_DEVIATION = 0.918  # of Student's t distribution with 6 degrees of freedom
_SHAPE_PSEUDO_COUNT, _ENDING_PSEUDO_COUNT, _LENGTH_PSEUDO_COUNT = 20, 10, 5
_CHARACTER_PSEUDO_COUNT = 300


class SentenceLengths(NamedTuple):
    """The lengths and final punctuation of one language's sentences."""

    lengths: Array  # int64[sentences]: characters
    ending_classes: Array  # int64[sentences]: by final punctuation
    mean: float  # this and `gamma_shape` parameterize a gamma distribution of the lengths
    gamma_shape: float


class BeadPriors(NamedTuple):
    """The parameters of the non-lexical model."""

    length_ratio: float  # target characters per source character
    variance: float  # of the length difference, per unit of length
    shape_scores: Array  # float[BEAD_SHAPES]: log probabilities
    ending_scores: Array  # float[classes, classes]: log odds of a bead's two ending classes
    merge_scores: Array  # float[2 sides, classes]: log odds that an ending class is bead-internal


def measure_sentences(text: EncodedText, paragraph_ends: Array) -> SentenceLengths:
    """Return the lengths and ending classes of `text`, which must have no empty sentence.

    `paragraph_ends` is bool[sentences], true for the last sentence of a paragraph.
    """
    lengths = text.form_ids.map_values(
        np.array([len(form) + 1 for form in text.surface_forms])
    ).sum_rows()
    form_classes = np.array([_PUNCTUATION_CLASSES.get(key, 0) for key in text.normalized_forms])
    is_closer = np.array([key in CLOSING_DELIMITERS for key in text.normalized_forms])
    last_tokens = text.form_ids.offsets[1:] - 1
    last_tokens -= is_closer[text.form_ids.values[last_tokens]] & (text.form_ids.lengths > 1)
    endings = (
        form_classes[text.form_ids.values[last_tokens]] + _ENDING_CLASS_COUNT // 2 * paragraph_ends
    )
    mean = lengths.mean()
    squared_error = ((lengths / mean - 1) ** 2).sum() + _LENGTH_PSEUDO_COUNT / _PRIOR_GAMMA_SHAPE
    return SentenceLengths(
        lengths, endings, mean, (len(lengths) + _LENGTH_PSEUDO_COUNT) / squared_error
    )


def _estimate_shape_scores(shapes: Array, weights: Array) -> Array:
    """An unmatched sentence counts only if it is isolated: the transitions model longer gaps."""
    is_matched = np.r_[True, shapes.min(axis=1) > 0, True]
    weights = weights * (is_matched[1:-1] | (is_matched[:-2] & is_matched[2:]))
    counts = weights @ (shapes[:, None] == BEAD_SHAPES).all(axis=2)
    counts += _SHAPE_PSEUDO_COUNT * _PRIOR_SHAPE_WEIGHTS / _PRIOR_SHAPE_WEIGHTS.sum()
    scores: Array = np.log(counts / counts.sum())
    return scores


def _estimate_length_parameters(
    sides: Sequence[SentenceLengths], spans: Array, weights: Array, ratio: float
) -> tuple[float, float]:
    """Return the `length_ratio` and `variance` of BeadPriors. `ratio` is the prior of the first."""
    source_lengths, target_lengths = (
        np.diff(compute_offsets(sides[side].lengths)[spans[:, side]])[:, 0] for side in range(2)
    )
    pseudo_count = _CHARACTER_PSEUDO_COUNT
    ratio = (target_lengths @ weights + pseudo_count * ratio) / (
        source_lengths @ weights + pseudo_count
    )
    source_lengths, target_lengths = source_lengths * ratio**0.5, target_lengths / ratio**0.5
    deviation_sum = (
        np.abs(source_lengths - target_lengths)
        / np.sqrt((source_lengths + target_lengths) / 2)
        @ weights
    )
    mean_deviation = (deviation_sum + _LENGTH_PSEUDO_COUNT * _PRIOR_DEVIATION) / (
        weights.sum() + _LENGTH_PSEUDO_COUNT
    )
    return ratio, (mean_deviation / _T_MEAN_DEVIATION) ** 2


def _estimate_punctuation_scores(
    sides: Sequence[SentenceLengths], spans: Array, weights: Array
) -> tuple[Array, Array]:
    """Return the `ending_scores` and `merge_scores` of BeadPriors."""
    marginals = np.array(
        [np.bincount(side.ending_classes, minlength=_ENDING_CLASS_COUNT) + 0.1 for side in sides]
    )
    marginals /= marginals.sum(axis=1, keepdims=True)
    independent_joint = np.outer(*marginals)
    prior = independent_joint + np.diag(marginals.min(axis=0))
    ending_counts = _ENDING_PSEUDO_COUNT * prior / prior.sum()
    merge_counts = np.zeros((2, _ENDING_CLASS_COUNT))
    np.add.at(
        ending_counts,
        tuple(sides[index].ending_classes[spans[:, index, 1] - 1] for index in range(2)),
        weights,
    )
    for side_index, side in enumerate(sides):
        starts, ends = spans[:, side_index].T
        internal_classes = side.ending_classes[concatenate_ranges(starts, ends - starts - 1)]
        merge_counts[side_index] = np.bincount(
            internal_classes, np.repeat(weights, ends - starts - 1), _ENDING_CLASS_COUNT
        )
    return (
        np.log((ending_counts + 0.5) / (independent_joint * ending_counts.sum() + 0.5)),
        np.log((merge_counts + 1) / (marginals * merge_counts.sum(axis=1, keepdims=True) + 1)),
    )


def estimate_bead_priors(
    sides: Sequence[SentenceLengths], spans: Array, weights: Array, length_ratio: float
) -> BeadPriors:
    """Return the parameters estimated from a path's `spans`, which may be empty.

    `weights` is float[beads], and `length_ratio` is the prior of the length ratio.
    """
    shapes = spans[:, :, 1] - spans[:, :, 0]
    is_matched = shapes.min(axis=1) > 0
    matched_beads = sides, spans[is_matched], weights[is_matched]
    return BeadPriors(
        *_estimate_length_parameters(*matched_beads, length_ratio),
        _estimate_shape_scores(shapes, weights),
        *_estimate_punctuation_scores(*matched_beads),
    )


def initialize_bead_priors(source: SentenceLengths, target: SentenceLengths) -> list[BeadPriors]:
    """Return initial parameters for the ratio of mean sentence lengths and that of total lengths.

    The second is omitted if the two ratios of `target` to `source` nearly agree.
    """
    ratios = [target.mean / source.mean, target.lengths.sum() / source.lengths.sum()]
    if abs(math.log(ratios[0] / ratios[1])) < 0.05:
        ratios.pop()
    return [
        estimate_bead_priors((source, target), np.zeros((0, 2, 2), int), np.zeros(0), ratio)
        for ratio in ratios
    ]


def compute_span_scores(
    side: SentenceLengths, rows: range, scale: float, merge_scores: Array
) -> tuple[Array, Array]:
    """Return the `length_offsets` and `span_scores` of DocumentSideScores for sentences `rows`.

    Lengths are multiplied by `scale`. Each side subtracts half the log density of a span's length
    under its gamma distribution, which turns the length score into log odds.
    """
    offsets = compute_offsets(side.lengths[rows.start : rows.stop]) * scale
    merge_sums = np.r_[0, 0, np.cumsum(merge_scores[side.ending_classes[rows.start : rows.stop]])]
    scores = np.zeros((len(offsets), MAX_MERGED_SENTENCES))
    rate = side.gamma_shape / (side.mean * scale)
    for count in range(1, MAX_MERGED_SENTENCES + 1):
        lengths, shape = (offsets[count:] - offsets[:-count]) * rate, count * side.gamma_shape
        log_density = (shape - 1) * np.log(lengths) - lengths - math.lgamma(shape) + math.log(rate)
        scores[count:, count - 1] = merge_sums[count:-1] - merge_sums[1:-count] - log_density / 2
    return offsets, scores
