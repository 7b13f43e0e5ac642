import json
import os
import signal
import subprocess
import sys
from itertools import permutations

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.oov.methods import OOV_METHODS

COMMAND = [sys.executable, "-m", "tarjuma"]
TRAIN_ARGUMENTS = ["train", EXAMPLE_DIRECTORY / "train", "--from", "English", "--to", "pa-IN"]
SENTENCE = "The office opens at 9."
ALPHABETS = "αβγδε", "абгде"


def run_command(*arguments, text="", **environment):
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=text.encode(),
        capture_output=True,
        env={**os.environ, **environment},
    )
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def test_help_lists_commands_without_importing_numpy_or_numba():
    exit_code, output, imports = run_command("--help", PYTHONPROFILEIMPORTTIME="1")
    assert exit_code == 0 and "click" in imports
    assert all(f"  {name} " in output for name in ("translate", "learn", "corrections", "serve"))
    assert "numba" not in imports and "numpy" not in imports


def test_train_writes_same_model_as_python_api(model_file, tmp_path):
    exit_code, output, _ = run_command(
        *TRAIN_ARGUMENTS, "--dev", EXAMPLE_DIRECTORY / "dev", "-o", tmp_path / "model"
    )
    assert exit_code == 0 and "40 held-out pairs" in output and output.count("translation:") == 3
    assert (tmp_path / "model").read_bytes() == model_file.read_bytes()


def test_translate_keeps_lines_in_any_locale(model_file):
    text = f"{SENTENCE}\r\n\n  {SENTENCE}\u2028ਕ"
    exit_code, output, _ = run_command(
        "translate", "-m", model_file, text=text, LC_ALL="C", PYTHONIOENCODING="ascii"
    )
    assert (exit_code, output) == (0, tarjuma.translate(text, model_file))


def test_nbest_explain_and_json_output_formats(model_file):
    text, best = f"{SENTENCE}\n\n", tarjuma.translate(SENTENCE, model_file)
    rows = [
        row.split("\t")
        for row in run_command("translate", "-m", model_file, "--nbest", 2, text=text)[
            1
        ].splitlines()
    ]
    assert [row[0] for row in rows] == ["1", "1", "2"] and rows[0][2] == best
    assert (
        "[phrase table, " in run_command("translate", "-m", model_file, "--explain", text=text)[1]
    )
    lines = run_command("translate", "-m", model_file, "--json", text=text)[1].splitlines()
    assert [json.loads(line)["translation"] for line in lines] == [best, ""]


def test_output_is_unbuffered_and_closed_pipe_gives_no_error(model_file):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", "-m", model_file], **pipes, bufsize=0) as process:
        process.stdin.write(f"{SENTENCE}\n".encode())
        assert b"9" in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(b"tea\n")
        process.stdin.close()
        assert b"Error" not in process.stderr.read()


def test_align_and_evaluate_match_python_api(model_file):
    output = run_command(
        "align", "words", EXAMPLE_DIRECTORY / "train", "--from", "en", "--to", "ur"
    )[1]
    links = tarjuma.align_words(EXAMPLE_DIRECTORY / "train", "en", "ur")
    assert output.splitlines() == [" ".join(f"{i}-{j}" for i, j in line) for line in links]
    report = json.loads(
        run_command("evaluate", EXAMPLE_DIRECTORY / "test", "-m", model_file, "--json")[1]
    )
    assert (
        report["rows"][0]["scores"]
        == tarjuma.evaluate(EXAMPLE_DIRECTORY / "test", model_file).scores
    )


def test_bad_input_gives_one_message(model_file, tmp_path):
    corpus = tarjuma.example(tmp_path) / "train"
    for arguments, message in [
        (["translate", "-m", tmp_path / "none"], "Cannot read the model"),
        (["translate", tmp_path / "none", "-m", model_file, "-o", tmp_path / "out"], "Cannot read"),
        (["translate", f"{corpus}.en", "-m", model_file, "-o", f"{corpus}.en"], "also an input"),
        (["train", corpus, *TRAIN_ARGUMENTS[2:], "-o", f"{corpus}.pa"], "also an input"),
        ([*TRAIN_ARGUMENTS, "-o", tmp_path / "none" / "model"], "directory is missing"),
        ([*TRAIN_ARGUMENTS, "-o", tmp_path / "out", "--preset", "fancy"], "default, plain"),
    ]:
        exit_code, output, errors = run_command(*arguments)
        assert (exit_code, output, errors.count("\n")) == (1, "", 1)
        assert message in errors
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_training_cleanly(tmp_path):
    rows = "\tਕ\n" + "".join(
        f"w{'o' * (index % 50)} tea is hot\tਚਾਹ ਗਰਮ ਹੈ\n" for index in range(100_000)
    )
    (tmp_path / "pairs").write_text(rows, encoding="utf-8")
    command = [
        *COMMAND,
        "train",
        tmp_path / "pairs",
        *TRAIN_ARGUMENTS[2:],
        "-o",
        tmp_path / "model",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"left out" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert [path.name for path in tmp_path.iterdir()] == ["pairs"]


def test_transliterate_keeps_lines_and_lists_spellings():
    command, text = ["transliterate", "--from", "Urdu", "--to", "hi"], "پانی {x}\r\n\n  کتاب"
    assert run_command(*command, text=text, LC_ALL="C")[:2] == (
        0,
        tarjuma.transliterate(text, "ur", "hi"),
    )
    output = run_command(*command, "--nbest", 2, text="کتاب\n\n")[1]
    rows = [row.split("\t") for row in output.splitlines()]
    assert [row[0] for row in rows] == ["1", "1", "2"] and rows[0][2] == "किताब"


def test_train_transliterator_writes_same_model_as_python_api(tmp_path):
    pairs, words, model = (tmp_path / name for name in ("pairs.tsv", "words", "model"))
    rows = (
        f"{''.join(a)}\t{''.join(b)}\n" for a, b in zip(*map(permutations, ALPHABETS), strict=True)
    )
    pairs.write_text("".join(rows), encoding="utf-8")
    words.write_text("бад\n", encoding="utf-8")
    command = ["train-transliterator", pairs, "--from", "el", "--to", "ru", "--words", words]
    assert run_command(*command, "--no-builtin", "-o", model)[0] == 0
    tarjuma.train_transliterator(pairs, "el", "ru", words=words, builtin=False).save(tmp_path / "2")
    assert model.read_bytes() == (tmp_path / "2").read_bytes()
    assert run_command("transliterate", "-m", model, text="βαδ\n")[:2] == (0, "бад\n")
    exit_code, _, errors = run_command(*command, "-o", words)
    assert exit_code == 1 and "also an input" in errors


def test_oov_handlers_can_be_disabled_and_ablated(model_file, tmp_path):
    options = ["--no-tune", "--no-builtin", "--without", "izafat", "--without", "spelling"]
    assert run_command(*TRAIN_ARGUMENTS, *options, "-o", tmp_path / "model")[0] == 0
    info = tarjuma.info(tmp_path / "model")
    assert not info["builtin"] and set(OOV_METHODS) - set(info["methods"]) == {"izafat", "spelling"}
    command = ["translate", "-m", model_file, "--explain"]
    assert "[transliteration, " in run_command(*command, text="Zebra")[1]
    assert "[copy, " in run_command(*command, "--without", "transliteration", text="Zebra")[1]
    output = run_command(
        "evaluate", EXAMPLE_DIRECTORY / "test", "-m", tmp_path / "model", "--ablate"
    )[1]
    assert "without stemming" in output and "without izafat" not in output
