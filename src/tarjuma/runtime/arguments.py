"""Normalization of the arguments of public functions."""

from collections.abc import Iterable
from typing import Any


def as_list(argument: object) -> list[Any]:
    """Return an `argument` that may be None, one value or an iterable as a list.

    A string counts as one value.
    """
    if isinstance(argument, Iterable) and not isinstance(argument, str):
        return list(argument)
    return [] if argument is None else [argument]
