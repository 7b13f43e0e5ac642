"""The `transliterate` and `train-transliterator` commands."""

from typing import Any

from click import argument, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options, find_input_files
from tarjuma.cli.terminal import check_input_path, write_result
from tarjuma.runtime.paths import STANDARD_INPUT
from tarjuma.runtime.permissions import FilePermissions
lazy from tarjuma.api.translation import transliterate_file
lazy from tarjuma.runtime.atomic_writes import check_output_path


@app.command()
@argument("file", default=STANDARD_INPUT)
@option("--from", "source", metavar="LANG", help="Needed only without a model.")
@option("--to", "target", metavar="LANG", help="Needed only without a model.")
@option("-m", "--model", metavar="MODEL", help="Made by train-transliterator or train.")
@shared.output
@option("--nbest", type=int, help="List up to this many spellings of each line.")
@shared.threads
def transliterate(file: str, output: str | None, **options: Any) -> None:
    """Write FILE or standard input in another script."""
    inputs = list(filter(None, [file, options["model"]]))
    check_output_path(output, inputs)
    check_input_path(file)
    write_result(transliterate_file(file, **options), output, FilePermissions.from_paths(inputs))


@app.command(epilog=shared.CORPUS_HELP)
@shared.corpus
@shared.source
@shared.target
@shared.model_output
@option("--words", metavar="FILE", multiple=True, help="Target text or words to prefer.")
@shared.no_builtin
@shared.threads
def train_transliterator(
    corpus: list[str], source: str, target: str, output: str, **options: Any
) -> None:
    """Train a character model on pairs of words."""
    inputs = find_input_files([*corpus, *options["words"]], source, target)
    check_output_path(output, inputs, is_model=True)
    tarjuma.train_transliterator(corpus, source, target, **drop_unset_options(options)).save(output)
