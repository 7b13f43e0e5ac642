"""k-best batch MIRA (Cherry and Foster 2012), for any metric of summed sufficient statistics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.jit.vectors import compute_dot_product

type Objective = Callable[[Array], Array]
"""Maps summed statistics [..., statistics] to scores [...]; higher is better."""

_MAX_STEP_SIZE = 0.0005  # C in the paper
_MAX_FEATURE_SCALE = 8
_EPOCH_COUNT = 10
_GAIN_SCALE = 0.25  # model score per point of a sentence's metric score


class CandidatePool(NamedTuple):
    """Accumulated n-best candidates, sorted by sentence."""

    sentence_indices: Array  # int32[candidates]
    features: Array  # float32[candidates, features]
    statistics: Array  # float32[candidates, statistics]


@kernel
def _write_dot_products(rows: Array, vector: Array, products: Array) -> None:
    for row in range(len(rows)):
        products[row] = compute_dot_product(rows[row], vector)


def compute_dot_products(rows: Array, vector: Array) -> Array:
    """Return `rows @ vector` in float32. Unlike BLAS, it is bit-identical for any thread count."""
    products = np.empty(len(rows), np.float32)
    _write_dot_products(rows, vector.astype(np.float32), products)
    return products


@kernel
def _run_epoch(
    features: Array, gains: Array, offsets: Array, order: Array, weights: Array, weight_sums: Array
) -> None:
    """Update `weights` from the fear towards the hope candidate of each sentence in `order`.

    Add `weights` to `weight_sums` after every update. `offsets` delimits each sentence's rows.
    """
    for sentence in order:
        hope = fear = offsets[sentence]
        hope_score = fear_score = -np.inf
        for candidate in range(offsets[sentence], offsets[sentence + 1]):
            score = float(compute_dot_product(features[candidate], weights))
            if score + gains[candidate] > hope_score:
                hope, hope_score = candidate, score + gains[candidate]
            if score - gains[candidate] > fear_score:
                fear, fear_score = candidate, score - gains[candidate]
        loss, squared_norm = gains[hope] - gains[fear], 1e-9
        for feature in range(len(weights)):
            difference = features[hope, feature] - features[fear, feature]
            loss -= weights[feature] * difference
            squared_norm += difference * difference
        step_size = min(_MAX_STEP_SIZE, max(loss, 0.0) / squared_norm)
        for feature in range(len(weights)):
            weights[feature] += step_size * (features[hope, feature] - features[fear, feature])
            weight_sums[feature] += weights[feature]


@kernel
def _add_best_statistics(pool: CandidatePool, offsets: Array, weights: Array, sums: Array) -> None:
    """Add the statistics of each sentence's best candidate under `weights` to `sums`."""
    for sentence in range(len(offsets) - 1):
        best, best_score = offsets[sentence], -np.inf
        for candidate in range(offsets[sentence], offsets[sentence + 1]):
            score = float(compute_dot_product(pool.features[candidate], weights))
            if score > best_score:
                best, best_score = candidate, score
        for column in range(len(sums)):
            sums[column] += pool.statistics[best, column]


def _compute_feature_scales(pool: CandidatePool) -> Array:
    """Return per-feature factors that speed up learning of features with low n-best variance."""
    stride = 1 + len(pool.sentence_indices) // 20_000
    rows = np.flatnonzero(np.diff(pool.sentence_indices) == 0)[::stride]
    differences = pool.features[rows + 1] - pool.features[rows]
    deviations = np.sqrt((differences**2).sum(axis=0) / max(len(rows), 1))
    scales: Array = np.clip(1 / (deviations + 1e-9), 1, _MAX_FEATURE_SCALE).astype(np.float32)
    return scales


def optimize_weights(
    pool: CandidatePool, weights: Array, objective: Objective, rng: np.random.Generator
) -> Array:
    """Return the averaged weights of the epoch whose 1-best candidates maximize `objective`.

    Training starts from `weights`, and `rng` shuffles the sentences of `pool`. A candidate's gain
    is its first-order effect on the corpus score, linearized at the current 1-best candidates.
    This replaces the paper's decaying background corpus.
    """
    offsets = compute_offsets(np.bincount(pool.sentence_indices))
    sentence_count, statistic_count = len(offsets) - 1, pool.statistics.shape[1]
    scales = _compute_feature_scales(pool)
    pool, weights = pool._replace(features=pool.features * scales), weights / scales

    def sum_best_statistics(weights: Array) -> Array:
        sums = np.zeros(statistic_count)
        _add_best_statistics(pool, offsets, weights.astype(np.float32), sums)
        return sums

    current_weights, weight_sums = weights.astype(np.float32), np.zeros(len(weights))
    sums, best_weights, best_score = sum_best_statistics(weights), weights, -np.inf
    for epoch in range(1, _EPOCH_COUNT + 1):
        deltas = np.diag(0.01 * sums + 0.01)  # for central differences
        gradient = (objective(sums + deltas) - objective(sums - deltas)) / (2 * deltas.diagonal())
        gains = compute_dot_products(pool.statistics, gradient * sentence_count * _GAIN_SCALE)
        order = rng.permutation(sentence_count)
        _run_epoch(pool.features, gains, offsets, order, current_weights, weight_sums)
        averaged_weights = weight_sums / (epoch * sentence_count)
        sums = sum_best_statistics(averaged_weights)
        if (score := float(objective(sums))) > best_score:
            best_weights, best_score = averaged_weights, score
    tuned_weights: Array = best_weights * scales
    return tuned_weights
