import json

import numpy as np
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines


def test_each_sentence_has_a_confidence_and_character_ranges(model_file, tmp_path):
    sentences = ["The office is closed today.", "Quarks exhibit chromodynamic confinement."]
    line = f" {'  '.join(sentences)}"
    (path := tmp_path / "a.txt").write_text(f"{line}\n\n12\n", "utf-8")
    invocation = CliRunner().invoke(app, ["translate", str(path), "-m", str(model_file), "--json"])
    result, empty_result, number_result = map(json.loads, invocation.stdout.splitlines())
    for entry, sentence in zip(result["sentences"], sentences, strict=True):
        assert line[slice(*entry["source_range"])] == sentence
        translation = result["translation"][slice(*entry["target_range"])]
        assert translation == tarjuma.translate(sentence, model_file)
    easy_confidence, hard_confidence = (entry["confidence"] for entry in result["sentences"])
    assert 1 > easy_confidence > result["confidence"] > hard_confidence > 0
    assert empty_result["confidence"] == number_result["confidence"] == 1


def test_untranslated_text_has_confidence_near_zero(trained):
    assert trained("en", "pa").explain("Это совсем другой язык").confidence < 0.05


def test_confidence_correlates_with_chrf(shared):
    test = shared / "data/parallel/mann-ki-baat/ur-pa/test"
    texts, references = (read_lines(f"{test}.{code}")[:300] for code in ("ur", "pa"))
    explanations = tarjuma.load(source="ur", target="pa").explain(texts)
    scores = compute_metric_statistics(
        "chrF++", [result.translation for result in explanations], [references]
    )
    bottom_quartile, *_, top_quartile = np.array_split(
        np.argsort([result.confidence for result in explanations]), 4
    )
    assert scores.score(top_quartile) > scores.score(bottom_quartile) + 8
