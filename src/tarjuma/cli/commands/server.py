"""The `serve` command."""

from typing import Any

from click import option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options


@app.command()
@option("-m", "--model", metavar="MODEL", multiple=True, help="Serve this model. Repeatable.")
@option("--from", "source", metavar="LANG", help="With --to: a built-in model, treated like -m.")
@option("--to", "target", metavar="LANG")
@option("--host", metavar="ADDRESS", help="By default 127.0.0.1. Others need an API key.")
@option("--port", type=int, help="By default 5000; 0 picks a free port.")
@option("--api-key", metavar="KEY", help="Require this key; by default, TARJUMA_API_KEY.")
@option("--no-builtin", "builtin", flag_value=False, default=True, help="Serve only -m models.")
@option("--read-only", is_flag=True, help="Reject corrections and ratings.")
@option("--glossary", metavar="FILE", multiple=True, help="Terms for the -m models. Repeatable.")
@shared.threads
def serve(**options: Any) -> None:
    """Serve a web page and translation APIs.

    The APIs are those of LibreTranslate, Apertium and Moses.
    """
    tarjuma.serve(**drop_unset_options(options))
