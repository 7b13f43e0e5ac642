"""Structured files that have no filter are rejected, and plain text is not."""

import bz2
import gzip
import lzma

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.cli.registry import app
from tarjuma.data.documents.registry import FORMAT_BY_EXTENSION, check_file_formats
from tarjuma.data.documents.unsupported_formats import KIND_BY_EXTENSION
from tarjuma.server.downloads import validate_upload
from tarjuma.text.language import get_language, list_language_codes

ANDROID_XML = '<resources>\n<string name="office">The office</string>\n</resources>\n'
STRUCTURED_FILES = {
    "strings.xml": ANDROID_XML,
    "qt.ts": '<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS><source>The office</source></TS>\n',
    "messages.ts": 'export default {\n  office: "The office",\n  tea: "Hot tea",\n};\n',
    "one_line.ts": "export const office = 'The office'\n",
    "Strings.cs": 'class Strings\n{\n    const string Office = "The office";\n}\n',
    "run.sh": '#!/bin/sh\necho "The office"\n',
    "a.resx": '<root><data name="office"><value>The office</value></data></root>\n',
    "a.xcstrings": '{"strings": {"The office": {}}}\n',
    "a.ftl": "office = The office\n",
    "a.toml": 'office = "The office"\n',
    "a.ini": "[office]\nname=The office\n",
    "a.tsv": "office\tThe office\n",
    "a.json": '{"office": "The office"}\n',
    "a.py": 'office = "The office"\n',
    "a.rst": ".. note:: The office\n",
    "strings.xml.bak": ANDROID_XML,
    "messages": '{"office": "The office"}\n',
    "pa.po.orig": '# A comment\nmsgid "The office"\nmsgstr ""\n',
}
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.mark.parametrize("name", STRUCTURED_FILES)
def test_structured_file_is_rejected_in_any_case_and_compression(name, tmp_path):
    for extension, compress in COMPRESSORS.items():
        for path in (tmp_path / (name + extension), tmp_path / (name + extension).upper()):
            path.write_bytes(compress(STRUCTURED_FILES[name].encode()))
            with pytest.raises(TarjumaError, match=r'would corrupt.*`format="text"`'):
                tarjuma.translate_document(path, source="ur", target="hi", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", STRUCTURED_FILES)
def test_structured_upload_is_rejected(name):
    with pytest.raises(TarjumaError, match="Cannot translate"):
        validate_upload(name, STRUCTURED_FILES[name].encode())


def test_command_translates_structured_file_only_with_text_format(model_file, tmp_path):
    (path := tmp_path / "a.toml").write_text(STRUCTURED_FILES["a.toml"])
    arguments = ["translate", str(path), "-m", str(model_file)]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code and not result.stdout and "--format text" in str(result.exception)
    assert "ਦਫ਼ਤਰ" in CliRunner().invoke(app, [*arguments, "--format", "text"]).stdout


def test_structured_files_in_a_directory_are_copied(trained, tmp_path):
    (site := tmp_path / "site").mkdir()
    for name, text in (STRUCTURED_FILES | {"a.txt": "water"}).items():
        (site / name).write_text(text)
    report = tarjuma.translate_document(site, trained("en", "pa"), output=tmp_path / "pa")
    assert (report.translated, report.copied) == (["a.txt"], sorted(STRUCTURED_FILES))
    for name, text in STRUCTURED_FILES.items():
        assert (tmp_path / "pa" / name).read_text() == text


@pytest.mark.parametrize(
    "name", ["test.en", "train.hi", "a.tsv.en", "notes.ts", "news.cs", "a.pl", "a.src", "README"]
)
def test_corpus_file_is_translated_as_text(name, translate_file):
    text = 'water\n<b>The office</b> opens at {time};\nHe said: "yes"\n[1] It is 9 = nine.\n'
    assert translate_file(name, text).startswith("ਪਾਣੀ\n")


def test_no_language_code_or_supported_extension_is_rejected():
    names = {name for code in list_language_codes() for name in (code, *get_language(code).aliases)}
    assert not KIND_BY_EXTENSION.keys() & {*FORMAT_BY_EXTENSION, *(f".{name}" for name in names)}


def test_compressed_document_uses_its_filter(trained, tmp_path):
    (path := tmp_path / "a.po.gz").write_bytes(gzip.compress(b'msgid "water"\nmsgstr ""\n'))
    tarjuma.translate_document(path, trained("en", "pa"), output=tmp_path / "pa.po")
    assert 'msgid "water"\nmsgstr "ਪਾਣੀ"' in (tmp_path / "pa.po").read_text("utf-8")
    with pytest.raises(TarjumaError, match=r"End the name with \.po\."):
        check_file_formats(path, None, tmp_path / "pa.po.gz")
