"""The ASGI application: the routers of each protocol, and the web page's static files."""

from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException

import tarjuma
from tarjuma.server.dependencies import check_api_key, read_parameters
from tarjuma.server.middleware import RequestLimitMiddleware
from tarjuma.server.responses import ErrorResponse, create_error_response
from tarjuma.server.routes import apertium, libretranslate, moses, native, review
from tarjuma.server.service import TranslationService

_PAGE_DIRECTORY = Path(__file__).with_name("page")
# Not from `mimetypes`: on Windows it reads the registry, which may map .js to text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def _add_static_file(app: FastAPI, path: Path) -> None:
    content, media_type = path.read_bytes(), _MEDIA_TYPES[path.suffix]

    async def get_file(request: Request) -> Response:
        return Response(content, media_type=media_type)

    url = "/" if path.name == "index.html" else f"/page/{path.name}"
    app.add_route(url, get_file, include_in_schema=False)


async def _handle_http_exception(request: Request, error: Exception) -> Response:
    """Format the framework's own errors, such as 404 and 405, like those of the routes."""
    assert isinstance(error, HTTPException)
    response = create_error_response(request.scope, error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


def create_app(service: TranslationService) -> FastAPI:
    """Return the application that answers requests with `service`."""
    app = FastAPI(
        title="tarjuma",
        version=tarjuma.__version__,
        description="Parameters are sent as JSON, as a form or in the URL. If the server has an "
        "API key, send it as `api_key`, or in the header `Authorization: Bearer KEY`.",
        docs_url=None,  # these pages load third-party scripts
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it would export URLs
        responses={
            "4XX": {"model": ErrorResponse, "description": "Rejected. The message gives the cause."}
        },
        exception_handlers={HTTPException: _handle_http_exception},
    )
    app.state.service = service
    for protocol in (libretranslate, apertium, moses, native, review):
        app.include_router(protocol.router, dependencies=[Depends(check_api_key)])
    for protocol in (libretranslate, apertium, native):
        app.include_router(protocol.public_router, dependencies=[Depends(read_parameters)])
    for path in sorted(_PAGE_DIRECTORY.iterdir()):
        if path.suffix in _MEDIA_TYPES:
            _add_static_file(app, path)
    app.add_middleware(RequestLimitMiddleware, allow_any_host=bool(service.settings.api_key))
    return app
