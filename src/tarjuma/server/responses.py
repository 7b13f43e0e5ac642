"""JSON, file and error responses."""

from typing import Any, NotRequired
from urllib.parse import quote

from pydantic_core import to_json
from starlette.responses import Response
from starlette.types import Scope
from typing_extensions import TypedDict

from tarjuma.server.openapi import JSON, OCTET_STREAM, publish_as

PARAMETERS_SCOPE_KEY = "tarjuma.parameters"  # the request's parameters, once they are parsed


@publish_as("Failure")
class ErrorResponse(TypedDict):
    error: str
    # Only for Apertium APy:
    responseData: NotRequired[None]
    responseDetails: NotRequired[str]
    responseStatus: NotRequired[int]


@publish_as("Success")
class SuccessResponse(TypedDict):
    success: bool


def create_json_response(value: Any, status: int = 200) -> Response:
    """Return `value` as JSON, without FastAPI's validation against the response model."""
    return Response(to_json(value), status, media_type=JSON)


def create_file_response(name: str, content: bytes) -> Response:
    """Return `content` as an attachment called `name`, which a browser never renders."""
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, headers=headers, media_type=OCTET_STREAM)


def _is_apy_request(scope: Scope) -> bool:
    values = scope.get(PARAMETERS_SCOPE_KEY)
    return b"langpair=" in scope["query_string"] or (
        values is not None
        and scope["path"] == "/translate"
        and ("langpair" in values or scope["method"] == "GET")
    )


def create_error_response(scope: Scope, status: int, message: str) -> Response:
    """Return `message` with `status`, in the error format of the request `scope`'s protocol."""
    body = ErrorResponse(error=message.encode(errors="replace").decode())
    if _is_apy_request(scope):
        body |= {"responseData": None, "responseDetails": body["error"], "responseStatus": status}
    response = create_json_response(body, status)
    if status == 429:
        response.headers["retry-after"] = "1"
    return response
