"""Rewrites the parameter names in library messages as the running command's options.

The library writes a parameter in backticks, alone or with a value: `source`, `format="text"`.
"""

import re
from typing import Any

import click

from tarjuma.runtime.errors import TarjumaError

_PARAMETER_PATTERN = re.compile(r"""`(\w+)(?:=["']?([^`"']*)["']?)?`""")


def replace_parameter_names(message: str, command: click.Command) -> str:
    """Return `message` with each parameter of `command` spelled as on the command line."""
    parameters = {parameter.name: parameter for parameter in command.params}

    def format_parameter(match: re.Match[str]) -> str:
        name, value = match.groups()
        if (parameter := parameters.get(name)) is None:
            return match[0]
        if not isinstance(parameter, click.Option):
            return parameter.human_readable_name
        if value == "False" and parameter.secondary_opts:
            return parameter.secondary_opts[0]
        option = max(parameter.opts, key=len)
        return option if value is None or parameter.is_flag else f"{option} {value}"

    return _PARAMETER_PATTERN.sub(format_parameter, message)


class ParameterMappingCommand(click.Command):
    """A command whose errors name its options in place of the library's parameters."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TarjumaError as error:
            raise TarjumaError(replace_parameter_names(str(error), self)) from error


class ParameterMappingGroup(click.Group):
    """A group whose commands, at any depth, are of the class ParameterMappingCommand."""

    command_class = ParameterMappingCommand
    group_class = type
