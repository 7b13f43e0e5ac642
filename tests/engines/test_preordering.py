from itertools import combinations, pairwise

import numpy as np
import pytest

from tarjuma.engines.phrase_based.preordering.btg_parser import find_best_order
from tarjuma.engines.phrase_based.preordering.network import (
    HIDDEN_SIZE,
    LANDMARK_COUNT,
    PairOrderInputs,
    PairOrderNetwork,
    _merge_replicas,
    _train_on_sentences,
    allocate_scratch,
    get_weight_shapes,
)
from tarjuma.engines.phrase_based.preordering.preorderer import Preorderer, compute_target_ranks
from tarjuma.runtime.arrays import Ragged, compute_offsets, set_read_only
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language


def make_random_case(rng, length):
    network = PairOrderNetwork(
        *(rng.normal(0, 0.4, shape).astype(np.float32) for shape in get_weight_shapes(9))
    )
    features = rng.integers(0, 9, (length, 3), np.int32)
    return network, PairOrderInputs(
        compute_offsets([length]), features, rng.integers(0, 5, (length, 2), np.uint8)
    )


def predict_reference(network, inputs, first, second):
    """Return the outcome probabilities of the words `first` and `second`, computed with NumPy."""
    embeddings = network.surroundings[inputs.features].astype(float).sum(axis=1)
    rows = [*np.unique(inputs.landmarks[first + 1 : second]), LANDMARK_COUNT + second - first - 1]
    hidden = (
        embeddings[first, :HIDDEN_SIZE]
        + embeddings[second, HIDDEN_SIZE:]
        + network.between[rows].sum(0, float)
    )
    odds = np.exp(network.outputs @ np.maximum(hidden, 0))
    return odds / odds.sum()


def parse_reference(network, inputs, start, end):
    """Return (score, best permutation) of a span, by recursion over its split points."""
    if end - start == 1:
        return 0, [start]
    candidates = []
    for middle in range(start + 1, end):
        (left_score, left), (right_score, right) = (
            parse_reference(network, inputs, *span) for span in pairwise((start, middle, end))
        )
        swap_gain = sum(
            (2 * predict_reference(network, inputs, left_word, right_word)[2:].sum() - 1)
            / (right_word - left_word) ** 0.5
            for left_word in left
            for right_word in right
        )
        straight = predict_reference(network, inputs, left[-1], right[0])[0]
        inverted = predict_reference(network, inputs, left[0], right[-1])[3] + swap_gain
        candidates += [
            (left_score + right_score + straight, left + right),
            (left_score + right_score + inverted, right + left),
        ]
    return max(candidates)


def parse_with_kernel(network, inputs, is_attached, is_ordered):
    order = np.empty(len(is_attached), np.int64)
    find_best_order(
        PairOrderNetwork(*map(set_read_only, network)),
        inputs,
        is_attached,
        compute_offsets(is_ordered),
        order,
    )
    return order.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_parser_matches_the_recursive_reference(seed):
    network, inputs = make_random_case(np.random.default_rng(seed), 1 + seed)
    no_constraints = np.zeros(1 + seed, bool)
    assert (
        parse_with_kernel(network, inputs, no_constraints, no_constraints)
        == parse_reference(network, inputs, 0, 1 + seed)[1]
    )


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6, 7, 8])  # seeds for which some words move
def test_permutation_satisfies_the_constraints(seed):
    rng = np.random.default_rng(seed)
    is_attached, is_ordered = rng.random((2, 60)) < 0.2
    order = parse_with_kernel(*make_random_case(rng, 60), is_attached, is_ordered)
    assert sorted(order) == list(range(60)) != order
    assert [token for token in order if is_ordered[token]] == np.flatnonzero(is_ordered).tolist()
    assert all(
        order.index(token) == order.index(token - 1) + 1
        for token in range(1, 60)
        if is_attached[token]
    )


def test_update_matches_the_finite_difference_gradient():
    rng = np.random.default_rng(0)
    (network, inputs), ranks = make_random_case(rng, 6), rng.permutation(6).astype(np.int32)

    def compute_log_likelihood(network):
        total = 0
        for left_word, right_word in combinations(range(6), 2):
            rank_delta = ranks[right_word] - ranks[left_word]
            outcome = {1: 0, -1: 3}.get(rank_delta, 1 if rank_delta > 0 else 2)
            total += (
                np.log(predict_reference(network, inputs, left_word, right_word)[outcome])
                / (right_word - left_word) ** 0.5
            )
        return total

    updated = PairOrderNetwork(*(rows.copy() for rows in network))
    gradients = PairOrderNetwork(*(np.zeros(shape, np.float32) for shape in get_weight_shapes(6)))
    accumulators = PairOrderNetwork(*(np.full(len(rows), 1e8, np.float32) for rows in network))
    rates, scratch = np.full(2, 10, np.float32), allocate_scratch(6)
    _train_on_sentences(updated, inputs, ranks, rates, scratch, gradients, accumulators)
    for name in PairOrderNetwork._fields:
        rows, direction = getattr(network, name), rng.normal(size=getattr(network, name).shape)
        finite_difference = compute_log_likelihood(
            network._replace(**{name: rows + 1e-6 * direction})
        ) - compute_log_likelihood(network)
        step = ((getattr(updated, name) - rows) * direction).sum()
        assert step * 1e3 == pytest.approx(finite_difference * 1e6, rel=0.01)


def test_unaligned_words_are_ranked_with_their_head():
    sentences, tokens, target_positions = (
        Ragged.from_rows([range(4), range(2)]),
        np.array([0, 2]),
        np.array([5, 1]),
    )
    ranks = [
        compute_target_ranks(sentences, tokens, target_positions, get_language(code)).tolist()
        for code in ("en", "hi")
    ]
    assert ranks == [[3, 0, 1, 2, 0, 1], [2, 3, 0, 1, 0, 1]]


@pytest.mark.parametrize("sentence_count", [400, 1600])  # for one replica, and for two
def test_verb_final_order_is_learned_without_a_tagger(sentence_count, executor):
    rng = np.random.default_rng(0)
    nouns, verbs = ["ba", "be", "bi", "bo", "bu"], ["ta", "te", "ti"]
    lines, ranks = [], []
    for _ in range(sentence_count):
        subject, objects = (rng.choice(nouns, rng.integers(1, 4)).tolist() for _ in range(2))
        lines.append(" ".join([*subject, rng.choice(verbs), *objects]))
        last = len(subject) + len(objects)
        ranks.append([*range(len(subject)), last, *range(len(subject), last)])
    text = encode_lines(lines, get_language("sw"))
    words, ranks = text.to_word_ids(text.build_vocabulary()).values, Ragged.from_rows(ranks)
    preorderer = Preorderer.train(text, words, None, ranks.values, executor)
    order = preorderer.predict_order(text, words, None, *np.zeros((3, len(words)), bool))
    identity_ranks = np.arange(len(words)) - np.repeat(ranks.offsets[:-1], ranks.lengths)
    assert (ranks.values[order] == identity_ranks).all()
    assert Preorderer.train(text, words, None, identity_ranks.astype(np.int32), executor) is None


def test_merge_weights_replicas_by_accumulator_growth():
    rng = np.random.default_rng(0)
    rows, baseline = rng.random((2, 9, 5), np.float32), rng.random(9, np.float32)
    gains = rng.random((2, 9), np.float32) * (np.arange(18).reshape(2, 9) % 4 > 0)
    accumulators, total = baseline + gains, baseline + gains.sum(axis=0)
    expected = (rows * gains[..., None]).sum(axis=0) / gains.sum(axis=0)[:, None]
    _merge_replicas(tuple(rows), tuple(accumulators), baseline)
    assert np.allclose(rows, expected, atol=1e-4)
    assert np.allclose([*accumulators, baseline], total)
