"""Each kind of model file: truncated, with flipped bits, or inconsistent under a valid checksum.

TARJUMA_THOROUGH=1 applies every mutation to every array, instead of a seeded sample.
"""

import copy
import os
import random

import numpy as np
import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.jit import decorators
from tarjuma.runtime.storage.array_cache import load_cached_arrays
from tarjuma.runtime.storage.model_file import read_arrays, write_arrays
from tarjuma.training.settings import COMPONENT_NAMES
from tarjuma.translation.memory.store import CorrectionStore, ReadCursor, get_store_path

SAMPLE_SIZE = 10**6 if os.environ.get("TARJUMA_THOROUGH") else 30
SOURCES, TARGETS = (read_lines(EXAMPLE_DIRECTORY / f"train.{code}") for code in ("ur", "en"))
PAIRS = list(zip(SOURCES, TARGETS, strict=True))
TEXT = f"{SOURCES[0]} {SOURCES[40]} لاہورمیں 12"
WORDS = [("kamal", "कमल"), ("kalam", "कलम"), ("namak", "नमक"), ("man", "मन"), ("nal", "नल")] * 3


def save_model_with_all_components(path):
    (mono := path.with_name("mono")).write_text("The wind will be strong.\n" * 30, "utf-8")
    tarjuma.train(
        PAIRS, "ur", "en", use=COMPONENT_NAMES, mono=mono, tune=False, builtin=False
    ).save(path)
    prefixes = {name.partition(".")[0] for name in read_arrays(path)[1].arrays}
    assert {"preorderer", "class_model", "operations", "sparse", "background", "facts"} < prefixes


def save_imported_model(path):
    tarjuma.export_moses(tarjuma.train(PAIRS, "ur", "en", preset="plain", tune=False), path.parent)
    tarjuma.import_moses(path.with_name("moses.ini"), "ur", "en", output=path, builtin=False)


def save_tagger(path):
    path.with_name("tagged").write_text("the/DT tea/NN is/VB hot/JJ\n" * 5, "utf-8")
    tarjuma.train_tagger(path.with_name("tagged"), "en").save(path)


def translate_sample(path):
    return tarjuma.load(path).explain(TEXT).translation


MODEL_KINDS = {  # a function that saves a model to a path, and one that applies it
    "all components": (save_model_with_all_components, translate_sample),
    "word": (
        lambda path: tarjuma.train(PAIRS, "ur", "en", preset="word", tune=False).save(path),
        translate_sample,
    ),
    "imported": (save_imported_model, translate_sample),
    "aligner": (
        lambda path: tarjuma.align_words(PAIRS, "ur", "en", save=path, builtin=False),
        lambda path: list(tarjuma.align_words(PAIRS[:3], model=path)),
    ),
    "tagger": (save_tagger, lambda path: str(tarjuma.tag("the tea is cold", model=path))),
    "transliterator": (
        lambda path: tarjuma.train_transliterator(WORDS, "en", "hi", builtin=False).save(path),
        lambda path: tarjuma.transliterate("kaman lamak", model=path),
    ),
    "language model": (
        lambda path: tarjuma.lm_train(EXAMPLE_DIRECTORY / "train.en").save(path),
        lambda path: list(tarjuma.lm_load(path).score(TARGETS[:3])),
    ),
}


def fill_with_extreme(array, bound):
    if array.dtype.kind == "f":
        return np.full_like(array, {"min": -np.inf, "max": np.nan}[bound])
    return np.full_like(array, getattr(np.iinfo(array.dtype), bound))


def shuffle_interior(array):
    result = array.copy()
    np.random.default_rng(0).shuffle(result[1:-1])
    return result


ARRAY_MUTATIONS = {
    "absent": lambda array: None,
    "empty": lambda array: array[:0],
    "halved": lambda array: array[: len(array) // 4 * 2],
    "doubled": lambda array: np.concatenate([array, array]),
    "reshaped": lambda array: array[:, :-1] if array.ndim > 1 else array[:, None],
    "retyped": lambda array: np.zeros(array.shape, np.int8 if array.itemsize > 1 else np.int32),
    "zeros": np.zeros_like,
    "minimum": lambda array: fill_with_extreme(array, "min"),
    "maximum": lambda array: fill_with_extreme(array, "max"),
    "incremented": lambda array: array + 1,
    "shuffled": shuffle_interior,
}
HEADER_VALUES = None, "x", -1, 1e30, float("nan"), [], {}, [[]]


def iter_key_paths(value, key_path=()):
    """Yield the key paths in the header `value`, for at most 12 keys per dictionary."""
    for key in list(value)[:12] if isinstance(value, dict) else ():
        yield (*key_path, key)
        yield from iter_key_paths(value[key], (*key_path, key)) if key != "training" else ()


def iter_mutants(header, arrays):
    """Yield (label, header, arrays) with one array or one header value mutated."""
    for name, array in arrays.items():
        for label, mutate in ARRAY_MUTATIONS.items():
            mutant = {k: v for k, v in (arrays | {name: mutate(array)}).items() if v is not None}
            yield f"{name} {label}", header, mutant
    for *parent_keys, key in iter_key_paths(header):
        for value in (*HEADER_VALUES, "absent"):
            node = mutant = copy.deepcopy(header)
            for parent_key in parent_keys:
                node = node[parent_key]
            node[key] = value
            if value == "absent":
                del node[key]
            yield f"{parent_keys} {key} {value}", mutant, arrays


def write_model(path, header, arrays):
    with path.open("wb") as stream:
        write_arrays(stream, header, arrays)
    return path


@pytest.fixture(scope="module", params=MODEL_KINDS)
def saved_model(request, tmp_path_factory):
    """The path of a model of each kind, and a function that applies such a file."""
    save_model, apply_model = MODEL_KINDS[request.param]
    save_model(path := tmp_path_factory.mktemp("model") / "model")
    assert apply_model(path)
    return path, apply_model


def test_truncated_or_corrupt_file_is_rejected(saved_model, tmp_path):
    (path, apply_model), rng = saved_model, random.Random(0)
    original = path.read_bytes()
    header_size = int.from_bytes(original[:8], "little")
    sizes = 0, 7, 9, header_size, header_size + 8, len(original) - 1
    mutants = [original[:size] for size in sizes]
    mutants.append((10**5).to_bytes(8, "little") + b'{"":' + b"[" * 10**5)
    for offset in [*rng.sample(range(len(original)), 10), *rng.sample(range(header_size), 10)]:
        flipped_byte = bytes([original[offset] ^ 0x11])
        mutants.append(original[:offset] + flipped_byte + original[offset + 1 :])
    for index, content in enumerate(mutants):
        (tmp_path / str(index)).write_bytes(content)
        with pytest.raises(tarjuma.TarjumaError):
            apply_model(tmp_path / str(index))


def test_inconsistent_content_causes_no_out_of_bounds_access(saved_model, tmp_path):
    (path, apply_model), unexpected_errors, rejected_count = saved_model, [], 0
    header, stored = read_arrays(path)
    mutants = list(iter_mutants(header, stored.arrays))
    mutants = random.Random(0).sample(mutants, min(SAMPLE_SIZE, len(mutants)))
    for index, (label, *content) in enumerate(mutants):
        mutant_path = write_model(tmp_path / str(index), *content)
        try:
            apply_model(mutant_path)
        except tarjuma.TarjumaError:
            rejected_count += 1
        except Exception as error:
            unexpected_errors.append(f"{label}: {error!r:.100}")
        mutant_path.unlink()
    assert not unexpected_errors, "\n".join(unexpected_errors)
    assert rejected_count > len(mutants) / 4


@pytest.mark.parametrize(
    ("name", "mutation"),
    [
        ("table.source_keys", "shuffled"),
        ("table.ranking", "shuffled"),
        ("table.features", "maximum"),
        ("table.reordering", "minimum"),
        ("table.links", "shuffled"),
    ],
)
def test_inconsistent_phrase_table_is_rejected(model_file, tmp_path, name, mutation):
    header, stored = read_arrays(model_file)
    arrays = stored.arrays | {name: ARRAY_MUTATIONS[mutation](stored.arrays[name])}
    with pytest.raises(tarjuma.TarjumaError, match=r"damaged.*phrase table"):
        tarjuma.translate(TARGETS[0], write_model(tmp_path / "model", header, arrays))


def test_corrupt_array_cache_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setattr(decorators, "get_cache_directory", lambda: tmp_path)

    def sum_cached_array():
        return load_cached_arrays(
            "n", [], lambda: {"n": np.arange(3)}, lambda s: s.get_array("n", np.int64).sum()
        )

    assert sum_cached_array() == 3
    (path,) = tmp_path.iterdir()
    original = path.read_bytes()
    for content in (b"", original[:-1], original[:-1] + b"x", original.replace(b"I64", b"I65")):
        path.write_bytes(content)
        assert sum_cached_array() == 3 and path.read_bytes() == original


def test_corrupt_correction_store_is_rejected_or_read_unchanged(model_file, tmp_path):
    (path := tmp_path / "model").write_bytes(model_file.read_bytes())
    tarjuma.learn([("The tea is hot.", "ਚਾਹ ਤੱਤੀ ਹੈ।"), ("tea", "ਚਾਹ"), ("cup", "ਕੱਪ")], path)
    tarjuma.corrections_remove("cup", path)
    store, rng = CorrectionStore(get_store_path(path, ""), "en-pa"), random.Random(0)
    original, expected = store.path.read_bytes(), store.read(ReadCursor())[0]
    mutants = [original[:size] for size in range(1000, len(original), 1000)]
    for offset in (offset for offset, byte in enumerate(original) if byte):
        for byte in (0, original[offset] - 1, original[offset] ^ 1 << rng.randrange(8)):
            mutants.append(original[:offset] + bytes([byte]) + original[offset + 1 :])
    rejected_count = 0
    for content in rng.sample(mutants, min(len(mutants), 20 * SAMPLE_SIZE)):
        store.path.write_bytes(content)
        try:
            assert store.read(ReadCursor())[0] == expected
        except tarjuma.TarjumaError:
            rejected_count += 1
    assert rejected_count > 300


def test_loaded_model_is_unaffected_by_truncation_of_its_file(model_file, tmp_path):
    (path := tmp_path / "model").write_bytes(model_file.read_bytes())
    translator = tarjuma.load(path)
    path.write_bytes(b"")
    assert translator.translate(TARGETS[:9]) == tarjuma.translate(TARGETS[:9], model_file)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\n\\data\\\nngram 1=3\n", "ARPA"), (b"# a\n[feature]\n", "import moses"), (b"a", "not a")],
)
def test_error_names_the_format_of_a_non_model_file(content, message, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(tarjuma.TarjumaError, match=message):
        tarjuma.info(tmp_path / "file")
