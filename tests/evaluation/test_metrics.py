from collections import Counter
from functools import reduce
from operator import or_

import numpy as np
import pytest
from nltk.translate.nist_score import corpus_nist
from sacrebleu.metrics import BLEU, CHRF, TER

from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.evaluation.metrics.ngram_matching import count_clipped_matches
from tarjuma.evaluation.metrics.ngram_overlap import (
    compute_bleu,
    compute_chrf,
    compute_overlap_statistics,
)
from tarjuma.runtime.arrays import Ragged

WORDS = ["a", "ab", "ba", "abc", "घर", "ਪਾਣੀ"]


def make_sentences(seed, min_length=6, length_limit=15):
    rng = np.random.default_rng(seed)
    return [
        rng.integers(6, size=rng.integers(min_length, length_limit)).tolist() for _ in range(40)
    ]


def format_sentences(rows):
    return [" ".join(WORDS[word] for word in row) for row in rows]


@pytest.mark.parametrize("reference_count", [1, 3])
def test_matches_are_clipped_to_the_maximum_count_in_one_reference(reference_count):
    hypotheses, references = make_sentences(0, 0, 40), make_sentences(1, 0, 40)
    reference_rows = np.arange(10 * reference_count, dtype=np.int32).reshape(10, -1).repeat(4, 0)

    def count_ngrams(words, order):
        return Counter(zip(*(words[start:] for start in range(order)), strict=False))

    def count_matches(words, rows, order):
        max_counts = reduce(or_, (count_ngrams(references[row], order) for row in rows))
        return (count_ngrams(words, order) & max_counts).total()

    expected = [
        [count_matches(words, rows, order) for order in (1, 2, 3)]
        for words, rows in zip(hypotheses, reference_rows, strict=True)
    ]
    encoded = Ragged.from_rows(hypotheses)
    arguments = encoded, reference_rows, Ragged.from_rows(references), 3
    assert count_clipped_matches(*arguments).tolist() == expected
    by_position = np.split(count_clipped_matches(*arguments, True), encoded.offsets[1:-1])
    assert [matches.sum(axis=0).tolist() for matches in by_position] == expected


@pytest.mark.parametrize("length_limit", [20, 40])
def test_tuning_scores_match_sacrebleu(length_limit):
    hypotheses, references = make_sentences(0, 0, length_limit), make_sentences(1)[:10]
    reference_indices = np.repeat(np.arange(10, dtype=np.int32), 4)
    word_characters = Ragged.from_rows([list(map(ord, word)) for word in WORDS])
    sums = compute_overlap_statistics(
        Ragged.from_rows(hypotheses),
        reference_indices,
        Ragged.from_rows(references),
        word_characters,
    ).sum(0)
    reference_lines = format_sentences(references[index] for index in reference_indices)
    arguments = format_sentences(hypotheses), [reference_lines]
    assert compute_bleu(sums) == pytest.approx(
        BLEU(smooth_method="none").corpus_score(*arguments).score, abs=1e-3
    )
    assert compute_chrf(sums) == pytest.approx(
        CHRF(word_order=2).corpus_score(*arguments).score, abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "metric"),
    [("BLEU", BLEU(tokenize="intl")), ("chrF++", CHRF(word_order=2)), ("TER", TER())],
)
def test_subset_score_matches_sacrebleu(name, metric):
    hypotheses, *references = (format_sentences(make_sentences(seed)) for seed in range(3))
    statistics = compute_metric_statistics(name, [text.upper() for text in hypotheses], references)
    expected = metric.corpus_score(hypotheses[5:25], [lines[5:25] for lines in references]).score
    assert statistics.score(slice(5, 25)) == pytest.approx(expected)


def apply_random_edits(words, rng):
    """Return `words` with random deletions, substitutions and block shifts."""
    words = [word if rng.random() < 0.85 else "x" for word in words if rng.random() < 0.9]
    for _ in range(rng.integers(4)):
        start, middle, end = np.sort(rng.integers(len(words) + 1, size=3))
        words[start:end] = words[middle:end] + words[start:middle]
    return words


def generate_edge_cases(seed):
    """Yield (hypothesis, reference, reference) triples that reach the limits of TER's search."""
    rng = np.random.default_rng(seed)
    tokens = [*WORDS, "(A)", "b,", "1.5", "İ", "।", "'", *map(str, range(200))]

    def sample_tokens(length, vocabulary_size):
        return [tokens[index] for index in rng.integers(vocabulary_size, size=length)]

    for lengths in [(0, 0, 0), (0, 3, 1), (3, 0, 0), (2, 130, 1), (90, 2, 30), (30, 75, 0)]:
        yield [sample_tokens(length, 20) for length in lengths]
    for limit, vocabulary_size in [(8, 3), (15, 12), (25, 30)] * 25 + [(40, 2), (130, 200)] * 2:
        reference = sample_tokens(rng.integers(limit // 2, limit), vocabulary_size)
        yield apply_random_edits(reference, rng), reference, apply_random_edits(reference, rng)


@pytest.mark.parametrize("reference_count", [1, 2])
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("BLEU", BLEU(tokenize="intl", lowercase=True)),
        ("chrF++", CHRF(word_order=2, lowercase=True)),
        ("TER", TER()),
    ],
)
def test_segment_statistics_and_signature_match_sacrebleu(name, metric, reference_count):
    columns = list(zip(*generate_edge_cases(reference_count), strict=True))[: 1 + reference_count]
    hypotheses, *references = (list(map(" ".join, column)) for column in columns)
    statistics = compute_metric_statistics(name, hypotheses, references)
    assert statistics.rows.tolist() == metric._extract_corpus_statistics(hypotheses, references)
    assert statistics.signature == str(metric.get_signature())


@pytest.mark.parametrize("length_limit", [9, 25])
def test_nist_matches_nltk(length_limit):
    hypotheses = format_sentences(make_sentences(0, 6, length_limit))
    references = format_sentences(make_sentences(1))
    expected = corpus_nist(
        [[text.split()] for text in references], [text.split() for text in hypotheses]
    )
    assert compute_metric_statistics("NIST", hypotheses, [references]).score() == pytest.approx(
        expected
    )


def test_nist_counts_matches_from_all_references():
    # Each reference word has probability 1/4, so a match is worth 2 bits. No bigram matches.
    assert compute_metric_statistics("NIST", ["a c"], [["a b"], ["c d"]]).score() == pytest.approx(
        2
    )
    assert compute_metric_statistics("NIST", [""], [["a b"]]).score() == 0
