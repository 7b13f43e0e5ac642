"""The root command group, and helpers that commands share.

Commands import the library lazily, so that --help is fast. Options that are not set are not passed
on, so the defaults are those of the Python API.
"""

import json
from collections.abc import Sequence
from typing import Any

import click

import tarjuma
from tarjuma.cli.parameter_names import ParameterMappingGroup
from tarjuma.runtime.paths import FilePath
lazy from tarjuma.data.corpus.corpus_files import find_corpus_files
lazy from tarjuma.text.language import get_language


def drop_unset_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return those `options` that the user has set: neither None nor an empty tuple."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def find_input_files(corpora: Sequence[str], source: str, target: str) -> list[FilePath]:
    """Return the files behind CORPUS arguments, for the languages named `source` and `target`."""
    return find_corpus_files(corpora, get_language(source), get_language(target))


def print_json(value: object) -> None:
    """Print `value` as indented JSON, with non-ASCII characters unescaped."""
    print(json.dumps(value, ensure_ascii=False, indent=2))


_QUICK_START = """\b
To start:
  echo "آج دفتر بند ہے۔" | tarjuma translate --from ur --to pa
  tarjuma example
  tarjuma train example/train --from en --to pa -o en-pa.tarjuma
  tarjuma translate example/test.en -m en-pa.tarjuma

`tarjuma COMMAND --help` lists a command's options."""


@click.group(
    cls=ParameterMappingGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_QUICK_START,
)
@click.version_option(tarjuma.__version__, message="%(prog)s %(version)s")
def app() -> None:
    """Machine translation for English, Hindi, Urdu, Punjabi and Bangla, trained on your text."""
