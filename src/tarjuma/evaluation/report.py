"""The result types of `evaluate`. Their field names are JSON keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tarjuma.runtime.errors import format_count

_MAX_OOV_WORDS_SHOWN = 20


@dataclass(frozen=True)
class EvaluationRow:
    """The scores of one system on one domain."""

    system: str
    domain: str  # "all" for the whole test set
    segments: int  # the segment count
    scores: Mapping[str, float]  # by metric name
    unknown_tokens: int | None  # the OOV token count; None for a file of hypotheses


@dataclass(frozen=True)
class SystemComparison:
    """A paired bootstrap test of `system` against `baseline`, the first system."""

    system: str
    baseline: str
    metric: str
    difference: float  # the score of `system` minus that of `baseline`
    interval: tuple[float, float]  # the central 95% of the resampled differences
    p_value: float


@dataclass(frozen=True)
class Evaluation:
    """The scores of all systems. `str()` formats them as a report."""

    rows: Sequence[EvaluationRow]  # for each system, the whole test set and then each domain
    comparisons: Sequence[SystemComparison]
    unknown_words: Mapping[str, Mapping[str, int]]  # by model: the frequency of each OOV word
    signatures: Mapping[str, str]  # by metric name: its settings

    @property
    def scores(self) -> Mapping[str, float]:
        """The first system's scores on the whole test set, by metric name."""
        return self.rows[0].scores

    def __str__(self) -> str:
        table = [["system", "domain", "segments", *self.scores, "unknown"]]
        for row in self.rows:
            scores = (
                f"{score:.{2 if name == 'NIST' else 1}f}" for name, score in row.scores.items()
            )
            oov_count = "" if row.unknown_tokens is None else str(row.unknown_tokens)
            table.append([row.system, row.domain, str(row.segments), *scores, oov_count])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if column < 2 else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
            ).rstrip()
            for cells in table
        ]
        lines += [""] * bool(self.comparisons)
        for test in self.comparisons:
            lines.append(
                f"{test.system} against {test.baseline}, {test.metric}: {test.difference:+.2f} "
                f"(95% interval {test.interval[0]:+.2f} to {test.interval[1]:+.2f}), "
                f"p = {test.p_value:.3f}"
            )
        for system, words in self.unknown_words.items():
            entries = [
                f"{word} ({count})" for word, count in list(words.items())[:_MAX_OOV_WORDS_SHOWN]
            ]
            ellipsis = ", ... (see unknown_words in JSON)" if len(words) > len(entries) else ""
            listing = f": {', '.join(entries)}{ellipsis}" if words else ""
            lines += ["", f"{system} has {format_count(len(words), 'unknown word')}{listing}"]
        return "\n".join(lines)
