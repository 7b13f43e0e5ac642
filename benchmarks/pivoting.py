"""Pivoting and transfer from a related language, and the best recipe for out-of-domain text."""

from collections.abc import Iterator
from pathlib import Path

import tarjuma
from benchmarks.context import Context, format_scores, print_table, train_model
from tarjuma.runtime.files import read_lines

_SMALL_PAIR_COUNT = 1000


def _write_dictionaries(context: Context, target: str) -> Iterator[Path]:
    """Yield copies of the English-`target` dictionaries without their POS column."""
    for path in [
        *sorted(context.data_directory.glob(f"dictionary/*/en-{target}.tsv")),
        context.data_directory / f"transliteration/wikipedia-names/en-{target}.train.tsv",
    ]:
        rows = ("\t".join(line.split("\t")[:2]) + "\n" for line in read_lines(path))
        output = context.work_directory / f"{path.parent.name}-{path.name}"
        output.write_text("".join(rows), "utf-8")
        yield output


def _train_out_of_domain_model(context: Context, target: str) -> tarjuma.Translator:
    """Train with the recipe that scored best on the FLORES dev set."""
    return tarjuma.train(
        context.get_corpus_directory("en", target) / "train",
        "en",
        target,
        dev=context.data_directory / "parallel/bible/dev",
        dictionary=list(_write_dictionaries(context, target)),
        threads=context.threads,
    )


def _iter_transfer_models(context: Context) -> Iterator[tuple[str, tarjuma.Translator]]:
    directory = context.get_corpus_directory("en", "pa")
    options = {"dev": directory / "dev", "threads": context.threads}
    yield "All en-pa pairs", tarjuma.load(train_model(context, "en", "pa", "default").path)
    models = [
        train_model(context, *direction, "default").path
        for direction in (("en", "hi"), ("hi", "pa"))
    ]
    yield "`pivot` of en-hi and hi-pa", tarjuma.pivot(*models, threads=context.threads)
    yield "The same with `--dev`", tarjuma.pivot(*models, **options)
    sides = (read_lines(directory / f"train.{code}")[:_SMALL_PAIR_COUNT] for code in ("en", "pa"))
    pairs = list(zip(*sides, strict=True))
    yield f"{_SMALL_PAIR_COUNT:,} en-pa pairs", tarjuma.train(pairs, "en", "pa", **options)
    related = {"en-hi": context.get_corpus_directory("en", "hi") / "train"}
    yield (
        "The same with `--related en-hi`",
        tarjuma.train(pairs, "en", "pa", related=related, **options),
    )


def _iter_score_cells(context: Context, translator: tarjuma.Translator) -> Iterator[str]:
    for prefix in context.get_test_sets("en", translator.target).values():
        hypotheses = translator.translate(read_lines(f"{prefix}.en"), threads=context.threads)
        yield format_scores(hypotheses, prefix.with_suffix(f".{translator.target}"))


def _iter_domain_models(context: Context) -> Iterator[tuple[str, tarjuma.Translator]]:
    for target in ("hi", "pa"):
        yield (
            f"en-{target}, Mann Ki Baat",
            tarjuma.load(train_model(context, "en", target, "default").path),
        )
        yield (
            f"en-{target}, with dictionaries, tuned on the Bible",
            _train_out_of_domain_model(context, target),
        )


def run_benchmark(context: Context) -> None:
    for title, models in (
        ("English to Punjabi", _iter_transfer_models(context)),
        ("Training data", _iter_domain_models(context)),
    ):
        rows = ([name, *_iter_score_cells(context, translator)] for name, translator in models)
        print_table([f"{title}, chrF++ (BLEU)", "Own test", "FLORES"], rows)
