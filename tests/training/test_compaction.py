"""Compact models of the example corpus, with the pruning of a large corpus where it is forced."""

import numpy as np
import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.serialization import serialize_model
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.files import read_lines
from tarjuma.smt.lm import kneser_ney
from tarjuma.smt.lm.counting import CountCutoff
from tarjuma.smt.phrases import counting

SOURCES, TARGETS = (read_lines(EXAMPLE_DIRECTORY / f"train.{code}") for code in ("en", "pa"))
PAIRS = list(zip(SOURCES, TARGETS, strict=True))
DEV_SOURCES = read_lines(EXAMPLE_DIRECTORY / "dev.en")
TERM = ("quarterly ledger audit report", "ਤਿਮਾਹੀ ਵਹੀ ਪੜਤਾਲ ਰਿਪੋਰਟ")


def train_untuned(**options):
    return tarjuma.train([*PAIRS, TERM], "en", "pa", tune=False, builtin=False, **options)


@pytest.fixture(scope="module")
def exact():
    return train_untuned(without="compaction")


@pytest.fixture(scope="module")
def pruned():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "COMPACT_SINGLETON_LENGTH_BY_CORPUS_SIZE", {0: 1})
        patch.setattr(counting, "_FREQUENT_PHRASE_COUNT", 2)
        patch.setattr(kneser_ney, "COMPACT_CUTOFF_BY_CORPUS_SIZE", {0: CountCutoff(2, 3)})
        return train_untuned()


def get_translatable_words(model):
    offsets = np.arange(len(model.source_vocabulary) + 1)
    nodes = model.table.find_nodes(Ragged(offsets[:-1], offsets))
    return np.flatnonzero(np.diff(model.table.entry_offsets)[nodes]).tolist()


def count_ngrams(model):
    return np.count_nonzero(model.language_model.transitions["key"])


def test_small_corpus_keeps_its_phrases_ngrams_and_sentences(exact, tmp_path):
    compact = train_untuned()
    models = compact.engine.model, exact.engine.model
    assert np.array_equal(*(model.table.source_keys for model in models))
    assert count_ngrams(models[0]) == count_ngrams(models[1])
    match_counts = [
        sum(map(str.__eq__, translator.translate(SOURCES), TARGETS, strict=True))
        for translator in (compact, exact)
    ]
    assert match_counts[0] >= 0.99 * match_counts[1] > 0
    compact.save(tmp_path / "compact")
    exact.save(tmp_path / "exact")
    assert (tmp_path / "compact").stat().st_size < (tmp_path / "exact").stat().st_size / 8


def test_pruning_keeps_every_word_and_whole_line(exact, pruned):
    models = pruned.engine.model, exact.engine.model
    assert len(models[0].table) < len(models[1].table) / 2
    assert count_ngrams(models[0]) < count_ngrams(models[1])
    assert get_translatable_words(models[0]) == get_translatable_words(models[1])
    assert pruned.translate(TERM[0]) == TERM[1]


def test_saving_and_loading_change_no_value(pruned, tmp_path):
    pruned.save(tmp_path / "model")
    loaded = tarjuma.load(tmp_path / "model")
    expected, actual = (serialize_model(translator.engine.model) for translator in (pruned, loaded))
    assert expected.keys() == actual.keys()
    assert all(actual[name].tobytes() == array.tobytes() for name, array in expected.items())
    assert loaded.translate(DEV_SOURCES) == pruned.translate(DEV_SOURCES)


def test_erasing_a_correction_keeps_the_file_compressed(pruned, tmp_path):
    pruned.save(tmp_path / "original")
    translator = tarjuma.load(tmp_path / "original")
    translator.learn("The kettle", "ਕੇਤਲੀ")
    translator.save(tmp_path / "model")
    assert "ਕੇਤਲੀ" in tarjuma.translate("kettle", tmp_path / "model")
    assert tarjuma.corrections_remove(model=tmp_path / "model", all=True) == 1
    assert (tmp_path / "model").stat().st_size == (tmp_path / "original").stat().st_size


def test_pruned_model_survives_export_and_import(pruned, tmp_path):
    tarjuma.export_moses(pruned, tmp_path)
    imported = tarjuma.import_moses(tmp_path / "moses.ini", "en", "pa", builtin=False)
    assert imported.translate(TERM[0]) == TERM[1]


@pytest.mark.parametrize("preset", ["plain", "extended", "word"])
def test_baseline_presets_are_not_compact(preset):
    engine = train_untuned(preset=preset).engine
    assert "compression" not in engine.describe()
    assert (engine.model.language_model.unigrams["log_probability"] * 256 % 1).any()
