import gzip
import io
import json
import logging
import socket
import tempfile
import threading
import time
import urllib.error
import urllib.request
import xmlrpc.client
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tarjuma.server import limits

EN_PA = {"source": "en", "target": "pa"}
TEA_PARAMS = EN_PA | {"q": "tea"}
API_KEY = "a-key-for-these-tests"


def upload_file(client, name, data):
    return client.post("/translate_file", data=EN_PA, files={"file": (name, data)})


def open_connection(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), timeout=30)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.example"},
        {"host": "localhost.other.example", "origin": "http://localhost.other.example"},
    ],
)
def test_cross_site_reads_and_writes_are_rejected(client, headers):
    write_response = client.post("/suggest", data=TEA_PARAMS | {"s": "ਦੁੱਧ"}, headers=headers)
    read_response = client.get("/api/corrections", params=EN_PA, headers=headers)
    assert write_response.status_code == read_response.status_code == 403
    assert client.get("/api/corrections", params=EN_PA).json() == []


def test_same_origin_requests_and_links_to_page_are_allowed(client):
    api_response = client.post("/translate", json=TEA_PARAMS, headers={"origin": client.url})
    page_response = client.get("/", headers={"sec-fetch-site": "cross-site", "host": "[::1]:5000"})
    assert api_response.status_code == page_response.status_code == 200
    assert "frame-ancestors 'none'" in page_response.headers["content-security-policy"]
    assert "access-control-allow-origin" not in api_response.headers


def test_api_key_is_required_on_all_but_public_routes(start_server):
    client = start_server(api_key=API_KEY)
    public_paths = set()
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            if client.request(method, path, params={"api_key": "wrong"}).status_code != 403:
                public_paths.add(path)
    assert public_paths == {
        *("/languages", "/listPairs", "/api/languages"),
        *("/health", "/frontend/settings", "/download_file/{name}"),
    }
    assert "needs an API key" in client.post("/translate", json=TEA_PARAMS).json()["error"]
    for response in (
        client.post(
            "/translate", json=TEA_PARAMS | {"api_key": API_KEY}, headers={"host": "mt.example"}
        ),
        client.post("/translate", data=TEA_PARAMS, headers={"authorization": f"Bearer {API_KEY}"}),
        client.get("/translate", params={"q": "tea", "langpair": "en|pa", "key": API_KEY}),
    ):
        assert response.status_code == 200
    with xmlrpc.client.ServerProxy(client.url.replace("//", f"//user:{API_KEY}@")) as moses:
        assert moses.translate({"text": "tea"})["text"] == "ਚਾਹ"


def test_read_only_server_rejects_writes(start_server):
    client = start_server(read_only=True)
    for path in ("/suggest", "/api/review/add", "/api/corrections/remove"):
        assert client.post(path, json=TEA_PARAMS | {"s": "ਚਾਹ", "domain": "a"}).status_code == 403
    assert client.get("/frontend/settings").json()["suggestions"] is False


def test_oversized_requests_are_rejected(client):
    for fields in (
        {"q": "a" * (limits.MAX_CHARACTERS + 1)},
        {"q": ["a"] * (limits.MAX_TEXTS + 1)},
        {"q": "a" * 5000, "alternatives": 100},
    ):
        assert client.post("/translate", json=EN_PA | fields).status_code == 413
    chunks = (b"a" * 100_000 for _ in range(30))
    assert client.post("/translate", content=chunks).status_code == 413
    with pytest.raises(urllib.error.HTTPError, match="413"):  # this client reads only after sending
        urllib.request.urlopen(f"{client.url}/translate", b"a" * 20_000_000)
    with open_connection(client) as connection:
        connection.sendall(b"POST /translate_file HTTP/1.1\r\nHost: localhost\r\n")
        connection.sendall(b"Content-Length: 99999999999\r\n\r\n")
        assert b" 413 " in connection.recv(100)


def test_requests_at_size_limits_are_accepted(client):
    text = "tea".ljust(limits.MAX_CHARACTERS // limits.MAX_TEXTS)
    for fields in ({"q": [text] * limits.MAX_TEXTS}, {"q": "tea", "alternatives": 100}):
        body = json.dumps(EN_PA | fields).ljust(limits.MAX_BODY_BYTES)
        for content, status in ((body, 200), (f"{body} ", 413)):
            headers = {"Content-Type": "application/json"}
            assert client.post("/translate", content=content, headers=headers).status_code == status


def test_upload_at_size_limit_is_accepted(client):
    def build_upload(size):
        files = {"file": ("a.html", b"<p>tea</p><!--%s-->" % (b"a" * size))}
        return client.build_request("POST", "/translate_file", data=EN_PA, files=files)

    max_padding = limits.MAX_UPLOAD_BYTES - len(build_upload(0).read())
    assert [
        client.send(build_upload(size)).status_code for size in (max_padding, max_padding + 1)
    ] == [200, 413]


def test_incomplete_body_times_out(client, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_TIMEOUT_SECONDS", 0.5)
    with open_connection(client) as connection:
        connection.sendall(
            b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nq="
        )
        assert b" 408 " in connection.recv(100)


def test_full_large_queue_does_not_block_small_jobs(start_server, monkeypatch):
    client, release = start_server(), threading.Event()

    def translate_stub(texts, **options):
        return texts if len(texts[0]) < 100 or release.wait(60) else None

    monkeypatch.setattr(client.service.models.user_translators[0], "translate", translate_stub)
    large_params = EN_PA | {"q": "tea " * 10_000}
    with ThreadPoolExecutor(9) as pool:
        futures = [pool.submit(client.post, "/translate", json=large_params) for _ in range(9)]
        while not any(future.done() for future in futures):
            time.sleep(0.01)
        small_statuses = [client.post("/translate", json=TEA_PARAMS).status_code for _ in range(2)]
        release.set()
    assert small_statuses == [200, 200]
    assert sorted(future.result().status_code for future in futures) == [200] * 8 + [429]


def test_exception_fails_one_request_of_batch_and_logs_no_text(start_server, monkeypatch, caplog):
    client = start_server()

    def translate_stub(texts, **options):
        time.sleep(0.05)  # so that the other requests form a batch
        if any("private" in text for text in texts):
            raise KeyError(texts)
        return texts

    monkeypatch.setattr(client.service.models.user_translators[0], "translate", translate_stub)
    client.post("/translate", json=TEA_PARAMS)
    texts = ["a", "b", "my private letter", "c"]
    with ThreadPoolExecutor(4) as pool, caplog.at_level(logging.DEBUG, "tarjuma"):
        responses = list(
            pool.map(lambda q: client.post("/translate", json=TEA_PARAMS | {"q": q}), texts)
        )
    assert [response.status_code for response in responses] == [200, 200, 500, 200]
    assert "KeyError" in caplog.text and "letter" not in caplog.text


@pytest.mark.parametrize(
    ("body", "media_type"),
    [
        (b"[1]", "application/json"),
        (b'{"q": "\\ud800", "source": "en", "target": "pa"}', "application/json"),
        (b"[" * 100_000, "application/json"),
        (b"q=%ff&source=en&target=pa", "application/x-www-form-urlencoded"),
        (b"\xff", "multipart/form-data"),
        (b"--a\r\nbroken", "multipart/form-data; boundary=a"),
    ],
    ids=range(6),
)
def test_malformed_body_is_rejected(client, body, media_type):
    response = client.post("/translate", content=body, headers={"content-type": media_type})
    assert response.status_code == 400 and response.json()["error"]


def test_xml_entities_and_decompression_bombs_are_rejected(client):
    doctype = '<!DOCTYPE a [<!ENTITY e "tea">]>'
    xml_call = xmlrpc.client.dumps(({"text": "E"},), "translate").replace(">E<", ">&e;<")
    response = client.post("/RPC2", content=xml_call.replace("?>", "?>" + doctype))
    with pytest.raises(xmlrpc.client.Fault, match="entities"):
        xmlrpc.client.loads(response.content)
    for malformed_xml in ("<é/>", "<methodCall><int>a</int></methodCall>", ""):
        assert "<fault>" in client.post("/RPC2", content=malformed_xml).text
    error = upload_file(client, "a.xlf", f"{doctype}<xliff>&e;</xliff>".encode()).json()["error"]
    assert error.startswith("a.xlf uses XML entities")
    zip_stream = io.BytesIO()
    with zipfile.ZipFile(zip_stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(limits.MAX_UNPACKED_BYTES + 1))
    assert "unpacks to more" in upload_file(client, "a.docx", zip_stream.getvalue()).json()["error"]
    assert "compressed" in upload_file(client, "a.txt", gzip.compress(b"tea " * 99)).json()["error"]
    assert "Send a file that ends in" in upload_file(client, "a.exe", b"tea").json()["error"]


def test_uploads_leave_no_files_and_downloads_expire(client, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "inner"))
    (tmp_path / "inner").mkdir()
    response = upload_file(client, "../../up\\page.html", b"<script>1</script><p>tea</p>").json()
    download = client.get(response["translatedFileUrl"])
    assert response["name"] == "page.pa.html" and "ਚਾਹ" in download.text
    assert download.headers["content-type"] == "application/octet-stream"
    assert list(tmp_path.rglob("*")) == [tmp_path / "inner"]
    for path in ("/download_file/..%2Fratings.sqlite", "/page/..%2Fapp.py"):
        assert client.get(path).status_code == 404
    monkeypatch.setattr(limits, "DOWNLOAD_EXPIRY_SECONDS", 0)
    assert (
        client.get(upload_file(client, "a.txt", b"tea").json()["translatedFileUrl"]).status_code
        == 404
    )
