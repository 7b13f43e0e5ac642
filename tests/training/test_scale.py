"""The code paths for large corpora, reached by lowering their thresholds for the example corpus."""

import json
import mmap
import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

import tarjuma
from tarjuma.alignment.words import aligner
from tarjuma.api import translation
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.data.formats import input_file
from tarjuma.engines.phrase_based.oov import word_statistics
from tarjuma.runtime import arrays, files
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.storage import spill
from tarjuma.smt.alignment_models import partitioned_training
from tarjuma.smt.lm import counting as ngram_counting
from tarjuma.smt.lm import kneser_ney, word_classes
from tarjuma.smt.phrases import counting as phrase_counting
from tarjuma.smt.phrases.table_builder import get_source_phrases
from tarjuma.text import encoded_text
from tarjuma.training import checkpointing, data_loading, preordering
from tarjuma.translation import multiprocess

CORPUS = EXAMPLE_DIRECTORY / "train"
LINES = files.read_lines(f"{CORPUS}.en")


@pytest.fixture(autouse=True)
def low_thresholds(monkeypatch, tmp_path):
    for module, name, value in (
        (partitioned_training, "MAX_UNPARTITIONED_CELLS", 0),
        (partitioned_training, "_CELLS_PER_PARTITION", 12_000),
        (partitioned_training, "_CELLS_PER_SHARD", 10_000),
        (phrase_counting, "MAX_SINGLETON_LENGTH_BY_CORPUS_SIZE", {0: 2}),
        (phrase_counting, "COMPACT_SINGLETON_LENGTH_BY_CORPUS_SIZE", {0: 2}),
        (phrase_counting, "_TOKENS_PER_SHARD", 500),
        (kneser_ney, "MIN_COUNT_BY_CORPUS_SIZE", {0: 2}),
        (kneser_ney, "COMPACT_CUTOFF_BY_CORPUS_SIZE", {0: ngram_counting.CountCutoff(2, 4)}),
        (ngram_counting, "_TOKENS_PER_PARTITION", 500),
        (preordering, "_TOKENS_PER_SHARD", 1000),
        (word_classes, "_TOKENS_PER_SHARD", 500),
        (word_statistics, "_LINKS_PER_SHARD", 500),
        (encoded_text, "_LINES_PER_TASK", 100),
        (input_file, "_LARGE_BYTES", 0),
        (files, "_BLOCK_BYTES", 3000),
        (arrays, "_MASK_THRESHOLD_ROWS", 50),
        (multiprocess, "CHARACTERS_PER_CHUNK", 2000),
        (checkpointing, "MIN_CHECKPOINT_TOKENS", 0),
        (checkpointing, "get_cache_directory", lambda: tmp_path),
    ):
        monkeypatch.setattr(module, name, value)


@pytest.fixture
def train_to_bytes(tmp_path):
    def train_and_serialize(preset="plain", **options):
        path = tmp_path / "model"
        tarjuma.train(CORPUS, "en", "pa", preset=preset, tune=False, **options).save(path)
        return path.read_bytes()

    return train_and_serialize


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two worker processes, all on loopback."""
    pytest.importorskip("distributed")
    directory = tmp_path_factory.mktemp("cluster")
    scheduler_file = directory / "scheduler.json"
    with ExitStack() as stack:

        def start_process(role, *arguments):
            loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", role, f"--scheduler-file={scheduler_file}"]
            process = subprocess.Popen(
                [*command, *loopback, *arguments], cwd=directory, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        scheduler = start_process("scheduler", "--port=0")
        workers = [start_process("worker", "--nthreads=1", "--no-nanny") for _ in range(2)]
        while not scheduler_file.exists() or not scheduler_file.read_text().endswith("}"):
            assert scheduler.poll() is None
            time.sleep(0.2)
        address = json.loads(scheduler_file.read_text())["address"]
        with sys.modules["distributed"].Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=workers)


@pytest.mark.parametrize("preset", ["plain", "default"])
def test_model_bytes_are_independent_of_threads_and_memory(preset, train_to_bytes, monkeypatch):
    expected = train_to_bytes(preset, threads=1)
    assert train_to_bytes(preset, threads=3, memory="10K") == expected
    monkeypatch.setattr(input_file, "_LARGE_BYTES", 1 << 30)
    monkeypatch.setattr(arrays, "_MASK_THRESHOLD_ROWS", 1 << 30)
    monkeypatch.setattr(word_classes, "_TOKENS_PER_SHARD", 1 << 30)
    monkeypatch.setattr(word_statistics, "_LINKS_PER_SHARD", 1 << 30)
    monkeypatch.setattr(encoded_text, "_LINES_FOR_PROCESSES", 0 if preset == "plain" else 1000)
    assert train_to_bytes(preset, threads=2) == expected


def test_partitioned_alignment_approximates_unpartitioned(monkeypatch):
    def compute_links():
        alignments = tarjuma.align_words(CORPUS, "en", "pa")
        return {(row, link) for row, links in enumerate(alignments) for link in links}

    partitioned = compute_links()
    monkeypatch.setattr(partitioned_training, "MAX_UNPARTITIONED_CELLS", 1 << 30)
    unpartitioned = compute_links()
    assert len(partitioned & unpartitioned) > 0.9 * len(partitioned | unpartitioned)


def test_realignment_starts_from_first_pass_tables(monkeypatch):
    def record_links(*arguments):
        alignment = train_and_align(*arguments)
        cold_alignment = train_and_align(*arguments[:-1])
        agreements.append(np.mean(alignment.forward.values == cold_alignment.forward.values))
        return alignment

    agreements, train_and_align = [], aligner.train_and_align_partitioned
    monkeypatch.setattr(aligner, "train_and_align_partitioned", record_links)
    tarjuma.train(CORPUS, "en", "pa", tune=False)
    first_pass, second_pass = agreements
    assert first_pass == 1
    assert 0.8 < second_pass < 1


def test_saved_aligner_is_independent_of_partitioning(monkeypatch, tmp_path):
    tarjuma.align_words(CORPUS, "en", "pa", save=tmp_path / "aligner")
    partitioned = tarjuma.align_words(CORPUS, model=tmp_path / "aligner")
    monkeypatch.setattr(partitioned_training, "MAX_UNPARTITIONED_CELLS", 1 << 30)
    assert partitioned == tarjuma.align_words(CORPUS, model=tmp_path / "aligner")


def test_pruning_drops_only_singletons_and_preserves_scores(monkeypatch):
    def train_table_entries():
        table = tarjuma.train(CORPUS, "en", "pa", preset="plain", tune=False).engine.model.table
        sources = get_source_phrases(table)
        nodes = arrays.Ragged(table.ranking, table.entry_offsets).compute_row_indices()
        rows = np.column_stack([table.counts, table.features, table.reordering]).tolist()
        return {
            (tuple(sources.get_row(node)), tuple(table.targets.get_row(entry))): rows[entry]
            for entry, node in enumerate(nodes)
        }

    pruned = train_table_entries()
    monkeypatch.setattr(phrase_counting, "MAX_SINGLETON_LENGTH_BY_CORPUS_SIZE", {0: 16})
    monkeypatch.setattr(phrase_counting, "_TOKENS_PER_SHARD", 1 << 20)
    unpruned = train_table_entries()
    assert np.allclose(list(pruned.values()), [unpruned[pair] for pair in pruned], atol=1e-4)
    assert {unpruned[pair][0] for pair in unpruned.keys() - pruned} == {1}
    # A long singleton is kept if it covers a whole sentence.
    assert any(len(source) > 2 and row[0] == 1 for (source, _), row in pruned.items())


def test_small_corpus_with_higher_weight_is_not_pruned(monkeypatch):
    monkeypatch.setattr(phrase_counting, "MAX_SINGLETON_LENGTH_BY_CORPUS_SIZE", {0: 16, 100: 2})
    weights = np.array([0.1, 1, 0.1], np.float32)
    limits = phrase_counting._compute_singleton_limits(np.array([50, 20, 50]), weights, False)
    assert limits.tolist() == [2, 16, 2]


@pytest.mark.parametrize("order", [2, 3, 5])
def test_partitioned_ngram_counts_equal_unpartitioned(order, executor):
    rng = np.random.default_rng(order)
    rows = [(4 + rng.zipf(1.6, rng.integers(12))).clip(0, 200) for _ in range(600)]
    text = ngram_counting.add_sentence_boundaries(arrays.Ragged.from_rows(rows))
    counts = ngram_counting.count_pruned_ngrams(
        text.values, order, ngram_counting.CountCutoff(), executor
    )
    assert all(
        map(np.array_equal, counts, ngram_counting.count_all_ngrams(text, order), strict=True)
    )


@pytest.mark.parametrize("preset", ["plain", "default"])
def test_training_resumes_and_ignores_corrupt_checkpoint(preset, train_to_bytes, tmp_path, caplog):
    expected, stages = train_to_bytes(preset, threads=1), []

    def raise_in_final_build(stage, *_):
        stages.append(stage)
        if "Translating" in stages and stage == "Building the language model":
            raise MemoryError

    with pytest.raises(MemoryError):
        train_to_bytes(preset, threads=1, progress=raise_in_final_build)
    train_to_bytes(preset, threads=1, lm_order=3)
    assert "Resuming" not in caplog.text
    (checkpoint,) = tmp_path.glob("stages-*/phrase table")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-99])
    stages.clear()
    resumed = train_to_bytes(preset, threads=1, progress=lambda stage, *_: stages.append(stage))
    assert resumed == expected
    assert not {"Aligning words", "Translating"} & {*stages}
    assert "Resuming with the weights" in caplog.text
    assert not list(tmp_path.glob("stages-*"))


def test_training_resumes_after_failed_save(train_to_bytes, tmp_path, caplog):
    (directory := tmp_path / "output").mkdir()
    with pytest.raises(TarjumaError, match="Cannot write"):
        train_to_bytes(
            output=directory / "model", progress=lambda *_: directory.exists() and directory.rmdir()
        )
    assert train_to_bytes(output=tmp_path / "saved") == (tmp_path / "saved").read_bytes()
    assert "Resuming with the phrase table" in caplog.text
    assert "trial" not in caplog.text


def test_large_arrays_are_spilled_to_disk():
    rows = arrays.Ragged(np.arange(2000, dtype=np.int32).reshape(-1, 2)[::2], np.array([0, 500]))
    with open_executor(memory="10K") as executor:
        spilled = executor.memory.spill_to_disk(rows)
        assert executor.memory.spill_to_disk(spilled).values is spilled.values
    assert isinstance(spilled.values.base, mmap.mmap)
    assert spilled.offsets is rows.offsets
    assert np.array_equal(spilled.values, rows.values)


def test_cluster_trains_identical_model_after_worker_is_killed(cluster, train_to_bytes):
    def kill_worker(stage, done, _):
        if stage == "Aligning words" and done == 1:
            cluster.workers[0].kill()

    cluster_bytes = train_to_bytes(scheduler=cluster.address, progress=kill_worker)
    assert cluster_bytes == train_to_bytes(threads=1)
    assert cluster.workers[0].poll() is not None


def test_cluster_alignment_and_translation_equal_local(cluster, model_file):
    cluster_options = {"scheduler": cluster.address}
    links = tarjuma.align_words(CORPUS, "en", "pa", **cluster_options)
    assert links == tarjuma.align_words(CORPUS, "en", "pa")
    translations = tarjuma.translate(LINES[:99], model_file, beam=5, **cluster_options)
    assert translations == tarjuma.translate(LINES[:99], model_file, beam=5)


@pytest.mark.parametrize("nbest", [None, 2])
def test_multiprocess_file_translation_equals_threaded(
    model_file, tmp_path, monkeypatch, caplog, nbest
):
    path = tmp_path / "text"
    path.write_bytes("\r\n".join([*LINES[:150], "", "ਦਫ਼ਤਰ", "  Yes"]).encode())

    def run_translation():
        output_options = {"nbest": nbest, "explain": False, "as_json": False, "progress": None}
        return "".join(translation.translate_file(path, model_file, threads=2, **output_options))

    expected = run_translation()
    monkeypatch.setattr(translation, "_MULTIPROCESS_THRESHOLD_BYTES", 0)
    assert run_translation() == expected
    assert caplog.text.count("may come back") == caplog.text.count("Line 152 may come back") == 2


def test_multiprocess_explanations_equal_threaded(model_file, monkeypatch):
    expected = tarjuma.translate(LINES[:150], model_file, explain=True, threads=2)
    monkeypatch.setattr(translation, "_MULTIPROCESS_THRESHOLD_BYTES", 0)
    assert tarjuma.translate(LINES[:150], model_file, explain=True, threads=2) == expected


def test_multiprocess_translation_accepts_iterator_options(model_file, monkeypatch):
    def run_translation():
        glossary = zip(["office", "ब" * 90], ["ਪੁਸਤਕਘਰ", "x"], strict=True)
        options = {"glossary": glossary, "without": iter(["lexicon"]), "threads": 2}
        return tarjuma.translate(["The office opens.", "A zebra."] * 300, model_file, **options)

    expected = run_translation()
    assert "ਪੁਸਤਕਘਰ" in expected[0]
    monkeypatch.setattr(translation, "_MULTIPROCESS_THRESHOLD_BYTES", 0)
    assert run_translation() == expected


def test_daemon_process_runs_tasks_locally(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with open_executor(2) as executor:
        assert list(executor.map_processes(str, range(9), local_function=abs)) == list(range(9))


def test_worker_rejects_mismatched_model_fingerprint(model_file):
    with pytest.raises(TarjumaError, match="same model"):
        multiprocess._WorkerJob(
            b"", os.getpid(), model_file, {}, pickle.dumps({}), "another"
        ).run_task(print, None)


@pytest.mark.parametrize("size", ["", "4", "0G", "-1G", "lots"])
def test_invalid_memory_size_is_rejected(size):
    with pytest.raises(TarjumaError, match="such as 500M"):
        Executor(memory=size)


def test_corpus_over_token_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(data_loading, "_MAX_TOKENS", 99)
    with pytest.raises(TarjumaError, match="English text has over 99 tokens"):
        tarjuma.train(CORPUS, "en", "pa")


def test_spill_failure_raises_error_that_names_tmpdir(monkeypatch, tmp_path):
    monkeypatch.setattr(spill.tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(TarjumaError, match="TMPDIR"):
        tarjuma.train(CORPUS, "en", "pa", memory="1K")
