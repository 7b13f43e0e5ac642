import socket
import time
from contextlib import ExitStack, closing, contextmanager
from threading import Thread

import httpx
import pytest

from tarjuma.server.app import create_app
from tarjuma.server.http_server import HttpServer
from tarjuma.server.model_registry import ModelRegistry
from tarjuma.server.service import ServerSettings, TranslationService
from tarjuma.translation.translator import Translator


@contextmanager
def run_app(app):
    """Serve the ASGI `app` in a thread. Yield a client whose `url` is the server's."""
    server = HttpServer(app)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = "http://{}:{}".format(*listener.getsockname())
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        with httpx.Client(base_url=url, timeout=300, trust_env=False, verify=False) as client:
            client.url = url
            yield client
        server.should_exit = True
        thread.join()


@contextmanager
def run_server(engine, data_directory, **settings):
    """Serve `engine` and the built-in models. Yield a client that has the server's `service`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TARJUMA_DATA", str(data_directory))
        # A new Translator, so that no other test sees its corrections.
        registry = ModelRegistry([Translator(engine)], builtin=True)
        service = TranslationService(registry, ServerSettings(**settings))
    with closing(service.scheduler), run_app(create_app(service)) as client:
        client.service = service
        yield client


@pytest.fixture(scope="module")
def client(trained, tmp_path_factory):
    with run_server(trained("en", "pa").engine, tmp_path_factory.mktemp("data")) as module_client:
        yield module_client


@pytest.fixture
def start_server(trained, tmp_path):
    """start_server(engine, **settings): a client of a new server, in the test's data directory."""
    with ExitStack() as servers:
        yield lambda engine=None, **settings: servers.enter_context(
            run_server(engine or trained("en", "pa").engine, tmp_path, **settings)
        )


@pytest.fixture
def start_app():
    """start_app(app): a client of a new server of any ASGI application."""
    with ExitStack() as servers:
        yield lambda app: servers.enter_context(run_app(app))
