"""Tests of the builtin models, which need no corpus, on model-written examples."""

import shlex

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.builtin import list_directions
from tarjuma.linguistics.language_id import MIN_CONFIDENCE
from tarjuma.linguistics.pretrained_lm import is_lm_training_text
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language

PARALLEL_SENTENCE = {
    "ur": "بچے کتابیں پڑھ رہے ہیں۔",
    "hi": "बच्चे किताबें पढ़ रहे हैं।",
    "pa": "ਬੱਚੇ ਕਿਤਾਬਾਂ ਪੜ੍ਹ ਰਹੇ ਹਨ।",
    "pnb": "بچے کتاباں پڑھ رہے ہن۔",
}


@pytest.mark.parametrize(("source", "target"), list_directions())
def test_builtin_direction_translates(source, target):
    assert (
        tarjuma.translate(PARALLEL_SENTENCE[source], source=source, target=target)
        == PARALLEL_SENTENCE[target]
    )


def test_names_are_transliterated_and_protected_text_is_copied():
    text = 'गुरप्रीत ने "OPEC" की 25 रिपोर्टें www.example.org पर भेजीं।'
    output = tarjuma.translate(text, source="hi", target="pa")
    assert all(fragment in output for fragment in ("ਗੁਰਪ੍ਰੀਤ", '"OPEC"', "25", "www.example.org"))


def test_omitted_spaces_are_restored():
    translator = tarjuma.load(source="ur", target="hi")
    assert translator.translate("وہ گھرپرہے اورکام کررہا ہے") == translator.translate(
        "وہ گھر پر ہے اور کام کر رہا ہے"
    )


def test_builtin_model_can_be_saved_and_evaluated(tmp_path):
    translator, lines = (
        tarjuma.load(source="ur", target="pa"),
        read_lines(EXAMPLE_DIRECTORY / "dev.ur"),
    )
    translator.save(tmp_path / "model")
    assert tarjuma.translate(lines, tmp_path / "model") == translator.translate(lines)
    result = tarjuma.evaluate(
        EXAMPLE_DIRECTORY / "dev", source="ur", target="pa", metrics=["chrF++"]
    )
    assert result.scores["chrF++"] > 60


def test_error_for_unsupported_direction_has_a_valid_train_command(tmp_path, monkeypatch):
    with pytest.raises(tarjuma.TarjumaError) as error:
        tarjuma.translate("The office is closed.", target="Punjabi")
    command = shlex.split(str(error.value).split("`")[1])[1:]
    monkeypatch.chdir(tmp_path)
    command[command.index("CORPUS")] = str(EXAMPLE_DIRECTORY / "train")
    assert CliRunner().invoke(app, command).exit_code == 0
    assert tarjuma.load("en-pa.tarjuma").target == "pa"


@pytest.mark.parametrize("code", ["en", "hi", "ur", "pa", "bn"])
def test_language_is_detected_from_one_line(code):
    for line in read_lines(EXAMPLE_DIRECTORY / f"test.{code}"):
        detection = tarjuma.detect(line)
        assert detection.language == code and detection.confidence >= MIN_CONFIDENCE, line


def test_frequent_words_distinguish_shahmukhi_from_urdu():
    assert tarjuma.translate("اوہ اج دفتر نوں گیا اے۔", target="pa").startswith("ਉਹ ਅੱਜ")
    assert tarjuma.translate("ਲੱਗਦੇ ਆਉਂਦੇ", source="pa", target="pnb") == "لگدے آؤندے"
    assert tarjuma.translate(PARALLEL_SENTENCE["ur"], target="pa") == PARALLEL_SENTENCE["pa"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("दफ़्तर बंद دفتر بند", "mixes the"),
        ("Привет всем", "are ambiguous"),
        (PARALLEL_SENTENCE["pa"], "already"),
    ],
)
def test_undetectable_source_language_is_an_error(text, message):
    with pytest.raises(tarjuma.TarjumaError, match=f"{message}.*`source`"):
        tarjuma.translate(text, target="pa")


def test_text_without_words_needs_no_language():
    assert tarjuma.translate(["", "12:30"], target="pa") == ["", "12:30"]
    assert tarjuma.detect("12:30") == ("", 0.0)


def test_load_rejects_a_mismatched_language(model_file):
    with pytest.raises(tarjuma.TarjumaError, match="is for en to pa"):
        tarjuma.load(model_file, source="ur")


def test_training_text_of_the_builtin_lm_is_recognized(shared):
    directory = shared / "data/parallel/mann-ki-baat/ur-pa"
    train_lines, dev_lines = (
        read_lines(directory / f"{name}.pa")[:200] for name in ("train", "dev")
    )
    assert is_lm_training_text(get_language("pa"), train_lines) and not is_lm_training_text(
        get_language("pa"), dev_lines
    )
