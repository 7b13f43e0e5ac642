"""Learning, matching, exporting and removing corrections."""

import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.translation.memory import translation_memory
from tarjuma.translation.memory.embedded import read_embedded_corrections

SOURCE, TARGET = "The granary is closed today.", "ਗੋਦਾਮ ਅੱਜ  ਬੰਦ ਹੈ !"


@pytest.fixture
def model_path(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("TARJUMA_DATA", str(tmp_path / "data"))
    return shutil.copy(model_file, tmp_path / "m.tarjuma")


def read_example_pairs(split, *codes):
    sides = (
        (EXAMPLE_DIRECTORY / f"{split}.{code}").read_text("utf-8").splitlines() for code in codes
    )
    return list(zip(*sides, strict=True))


def test_a_correction_matches_exactly_and_generalizes_to_its_words(model_path):
    translator, other_translator = tarjuma.load(model_path), tarjuma.load(model_path)
    assert "ਗੋਦਾਮ" not in other_translator.translate("The granary is big.")
    assert translator.learn(SOURCE, TARGET) == 1
    for instance in (translator, other_translator, tarjuma.load(model_path)):
        assert instance.translate(f"  {SOURCE}\r\n\n") == f"  {TARGET}\r\n\n"
        assert instance.translate(f"It is late. {SOURCE.replace(' ', '  ')}").endswith(f" {TARGET}")
        spans = instance.explain("The granary is big.").spans
        assert "learned" in [span.origin for span in spans if "ਗੋਦਾਮ" in span.target]
    explanation = translator.explain(SOURCE)
    assert [span.origin for span in explanation.spans] == ["correction"]
    links = explanation.spans[0].links
    word_pairs = [
        (SOURCE[slice(*link.source_range)], TARGET[slice(*link.target_range)]) for link in links
    ]
    assert ("granary", "ਗੋਦਾਮ") in word_pairs
    assert [candidate.text for candidate in translator.nbest(SOURCE, 3)] == [TARGET]


def test_an_unaligned_word_of_a_correction_is_not_deleted():
    translator = tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "pa", preset="plain", tune=False)
    translator.learn("The mango is here.", "ਅੰਬ ਇੱਥੇ ਹੈ।")
    words = translator.translate("The price of the mango is 5 rupees.").split()
    assert {"mango", "ਅੰਬ"} & {*words}


def test_corrections_support_tags_multiple_lines_and_other_numbers(model_path):
    translator = tarjuma.load(model_path)
    tagged = ("<p>Press <b>Save</b>.</p><p>Go</p>", "<p><b>ਸੰਭਾਲੋ ਦਬਾਓ</b>।</p><p>ਜਾਓ</p>")
    numeric_pair = ("Hut 12 is near hut 7.", "ਕੁੱਲੀ 7 ਦੇ ਨੇੜੇ ਕੁੱਲੀ 12 ਹੈ।")
    assert (
        translator.learn(
            [tagged, (f"{SOURCE}\n\n{numeric_pair[0]}", f"{TARGET}\n{numeric_pair[1]}")]
        )
        == 3
    )
    assert translator.translate(f"<br>\n {tagged[0]}\n") == f"<br>\n {tagged[1]}\n"
    bold = translator.translate(f"<p>{SOURCE.replace('granary', '<b>granary</b>')}</p>")
    assert bold == f"<p>{TARGET.replace('ਗੋਦਾਮ', '<b>ਗੋਦਾਮ</b>')}</p>"
    words = translator.translate("Hut 3 is near hut 45.").split()
    numbers = [word for word in words if word[0].isdigit()]
    assert sorted(number.rstrip("।") for number in numbers) == ["3", "45"]


def test_corrections_match_in_other_tags_longer_lines_and_catalogues(model_path, tmp_path):
    translator = tarjuma.load(model_path)
    translator.learn("Press <b>Save</b> now.", "ਹੁਣੇ <b>ਸੰਭਾਲੋ</b> ਨੱਪੋ !")
    assert translator.translate("Press Save now.") == "ਹੁਣੇ ਸੰਭਾਲੋ ਨੱਪੋ !"
    page = tarjuma.translate_html("It is late. Press <i>Save</i> now.", translator)
    assert "<i>" in page and page.replace("<i>", "").replace("</i>", "").endswith("ਸੰਭਾਲੋ ਨੱਪੋ !")
    translator.learn("Stop. Wait here.", "ਇੱਥੇ ਹੀ ਠਹਿਰੋ !")
    context = translator.translate("It is late.")
    result = translator.translate("It is late. Stop. Wait here. It is late.")
    assert result == f"{context} ਇੱਥੇ ਹੀ ਠਹਿਰੋ ! {context}"
    translator.learn("Open %s in %d days.", "%2$d ਦਿਨਾਂ ਵਿੱਚ %1$s ਖੋਲ੍ਹੋ !")
    catalogue, output = tmp_path / "a.po", tmp_path / "b.po"
    catalogue.write_text('#, c-format\nmsgid "Open %s in %d days."\nmsgstr ""\n', "utf-8")
    tarjuma.translate_document(catalogue, translator, output=output)
    assert 'msgstr "%2$d ਦਿਨਾਂ ਵਿੱਚ %1$s ਖੋਲ੍ਹੋ !"' in output.read_text("utf-8")


def test_a_control_character_in_a_correction_leaves_xliff_well_formed(model_path, tmp_path):
    tarjuma.learn([("Go.", "ਜਾਓ\x07")], model_path)
    document, output = tmp_path / "a.xlf", tmp_path / "b.xlf"
    document.write_text("<xliff><file><trans-unit><source>Go.</source></trans-unit></file></xliff>")
    tarjuma.translate_document(document, model_path, output=output)
    assert "ਜਾਓ\ufffd</target>" in output.read_text("utf-8")


@pytest.mark.parametrize("extension", ["tsv", "csv", "xlsx", "jsonl"])
def test_exported_corrections_round_trip(model_path, tmp_path, extension):
    translator, output = tarjuma.load(model_path), tmp_path / f"export.{extension}"
    translator.learn([("Name\tAge", "ਨਾਂ\tਉਮਰ"), ('"Go," he said.', '"ਜਾ"'), ("=Sum", "=ਜੋੜ")])
    pairs = tarjuma.corrections_list(model_path, output=output)
    tarjuma.corrections_remove(model=model_path, all=True)
    translator.learn(output)
    assert translator.corrections() == pairs


def test_a_built_in_model_learns(model_path):
    translator = tarjuma.load(source="ur", target="hi")
    translator.learn("وہ کتاب میز پر ہے۔", "वह पोथी मेज़ पर है।")
    assert "पोथी" in tarjuma.translate("یہ کتاب اچھی ہے۔", source="ur", target="hi")
    assert tarjuma.load(source="hi", target="ur").corrections() == []


def test_incremental_updates_match_a_fresh_load(model_path):
    translator, generator = tarjuma.load(model_path), random.Random(3)
    pairs = read_example_pairs("dev", "en", "pa")
    texts = [text for text, _ in read_example_pairs("test", "en", "pa")]
    before = translator.nbest(texts, 2)
    for _ in range(25):
        source, target = generator.choice(pairs)
        if generator.random() < 0.3:
            translator.forget(source)
        else:
            translator.learn(source, generator.choice([target, f"ਜੀ {target}"]))
        translator.translate("the office")
    assert before != translator.nbest(texts, 2) == tarjuma.load(model_path).nbest(texts, 2)
    assert all(translator.translate(source) == text for source, text in translator.corrections())
    tarjuma.corrections_remove(model=model_path, all=True)
    assert translator.nbest(texts, 2) == before
    assert "ਹੈ".encode() not in model_path.with_name("m.tarjuma.corrections.sqlite").read_bytes()


@pytest.mark.parametrize("preset", ["plain", "word"])
def test_corrections_improve_chrf_with_any_preset(preset):
    pairs = read_example_pairs("train", "en", "pa")
    translator = tarjuma.train(pairs[:20], "en", "pa", preset=preset, tune=False)
    before = tarjuma.evaluate(EXAMPLE_DIRECTORY / "dev", translator, metrics="chrF++")
    translator.learn(pairs[20:])
    after = tarjuma.evaluate(
        EXAMPLE_DIRECTORY / "dev", translator, metrics="chrF++", corrections=True
    )
    assert after.scores["chrF++"] > before.scores["chrF++"] + 15
    assert "ਕਾਰਜਾਲਾ" in translator.translate("My office?", glossary={"office": "ਕਾਰਜਾਲਾ"})


def test_save_embeds_the_corrections(model_path, tmp_path):
    translator = tarjuma.Translator(
        tarjuma.load(model_path).engine
    )  # no database, as after `train`
    translator.learn(SOURCE, TARGET)
    translator.save(saved := tmp_path / "saved")
    copy = shutil.copy(saved, tmp_path / "copy")
    translator.learn("Tea", "ਚਾਹ")
    assert tarjuma.corrections_list(saved) == [(SOURCE, TARGET), ("Tea", "ਚਾਹ")]
    assert tarjuma.translate(SOURCE, copy) == TARGET
    assert tarjuma.load(copy).forget(SOURCE) == 1
    assert tarjuma.translate(SOURCE, copy) != TARGET


def test_saving_again_drops_a_correction_that_was_removed(model_path, tmp_path):
    translator, saved_path = tarjuma.load(model_path), tmp_path / "saved.tarjuma"
    translator.save(saved_path)
    tarjuma.learn([("Go.", "ਜਾਓ।")], saved_path)
    translator.learn(SOURCE, TARGET)
    translator.save(saved_path)
    translator.forget(SOURCE)
    translator.save(saved_path)
    assert tarjuma.corrections_list(saved_path) == [("Go.", "ਜਾਓ।")]


def test_no_output_replaces_the_corrections(model_path, tmp_path):
    translator, store = tarjuma.load(model_path), f"{model_path}.corrections.sqlite"
    translator.learn(SOURCE, TARGET)
    for name in ("a.txt", "a.md"):
        (tmp_path / name).write_text(SOURCE)
        arguments = ["translate", str(tmp_path / name), "-m", str(model_path), "-o", store]
        assert "is a database" in str(CliRunner().invoke(app, arguments).exception)
    with pytest.raises(TarjumaError, match="also an input"):
        tarjuma.corrections_list(translator, output=store, format="tsv")


def test_threads_learn_and_translate_concurrently(model_path):
    translator = tarjuma.load(model_path)

    def learn_and_translate(index):
        translator.learn(f"Room {index} is shut.", f"ਕੋਠਾ {index} ਬੰਦ")
        return translator.translate(f"Room {index} is shut.") == f"ਕੋਠਾ {index} ਬੰਦ"

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(learn_and_translate, range(20)))
    assert len(translator.corrections()) == 20


WRITER_SCRIPT = """
import itertools, sys, time
from pathlib import Path
from tarjuma.engines.base import Correction
from tarjuma.translation.memory.store import CorrectionStore
store, name = CorrectionStore(Path(sys.argv[1]), "en-pa"), sys.argv[2]
for batch in itertools.count():
    sources = [f"{name} {batch} {index}" for index in range(5)]
    store.write({source: Correction(source, "x" * 2000) for source in sources})
    print(batch, flush=True)
    time.sleep(0.002)
"""


def test_killed_concurrent_writers_lose_no_committed_batch(model_path):
    command = [sys.executable, "-c", WRITER_SCRIPT, f"{model_path}.corrections.sqlite"]
    writers = {name: subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "ab"}
    committed_batches = {}
    try:
        for name, writer in writers.items():
            committed_batches[name] = [int(writer.stdout.readline()) for _ in range(10)]
            writer.kill()
    finally:
        for writer in writers.values():
            writer.kill()
            writer.communicate()
    sources = {pair.source for pair in tarjuma.corrections_list(model_path)}
    for name, batches in committed_batches.items():
        assert {f"{name} {batch} {index}" for batch in batches for index in range(5)} <= sources
    assert len(sources) % 5 == 0


def test_commands_list_remove_learn_and_save(model_path, tmp_path):
    def run_command(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "-m", str(model_path)])
        return result.stdout or str(result.exception)

    pairs = [(SOURCE, TARGET), ('=A1, "so"', "=ਜੋੜ")]
    tarjuma.learn(pairs, model_path)
    assert run_command("corrections", "list").startswith(f"en\tpa\n{SOURCE}\t{TARGET}\n")
    for name in ("a.tsv", "a.csv", "a.xlsx", "a.jsonl"):
        run_command("corrections", "list", "-o", tmp_path / name)
        assert run_command("corrections", "remove", "--all") == "Removed 2 corrections.\n"
        assert run_command("learn", tmp_path / name) == "Learned 2 pairs.\n"
        assert tarjuma.corrections_list(model_path) == pairs
    assert run_command("corrections", "remove", pairs[1][0]) == "Removed 1 correction.\n"
    assert "No correction has that source" in run_command("corrections", "remove", "absent")
    assert "either TEXT, the source of each correction, or --all." in run_command(
        "corrections", "remove"
    )
    assert "also an input" in run_command("corrections", "save", "-o", model_path)
    run_command("corrections", "save", "-o", tmp_path / "saved")
    assert tuple(read_embedded_corrections(tmp_path / "saved")[1]) == (pairs[0],)
    assert tarjuma.info(tmp_path / "saved")["corrections"] == 1


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("tea", " <b></b>", "a side is empty"),
        ("the government", "pMjwb srkwr", "legacy font"),
        ("ਚਾਹ", "tea", "no Latin letters"),
        ("tea " * 1000, "ਚਾਹ", "over 3,000 characters"),
        ("tea", "ਚਾਹ\ud83d", "not valid Unicode"),
    ],
    ids=range(5),
)
def test_invalid_pairs_are_rejected(model_path, source, target, message):
    with pytest.raises(TarjumaError, match=message):
        tarjuma.load(model_path).learn(source, target)
    assert not list(model_path.parent.glob("*.sqlite"))


def test_correction_limit_and_deleted_or_corrupt_database(model_path, monkeypatch):
    translator, store = (
        tarjuma.load(model_path),
        model_path.with_name("m.tarjuma.corrections.sqlite"),
    )
    monkeypatch.setattr(translation_memory, "MAX_CORRECTIONS", 1)
    translator.learn("Google", "Google")
    with pytest.raises(TarjumaError, match="up to 1 corrections"):
        translator.learn("tea", "ਚਾਹ")
    store.unlink()
    assert translator.corrections() == []
    store.write_bytes(b"not a database" * 20)
    with pytest.raises(TarjumaError, match=r"Cannot read the corrections in .*m\.tarjuma"):
        translator.translate("tea")
