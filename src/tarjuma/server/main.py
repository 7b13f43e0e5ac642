"""`serve`: validates its arguments, opens the socket and runs the server."""

import contextlib
import logging
import os
import socket
from collections.abc import Iterable, Iterator

from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.errors import TarjumaError, check_range, logger
from tarjuma.runtime.optional_dependencies import import_optional_module
from tarjuma.runtime.parallel.gc_thresholds import configure_server_process
from tarjuma.runtime.paths import FilePath

# The server's modules load only after `serve` has checked for _REQUIRED_LIBRARIES.
lazy from tarjuma.linguistics.terminology import GlossarySource
lazy from tarjuma.runtime.parallel.executor import MAX_THREADS
lazy from tarjuma.server.app import create_app
lazy from tarjuma.server.http_server import HttpServer
lazy from tarjuma.server.middleware import is_loopback
lazy from tarjuma.server.model_registry import ModelRegistry
lazy from tarjuma.server.scheduler import IS_REQUEST_JOB
lazy from tarjuma.server.service import ServerSettings, TranslationService
lazy from tarjuma.translation.translator import Translator, load

API_KEY_VARIABLE = "TARJUMA_API_KEY"
_MIN_API_KEY_LENGTH = 12
_REQUIRED_LIBRARIES = "fastapi", "uvicorn", "httptools", "python_multipart"


def _open_listener(host: str, port: int, has_api_key: bool) -> socket.socket:
    """Return a socket that listens on `host`, preferring IPv4. Only loopback needs no API key."""
    check_range("port", port, 0, 65535)
    try:
        addresses = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(addresses, key=lambda info: info[0] != socket.AF_INET)
        if not has_api_key and not is_loopback(str(address[0])):
            raise TarjumaError(
                f"Other machines can reach {address[0]}, so the server needs an API key. "
                f"Set {API_KEY_VARIABLE}, or pass `api_key`."
            )
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise TarjumaError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another `host` or `port`."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def _suppress_request_logs() -> Iterator[None]:
    """Drop the library's warnings about a request's text, which they may quote."""

    def is_server_record(record: logging.LogRecord) -> bool:
        return not IS_REQUEST_JOB.get()

    logger.addFilter(is_server_record)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes malformed bodies
    try:
        yield
    finally:
        logger.removeFilter(is_server_record)


def serve(
    model: FilePath | Translator | Iterable[FilePath | Translator] | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    host: str = "127.0.0.1",
    port: int = 5000,
    api_key: str | None = None,
    builtin: bool = True,
    read_only: bool = False,
    glossary: GlossarySource | None = None,
    threads: int | None = None,
) -> None:
    """Answer HTTP requests until Ctrl-C or SIGTERM, and then finish those in flight.

    Args:
        model: Model files or translators, at most one per direction.
        source: With `target`, a built-in model that is treated as if it were in `model`.
        target: See `source`.
        host: The address to listen on. Any but loopback requires an API key.
        port: The TCP port; 0 picks a free one.
        api_key: The key that clients must send; by default, $TARJUMA_API_KEY.
        builtin: Also serve the built-in models of the other directions.
        read_only: Reject corrections and ratings.
        glossary: Terms to apply with the models in `model`.
        threads: The thread count of each large request; by default, all cores.
    """
    for library in _REQUIRED_LIBRARIES:
        import_optional_module(library, "server", "Serving")
    api_key = api_key or os.environ.get(API_KEY_VARIABLE) or None
    if api_key and not (len(api_key) >= _MIN_API_KEY_LENGTH and api_key.isascii()):
        raise TarjumaError(
            f"An API key needs at least {_MIN_API_KEY_LENGTH} characters, all ASCII."
        )
    if glossary and not (model or source or target):
        raise TarjumaError(
            "A glossary applies to the languages of a model. Pass `model` too, or select a "
            "built-in one with `source` and `target`."
        )
    if threads is not None:
        check_range("threads", threads, 1, MAX_THREADS)
    with _open_listener(host, port, bool(api_key)) as listener:
        settings = ServerSettings(api_key, read_only, glossary, threads)
        selected_builtin = [load(source=source, target=target)] if source or target else []
        registry = ModelRegistry([*as_list(model), *selected_builtin], builtin)
        service = TranslationService(registry, settings)
        service.warm_up()
        server = HttpServer(create_app(service))
        with (
            _suppress_request_logs(),
            configure_server_process(),
            contextlib.closing(service.scheduler),
            contextlib.suppress(KeyboardInterrupt),  # Uvicorn raises it after a graceful shutdown
        ):
            server.run([listener])
