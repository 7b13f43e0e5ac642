import random

import numpy as np
import pytest
import safetensors.numpy

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.preordering import btg_parser
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.storage.model_file import read_arrays, write_arrays
from tarjuma.smt.decoder import beam_search, option_scoring
from tarjuma.smt.lm import model

LINES = read_lines(EXAMPLE_DIRECTORY / "dev.en")


def test_save_and_load_round_trip(trained, model_file, tmp_path):
    loaded = tarjuma.load(model_file)
    assert loaded.explain(LINES) == trained("en", "pa").explain(LINES)
    assert loaded.info() == tarjuma.info(model_file) == trained("en", "pa").info()
    loaded.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == model_file.read_bytes()


def test_trained_and_loaded_models_share_compiled_kernels(trained, model_file):
    trained("en", "pa").nbest(LINES, 3)
    tarjuma.load(model_file).translate(LINES[0])
    for kernel in (
        beam_search.decode_sentences,
        option_scoring.score_and_sort_options,
        model._score_rows,
        btg_parser._reorder_sentences,
    ):
        assert len(kernel.signatures) == 1


def test_model_bytes_are_independent_of_thread_count(tmp_path):
    pairs = list(
        zip(
            *(read_lines(EXAMPLE_DIRECTORY / f"train.{code}") for code in ("en", "ur")), strict=True
        )
    )
    rng = random.Random(0)
    long_pairs = [
        tuple(map(" ".join, zip(*rng.sample(pairs, 5), strict=True))) for _ in range(1000)
    ]
    for threads in (1, 3):
        tarjuma.train(long_pairs, "en", "ur", threads=threads).save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@pytest.fixture(scope="module")
def exact_model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "exact"
    tarjuma.train(
        EXAMPLE_DIRECTORY / "train", "en", "pa", output=path, tune=False, without="compaction"
    )
    return path


def test_safetensors_reads_the_file(model_file, exact_model_file):
    assert "table.counts.zst" in safetensors.numpy.load_file(model_file)
    actual = safetensors.numpy.load_file(exact_model_file)
    expected = read_arrays(exact_model_file)[1].arrays
    assert {"aligner.translation", "table.counts"} < set(actual) == set(expected)
    assert all(np.array_equal(actual[name], expected[name]) for name in expected)


def test_corrupt_file_is_rejected_with_a_message(model_file, tmp_path):
    original, rng = model_file.read_bytes(), random.Random(0)
    corrupt_contents = [
        b"",
        b"plain text\n",
        original[:100],
        original[:-1],
        original.replace(b'\\"words\\": ', b'\\"words\\":-'),
    ]
    for offset in [*rng.sample(range(len(original)), 40), *rng.sample(range(3000), 60)]:
        corrupt_contents.append(
            original[:offset] + bytes([original[offset] ^ 0x11]) + original[offset + 1 :]
        )
    for index, content in enumerate(corrupt_contents):
        (tmp_path / str(index)).write_bytes(content)
        with pytest.raises(tarjuma.TarjumaError, match="damaged or is not a tarjuma model"):
            tarjuma.load(tmp_path / str(index))


def write_modified_model(model_file, path, description=(), **changes):
    """Copy `model_file` to `path`, with `changes` applied by array name and a valid checksum."""
    old_description, store = read_arrays(model_file)
    arrays = {name: changes.get(name, np.array)(array) for name, array in store.arrays.items()}
    with path.open("wb") as stream:
        write_arrays(stream, old_description | dict(description), arrays)
    return path


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("table.words", lambda array: array + 10_000),
        ("table.ranking", lambda array: array - 1),
        ("table.word_offsets", lambda array: array[::-1]),
        ("table.entry_offsets", lambda array: array[:-1]),
        ("table.reordering", lambda array: array[:, :3]),
        ("table.links", lambda array: array.astype(np.int32)),
        ("language_model.suffix_ranks", lambda array: array + 1),
        ("language_model.child_counts", lambda array: array[::-1]),
        ("language_model.is_state", lambda array: array[::-1]),
        ("language_model.backoffs", lambda array: array + np.float32("nan")),
        ("language_model.states_up_to", lambda array: array - 1),
        ("spelling.texts", lambda array: array[:50]),
    ],
)
def test_invalid_arrays_are_rejected_before_kernels_use_them(model_file, tmp_path, name, change):
    with pytest.raises(tarjuma.TarjumaError, match="damaged"):
        tarjuma.load(write_modified_model(model_file, tmp_path / "model", **{name: change}))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("language_model.transitions", lambda array: array | 1),
        ("language_model.unigrams", lambda array: array[:-2]),
        ("language_model.states", lambda array: array | 1 << 60),
        ("language_model.states_up_to", lambda array: array - 1),
    ],
)
def test_invalid_hashed_language_model_is_rejected(exact_model_file, tmp_path, name, change):
    with pytest.raises(tarjuma.TarjumaError, match="damaged"):
        tarjuma.load(write_modified_model(exact_model_file, tmp_path / "model", **{name: change}))


def test_newer_format_version_error_suggests_an_upgrade(model_file, tmp_path):
    with pytest.raises(tarjuma.TarjumaError, match="Upgrade tarjuma"):
        tarjuma.load(write_modified_model(model_file, tmp_path / "model", {"format": 99}))
