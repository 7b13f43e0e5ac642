"""Reports which pairs of a corpus were dropped, and why."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tarjuma.data.corpus.loader import ParallelCorpus
from tarjuma.runtime.errors import format_count, logger

_MALFORMED_REASON = "expected one source and one target, with one separator between them"
_MAX_LINES_IN_MESSAGE = 5


class DroppedPairs(NamedTuple):
    """The pairs that one corpus lost for one reason. `str` gives the warning."""

    corpus_name: str
    reason: str
    line_numbers: Sequence[int]

    def __str__(self) -> str:
        pair_count = len(self.line_numbers)
        examples = ", ".join(map(str, self.line_numbers[:_MAX_LINES_IN_MESSAGE]))
        ellipsis = ", ..." if pair_count > _MAX_LINES_IN_MESSAGE else ""
        location = f"line{'s' if pair_count > 1 else ''} {examples}{ellipsis}"
        return (
            f"{self.corpus_name}: left out {format_count(pair_count, 'pair')} ({location}): "
            f"{self.reason}."
        )


def list_dropped_pairs(
    corpus: ParallelCorpus, lines_by_reason: Mapping[str, list[int]] | None = None
) -> list[DroppedPairs]:
    """Return an entry for the malformed rows of `corpus`, and one per key of `lines_by_reason`.

    Entries with no lines are omitted.
    """
    reasons = {_MALFORMED_REASON: corpus.malformed_lines, **(lines_by_reason or {})}
    return [DroppedPairs(corpus.name, reason, lines) for reason, lines in reasons.items() if lines]


def log_dropped_pairs(drops: Iterable[DroppedPairs]) -> None:
    """Log a warning for each of `drops`."""
    for drop in drops:
        logger.warning("%s", drop)


def explain_empty_corpus(drops: Iterable[DroppedPairs]) -> str:
    """Return the explanation, from `drops`, for an error about a corpus with no usable pair."""
    return " ".join(map(str, drops)) or "Give at least one sentence with its translation."
