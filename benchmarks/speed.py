"""Process wall times for English to Punjabi, compared with Moses."""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks import recorded
from benchmarks.context import PRESETS, Context, compute_score, print_table
from benchmarks.peers import moses, write_lines
from tarjuma.runtime.files import read_lines

_POP_LIMITS = (None, 400, 200, 100, 50)
_COMMON_POP_LIMIT = 100  # the usual setting for fast decoding
_TARJUMA_ONLY_ROWS = "chrF++", "One sentence", "Peak memory of `train`", "Model file"
_CHRF_TOLERANCE = 0.2  # below Moses2's default search


def _measure_moses(
    context: Context, directory: Path
) -> tuple[float, float, dict[int | None, tuple[float, float]]]:
    """Return the training seconds, the tuning seconds, and (seconds, chrF++) by pop limit."""
    if not moses.is_installed():
        print("Moses is not installed, so its recorded figures stand in.\n")
        return recorded.MOSES_TRAINING_SECONDS, recorded.MOSES_TUNING_SECONDS, recorded.MOSES_SEARCH
    system = moses.Moses(context.work_directory / "en-pa", "en", "pa", context.threads)
    training_seconds = system.train(directory / "train")
    tuning_seconds, decoding_results = system.tune(directory / "dev"), {}
    for limit in _POP_LIMITS:
        runs = [system.translate(directory / "test.en", limit) for _ in range(3 if limit else 1)]
        chrf = round(compute_score(runs[0][1], directory / "test.pa"), 1)
        decoding_results[limit] = median(seconds for seconds, _ in runs), chrf
    return training_seconds, tuning_seconds, decoding_results


def _measure_compilation(context: Context, directory: Path) -> float:
    """Return the extra seconds that `train` and `translate` take with an empty kernel cache."""
    model = context.work_directory / "small"
    train = ["train", directory / "dev", "--from=en", "--to=pa", "--preset=default", "-o", model]
    translate = ["translate", directory / "dev.en", "-m", model]
    with tempfile.TemporaryDirectory() as cache:
        cold_seconds, warm_seconds = (
            sum(
                context.measure_command(*command, repeats=1, cache_directory=Path(cache)).seconds
                for command in (train, translate)
            )
            for _ in range(2)
        )
    return cold_seconds - warm_seconds


def _measure_preset(context: Context, preset: str, moses_seconds: dict[str, float]) -> list[str]:
    """Return a table column: a cell for each of `moses_seconds`, then `_TARJUMA_ONLY_ROWS`."""
    directory, measure = context.get_corpus_directory("en", "pa"), context.measure_command
    model, output = context.work_directory / "model", context.work_directory / "output"
    train = ["train", directory / "train", "--dev", directory / "dev", "--from=en", "--to=pa"]
    train += ["--preset", preset, "-o", model]
    untuned_usage, tuned_usage = measure(*train, "--no-tune"), measure(*train)
    test_path = directory / "test.en"
    translation_usage = measure("translate", test_path, "-m", model, "-o", output, repeats=5)
    sentence_path = write_lines(context.work_directory / "sentence", read_lines(test_path)[:1])
    usages = [untuned_usage, tuned_usage, *[translation_usage] * (len(moses_seconds) - 2)]
    return [
        *(
            f"{usage.seconds:.2f} s ({baseline / usage.seconds:.1f}×)"
            for usage, baseline in zip(usages, moses_seconds.values(), strict=True)
        ),
        f"{compute_score(read_lines(output), directory / 'test.pa'):.1f}",
        f"{measure('translate', sentence_path, '-m', model, repeats=5).seconds:.2f} s",
        f"{tuned_usage.megabytes:.0f} MB",
        f"{model.stat().st_size / 1e6:.0f} MB",
    ]


def run_benchmark(context: Context) -> None:
    directory = context.get_corpus_directory("en", "pa")
    training_seconds, tuning_seconds, decoding_results = _measure_moses(context, directory)
    min_chrf = decoding_results[None][1] - _CHRF_TOLERANCE - 1e-9
    fastest_limit = min(
        (limit for limit, (_, chrf) in decoding_results.items() if chrf >= min_chrf),
        key=decoding_results.__getitem__,
    )
    moses_seconds = {
        "`train --no-tune`": training_seconds,
        "`train`": training_seconds + tuning_seconds,
    }
    for limit in (None, fastest_limit, _COMMON_POP_LIMIT):
        setting = f"cube pruning {limit}" if limit else "default search"
        seconds, chrf = decoding_results[limit]
        moses_seconds[f"`translate`, against {setting} (chrF++ {chrf})"] = seconds
    moses_column = [f"{seconds:.2f} s" for seconds in moses_seconds.values()]
    moses_column += [""] * len(_TARJUMA_ONLY_ROWS)
    columns = [_measure_preset(context, preset, moses_seconds) for preset in PRESETS]
    rows = zip([*moses_seconds, *_TARJUMA_ONLY_ROWS], moses_column, *columns, strict=True)
    print_table(["Job", "Moses", *PRESETS], rows)
    compilation_seconds = _measure_compilation(context, directory)
    print(f"Compiling for `train` and `translate`, once: {compilation_seconds:.0f} s")
