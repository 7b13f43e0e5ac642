"""Compatibility of words and files with the ARPA text format of other toolkits."""

from collections.abc import Sequence
from pathlib import Path

from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.lm.arpa import RESERVED_WORDS


def format_arpa_words(keys: Sequence[str]) -> list[str]:
    """Return a vocabulary's `keys` as non-empty words without spaces, as other toolkits need."""
    return [*RESERVED_WORDS, *("_".join(key.split()) or "_" for key in keys[len(RESERVED_WORDS) :])]


def read_language_model_header(path: FilePath) -> bytes:
    """Return the first bytes of `path`, none for a pipe. Reject KenLM's binary format."""
    header = b""
    if Path(path).is_file():
        with Path(path).open("rb") as stream:
            header = stream.read(16)
    if header.startswith(b"mmap lm"):
        raise TarjumaError(f"{path} is in KenLM's binary format. Give the ARPA file it came from.")
    return header
