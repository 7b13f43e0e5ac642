"""Request limits, and the errors that enforce them. The manual states the same values."""

from collections.abc import Sequence

from tarjuma.runtime.errors import TarjumaError

MAX_CHARACTERS = 200_000  # summed over the texts of a request
MAX_TEXTS = 1_000
MAX_ALTERNATIVES = 100
MAX_HEADER_BYTES = 64 << 10  # the request line and the headers
MAX_BODY_BYTES = 2 << 20
MAX_UPLOAD_BYTES = 25 << 20
MAX_UNPACKED_BYTES = 50 << 20
MAX_BUFFERED_BYTES = 256 << 20  # for the bodies of all requests in flight, and for all downloads
REQUEST_TIMEOUT_SECONDS = 60  # for the headers to arrive, and again for the body
DOWNLOAD_EXPIRY_SECONDS = 600


class HttpError(TarjumaError):
    """An error with the HTTP status `status`. Any other TarjumaError has the status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ServerBusyError(HttpError):
    """A work queue or the request buffer is full."""

    def __init__(self) -> None:
        super().__init__(429, "The server is busy. Try again in a moment.")


def check_request_size(texts: Sequence[str], candidates_per_text: int = 1) -> int:
    """Return the total length of `texts` times `candidates_per_text`.

    Raise HttpError(413) if that exceeds MAX_CHARACTERS, or `len(texts)` exceeds MAX_TEXTS.
    """
    if len(texts) > MAX_TEXTS:
        raise HttpError(
            413,
            f"The request has {len(texts):,} texts; the maximum is {MAX_TEXTS:,}. "
            "Send fewer at once.",
        )
    size = sum(map(len, texts)) * candidates_per_text
    if size > MAX_CHARACTERS:
        qualifier = ", counting each alternative" if candidates_per_text > 1 else ""
        raise HttpError(
            413,
            f"The request has {size:,} characters{qualifier}; the maximum is {MAX_CHARACTERS:,}. "
            "Split the text, or send it as a file.",
        )
    return size
