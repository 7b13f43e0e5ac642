"""Overwriting a model file corrupts no run, and other kinds of model cannot replace it."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import tarjuma
from tarjuma.api.output_formats import OutputFormat
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.translation.chunks import InputChunk
from tarjuma.translation.multiprocess import translate_in_processes

TRUNCATE_AND_TRANSLATE = """
import sys, tarjuma
translator = tarjuma.load(sys.argv[1], mapped=True)
open(sys.argv[1], "wb").close()
print(ascii(translator.translate("The office is closed.")))
"""


def test_a_model_loaded_with_mapped_survives_truncation(model_file, tmp_path):
    command = [sys.executable, "-c", TRUNCATE_AND_TRANSLATE, shutil.copy(model_file, tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    expected = ascii(tarjuma.translate("The office is closed.", model_file))
    assert (result.returncode, result.stdout.strip()) == (0, expected)


def test_a_worker_rejects_a_model_that_differs_only_in_its_tables(model_file, tmp_path):
    path = shutil.copy(model_file, tmp_path / "model")
    translator = tarjuma.load(path)
    table = translator.engine.model.table
    other_model = replace(
        translator.engine.model, table=replace(table, features=table.features / 2)
    )
    tarjuma.Translator(PhraseBasedEngine(other_model)).save(tmp_path / "other")
    shutil.copyfile(tmp_path / "other", path)
    assert tarjuma.info(path) == translator.info()
    chunks = [InputChunk(0, ["tea"])] * 4
    with open_executor(2) as executor, pytest.raises(tarjuma.TarjumaError, match="changed during"):
        list(
            translate_in_processes(
                OutputFormat().translate_chunk, chunks, translator, path, executor, {}
            )
        )


def save_aligner(path):
    tarjuma.align_words(EXAMPLE_DIRECTORY / "test", "en", "pa", builtin=False, save=path)


def save_language_model(path):
    tarjuma.lm_train(EXAMPLE_DIRECTORY / "test.en", order=2).save(path)


def save_tagger(path):
    corpus_path = path.parent.with_name("tagged")
    corpus_path.write_text("the/DT tea/NN is/VB hot/JJ\n" * 5, "utf-8")
    tarjuma.train_tagger(corpus_path, "en", rounds=1).save(path)


def save_transliterator(path):
    pairs = [("kamal", "कमल"), ("kalam", "कलम"), ("namak", "नमक")]
    tarjuma.train_transliterator(pairs, "en", "hi", builtin=False).save(path)


@pytest.mark.parametrize(
    "save_model", [save_aligner, save_language_model, save_tagger, save_transliterator]
)
def test_another_kind_of_model_cannot_replace_a_translation_model(model_file, tmp_path, save_model):
    (directory := tmp_path / "models").mkdir()
    path = directory / "model"
    for _ in range(2):  # it does replace a model of its own kind
        save_model(path)
    translator = tarjuma.Translator(tarjuma.load(model_file).engine)
    translator.learn("The kettle", "ਕੇਤਲੀ")
    path.unlink()
    translator.save(path)
    expected = path.read_bytes()
    with pytest.raises(tarjuma.TarjumaError, match="is a tarjuma model for translation"):
        save_model(path)
    assert path.read_bytes() == expected
    assert list(directory.iterdir()) == [path]
    assert tarjuma.corrections_list(path) == [("The kettle", "ਕੇਤਲੀ")]
