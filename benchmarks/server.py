"""The server's latency and throughput."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

import tarjuma
from benchmarks.context import Context, measure_seconds, print_table, train_model
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.optional_dependencies import import_optional_module

_CLIENT_COUNT = 16
LANGUAGE_FIELDS = {"source": "en", "target": "pa"}


class ServerProcess(NamedTuple):
    """A running `tarjuma serve`."""

    process: Any  # psutil.Process
    port: int

    def get_cpu_seconds(self) -> float:
        """Return the user and system time that the process has used."""
        return sum(self.process.cpu_times()[:2])


@contextmanager
def start_server(model: Path) -> Iterator[ServerProcess]:
    """Serve `model` on a free port until exit. The data directory is the model's directory."""
    psutil = import_optional_module("psutil", "dev", "The server's benchmark")
    command = [sys.executable, "-m", "tarjuma", "serve", "--port=0", "-m", str(model)]
    environment = os.environ | {"TARJUMA_DATA": str(model.parent), "TARJUMA_API_KEY": ""}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving"))
            yield ServerProcess(psutil.Process(process.pid), int(re.search(r":(\d+)/", line)[1]))
        finally:
            process.kill()
            sys.stderr.write(process.stderr.read())


def encode_request(path: str, body: object = b"", content_type: str = "application/json") -> bytes:
    """Return an HTTP request for `path`: POST with `body` (bytes, or else as JSON), or GET."""
    data = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
    head = f"{'POST' if data else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Type: {content_type}\r\nContent-Length: {len(data)}\r\n\r\n"
    return head.encode() + data


async def send_requests(
    port: int, requests: Iterator[bytes], responses: list[tuple[int, float]]
) -> None:
    """Send `requests` over one connection, and append each (status, seconds) to `responses`.

    The client is minimal, since it competes with the server for CPU.
    """
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        for request in requests:
            start = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            responses.append((int(head[9:12]), time.perf_counter() - start))
    finally:
        writer.close()


def _run_load_test(
    server: ServerProcess, texts: Sequence[object], client_count: int
) -> tuple[list[float], float, float]:
    """Return each request's latency, the total wall time and the server's CPU time, in seconds."""
    requests = iter([encode_request("/translate", LANGUAGE_FIELDS | {"q": q}) for q in texts])
    responses = []

    async def run_clients() -> None:
        clients = (send_requests(server.port, requests, responses) for _ in range(client_count))
        await asyncio.gather(*clients)

    start, cpu_start = time.perf_counter(), server.get_cpu_seconds()
    asyncio.run(run_clients())
    assert {status for status, _ in responses} == {200}
    latencies = [seconds for _, seconds in responses]
    return latencies, time.perf_counter() - start, server.get_cpu_seconds() - cpu_start


def _iter_latency_rows(server: ServerProcess, lines: list[str]) -> Iterator[list[str]]:
    sentences = [line for line in lines if 19 <= len(line.split()) <= 21]

    def measure_row(label: str) -> list[str]:
        latencies, _, cpu_seconds = _run_load_test(server, sentences, 1)
        durations = median(latencies), quantiles(latencies, n=20)[-1], cpu_seconds / len(latencies)
        return [label, *(f"{1000 * seconds:.1f} ms" for seconds in durations)]

    yield measure_row(f"{len(sentences)} new sentences of 19 to 21 words")
    yield measure_row("The same again")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_run_load_test, server, [" ".join(lines)[:199_000]] * 2, 1)
        time.sleep(0.1)
        yield [*measure_row("Beside requests of 199,000 characters")[:-1], ""]


def _iter_throughput_rows(
    server: ServerProcess, model: Path, lines: list[str]
) -> Iterator[list[str]]:
    translator = tarjuma.load(model)
    translator.translate(lines)
    _run_load_test(server, lines, _CLIENT_COUNT)
    single_call_seconds = measure_seconds(translator.translate, lines)
    for size in (1, 25):
        batches = [lines[start : start + size] for start in range(0, len(lines), size)]
        with ThreadPoolExecutor(2) as pool:  # two threads are faster than sixteen
            batched_seconds = measure_seconds(
                lambda items: list(pool.map(translator.translate, items)), batches
            )
        server_seconds = median(_run_load_test(server, batches, _CLIENT_COUNT)[1] for _ in range(3))
        ratios = (
            f"{seconds / server_seconds:.0%}" for seconds in (batched_seconds, single_call_seconds)
        )
        yield [str(size), f"{len(lines) / server_seconds:,.0f}", *ratios]


def read_test_lines(context: Context) -> list[str]:
    """Return the source side of the English-Punjabi test set."""
    return read_lines(context.get_corpus_directory("en", "pa") / "test.en")


def run_benchmark(context: Context) -> None:
    model, lines = train_model(context, "en", "pa", "default").path, read_test_lines(context)
    with start_server(model) as server:
        header = ["One client", "Median", "95th percentile", "CPU"]
        print_table(header, _iter_latency_rows(server, lines))
        header = ["Lines a request", "Lines a second", "Of the library, same calls", "One call"]
        print_table(header, _iter_throughput_rows(server, model, lines))
