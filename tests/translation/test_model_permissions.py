"""Models, corrections and translations are no more readable than the files of their text."""

import os
import shutil
import stat

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")

PAIR_LINE = "tea\tਚਾਹ\n"
UNTUNED = {"preset": "plain", "tune": False}


@pytest.fixture(autouse=True)
def working_directory(model_file, tmp_path, monkeypatch):
    """Holds the world-readable model `m`, under the usual umask."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TARJUMA_DATA", str(tmp_path / "data"))
    umask = os.umask(0o022)
    shutil.copyfile(model_file, "m")
    yield
    os.umask(umask)


@pytest.fixture
def write_file(tmp_path):
    def write_text(name, text, mode=0o600):
        (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / name).chmod(mode)
        return name

    return write_text


def get_mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)  # noqa: PTH116


def run_command(line):
    result = CliRunner().invoke(app, line.split())
    return str(result.exception or "")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_model_and_its_copies_have_the_mode_of_the_corpus(tmp_path, mode):
    for code in ("en", "pa"):
        shutil.copyfile(EXAMPLE_DIRECTORY / f"test.{code}", f"corpus.{code}")
    (tmp_path / "corpus.pa").chmod(mode)
    tarjuma.train("corpus", "en", "pa", **UNTUNED).save("m")
    tarjuma.load("m").save("copy")
    tarjuma.load("m").learn("tea", "ਚਾਹ")
    assert [get_mode(name) for name in ("m", "copy", "m.corrections.sqlite")] == [mode] * 3


@pytest.mark.parametrize("parameter", ["dev", "mono", "dictionary"])
def test_every_training_input_restricts_the_model_mode(write_file, parameter):
    path = write_file("extra.tsv", "ਚਾਹ\n" if parameter == "mono" else PAIR_LINE)
    tarjuma.train(
        EXAMPLE_DIRECTORY / "test", "en", "pa", output="new", **UNTUNED, **{parameter: path}
    )
    assert get_mode("new") == 0o600


@pytest.mark.parametrize("private_name", ["first", "second", "dev.tsv"])
def test_every_pivot_input_restricts_the_model_mode(trained, write_file, tmp_path, private_name):
    tarjuma.Translator(trained("en", "hi").engine).save("first")
    tarjuma.Translator(trained("hi", "pa").engine).save("second")
    write_file("dev.tsv", PAIR_LINE, 0o644)
    (tmp_path / private_name).chmod(0o600)
    assert run_command("pivot first second --dev dev.tsv -o m") == ""
    assert get_mode("m") == 0o600


def test_an_imported_model_has_the_mode_of_its_tables(tmp_path):
    tarjuma.export_moses(tarjuma.train(EXAMPLE_DIRECTORY / "test", "en", "pa", **UNTUNED), "moses")
    next((tmp_path / "moses").glob("phrase*")).chmod(0o600)
    tarjuma.import_moses("moses/moses.ini", "en", "pa", output="m")
    assert get_mode("m") == 0o600


def test_corrections_from_a_private_file_stay_private(write_file, tmp_path):
    tarjuma.learn([("cup", "ਕੱਪ")], "m")
    assert get_mode("m.corrections.sqlite") == 0o644
    tarjuma.learn(write_file("pairs.tsv", PAIR_LINE), "m")
    assert get_mode("m.corrections.sqlite") == 0o600
    (tmp_path / "m").rename("moved")
    write_file("text", "tea\n", 0o644)
    assert run_command("translate text -m moved -o output") == ""
    tarjuma.corrections_list("moved", output="list.tsv")
    tarjuma.corrections_save("moved", output="saved")
    tarjuma.corrections_remove("cup", "saved")
    tarjuma.train(EXAMPLE_DIRECTORY / "test", "en", "pa", output="saved", **UNTUNED)
    names = ["moved.corrections.sqlite", "output", "list.tsv", "saved"]
    assert [get_mode(name) for name in names] == [0o600] * 4
    assert get_mode("moved") == 0o644


def test_loading_a_private_model_tightens_its_corrections_database(tmp_path):
    tarjuma.learn([("cup", "ਕੱਪ")], "m")
    (tmp_path / "m").chmod(0o600)
    assert len(tarjuma.load("m").corrections()) == 1
    assert get_mode("m.corrections.sqlite") == 0o600


def test_private_corrections_in_memory_make_the_saved_model_private(write_file):
    translator = tarjuma.Translator(tarjuma.load("m").engine)
    translator.learn(write_file("pairs.tsv", PAIR_LINE))
    translator.save("m")
    assert get_mode("m") == 0o600


@pytest.mark.parametrize("private_name", ["text", "m", "terms.tsv", None])
def test_a_translation_has_the_mode_of_its_inputs(write_file, tmp_path, private_name):
    write_file("text", "tea\n", 0o644)
    write_file("terms.tsv", PAIR_LINE, 0o644)
    if private_name:
        (tmp_path / private_name).chmod(0o600)
    assert run_command("translate text -m m --glossary terms.tsv -o output") == ""
    assert get_mode("output") == (0o600 if private_name else 0o644)


@pytest.mark.parametrize(
    "command", ["translate text", "translate a.md", "corrections list --format tsv"]
)
def test_text_never_replaces_another_model(write_file, model_file, tmp_path, command):
    for name in ("text", "a.md"):
        write_file(name, "tea\n")
    shutil.copyfile("m", "b.tarjuma")
    assert "is a tarjuma model" in run_command(f"{command} -m m -o b.tarjuma")
    assert (tmp_path / "b.tarjuma").read_bytes() == model_file.read_bytes()
