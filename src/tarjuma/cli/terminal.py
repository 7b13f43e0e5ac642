"""Terminal output: progress bars and log messages on standard error, results on standard output."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from tarjuma.cli.parameter_names import replace_parameter_names
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.paths import STANDARD_INPUT
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
lazy from tarjuma.runtime.atomic_writes import write_atomically

_INITIAL_DELAY_SECONDS = 0.3  # a job that ends sooner shows no progress bar
_UPDATE_INTERVAL_SECONDS = 0.1


def redirect_to_devnull(stream: TextIO) -> None:
    """Discard the buffered and all later output of `stream`."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class StderrLogHandler(logging.Handler):
    """Prints log messages, with parameter names spelled as the running command's options.

    It looks `sys.stderr` up for each record, because a visible progress bar replaces it.
    """

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if context := click.get_current_context(silent=True):
            message = replace_parameter_names(message, context.command)
        try:
            print(message, file=sys.stderr)
        except OSError:  # the reader has closed the pipe, which must not stop the job
            redirect_to_devnull(sys.stderr)


class _ProgressBar:
    """A progress callback that draws a bar after a delay. Closing `exit_stack` erases it."""

    def __init__(self, exit_stack: ExitStack) -> None:
        self._exit_stack = exit_stack
        self._next_update_time = time.monotonic() + _INITIAL_DELAY_SECONDS
        self._stage = ""
        self._display: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now < self._next_update_time and (self._display is None or stage == self._stage):
            return
        self._next_update_time, self._stage = now + _UPDATE_INTERVAL_SECONDS, stage
        if self._display is None:
            columns = "{task.description}", BarColumn(), TimeElapsedColumn()
            display = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._display = self._exit_stack.enter_context(display)
            self._task_id = display.add_task(stage)
        self._display.update(self._task_id, description=stage, completed=done, total=total + 1)


@contextmanager
def open_progress_bar(enabled: bool = True) -> Iterator[_ProgressBar | None]:
    """Yield a progress callback if `enabled` and standard error is a terminal, else None."""
    with ExitStack() as exit_stack:
        yield _ProgressBar(exit_stack) if enabled and sys.stderr.isatty() else None


def can_show_progress(input_path: str, output_path: str | None) -> bool:
    """Return whether a progress bar would collide with neither typed input nor printed output."""
    if input_path == STANDARD_INPUT and sys.stdin.isatty():
        return False
    return output_path not in (None, STANDARD_INPUT) or (
        sys.stdout.seekable() and not sys.stdout.isatty()
    )


def check_input_path(input_path: str) -> None:
    """Print a prompt if `input_path` is a terminal, and raise TarjumaError if it does not exist.

    A missing file is often the text itself, so the message says how to pass that.
    """
    if input_path == STANDARD_INPUT:
        if sys.stdin.isatty():
            end_of_file_keys = "Ctrl-Z and Enter" if os.name == "nt" else "Ctrl-D"
            logger.info("Type a line at a time. %s ends.", end_of_file_keys)
    elif not os.path.lexists(input_path):
        raise TarjumaError(
            f"Cannot read {input_path}: no such file. Check the path, or give text on standard "
            'input, as in: echo "TEXT" | tarjuma ...'
        )


def write_result(
    chunks: Iterable[str], path: str | None, permissions: FilePermissions = UNRESTRICTED
) -> None:
    """Write `chunks` atomically to `path`, within `permissions`.

    If `path` is None or "-", print each chunk as soon as it arrives.
    """
    if path is None or path == STANDARD_INPUT:
        for chunk in chunks:
            print(chunk, end="", flush=True)
        return
    with write_atomically(path, permissions) as stream:
        for chunk in chunks:
            stream.write(chunk.encode())
