"""The `lexicon` command."""

from typing import Any

from click import option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options
from tarjuma.cli.terminal import can_show_progress, open_progress_bar
from tarjuma.runtime.paths import STANDARD_INPUT


@app.command(epilog=shared.CORPUS_HELP)
@shared.corpus
@shared.source
@shared.target
@shared.output
@option("--format", metavar="NAME", help="tsv, csv, xlsx, jsonl, tbx, html; default from -o.")
@option("--only", metavar="KIND", help="words, phrases, names or cognates.")
@option("--top", type=int, help="Maximum translations per term; by default 5.")
@option("--min-count", type=int, help="Exclude pairs with a lower count.")
@option("--min-confidence", type=float, help="From 0 to 1; by default 0.1.")
@shared.dictionary
@shared.no_builtin
@shared.threads
def lexicon(corpus: list[str], output: str | None, **options: Any) -> None:
    """Extract a bilingual dictionary of words and phrases."""
    with open_progress_bar(can_show_progress(corpus[0], output)) as progress:
        tarjuma.lexicon(
            corpus,
            output=output or STANDARD_INPUT,
            progress=progress,
            **drop_unset_options(options),
        )
