from itertools import product

import numpy as np
import pytest

import tarjuma
from tarjuma import TarjumaError
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.tagging import crf_training, features
from tarjuma.linguistics.tagging.tagger import BUILTIN_TAGGER_FILE, load_builtin_tagger
from tarjuma.linguistics.tagging.tagsets import UPOS
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import find_data_file, get_language

LANGUAGE_CODES = "en", "hi", "ur", "pa", "bn"
TOY_CORPUS = "the/D dog/N can/M run/V\na/D can/N fell/V\ndogs/N+PL run/V\nthe/D run/N ended/V\n" * 5


@pytest.fixture(scope="module")
def toy_corpus_and_tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "toy.txt"
    path.write_text(TOY_CORPUS)
    return path, tarjuma.train_tagger(path, "xx")


def test_custom_tagset_is_trained_deterministically_saved_and_scored(
    toy_corpus_and_tagger, tmp_path
):
    path, tagger = toy_corpus_and_tagger
    tagger.save(tmp_path / "model")
    annotation = tarjuma.tag(path, model=tmp_path / "model", score=True)
    assert annotation.accuracy == 100 and "".join(annotation.lines("slash")) == TOY_CORPUS
    assert annotation[0][0] == ("the", "D", "", "", 0, "", "")
    tarjuma.train_tagger(path, "xx").save(tmp_path / "retrained")
    assert (tmp_path / "retrained").read_bytes() == (tmp_path / "model").read_bytes()


def test_viterbi_matches_exhaustive_search(toy_corpus_and_tagger):
    tagger, rng = toy_corpus_and_tagger[1], np.random.default_rng(0)
    emissions = dict(
        zip(tagger.weights.features.hashes.tolist(), tagger.weights.emissions, strict=True)
    )
    lines = [" ".join(rng.choice(["the", "can", "run", "dogs", "X9"], 4)) for _ in range(20)]
    text = encode_lines(lines, tagger.language, tokenized=True)
    attributes = features.compute_attributes(
        features.encode_word_types(text.surface_forms, text.normalized_forms), tagger.dictionary
    )
    hashes = np.empty((len(text.form_ids.values), len(features.TEMPLATES)), np.uint32)
    crf_training._hash_features(features.TEMPLATES, attributes, text.form_ids, hashes)
    token_scores = np.array(
        [
            sum(emissions[key].astype(int) for key in row if key in emissions)
            for row in hashes.tolist()
        ]
    )

    def score_path(line_index, path):
        transition_score = tagger.weights.transitions[[-1, *path[:-1]], path].sum()
        return transition_score + token_scores[4 * line_index + np.arange(4), path].sum()

    for line_index in range(len(lines)):
        best_score = max(
            score_path(line_index, list(path))
            for path in product(range(len(tagger.tags)), repeat=4)
        )
        assert score_path(line_index, tagger.tag(text).get_row(line_index).tolist()) == best_score


def test_marginals_match_exhaustive_enumeration():
    rng, add_marginals = np.random.default_rng(1), kernel(crf_training._add_marginals.py_func)
    emissions, transitions = rng.random((4, 3)), rng.random((4, 3))
    actual, expected = (np.zeros((2, 4, 3)) for _ in range(2))
    add_marginals(emissions, transitions, 1.0, np.zeros((4, 3)), np.zeros((2, 3)), *actual)
    for path in product(range(3), repeat=4):
        indices = (range(4), path), ((3, *path[:-1]), path)
        for sums, index in zip(expected, indices, strict=True):
            np.add.at(sums, index, emissions[indices[0]].prod() * transitions[indices[1]].prod())
    assert np.allclose(actual, expected / expected[0, 0].sum())


@pytest.mark.parametrize(
    ("code", "tagged"),
    [
        ("en", "She/PRON didn't/AUX open/VERB the/DET new/ADJ office/NOUN in/ADP Delhi/PROPN"),
        ("hi", "वह/PRON दिल्ली/PROPN में/ADP नई/ADJ किताब/NOUN पढ़/VERB रही/AUX है/AUX"),
        ("ur", "وہ/PRON لاہور/PROPN میں/ADP نئی/ADJ کتاب/NOUN پڑھ/VERB رہی/AUX ہے/AUX"),
        ("pa", "ਅਸੀਂ/PRON ਦਿੱਲੀ/PROPN ਵਿੱਚ/ADP ਨਵੀਂ/ADJ ਕਿਤਾਬ/NOUN ਪੜ੍ਹ/VERB ਰਹੇ/AUX ਹਾਂ/AUX"),
        ("bn", "আমি/PRON ভারত/PROPN থেকে/ADP নতুন/ADJ বই/NOUN কিনেছি/VERB"),
    ],
)
def test_builtin_tagger_tags_a_simple_sentence(code, tagged):
    assert load_builtin_tagger(get_language(code)).tags == UPOS
    assert tarjuma.tag(tagged, code, score=True).accuracy == 100


def test_builtin_tagger_files_total_under_3_mb():
    sizes = [
        find_data_file(get_language(code), BUILTIN_TAGGER_FILE).stat().st_size
        for code in LANGUAGE_CODES
    ]
    assert sum(sizes) < 3_000_000


def test_tags_are_independent_of_batch_and_threads(monkeypatch, executor):
    hindi, lines = get_language("hi"), ["", *read_lines(EXAMPLE_DIRECTORY / "dev.hi"), ""]
    tagger = load_builtin_tagger(hindi)
    expected = Ragged.concatenate(tagger.tag(encode_lines([line], hindi)) for line in lines)
    monkeypatch.setattr("tarjuma.linguistics.tagging.tagger._SHARD_TOKENS", 20)
    assert (
        tagger.tag(encode_lines(lines, hindi), executor).values.tolist() == expected.values.tolist()
    )


def test_invalid_models_and_training_data_are_rejected(toy_corpus_and_tagger, tmp_path):
    toy_corpus_and_tagger[1].save(model := tmp_path / "model")
    with pytest.raises(TarjumaError, match="are for xx, and the text is in en"):
        tarjuma.tag("a", "en", model=model)
    with pytest.raises(TarjumaError, match="only tags"):
        tarjuma.load(model)
    with pytest.raises(TarjumaError, match="No tagger ships for fr"):
        tarjuma.tag("a", "fr")
    (tmp_path / "truncated").write_bytes(model.read_bytes()[:-9])
    with pytest.raises(TarjumaError, match="damaged"):
        tarjuma.tag("a", model=tmp_path / "truncated")
    (tmp_path / "single_tag").write_text("a/N b/N")
    with pytest.raises(TarjumaError, match="2 to 255 different tags"):
        tarjuma.train_tagger(tmp_path / "single_tag", "en")


@pytest.mark.parametrize(
    ("name", "code", "min_accuracy"),
    [("ud-en-ewt", "en", 95), ("ud-ur-udtb", "ur", 82), ("bn-iitkgp", "bn", 72)],
)
def test_builtin_tagger_exceeds_minimum_accuracy(shared, name, code, min_accuracy):
    assert (
        tarjuma.tag(shared / "data/pos" / name / "dev.conllu", code, score=True).accuracy
        > min_accuracy
    )
