"""The `export` and `import` commands, which exchange files with Moses and GIZA++."""

from typing import Any

from click import argument, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options
from tarjuma.cli.terminal import open_progress_bar, write_result
from tarjuma.runtime.paths import STANDARD_INPUT
from tarjuma.runtime.permissions import FilePermissions
lazy from tarjuma.runtime.atomic_writes import check_output_path
lazy from tarjuma.runtime.files import read_blocks, split_lines


@app.group()
def export() -> None:
    """Write the files of Moses or GIZA++."""


_output_directory_option = option(
    "-o", "--output", metavar="DIRECTORY", required=True, help="The directory to write."
)


@export.command("moses")
@argument("model")
@_output_directory_option
def export_moses(model: str, output: str) -> None:
    """Write MODEL as a phrase table, a reordering table, an ARPA file and moses.ini."""
    with open_progress_bar() as progress:
        paths = tarjuma.export_moses(model, output, progress=progress)
    print(*paths, sep="\n")


@export.command("text")
@argument("file", default=STANDARD_INPUT)
@option("-m", "--model", metavar="MODEL", required=True, help="The model that was exported.")
@shared.output
def export_text(file: str, model: str, output: str | None) -> None:
    """Tokenise source text for an exported Moses system."""
    check_output_path(output, [file, model])
    translator = tarjuma.load(model)
    blocks = (tarjuma.export_text(split_lines(block), translator) for block in read_blocks(file))
    write_result(
        ("".join(f"{line}\n" for line in lines) for lines in blocks),
        output,
        FilePermissions.from_paths([file, model]),
    )


@export.command("giza", epilog=shared.CORPUS_HELP)
@shared.corpus
@shared.source
@shared.target
@_output_directory_option
@option("--tokenized", is_flag=True, help="Split at spaces only, and keep words as written.")
@shared.chain
@shared.threads
def export_giza(**options: Any) -> None:
    """Train IBM Models 1 to 4 in one direction, and write their tables and alignments."""
    with open_progress_bar() as progress:
        paths = tarjuma.export_giza(progress=progress, **drop_unset_options(options))
    print(*paths, sep="\n")


@app.group("import")
def import_group() -> None:
    """Create a model from another toolkit's files."""


@import_group.command("moses")
@argument("config")
@shared.source
@shared.target
@shared.model_output
@option("--phrase-table", metavar="FILE", help="A text table, in place of the one in CONFIG.")
@option("--reordering-table", metavar="FILE", help="A text table, in place of CONFIG's.")
@option("--lm", metavar="FILE", help="An ARPA file, in place of the one in CONFIG.")
@shared.no_builtin
@shared.threads
def import_moses(**options: Any) -> None:
    """Convert the phrase-based system of CONFIG, a moses.ini, to a model."""
    with open_progress_bar() as progress:
        translator = tarjuma.import_moses(progress=progress, **drop_unset_options(options))
    print(f"Imported {translator.info()['training']['data']['phrase_pairs']:,} phrase pairs.")
