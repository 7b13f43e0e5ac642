"""The limits that take gigabytes to reach. These tests run only with TARJUMA_THOROUGH=1."""

import os
import random
import subprocess
import sys
import zipfile

import pytest

import tarjuma
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.data.formats.archives import MAX_UNPACKED_BYTES, open_zip
from tarjuma.text.language import get_language

pytestmark = pytest.mark.skipif(
    not os.environ.get("TARJUMA_THOROUGH") or sys.platform != "linux",
    reason="needs TARJUMA_THOROUGH=1 and Linux",
)

COUNT_PAIRS_SCRIPT = """
import sys
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.text.language import get_language
print(len(read_corpora(sys.argv[1], get_language("en"), get_language("pa"))[0].sources))
"""
LINE_BYTES = 128
MAX_MEMORY_KILOBYTES = 500 << 10


@pytest.fixture
def archive_path(tmp_path):
    """A zip file of a parallel corpus that unpacks to exactly the limit."""
    rng, path = random.Random(0), tmp_path / "a.zip"
    lines = (rng.randbytes(8).hex().encode().ljust(LINE_BYTES - 1) for _ in range(1 << 13))
    block = b"\n".join([*lines, b""])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in ("a.en", "a.pa"):
            with archive.open(name, "w") as member:
                member.writelines([block] * (MAX_UNPACKED_BYTES // 2 // len(block)))
    yield path
    path.unlink()


def append_one_byte_member(path, name):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(name, "a")


def test_xlsx_above_unpacked_size_limit_is_rejected(archive_path):
    with open_zip(archive_path, "a.xlsx") as archive:
        assert sum(member.file_size for member in archive.infolist()) == MAX_UNPACKED_BYTES
    append_one_byte_member(archive_path, "xl/workbook.xml")  # identifies it as XLSX
    with pytest.raises(tarjuma.TarjumaError, match="unpacks to more than 1,024 MB"):
        read_corpora(archive_path, get_language("en"), get_language("pa"))


def test_zip_corpus_above_unpacked_size_limit_is_read_in_500_mb_of_memory(archive_path):
    append_one_byte_member(archive_path, "README")
    command = ["sh", "-c", f'ulimit -d {MAX_MEMORY_KILOBYTES}; exec "$@"', "sh", sys.executable]
    command += ["-c", COUNT_PAIRS_SCRIPT, archive_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == f"{MAX_UNPACKED_BYTES // 2 // LINE_BYTES}\n", result.stderr
