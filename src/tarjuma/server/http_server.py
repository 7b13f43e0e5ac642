"""The adapter to Uvicorn. No other module imports it.

Uvicorn's httptools protocol limits neither the size of a request's headers nor the time that they
take, and has no option for either. This module overrides its undocumented methods to add both.
"""

import asyncio
import socket
from typing import Any, override

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tarjuma.runtime.errors import logger
from tarjuma.server import limits


class HeaderLimitProtocol(HttpToolsProtocol):
    """One connection, which is closed if a request's headers are too long or too slow."""

    _header_bytes: int | None = 0  # received of the current request; None while its body arrives
    _header_timer: asyncio.TimerHandle | None = None

    def _start_header_timer(self) -> None:
        self._header_timer = self._header_timer or self.loop.call_later(
            limits.REQUEST_TIMEOUT_SECONDS, self.transport.close
        )

    def _cancel_header_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
            self._header_timer = None

    @override
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_header_timer()

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_header_timer()
        super().connection_lost(exc)

    @override
    def data_received(self, data: Any) -> None:
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            self._start_header_timer()
        super().data_received(data)
        if (self._header_bytes or 0) > limits.MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The URL and the headers are too long. Use POST.")

    @override
    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._cancel_header_timer()
        super().on_headers_complete()

    @override
    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()


class HttpServer(uvicorn.Server):
    """Serves `app` on the sockets passed to `run`, and logs their URLs once it is ready."""

    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            http=HeaderLimitProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,  # a URL may contain the user's text
            server_header=False,
            timeout_keep_alive=30,
        )
        super().__init__(config)

    @override
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for address, port, *_ in map(socket.socket.getsockname, sockets or ()):
            host = f"[{address}]" if ":" in address else address
            logger.warning("Serving on http://%s:%d/ until Ctrl-C.", host, port)
