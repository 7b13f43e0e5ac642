"""A bilingual file gives the same corpus when it is read in blocks and spilled to disk."""

import gzip
import zipfile

import pytest

from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.data.formats.spreadsheets import serialize_sheet
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language

PAIRS = list(
    zip(*(read_lines(EXAMPLE_DIRECTORY / f"train.{code}") for code in ("en", "pa")), strict=True)
)
MULTILINE_PAIRS = [(source.replace(" is ", ' "is"\n'), target) for source, target in PAIRS]
TMX_UNIT = '<tu><tuv xml:lang="en"><seg>%s</seg></tuv><tuv xml:lang="pa"><seg>%s</seg></tuv></tu>\n'


@pytest.mark.parametrize("compression", ["", ".gz", ".zip"])
@pytest.mark.parametrize("format", ["tsv", "csv", "jsonl", "tmx"])
def test_corpus_is_independent_of_block_size(format, compression, tmp_path, monkeypatch):
    for name, value in {
        "runtime.files._BLOCK_BYTES": 700,
        "data.formats.archives._BLOCK_BYTES": 700,
        "data.formats.input_file._LARGE_BYTES": 0,
        "data.corpus.readers.delimited._LAYOUT_SAMPLE_ROWS": 50,
        "data.corpus.readers.sentence_pairs._PAIRS_PER_BLOCK": 7,
        "data.corpus.readers.sentence_pairs._MAX_PAIRS_IN_MEMORY": 20,
    }.items():
        monkeypatch.setattr(f"tarjuma.{name}", value)
    if format == "tmx":
        pairs, data = (
            PAIRS,
            f"<tmx><body>{''.join(map(TMX_UNIT.__mod__, PAIRS))}</body></tmx>".encode(),
        )
    else:
        pairs, data = MULTILINE_PAIRS, serialize_sheet(["en", "pa"], MULTILINE_PAIRS, format)
    path = tmp_path / f"a.{format}{compression}"
    path.write_bytes(gzip.compress(data) if compression else data)
    if compression == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(path.stem, data)
    (corpus,) = read_corpora(path, get_language("en"), get_language("pa"))
    assert list(zip(corpus.sources, corpus.targets, strict=True)) == pairs
    assert corpus.sources[100] == pairs[100][0] and len(corpus.line_numbers) == len(pairs)
