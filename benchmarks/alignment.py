"""Alignment error rate (AER) and time, compared with fast_align and eflomal on the same tokens."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks import recorded
from benchmarks.context import Context, print_table
from benchmarks.peers import aligners, moses, write_lines
from tarjuma.evaluation.metrics.aer import GoldAlignment, read_gold_alignments, score_alignments
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.files import read_lines
from tarjuma.smt.alignment_models.symmetrization import symmetrize_links

_SYMMETRIZATION_METHODS = ("intersection", "grow-diag", "grow-diag-final-and")


def _parse_directional_alignment(
    link_lines: Sequence[str], sentences: Sequence[str], generated_side: int
) -> Ragged:
    """Return the position linked to each token of `sentences`, or -1.

    `sentences` is the `generated_side` (0 source, 1 target) of the `i-j` links in `link_lines`.
    """
    rows = [np.full(len(sentence.split()), -1) for sentence in sentences]
    for row, line in zip(rows, link_lines, strict=False):
        for link in line.split():
            positions = list(map(int, link.split("-")))
            row[positions[generated_side]] = positions[1 - generated_side]
    return Ragged.from_rows(rows)


def _measure_peer(
    context: Context, name: str, sides: list[list[str]], gold: list[GoldAlignment]
) -> tuple[float, float]:
    """Return the AER of the best symmetrization of the aligner `name`, and its seconds."""
    seconds, forward, reverse = aligners.run_aligner(
        name, *sides, context.work_directory, context.threads
    )
    alignments = (
        _parse_directional_alignment(forward, sides[1][: len(gold)], 1),
        _parse_directional_alignment(reverse, sides[0][: len(gold)], 0),
    )
    error_rates = []
    for method in _SYMMETRIZATION_METHODS:
        links = symmetrize_links(*alignments, method)
        rows = [list(map(tuple, links.get_row(row).tolist())) for row in range(len(gold))]
        error_rates.append(score_alignments(rows, gold).error_rate)
    return min(error_rates), seconds


def measure_aligner(
    context: Context, target: str, gold: list[GoldAlignment], *options: str
) -> tuple[float, float]:
    """Return the AER and seconds of `align words` with `options` on the prepared gold corpus."""
    command = ["align", "words", context.work_directory / "tokens"]
    output = context.work_directory / "links"
    command += ["--from=en", f"--to={target}", "--tokenized", *options, "-o", output]
    seconds = context.measure_command(*command).seconds
    rows = [
        [tuple(map(int, link.split("-"))) for link in line.split()]
        for line in read_lines(output)[: len(gold)]
    ]
    return score_alignments(rows, gold).error_rate, seconds


def prepare_gold_corpus(
    context: Context, target: str, dataset: str
) -> tuple[list[list[str]], list[GoldAlignment]]:
    """Write the input of `measure_aligner`, and return its two sides and the gold links.

    The sentences with gold links come first, followed by unannotated training text.
    """
    directory, sides = context.data_directory / "alignment" / dataset, []
    for code in ("en", target):
        if target == "hi":
            path = context.get_corpus_directory("en", "hi") / f"train.{code}"
            training_lines = map(moses.tokenize_line, read_lines(path))
        else:
            training_lines = iter(read_lines(directory / f"train.{code}"))
        lines = (*read_lines(directory / f"test.{code}"), *training_lines)
        sides.append([line.lower() for line in lines])
        write_lines(context.work_directory / f"tokens.{code}", sides[-1])
    lengths = [(len(a.split()), len(b.split())) for a, b in zip(*sides, strict=True)]
    return sides, read_gold_alignments(directory / "test.gold", lengths)


def _iter_rows(context: Context) -> Iterator[list[str]]:
    for target, dataset in (("hi", "wpt05-en-hi"), ("fr", "wpt03-en-fr")):
        sides, gold = prepare_gold_corpus(context, target, dataset)
        results = {"tarjuma": measure_aligner(context, target, gold)}
        if target == "hi":
            for option in ("--no-builtin", "--method=clauses", "--method=posalign"):
                results[f"tarjuma `{option}`"] = measure_aligner(context, target, gold, option)
        for name, recorded_result in recorded.ALIGNERS[target].items():
            if name in aligners.list_installed():
                results[name] = _measure_peer(context, name, sides, gold)
            else:
                results[f"{name} (recorded)"] = recorded_result
        for name, (aer, seconds) in results.items():
            yield [f"en-{target}, {len(sides[0]):,} pairs", name, f"{aer:.1f}", f"{seconds:.1f} s"]


def run_benchmark(context: Context) -> None:
    print_table(["Text", "Aligner", "AER", "Time"], _iter_rows(context))
