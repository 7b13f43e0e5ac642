"""The confidence coefficients: a ridge regression on the chrF++ of held-out sentences."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tarjuma
from tarjuma.engines.phrase_based.confidence import classify_model, compute_predictors
from tarjuma.engines.phrase_based.engine import get_phrase_based_model
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.parallel.executor import Executor

# Source, target, and the number of Mann Ki Baat training pairs (0 for the built-in model).
_MODELS = [
    *[("en", "pa", 6000), ("hi", "en", 3000), ("en", "bn", 1500), ("en", "ur", 500)],
    *[("pa", "hi", 2000), ("ur", "hi", 0), ("hi", "pa", 0), ("pa", "ur", 0)],
]
_TUNING_PAIR_COUNT, _VERSE_COUNT = 200, 300
_RIDGE_PENALTY = 1.0


def _read_pairs(prefix: Path, source: str, target: str) -> list[tuple[str, str]]:
    paths = [prefix.with_suffix(f".{code}") for code in (source, target)]
    return list(zip(*map(read_lines, paths), strict=True)) if all(map(Path.exists, paths)) else []


def _iter_examples(
    data_directory: Path, threads: int
) -> Iterator[tuple[str, dict[str, float], float]]:
    """Yield the model class, the predictors and chrF++ / 100 of each held-out sentence."""
    for source, target, pair_count in _MODELS:
        directory = data_directory / "parallel/mann-ki-baat" / f"{source}-{target}"
        directory = directory if directory.is_dir() else directory.with_name(f"{target}-{source}")
        pairs, dev = (_read_pairs(directory / split, source, target) for split in ("train", "dev"))
        if pair_count:
            translator = tarjuma.train(
                pairs[:pair_count], source, target, dev=dev[:_TUNING_PAIR_COUNT], threads=threads
            )
        else:  # a new Translator has none of the user's corrections
            translator = tarjuma.Translator(tarjuma.load(source=source, target=target).engine)
        held_out = dev[_TUNING_PAIR_COUNT:]  # the built-in language models were trained on `train`
        verses = _read_pairs(data_directory / "parallel/bible/dev", source, target)
        held_out += verses[:_VERSE_COUNT]
        texts, references = zip(*held_out, strict=True)
        explanations = translator.explain(texts, threads=threads)
        nbest_lists = translator.nbest(texts, 1, features=True, threads=threads)
        hypotheses = [explanation.translation for explanation in explanations]
        statistics = compute_metric_statistics("chrF++", hypotheses, [references])
        model = get_phrase_based_model(translator.engine)
        for index, (explanation, (best,)) in enumerate(zip(explanations, nbest_lists, strict=True)):
            if explanation.spans and len(explanation.sentences) == 1:
                token_count = len(translator.engine.tokenize(explanation.source))
                values = compute_predictors(model, best.features, explanation.spans, token_count)
                yield classify_model(model), values, statistics.score(slice(index, index + 1)) / 100


def build_coefficients_toml(data_directory: Path, executor: Executor) -> str:
    """Fit a regression per model class, and return the content of confidence.toml."""
    examples_by_class = defaultdict(list)
    for model_class, *example in _iter_examples(data_directory, executor.threads):
        examples_by_class[model_class].append(example)
    lines = ["# The coefficients of the confidence. `python -m weights confidence` writes them."]
    for model_class, examples in examples_by_class.items():
        names = list(examples[0][0])
        x = np.array([list(predictors.values()) for predictors, _ in examples])
        y = [score for _, score in examples]
        penalty = _RIDGE_PENALTY * np.diag([name != "constant" for name in names])
        coefficients = np.linalg.solve(x.T @ x + penalty, x.T @ y)
        entries = map("{} = {:.4f}".format, names, coefficients, strict=True)
        lines += ["", f"[{model_class}]", *entries]
    return "\n".join(lines) + "\n"
