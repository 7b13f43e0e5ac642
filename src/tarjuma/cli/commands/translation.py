"""The `translate` command."""

from pathlib import Path
from typing import Any

from click import UsageError, argument, echo, option

from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options
from tarjuma.cli.terminal import (
    can_show_progress,
    check_input_path,
    open_progress_bar,
    write_result,
)
from tarjuma.runtime.errors import logger
from tarjuma.runtime.paths import STANDARD_INPUT
lazy from tarjuma.api.documents import translate_document
lazy from tarjuma.api.translation import translate_file
lazy from tarjuma.data.documents.registry import check_file_formats, is_document
lazy from tarjuma.runtime.atomic_writes import check_output_path
lazy from tarjuma.translation.memory.store import list_model_files

_TEXT_ONLY_OPTIONS = ("nbest", "features", "explain", "as_json", "tokenized")


def _translate_document(
    file: str, model: str | None, output: str | None, options: dict[str, Any]
) -> None:
    text_only_values = [options.pop(name) for name in _TEXT_ONLY_OPTIONS]
    if any(text_only_values):
        raise UsageError(
            "--nbest, --explain, --json and --tokenized are for lines of text: add --format text."
        )
    if options.pop("scheduler"):
        raise UsageError("--scheduler is for lines of text, not for documents.")
    with open_progress_bar(enabled=can_show_progress(file, output)) as progress:
        output = output or STANDARD_INPUT
        report = translate_document(
            file, model, output=output, progress=progress, **drop_unset_options(options)
        )
    echo(report, err=True)


@app.command()
@argument("file", default=STANDARD_INPUT)
@option("-m", "--model", metavar="MODEL", help="A model made by train; else a built-in one.")
@option("--from", "source", metavar="LANG", help="For a built-in model; by default, detected.")
@option("--to", "target", metavar="LANG", help="For a built-in model: ur, hi, pa or pnb.")
@shared.output
@option("--format", metavar="NAME", help="text, docx, html and so on; by default, by extension.")
@shared.beam
@option("--options-per-phrase", type=int, help="Translations tried for each phrase (20).")
@option("--mbr", type=int, metavar="N", help="Minimum Bayes risk decoding over the N best.")
@option("--nbest", type=int, help="List up to this many translations of each line.")
@option("--features", is_flag=True, help="With --nbest: Moses' format, with feature values.")
@shared.tm_weight
@option("--tokenized", is_flag=True, help="For an imported model: read and write Moses' tokens.")
@option("--digits", metavar="latin|native", help="By default, as in the training text.")
@option(
    "--glossary", metavar="FILE", multiple=True, help="Terms to force, or to leave as they are."
)
@option("--explain", is_flag=True, help="Show each span, its origin and its alternatives.")
@shared.without
@shared.as_json
@shared.threads
@shared.scheduler
def translate(file: str, model: str | None, output: str | None, **options: Any) -> None:
    """Translate text, a document or a directory.

    Text in FILE or on standard input is translated line for line. Word, HTML, Markdown, PO, XLIFF,
    SRT and WebVTT files keep their format.
    """
    check_output_path(output if output and Path(output).is_file() else None, options["glossary"])
    check_input_path(file)
    if is_document(file, options["format"]):
        _translate_document(file, model, output, options)
        return
    check_file_formats(file, options.pop("format"), output)
    check_output_path(output, [file, *list_model_files(model)] if model else [file])
    with open_progress_bar(enabled=can_show_progress(file, output)) as progress:
        translation = translate_file(file, model, progress=progress, **options)
        write_result(translation, output, translation.permissions)
    if summary := translation.summarize_findings():
        logger.warning("%s", summary)
