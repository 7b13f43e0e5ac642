"""ASGI middleware: origin checks, body limits, security headers and error responses."""

import asyncio
import contextlib
import ipaddress
import re
import traceback

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.server import limits
from tarjuma.server.limits import HttpError, ServerBusyError
from tarjuma.server.responses import create_error_response

_UPLOAD_PATH = "/translate_file"
_DRAIN_TIMEOUT_SECONDS = 3
_HOST_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _check_same_origin(scope: Scope, headers: dict[bytes, bytes], allow_any_host: bool) -> None:
    """Raise HttpError(403) for a cross-site request, judged by headers that scripts cannot set."""
    host = headers.get(b"host", b"localhost").decode("latin-1").lower()
    match = _HOST_PATTERN.fullmatch(host)
    # DNS rebinding gives another site a matching Host and Origin, but not the API key.
    if not match or not (allow_any_host or is_loopback(match[1] or match[2])):
        raise HttpError(403, "Address this server as localhost, or start it with an API key.")
    origin = headers.get(b"origin", b"").decode("latin-1").lower()
    is_other_origin = origin not in ("", f"http://{host}", f"https://{host}")
    is_cross_site = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    is_page_link = scope["path"] == "/" and scope["method"] == "GET"
    if (is_cross_site and not is_page_link) or is_other_origin:
        raise HttpError(403, "Other websites may not use this server.")


def _log_traceback(error: Exception) -> None:
    """Log the type and the frames of `error`. Its message may quote the user's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s:\n%s", type(error).__name__, frames)


async def _send_error(response: Response, receive_unread: Receive | None, send: Send) -> None:
    """Send `response` at once, and then drain the request's body from `receive_unread`.

    Closing a connection with unread data resets it, and the client would lose the response.
    """
    start = {"status": response.status_code, "headers": response.raw_headers}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_TIMEOUT_SECONDS):
            while receive_unread and (await receive_unread()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


class RequestLimitMiddleware:
    """Passes a request to `app` once its whole body is buffered, and turns errors into responses.

    Unless `allow_any_host` is set, the Host header must name a loopback address.
    """

    def __init__(self, app: ASGIApp, allow_any_host: bool) -> None:
        self._app, self._allow_any_host = app, allow_any_host
        self._buffered_bytes = 0  # of all requests in flight

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        chunks: list[bytes] = []
        has_response_started = is_body_read = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_response_started
            if message["type"] == "http.response.start":
                has_response_started = True
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        async def receive_buffered() -> Message:
            return {"type": "http.request", "body": b"".join(chunks)}

        try:
            headers = dict(scope["headers"])
            _check_same_origin(scope, headers, self._allow_any_host)
            if is_body_read := await self._read_body(scope, headers, receive, chunks):
                await self._app(scope, receive_buffered, send_with_headers)
        except Exception as error:
            if not isinstance(error, TarjumaError):
                _log_traceback(error)
                error = HttpError(500, "Internal error. The server's log has the traceback.")
            if not has_response_started:
                status = error.status if isinstance(error, HttpError) else 400
                response = create_error_response(scope, status, str(error))
                await _send_error(response, None if is_body_read else receive, send_with_headers)
        finally:
            self._buffered_bytes -= sum(map(len, chunks))

    async def _read_body(
        self, scope: Scope, headers: dict[bytes, bytes], receive: Receive, chunks: list[bytes]
    ) -> bool:
        """Append the request's body to `chunks`. Return False if the client disconnects."""
        is_upload = scope["path"] == _UPLOAD_PATH
        max_bytes = limits.MAX_UPLOAD_BYTES if is_upload else limits.MAX_BODY_BYTES
        content_length, received_bytes, has_more = int(headers.get(b"content-length", 0)), 0, True
        try:
            async with asyncio.timeout(limits.REQUEST_TIMEOUT_SECONDS):
                while has_more and max(content_length, received_bytes) <= max_bytes:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        return False
                    chunks.append(chunk := message.get("body", b""))
                    has_more = message.get("more_body", False)
                    received_bytes += len(chunk)
                    self._buffered_bytes += len(chunk)
                    if has_more and self._buffered_bytes > limits.MAX_BUFFERED_BYTES:
                        raise ServerBusyError
        except TimeoutError:
            raise HttpError(
                408, f"The body did not arrive within {limits.REQUEST_TIMEOUT_SECONDS} seconds."
            ) from None
        if max(content_length, received_bytes) > max_bytes:
            raise HttpError(413, f"The request is larger than {max_bytes >> 20} MB. Split it.")
        return True
