"""`evaluate`: systems, references, domains, significance and ablation."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.oov.methods import OOV_METHODS
from tarjuma.runtime.files import read_lines

DEV, TEST = EXAMPLE_DIRECTORY / "dev", EXAMPLE_DIRECTORY / "test"
LANGUAGES = {"source": "en", "target": "pa"}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_lines(name, lines):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return name


def test_a_model_and_its_saved_output_have_equal_scores(model_file):
    output = write_lines("output", tarjuma.translate(read_lines(f"{DEV}.en"), model_file))
    result = tarjuma.evaluate(DEV, model_file, hypotheses=output)
    assert list(result.scores) == ["chrF++", "BLEU", "TER", "NIST"]
    assert result.rows[0].scores == result.rows[1].scores
    assert {(comparison.difference, comparison.p_value) for comparison in result.comparisons} == {
        (0, 1)
    }


@pytest.mark.parametrize("is_embedded", [False, True])
def test_corrections_apply_to_no_row_or_to_every_row(model_file, is_embedded):
    def get_scores(model, *options):
        arguments = ["evaluate", str(DEV), "-m", str(model), "--metric=chrF++", "--ablate"]
        rows = json.loads(CliRunner().invoke(app, [*arguments, "--json", *options]).stdout)["rows"]
        return [row["scores"]["chrF++"] for row in rows]

    model = shutil.copy(model_file, "model")
    pair_count = tarjuma.learn(DEV, model)
    if is_embedded:
        tarjuma.corrections_save(model, output="saved")
        model = "saved"
    assert tarjuma.info(model)["corrections"] == pair_count
    assert tarjuma.info(model_file)["corrections"] == 0
    expected = get_scores(model_file)
    assert get_scores(model) == expected and max(expected) < 99
    assert get_scores(model, "--corrections") == [100] * len(expected)


def test_the_bootstrap_is_significant_only_for_a_better_system():
    references = read_lines(f"{DEV}.pa")
    halves = [
        [line if index % 2 == parity else "ਕ" for index, line in enumerate(references)]
        for parity in (0, 1)
    ]
    files = [write_lines("even", halves[0]), write_lines("odd", halves[1]), f"{DEV}.pa"]
    result = tarjuma.evaluate(DEV, hypotheses=files, metrics=["chrf++"], **LANGUAGES)
    equal, better = result.comparisons
    assert equal.p_value > 0.3 and equal.interval[0] < 0 < equal.interval[1]
    assert better.p_value < 0.01 and 0 < better.interval[0] < better.difference < better.interval[1]


def test_all_references_are_scored():
    write_lines("set.pa.0", ["ਕ"] * 12)
    shutil.copy(f"{TEST}.pa", "set.pa.1")
    shutil.copy(f"{TEST}.en", "set.en")
    arguments = {"hypotheses": f"{TEST}.pa", **LANGUAGES}
    assert tarjuma.evaluate("set", **arguments).scores["TER"] == 0
    assert tarjuma.evaluate(["set.en", "set.pa.0"], **arguments).scores["chrF++"] < 20
    result = tarjuma.evaluate(["set.en", "set.pa.0"], references="set.pa.1", **arguments)
    assert result.scores["TER"] == 0


def test_each_file_or_domain_gets_a_row(model_file):
    rows = tarjuma.evaluate([DEV, TEST], model_file, metrics=["BLEU"]).rows
    assert [(row.domain, row.segments) for row in rows] == [
        ("all", 52),
        (str(DEV), 40),
        (str(TEST), 12),
    ]
    assert rows[2].scores == tarjuma.evaluate(TEST, model_file, metrics=["BLEU"]).scores
    rows = tarjuma.evaluate(
        TEST, model_file, domains=write_lines("labels", ["a", "b", "b"] * 4)
    ).rows
    assert [(row.domain, row.segments) for row in rows] == [("all", 12), ("a", 4), ("b", 8)]


def test_oov_words_are_counted_and_listed(trained):
    pairs = [("The Zebra opens at 77, yak.", "ਕ"), ("The zebra is closed {x}.", "ਖ")]
    result = tarjuma.evaluate(pairs, trained("en", "pa"))
    assert result.unknown_words == {"model 1": {"zebra": 2, "yak": 1}}
    assert result.rows[0].unknown_tokens == 3
    assert "2 unknown words: zebra (2), yak (1)" in str(result)


def test_invalid_arguments_are_rejected(trained):
    for arguments, message in [
        ({}, "Pass `model` or `hypotheses`"),
        ({"hypotheses": "short"}, "`source` and `target`"),
        (
            {"hypotheses": write_lines("short", ["ਕ"]), **LANGUAGES},
            "short has 1 line but .* has 12",
        ),
        ({"model": [trained("en", "pa"), trained("en", "hi")]}, "translates en to hi"),
        ({"model": trained("en", "pa"), "metrics": ["METEOR"]}, "`metrics` must be one of"),
    ]:
        with pytest.raises(tarjuma.TarjumaError, match=message):
            tarjuma.evaluate(TEST, **arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Pass --model or --hypotheses to score, or --from and --to for"),
        (["--hypotheses=short"], "To score --hypotheses, name the languages with --from and --to"),
        (["--metric=METEOR"], "--metric must be one of"),
    ],
)
def test_command_line_errors_name_options(options, message):
    assert message in str(CliRunner().invoke(app, ["evaluate", str(TEST), *options]).exception)


def test_ablation_scores_each_method_and_the_published_baselines(trained):
    pairs = [("کتابوں", "books"), ("دفترآج بند ہے۔", "The office is closed today.")]
    pairs += [("ملتانی", "Multani")]
    translator = trained("ur", "en")
    result = tarjuma.evaluate(pairs, translator, ablate=True)
    scores = {row.system: row.scores["chrF++"] for row in result.rows}
    ablations = [f"without {name}" for name in (*OOV_METHODS, "any")]
    assert list(scores) == ["model 1", *ablations, "as a cascade", "replacing after search"]
    assert {comparison.baseline for comparison in result.comparisons} == {"model 1"}
    for name in ("without segmentation", "without transliteration", "replacing after search"):
        assert scores["without any"] < scores[name] < scores["model 1"]
    assert scores["without any"] < scores["as a cascade"]
    assert scores["without izafat"] == scores["model 1"]


def test_ablation_requires_one_model_with_oov_methods(trained):
    plain = tarjuma.train([("tea", "ਚਾਹ")], "en", "pa", preset="plain")
    for models in (plain, [trained("en", "pa")] * 2):
        with pytest.raises(tarjuma.TarjumaError, match="`ablate` requires one model"):
            tarjuma.evaluate(TEST, models, ablate=True)
