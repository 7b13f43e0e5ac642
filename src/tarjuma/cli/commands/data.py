"""The `data` commands, which list and download public corpora."""

from click import argument

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, print_json
from tarjuma.cli.terminal import open_progress_bar


@app.group()
def data() -> None:
    """Find and download public corpora from OPUS."""


@data.command("list")
@shared.source
@shared.target
@shared.as_json
def list_corpora(source: str, target: str, as_json: bool) -> None:
    """List the corpora for two languages, largest first."""
    corpora = tarjuma.data_list(source, target)
    if as_json:
        print_json([corpus._asdict() for corpus in corpora])
        return
    print(f"{'corpus':<40} {'version':<14} {'pairs':>12} {'download':>14}")
    for corpus in corpora:
        pair_count = "?" if corpus.pairs is None else f"{corpus.pairs:,}"
        size = "?" if corpus.kilobytes is None else f"{corpus.kilobytes:,} kB"
        print(f"{'opus:' + corpus.name:<40} {corpus.version:<14} {pair_count:>12} {size:>14}")


@data.command("fetch")
@argument("name")
@shared.source
@shared.target
def fetch_corpus(name: str, source: str, target: str) -> None:
    """Download a corpus for later use, and print its path."""
    with open_progress_bar() as progress:
        path = tarjuma.data_fetch(name, source, target, progress=progress)
    print(path)
