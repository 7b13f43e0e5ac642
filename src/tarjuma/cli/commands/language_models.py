"""The `lm` and `classes` commands."""

from typing import Any

from click import argument, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options, print_json
from tarjuma.cli.terminal import write_result
from tarjuma.runtime.paths import STANDARD_INPUT
from tarjuma.runtime.permissions import FilePermissions
lazy from tarjuma.api.language_models import is_arpa_path
lazy from tarjuma.runtime.atomic_writes import check_output_path
lazy from tarjuma.runtime.files import read_blocks, split_lines
lazy from tarjuma.smt.lm.mkcls_format import format_class_lines

_files_argument = argument(
    "files", nargs=-1, callback=lambda _, __, files: files or [STANDARD_INPUT]
)
_lang_option = option(
    "--lang", metavar="LANG", help="Tokenise as this language; else split at spaces."
)
_model_option = option(
    "-m", "--model", metavar="MODEL", required=True, help="ARPA, or a tarjuma model."
)
_model_output_option = option(
    "-o", "--output", metavar="MODEL", required=True, help="ARPA if it ends in .arpa or .arpa.gz."
)


@app.group()
def lm() -> None:
    """Train and use n-gram language models."""


@lm.command("train")
@_files_argument
@_model_output_option
@_lang_option
@option("--order", type=int, help="The maximum n-gram length (5).")
def train_language_model(files: list[str], output: str, **options: Any) -> None:
    """Train a Kneser-Ney model on FILES, one sentence per line."""
    check_output_path(output, files, is_model=not is_arpa_path(output))
    tarjuma.lm_train(files, **drop_unset_options(options)).save(output)


@lm.command("score")
@argument("file", default=STANDARD_INPUT)
@_model_option
@shared.output
def score_lines(file: str, model: str, output: str | None) -> None:
    """Write the log10 probability of each line."""
    check_output_path(output, [file, model])
    score_blocks = map(tarjuma.lm_load(model).score, map(split_lines, read_blocks(file)))
    chunks = ("".join(f"{score:.6f}\n" for score in scores) for scores in score_blocks)
    write_result(chunks, output, FilePermissions.from_paths([file, model]))


@lm.command("perplexity")
@_files_argument
@_model_option
def measure_perplexity(files: list[str], model: str) -> None:
    """Measure a model's perplexity on FILES."""
    print_json(tarjuma.lm_perplexity(files, model)._asdict())


@lm.command("convert")
@argument("model")
@_model_output_option
def convert_model(model: str, output: str) -> None:
    """Convert an ARPA file to a binary model, or the reverse."""
    tarjuma.lm_convert(model, output)


@lm.command("words")
@_files_argument
@shared.output
@_lang_option
@option("--top", type=int, help="Only this many of the most frequent words.")
@option("--min-count", type=int, help="Only words with at least this count.")
@option("--vocabulary", is_flag=True, help="Only the words, in alphabetical order.")
def list_words(files: list[str], output: str | None, vocabulary: bool, **options: Any) -> None:
    """List the words of FILES with counts, most frequent first."""
    check_output_path(output, files)
    counts = tarjuma.lm_words(files, **drop_unset_options(options))
    rows = sorted(counts) if vocabulary else (f"{word}\t{count}" for word, count in counts.items())
    write_result(["".join(f"{row}\n" for row in rows)], output, FilePermissions.from_paths(files))


@app.command("classes")
@_files_argument
@shared.output
@_lang_option
@option("--count", type=int, help="The number of classes (50).")
@option("--by-class", is_flag=True, help="One line per class, as in mkcls' .cats file.")
def cluster_words(files: list[str], output: str | None, by_class: bool, **options: Any) -> None:
    """Cluster the words of FILES into classes, like mkcls."""
    check_output_path(output, files)
    lines = format_class_lines(tarjuma.classes(files, **drop_unset_options(options)), by_class)
    write_result(["".join(lines)], output, FilePermissions.from_paths(files))
