"""The parts of /openapi.json that FastAPI cannot derive from a route's signature.

Generated clients depend on that document's identifiers: a route's `name` makes its operationId,
and `publish_as` fixes the name of a schema.
"""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
OCTET_STREAM = "application/octet-stream"


def publish_as[Schema: type](name: str) -> Callable[[Schema], Schema]:
    """Return a decorator that gives a request or response class the OpenAPI name `name`."""

    def set_name(schema: Schema) -> Schema:
        schema.__name__ = schema.__qualname__ = name
        return schema

    return set_name


def describe_body(
    model: type[BaseModel], media_types: Sequence[str] = (JSON, FORM)
) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that takes `model` as a body in `media_types`."""
    content = {media_type: {"schema": model.model_json_schema()} for media_type in media_types}
    return {"requestBody": {"required": True, "content": content}}


def describe_parameters(model: type[BaseModel], location: str = "query") -> dict[str, Any]:
    """Return the `openapi_extra` of a route that takes `model` in `location`: query or path."""
    schema = model.model_json_schema()
    required_names = schema.get("required", ())
    return {
        "parameters": [
            {"name": name, "in": location, "required": name in required_names, "schema": field}
            for name, field in schema["properties"].items()
        ]
    }


def describe_content(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Return the `responses` of a route that answers with `media_type`, not JSON."""
    return {200: {"content": {media_type: {}}}}
