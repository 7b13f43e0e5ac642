import itertools
import math

import numpy as np
import pytest
from ibm_reference import compute_joint_probability

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.components import CHANNEL_MODEL
from tarjuma.engines.phrase_based.option_collection import collect_options
from tarjuma.engines.phrase_based.source_batch import BatchVocabulary
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.files import read_lines
from tarjuma.text.tokenizer import get_tokenizer

DIGITS_TO_LETTERS = str.maketrans("01234567", "klmnopqr")


def train_word_model(**options):
    return tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "pa", preset="word", **options)


@pytest.fixture(scope="module")
def translator():
    return train_word_model(dev=EXAMPLE_DIRECTORY / "dev")


def score_all_alignments(model, source, target):
    """Return log P(target) P(source, alignment | target) of every alignment the table allows."""
    (ibm_model, fertilities, distortions, insertion), null_scores, *classes = model.components.get(
        CHANNEL_MODEL
    )
    t_table = {(None, word): math.exp(null_scores[word]) for word in source}
    for word in source:
        for entry in model.table.find_entries([word]):
            if len(words := model.table.targets.get_row(entry)) == 1:
                t_table[words[0], word] = math.exp(model.table.features[entry, 0])
    tables = t_table, np.exp(fertilities), np.exp(distortions), insertion, classes[::-1]
    lm_score = model.language_model.score(Ragged.from_rows([target]))[0]
    allowed_links = [
        [index for index, word in enumerate([None, *target]) if (word, source_word) in t_table]
        for source_word in source
    ]
    probabilities = (
        compute_joint_probability(ibm_model, target, source, alignment, *tables)[0]
        for alignment in itertools.product(*allowed_links)
    )
    return [lm_score + math.log(probability) for probability in probabilities if probability]


@pytest.mark.parametrize("chain", ["4", "1,2,3"])
def test_score_equals_the_log_probability_of_some_alignment(translator, chain):
    if chain != "4":
        translator = train_word_model(chain=chain, dev=EXAMPLE_DIRECTORY / "dev")
    model = translator.engine.model
    lines = ["the office opens", "the water is very cold", "please sit", "where is the school"]
    sentences = list(map(get_tokenizer(model.source).tokenize, lines))
    batch = collect_options(
        model, sentences, BatchVocabulary(model.target_vocabulary), model.search.options_per_phrase
    )
    derivations = model.decoder.decode_batch(batch, 15)
    sources, targets = (
        Ragged(batch.source_ids, batch.offsets),
        derivations.get_target_ids(batch.options),
    )
    assert len(set(targets.lengths - sources.lengths[derivations.sentence_indices])) > 2
    for row, (sentence_index, score) in enumerate(
        zip(derivations.sentence_indices, derivations.scores, strict=True)
    ):
        expected_scores = score_all_alignments(
            model, sources.get_row(sentence_index).tolist(), targets.get_row(row).tolist()
        )
        assert min(abs(score - expected) for expected in expected_scores) < 1e-3


def test_nbest_lists_are_distinct_sorted_and_start_with_the_one_best(translator):
    lines = read_lines(EXAMPLE_DIRECTORY / "test.en")
    nbest_lists = translator.nbest(lines, 8, features=True, tm_weight=0.7)
    assert [nbest[0].text for nbest in nbest_lists] == translator.translate(lines, tm_weight=0.7)
    for candidates in nbest_lists:
        scores = [candidate.score for candidate in candidates]
        assert len({candidate.text for candidate in candidates}) == len(scores) > 1
        assert scores == sorted(scores, reverse=True)
        channel_score, lm_score = candidates[0].features.values()
        assert 1.4 * channel_score + 0.6 * lm_score == pytest.approx(scores[0], abs=1e-3)


def test_model_learns_reordering_and_insertion():
    rng = np.random.default_rng(0)
    pairs = [
        (
            f"a{a} b{b} c{c}".translate(DIGITS_TO_LETTERS),
            f"x{a} z{c} y{b} is".translate(DIGITS_TO_LETTERS),
        )
        for a, b, c in rng.integers(8, size=(300, 3))
    ]
    translator = tarjuma.train(pairs, "fr", "de", preset="word")
    assert translator.translate("ak bl cm") == "xk zm yl is"


def test_protected_tokens_oov_words_and_glossary_terms_are_preserved(translator):
    text = translator.translate("Pay %s 12.50 to Zorblax (room 7) at a@b.in for the %d books: now")
    for token in ("12.50", "Zorblax", "7", "a@b.in", "(", ")"):
        assert token in text
    assert text.index("%s") < text.index("%d")
    assert "ਮੁੱਖ ਸ਼ਾਖਾ" in translator.translate(
        "The head office opens", glossary={"head office": "ਮੁੱਖ ਸ਼ਾਖਾ"}
    )


def test_saved_model_supports_explain_info_and_evaluate(translator, tmp_path):
    translator.save(tmp_path / "model")
    loaded, lines = tarjuma.load(tmp_path / "model"), read_lines(EXAMPLE_DIRECTORY / "test.en")
    assert [result.translation for result in loaded.explain(lines)] == translator.translate(lines)
    assert loaded.info()["training"]["perplexity"][-1]["model"] == "Model4"
    assert loaded.engine.model.language_model.order == 3
    assert (
        tarjuma.evaluate(EXAMPLE_DIRECTORY / "test", loaded, metrics="chrF++").scores["chrF++"] > 25
    )


def test_incompatible_options_are_rejected(translator, trained):
    for call, message in [
        (lambda: train_word_model(chain="hmm"), "must end with model 3 or 4"),
        (lambda: translator.translate("a", tm_weight=0), "`tm_weight` must"),
        (lambda: trained("en", "pa").translate("a", tm_weight=0.5), "preset.{1,2}word"),
        (lambda: tarjuma.train([("a", "b")], "en", "fr", chain=4), "preset.{1,2}word"),
    ]:
        with pytest.raises(tarjuma.TarjumaError, match=message):
            call()
