import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.cli.registry import app


@pytest.fixture
def site(tmp_path):
    files = {"a.md": "water `x`", "b/c.TXT": "water\n", "b/d.css": "water", ".git/e.md": "water"}
    for name, text in files.items():
        (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return tmp_path / "site"


def read_directory(directory):
    files = filter(lambda path: path.is_file(), directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_text("utf-8") for path in files}


def test_directory_documents_are_translated_and_other_files_copied(trained, site, tmp_path):
    for _ in range(2):
        report = tarjuma.translate_document(site, trained("en", "pa"), output=tmp_path / "pa")
        files = read_directory(tmp_path / "pa")
        assert sorted(files.pop("a.md").split()) == ["`x`", "ਪਾਣੀ"]
        assert files == {"b/c.TXT": "ਪਾਣੀ\n", "b/d.css": "water"}
        assert (report.copied, report.left_out) == (["b/d.css"], [".git"])


def test_inputs_are_not_overwritten_and_failure_writes_nothing(trained, site, tmp_path):
    (site / "z.srt").write_text("water")
    before = read_directory(tmp_path)
    for path, output, message in [
        (site, site, "also an input"),
        (site / "a.md", site / "a.md", "also an input"),
        (site, site / "a.md", "is a file"),
        (site, tmp_path / "pa", r"z\.srt"),
    ]:
        with pytest.raises(TarjumaError, match=message):
            tarjuma.translate_document(path, trained("en", "pa"), output=output)
    assert read_directory(tmp_path) == before and not (tmp_path / "pa").exists()


def test_command_applies_options_to_a_document(model_file, site):
    def run_translate(*arguments):
        return CliRunner().invoke(app, ["translate", str(path), "-m", str(model_file), *arguments])

    (path := site / "a.html").write_text("<b>water</b> 9<pre>water</pre>")
    result = run_translate("--digits", "native")
    assert "<b>ਪਾਣੀ</b>" in result.stdout and "੯" in result.stdout and "<pre>water" in result.stdout
    assert "1 piece of code" in result.stderr
    assert "--format text" in run_translate("--json").stderr
    assert run_translate("--json", "--format", "text").stdout.startswith('{"source"')


def test_wrong_script_warning_names_the_document(translate_file, caplog):
    translate_file("page.html", "<p>The tea is hot.<br>ਚਾਹ ਗਰਮ ਹੈ</p>")
    assert "page.html may come back untranslated" in caplog.text and "Line" not in caplog.text
