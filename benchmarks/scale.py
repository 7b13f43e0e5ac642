"""Time and memory for real and synthetic corpora, and the speedup of threads or a cluster."""

import filecmp
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median_low

lazy from distributed import LocalCluster

from benchmarks.context import Context, ResourceUsage, print_table
from benchmarks.open_corpus import write_open_corpus
from benchmarks.peers import write_lines
from benchmarks.synthetic_corpus import SOURCE, TARGET, write_corpus
from tarjuma.runtime.files import read_lines

_SMALL_PAIR_COUNT, _LARGE_PAIR_COUNT, _TEST_LINE_COUNT = 100_000, 1_000_000, 20_000
_PAIR_LABELS = {
    _SMALL_PAIR_COUNT: f"{_SMALL_PAIR_COUNT:,} real",
    _LARGE_PAIR_COUNT: f"{_LARGE_PAIR_COUNT:,} generated",
}
_PLAIN_PRESET = "--preset=plain"


def _measure_training(
    corpus: Path, options: list[str], context: Context, model: Path
) -> ResourceUsage:
    languages = f"--from={SOURCE}", f"--to={TARGET}"
    return context.measure_command("train", corpus, *languages, *options, "-o", model, repeats=1)


def _measure_cluster_training(context: Context, corpus: Path, model: Path) -> ResourceUsage:
    with LocalCluster(
        n_workers=context.threads, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        options = [_PLAIN_PRESET, f"--scheduler={cluster.scheduler_address}"]
        return _measure_training(corpus, options, context, model)


def _measure_translation(
    input_path: str, model: Path, context: Context, output: Path
) -> ResourceUsage:
    return context.measure_command("translate", input_path, "-m", model, "-o", output, repeats=1)


def _generate_corpus(context: Context, name: str, pair_count: int, seed: int = 0) -> Path:
    return write_corpus(context.work_directory / f"generated-{name}", pair_count, seed)


def _get_model_path(corpus: Path) -> Path:
    return corpus.with_suffix(".tarjuma")


def _compare_files(left: Path, right: Path) -> str:
    return "yes" if filecmp.cmp(left, right, shallow=False) else "NO"


def _iter_size_rows(
    context: Context, corpora: dict[int, Path], usages: dict[int, ResourceUsage]
) -> Iterator[list[str]]:
    for pair_count, usage in usages.items():
        sentence_path = write_lines(
            context.work_directory / "generated-sentence",
            read_lines(f"{corpora[pair_count]}.{SOURCE}")[:1],
        )
        model = _get_model_path(corpora[pair_count])
        latency = context.measure_command("translate", sentence_path, "-m", model, repeats=7)
        sizes = f"{usage.megabytes / 1000:.1f} GB", f"{model.stat().st_size / 1e6:.0f} MB"
        yield [
            _PAIR_LABELS[pair_count],
            f"{usage.seconds:.1f} s",
            *sizes,
            f"{latency.seconds:.2f} s",
        ]


def _measure_speedup(
    context: Context,
    label: str,
    task: Callable[[Context, Path], ResourceUsage],
    output: Path,
    repeats: int = 1,
) -> tuple[list[str], ResourceUsage]:
    """Alternate `task` between one thread and `context.threads`, `repeats` times.

    Return the table row, and the median usage of the multithreaded runs.
    """
    serial_output, samples = context.work_directory / "generated-serial", []
    for _ in range(repeats):
        for path in (serial_output, output):
            path.unlink(missing_ok=True)
        samples.append((task(context._replace(threads=1), serial_output), task(context, output)))
    serial, parallel = (median_low(usages) for usages in zip(*samples, strict=True))
    time_cells = f"{serial.seconds:.1f} s", f"{parallel.seconds:.1f} s"
    speedup = f"{serial.seconds / parallel.seconds:.2f}×"
    return [label, *time_cells, speedup, _compare_files(serial_output, output)], parallel


def run_benchmark(context: Context) -> None:
    small_prefix = context.work_directory / "generated-open"
    small_corpus = write_open_corpus(context, small_prefix, _SMALL_PAIR_COUNT)
    large_corpus = _generate_corpus(context, "large", _LARGE_PAIR_COUNT)  # exceeds the real text
    corpora = {_SMALL_PAIR_COUNT: small_corpus, _LARGE_PAIR_COUNT: large_corpus}
    output = context.work_directory / "generated-output"
    bible_model = context.work_directory / "generated-bible"
    rows, usages = [], {}
    # An untimed run compiles the kernels that only large corpora use.
    _measure_training(small_corpus, [_PLAIN_PRESET], context, output)
    for (pair_count, corpus), repeats in zip(corpora.items(), (3, 1), strict=True):
        label = f"`train`, plain, {_PAIR_LABELS[pair_count]} pairs"
        task, model = partial(_measure_training, corpus, [_PLAIN_PRESET]), _get_model_path(corpus)
        row, usages[pair_count] = _measure_speedup(context, label, task, model, repeats)
        rows.append(row)
    header = ["Pairs", "`train`", "Peak memory", "Model file", "One sentence"]
    print_table(header, _iter_size_rows(context, corpora, usages))

    test_path = f"{_generate_corpus(context, 'text', _TEST_LINE_COUNT, seed=1)}.{SOURCE}"
    bible_corpus = context.data_directory / "parallel/bible/train"
    speeches_path = f"{context.get_corpus_directory(SOURCE, TARGET)}/train.{SOURCE}"
    for label, task, path, repeats in [
        (
            f"`translate`, plain, {_TEST_LINE_COUNT:,} generated lines",
            partial(_measure_translation, test_path, _get_model_path(large_corpus)), output, 3,
        ),
        (
            "`train`, default, the Bible",
            partial(_measure_training, bible_corpus, []), bible_model, 3,
        ),
        (
            "`translate`, default, Mann Ki Baat's training text",
            partial(_measure_translation, speeches_path, bible_model), output, 1,
        ),
    ]:  # fmt: skip
        rows.append(_measure_speedup(context, label, task, path, repeats)[0])
    print_table(["Job", "1 thread", f"{context.threads} threads", "Gain", "Same bytes"], rows)
    seconds = _measure_cluster_training(context, small_corpus, output).seconds
    print(
        f"{_SMALL_PAIR_COUNT:,} pairs with Dask workers on this machine: {seconds:.0f} s; "
        f"same bytes: {_compare_files(output, _get_model_path(small_corpus))}"
    )
    for path in context.work_directory.glob("generated-*"):
        path.unlink()
