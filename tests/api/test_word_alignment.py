from itertools import product
from xml.etree import ElementTree

import pytest
from nltk.translate import Alignment, alignment_error_rate

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY

TRAIN, TEST = EXAMPLE_DIRECTORY / "train", EXAMPLE_DIRECTORY / "test"


def test_names_and_numbers_are_linked_in_a_single_pair():
    pair = ("Kamran 12 Peshawar 45", "45 پشاور 12 کامران")
    assert tarjuma.align_words([pair], "en", "ur") == [[(0, 3), (1, 2), (2, 1), (3, 0)]]


def test_verb_groups_and_compound_postpositions_are_linked_as_units():
    pair = ("The house was built for children .", "घर बच्चों के लिए बनाया गया था ।")
    entries = [("built", "बनाया"), ("for", "लिए")]
    (links,) = tarjuma.align_words([pair], "en", "hi", dictionary=entries)
    assert {*links} >= {*product((2, 3), (4, 5, 6)), (4, 2), (4, 3)}


def test_dictionary_priors_decide_ambiguous_links():
    pairs = [("water book", "किताब पानी")]
    crossed_links = [[(0, 1), (1, 0)]]
    assert tarjuma.align_words(pairs, "en", "hi", builtin=False) != crossed_links
    assert tarjuma.align_words(pairs, "en", "hi") == crossed_links
    entries = [("Water", "पानी"), ("book", "किताब")]
    assert (
        tarjuma.align_words(pairs, "en", "hi", builtin=False, dictionary=entries) == crossed_links
    )


def test_saved_aligner_is_independent_of_batch(tmp_path):
    path, entries = tmp_path / "aligner", [("zebra", "गोरखर"), ("yak", "चमरी")]
    training_links = tarjuma.align_words(TRAIN, "en", "hi", save=path, dictionary=entries)
    applied_links = tarjuma.align_words(TRAIN, model=path)
    assert sum(map(list.__eq__, training_links, applied_links, strict=True)) > 0.95 * len(
        training_links
    )
    sides = [TEST.with_suffix(f".{code}").read_text("utf-8").splitlines() for code in ("en", "hi")]
    pairs = [*zip(*sides, strict=True), ("zebra yak", "चमरी गोरखर")]
    batch_links = tarjuma.align_words(pairs, model=path)
    assert batch_links == [tarjuma.align_words([pair], model=path)[0] for pair in pairs]
    assert batch_links[-1] == [(0, 1), (1, 0)]
    with pytest.raises(tarjuma.TarjumaError, match="only aligns"):
        tarjuma.load(path)
    with pytest.raises(tarjuma.TarjumaError, match="is for en to hi"):
        tarjuma.align_words(pairs, "en", "pa", model=path)


def test_translation_model_can_be_used_as_aligner(model_file):
    training_links = tarjuma.align_words(TRAIN, "en", "pa")
    applied_links = tarjuma.align_words(TRAIN, model=model_file)
    common_link_count = sum(
        len({*expected} & {*actual})
        for expected, actual in zip(training_links, applied_links, strict=True)
    )
    assert common_link_count > 0.9 * sum(map(len, training_links))


def test_aer_matches_nltk(tmp_path):
    (tmp_path / "gold").write_text("0-2 1?1 2p2 0-0\r\n\r\n")
    pairs = [("1 2 3", "3 2 1"), ("1", "1")]
    links = tarjuma.align_words(pairs, "en", "hi", tokenized=True, gold=tmp_path / "gold")
    sure_links = Alignment([(0, 2), (0, 0)])
    expected = alignment_error_rate(sure_links, Alignment(links[0]), sure_links | {(1, 1), (2, 2)})
    assert links.scores == pytest.approx((1, 200 / 3, 50, 100 * expected))


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("1-2", "line 1: 1-2 is outside"),
        ("0:1", "not a link"),
        ("0-0\n0-0", "2 lines"),
        ("", "0 l"),
    ],
)
def test_invalid_gold_file_is_rejected(tmp_path, gold, message):
    (tmp_path / "gold").write_text(gold)
    with pytest.raises(tarjuma.TarjumaError, match=message):
        tarjuma.align_words([("a b", "क ख")], "en", "hi", gold=tmp_path / "gold")


def test_svg_escapes_tokens():
    links = tarjuma.align_words([("<script>&\x01 7", "7 </svg>")], "en", "ur", tokenized=True)
    svg = ElementTree.fromstring(links.svg())
    labels = [text.text.strip("\u2068\u2069") for text in svg.findall("{*}text")]
    assert labels == ["<script>&\ufffd", "7", "7", "</svg>"]
    assert len(svg.findall("{*}circle")) == len(links[0]) > 0
