"""Paired bootstrap resampling (Koehn 2004)."""

import numpy as np

from tarjuma.evaluation.metrics.corpus_metrics import MetricStatistics

_RESAMPLE_COUNT = 1000
_SEED = 0


def run_paired_bootstrap(
    system: MetricStatistics, baseline: MetricStatistics
) -> tuple[float, tuple[float, float], float]:
    """Compare `system` with `baseline`, whose statistics are for the same metric and segments.

    Return the score difference, its 95% interval, and the two-sided p-value of no difference.
    """
    rng, segment_count = np.random.default_rng(_SEED), len(system.rows)
    differences = np.empty(_RESAMPLE_COUNT)
    for index in range(_RESAMPLE_COUNT):
        sample_counts = np.bincount(
            rng.integers(segment_count, size=segment_count), minlength=segment_count
        )
        differences[index] = system.score_sums(sample_counts @ system.rows) - baseline.score_sums(
            sample_counts @ baseline.rows
        )
    observed_difference = system.score() - baseline.score()
    low, high = np.percentile(differences, [2.5, 97.5]).tolist()
    extreme_count = int(
        (np.abs(differences - differences.mean()) >= abs(observed_difference)).sum()
    )
    return observed_difference, (low, high), (extreme_count + 1) / (_RESAMPLE_COUNT + 1)
