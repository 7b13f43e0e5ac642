"""FastAPI dependencies: the service, the API key and the request parameters.

Clients send the same parameters as JSON, as a form or in the URL, which FastAPI's Body, Form and
Query cannot express. Every dependency is async, so that none runs in FastAPI's thread pool.
"""

import asyncio
import base64
import contextlib
import hmac
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from tarjuma.runtime.errors import TarjumaError
from tarjuma.server.limits import MAX_BODY_BYTES, HttpError
from tarjuma.server.openapi import FORM, JSON, MULTIPART
from tarjuma.server.responses import PARAMETERS_SCOPE_KEY
from tarjuma.server.service import TranslationService

_MAX_PARAMETERS = 50
_THREADED_PARSING_BYTES = 1 << 15  # a body of this size would block the event loop


async def get_service(request: Request) -> TranslationService:
    """Return the service of the application that received `request`."""
    service: TranslationService = request.app.state.service
    return service


ServiceDependency = Annotated[TranslationService, Depends(get_service)]


def _parse_urlencoded(encoded: bytes) -> dict[str, Any]:
    try:
        pairs = parse_qsl(
            encoded.decode(),
            keep_blank_values=True,
            errors="strict",
            max_num_fields=_MAX_PARAMETERS,
        )
    except ValueError:
        raise TarjumaError(f"Send at most {_MAX_PARAMETERS} parameters, in UTF-8.") from None
    return dict(pairs)


def _parse_json_object(body: bytes) -> dict[str, Any]:
    try:
        value = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise TarjumaError(f"The body is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise TarjumaError("The body must be a JSON object.")
    return value


async def _parse_multipart(request: Request) -> dict[str, Any]:
    """Return the form's fields. The value of a file is (file name, content)."""
    parser = request.form(max_files=1, max_fields=_MAX_PARAMETERS, max_part_size=MAX_BODY_BYTES)
    try:
        async with parser as form:
            return {
                name: item if isinstance(item, str) else (item.filename or "", await item.read())
                for name, item in form.items()
            }
    except ValueError, LookupError:
        raise TarjumaError("The body is not a valid multipart form.") from None


async def read_parameters(request: Request) -> dict[str, Any]:
    """Return the unvalidated parameters of `request`: the path's over the body's over the URL's.

    An XML body has none. Line breaks in `q` become LF, except in JSON, which preserves them.
    """
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    body, values = await request.body(), _parse_urlencoded(request.scope["query_string"])
    is_json = media_type == JSON or media_type.endswith("+json")
    if media_type == MULTIPART:
        values |= await _parse_multipart(request)
    elif body and (is_json or media_type in (FORM, "")) and not body.startswith(b"<"):
        parse = _parse_json_object if is_json else _parse_urlencoded
        is_small = len(body) < _THREADED_PARSING_BYTES
        values |= parse(body) if is_small else await asyncio.to_thread(parse, body)
    values |= request.path_params
    if not is_json and isinstance(text := values.get("q"), str):
        values["q"] = text.replace("\r\n", "\n").replace("\r", "\n")
    request.scope[PARAMETERS_SCOPE_KEY] = values
    return values


RawParameters = Annotated[dict[str, Any], Depends(read_parameters)]


async def check_api_key(request: Request, values: RawParameters) -> None:
    """If the server has an API key, reject a `request` that lacks it (400) or has another (403).

    The key is `api_key` or `key` in `values`, a bearer token, or the basic authentication password.
    """
    if not (expected_key := (await get_service(request)).settings.api_key):
        return
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    candidates = [values.get("api_key"), values.get("key"), credentials]
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            candidates.append(base64.b64decode(credentials).decode().partition(":")[2])
    if not any(candidates):
        raise TarjumaError("This server needs an API key. Send it as api_key.")
    keys = [key for key in candidates if isinstance(key, str) and key.isascii()]
    if not any(hmac.compare_digest(key, expected_key) for key in keys):
        raise HttpError(403, "The API key is wrong.")


# The base of a route's parameters. Neither it nor a subclass has a docstring, which Pydantic would
# copy into the OpenAPI document.
class RequestModel(BaseModel):
    @classmethod
    async def parse(cls, values: RawParameters) -> Self:
        """Return the validated `values`, or raise TarjumaError (400) for the first invalid one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            details = error.errors(include_input=False)[0]
            name = details["loc"][0]
            if details["type"] == "missing":
                raise TarjumaError(f"Invalid request: missing {name} parameter.") from None
            raise TarjumaError(f"Invalid request: {name}: {details['msg']}.") from None


NonEmptyText = Annotated[str, Field(min_length=1, examples=["یہ کتاب بہت اچھی ہے۔"])]


class LanguagePairRequest(RequestModel):
    source: Annotated[str, Field(description="A language's code, name or tag.", examples=["ur"])]
    target: Annotated[str, Field(description="A language's code, name or tag.", examples=["hi"])]
