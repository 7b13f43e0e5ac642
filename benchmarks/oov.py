"""OOV handling: an ablation of its methods, noisy Urdu, untranslated words, and time."""

import random
import re
from collections.abc import Iterator, Sequence

import tarjuma
from benchmarks.context import (
    PRESETS,
    Context,
    ResourceUsage,
    compute_score,
    count_source_script_words,
    print_table,
    train_model,
    translate_test_set,
)
from benchmarks.segmentation import drop_spaces
from tarjuma.runtime.files import read_lines

_ABLATION_DIRECTIONS = ("ur", "pa"), ("hi", "ur"), ("en", "pa")
_NOISE_PROBABILITY = 0.3  # per optional space, or per position that can take a vowel diacritic
_CONSONANT = "[بپتٹثجچحخدڈذرڑزژسشصضطظعغفقکگلمنہھ]"
_SHORT_VOWELS = "\u064e\u0650\u064f"


def _add_diacritics(lines: Sequence[str], probability: float) -> list[str]:
    """Insert a random short vowel between Urdu consonants with `probability`."""
    rng = random.Random(0)

    def sample_diacritic(_: re.Match[str]) -> str:
        return rng.choice(_SHORT_VOWELS) if rng.random() < probability else ""

    pattern = f"(?<={_CONSONANT})(?!ھ)(?={_CONSONANT})"
    return [re.sub(pattern, sample_diacritic, line) for line in lines]


def _iter_ablation_rows(context: Context) -> Iterator[list[str]]:
    columns = []
    for direction in _ABLATION_DIRECTIONS:
        model = tarjuma.load(train_model(context, *direction, "default").path)
        result = tarjuma.evaluate(
            context.flores_prefix, model, metrics=["chrF++"], ablate=True, threads=context.threads
        )
        baseline = result.scores["chrF++"]
        scores = {row.system: row.scores["chrF++"] for row in result.rows[1:]}
        columns.append(
            {"every method": f"{baseline:.1f}"}
            | {name: f"{score:.1f} ({score - baseline:+.2f})" for name, score in scores.items()}
        )
    for name in columns[0]:
        yield [name, *(column[name] for column in columns)]


def _iter_noise_rows(context: Context) -> Iterator[list[str]]:
    for name, prefix in context.get_test_sets("ur", "pa").items():
        lines, reference = read_lines(f"{prefix}.ur"), prefix.with_suffix(".pa")
        noisy_texts = (
            drop_spaces(lines, "ur", _NOISE_PROBABILITY),
            _add_diacritics(lines, _NOISE_PROBABILITY),
        )
        for preset in PRESETS:
            translator = tarjuma.load(train_model(context, "ur", "pa", preset).path)
            hypotheses = translate_test_set(context, "ur", "pa", preset, prefix)
            clean_score = compute_score(hypotheses, reference)
            noisy_scores = [
                compute_score(translator.translate(text, threads=context.threads), reference)
                for text in noisy_texts
            ]
            losses = (f"{clean_score - score:.2f}" for score in noisy_scores)
            yield [name, preset, f"{clean_score:.1f}", *losses]


def _iter_untranslated_rows(context: Context) -> Iterator[list[object]]:
    for source in ("pa", "bn"):
        hypotheses = translate_test_set(context, source, "en", "default", context.flores_prefix)
        yield [f"{source}-en", count_source_script_words(hypotheses, source)]


def _iter_usage_rows(context: Context) -> Iterator[list[str]]:
    def format_row(job: str, plain: ResourceUsage, default: ResourceUsage) -> list[str]:
        cells = (f"{usage.seconds:.2f} s, {usage.megabytes:.0f} MB" for usage in (plain, default))
        return [job, *cells, f"{plain.seconds / default.seconds:.2f}×"]

    for source, target in (("en", "pa"), ("ur", "pa")):
        models = [train_model(context, source, target, preset) for preset in PRESETS]
        yield format_row(f"{source}-{target}, `train`", *(model.usage for model in models))
        for name, prefix in context.get_test_sets(source, target).items():
            command = "translate", f"{prefix}.{source}", "-m"
            usages = (context.measure_command(*command, model.path, repeats=1) for model in models)
            yield format_row(f"{source}-{target}, `translate` {name}", *usages)


def run_benchmark(context: Context) -> None:
    header = ["chrF++ on FLORES", *map("-".join, _ABLATION_DIRECTIONS)]
    print_table(header, _iter_ablation_rows(context))
    losses = f"Loss, {_NOISE_PROBABILITY:.0%} of optional spaces dropped", "Loss, vowel marks added"
    print_table(["ur-pa", "Preset", "chrF++", *losses], _iter_noise_rows(context))
    print_table(["FLORES", "Source-script words left"], _iter_untranslated_rows(context))
    print_table(["Whole process", *PRESETS, "Speed against plain"], _iter_usage_rows(context))
