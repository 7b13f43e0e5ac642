"""The type of path parameters, and the path that stands for standard input or output."""

import os

FilePath = str | os.PathLike[str]

STANDARD_INPUT = "-"


def get_display_name(path: FilePath) -> str:
    """Return the name by which messages refer to the input `path`."""
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)
