"""Training with optional components, and domain weighting."""

import numpy as np
import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.files import read_lines
from tarjuma.training.domain_weighting import DomainWeights
from tarjuma.training.settings import COMPONENT_NAMES

TRAIN_CORPUS, DEV_CORPUS = EXAMPLE_DIRECTORY / "train", EXAMPLE_DIRECTORY / "dev"
SOURCES, TARGETS = (read_lines(EXAMPLE_DIRECTORY / f"test.{code}") for code in ("en", "hi"))


@pytest.mark.parametrize("options", [{"preset": "extended"}, {"use": COMPONENT_NAMES}])
def test_model_with_optional_components_translates_and_round_trips(tmp_path, options):
    (tmp_path / "mono").write_text("कल मौसम साफ़ रहेगा, पर हवा तेज़ चलेगी।\n" * 30, "utf-8")
    translator = tarjuma.train(
        TRAIN_CORPUS, "en", "hi", dev=DEV_CORPUS, mono=tmp_path / "mono", **options
    )
    translator.save(tmp_path / "model")
    loaded, weights = tarjuma.load(tmp_path / "model"), translator.info()["weights"]
    assert loaded.nbest(SOURCES, 3) == translator.nbest(SOURCES, 3)
    assert {"operations", "background_model", "sparse 5:"} <= {*weights}
    assert compute_metric_statistics("chrF++", loaded.translate(SOURCES), [TARGETS]).score() > 80
    line = "the office, the bank, the school, the market"
    translation = loaded.translate(line)
    for span in loaded.explain(line).spans:  # punctuation walls keep each word between its commas
        assert all(
            line[: link.source_range[0]].count(",")
            == translation[: link.target_range[0]].count(",")
            for link in span.links
        )


def test_sparse_features_of_held_out_pairs_have_weights_in_final_model(tmp_path):
    path = tmp_path / "model"
    tarjuma.train(TRAIN_CORPUS, "ur", "en", use="sparse", tune=False, builtin=False).save(path)
    assert "tea" in tarjuma.translate("چائے", path)


def test_decoding_options_are_validated_and_applied(trained):
    translator = trained("en", "hi")
    nbest_sizes = [
        len(translator.nbest("office", 50, options_per_phrase=limit)) for limit in (1, 20)
    ]
    assert nbest_sizes[0] < nbest_sizes[1]
    assert translator.translate(SOURCES[0], mbr=9) in [
        candidate.text for candidate in translator.nbest(SOURCES[0], 9)
    ]
    with pytest.raises(tarjuma.TarjumaError, match="mbr"):
        translator.translate("office", mbr=0)


def test_domain_weights_match_dev_set_proportions():
    rng = np.random.default_rng(0)
    first, second = (rng.integers(low, low + 5, (1000, 8)).tolist() for low in (0, 3))
    dev_targets = Ragged.from_rows(first[:100] + second[:900])
    domains = DomainWeights.fit(
        [1000, 1000, 0], 2, Ragged.from_rows(first + second), np.arange(2000), dev_targets
    )
    assert domains.weights == pytest.approx([1 / 9, 1, 1], abs=0.02)
    assert domains.features == {"corpus_1": 0}


def test_small_in_domain_corpus_outweighs_large_out_of_domain_corpus(tmp_path):
    domains = {"in_domain": ("river", "kinara", 30), "out_of_domain": ("money", "bank", 200)}
    for name, (word, sense, count) in domains.items():
        rows = f"bank\t{sense}\n{word}\t{word}\n{word} bank\t{word} {sense}\n" * count
        (tmp_path / f"{name}.tsv").write_text(rows)
    corpora = [tmp_path / "out_of_domain.tsv", tmp_path / "in_domain.tsv"]
    dev = [("a river bank", "river kinara")]
    weighted, pooled = (
        tarjuma.train(corpora, "sw", "zu", dev=dev, without=without) for without in ((), "domains")
    )
    assert (weighted.translate("bank"), pooled.translate("bank")) == ("kinara", "bank")
    assert weighted.translate("money") == "money" and weighted.info()["weights"]["corpus_1"] < 0


def test_lexical_selection_inflects_by_long_distance_context():
    rng, fillers = np.random.default_rng(0), "ka ke ki ko ku la le li".split()  # noqa: SIM905
    pairs = []
    for _ in range(500):
        (subject, suffix), filler = rng.choice([("he", "a"), ("she", "i")]), rng.choice(fillers)
        pairs += [
            (f"{subject} {filler} goes", f"{subject} {filler} jat{suffix}"),
            (subject, subject),
        ]
    options = {"lm_order": 2, "max_phrase_length": 1, "tune": False}
    outputs = [
        tarjuma.train(pairs, "sw", "zu", without=without, **options).translate(
            ["he ko goes", "she ko goes"]
        )
        for without in ("classes", ("classes", "context"))
    ]
    assert outputs[0] == ["he ko jata", "she ko jati"] and outputs[1][0][-1] == outputs[1][1][-1]
