"""Ablation of the model components, English to Punjabi: quality and time."""

from collections.abc import Iterator

from benchmarks.context import Context, format_scores, print_table
from tarjuma.runtime.files import read_lines


def _get_variants(context: Context) -> dict[str, list[object]]:
    """Return the extra arguments of `train`, by row label."""
    bible = context.data_directory / "parallel/bible/train"
    return {
        "default": [],
        **{
            f"`--without {name}`": ["--without", name]
            for name in ("preordering", "classes", "context")
        },
        **{
            f"`--use {name}`": ["--use", name]
            for name in ("operations", "sparse", "punctuation-walls", "mbr")
        },
        "`--preset extended`": ["--preset", "extended"],
        "`--seed 1`": ["--seed=1"],
        "`--seed 2`": ["--seed=2"],
        "with the Bible": [bible],
        "with the Bible, `--without domains`": [bible, "--without", "domains"],
    }


def _iter_rows(context: Context) -> Iterator[list[str]]:
    directory = context.get_corpus_directory("en", "pa")
    model, output = context.work_directory / "variant", context.work_directory / "output"
    for name, options in _get_variants(context).items():
        command = ["train", directory / "train", *options, "--dev", directory / "dev", "-o", model]
        training_usage = context.measure_command(*command, "--from=en", "--to=pa", repeats=1)
        score_cells, translation_usages, length_ratios = [], [], []
        for prefix in context.get_test_sets("en", "pa").values():
            command = ["translate", f"{prefix}.en", "-m", model, "-o", output]
            translation_usages.append(context.measure_command(*command, repeats=1))
            hypotheses, reference = read_lines(output), prefix.with_suffix(".pa")
            score_cells.append(format_scores(hypotheses, reference))
            length_ratios.append(len("".join(hypotheses)) / len("".join(read_lines(reference))))
        yield [
            name,
            *score_cells,
            f"{length_ratios[0]:.2f}",
            f"{training_usage.seconds:.1f} s",
            f"{translation_usages[0].seconds:.1f} s",
        ]


def run_benchmark(context: Context) -> None:
    header = ["en-pa, chrF++ (BLEU)", "Own test", "FLORES", "Length", "`train`", "`translate`"]
    print_table(header, _iter_rows(context))
