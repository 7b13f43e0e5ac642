"""The commands that create and inspect translation models."""

from typing import Any

from click import argument, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options, find_input_files, print_json
from tarjuma.cli.terminal import open_progress_bar
from tarjuma.runtime.atomic_writes import check_output_path


@app.command(epilog=shared.CORPUS_HELP)
@shared.corpus
@shared.source
@shared.target
@shared.model_output
@option(
    "--dev",
    metavar="CORPUS",
    multiple=True,
    help="Pairs to tune on; by default, held out from CORPUS.",
)
@option("--mono", metavar="FILE", multiple=True, help="Monolingual target-language text.")
@option("--dictionary", metavar="FILE", multiple=True, help="Word pairs, in any corpus format.")
@option(
    "--related",
    metavar="PAIR CORPUS",
    nargs=2,
    multiple=True,
    help="A corpus with a related language on one side, such as en-hi for en to pa.",
)
@option("--preset", metavar="NAME", help="default, plain (as Moses), extended or word.")
@shared.no_builtin
@option(
    "--without",
    metavar="NAME",
    multiple=True,
    help=f"Disable a component, or {shared.METHODS_HELP}.",
)
@option(
    "--use",
    metavar="NAME",
    multiple=True,
    help="Add a component: preordering, classes, context, domains, operations, sparse, "
    "punctuation-walls, mbr or compaction.",
)
@option("--no-tune", is_flag=True, help="Keep the standard feature weights.")
@option("--lm-order", type=int, help="Order of the language model (5; for word, 3).")
@option("--max-phrase-length", type=int, help="In tokens (7).")
@shared.symmetrize
@shared.chain
@shared.tm_weight
@option("--seed", type=int, help="Random seed for the held-out split and tuning (0).")
@shared.threads
@shared.memory
@shared.scheduler
def train(
    corpus: list[str], source: str, target: str, output: str, no_tune: bool, **options: Any
) -> None:
    """Train a model on parallel text."""
    with open_progress_bar() as progress:
        translator = tarjuma.train(
            corpus, source, target,
            output=output, tune=not no_tune, progress=progress, **drop_unset_options(options),
        )  # fmt: skip
    print(translator.summary())


@app.command(epilog=shared.CORPUS_HELP)
@argument("first")
@argument("second")
@shared.model_output
@option("--dev", metavar="CORPUS", multiple=True, help="Pairs of the new direction, to tune on.")
@option("--seed", type=int, help="Random seed for tuning (0).")
@shared.threads
def pivot(first: str, second: str, output: str, **options: Any) -> None:
    """Join two models, such as en-hi and hi-pa."""
    check_output_path(output, [first, second], is_model=True)
    with open_progress_bar() as progress:
        translators = tarjuma.load(first), tarjuma.load(second)
        dev_files = find_input_files(options["dev"], translators[0].source, translators[1].target)
        check_output_path(output, dev_files, is_model=True)
        translator = tarjuma.pivot(*translators, progress=progress, **drop_unset_options(options))
        translator.save(output)
    print(translator.summary())


@app.command()
@argument("model", required=False)
@option("--from", "source", metavar="LANG", help="With --to, for a built-in model.")
@option("--to", "target", metavar="LANG")
def info(model: str | None, source: str | None, target: str | None) -> None:
    """Show a model's settings, sizes, scores and weights."""
    print_json(tarjuma.info(model, source=source, target=target))


@app.command()
@argument("folder", default="example")
def example(folder: str) -> None:
    """Write a small model-written example corpus."""
    print(f"Wrote train, dev and test files in en, hi, ur, pa and bn to {tarjuma.example(folder)}")
