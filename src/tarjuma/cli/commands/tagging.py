"""The `tag`, `train-tagger` and `check-tags` commands."""

import sys
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from click import Choice, UsageError, argument, echo, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options, find_input_files
from tarjuma.cli.terminal import can_show_progress, open_progress_bar, write_result
from tarjuma.runtime.paths import STANDARD_INPUT
from tarjuma.runtime.permissions import FilePermissions
lazy from tarjuma.runtime.atomic_writes import check_output_path

_FORMATS = ["conllu", "slash", "numbered"]
_lang_option = option("--lang", metavar="LANG", required=True, help="Such as en or Bangla.")
_input_format_option = option("--input-format", type=Choice(_FORMATS), help="Detected by default.")
_column_option = option(
    "--column", type=Choice(["upos", "xpos"]), help="Of CoNLL-U; by default the first with tags."
)


def _join_in_batches(lines: Iterable[str]) -> Iterator[str]:
    """Return `lines` joined into chunks, so that output is not flushed after each line."""
    return map("".join, batched(lines, 1000, strict=False))


@app.command()
@argument("file", nargs=-1)
@option("--lang", metavar="LANG", help="Such as en or Bangla.")
@option("--from", "source", metavar="LANG", help="With --to, tag both sides of a corpus.")
@option("--to", "target", metavar="LANG")
@option("-m", "--model", metavar="MODEL", multiple=True, help="Made by train-tagger.")
@shared.output
@option("--format", type=Choice(_FORMATS), help="Of the output; conllu by default.")
@option("--input-format", type=Choice(["text", *_FORMATS]), help="Detected by default.")
@option("--tagset", metavar="NAME", help="upos by default, or bangla55.")
@option("--tokenized", is_flag=True, help="Split at spaces only, and keep the lines.")
@option("--lines", is_flag=True, help="Treat each line as one sentence.")
@option("--keep-tags", is_flag=True, help="Use the tags of the input.")
@option("--score", is_flag=True, help="Report the accuracy against the tags of the input.")
@shared.threads
def tag(file: list[str], output: str | None, format: str | None, **options: Any) -> None:
    """Find parts of speech, chunks and clauses.

    The text is FILE, or standard input.
    """
    files = file or [STANDARD_INPUT]
    inputs = [*files, *options["model"]]
    is_corpus = options["source"] and options["target"]
    if is_corpus:
        if format not in (None, "slash"):
            raise UsageError(f"For {format}, tag each side alone, with --lang and --lines.")
        inputs += find_input_files(files, options["source"], options["target"])
    elif len(files) > 1:
        raise UsageError("Give one file, or a corpus with --from and --to.")
    check_output_path(output, inputs)
    options["lines"] |= format not in (None, "conllu")
    with open_progress_bar(can_show_progress(files[0], output)) as progress:
        text = files if is_corpus else Path(files[0])
        annotation: Any = tarjuma.tag(text, progress=progress, **drop_unset_options(options))
    lines = annotation.lines(format) if format and not is_corpus else annotation.lines()
    write_result(_join_in_batches(lines), output, FilePermissions.from_paths(inputs))
    if options["score"]:
        echo(f"Accuracy on {len(annotation.tags):,} tokens: {annotation.accuracy:.1f}%", err=True)


@app.command()
@argument("files", nargs=-1, required=True)
@_lang_option
@shared.model_output
@_input_format_option
@_column_option
@option("--rounds", type=int, help="Training epochs; 10 by default.")
def train_tagger(files: list[str], output: str, **options: Any) -> None:
    """Train a tagger on tagged FILES, in any tagset."""
    check_output_path(output, files, is_model=True)
    with open_progress_bar() as progress:
        tarjuma.train_tagger(files, progress=progress, **drop_unset_options(options)).save(output)


@app.command()
@argument("file", default=STANDARD_INPUT)
@_lang_option
@option("--tagset", metavar="NAME", help="Detected by default.")
@_input_format_option
@_column_option
def check_tags(file: str, **options: Any) -> None:
    """List the annotation errors of a tagged FILE.

    The exit status is 1 if it has any.
    """
    errors = tarjuma.check_tags(file, **drop_unset_options(options))
    write_result(_join_in_batches(f"line {line}: {message}\n" for line, message in errors), None)
    sys.exit(bool(errors))
