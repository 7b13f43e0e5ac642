"""Behaviour on a full disk, under signals, with closed streams and in the C locale."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
lazy import resource

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.formats import input_file
from tarjuma.runtime.jit.decorators import get_cache_directory
from tarjuma.smt.phrases import scoring

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")

COMMAND = [sys.executable, "-m", "tarjuma"]
TRAIN = ["train", EXAMPLE_DIRECTORY / "test", "--from", "en", "--to", "pa", "--preset", "plain"]
CALL_KERNEL_SCRIPT = """
import sys
import numpy as np
from tarjuma.smt.tuning.mira import compute_dot_products
print(compute_dot_products(np.full((1, 3), 2, sys.argv[1]), np.ones(3))[0])
"""
KILL_AT_STAGE_SCRIPT = """
import signal, sys
from tarjuma.cli import main
from tarjuma.training import checkpointing
from tarjuma.runtime.parallel.progress import ProgressReporter
checkpointing.MIN_CHECKPOINT_TOKENS, stage = 0, sys.argv.pop(1)
ProgressReporter.report = lambda _, name, *__: name == stage and signal.raise_signal(signal.SIGKILL)
main()
"""
KILL_PARENT_SCRIPT = """
import os, signal, time
from tarjuma.runtime.parallel.executor import Executor
parent_pid = os.getpid()
def kill_parent(_):
    if os.getpid() != parent_pid:
        os.kill(parent_pid, signal.SIGKILL)
    time.sleep(50)
list(Executor(2).map_processes(kill_parent, range(4)))
"""


def run_shell(script, *command, **environment):
    """Run the sh `script`, in which "$@" expands to `command`."""
    return subprocess.run(
        ["sh", "-c", script, "sh", *command],
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
    )


@contextmanager
def limit_file_size(max_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_full_disk_preserves_existing_model(tmp_path):
    (model := tmp_path / "model").write_bytes(b"old")
    result = run_shell('ulimit -f 8; "$@"', *COMMAND, *TRAIN, "--no-tune", "-o", model)
    assert result.returncode == 1 and result.stderr.endswith(f"write {model}: File too large.\n")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_full_disk_preserves_existing_corrections(model_file, tmp_path):
    (model := tmp_path / "model").write_bytes(model_file.read_bytes())
    translator = tarjuma.load(model)
    translator.learn("tea", "ਚਾਹ")
    expected_error = pytest.raises(tarjuma.TarjumaError, match="Cannot write the corrections")
    with limit_file_size(32_768), expected_error:
        translator.learn([(f"tea {'a' * n}", "ਚਾਹ") for n in range(1, 300)])
    assert translator.corrections() == tarjuma.load(model).corrections() == [("tea", "ਚਾਹ")]


def test_full_disk_preserves_all_files_of_existing_export(trained, tmp_path):
    paths = tarjuma.export_moses(trained("en", "pa"), tmp_path)
    sizes = [path.stat().st_size for path in paths]
    assert sizes[0] < max(sizes)  # so the first file fits
    for path in paths:
        path.write_bytes(b"old")
    expected_error = pytest.raises(tarjuma.TarjumaError, match=paths[sizes.index(max(sizes))].name)
    with limit_file_size(max(sizes) - 1), expected_error:
        tarjuma.export_moses(trained("en", "pa"), tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"] * len(paths)


@pytest.mark.parametrize(
    ("module", "threshold_name"),
    [(input_file, "_LARGE_BYTES"), (scoring, "_TOKENS_PER_SHARD")],
    ids=["corpus", "phrases"],
)
def test_full_temporary_directory_error_names_tmpdir(module, threshold_name, monkeypatch):
    monkeypatch.setattr(module, threshold_name, 500)
    with limit_file_size(1000), pytest.raises(tarjuma.TarjumaError, match=r"too large.*TMPDIR"):
        tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "pa", preset="plain", memory="1K")


@pytest.mark.parametrize("is_overwritten", [True, False])
def test_running_translate_is_unaffected_by_model_replacement(is_overwritten, model_file, tmp_path):
    (model := tmp_path / "model").write_bytes(model_file.read_bytes())
    (new_model := tmp_path / "new").write_bytes(b"new")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", "-m", model], **pipes) as process:
        process.stdin.write(b"tea\n")
        process.stdin.flush()
        first_line = process.stdout.readline()
        model.write_bytes(new_model.read_bytes()) if is_overwritten else new_model.replace(model)
        second_line, stderr = process.communicate(b"tea\n")
    assert first_line.strip() and (process.returncode, second_line, stderr) == (0, first_line, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_write_failure_on_stdout_is_reported(tmp_path):
    result = run_shell('"$@" > /dev/full', *COMMAND, "example", tmp_path, PYTHONUNBUFFERED="")
    assert (result.returncode, result.stderr) == (1, "tarjuma: No space left on device.\n")


def test_training_completes_despite_broken_output_pipe(tmp_path):
    (tmp_path / "pairs").write_text("tea\tਚਾਹ\n\tਕ\nhot tea\tਗਰਮ ਚਾਹ\n", "utf-8")
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    command = [*COMMAND, "train", tmp_path / "pairs", *TRAIN[2:], "-o", tmp_path / "model"]
    subprocess.run(command, stdout=write_descriptor, stderr=write_descriptor)
    os.close(write_descriptor)
    assert tarjuma.translate("tea", tmp_path / "model") == "ਚਾਹ"


def test_warnings_do_not_reach_stdout_when_stderr_is_closed(model_file):
    result = run_shell('echo ਚਾਹ | "$@" 2>&-', *COMMAND, "translate", "-m", model_file)
    assert (result.returncode, result.stdout) == (0, "ਚਾਹ\n")


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_signal_during_write_preserves_existing_output(signal_name, tmp_path):
    (output := tmp_path / "out").write_bytes(b"old")
    command = [*COMMAND, "transliterate", "--from", "hi", "--to", "pa", "-o", output]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(tmp_path.glob(".*.part")):
            time.sleep(0.05)
        process.send_signal(signal.Signals[signal_name])
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0 and output.read_bytes() == b"old"
    assert any(tmp_path.glob(".*.part")) == (signal_name == "SIGKILL")


def test_killed_training_preserves_existing_model_and_resumes(tmp_path):
    (model := tmp_path / "model").write_bytes(b"old")

    def train_until(stage):
        command = [sys.executable, "-c", KILL_AT_STAGE_SCRIPT, stage, *TRAIN, "--no-tune"]
        return subprocess.run([*command, "-o", model], capture_output=True)

    assert train_until("Building the language model").returncode == -signal.SIGKILL
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
    assert b"Resuming" in train_until("none").stderr
    tarjuma.train(TRAIN[1], "en", "pa", preset="plain", tune=False).save(tmp_path / "expected")
    assert model.read_bytes() == (tmp_path / "expected").read_bytes()


def test_worker_processes_exit_when_parent_is_killed():
    command = [sys.executable, "-c", KILL_PARENT_SCRIPT]  # the pipes close when all workers exit
    assert subprocess.run(command, capture_output=True, timeout=40).returncode == -signal.SIGKILL


def test_concurrent_compilations_share_cache_and_leave_package_unmodified(tmp_path):
    environment = {"TARJUMA_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", CALL_KERNEL_SCRIPT]
    cold_result = run_shell('"$@" f4 & "$@" i2; wait', *command, **environment)
    assert cold_result.stdout.split() == ["6.0"] * 2
    warm_result = run_shell('"$@" f4; "$@" i2', *command, **environment)
    assert (warm_result.stdout.split(), warm_result.stderr) == (["6.0"] * 2, "")
    assert not any(Path(tarjuma.__file__).parent.rglob("*.nb?"))  # it may be read-only


def test_only_stale_caches_of_other_versions_are_evicted(tmp_path, monkeypatch):
    monkeypatch.setenv("TARJUMA_CACHE", str(tmp_path))
    current, stale = get_cache_directory.__wrapped__().name, f"kernels-{'a' * 16}"
    ages_in_days = {current: 40, stale: 40, f"kernels-{'b' * 16}": 20, "kernels-of-mine": 40}
    for name, days in ages_in_days.items():
        (tmp_path / name / "inner").mkdir(parents=True)
        os.utime(tmp_path / name, (time.time() - days * 86_400,) * 2)
    get_cache_directory.__wrapped__()
    assert {path.parent.name for path in tmp_path.glob("*/inner")} == ages_in_days.keys() - {stale}


def test_kernel_runs_when_cache_disk_is_full(tmp_path):
    command = [sys.executable, "-c", CALL_KERNEL_SCRIPT]
    result = run_shell('ulimit -f 1; "$@" f4', *command, TARJUMA_CACHE=str(tmp_path))
    assert result.stdout == "6.0\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_non_ascii_paths_and_arguments_work_in_c_locale(model_file, tmp_path):
    (model := tmp_path / "ਮਾਡਲ").write_bytes(model_file.read_bytes())
    tarjuma.load(model).learn("café", "ਚਾਹ")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_shell('"$@"', *COMMAND, "corrections", "remove", "café", "-m", model, **locale)
    assert result.returncode == 0, result.stderr
    assert tarjuma.load(model).corrections() == []
