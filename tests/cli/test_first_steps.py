"""Common mistakes of new users each get a message that names the remedy."""

import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.training.settings import COMPONENT_NAMES


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_help_truncates_no_summary_and_lists_components():
    help_text = CliRunner().invoke(app, ["--help"], terminal_width=78).stdout
    assert "..." not in help_text.partition("Commands:")[2]
    assert all(
        component.partition("-")[0] in run_command("train", "--help")
        for component in COMPONENT_NAMES
    )


@pytest.mark.parametrize("command", ["translate", "transliterate"])
def test_text_passed_as_file_name_suggests_standard_input(command):
    with pytest.raises(tarjuma.TarjumaError, match="on standard input"):
        run_command(command, "لاہور", "--from", "ur", "--to", "hi")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_interactive_input_gets_prompt():
    master_fd, terminal_fd = os.openpty()
    os.write(master_fd, b"\x04")
    command = [sys.executable, "-m", "tarjuma", "transliterate", "--from", "ur", "--to", "hi"]
    result = subprocess.run(command, stdin=terminal_fd, capture_output=True, timeout=30)
    os.close(master_fd)
    os.close(terminal_fd)
    assert result.returncode == 0 and b"Ctrl-D" in result.stderr


@pytest.mark.parametrize(
    ("name", "output"), [("a.docx", "b.pdf"), ("a.docx", "b.txt"), ("a.txt", "b.docx")]
)
def test_output_extension_of_another_format_is_rejected(name, output, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(tarjuma.TarjumaError, match=f"End the name with {name[1:]}"):
        run_command(
            "translate", tmp_path / name, "--from", "ur", "--to", "hi", "-o", tmp_path / output
        )
    assert not (tmp_path / output).exists()


def test_json_file_is_translated_only_with_format_text(model_file, tmp_path):
    (path := tmp_path / "en.json").write_text('{"open": "office"}', "utf-8")
    with pytest.raises(tarjuma.TarjumaError, match="--format text"):
        run_command("translate", path, "-m", model_file)
    assert "ਦਫ਼ਤਰ" in run_command("translate", path, "-m", model_file, "--format", "text")


def test_csv_saved_as_cp1252_is_rejected(model_file, tmp_path):
    table = "English,Punjabi\r\nlibrary,ਪੁਸਤਕਾਲਾ\r\nhouse,ਘਰ\r\n"
    (path := tmp_path / "terms.csv").write_bytes(table.encode("cp1252", "replace"))
    (model := tmp_path / "model").write_bytes(model_file.read_bytes())
    for read_table in (
        lambda: tarjuma.load(model).translate("library", glossary=path),
        lambda: tarjuma.learn(path, model),
        lambda: tarjuma.train(path, "en", "pa"),
        lambda: tarjuma.train(path, "pa", "en"),
    ):
        with pytest.raises(tarjuma.TarjumaError, match=r"lines? 2.*CSV UTF-8"):
            read_table()


def test_misspelled_language_is_reported(caplog):
    with pytest.raises(tarjuma.TarjumaError, match="no rules for punjbi; it knows bn"):
        tarjuma.load(source="ur", target="punjbi")
    tarjuma.train([("tea", "ਚਾਹ")], "en", "pn", preset="plain")
    assert "no rules for pn" in caplog.text
