from collections import Counter
from itertools import pairwise
from math import log

import numpy as np

from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.lm.word_classes import cluster_words


def compute_log_likelihood(sentences, classes):
    """Return the class bigram log-likelihood, without the terms independent of `classes`."""
    text = [-1]
    for sentence in sentences:
        text += [*(classes[word] for word in sentence), -1]
    bigrams, unigrams = Counter(pairwise(text)), Counter(text[1:])
    return sum(n * log(n) for n in bigrams.values()) - 2 * sum(
        n * log(n) for n in unigrams.values()
    )


def test_no_single_exchange_increases_the_likelihood():
    rng = np.random.default_rng(0)
    sentences = [(rng.zipf(1.3, rng.integers(1, 9)) % 20).tolist() for _ in range(200)]
    classes = cluster_words(Ragged.from_rows(sentences), 20, 4).tolist()
    log_likelihood = compute_log_likelihood(sentences, classes)
    for word in range(20):
        for class_id in range(4):
            changed_classes = [*classes[:word], class_id, *classes[word + 1 :]]
            assert compute_log_likelihood(sentences, changed_classes) <= log_likelihood + 1e-5


def test_words_with_the_same_distribution_share_a_class():
    rng = np.random.default_rng(1)
    sentences = rng.integers(0, 5, (300, 3)) + np.array([0, 5, 10])
    classes = cluster_words(Ragged.from_rows(sentences.tolist()), 15, 3).reshape(3, 5)
    assert (classes == classes[:, :1]).all()
    assert sorted(classes[:, 0]) == [0, 1, 2]
