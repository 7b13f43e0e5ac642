"""Sentence alignment: strict F1 on real and on noised documents, and the time for long ones."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import tarjuma
from benchmarks.context import Context, print_table
from benchmarks.peers import write_lines
from tarjuma.runtime.files import read_lines

type Bead = tuple[tuple[int, ...], tuple[int, ...]]  # zero-based sentence indices of each side
type DocumentPair = tuple[list[str], list[str], list[Bead]]  # source, target and gold beads

# Sampling weights by (sentence pairs consumed, source lines written, target lines written).
_BEAD_TYPE_WEIGHTS = {(1, 1, 1): 80, (2, 1, 2): 6, (2, 2, 1): 6, (1, 1, 0): 4, (1, 0, 1): 4}


def _compute_strict_f1(
    predicted_documents: Iterable[Sequence[Bead]], gold_documents: Iterable[Sequence[Bead]]
) -> float:
    """Score as Vecalign does: counts are pooled, and recall excludes unmatched sentences."""
    predicted, gold = (
        {(index, bead) for index, beads in enumerate(documents) for bead in beads}
        for documents in (predicted_documents, gold_documents)
    )
    gold_matches = {(index, bead) for index, bead in gold if all(bead)}
    precision = len(predicted & gold) / len(predicted)
    recall = len(predicted & gold_matches) / len(gold_matches)
    return 2 * precision * recall / (precision + recall or 1)


def _read_textberg(data_directory: Path, name: str) -> DocumentPair:
    prefix = data_directory / "sentence-alignment/textberg-de-fr" / name
    gold = [
        tuple(tuple(int(index) for index in side.split(",") if index) for side in line.split("\t"))
        for line in read_lines(f"{prefix}.gold")
    ]
    return read_lines(f"{prefix}.de"), read_lines(f"{prefix}.fr"), gold


def _add_noise(
    sources: Sequence[str], targets: Sequence[str], target_gap: range = range(0)
) -> DocumentPair:
    """Join or drop random lines of a parallel corpus, and omit the targets in `target_gap`."""
    choose, sides, gold, start = random.Random(0).choices, ([], []), [], 0
    while start < len(sources):
        size, *line_counts = choose(list(_BEAD_TYPE_WEIGHTS), list(_BEAD_TYPE_WEIGHTS.values()))[0]
        if start in target_gap or start + size > len(sources):
            size, *line_counts = 1, 1, int(start not in target_gap)
        bead = []
        for side, lines, line_count in zip(sides, (sources, targets), line_counts, strict=True):
            bead.append(tuple(range(len(side), len(side) + line_count)))
            bead_lines = lines[start : start + size]
            side += [" ".join(bead_lines)] if line_count == 1 else bead_lines[:line_count]
        gold.append(tuple(bead))
        start += size
    return *sides, gold


def _align_document(document: DocumentPair, source: str, target: str) -> list[Bead]:
    rows = tarjuma.align_sentences(*document[:2], source, target, split=False, unmatched=True)
    return [tuple(tuple(line - 1 for line in side) for side in row[3:5]) for row in rows]


def _iter_quality_rows(context: Context) -> Iterator[list[str]]:
    """Each document is aligned independently."""
    data_directory = context.data_directory
    test_documents = [_read_textberg(data_directory, f"test{index}") for index in range(7)]
    datasets = {
        "Text+Berg dev": ("de", "fr", [_read_textberg(data_directory, "dev")]),
        "Text+Berg test": ("de", "fr", test_documents),
    }
    for code in "hi", "ur", "pa", "bn":
        sides = [read_lines(f"{context.flores_prefix}.{side}") for side in ("en", code)]
        short_documents = [
            _add_noise(*(side[start : start + 40] for side in sides))
            for start in range(0, 1000, 40)
        ]
        datasets[f"FLORES en-{code}, whole"] = "en", code, [_add_noise(*sides, range(400, 500))]
        datasets[f"FLORES en-{code}, in forties"] = "en", code, short_documents
    for name, (source, target, documents) in datasets.items():
        predicted = [_align_document(document, source, target) for document in documents]
        yield [name, f"{_compute_strict_f1(predicted, [gold for *_, gold in documents]):.3f}"]


def _iter_speed_rows(context: Context) -> Iterator[list[str]]:
    directory = context.data_directory / "alignment/wpt03-en-fr"
    sides = [read_lines(directory / f"train.{code}") for code in ("en", "fr")]
    for size in 1_000, 28_000, 100_000:
        document = _add_noise(*(side[:size] for side in sides))
        paths = context.work_directory / "document.en", context.work_directory / "document.fr"
        for path, lines in zip(paths, document, strict=False):
            write_lines(path, lines)
        usage = context.measure_command(
            "align", "sentences", *paths, "--from=en", "--to=fr", "--no-split"
        )
        yield [f"{len(document[0]):,}", f"{usage.seconds:.1f} s", f"{usage.megabytes:.0f} MB"]


def run_benchmark(context: Context) -> None:
    print_table(["Documents", "Strict F1"], _iter_quality_rows(context))
    print_table(["Sentences a side", "Time", "Memory"], _iter_speed_rows(context))
