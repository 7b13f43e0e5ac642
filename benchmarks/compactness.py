"""Model size, and the whole-process time and peak memory of `train` and `translate`."""

from pathlib import Path

from benchmarks.context import (
    Context,
    TrainedModel,
    compute_score,
    print_table,
    train_model,
)
from benchmarks.open_corpus import get_corpus_prefixes
from tarjuma.runtime.files import read_lines


def _train_open_model(context: Context) -> TrainedModel:
    path = context.work_directory / "en-hi.open"
    command = ["train", *get_corpus_prefixes(context), "--from=en", "--to=hi", "-o", path]
    context.measure_command(*command, repeats=1)  # compiles the kernels of large corpora
    return TrainedModel(path, context.measure_command(*command, repeats=1))


def _measure_row(
    context: Context, label: str, model: TrainedModel, test_prefix: Path, target: str
) -> list[str]:
    output = context.work_directory / "output"
    translation_usage = context.measure_command(
        "translate", f"{test_prefix}.en", "-m", model.path, "-o", output, repeats=5
    )
    cells = [label, f"{model.path.stat().st_size / 1e6:.1f} MB"]
    for usage in (model.usage, translation_usage):
        cells += [f"{usage.seconds:.2f} s", f"{usage.megabytes:.0f} MB"]
    return [*cells, f"{compute_score(read_lines(output), Path(f'{test_prefix}.{target}')):.1f}"]


def run_benchmark(context: Context) -> None:
    header = ["Corpus, test set", "Model file", "`train`", "Peak memory", "`translate`"]
    small_model, large_model = (
        train_model(context, "en", "pa", "default"),
        _train_open_model(context),
    )
    in_domain_prefix = context.get_corpus_directory("en", "pa") / "test"
    cases = [
        ("en-pa Mann Ki Baat, own test", small_model, in_domain_prefix, "pa"),
        ("en-hi 132,000 pairs, FLORES", large_model, context.flores_prefix, "hi"),
    ]
    print_table(
        [*header, "Peak memory", "chrF++"], (_measure_row(context, *case) for case in cases)
    )
