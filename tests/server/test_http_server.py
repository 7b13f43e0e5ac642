"""The adapter to Uvicorn's undocumented API. Run these after upgrading Uvicorn."""

import http.client
import socket
from contextlib import closing

import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from tarjuma.server import limits
from tarjuma.server.http_server import HeaderLimitProtocol, HttpServer


async def report_body_size(scope, receive, send):
    body = await Request(scope, receive).body()
    await PlainTextResponse(str(len(body)))(scope, receive, send)


@pytest.fixture
def address(start_app):
    url = start_app(report_body_size).base_url
    return url.host, url.port


@pytest.mark.parametrize("adapter", [HeaderLimitProtocol, HttpServer])
def test_uvicorn_has_every_overridden_method(adapter):
    names = {name for name, value in vars(adapter).items() if hasattr(value, "__override__")}
    assert names and names <= set(dir(adapter.__base__))


def test_oversized_headers_are_rejected(address):
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nA: " + b"a" * limits.MAX_HEADER_BYTES)
        assert b" 400 " in connection.recv(100)


def test_header_limit_excludes_bodies_and_earlier_requests(address):
    headers = {"A": "a" * (limits.MAX_HEADER_BYTES // 2)}
    body = b"a" * (20 * limits.MAX_HEADER_BYTES)
    with closing(http.client.HTTPConnection(*address, timeout=30)) as connection:
        for _ in range(3):
            connection.request("POST", "/", body, headers)
            assert int(connection.getresponse().read()) == len(body)


@pytest.mark.parametrize("data", [b"", b"GET / HT"])
def test_incomplete_headers_time_out(address, monkeypatch, data):
    monkeypatch.setattr(limits, "REQUEST_TIMEOUT_SECONDS", 0.5)
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(data)
        assert connection.recv(100) == b""


def test_header_timeout_restarts_for_next_request(address, monkeypatch):
    with closing(http.client.HTTPConnection(*address, timeout=20)) as connection:
        connection.request("GET", "/")
        assert connection.getresponse().read() == b"0"
        monkeypatch.setattr(limits, "REQUEST_TIMEOUT_SECONDS", 0.5)
        connection.sock.sendall(b"GET / HT")
        assert connection.sock.recv(100) == b""
