"""Public corpora from OPUS (Tiedemann 2012): its index, and a local cache of downloads."""

import difflib
import hashlib
import html
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tarjuma.data.corpus.download import CONTROL_CHARACTERS, download_file, fetch_bytes
from tarjuma.data.formats.archives import open_zip
from tarjuma.runtime.directories import create_directory, get_data_directory
from tarjuma.runtime.errors import TarjumaError, logger
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.text.language import get_language

DEFAULT_URL = "https://opus.nlpl.eu/opusapi/"
_MAX_INDEX_BYTES = 16 << 20
# The index rounds sizes down, and lags behind an archive that was rebuilt.
_SIZE_TOLERANCE_RATIO, _SIZE_TOLERANCE_BYTES = 1.1, 1 << 20
_NAME_PATTERN = re.compile(r"[A-Za-z0-9][\w.+-]{0,99}", re.ASCII)  # names become paths
_MAX_README_BYTES, _MAX_README_LINES = 4000, 25


class PublicCorpus(NamedTuple):
    """A record of the OPUS index. `pairs` and `kilobytes` are None if it omits them."""

    name: str
    version: str
    pairs: int | None
    kilobytes: int | None
    url: str


def _get_api_url() -> str:
    return os.environ.get("TARJUMA_OPUS_URL") or DEFAULT_URL


def _parse_count(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"[0-9]{1,18}", str(value)) else None


def _query_index(codes: list[str], version: str) -> list[PublicCorpus]:
    """Return the Moses-format corpora for the sorted language `codes`, largest first."""
    # Given both languages, the API sorts them, and so misses corpora that are indexed unsorted,
    # such as Samanantar's en-bn. Given one, it matches either side. English has the most records.
    query_code = min(codes, key=lambda code: code == "en")
    query = {"source": query_code, "preprocessing": "moses", "version": version}
    url = f"{_get_api_url()}?{urlencode(query)}"
    response = fetch_bytes(url, _MAX_INDEX_BYTES)
    try:
        corpora = [
            PublicCorpus(
                record["corpus"],
                record["version"],
                _parse_count(record.get("alignment_pairs")),
                _parse_count(record.get("size")),
                str(record["url"]),
            )
            for record in json.loads(response)["corpora"]
            if [record["source"], record["target"]] in (codes, codes[::-1])
            and record["preprocessing"] == "moses"
            and _NAME_PATTERN.fullmatch(record["corpus"])
            and _NAME_PATTERN.fullmatch(record["version"])
        ]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise TarjumaError(
            f"{url} did not return a list of corpora. Check TARJUMA_OPUS_URL, and whether "
            "your network requires a login."
        ) from error
    return sorted(corpora, key=lambda corpus: (-(corpus.pairs or 0), corpus.name))


def _sort_language_codes(source: str, target: str) -> list[str]:
    return sorted(get_language(name).code for name in (source, target))


def data_list(source: str, target: str) -> list[PublicCorpus]:
    """Return the latest version of each OPUS corpus of `source` and `target`, largest first."""
    return _query_index(_sort_language_codes(source, target), "latest")


def _find_corpus(name: str, version: str, codes: list[str]) -> PublicCorpus:
    corpora = {corpus.name.lower(): corpus for corpus in _query_index(codes, version)}
    if name.lower() in corpora:
        return corpora[name.lower()]
    close_matches = difflib.get_close_matches(name.lower(), corpora, 1)
    raise TarjumaError(
        f"OPUS has no corpus {name} ({version}) for {' and '.join(codes)}. "
        + (f"Did you mean opus:{corpora[close_matches[0]].name}? " if close_matches else "")
        + f"See: tarjuma data list --from {codes[0]} --to {codes[1]}"
    )


def _verify_archive(path: Path, url: str) -> None:
    name = CONTROL_CHARACTERS.sub(" ", url)
    try:
        with open_zip(path, name, max_bytes=None) as archive:
            if archive.testzip():
                raise TarjumaError(f"{name} is damaged: a checksum does not match.")
    except TarjumaError as error:
        path.unlink(missing_ok=True)
        raise TarjumaError(f"The download was discarded; try again. {error}") from error


def _download_corpus(corpus: PublicCorpus, path: Path, progress: Progress | None) -> None:
    """Download to a partial file, which is renamed to `path` once its checksums match."""

    def report_progress(done_bytes: int, total_bytes: int) -> None:
        if progress:
            progress(f"Downloading {corpus.name}", done_bytes, total_bytes)

    max_bytes = None
    if corpus.kilobytes is not None:
        max_bytes = int(corpus.kilobytes * 1024 * _SIZE_TOLERANCE_RATIO) + _SIZE_TOLERANCE_BYTES
    create_directory(path.parent, "Name another in TARJUMA_DATA.")
    # The name includes the version, since "latest" may have changed when a download resumes.
    partial_path = path.with_name(f"{path.name}.{corpus.version}.part")
    for outdated_path in set(path.parent.glob(f"{path.name}.*.part")) - {partial_path}:
        outdated_path.unlink(missing_ok=True)
    try:
        download_file(corpus.url, partial_path, max_bytes, report_progress)
        _verify_archive(partial_path, corpus.url)
        partial_path.replace(path)
    except TarjumaError, FileNotFoundError:
        if not path.exists():  # else a concurrent download has finished first
            raise
        partial_path.unlink(missing_ok=True)


def _read_attribution(path: Path) -> str:
    """Return the start of the archive's README, which names its authors, licence and paper."""
    with open_zip(path, str(path), max_bytes=None) as archive:
        if "README" not in archive.namelist():
            return "See https://opus.nlpl.eu for its authors and licence."
        with archive.open("README") as stream:
            text = stream.read(_MAX_README_BYTES).decode(errors="replace")
    text = CONTROL_CHARACTERS.sub(" ", html.unescape(re.sub(r"<[^<>]*+>", "", text)))
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return "\n  ".join(lines[:_MAX_README_LINES])


def data_fetch(name: str, source: str, target: str, *, progress: Progress | None = None) -> Path:
    """Return the path of the zip file of `name`, which is `opus:NAME` or `opus:NAME@VERSION`.

    The corpus of `source` and `target` is downloaded unless it is cached, and an interrupted
    download is resumed. `progress` receives the bytes done and the total.
    """
    name, _, version = re.sub("(?i)^opus:", "", name).partition("@")
    version = version or "latest"
    if not _NAME_PATTERN.fullmatch(name) or not _NAME_PATTERN.fullmatch(version):
        raise TarjumaError("Name a public corpus as opus:NAME or opus:NAME@VERSION.")
    codes = _sort_language_codes(source, target)
    server_hash = hashlib.sha256(_get_api_url().encode()).hexdigest()[:8]
    directory = get_data_directory() / "opus" / server_hash / "-".join(codes) / name.lower()
    path = directory / f"{version}.zip"
    if not path.exists():
        _download_corpus(_find_corpus(name, version, codes), path, progress)
    logger.warning("opus:%s is stored in %s\n  %s", name, path, _read_attribution(path))
    return path
