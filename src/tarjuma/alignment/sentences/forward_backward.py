"""Forward-backward over the segmentations of two documents into beads, and posterior decoding.

A bead joins a few sentences of each side, or leaves one sentence unmatched. Its score is its log
odds against leaving all its sentences unmatched. A gap is a run of unmatched sentences on one
side. Gap costs are affine: high to open and low to extend.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.sentences.search_band import SearchBand
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel

# Source and target sentence counts of each bead shape. Shapes 0 and 1 are the unmatched ones.
BEAD_SHAPES = np.array([(1, 0), (0, 1), *product((1, 2, 3), repeat=2), (1, 4), (4, 1)])
_MATCH_STATE = 2  # states 0 and 1 are source and target gaps, which emit shapes 0 and 1
# State transition log probabilities. The log probability of a bead's shape is added to them.
_TRANSITIONS = np.log([[0.9, 0.03, 0.07], [0.03, 0.9, 0.07], [0.002, 0.002, 0.996]])
_INITIAL_GAP_LOG_PROBABILITY = -2.0  # that a document starts with a gap
_NEGLIGIBLE_LOG_PROBABILITY = -16.0
_LEXICAL_WEIGHT = 0.45  # of each direction's lexical scores
_DEGREES_OF_FREEDOM = 6  # of Student's t distribution, which models length differences
_T_LOG_DENSITY_AT_ZERO = -0.9604


class DocumentSideScores(NamedTuple):
    """The terms that one side of a document, with n sentences, contributes to bead scores."""

    band: SearchBand  # with this side's sentences as rows
    lexical_scores: Array  # float32[nodes, k]: see compute_lexical_scores
    length_offsets: Array  # float[n + 1]: cumulative lengths, in a unit common to both sides
    span_scores: Array  # float[n + 1, k]: the score of merging the k + 1 sentences before a node
    ending_classes: Array  # int[n]: each sentence's class by final punctuation


class BeadScores(NamedTuple):
    """Everything that is needed to score the beads of one document."""

    source: DocumentSideScores
    target: DocumentSideScores
    shape_scores: Array  # float[BEAD_SHAPES]: log probabilities
    ending_scores: Array  # float[classes, classes]: log odds of a bead's two ending classes
    variance: float  # of the length difference, per unit of length


class BeadPath(NamedTuple):
    """A segmentation of one document into beads."""

    spans: Array  # int[beads, 2 sides, 2]: the start and stop sentence indices of each side
    posteriors: Array  # float[beads]
    log_odds: float  # summed over all segmentations


@inlined
def _add_log_probabilities(a: float, b: float) -> float:
    """Return log(exp(a) + exp(b))."""
    high, low = max(a, b), min(a, b)
    return high + np.log1p(np.exp(low - high)) if low > high + _NEGLIGIBLE_LOG_PROBABILITY else high


@inlined
def _get_start_node(band: SearchBand, i: int, j: int, shape: int) -> int:
    """Return the start node of the bead that ends at (i, j), or -1 if it leaves `band`."""
    row, column = i - BEAD_SHAPES[shape, 0], j - BEAD_SHAPES[shape, 1]
    if row < 0 or column < band.first_columns[i] or j > band.last_columns[row]:
        return -1
    node: int = band.row_offsets[row] + column
    return node


@inlined
def _score_bead(scores: BeadScores, i: int, j: int, shape: int) -> float:
    """Return the log odds of the bead with index `shape` in BEAD_SHAPES that ends at (i, j)."""
    source, target = scores.source, scores.target
    height, width = BEAD_SHAPES[shape, 0], BEAD_SHAPES[shape, 1]
    if shape < _MATCH_STATE:
        return float(scores.shape_scores[shape])
    lexical_score = 0.0
    for offset in range(width):
        lexical_score += source.lexical_scores[source.band.row_offsets[i] + j - offset, height - 1]
    for offset in range(height):
        lexical_score += target.lexical_scores[target.band.row_offsets[j] + i - offset, width - 1]
    source_length = source.length_offsets[i] - source.length_offsets[i - height]
    target_length = target.length_offsets[j] - target.length_offsets[j - width]
    variance = scores.variance * (source_length + target_length) / 2
    t_base = 1 + (source_length - target_length) ** 2 / (variance * _DEGREES_OF_FREEDOM)
    length_score = (
        _T_LOG_DENSITY_AT_ZERO - np.log(variance * t_base ** (_DEGREES_OF_FREEDOM + 1)) / 2
    )
    return float(
        scores.shape_scores[shape]
        + lexical_score * _LEXICAL_WEIGHT
        + length_score
        + source.span_scores[i, height - 1]
        + target.span_scores[j, width - 1]
        + scores.ending_scores[source.ending_classes[i - 1], target.ending_classes[j - 1]]
    )


@kernel
def _run_forward_pass(scores: BeadScores, incoming: Array, alpha: Array) -> None:
    """Fill alpha[node, state]: the log odds of all paths to `node` and the transition to `state`.

    `incoming` is float[3] scratch space.
    """
    band = scores.source.band
    for i in range(len(band.first_columns)):
        for j in range(band.first_columns[i], band.last_columns[i] + 1):
            incoming[:] = -np.inf
            if i + j == 0:
                alpha[0, :] = _INITIAL_GAP_LOG_PROBABILITY
                alpha[0, _MATCH_STATE] = 0
                continue
            for shape in range(len(BEAD_SHAPES)):
                start = _get_start_node(band, i, j, shape)
                if start >= 0:
                    score = alpha[start, _MATCH_STATE] + _score_bead(scores, i, j, shape)
                    incoming[_MATCH_STATE] = _add_log_probabilities(incoming[_MATCH_STATE], score)
                    if shape < _MATCH_STATE:
                        incoming[shape] = alpha[start, shape]
            for state in range(3):
                total = -np.inf
                for previous in range(3):
                    total = _add_log_probabilities(
                        total, incoming[previous] + _TRANSITIONS[previous, state]
                    )
                alpha[band.row_offsets[i] + j, state] = total


@kernel
def _run_backward_pass(
    scores: BeadScores,
    alpha: Array,
    beta: Array,
    gains: Array,
    best_shapes: Array,
    posteriors: Array,
) -> None:
    """Fill `beta`, and select the outgoing bead of each node with a non-negligible posterior.

    The selection maximizes gains[node], the expected number of sentences in correct beads from
    there on. best_shapes[node] and posteriors[node] describe the selected bead.
    """
    band, total = scores.source.band, alpha[-1, _MATCH_STATE]
    for i in range(len(band.first_columns) - 1, -1, -1):
        for j in range(band.last_columns[i], band.first_columns[i] - 1, -1):
            node = band.row_offsets[i] + j
            node_score = -np.inf
            for state in range(3):
                node_score = max(node_score, alpha[node, state] + beta[node, state])
            if node_score < total + _NEGLIGIBLE_LOG_PROBABILITY:
                continue
            for shape in range(len(BEAD_SHAPES)):
                start = _get_start_node(band, i, j, shape)
                if start < 0:
                    continue
                match_beta = gap_beta = -np.inf
                for state in range(3):
                    match_beta = _add_log_probabilities(
                        match_beta, _TRANSITIONS[_MATCH_STATE, state] + beta[node, state]
                    )
                score = match_beta + _score_bead(scores, i, j, shape)
                beta[start, _MATCH_STATE] = _add_log_probabilities(beta[start, _MATCH_STATE], score)
                posterior = np.exp(alpha[start, _MATCH_STATE] + score - total)
                if shape < _MATCH_STATE:
                    for state in range(3):
                        gap_beta = _add_log_probabilities(
                            gap_beta, _TRANSITIONS[shape, state] + beta[node, state]
                        )
                    beta[start, shape] = gap_beta
                    posterior += np.exp(alpha[start, shape] + gap_beta - total)
                gain = gains[node] + posterior * (BEAD_SHAPES[shape, 0] + BEAD_SHAPES[shape, 1])
                if gain > gains[start]:
                    gains[start], best_shapes[start], posteriors[start] = gain, shape, posterior


def find_best_bead_path(scores: BeadScores) -> BeadPath:
    """Return the path that, under `scores`, has the most sentences expected in correct beads."""
    band = scores.source.band
    alpha = np.empty((band.node_count, 3))
    _run_forward_pass(scores, np.empty(3), alpha)
    beta = np.full((band.node_count, 3), -np.inf)
    gains = np.full(band.node_count, -np.inf, np.float32)
    beta[-1, _MATCH_STATE] = gains[-1] = 0
    best_shapes = np.zeros(band.node_count, np.int8)
    posteriors = np.zeros(band.node_count, np.float32)
    _run_backward_pass(scores, alpha, beta, gains, best_shapes, posteriors)
    row_offsets, shapes, end = band.row_offsets.tolist(), BEAD_SHAPES.tolist(), band.node_count - 1
    corners, nodes, i, j = [(0, 0)], [], 0, 0
    while (node := row_offsets[i] + j) < end:
        height, width = shapes[best_shapes[node]]
        nodes.append(node)
        corners.append((i := i + height, j := j + width))
    spans = np.stack([corners[:-1], corners[1:]], axis=2)
    return BeadPath(spans, np.minimum(posteriors[nodes], 1), alpha[-1, _MATCH_STATE])
