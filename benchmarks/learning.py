"""Quality of `learn` compared with retraining, and the CPU time of one correction."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import tarjuma
from benchmarks.context import Context, compute_score, print_table
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine, get_phrase_based_model
from tarjuma.runtime.files import read_lines

_NEW_PAIR_COUNT = 1000


class Scenario(NamedTuple):
    """A base model of Mann Ki Baat that receives `_NEW_PAIR_COUNT` new pairs."""

    name: str
    source: str
    target: str
    base_pair_count: int | None  # None for all but the last _NEW_PAIR_COUNT
    is_out_of_domain: bool = False  # the new pairs and the test set are from the Bible


SCENARIOS = [
    Scenario("en-pa, same kind of text", "en", "pa", None),
    Scenario("en-pa, small model", "en", "pa", 3000),
    Scenario("ur-en, small model", "ur", "en", 3000),
    Scenario("en-pa, new kind of text", "en", "pa", None, is_out_of_domain=True),
    Scenario("ur-hi, built-in model", "ur", "hi", 0),
]


def _read_pairs(prefix: Path, scenario: Scenario) -> list[tuple[str, str]]:
    sides = (read_lines(f"{prefix}.{code}") for code in (scenario.source, scenario.target))
    return list(zip(*sides, strict=True))


def prepare_scenario(
    context: Context, scenario: Scenario
) -> tuple[Path, Path, list[tuple[str, str]], Path]:
    """Return the base model, the retrained model, the new pairs and the test set's directory."""
    source, target = codes = scenario.source, scenario.target
    directory, threads = context.get_corpus_directory(*codes), context.threads
    pairs, dev = _read_pairs(directory / "train", scenario), directory / "dev"
    base_pairs = pairs[:-_NEW_PAIR_COUNT][: scenario.base_pair_count]
    new_pairs = pairs[-_NEW_PAIR_COUNT:]
    if scenario.is_out_of_domain:
        directory = context.data_directory / "parallel/bible"
        verses = _read_pairs(directory / "train", scenario)
        new_pairs = verses[:: len(verses) // _NEW_PAIR_COUNT][:_NEW_PAIR_COUNT]
    base_path = context.work_directory / f"learning-{source}-{target}-{len(base_pairs)}"
    retrained_path = base_path.with_name(f"{base_path.name}-{directory.name}")
    if not base_path.exists():
        base = tarjuma.train(base_pairs, *codes, dev=dev, threads=threads) if base_pairs else None
        tarjuma.load(base, source=source, target=target).save(base_path)
    if not retrained_path.exists():
        retrained = tarjuma.train(
            base_pairs + new_pairs, *codes, dev=dev, tune=not base_pairs, threads=threads
        )
        model = get_phrase_based_model(retrained.engine)
        if base_pairs:  # reuse the base model's weights, to exclude the variance of tuning
            base_weights = get_phrase_based_model(tarjuma.load(base_path).engine).weights
            model = replace(model, weights={**model.weights, **base_weights})
        tarjuma.Translator(PhraseBasedEngine(model)).save(retrained_path)
    return base_path, retrained_path, new_pairs, directory


def _iter_quality_rows(context: Context) -> Iterator[list[str]]:
    for scenario in SCENARIOS:
        base_path, retrained_path, new_pairs, directory = prepare_scenario(context, scenario)
        translator = tarjuma.Translator(tarjuma.load(base_path).engine)
        translator.learn(new_pairs)
        lines = read_lines(directory / f"test.{scenario.source}")
        base_score, adapted_score, retrained_score = scores = [
            compute_score(
                tarjuma.translate(lines, model, threads=context.threads),
                directory / f"test.{scenario.target}",
            )
            for model in (base_path, translator, retrained_path)
        ]
        gain = retrained_score - base_score
        gain_fraction = f"{(adapted_score - base_score) / gain:.0%}" if gain > 0 else "none"
        yield [scenario.name, *(f"{score:.2f}" for score in scores), gain_fraction]


def _measure_cpu_milliseconds(function, *arguments) -> float:
    start = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - start)


def _iter_speed_rows(context: Context) -> Iterator[list[str]]:
    """A correction is aligned lazily by the next translation, which is timed on empty text."""
    base_path, _, new_pairs, directory = prepare_scenario(context, SCENARIOS[0])
    dev_pairs = _read_pairs(directory / "dev", SCENARIOS[0])
    training_pairs = _read_pairs(directory / "train", SCENARIOS[0])
    for corrections in ([], new_pairs, training_pairs[:10_000]):
        translator = tarjuma.load(base_path)
        translator.translate(dev_pairs[0][0])
        translator.learn(corrections or dev_pairs[:1])
        align_all_milliseconds = _measure_cpu_milliseconds(translator.translate, "")
        samples = [
            [
                _measure_cpu_milliseconds(translator.learn, *pair),
                _measure_cpu_milliseconds(translator.translate, ""),
                _measure_cpu_milliseconds(translator.translate, sentence),
            ]
            for pair, (sentence, _) in zip(dev_pairs[1:31], dev_pairs[31:], strict=False)
        ]
        milliseconds = [*map(median, zip(*samples, strict=True)), align_all_milliseconds]
        yield [f"{len(corrections):,}", *(f"{value:.1f}" for value in milliseconds)]
        Path(f"{base_path}.corrections.sqlite").unlink()


def run_benchmark(context: Context) -> None:
    header = ["chrF++", "Before", "Learned", "Retrained", "Share of the gain"]
    print_table(header, _iter_quality_rows(context))
    header = ["Store one, CPU ms", "Align it", "Translate a sentence", "Align all"]
    print_table(["Corrections held", *header], _iter_speed_rows(context))
