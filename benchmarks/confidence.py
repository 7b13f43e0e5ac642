"""Correlation of sentence confidence with sentence-level chrF++."""

from collections.abc import Iterator

import numpy as np

import tarjuma
from benchmarks.context import Context, print_table
from benchmarks.learning import SCENARIOS, prepare_scenario
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines

_SCENARIO_BY_DIRECTION = {("en", "pa"): SCENARIOS[0], ("ur", "en"): SCENARIOS[2]}
_BUILTIN_DIRECTIONS = [("ur", "pa")]


def _compute_rank_correlation(x: np.ndarray, y: np.ndarray) -> float:
    return np.corrcoef(x.argsort().argsort(), y.argsort().argsort())[0, 1]


def _iter_rows(context: Context) -> Iterator[list[str]]:
    for source, target in [*_SCENARIO_BY_DIRECTION, *_BUILTIN_DIRECTIONS]:
        scenario = _SCENARIO_BY_DIRECTION.get((source, target))
        path = prepare_scenario(context, scenario)[0] if scenario else None
        translator = tarjuma.load(path, source=source, target=target)
        for name, prefix in context.get_test_sets(source, target).items():
            results = translator.explain(read_lines(f"{prefix}.{source}"), threads=context.threads)
            references = read_lines(f"{prefix}.{target}")
            statistics = compute_metric_statistics(
                "chrF++", [result.translation for result in results], [references]
            )
            chrf = np.array([statistics.score(slice(i, i + 1)) for i in range(len(results))])
            confidences = np.array([result.confidence for result in results])
            scores_per_word = np.array(
                [result.score / len(result.translation.split()) for result in results]
            )
            quartiles = np.array_split(confidences.argsort(), 4)
            yield [
                f"{source}-{target}{'' if path else ' built in'}, {name}",
                *(
                    f"{_compute_rank_correlation(predictor, chrf):.2f}"
                    for predictor in (confidences, scores_per_word)
                ),
                ", ".join(f"{chrf[indices].mean():.0f}" for indices in quartiles),
                f"{100 * confidences.mean():.0f} ({chrf.mean():.0f})",
            ]


def run_benchmark(context: Context) -> None:
    header = ["Spearman's ρ", "Of the score per word", "chrF++ by quarter", "Mean (real)"]
    print_table(["Model and test set", *header], _iter_rows(context))
