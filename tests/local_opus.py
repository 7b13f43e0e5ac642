"""A loopback server that implements the OPUS API, with the example corpus as its data."""

import functools
import io
import json
import re
import shutil
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations
from threading import Event
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY

SORTED_PAIRS = list(combinations(["bn", "en", "hi", "pa", "ur"], 2))
README = ' Corpus Name: {}\n License: <a href="x">Made up</a>\x1b[2J\n\nPlease cite &quot;us&quot;'
TRUNCATED_BYTES = 500


class Release(NamedTuple):
    name: str
    version: str
    is_latest: bool
    split: str  # of the example corpus
    pair_count: int | str
    language_pairs: list = SORTED_PAIRS


# The names, the versions and the unsorted en-bn are as in the index of OpusTools 1.9.
RELEASES = [
    Release("pmindia", "v1", True, "train", 266),
    Release("Tatoeba", "v2021-03-10", False, "test", 12),
    Release("Tatoeba", "v2022-03-03", True, "dev", ""),
    Release("Samanantar", "v0.2", True, "dev", 40, [("en", "bn"), ("en", "hi")]),
]


@functools.cache
def build_archive(name, version, language_pair):
    (release,) = (release for release in RELEASES if release[:2] == (name, version))
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for code in language_pair.split("-"):
            path = EXAMPLE_DIRECTORY / f"{release.split}.{code}"
            archive.write(path, f"{name}.{language_pair}.{code}")
        archive.writestr("README", README.format(name))
        archive.writestr("LICENSE", "As the original.")
        archive.writestr(f"{name}.{language_pair}.xml", '<?xml version="1.0"?><cesAlign/>')
    return content.getvalue()


def matches_languages(query, language_pair):
    """As in OpusTools' DbOperations: two languages are sorted, and one matches either side."""
    if "target" in query:
        return sorted([query["source"], query["target"]]) == list(language_pair)
    return query["source"] in language_pair


class OpusHandler(BaseHTTPRequestHandler):
    def iter_records(self, query):
        for release in RELEASES:
            name, version = release.name, release.version
            if query["version"] not in (version, "latest" if release.is_latest else version):
                continue
            for source, target in release.language_pairs:
                if matches_languages(query, (source, target)):
                    language_pair = f"{source}-{target}"
                    url = (
                        f"{self.server.origin}/OPUS-{name}/{version}/moses/{language_pair}.txt.zip"
                    )
                    record = {
                        "corpus": name,
                        "version": version,
                        "latest": str(release.is_latest),
                        "preprocessing": query["preprocessing"],
                        "source": source,
                        "target": target,
                        "url": url,
                        "size": len(build_archive(name, version, language_pair)) // 1024,
                        "alignment_pairs": release.pair_count,
                    } | self.server.record_overrides
                    yield from (record, record | {"target": ""})

    def send_index(self, query):
        body = json.dumps({"corpora": list(self.iter_records(query))}).encode()
        if "login page" in self.server.faults:
            body = b"<html>Sign in</html>"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def open_archive(self, url_path):
        if self.server.archive_path:
            return self.server.archive_path.open("rb")
        _, name, version, _, filename = url_path.split("/")
        body = build_archive(name.removeprefix("OPUS-"), version, filename.partition(".")[0])
        if "corrupt" in self.server.faults:
            body = body[:200] + bytes(20) + body[220:]
        return io.BytesIO(body)

    def send_archive(self, stream):
        faults, size = self.server.faults, stream.seek(0, io.SEEK_END)
        byte_range = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        offset = int(byte_range[1]) if byte_range and "no ranges" not in faults else 0
        self.server.offsets.append(offset)
        if "not found" in faults or offset >= size:
            self.send_error(404 if "not found" in faults else 416)
            return
        self.send_response(206 if offset else 200)
        if offset:
            offset -= "wrong range" in faults
            self.send_header("Content-Range", f"bytes {offset}-{size - 1}/{size}")
        if "no length" not in faults:
            self.send_header("Content-Length", str(size - offset))
        self.end_headers()
        stream.seek(offset)
        if "stalled" in faults:
            Event().wait(0.5)
        elif "truncated" in faults:
            self.wfile.write(stream.read(TRUNCATED_BYTES))
        else:
            shutil.copyfileobj(stream, self.wfile)

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.requests.append(url.path)
        with suppress(ConnectionError):
            if url.path == "/opusapi/":
                self.send_index(dict(parse_qsl(url.query)))
            else:
                with self.open_archive(url.path) as stream:
                    self.send_archive(stream)

    def log_message(self, *_):
        pass


class LocalOpus(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), OpusHandler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.requests = []  # URL paths
        self.offsets = []  # of each response with an archive
        self.faults = set()
        self.record_overrides = {}
        self.archive_path = None  # a file to serve in place of every archive
