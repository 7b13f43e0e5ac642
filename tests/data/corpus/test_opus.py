import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from local_opus import TRUNCATED_BYTES, build_archive

import tarjuma
from tarjuma import TarjumaError
from tarjuma.cli.registry import app
from tarjuma.data.corpus import download
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.text.language import get_language

EN, PA = get_language("en"), get_language("pa")
ARCHIVE = build_archive("pmindia", "v1", "en-pa")


@pytest.fixture
def server(local_opus, tmp_path, monkeypatch):
    monkeypatch.setenv("TARJUMA_DATA", str(tmp_path / "data"))
    local_opus.reset()
    yield local_opus
    local_opus.reset()


def fetch_corpus(progress=None):
    return tarjuma.data_fetch("pmindia", "en", "pa", progress=progress)


def list_downloads(tmp_path):
    return [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def interrupt_download(server, tmp_path):
    """Return the partial file that Ctrl-C leaves after TRUNCATED_BYTES."""

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    server.faults = {"truncated"}
    with pytest.raises(KeyboardInterrupt):
        fetch_corpus(raise_interrupt)
    server.reset()
    (partial_path,) = list_downloads(tmp_path)
    assert partial_path.read_bytes() == ARCHIVE[:TRUNCATED_BYTES]
    return partial_path


def set_free_disk_bytes(monkeypatch, free_bytes):
    usage = SimpleNamespace(free=download.RESERVED_DISK_BYTES + free_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


def test_list_shows_latest_versions_largest_first(server):
    corpora = tarjuma.data_list("Punjabi", "en")
    expected = [("pmindia", "v1", 266), ("Tatoeba", "v2022-03-03", None)]
    assert [corpus[:3] for corpus in corpora] == expected
    arguments = ["data", "list", "--from", "en", "--to", "pa"]
    rows = CliRunner().invoke(app, arguments).stdout.splitlines()
    assert rows[1].split() == ["opus:pmindia", "v1", "266", str(len(ARCHIVE) // 1024), "kB"]
    records = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert records[1]["name"] == "Tatoeba"


@pytest.mark.parametrize("codes", [("en", "bn"), ("bn", "en")])
def test_corpus_indexed_with_unsorted_languages_is_found(server, codes):
    assert [corpus.name for corpus in tarjuma.data_list(*codes)].count("Samanantar") == 1
    (corpus,) = read_corpora("opus:Samanantar@v0.2", *map(get_language, codes))
    assert corpus.targets == (EXAMPLE_DIRECTORY / f"dev.{codes[1]}").read_text("utf-8").splitlines()


def test_corpus_is_downloaded_once_and_attributed_on_each_use(server, caplog):
    steps = []
    (forward,) = read_corpora("opus:PMIndia", EN, PA, lambda *step: steps.append(step))
    (backward,) = read_corpora("opus:pmindia", PA, EN)
    expected = (EXAMPLE_DIRECTORY / "train.pa").read_text("utf-8").splitlines()
    assert forward.targets == backward.sources == expected
    assert server.requests == ["/opusapi/", "/OPUS-pmindia/v1/moses/en-pa.txt.zip"]
    assert steps[-1] == ("Downloading pmindia", len(ARCHIVE), len(ARCHIVE))
    assert caplog.text.count("License: Made up") == caplog.text.count('cite "us"') == 2
    assert "\x1b[2J" not in "".join(caplog.messages) and "skipped" not in caplog.text


def test_versions_are_cached_separately(server):
    names = ["opus:Tatoeba@v2021-03-10", "opus:Tatoeba", "opus:Tatoeba@v2021-03-10"]
    assert [len(corpus.sources) for corpus in read_corpora(names, EN, PA)] == [12, 40, 12]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"truncated", "no ranges"}, "closed early"),
        ({"truncated", "wrong range"}, "requested byte 500"),
        ({"truncated", "no length"}, "discarded.*damaged"),
        ({"corrupt"}, "discarded.*damaged"),
        ({"stalled"}, "timed out"),
        ({"not found"}, "Not Found"),
        ({"login page"}, "did not return a list"),
    ],
)
def test_failed_download_is_not_cached(server, faults, message, tmp_path, monkeypatch):
    server.faults = faults
    with monkeypatch.context() as patch, pytest.raises(TarjumaError, match=message):
        patch.setattr(download, "TIMEOUT_SECONDS", 0.3 if "stalled" in faults else 30)
        fetch_corpus()
    assert not list(tmp_path.rglob("*.zip"))
    server.reset()
    path = fetch_corpus()
    assert path.read_bytes() == ARCHIVE and list_downloads(tmp_path) == [path]


def test_dropped_connections_are_resumed_within_one_call(server):
    server.faults = {"truncated"}
    assert fetch_corpus().read_bytes() == ARCHIVE
    assert server.offsets == list(range(0, len(ARCHIVE), TRUNCATED_BYTES))


@pytest.mark.parametrize(("faults", "offset"), [(set(), TRUNCATED_BYTES), ({"no ranges"}, 0)])
def test_interrupted_download_is_resumed_by_the_next_call(server, tmp_path, faults, offset):
    interrupt_download(server, tmp_path)
    server.faults = faults
    assert fetch_corpus().read_bytes() == ARCHIVE and server.offsets == [offset]


def test_complete_partial_file_is_only_verified(server, tmp_path):
    interrupt_download(server, tmp_path).write_bytes(ARCHIVE)
    assert fetch_corpus().read_bytes() == ARCHIVE and server.offsets == [len(ARCHIVE)]


def test_partial_file_of_an_older_latest_version_is_deleted(server, tmp_path):
    interrupt_download(server, tmp_path)
    server.record_overrides = {"version": "v2"}
    path = fetch_corpus()
    assert server.offsets == [0] and list_downloads(tmp_path) == [path]


def test_concurrent_downloads_both_succeed(server, tmp_path):
    paths = []

    def start_second_download(*_):
        if not paths:
            paths.append(fetch_corpus())

    server.faults = {"truncated"}
    paths.append(fetch_corpus(start_second_download))
    assert list_downloads(tmp_path) * 2 == paths and paths[0].read_bytes() == ARCHIVE


@pytest.mark.parametrize("faults", [set(), {"no length"}])
def test_download_is_bounded_by_the_listed_size(server, tmp_path, faults):
    server.faults, server.archive_path = faults, tmp_path / "large.zip"
    with zipfile.ZipFile(server.archive_path, "w") as archive:
        archive.writestr("a", bytes(2 << 20))
    with pytest.raises(TarjumaError, match="larger than its listed size"):
        fetch_corpus()
    assert list_downloads(tmp_path) == []
    server.record_overrides = {"size": 2000}  # slightly out of date
    assert fetch_corpus().read_bytes() == server.archive_path.read_bytes()


@pytest.mark.parametrize("faults", [set(), {"no length"}])
def test_download_is_bounded_by_free_disk_space(server, tmp_path, monkeypatch, faults):
    interrupt_download(server, tmp_path)
    server.faults, server.record_overrides = faults, {"size": ""}
    set_free_disk_bytes(monkeypatch, 100)
    with pytest.raises(TarjumaError, match=r"1 MB more free space.*TARJUMA_DATA"):
        fetch_corpus()
    set_free_disk_bytes(monkeypatch, len(ARCHIVE) - TRUNCATED_BYTES)
    assert fetch_corpus().read_bytes() == ARCHIVE


def test_names_and_urls_are_validated(server, tmp_path):
    with pytest.raises(TarjumaError, match="Did you mean opus:pmindia"):
        tarjuma.data_fetch("opus:pmindya", "en", "pa")
    with pytest.raises(TarjumaError, match="opus:NAME"):
        tarjuma.data_fetch("opus:../x", "en", "pa")
    server.record_overrides = {"url": (tmp_path / "local.zip").as_uri()}
    with pytest.raises(TarjumaError, match="not an HTTP or HTTPS URL"):
        fetch_corpus()


COUNT_PAIRS_SCRIPT = """
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.text.language import get_language
print(len(read_corpora("opus:pmindia", get_language("en"), get_language("pa"))[0].sources))
"""


@pytest.mark.skipif(
    not os.environ.get("TARJUMA_THOROUGH") or sys.platform != "linux",
    reason="needs TARJUMA_THOROUGH=1 and Linux",
)
def test_archive_over_1_gb_is_downloaded_and_read_in_500_mb_of_memory(server, tmp_path):
    line_count, block_count = 1024, 550
    block = (random.Random(0).randbytes(512).hex().encode() + b"\n") * line_count
    server.archive_path = tmp_path / "large.zip"
    with zipfile.ZipFile(server.archive_path, "w") as archive:
        for name in ("a.en", "a.pa"):
            with archive.open(name, "w") as member:
                member.writelines([block] * block_count)
    server.record_overrides = {"size": server.archive_path.stat().st_size // 1024}
    command = ["sh", "-c", f'ulimit -d {500 << 10}; exec "$@"', "sh", sys.executable]
    process = subprocess.run([*command, "-c", COUNT_PAIRS_SCRIPT], capture_output=True, text=True)
    shutil.rmtree(tmp_path)
    assert process.stdout == f"{line_count * block_count}\n", process.stderr
