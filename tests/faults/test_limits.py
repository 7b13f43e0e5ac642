"""Each limit in docs/limits.md accepts its value and rejects the next."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest

import tarjuma
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.data.documents import registry
from tarjuma.data.formats.archives import open_zip
from tarjuma.data.formats.spreadsheets import serialize_sheet
from tarjuma.data.formats.xml import parse_xml
from tarjuma.engines.phrase_based.engine import get_phrase_based_model
from tarjuma.linguistics.terminology import load_glossary
from tarjuma.text.language import get_language

EN, PA = get_language("en"), get_language("pa")
LIMITS_PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")

# A probe takes (size, directory, translator), and raises TarjumaError if `size` exceeds its limit.


def make_document_probe(filename, generate_text):
    def translate_document(size, directory, translator):
        (directory / filename).write_text(generate_text(size), "utf-8")
        tarjuma.translate_document(directory / filename, translator, output=directory / "out")
        assert "tea" not in (directory / "out").read_text("utf-8")

    return translate_document


def make_option_probe(name):
    return lambda value, _, translator: translator.translate("The tea is hot", **{name: value})


def open_zip_with_members(count, *_):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for index in range(count):
            archive.writestr(str(index), "")
    with open_zip(data, "x"):
        pass


def train_tagger_with_tags(count, directory, _):
    (directory / "tagged").write_text("".join(f"a/T{n} b/T0\n" for n in range(count)), "utf-8")
    tarjuma.train_tagger(directory / "tagged", "en", rounds=1)


def read_multiline_cell(line_count, directory, _):
    (directory / "a.csv").write_text(
        "tea,ਚਾਹ\n" * 300 + '"' + "tea\n" * (line_count - 1) + 'tea",ਚਾਹ\n', "utf-8"
    )
    if read_corpora(directory / "a.csv", EN, PA)[0].sources[-1].count("tea") < line_count:
        raise tarjuma.TarjumaError


def train_on_pair(source, target="ਚਾਹ", **options):
    tarjuma.train([(source, target)], "en", "pa", preset="plain", tune=False, **options)


def learn_long_correction(length, _, translator):
    tarjuma.Translator(translator.engine).learn("a" * length, "ਚਾਹ")


def learn_corrections(count, _, translator):
    tarjuma.Translator(translator.engine).learn((f"tea {n}", "ਚਾਹ") for n in range(count))


def read_gzip_corpus(size, directory, _):
    (directory / "a.gz").write_bytes(gzip.compress(b"tea\t%s" % "ਚਾਹ".encode().ljust(size - 4)))
    read_corpora(directory / "a.gz", EN, PA)


def read_json_with_keys(count, directory, _):
    record = {f"k{n}": "" for n in range(count - 2)} | {"en": "tea", "pa": "ਚਾਹ"}
    (directory / "a.jsonl").write_text(json.dumps(record))
    read_corpora(directory / "a.jsonl", EN, PA)


def read_xlsx_with_columns(count, directory, _):
    padding = [""] * (count - 2)
    content = serialize_sheet([*padding, "en", "pa"], [[*padding, "a", "ਅ"]], "xlsx")
    (directory / "a.xlsx").write_bytes(content)
    read_corpora(directory / "a.xlsx", EN, PA)


def import_moses_model(directory, source="a", target="b", distortion_limit=6, table_limit=20):
    files = {
        "table": f"{source} ||| {target} ||| 1 1 1 1\n",
        "lm": "\\data\\\nngram 1=3\n\\1-grams:\n-3 <unk>\n-99 <s>\n-1 </s>\n\\end\\\n",
        "moses.ini": f"[distortion-limit]\n{distortion_limit}\n[feature]\nKENLM path=lm\n"
        f"PhraseDictionaryMemory name=T path=table table-limit={table_limit}\n"
        "[weight]\nKENLM0= 1\nT= 1 1 1 1\n",
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    translator = tarjuma.import_moses(directory / "moses.ini", "de", "fr", builtin=False)
    search = get_phrase_based_model(translator.engine).search
    if (search.distortion_limit, search.options_per_phrase) != (distortion_limit, table_limit):
        raise tarjuma.TarjumaError
    assert translator.translate(source, tokenized=True).split() == target.split()
    return translator


CUE_HEADER = "1\n00:00:01,000 --> 00:00:02,000\n"
LIMITS = {  # by the prefix of the table row: the limit, and its probe
    "Markdown lists": (20, make_document_probe("a.md", lambda n: "- " * n + "tea\n\ntea\n")),
    "A subtitle cue": (100, make_document_probe("a.srt", lambda n: CUE_HEADER + "tea\n" * n)),
    "XML elements": (256, lambda n, *_: parse_xml(b"<a>" * n + b"</a>" * n, "x")),
    "One text in XML": (10**7, lambda n, *_: parse_xml(b"<a>%s</a>" % (b"a" * n), "x")),
    "Files in a zip": (20_000, open_zip_with_members),
    "A quoted cell": (100, read_multiline_cell),
    "A cell of XLSX": (32_767, lambda n, *_: serialize_sheet(["a"], [["a" * n]], "xlsx")),
    "A side of a training pair": (150, lambda n, *_: train_on_pair("tea " * n, "ਚਾਹ " * n)),
    "A side of a pair to align": (
        500,
        lambda n, *_: tarjuma.align_words([("tea " * n, "ਚਾਹ " * n)], "en", "pa", builtin=False),
    ),
    "A side of a correction": (3000, learn_long_correction),
    "A glossary term": (50, lambda n, *_: load_glossary({"tea " * n: "ਚਾਹ"}, EN, PA)),
    "Tags": (255, train_tagger_with_tags),
    "A compressed corpus": (32 << 20, read_gzip_corpus),
    "Columns of XLSX": (100, read_xlsx_with_columns),
    "Columns of XLSX; keys": (200, read_json_with_keys),
    "Corrections of one model": (20_000, learn_corrections),
    "A phrase of Moses": (16, lambda n, path, _: import_moses_model(path, source="a " * n)),
    "A phrase of Moses |": (100, lambda n, path, _: import_moses_model(path, target="b " * n)),
    "Moses' distortion limit": (
        60,
        lambda n, path, _: import_moses_model(path, "a " * 9, distortion_limit=n),
    ),
    "Moses' distortion limit and table": (
        500,
        lambda n, path, _: import_moses_model(path, table_limit=n),
    ),
    "A line for `translate --tokenized`": (
        1000,
        lambda n, path, _: import_moses_model(path).translate("a " * n, tokenized=True),
    ),
    "`--lm-order`": (20, lambda n, *_: train_on_pair("tea " * 30, "ਚਾਹ " * 30, lm_order=n)),
    "`--lm-order`, `--max": (
        16,
        lambda n, *_: train_on_pair("tea " * 30, "ਚਾਹ " * 30, max_phrase_length=n),
    ),
    "`--options-per-phrase`": (500, make_option_probe("options_per_phrase")),
    "`--options-per-phrase`, `--mbr`": (200, make_option_probe("mbr")),
    "`--threads`": (1024, make_option_probe("threads")),
    "`--beam`": (2000, make_option_probe("beam")),
    "`--nbest`": (1000, lambda n, _, translator: translator.nbest("The tea is hot", n)),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limit_matches_documented_value(name, tmp_path, trained):
    limit, probe = LIMITS[name]
    (row,) = (line for line in LIMITS_PAGE.splitlines() if line.startswith(f"| {name}"))
    assert f"{limit:,}" in row or f" {limit / 2**20:g} MB" in row
    probe(limit, tmp_path, trained("en", "pa"))
    with pytest.raises(tarjuma.TarjumaError):
        probe(limit + 1, tmp_path, trained("en", "pa"))


def test_document_above_size_limit_is_rejected(tmp_path, trained, monkeypatch):
    monkeypatch.setattr(registry, "MAX_TEXT_BYTES", 100)
    probe = make_document_probe("a.html", "tea".ljust)
    probe(100, tmp_path, trained("en", "pa"))
    with pytest.raises(tarjuma.TarjumaError, match="larger than"):
        probe(101, tmp_path, trained("en", "pa"))
