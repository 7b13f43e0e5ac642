"""Files saved in formats 1 to 3, from the first lines of the example corpus, keep working."""

import gzip
from pathlib import Path

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.storage import model_file
from tarjuma.translation.memory.embedded import read_embedded_corrections


def unpack_fixture(name, directory, format_version=1):
    """Decompress the fixture `name` into `directory`. Fixtures must never be regenerated."""
    for compressed_path in Path(__file__).parent.glob(f"format{format_version}/{name}.*"):
        (directory / compressed_path.stem).write_bytes(
            gzip.decompress(compressed_path.read_bytes())
        )
    assert model_file.read_arrays(directory / name)[0]["format"] == format_version
    return directory / name


@pytest.mark.parametrize("preset", ["default", "plain"])
def test_a_translator_opens_and_saves_again(preset, tmp_path):
    source, target = (read_lines(EXAMPLE_DIRECTORY / f"train.{code}")[0] for code in ("en", "pa"))
    translator = tarjuma.load(unpack_fixture(preset, tmp_path))
    assert translator.translate(source) == target
    assert translator.translate("Lahore").isascii() == (preset == "plain")
    translator.save(tmp_path / "resaved")
    assert tarjuma.load(tmp_path / "resaved").translate(source) == target


@pytest.mark.parametrize("preset", ["default", "plain"])
def test_a_translator_still_aligns_and_learns(preset, tmp_path):
    pair = tuple(read_lines(EXAMPLE_DIRECTORY / f"train.{code}")[0] for code in ("en", "pa"))
    path = unpack_fixture(preset, tmp_path)
    assert len(tarjuma.align_words([pair], model=path)[0]) > 1
    tarjuma.load(path).learn("The kettle", "ਕੇਤਲੀ")
    assert "ਕੇਤਲੀ" in tarjuma.translate("kettle", path)


def test_format_2_keeps_its_embedded_and_database_corrections(tmp_path):
    """The database has no checksums. It removes one embedded correction and adds another."""
    source, target = (read_lines(EXAMPLE_DIRECTORY / f"train.{code}")[0] for code in ("en", "pa"))
    path = unpack_fixture("default", tmp_path, 2)
    old_pairs = [("The kettle", "ਕੇਤਲੀ"), ("Good morning.", "ਸ਼ੁਭ ਸਵੇਰ।")]
    loaded_translator = tarjuma.load(path)
    assert loaded_translator.corrections() == old_pairs
    assert loaded_translator.translate([source, "kettle"]) == [target, "ਕੇਤਲੀ"]
    tarjuma.load(path).learn("cup", "ਕੱਪ")
    assert (
        loaded_translator.corrections()
        == tarjuma.corrections_list(path)
        == [*old_pairs, ("cup", "ਕੱਪ")]
    )


def test_removing_a_format_2_correction_erases_it_from_the_model(tmp_path):
    path = unpack_fixture("default", tmp_path, 2)
    embedded = tuple(read_embedded_corrections(path)[1])
    assert embedded and tarjuma.corrections_remove(model=path, all=True) == 2
    assert tuple(read_embedded_corrections(path)[1]) == ()
    assert tarjuma.corrections_list(path) == []


@pytest.mark.parametrize("format_version", [1, 2, 3])
def test_saving_again_and_erasing_corrections_change_no_model_array(format_version, tmp_path):
    def read_model_arrays(path):
        arrays = model_file.read_arrays(path, mapped=False)[1].arrays
        return {name: array.tobytes() for name, array in arrays.items() if name != "corrections"}

    path = unpack_fixture("default", tmp_path, format_version)
    expected = read_model_arrays(path)
    tarjuma.load(path).save(tmp_path / "resaved")
    assert expected.items() <= read_model_arrays(tmp_path / "resaved").items()
    tarjuma.corrections_remove(model=path, all=True)
    assert read_model_arrays(path) == expected


def test_format_3_translates_and_aligns_and_has_a_language_model(tmp_path):
    source, target = (read_lines(EXAMPLE_DIRECTORY / f"train.{code}")[0] for code in ("en", "pa"))
    path = unpack_fixture("default", tmp_path, 3)
    assert tarjuma.translate([source, "kettle"], path) == [target, "ਕੇਤਲੀ"]
    assert len(tarjuma.align_words([(source, target)], model=path)[0]) > 1
    assert tarjuma.lm_load(path).ngrams.order == 5


def test_a_transliterator_opens(tmp_path):
    assert tarjuma.transliterate("kamal", model=unpack_fixture("transliterator", tmp_path)) == "कमल"
