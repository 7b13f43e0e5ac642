"""The only module that uses sacreBLEU, whose tokenization and scoring of statistics are private.

All metrics are case-insensitive.
"""

from collections.abc import Sequence
from typing import Any

lazy from sacrebleu.metrics import BLEU, CHRF, TER


class SacreBleuMetric:
    """A wrapper of `metric`, an instance of a sacreBLEU metric."""

    def __init__(self, metric: Any) -> None:
        self._metric = metric

    def tokenize(self, line: str) -> list[str]:
        """Return the lowercased words of `line` that the metric counts."""
        words: list[str] = self._metric._preprocess_segment(line).split()
        return words

    def score_statistics(self, sums: Sequence[float]) -> float:
        """Return the score of segment statistics summed to `sums`, in sacreBLEU's layout."""
        # sacreBLEU's significance tests call the same method.
        return float(self._metric._compute_score_from_stats(sums).score)

    def get_signature(self, reference_count: int) -> str:
        """Return sacreBLEU's signature for a test set with `reference_count` references."""
        self._metric.num_refs = reference_count
        return str(self._metric.get_signature())


class _ChrfMetric(SacreBleuMetric):
    def tokenize(self, line: str) -> list[str]:
        # Despite its name, the method splits punctuation from words and removes nothing.
        words: list[str] = self._metric._remove_punctuation(line.lower())
        return words


def create_bleu_metric() -> SacreBleuMetric:
    """Return BLEU with the international tokenizer."""
    return SacreBleuMetric(BLEU(tokenize="intl", lowercase=True))


def create_chrf_metric(word_order: int) -> SacreBleuMetric:
    """Return chrF with word n-grams up to `word_order`."""
    return _ChrfMetric(CHRF(word_order=word_order, lowercase=True))


def create_ter_metric() -> SacreBleuMetric:
    """Return TER with sacreBLEU's default settings."""
    return SacreBleuMetric(TER())
