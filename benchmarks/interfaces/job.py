"""The definition of a job, and helpers that build its calls."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import httpx

from tarjuma.runtime.files import read_lines

LANGUAGE_OPTIONS, LANGUAGE_FIELDS = ("--from=en", "--to=hi"), {"source": "en", "target": "hi"}
LINES_PER_REQUEST = 500


class Job(NamedTuple):
    """One operation in each interface.

    The command is timed on a separate instance, since `python_call` may modify the input.
    """

    size: int
    arguments: Sequence[object]  # the command-line arguments after the job's name
    python_call: Callable[..., object] | None  # takes `threads` if the command does
    http_call: Callable[[httpx.Client], object] | None = None


def make_post_call(
    route: str, lines: Sequence[str], as_list: bool = False, **fields: object
) -> Callable:
    """Return an `http_call` that posts `lines` to `route` in batches, with extra `fields`."""

    def post_batches(client: httpx.Client) -> None:
        size = LINES_PER_REQUEST // fields.get("alternatives", 1)
        for batch in (lines[start : start + size] for start in range(0, len(lines), size)):
            body = LANGUAGE_FIELDS | fields | {"q": batch if as_list else "\n".join(batch)}
            json.loads(client.post(route, json=body).raise_for_status().content)

    return post_batches


def make_training_call(
    train: Callable, output: Path, *arguments: object, **options: object
) -> Callable:
    """Return a `python_call` that saves the result of `train` to `output`."""
    return lambda **threads: train(*arguments, **options, **threads).save(output)


def count_lines(path: Path | str) -> int:
    return len(read_lines(path))
