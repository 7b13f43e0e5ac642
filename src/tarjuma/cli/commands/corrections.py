"""The `learn` command and the `corrections` group."""

from collections.abc import Callable
from typing import Any

from click import argument, echo, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app
from tarjuma.runtime.errors import format_count
from tarjuma.runtime.paths import STANDARD_INPUT


def _add_model_options(command: Callable[..., None]) -> Callable[..., None]:
    for add_option in (
        option("--to", "target", metavar="LANG", help="For a built-in model."),
        option("--from", "source", metavar="LANG", help="For a built-in model."),
        option("-m", "--model", metavar="MODEL", help="A model made by train."),
    ):
        command = add_option(command)
    return command


@app.command(epilog=shared.CORPUS_HELP)
@shared.corpus
@_add_model_options
def learn(corpus: list[str], **options: Any) -> None:
    """Add corrected pairs to a model, with no training."""
    echo(f"Learned {format_count(tarjuma.learn(corpus, **options), 'pair')}.")


@app.group()
def corrections() -> None:
    """List, remove or save what a model has learned."""


@corrections.command("list")
@_add_model_options
@shared.output
@option("--format", metavar="NAME", help="tsv, csv, xlsx or jsonl; by default, by extension.")
def list_corrections(output: str | None, **options: Any) -> None:
    """Write the corrections as a corpus, oldest first."""
    tarjuma.corrections_list(output=output or STANDARD_INPUT, **options)


@corrections.command()
@argument("text", nargs=-1)
@_add_model_options
@option("--all", is_flag=True, help="Remove every correction.")
def remove(text: list[str], **options: Any) -> None:
    """Remove the correction of each source TEXT."""
    # In an ASCII locale, Python passes UTF-8 arguments as surrogate escapes.
    text = [item.encode(errors="surrogateescape").decode(errors="replace") for item in text]
    echo(f"Removed {format_count(tarjuma.corrections_remove(text, **options), 'correction')}.")


@corrections.command()
@_add_model_options
@shared.model_output
def save(**options: Any) -> None:
    """Write one file that holds the model and its corrections."""
    tarjuma.corrections_save(**options)
