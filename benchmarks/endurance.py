"""The server's memory under valid and malformed requests, and its durability under SIGKILL."""

import asyncio
import json
import random
import time
import xmlrpc.client
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import tarjuma
from benchmarks.context import Context, print_table, train_model
from benchmarks.server import (
    LANGUAGE_FIELDS,
    ServerProcess,
    encode_request,
    read_test_lines,
    send_requests,
    start_server,
)

_KILL_COUNT = 50
_SOAK_MINUTES, _REQUESTS_PER_SECOND = 10, 15


def _generate_request(lines: list[str], rng: random.Random) -> bytes:
    """Return a request with a new word, to expose unbounded caches. A third are corrupted."""
    word = "".join(rng.choices("abdeghiklmnoprstu", k=8))
    text = f"{rng.choice(lines)} {word}"
    fields = LANGUAGE_FIELDS | {"q": text}
    form = "".join(
        f'--b\r\nContent-Disposition: form-data; name="{name}"{parameters}\r\n\r\n{value}\r\n'
        for name, parameters, value in [
            *((name, "", value) for name, value in LANGUAGE_FIELDS.items()),
            ("file", f'; filename="a.{rng.choice(["html", "md", "txt", "docx", "po"])}"', text),
        ]
    )
    rpc_call = xmlrpc.client.dumps(({"text": text, "align": True, "nbest": 2},), "translate")
    path, body, *content_type = rng.choice(
        [
            *[("/translate", fields)] * 4,
            ("/translate", fields | {"q": rng.sample(lines, 5), "source": "auto"}),
            ("/translate", fields | {"q": f"<p><b>{text}</b>", "format": "html"}),
            ("/translate", fields | {"alternatives": 3}),
            ("/translate", fields | {"source": word}),
            ("/translate", fields | {"q": "a" * rng.choice([250_000, 2_500_000])}),
            ("/translate?" + urlencode({"q": text, "langpair": "en|pa"}), b""),
            ("/translate_file", f"{form}--b--".encode(), "multipart/form-data; boundary=b"),
            ("/RPC2", rpc_call.encode(), "text/xml"),
            ("/suggest", LANGUAGE_FIELDS | {"q": rng.choice(lines[:20]), "s": "ਇਹ ਠੀਕ ਹੈ।"}),
            ("/api/explain", fields),
            ("/api/transliterate", fields),
            ("/api/lookup", fields | {"q": word}),
            ("/api/review/add", fields | {"domain": "News"}),
            (f"/{word}", b""),
        ]
    )
    data = bytearray(body if isinstance(body, bytes) else json.dumps(body).encode())
    for _ in range(rng.choice([0, 0, 2]) if data else 0):
        data[rng.randrange(len(data))] = rng.randrange(256)
    return encode_request(path, bytes(data), *content_type)


def _run_soak_test(model: Path, lines: list[str]) -> None:
    rng, responses, megabytes = random.Random(0), [], []
    with start_server(model) as server:
        start = time.monotonic()
        for minute in range(1, _SOAK_MINUTES + 1):
            while (elapsed := time.monotonic() - start) < 60 * minute:
                time.sleep(max(len(responses) / _REQUESTS_PER_SECOND - elapsed, 0))
                request = _generate_request(lines, rng)
                asyncio.run(send_requests(server.port, iter([request]), responses))
            megabytes.append(f"{server.process.memory_info().rss / 1e6:.0f}")
    status_counts = sorted(Counter(status for status, _ in responses).items())
    cells = ", ".join(f"{n:,} × {status}" for status, n in status_counts), ", ".join(megabytes)
    print_table(["Replies", "MB after each minute"], [cells])


def _run_kill_test(model: Path) -> None:
    """Post corrections from four clients, kill the server at a random time, and count losses."""
    rng, pair_ids, acknowledged_pairs = random.Random(0), count(), []

    async def post_corrections(port: int) -> None:
        pairs, responses = [], []

        def generate_requests() -> Iterator[bytes]:
            for pair_id in pair_ids:
                pairs.append((f"Room {pair_id} is shut.", f"ਕਮਰਾ {pair_id} ਬੰਦ ਹੈ।"))
                fields = dict(zip("qs", pairs[-1], strict=True))
                yield encode_request("/suggest", LANGUAGE_FIELDS | fields)

        with suppress(OSError, asyncio.IncompleteReadError):
            await send_requests(port, generate_requests(), responses)
        acknowledged_pairs.extend(
            pair for pair, (status, _) in zip(pairs, responses, strict=False) if status == 200
        )

    async def run_until_killed(server: ServerProcess) -> None:
        asyncio.get_running_loop().call_later(rng.uniform(0.05, 0.3), server.process.kill)
        await asyncio.gather(*(post_corrections(server.port) for _ in range(4)))

    for _ in range(_KILL_COUNT):
        with start_server(model) as server:
            asyncio.run(run_until_killed(server))
    lost_pairs = set(acknowledged_pairs) - set(tarjuma.load(model).corrections())
    row = [_KILL_COUNT, len(acknowledged_pairs), len(lost_pairs)]
    print_table(["Kills", "Acknowledged", "Lost"], [row])


def run_benchmark(context: Context) -> None:
    """Use copies of the model, since corrections would affect the other benchmarks."""
    translator = tarjuma.load(train_model(context, "en", "pa", "default").path)
    for name in ("soak", "kills"):
        translator.save(context.work_directory / f"{name}.tarjuma")
    _run_soak_test(context.work_directory / "soak.tarjuma", read_test_lines(context))
    _run_kill_test(context.work_directory / "kills.tarjuma")
