"""The command line: a wrapper around the Python API."""

import io
import logging
import os
import signal
import sys

from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.parallel.gc_thresholds import (
    configure_short_lived_process,
    skip_final_collection,
)
lazy from tarjuma.cli.registry import app as root_command  # `app` is also a submodule's name
lazy from tarjuma.cli.terminal import StderrLogHandler, redirect_to_devnull


class _TerminationRequest(BaseException):
    """Raised on SIGTERM. It unwinds the stack like Ctrl-C, so that temporary files are removed."""


def _handle_sigterm(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    raise _TerminationRequest


def _prepare_streams() -> None:
    """Replace closed standard streams by the null device, and make the output streams UTF-8."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def main() -> None:
    """Run the command in `sys.argv`. Expected errors exit with one message and no traceback."""
    configure_short_lived_process()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would busy-wait
    _prepare_streams()
    logger.addHandler(StderrLogHandler())
    logger.setLevel(logging.INFO)
    try:
        signal.signal(signal.SIGTERM, _handle_sigterm)
        try:
            root_command(prog_name="tarjuma")
        except SystemExit:
            sys.stdout.flush()  # a failure at interpreter exit would bypass the handlers below
            raise
    except _TerminationRequest:
        signal.raise_signal(signal.SIGTERM)
    except TarjumaError as error:
        sys.exit(f"tarjuma: {error}")
    except MemoryError:
        sys.exit("tarjuma: Out of memory. Use less text at a time, or a smaller beam.")
    except OSError as error:  # from standard output, since errors of files become TarjumaError
        redirect_to_devnull(sys.stdout)
        sys.exit(
            1 if isinstance(error, BrokenPipeError) else f"tarjuma: {error.strerror or error}."
        )
    finally:
        skip_final_collection()
