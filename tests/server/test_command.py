import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import httpx
import pytest

import tarjuma


@contextmanager
def run_serve_command(*arguments):
    """Yield the process of `tarjuma serve`, and its host:port."""
    command = [sys.executable, "-m", "tarjuma", "serve", "--port=0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving"))
            yield process, re.search(r"http://(127\.0\.0\.1:\d+)/", line)[1]
        finally:
            process.kill()


def test_glossary_applies_only_to_selected_builtin_model(tmp_path):
    (glossary_path := tmp_path / "terms.tsv").write_text("کتاب\tपोथी\n", "utf-8")
    with run_serve_command("--from=ur", "--to=hi", "--glossary", glossary_path) as (_, address):
        for target in ("hi", "pa"):
            params = {"q": "یہ کتاب ہے۔", "source": "ur", "target": target}
            response = httpx.post(f"http://{address}/translate", json=params, timeout=120)
            assert ("पोथी" in response.json()["translatedText"]) == (target == "hi")


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
def test_correction_survives_sigkill_and_sigint_finishes_requests(model_file, tmp_path):
    model = shutil.copy(model_file, tmp_path)
    params = {"q": "My private letter.", "source": "en", "target": "pa"}
    with run_serve_command("-m", model, "--no-builtin") as (_, address):
        assert httpx.post(f"http://{address}/suggest", json=params | {"s": "ਮੇਰੀ ਚਿੱਠੀ।"}).is_success
    with (
        run_serve_command("-m", model) as (process, address),
        closing(http.client.HTTPConnection(address)) as connection,
    ):
        # Text in the wrong script makes the library warn, which must not reach stderr.
        httpx.get(f"http://{address}/translate", params={"q": "نجی خط", "langpair": "en|pa"})
        body = json.dumps(params).encode()
        headers = {"content-type": "application/json", "content-length": str(len(body))}
        connection.request("POST", "/translate", body[:5], headers)
        httpx.get(f"http://{address}/health")  # by now the server is reading the first request
        process.send_signal(signal.SIGINT)
        time.sleep(0.4)
        connection.send(body[5:])
        assert json.load(connection.getresponse()) == {"translatedText": "ਮੇਰੀ ਚਿੱਠੀ।"}
        assert process.wait(30) == 0 and process.stderr.read() == ""


def test_invalid_arguments_prevent_startup(trained, monkeypatch):
    monkeypatch.delenv("TARJUMA_API_KEY", raising=False)
    model = trained("en", "pa")
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        for options, expected_message in [
            ({"host": "0.0.0.0"}, "needs an API key"),
            ({"host": ""}, "needs an API key"),
            ({"api_key": "short"}, "at least"),
            ({"port": occupied_socket.getsockname()[1]}, "Cannot listen"),
            ({"builtin": False}, "nothing to serve"),
            ({"model": [model, tarjuma.Translator(model.engine)]}, "Two models"),
        ]:
            with pytest.raises(tarjuma.TarjumaError, match=expected_message):
                tarjuma.serve(**{"port": 0} | options)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(tarjuma.TarjumaError, match=r'pip install "tarjuma\[server\]"'):
        tarjuma.serve()
