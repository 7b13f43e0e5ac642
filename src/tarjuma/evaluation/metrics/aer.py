"""Gold word alignments, and the alignment error rate against them (Och and Ney 2003)."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tarjuma.runtime.errors import TarjumaError, format_count
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.paths import FilePath, get_display_name

type Links = Sequence[tuple[int, int]]

_LINK_PATTERN = re.compile(r"(\d{1,9})([-?pP])(\d{1,9})")


class GoldAlignment(NamedTuple):
    """The reference links of one sentence pair. `sure` is a subset of `possible`."""

    sure: set[tuple[int, int]]
    possible: set[tuple[int, int]]


class AlignmentScores(NamedTuple):
    """Alignment quality, in percent, over `lines` sentence pairs."""

    lines: int
    precision: float
    recall: float
    error_rate: float

    def __str__(self) -> str:
        return (
            f"On {format_count(self.lines, 'line')}: AER {self.error_rate:.1f}, "
            f"precision {self.precision:.1f}, recall {self.recall:.1f}"
        )


def read_gold_alignments(path: FilePath, lengths: Sequence[tuple[int, int]]) -> list[GoldAlignment]:
    """Return the gold alignments in `path`, one line for each of a corpus' first pairs.

    `lengths` holds the source and target token counts of every pair of the corpus.
    """
    name, lines, alignments = get_display_name(path), read_lines(path), []
    while lines and not lines[-1].strip():
        lines.pop()
    if not 1 <= len(lines) <= len(lengths):
        raise TarjumaError(
            f"{name} has {format_count(len(lines), 'line')} "
            f"for {format_count(len(lengths), 'pair')}. "
            "Provide one line of links per sentence pair, starting with the corpus' first pair."
        )
    for line_number, (line, (source_length, target_length)) in enumerate(
        zip(lines, lengths, strict=False), 1
    ):
        alignments.append(GoldAlignment(set(), set()))
        for text in line.split():
            if not (match := _LINK_PATTERN.fullmatch(text)):
                raise TarjumaError(
                    f"{name}, line {line_number}: {text[:20]!r} is not a link. "
                    "Write a sure link as 0-1, and a possible link as 0?1."
                )
            link = int(match[1]), int(match[3])
            if link[0] >= source_length or link[1] >= target_length:
                raise TarjumaError(
                    f"{name}, line {line_number}: {text} is outside a pair of {source_length} and "
                    f"{target_length} tokens. Indices are 0-based, source first; "
                    "for tokenized text, use `tokenized=True`."
                )
            alignments[-1].possible.add(link)
            if match[2] == "-":
                alignments[-1].sure.add(link)
    return alignments


def score_alignments(
    predicted: Sequence[Links], references: Sequence[GoldAlignment]
) -> AlignmentScores:
    """Return the scores of `predicted` links, ignoring the pairs beyond the last reference."""
    pairs = list(zip(predicted, references, strict=False))
    predicted_count = sum(len(links) for links, _ in pairs)
    sure_count = sum(len(gold.sure) for gold in references)
    sure_matches = sum(len(gold.sure.intersection(links)) for links, gold in pairs)
    possible_matches = sum(len(gold.possible.intersection(links)) for links, gold in pairs)
    return AlignmentScores(
        len(pairs),
        100 * possible_matches / max(predicted_count, 1),
        100 * sure_matches / max(sure_count, 1),
        100 - 100 * (sure_matches + possible_matches) / max(predicted_count + sure_count, 1),
    )
