"""The adapter's use of sacreBLEU's private API, compared with the public API."""

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from tarjuma.evaluation.metrics.sacrebleu_adapter import (
    create_bleu_metric,
    create_chrf_metric,
    create_ter_metric,
)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (create_bleu_metric(), ["pay", "(", "now", ")", "1.5", "घर", "।"]),
        (create_chrf_metric(2), ["pay", "(now", ")", "1.5", "घर।"]),
        (create_ter_metric(), ["pay", "(now)", "1.5", "घर।"]),
    ],
)
def test_tokenize_lowercases_and_splits_as_the_metric_does(metric, expected):
    assert metric.tokenize("Pay (NOW)  1.5 घर।") == expected


@pytest.mark.parametrize(
    ("metric", "oracle", "sums"),
    [
        (
            create_bleu_metric(),
            BLEU(tokenize="intl", lowercase=True),
            [5, 6, 4, 3, 2, 1, 5, 4, 3, 2],
        ),
        (
            create_chrf_metric(2),
            CHRF(word_order=2, lowercase=True),
            [5, 6, 4, 4, 5, 3, 3, 4, 2, 2, 3, 1, 1, 2, 0, 0, 1, 0, 5, 6, 4, 4, 5, 3],
        ),
        (create_ter_metric(), TER(), [2, 6]),
    ],
)
def test_score_and_signature_match_the_public_api(metric, oracle, sums):
    """`sums` holds the statistics of the one segment below."""
    expected = oracle.corpus_score(["a b c d x"], [["a b c d e f"]] * 2).score
    assert metric.score_statistics(sums) == expected
    assert metric.get_signature(2) == str(oracle.get_signature())
