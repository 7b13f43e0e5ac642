"""Quality and speed of the built-in models, and learning curves with and without built-in data."""

import random
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import tarjuma
from benchmarks.context import PRESETS, Context, compute_score, print_table
from benchmarks.peers import write_lines
from tarjuma.engines.phrase_based.builtin import (
    INITIAL_BUILTIN_WEIGHTS,
    create_lexicon_model,
    list_directions,
)
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language

_LEARNING_CURVE_DIRECTIONS = ("en", "pa"), ("ur", "pa")
_PAIR_COUNTS = (100, 500, 2000, None)  # None: the whole corpus


def _evaluate_translator(context: Context, translator: tarjuma.Translator, prefix: Path) -> str:
    """Return the formatted chrF++ on the test set at `prefix`."""
    lines = read_lines(f"{prefix}.{translator.source}")
    hypotheses = translator.translate(lines, threads=context.threads)
    return f"{compute_score(hypotheses, prefix.with_suffix(f'.{translator.target}')):.1f}"


def _iter_quality_rows(context: Context) -> Iterator[list[str]]:
    for source, target in permutations(("ur", "hi", "pa"), 2):
        translator = tarjuma.load(source=source, target=target)
        prefixes = context.get_test_sets(source, target).values()
        scores = (_evaluate_translator(context, translator, prefix) for prefix in prefixes)
        yield [f"{source}-{target}", *scores]


def _iter_speed_rows(context: Context) -> Iterator[list[str]]:
    for source, target in (("ur", "pa"), ("hi", "ur"), ("pa", "pnb")):
        test_path, options = f"{context.flores_prefix}.{source}", ("--from", source, "--to", target)
        lines = read_lines(test_path)
        sentence_path = write_lines(context.work_directory / "sentence", lines[:1])
        latency = context.measure_command("translate", sentence_path, *options).seconds
        total_seconds = context.measure_command("translate", test_path, *options).seconds
        word_count = sum(len(line.split()) for line in lines)
        yield [f"{source}-{target}", f"{latency:.2f} s", f"{word_count / total_seconds:,.0f}"]


def _iter_learning_curve_rows(context: Context, source: str, target: str) -> Iterator[list[str]]:
    """Tune on one dev pair per ten training pairs: the built-in LM was trained on `train`."""
    directory = context.get_corpus_directory(source, target)
    test_prefixes = context.get_test_sets(source, target).values()
    pairs, dev = (
        list(zip(*(read_lines(directory / f"{split}.{c}") for c in (source, target)), strict=True))
        for split in ("train", "dev")
    )
    random.Random(0).shuffle(pairs)
    if (source, target) in list_directions():
        untrained = tarjuma.load(source=source, target=target)
    else:
        model = create_lexicon_model(
            get_language(source), get_language(target), INITIAL_BUILTIN_WEIGHTS
        )
        untrained = tarjuma.Translator(PhraseBasedEngine(model))
    scores = (_evaluate_translator(context, untrained, prefix) for prefix in test_prefixes)
    yield ["0", *(cell for score in scores for cell in ("", score))]
    for pair_count in _PAIR_COUNTS:
        options = {"dev": dev[: len(pairs[:pair_count]) // 10], "threads": context.threads}
        translators = [
            tarjuma.train(pairs[:pair_count], source, target, preset=preset, **options)
            for preset in PRESETS
        ]
        scores = (
            _evaluate_translator(context, translator, prefix)
            for prefix in test_prefixes
            for translator in translators
        )
        yield [f"{len(pairs[:pair_count]):,}", *scores]


def run_benchmark(context: Context) -> None:
    print_table(["chrF++", "Mann Ki Baat", "FLORES"], _iter_quality_rows(context))
    print_table(["Whole process", "One sentence", "Words a second"], _iter_speed_rows(context))
    columns = [f"{test}, {preset}" for test in ("Own test", "FLORES") for preset in PRESETS]
    for source, target in _LEARNING_CURVE_DIRECTIONS:
        rows = _iter_learning_curve_rows(context, source, target)
        print_table([f"{source}-{target} pairs", *columns], rows)
