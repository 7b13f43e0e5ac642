"""The `evaluate` command."""

from dataclasses import asdict
from typing import Any

from click import option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options, print_json
from tarjuma.cli.terminal import open_progress_bar


@app.command(epilog=shared.CORPUS_HELP)
@shared.corpus
@option("-m", "--model", metavar="MODEL", multiple=True, help="Repeat it to compare models.")
@option("--hypotheses", metavar="FILE", multiple=True, help="Existing translations to score.")
@option("--reference", "references", metavar="FILE", multiple=True, help="An extra reference.")
@option("--domains", metavar="FILE", help="A label for each line; each domain gets a row.")
@option("--metric", "metrics", metavar="NAME", multiple=True, help="chrF++, BLEU, TER or NIST.")
@option(
    "--from", "source", metavar="LANG", help="Without -m: for a built-in model, or --hypotheses."
)
@option("--to", "target", metavar="LANG", help="As for --from.")
@option("--ablate", is_flag=True, help="Also score the model without each OOV handler.")
@option("--corrections", is_flag=True, help="Apply the learned corrections, in every row.")
@shared.beam
@shared.as_json
@shared.threads
def evaluate(corpus: list[str], as_json: bool, **options: Any) -> None:
    """Score models or their output against references."""
    with open_progress_bar() as progress:
        result = tarjuma.evaluate(corpus, progress=progress, **drop_unset_options(options))
    if as_json:
        print_json(asdict(result))
    else:
        print(result)
