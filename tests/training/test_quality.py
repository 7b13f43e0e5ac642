"""Minimum scores on the public corpora; skipped without them. benchmarks/ has the full tables."""

import re

import pytest
import regex

import tarjuma
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines


@pytest.mark.parametrize(
    ("source", "target", "moses_chrf"), [("en", "pa", 35.0), ("hi", "ur", 66.6)]
)
def test_plain_preset_matches_tuned_moses(shared, source, target, moses_chrf):
    directory = shared / "data/parallel/mann-ki-baat" / f"{source}-{target}"
    translator = tarjuma.train(
        directory / "train", source, target, dev=directory / "dev", preset="plain"
    )
    scores = tarjuma.evaluate(directory / "test", translator, metrics=["chrF++"]).scores
    assert scores["chrF++"] >= moses_chrf - 0.2


def test_default_preset_outperforms_tuned_moses_from_english(shared):
    directory = shared / "data/parallel/mann-ki-baat/en-ur"
    translator = tarjuma.train(
        directory / "train", "en", "ur", dev=directory / "dev", builtin=False
    )
    scores = tarjuma.evaluate(directory / "test", translator, metrics=["chrF++", "BLEU"]).scores
    assert scores["chrF++"] >= 35.2 + 4 and scores["BLEU"] >= 13.0 + 3


def test_edge_case_inputs_preserve_line_structure(shared, trained):
    for row in read_lines(shared / "cases.tsv")[1:]:
        text = re.sub(r"\\u(\w{4})", lambda match: chr(int(match[1], 16)), row.split("\t")[1])
        for source, target in [("en", "pa"), ("ur", "hi"), ("hi", "en")]:
            lines = trained(source, target).translate(text).split("\n")
            assert list(map(bool, lines)) == list(map(bool, text.split("\n")))


def test_out_of_domain_oov_words_are_translated(shared):
    directory = shared / "data/parallel/mann-ki-baat/ur-pa"
    translator = tarjuma.train(directory / "train", "ur", "pa", dev=directory / "dev")
    (source_path,) = (shared / "data").glob("*/flores200/test.ur")
    outputs = translator.translate(read_lines(source_path))
    assert not regex.search(r"(?=\p{L})\p{Arabic}", "".join(outputs))
    references = read_lines(source_path.with_suffix(".pa"))
    assert compute_metric_statistics("chrF++", outputs, [references]).score() >= 36


def test_transliterator_trains_on_300_real_names(shared):
    rows = read_lines(shared / "data/transliteration/wikipedia-names/en-pa.train.tsv")[:300]
    pairs = [row.split("\t") for row in rows]
    model = tarjuma.train_transliterator(pairs, "en", "pa", builtin=False)
    outputs = tarjuma.transliterate([source for source, _ in pairs], model=model)
    assert sum(text == target for text, (_, target) in zip(outputs, pairs, strict=True)) > 150
