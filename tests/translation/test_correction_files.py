"""Corrections are erased when removed, and survive the replacement or the move of a model."""

import os
import shutil

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.base import Correction
from tarjuma.runtime.errors import TarjumaError
from tarjuma.translation.memory import sidecar
from tarjuma.translation.memory.model_locations import identify_model
from tarjuma.translation.memory.store import CorrectionStore, compute_source_key, get_store_path

PRIVATE_PAIR = ("Zorawar owes money.", "ਜ਼ੋਰਾਵਰ ਕਰਜ਼ਾਈ ਹੈ।")
OTHER_PAIR = ("The kettle", "ਕੇਤਲੀ")


@pytest.fixture
def model_path(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("TARJUMA_DATA", str(tmp_path / "data"))
    return shutil.copy(model_file, tmp_path / "m.tarjuma")


def embed_corrections(model_path, pairs):
    engine = tarjuma.load(model_path).engine
    tarjuma.Translator(engine, corrections=[Correction(*pair) for pair in pairs]).save(model_path)


def find_files_with_text(directory, texts):
    contents = {path.name: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
    return [name for name, data in contents.items() if any(text.encode() in data for text in texts)]


def train_model(output, target="pa"):
    corpus = EXAMPLE_DIRECTORY / "test"
    return tarjuma.train(corpus, "en", target, preset="plain", tune=False, output=output)


@pytest.mark.parametrize("is_superseded", [False, True])
def test_removal_erases_an_embedded_correction(model_path, tmp_path, is_superseded):
    embed_corrections(model_path, [PRIVATE_PAIR, OTHER_PAIR])
    loaded_translator = tarjuma.load(model_path)
    if is_superseded:
        loaded_translator.learn(PRIVATE_PAIR[0], "ਹੋਰ")
    assert find_files_with_text(tmp_path, PRIVATE_PAIR[1:]) == ["m.tarjuma"]
    assert tarjuma.corrections_remove(PRIVATE_PAIR[0], model_path) == 1
    loaded_translator.save(tmp_path / "saved")
    assert find_files_with_text(tmp_path, PRIVATE_PAIR) == []
    copy = shutil.copy(model_path, tmp_path / "copy")
    assert loaded_translator.corrections() == tarjuma.corrections_list(copy) == [OTHER_PAIR]


@pytest.mark.parametrize("selection", [{"text": PRIVATE_PAIR[0]}, {"all": True}])
def test_removal_erases_embedded_text_behind_a_tombstone(model_path, model_file, selection):
    embed_corrections(model_path, [PRIVATE_PAIR])
    CorrectionStore(get_store_path(model_path, ""), "en-pa").write(
        {compute_source_key(PRIVATE_PAIR[0]): None}
    )
    tarjuma.corrections_remove(model=model_path, **selection)
    assert model_path.read_bytes() == model_file.read_bytes()


def test_a_failed_removal_writes_no_tombstone(model_path, monkeypatch):
    def fail_to_write(*_):
        raise TarjumaError("Cannot write")

    embed_corrections(model_path, [PRIVATE_PAIR])
    monkeypatch.setattr(sidecar, "write_embedded_corrections", fail_to_write)
    with pytest.raises(TarjumaError, match="Cannot write"):
        tarjuma.corrections_remove(PRIVATE_PAIR[0], model_path)
    assert tarjuma.corrections_list(model_path) == [PRIVATE_PAIR]


def test_removal_leaves_no_text_in_unused_database_pages(model_path, tmp_path):
    translator = tarjuma.load(model_path)
    pairs = [(f"Secret{index:04} {'word ' * (index * 7 % 90)}end", "ਭੇਤ") for index in range(600)]
    translator.learn(pairs)
    for divisor in (2, 3, 5, 7):
        removed = [source for source, _ in pairs[::divisor]]
        translator.forget(removed)
        assert find_files_with_text(tmp_path, [source[:10] for source in removed]) == []
    assert find_files_with_text(tmp_path, ["Secret0001"]) == ["m.tarjuma.corrections.sqlite"]


@pytest.mark.parametrize("writer", ["train", "save", "pivot"])
def test_a_new_model_keeps_the_corrections_at_its_path(model_path, trained, tmp_path, writer):
    embed_corrections(model_path, [PRIVATE_PAIR])
    tarjuma.learn([OTHER_PAIR], model_path)
    if writer == "train":
        assert train_model(model_path).corrections() == [PRIVATE_PAIR, OTHER_PAIR]
    elif writer == "save":
        tarjuma.Translator(trained("en", "pa").engine).save(model_path)
    else:
        tarjuma.pivot(train_model(None, "hi"), trained("hi", "pa")).save(model_path)
    assert tarjuma.corrections_list(model_path) == [PRIVATE_PAIR, OTHER_PAIR]
    assert tarjuma.corrections_list(shutil.copy(model_path, tmp_path / "copy")) == [PRIVATE_PAIR]


def test_retraining_a_corrupt_model_keeps_its_corrections(model_path):
    embed_corrections(model_path, [PRIVATE_PAIR])
    model_path.write_bytes(model_path.read_bytes()[:-1])
    assert train_model(model_path).corrections() == [PRIVATE_PAIR]


def test_corrections_of_another_language_pair_move_to_the_database(model_path, tmp_path, caplog):
    embed_corrections(model_path, [PRIVATE_PAIR])
    assert train_model(model_path, "hi").corrections() == []
    assert "held a model for en-pa" in caplog.text
    assert find_files_with_text(tmp_path, PRIVATE_PAIR) == ["m.tarjuma.corrections.sqlite"]
    assert train_model(model_path).corrections() == [PRIVATE_PAIR]


@pytest.mark.parametrize("new_name", ["renamed", "other/m.tarjuma"])
def test_corrections_follow_a_moved_model_but_not_a_copy(model_path, tmp_path, new_name):
    (tmp_path / "other").mkdir()
    loaded_translator = tarjuma.load(model_path)
    loaded_translator.learn([PRIVATE_PAIR])
    copy = shutil.copy2(model_path, tmp_path / "copy")
    model_path.touch()
    new_path = model_path.rename(tmp_path / "unopened").rename(tmp_path / new_name)
    assert tarjuma.corrections_list(copy) == []
    assert tarjuma.corrections_list(new_path) == loaded_translator.corrections() == [PRIVATE_PAIR]
    loaded_translator.learn([OTHER_PAIR])
    assert list(tmp_path.rglob("*.sqlite")) == [get_store_path(new_path, "")]
    assert tarjuma.corrections_list(new_path) == [PRIVATE_PAIR, OTHER_PAIR]
    tarjuma.corrections_remove(PRIVATE_PAIR[0], new_path)
    assert find_files_with_text(tmp_path, PRIVATE_PAIR) == []


def test_a_move_between_file_systems_is_detected_by_the_modification_time(model_path):
    location = identify_model(model_path)
    moved = location._replace(device=location.device + 1, inode=7)
    assert location.is_same_file(moved._replace(mtime_ns=location.mtime_ns // 10**9 * 10**9))
    assert not location.is_same_file(moved._replace(mtime_ns=location.mtime_ns + 10**10))
    assert not location.is_same_file(moved._replace(checksum="other"))


def test_a_move_over_another_model_merges_the_corrections(model_path, tmp_path):
    other_path = shutil.copy(model_path, tmp_path / "other")
    tarjuma.learn([OTHER_PAIR], other_path)
    tarjuma.learn([PRIVATE_PAIR, (OTHER_PAIR[0], "ਹੋਰ")], model_path)
    tarjuma.corrections_remove(OTHER_PAIR[0], model_path)
    assert tarjuma.corrections_list(model_path.replace(other_path)) == [OTHER_PAIR, PRIVATE_PAIR]


def test_a_backup_and_the_retrained_model_both_have_the_corrections(model_path, tmp_path):
    tarjuma.learn([PRIVATE_PAIR], model_path)
    backup = model_path.rename(tmp_path / "backup")
    train_model(model_path)
    assert (
        tarjuma.corrections_list(backup) == tarjuma.corrections_list(model_path) == [PRIVATE_PAIR]
    )
    tarjuma.corrections_remove(PRIVATE_PAIR[0], backup)
    assert (tarjuma.corrections_list(backup), tarjuma.info(model_path)["corrections"]) == ([], 1)


def test_a_model_and_its_database_may_be_moved_together(model_path, tmp_path):
    tarjuma.learn([PRIVATE_PAIR], model_path)
    get_store_path(model_path, "").rename(get_store_path(tmp_path / "new", ""))
    assert tarjuma.corrections_list(model_path.rename(tmp_path / "new")) == [PRIVATE_PAIR]


def test_an_unregistered_database_follows_a_move_after_one_load(model_path, tmp_path):
    CorrectionStore(get_store_path(model_path, ""), "en-pa").write(
        {compute_source_key(PRIVATE_PAIR[0]): PRIVATE_PAIR}
    )
    tarjuma.load(model_path)
    assert tarjuma.corrections_list(model_path.rename(tmp_path / "new")) == [PRIVATE_PAIR]


def test_a_model_moved_to_an_overlong_name_uses_its_old_database(model_path, tmp_path):
    tarjuma.learn([PRIVATE_PAIR], model_path)
    new_path = model_path.rename(tmp_path / ("n" * 250))
    tarjuma.learn([OTHER_PAIR], new_path)
    assert tarjuma.corrections_list(new_path) == [PRIVATE_PAIR, OTHER_PAIR]


def test_an_unusable_data_directory_does_not_stop_learning(model_path, monkeypatch):
    monkeypatch.setenv("TARJUMA_DATA", os.fspath(model_path / "data"))
    tarjuma.learn([PRIVATE_PAIR], model_path)
    assert tarjuma.corrections_list(model_path) == [PRIVATE_PAIR]


def test_translating_a_directory_does_not_replace_another_model(model_path, model_file, tmp_path):
    source_directory, output_directory = tmp_path / "source", tmp_path / "output"
    source_directory.mkdir()
    (source_directory / "notice.txt").write_text("The tea is hot.")
    shutil.copy(model_file, source_directory / "copied.tarjuma")
    for _ in range(2):  # an identical copy is replaceable
        tarjuma.translate_document(source_directory, model_path, output=output_directory)
    embed_corrections(output_directory / "copied.tarjuma", [PRIVATE_PAIR])
    with pytest.raises(TarjumaError, match="would destroy it"):
        tarjuma.translate_document(source_directory, model_path, output=output_directory)
    assert tarjuma.corrections_list(output_directory / "copied.tarjuma") == [PRIVATE_PAIR]
