"""Shared by all benchmarks: corpus paths, cached models, timing, scoring and table output."""

import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language
from tarjuma.text.scripts import has_script_letters

PRESETS = "plain", "default"
NO_BUILTIN = "no-builtin"  # pseudo-preset: the default preset with --no-builtin
_MAX_REPEATED_SECONDS = 5.0  # a job that takes longer is timed only once

# Starts the command from a small process, since a child inherits its parent's peak memory.
_LAUNCHER_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def iter_commands(group: click.Group = app) -> Iterator[tuple[tuple[str, ...], click.Command]]:
    """Yield the path, such as ("align", "words"), and the object of each command in `group`."""
    for name, command in group.commands.items():
        leaves = iter_commands(command) if isinstance(command, click.Group) else [((), command)]
        yield from (((name, *path), leaf) for path, leaf in leaves)


def has_threads_option(arguments: Sequence[object]) -> bool:
    """Return whether the command that `arguments` starts with accepts --threads."""
    command = next(leaf for path, leaf in iter_commands() if tuple(arguments[: len(path)]) == path)
    return any(parameter.name == "threads" for parameter in command.params)


class ResourceUsage(NamedTuple):
    """The wall time and peak resident memory of a process."""

    seconds: float
    megabytes: float


class TrainedModel(NamedTuple):
    """A model file, and the resource usage of the process that trained it."""

    path: Path
    usage: ResourceUsage


class Context(NamedTuple):
    """The settings of one run of the benchmarks."""

    data_directory: Path
    work_directory: Path
    threads: int
    job_names: tuple[str, ...] = ()  # the jobs of `interfaces` to run; empty for all

    def get_corpus_directory(self, source: str, target: str) -> Path:
        """Return the Mann Ki Baat directory of the language pair, in either order."""
        directory = self.data_directory / "parallel/mann-ki-baat" / f"{source}-{target}"
        return directory if directory.is_dir() else directory.with_name(f"{target}-{source}")

    @property
    def flores_prefix(self) -> Path:
        """The path prefix of the FLORES-200 test set."""
        return self.data_directory / "parallel/flores200/test"

    def get_test_sets(self, source: str, target: str) -> dict[str, Path]:
        """Return the path prefixes of the in-domain test set and of FLORES, by label."""
        return {
            "own test": self.get_corpus_directory(source, target) / "test",
            "FLORES": self.flores_prefix,
        }

    def measure_command(
        self, *arguments: object, repeats: int = 3, cache_directory: Path | None = None
    ) -> ResourceUsage:
        """Run tarjuma with `arguments` up to `repeats` times, and return the median usage."""
        command = [sys.executable, "-m", "tarjuma", *map(str, arguments)]
        command += [f"--threads={self.threads}"] * has_threads_option(arguments)
        environment = os.environ | (
            {"TARJUMA_CACHE": str(cache_directory)} if cache_directory else {}
        )
        samples = []
        for _ in range(repeats):
            result = subprocess.run(
                [sys.executable, "-c", _LAUNCHER_SCRIPT, *command],
                env=environment,
                capture_output=True,
                text=True,
            )
            if result.returncode:
                raise RuntimeError(result.stderr)
            samples.append(list(map(float, result.stdout.split())))
            if samples[0][0] > _MAX_REPEATED_SECONDS:
                break
        seconds, max_rss = map(median, zip(*samples, strict=True))
        return ResourceUsage(seconds, max_rss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def measure_seconds(function, *arguments, repeats: int = 3, **options) -> float:
    """Return the median wall time of up to `repeats` calls of `function`."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments, **options)
        durations.append(time.perf_counter() - start)
        if durations[0] > _MAX_REPEATED_SECONDS:
            break
    return median(durations)


def compile_kernels(context: Context) -> None:
    """Compile and load the kernels, so that no measurement includes compilation."""
    directory = context.get_corpus_directory("en", "pa")
    translator = tarjuma.train(directory / "dev", "en", "pa", threads=context.threads)
    translator.nbest(read_lines(directory / "train.en")[:10], 2)


@functools.cache
def train_model(context: Context, source: str, target: str, preset: str) -> TrainedModel:
    """Train `preset` on Mann Ki Baat. The result is cached for all benchmarks of a run."""
    directory = context.get_corpus_directory(source, target)
    path = context.work_directory / f"{source}-{target}.{preset}"
    preset_option = "--no-builtin" if preset == NO_BUILTIN else f"--preset={preset}"
    command = ["train", directory / "train", "--dev", directory / "dev", preset_option, "-o", path]
    return TrainedModel(
        path, context.measure_command(*command, "--from", source, "--to", target, repeats=1)
    )


@functools.cache
def translate_test_set(
    context: Context, source: str, target: str, preset: str, test_prefix: Path
) -> list[str]:
    """Return the cached translation of the test set at `test_prefix` by `train_model`'s model."""
    translator = tarjuma.load(train_model(context, source, target, preset).path)
    return translator.translate(read_lines(f"{test_prefix}.{source}"), threads=context.threads)


def count_source_script_words(translations: Sequence[str], source: str) -> int:
    """Count the words of `translations` that contain a letter of the script of `source`."""
    source_language = get_language(source)
    return sum(
        has_script_letters(word, source_language) for line in translations for word in line.split()
    )


def compute_score(hypotheses: Sequence[str], reference: Path, metric: str = "chrF++") -> float:
    """Return the corpus-level `metric` of `hypotheses` against the file `reference`."""
    return compute_metric_statistics(metric, hypotheses, [read_lines(reference)]).score()


def format_scores(hypotheses: Sequence[str], reference: Path) -> str:
    """Return the table cell "chrF++ (BLEU)" of `hypotheses` against the file `reference`."""
    chrf, bleu = (compute_score(hypotheses, reference, metric) for metric in ("chrF++", "BLEU"))
    return f"{chrf:.1f} ({bleu:.1f})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each of `rows` as it is produced."""
    for cells in (header, ["---"] * len(header)):
        print("|", " | ".join(cells), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
