"""HTTP downloads that are bounded in size and resume after an interruption."""

import re
import shutil
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

from tarjuma.runtime.errors import TarjumaError

TIMEOUT_SECONDS = 30
RESERVED_DISK_BYTES = 100 << 20  # a download leaves at least this much free
CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_BLOCK_BYTES = 1 << 16


class TransferError(TarjumaError):
    """A request failed, or its response was cut short."""


@contextmanager
def _convert_network_errors(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise TransferError(
            CONTROL_CHARACTERS.sub(" ", f"Cannot fetch {url}: {cause}. ")
            + "Check the connection and try again, or name a mirror in TARJUMA_OPUS_URL."
        ) from error


def _send_request(url: str, offset: int = 0) -> HTTPResponse:
    if urlsplit(url).scheme not in ("http", "https"):
        raise ValueError("it is not an HTTP or HTTPS URL")
    headers = {"User-Agent": "tarjuma"} | ({"Range": f"bytes={offset}-"} if offset else {})
    request = urllib.request.Request(url, headers=headers)
    response: HTTPResponse = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    return response


def _iter_body(response: HTTPResponse, url: str) -> Iterator[bytes]:
    with _convert_network_errors(url):
        while block := response.read1(_BLOCK_BYTES):
            yield block
        if response.length:  # what remains of Content-Length
            raise ValueError("the connection closed early")


def fetch_bytes(url: str, max_bytes: int) -> bytes:
    """Return the content of `url`, or raise TarjumaError if it exceeds `max_bytes`."""
    content = bytearray()
    with _convert_network_errors(url), _send_request(url) as response:
        for block in _iter_body(response, url):
            content += block
            if len(content) > max_bytes:
                raise TarjumaError(
                    f"The response of {url} exceeds {max_bytes >> 20} MB. Check TARJUMA_OPUS_URL."
                )
    return bytes(content)


def _get_file_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _request_remainder(url: str, offset: int) -> tuple[HTTPResponse, int] | None:
    """Return the response and the file offset of its body, or None if `offset` is the end."""
    with _convert_network_errors(url):
        try:
            response = _send_request(url, offset)
        except HTTPError as error:
            error.close()
            if offset and error.code == HTTPStatus.RANGE_NOT_SATISFIABLE:
                return None
            raise
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            return response, 0  # the server ignores Range
        if not response.headers.get("Content-Range", "").startswith(f"bytes {offset}-"):
            response.close()
            raise ValueError(f"the response does not start at the requested byte {offset:,}")
        return response, offset


def _download_remainder(
    url: str, path: Path, max_bytes: int | None, report_progress: Callable[[int, int], None]
) -> None:
    existing_bytes = _get_file_size(path)
    disk_limit = existing_bytes + shutil.disk_usage(path.parent).free - RESERVED_DISK_BYTES

    def check_size(size: int) -> None:
        if max_bytes is not None and size > max_bytes:
            path.unlink(missing_ok=True)
            raise TarjumaError(
                f"Cannot fetch {CONTROL_CHARACTERS.sub(' ', url)}: it is larger than its listed "
                f"size allows ({max_bytes:,} bytes). Try another mirror in TARJUMA_OPUS_URL."
            )
        if size > disk_limit:
            raise TarjumaError(
                f"The download needs {((size - disk_limit) >> 20) + 1:,} MB more free space in "
                f"{path.parent}. Free some, or name another directory in TARJUMA_DATA."
            )

    if not (remainder := _request_remainder(url, existing_bytes)):
        return
    response, offset = remainder
    with response:
        check_size(total_bytes := offset + (response.length or 0))
        # Neither append nor truncate on opening: concurrent downloads then write the same bytes
        # at the same offsets.
        path.touch()
        with path.open("r+b") as stream:
            stream.seek(offset)
            for block in _iter_body(response, url):
                check_size(offset := offset + len(block))
                stream.write(block)
                report_progress(offset, max(total_bytes, offset))
            stream.truncate()


def download_file(
    url: str, path: Path, max_bytes: int | None, report_progress: Callable[[int, int], None]
) -> None:
    """Stream `url` to `path`, continuing after the bytes that `path` already has.

    The size is bounded by `max_bytes`, unless it is None, and by the free disk space.
    `report_progress` receives the bytes done and the total. A broken transfer is retried while
    each attempt lengthens the file; after that, `path` stays for a later call to resume.
    """
    try:
        while True:
            previous_size = _get_file_size(path)
            try:
                _download_remainder(url, path, max_bytes, report_progress)
                return
            except TransferError:
                if _get_file_size(path) <= previous_size:
                    raise
    except OSError as error:
        raise TarjumaError(
            f"Cannot write {path}: {error.strerror}. Name another directory in TARJUMA_DATA."
        ) from error
