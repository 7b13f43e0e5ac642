import numpy as np
import pytest

from tarjuma.engines.phrase_based.features.lexical_selection_network import (
    EMBEDDING_SIZE,
    BilinearEmbeddings,
    CandidatePhrases,
    _train_on_samples,
    score_candidate_phrases,
)
from tarjuma.runtime.arrays import Ragged, compute_offsets, set_read_only


def make_random_embeddings(rng):
    return BilinearEmbeddings(*rng.normal(0, 0.3, (2, 6, EMBEDDING_SIZE)).astype(np.float32))


def test_phrase_scores_match_a_numpy_reference():
    rng = np.random.default_rng(0)
    embeddings, features = make_random_embeddings(rng), rng.integers(0, 6, (4, 3), np.int32)
    spans, groups, phrases = [[0, 2, 1], [1, 4, 0], [2, 4, 1]], [[0], [1, 2]], [[0, 1], [2], [3, 4]]
    source_positions, units = np.array([2, 0, 1, 0, 1]), rng.integers(0, 6, (5, 2))
    candidates = CandidatePhrases(
        np.array(spans),
        compute_offsets([1, 2]),
        compute_offsets([2, 1, 2]),
        source_positions,
        units,
    )
    scores, scratch = np.empty(5, np.float32), np.empty((4, EMBEDDING_SIZE), np.float32)
    score_candidate_phrases(
        BilinearEmbeddings(*map(set_read_only, embeddings)), features, candidates, scratch, scores
    )
    products = embeddings.features[features].sum(axis=1) @ embeddings.targets[units].sum(axis=1).T
    expected = [
        sum(products[start + source_positions[word], word] for word in phrases[phrase])
        for start, _, group in spans
        for phrase in groups[group]
    ]
    assert scores == pytest.approx(expected, abs=1e-4)


def test_update_matches_the_finite_difference_gradient():
    rng, rows = np.random.default_rng(1), [[0, 1], [], [2, 3, 4, 1]]
    embeddings, features = make_random_embeddings(rng), np.array([[0, -1, 4]], np.int32)

    def compute_log_likelihood(feature_embeddings, targets):
        scores = [
            feature_embeddings[[0, 4]].sum(0, float) @ targets[row].sum(0, float) for row in rows
        ]
        return scores[0] - np.logaddexp.reduce(scores)

    updated, accumulators = (
        BilinearEmbeddings(*np.array(embeddings)),
        BilinearEmbeddings(*np.full((2, 6), 1e8, np.float32)),
    )
    translations = Ragged(np.array([0, 1, 2, 3, 4, 1]), compute_offsets(list(map(len, rows))))
    rate, scratch = np.float32(10), np.empty((4, EMBEDDING_SIZE), np.float32)
    _train_on_samples(
        updated, features, np.array([[0, 1, 2]]), translations, rate, accumulators, scratch
    )
    direction = rng.normal(size=(2, 6, EMBEDDING_SIZE))
    finite_difference = compute_log_likelihood(
        *(embeddings + 1e-6 * direction)
    ) - compute_log_likelihood(*embeddings)
    assert ((np.array(updated) - embeddings) * direction).sum() * 1e3 == pytest.approx(
        finite_difference * 1e6, 0.01
    )
