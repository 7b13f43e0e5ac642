"""The `evaluate` function: translates a test set, scores systems and compares them."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.data.corpus.drop_report import list_dropped_pairs, log_dropped_pairs
from tarjuma.data.corpus.loader import CorpusSource, check_line_counts
from tarjuma.engines.base import DecodingOptions
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine, get_phrase_based_model
from tarjuma.engines.phrase_based.oov.methods import (
    CASCADE,
    NO_OOV_METHODS,
    REPLACE,
    TRANSLITERATION,
    OovSettings,
)
from tarjuma.evaluation.metrics.corpus_metrics import (
    METRIC_NAMES,
    MetricStatistics,
    compute_metric_statistics,
)
from tarjuma.evaluation.report import Evaluation, EvaluationRow, SystemComparison
from tarjuma.evaluation.significance import run_paired_bootstrap
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError, check_choice
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.text.language import Language, get_language
from tarjuma.translation.translator import Translator, load


class _TestSet(NamedTuple):
    name: str
    sources: list[str]
    references: list[list[str]]  # indexed by reference, then by segment
    domains: list[str]  # one label per segment


class _SystemOutput(NamedTuple):
    name: str
    translations: list[str]
    oov_words: list[list[str]] | None  # per segment; None for hypothesis files and ablations


def _resolve_languages(
    translators: Sequence[Translator], source: str | None, target: str | None
) -> tuple[Language, Language]:
    """Return `source` and `target`, by default the first translator's. All must agree."""
    if translators:
        source, target = source or translators[0].source, target or translators[0].target
    if not source or not target:
        raise TarjumaError("To score `hypotheses`, name the languages with `source` and `target`.")
    languages = get_language(source), get_language(target)
    for translator in translators:
        if (translator.source, translator.target) != (languages[0].code, languages[1].code):
            raise TarjumaError(
                f"A model translates {translator.source} to {translator.target}, "
                f"but the evaluation is of {source} to {target}. Omit that model."
            )
    return languages


def _read_parallel_lines(test_set: _TestSet, path: FilePath) -> list[str]:
    """Return the lines of `path`, one per segment of `test_set`. Extra blank lines are dropped."""
    lines = read_lines(path)
    if not any(line.strip() for line in lines[len(test_set.sources) :]):
        lines = lines[: len(test_set.sources)]
    check_line_counts(get_display_name(path), len(lines), test_set.name, len(test_set.sources))
    return lines


def _read_test_set(corpus_source: CorpusSource, source: Language, target: Language) -> _TestSet:
    """Concatenate the corpora in `corpus_source`. A segment's domain is the name of its corpus."""
    corpora = read_aligned_corpora(corpus_source, source, target)
    reference_counts = {1 + len(corpus.extra_references) for corpus in corpora}
    if len(reference_counts) > 1:
        raise TarjumaError(
            "The corpora differ in their number of references. Evaluate them separately."
        )
    name = ", ".join(corpus.name for corpus in corpora)
    test_set = _TestSet(name, [], [[] for _ in range(min(reference_counts))], [])
    for corpus in corpora:
        log_dropped_pairs(list_dropped_pairs(corpus))
        test_set.sources.extend(corpus.sources)
        test_set.domains.extend([corpus.name] * len(corpus.sources))
        for references, lines in zip(
            test_set.references, (corpus.targets, *corpus.extra_references), strict=True
        ):
            references.extend(lines)
    if not any(line.strip() for line in test_set.references[0]):
        raise TarjumaError(f"{test_set.name} contains no reference translations.")
    return test_set


def _build_rows(
    system: _SystemOutput, statistics_by_metric: dict[str, MetricStatistics], domains: Sequence[str]
) -> list[EvaluationRow]:
    """Return a row for the whole test set, and one per domain if there are several."""
    indices_by_domain = defaultdict(list)
    for index, domain in enumerate(domains):
        indices_by_domain[domain].append(index)
    subsets = [
        ("all", list(range(len(domains)))),
        *(indices_by_domain.items() if len(indices_by_domain) > 1 else ()),
    ]
    oov_words = system.oov_words
    return [
        EvaluationRow(
            system.name,
            domain,
            len(indices),
            {
                metric: statistics.score(np.array(indices))
                for metric, statistics in statistics_by_metric.items()
            },
            None if oov_words is None else sum(len(oov_words[index]) for index in indices),
        )
        for domain, indices in subsets
    ]


def _score_systems(
    systems: Sequence[_SystemOutput], test_set: _TestSet, metrics: Sequence[str], executor: Executor
) -> Evaluation:
    """Score `systems` on `test_set`, and test each later one against the first."""
    system_statistics = [
        {
            metric: compute_metric_statistics(
                metric, system.translations, test_set.references, executor
            )
            for metric in executor.progress.track("Scoring", metrics, len(metrics))
        }
        for system in systems
    ]
    return Evaluation(
        rows=[
            row
            for pair in zip(systems, system_statistics, strict=True)
            for row in _build_rows(*pair, test_set.domains)
        ],
        comparisons=[
            SystemComparison(
                system.name,
                systems[0].name,
                metric,
                *run_paired_bootstrap(statistics_by_metric[metric], system_statistics[0][metric]),
            )
            for system, statistics_by_metric in zip(systems[1:], system_statistics[1:], strict=True)
            for metric in metrics
        ],
        unknown_words={
            system.name: dict(
                Counter(word for words in system.oov_words for word in words).most_common()
            )
            for system in systems
            if system.oov_words is not None
        },
        signatures={
            metric: statistics.signature for metric, statistics in system_statistics[0].items()
        },
    )


def _create_ablations(translators: Sequence[Translator]) -> Iterator[tuple[str, Translator]]:
    """Return named variants of the only translator.

    They lack one OOV method, lack all of them, or apply them as the published baselines do.
    """
    model = get_phrase_based_model(translators[0].engine) if len(translators) == 1 else None
    if not model or not model.oov_methods.enabled:
        raise TarjumaError("`ablate` requires one model, trained with a preset other than plain.")
    methods = model.oov_methods
    variants = {f"without {name}": methods.with_disabled([name]) for name in methods.enabled} | {
        "without any": NO_OOV_METHODS,
        "as a cascade": replace(methods, strategy=CASCADE),
        "replacing after search": OovSettings((TRANSLITERATION,), REPLACE),
    }
    pairs = tuple(translators[0].corrections())
    return (
        (name, Translator(PhraseBasedEngine(model.with_oov_methods(variant)), corrections=pairs))
        for name, variant in variants.items()
    )


def evaluate(
    corpus: CorpusSource,
    model: FilePath | Translator | Iterable[FilePath | Translator] | None = None,
    *,
    hypotheses: FilePath | Iterable[FilePath] | None = None,
    references: FilePath | Iterable[FilePath] | None = None,
    domains: FilePath | None = None,
    metrics: Sequence[str] | None = None,
    source: str | None = None,
    target: str | None = None,
    ablate: bool = False,
    corrections: bool = False,
    beam: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score each `model` and each file of `hypotheses` on `corpus`, and compare it with the first.

    Args:
        references: Files of additional references, with one line per segment.
        domains: A file with one label per segment. Each label gets its own row.
        metrics: The metric names, in any case. By default all, or chrF++ and BLEU with `ablate`.
        source, target: The languages; by default the first model's. With neither `model` nor
            `hypotheses`, they select a built-in model.
        ablate: Whether to also score the model without each of its OOV methods.
        corrections: Whether every row uses the model's corrections. By default none does, since
            they may contain the test pairs.
    """
    metrics_by_lowercase = {name.lower(): name for name in METRIC_NAMES}
    metrics = [
        metrics_by_lowercase.get(name.lower(), name)
        for name in as_list(metrics) or (METRIC_NAMES[:2] if ablate else METRIC_NAMES)
    ]
    for name in metrics:
        check_choice("metrics", name, METRIC_NAMES)
    models, hypothesis_paths = as_list(model), as_list(hypotheses)
    translators = [load(model_source) for model_source in models]
    names = [
        f"model {ordinal}" if isinstance(model_source, Translator) else os.fspath(model_source)
        for ordinal, model_source in enumerate(models, 1)
    ]
    if not models and not hypothesis_paths:
        if not source or not target:
            raise TarjumaError(
                "Pass `model` or `hypotheses` to score, "
                "or `source` and `target` for a built-in model."
            )
        names, translators = ["built-in"], [load(source=source, target=target)]
    test_set = _read_test_set(corpus, *_resolve_languages(translators, source, target))
    test_set.references.extend(_read_parallel_lines(test_set, path) for path in as_list(references))
    if domains:
        test_set = test_set._replace(
            domains=[label.strip() for label in _read_parallel_lines(test_set, domains)]
        )
    external_systems = [
        _SystemOutput(get_display_name(path), _read_parallel_lines(test_set, path), None)
        for path in hypothesis_paths
    ]
    with open_executor(threads, progress) as executor:
        systems, options = [], DecodingOptions(beam=beam)
        for name, translator in zip(names, translators, strict=True):
            pipeline = translator.create_text_pipeline(executor, options, corrections=corrections)
            systems.append(
                _SystemOutput(name, *pipeline.translate_with_oov_words(test_set.sources))
            )
        for name, variant in _create_ablations(translators) if ablate else ():
            pipeline = variant.create_text_pipeline(executor, options, corrections=corrections)
            systems.append(_SystemOutput(name, pipeline.translate(test_set.sources), None))
        return _score_systems([*systems, *external_systems], test_set, metrics, executor)
