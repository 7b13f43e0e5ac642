"""The `check` command."""

import sys
from dataclasses import asdict
from typing import Any

from click import argument, echo, get_current_context, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options, print_json
from tarjuma.cli.parameter_names import replace_parameter_names
from tarjuma.runtime.errors import TarjumaError, format_count

_ERROR_EXIT_STATUS = 2  # as for a usage error, since 1 means that there are findings


@app.command()
@argument("file")
@argument("translation", required=False)
@shared.source
@shared.target
@option("--glossary", metavar="FILE", multiple=True, help="Terms that the translation must use.")
@shared.as_json
def check(as_json: bool, **options: Any) -> None:
    """Find errors in anyone's translation.

    TRANSLATION translates FILE line for line. Without it, FILE is bilingual: TSV, CSV, XLSX, JSON
    Lines, TMX, XLIFF or PO. The checks cover negations, quantities, placeholders, tags, glossary
    terms, untranslated or omitted text, and inconsistent translations of one source.

    The exit status is 0 without findings, 1 with findings, and 2 if the input cannot be checked.
    """
    try:
        findings = tarjuma.check(**drop_unset_options(options))
    except TarjumaError as error:
        message = replace_parameter_names(str(error), get_current_context().command)
        echo(f"tarjuma: {message}", err=True)
        sys.exit(_ERROR_EXIT_STATUS)
    if as_json:
        print_json([{"line": finding.line} | asdict(finding) for finding in findings])
    elif findings:
        print(*findings, sep="\n", flush=True)
        lines = format_count(len({finding.line for finding in findings}), "line")
        echo(f"{format_count(len(findings), 'finding')} on {lines}.", err=True)
    else:
        echo("No findings.", err=True)
    sys.exit(1 if findings else 0)
