"""Translation quality in seven directions, against recorded scores of tuned Moses and NLLB."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import recorded
from benchmarks.context import (
    NO_BUILTIN,
    Context,
    compute_score,
    count_source_script_words,
    print_table,
    translate_test_set,
)

_SYSTEMS = "plain", NO_BUILTIN, "default"


def _compute_row(
    context: Context, source: str, target: str, prefix: Path, moses_scores: tuple[float, float]
) -> list[object]:
    outputs = [translate_test_set(context, source, target, preset, prefix) for preset in _SYSTEMS]
    reference = prefix.with_suffix(f".{target}")
    scores = [
        (compute_score(lines, reference), compute_score(lines, reference, "BLEU"))
        for lines in outputs
    ]
    untranslated = "" if source == "en" else f"{count_source_script_words(outputs[-1], source):,}"
    cells = ["{:.1f} ({:.1f})".format(*pair) for pair in (moses_scores, *scores)]
    return [f"{source}-{target}", *cells, f"{scores[-1][0] - moses_scores[0]:+.1f}", untranslated]


def _iter_in_domain_rows(context: Context) -> Iterator[list[object]]:
    for direction, (moses_scores, _) in recorded.MOSES_QUALITY.items():
        prefix = context.get_corpus_directory(*direction) / "test"
        yield _compute_row(context, *direction, prefix, moses_scores)


def _iter_flores_rows(context: Context) -> Iterator[list[object]]:
    peer_scores = recorded.MOSES_WITH_PHONETISAURUS, recorded.NLLB_600M
    for direction, (_, moses_scores) in recorded.MOSES_QUALITY.items():
        cells = _compute_row(context, *direction, context.flores_prefix, moses_scores)
        yield [*cells, *(scores.get(direction, "") for scores in peer_scores)]


def run_benchmark(context: Context) -> None:
    header = [
        "Moses",
        "plain",
        "`--no-builtin`",
        "default",
        "Over Moses",
        "Source-script words left",
    ]
    print_table(["Own test, chrF++ (BLEU)", *header], _iter_in_domain_rows(context))
    header += ["Moses + Phonetisaurus", "NLLB-600M"]
    print_table(["FLORES, chrF++ (BLEU)", *header], _iter_flores_rows(context))
