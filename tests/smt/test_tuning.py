from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines
from tarjuma.smt.tuning import mira, tuner
from tarjuma.training import dev_set
from tarjuma.training.dev_set import DevSet, build_tuning_batches
from tarjuma.translation.translator import Translator


def test_epoch_follows_the_mira_update_rule():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 4)).astype(np.float32) * 20
    gains, weights = rng.normal(size=30).astype(np.float32), np.zeros(4, np.float32)
    order, expected, history = np.array([2, 0, 1]), weights.astype(float), []
    for sentence in order:
        rows, row_gains = (array[10 * sentence : 10 * sentence + 10] for array in (features, gains))
        hope, fear = (rows @ expected + row_gains).argmax(), (rows @ expected - row_gains).argmax()
        difference = rows[hope] - rows[fear]
        loss = row_gains[hope] - row_gains[fear] - difference @ expected
        step_size = min(mira._MAX_STEP_SIZE, max(loss, 0) / (difference @ difference + 1e-9))
        expected = expected + step_size * difference
        history.append(expected)
    weight_sums = np.zeros(4)
    mira._run_epoch(features, gains, np.arange(4) * 10, order, weights, weight_sums)
    assert weights == pytest.approx(expected, abs=1e-6)
    assert weight_sums == pytest.approx(np.sum(history, axis=0), abs=1e-6)


def test_mira_recovers_the_weights_of_a_linear_metric():
    rng, true_weights = np.random.default_rng(0), np.array([2.0, -1.0, 0.0, 1.0])
    features = rng.normal(size=(6000, 4)).astype(np.float32)
    statistics = (20 + features @ true_weights).astype(np.float32)[:, None]
    pool = mira.CandidatePool(np.repeat(np.arange(300, dtype=np.int32), 20), features, statistics)
    weights = mira.optimize_weights(
        pool, np.array([0, 0.1, 0.1, 0]), lambda sums: sums[..., 0] / 300, rng
    )
    assert weights @ true_weights / np.linalg.norm(weights) / np.linalg.norm(true_weights) > 0.98


@pytest.fixture
def tune_example(trained, executor):
    dev = DevSet(*(read_lines(EXAMPLE_DIRECTORY / f"dev.{code}") for code in ("en", "hi")))

    def tune_and_score(**weights):
        """Return the dev set's chrF++ before and after tuning from `weights`."""
        model = trained("en", "hi").engine.model
        model = replace(model, weights={**model.weights, **weights})
        settings = tuner.TuningSettings()
        tuned = tuner.tune_weights(
            model.decoder, build_tuning_batches(model, dev), settings, 0, executor
        )
        outputs = [
            Translator(PhraseBasedEngine(variant)).translate(dev.sources)
            for variant in (model, replace(model, weights=tuned))
        ]
        return [
            compute_metric_statistics("chrF++", output, [dev.targets]).score() for output in outputs
        ]

    return tune_and_score


@pytest.mark.parametrize("weights", [{"distortion": -1.5}, {"language_model": -1.0}])
def test_tuning_corrects_a_weight_with_the_wrong_sign(tune_example, weights):
    before, after = tune_example(**weights)
    assert after > max(before + 5, 93)


def test_best_round_is_returned_when_the_optimizer_diverges(tune_example, monkeypatch):
    monkeypatch.setattr(tuner, "optimize_weights", lambda pool, weights, *_: -np.abs(weights))
    before, after = tune_example()
    assert after == before


def test_oov_weights_are_tuned_on_a_dev_set_without_oov_words(executor, monkeypatch):
    rng = Random(0)
    syllables = [("का", "ਕਾ"), ("री", "ਰੀ"), ("मो", "ਮੋ"), ("ला", "ਲਾ"), ("ने", "ਨੇ"), ("सू", "ਸੂ")]
    words = [
        tuple(map("".join, zip(*pairs, strict=True))) for pairs in product(syllables, repeat=4)
    ]
    words = rng.sample(words, 400)
    dev = [tuple(map(" ".join, zip(*rng.sample(words, 8), strict=True))) for _ in range(300)]
    translator = tarjuma.train(words * 2, "hi", "pa", tune=False)
    assert not tarjuma.evaluate(dev, translator, metrics=["BLEU"]).rows[0].unknown_tokens
    model = replace(
        translator.engine.model,
        weights={**translator.engine.model.weights, "transliteration_score": 0},
    )

    def tune_transliteration_weight():
        batches = build_tuning_batches(model, DevSet(*map(list, zip(*dev, strict=True))))
        tuned = tuner.tune_weights(model.decoder, batches, tuner.TuningSettings(), 0, executor)
        return tuned["transliteration_score"]

    assert tune_transliteration_weight() > 0.1
    monkeypatch.setattr(dev_set, "_MAX_MASKED_COUNT", 0)
    assert tune_transliteration_weight() == pytest.approx(0, abs=0.02)
