"""Each command's output inherits the permissions of its inputs, and never replaces a model."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")

PAIR = "--from en --to pa"
# A command that writes `out`, and an input whose text that contains.
TEXT_COMMANDS = [
    ("translate page.md -m model -o out", "page.md"),
    ("translate page.md -m model -o out", "model"),
    ("translate page.md -m model --glossary terms.tsv -o out", "terms.tsv"),
    (f"transliterate corpus.en {PAIR} -o out", "corpus.en"),
    ("transliterate corpus.en -m model -o out", "model"),
    ("tag corpus.en --lang en -o out", "corpus.en"),
    (f"tag corpus {PAIR} -o out", "corpus.pa"),
    ("lm score corpus.pa -m model -o out", "corpus.pa"),
    ("lm words corpus.en -o out", "corpus.en"),
    ("classes corpus.en --count 2 -o out", "corpus.en"),
    (f"lexicon corpus {PAIR} -o out", "corpus.pa"),
    (f"lexicon corpus {PAIR} --dictionary terms.tsv -o out", "terms.tsv"),
    (f"align words corpus {PAIR} --tokens -o out", "corpus.pa"),
    (f"align words corpus {PAIR} --phrases out", "corpus.en"),
    (f"align words corpus {PAIR} --svg out", "corpus.en"),
    (f"align sentences corpus.en corpus.pa {PAIR} -o out", "corpus.pa"),
    ("export text corpus.en -m model -o out", "corpus.en"),
]
MODEL_COMMANDS = [
    ("train-transliterator names.tsv --from el --to ru -o out", "names.tsv"),
    ("train-transliterator names.tsv --from el --to ru --words corpus.en -o out", "corpus.en"),
    ("train-tagger tagged.txt --lang en -o out", "tagged.txt"),
    ("lm train corpus.en -o out", "corpus.en"),
    ("lm convert model -o out", "model"),
    (f"align words corpus {PAIR} --save out", "corpus.pa"),
    (f"align words corpus {PAIR} --dictionary terms.tsv --save out", "terms.tsv"),
]
DIRECTORY_COMMANDS = [
    ("export moses model -o out", "model", "lm.arpa"),
    (f"export giza corpus {PAIR} -o out", "corpus.pa", "en.vcb"),
    ("translate site -m model -o out", "site", "page.md"),
]


@pytest.fixture(autouse=True)
def input_files(model_file, tmp_path, monkeypatch):
    """World-readable inputs of each kind, in the working directory."""
    previous_umask = os.umask(0o022)
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(model_file, "model")
    for code in ("en", "pa"):
        shutil.copyfile(EXAMPLE_DIRECTORY / f"dev.{code}", f"corpus.{code}")
    names = zip(permutations("αβγδε"), permutations("абгде"), strict=True)
    texts = {
        "names.tsv": "".join(f"{''.join(source)}\t{''.join(target)}\n" for source, target in names),
        "terms.tsv": "office\tਦਫ਼ਤਰ\n",
        "tagged.txt": "The/DET office/NOUN opens/VERB\n",
        "page.md": "The office opens at 9.\n",
        "site/page.md": "The office opens at 9.\n",
        "site/notes.bin": "copied",
        "site/drafts/page.md": "The office is closed.\n",
    }
    for name, text in texts.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")
    yield
    os.umask(previous_umask)


def run_command(command):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def get_mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(("command", "input_name"), TEXT_COMMANDS + MODEL_COMMANDS)
def test_output_is_private_only_if_an_input_is(command, input_name):
    run_command(command)
    assert get_mode("out") == 0o644
    Path(input_name).chmod(0o600)
    run_command(command)
    assert get_mode("out") == 0o600


@pytest.mark.parametrize("command", sorted({command for command, _ in TEXT_COMMANDS}))
def test_text_output_does_not_replace_model(command):
    shutil.copyfile("model", "out")
    with pytest.raises(tarjuma.TarjumaError, match="out is a tarjuma model"):
        run_command(command)
    assert Path("out").read_bytes() == Path("model").read_bytes()


@pytest.mark.parametrize(("command", "input_name", "output_name"), DIRECTORY_COMMANDS)
def test_output_directory_has_private_files_and_keeps_models(command, input_name, output_name):
    Path(input_name).chmod(0o700)
    run_command(command)
    assert {get_mode(path) for path in Path("out").rglob("*") if path.is_file()} == {0o600}
    shutil.copyfile("model", output := Path("out", output_name))
    with pytest.raises(tarjuma.TarjumaError, match="is a tarjuma model"):
        run_command(command)
    assert output.read_bytes() == Path("model").read_bytes()


def test_each_file_of_translated_directory_inherits_from_its_source():
    shutil.copyfile("model", "site/model")  # a copied model may replace its earlier copy
    Path("site/notes.bin").chmod(0o600)
    Path("site/drafts").chmod(0o700)
    expected_modes = {
        "page.md": 0o644,
        "model": 0o644,
        "notes.bin": 0o600,
        "drafts": 0o700,
        "drafts/page.md": 0o600,
    }
    run_command("translate site -m model -o out")
    assert {name: get_mode(Path("out", name)) for name in expected_modes} == expected_modes
    Path("out/page.md").chmod(0o600)
    run_command("translate site -m model -o out")
    assert get_mode("out/page.md") == 0o600


def test_outputs_of_translator_object_inherit_from_its_model_file():
    Path("model").chmod(0o600)
    translator = tarjuma.load("model")
    tarjuma.translate_document("page.md", translator, output="out.md")
    paths = tarjuma.export_moses(translator, "out")
    assert {get_mode(path) for path in ["out.md", *paths]} == {0o600}


def test_redirected_standard_input_counts_as_input():
    Path("corpus.en").chmod(0o600)
    with Path("corpus.en").open("rb") as stream:
        command = [sys.executable, "-m", "tarjuma", "lm", "words", "-o", "out"]
        subprocess.run(command, stdin=stream, check=True)
    assert get_mode("out") == 0o600


def test_language_model_saved_later_keeps_permissions_of_deleted_input():
    Path("corpus.en").chmod(0o600)
    language_model = tarjuma.lm_train(iter(["corpus.en"]))
    Path("corpus.en").unlink()
    language_model.save("first.arpa")
    tarjuma.lm_load("first.arpa").save("second")
    assert get_mode("first.arpa") == get_mode("second") == 0o600
