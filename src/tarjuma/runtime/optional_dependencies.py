"""Importing libraries that only an optional extra installs."""

from importlib import import_module
from typing import Any

from tarjuma.runtime.errors import TarjumaError


def import_optional_module(name: str, extra: str, purpose: str) -> Any:
    """Return the module `name`, or raise a TarjumaError that says how to install `extra`.

    `purpose` starts the message, as in "Reading report.xlsx".
    """
    try:
        return import_module(name)
    except ImportError as error:
        raise TarjumaError(
            f'{purpose} needs the {extra} extra. Install it with: pip install "tarjuma[{extra}]"'
        ) from error
