"""The user-facing exception and logger, and the validation of parameter values."""

import logging

logger = logging.getLogger("tarjuma")


class TarjumaError(Exception):
    """An error that the user can fix. The message names the cause and the remedy."""


def _format_parameter(name: str) -> str:
    """Return `name` in backticks if it is a parameter's name; a description is unchanged."""
    return f"`{name}`" if name.isidentifier() else name


def check_range(name: str, value: int, minimum: int, maximum: int) -> None:
    """Raise TarjumaError unless parameter `name` is an integer from `minimum` to `maximum`."""
    if not isinstance(value, int) or not minimum <= value <= maximum:
        raise TarjumaError(
            f"{_format_parameter(name)} must be an integer from {minimum} to {maximum:,}, "
            f"not {value!r}."
        )


def check_fraction(name: str, value: float) -> None:
    """Raise TarjumaError unless the `value` of parameter `name` is a number from 0 to 1."""
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise TarjumaError(
            f"{_format_parameter(name)} must be a number from 0 to 1, not {value!r}."
        )


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    """Raise TarjumaError unless the `value` of parameter `name` is one of `choices`."""
    if value not in choices:
        raise TarjumaError(
            f"{_format_parameter(name)} must be one of {', '.join(choices)}; not {value!r}."
        )


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun` in the singular or the plural, as in "1,200 lines"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
