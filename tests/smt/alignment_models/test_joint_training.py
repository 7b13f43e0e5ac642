from functools import partial
from itertools import product

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.jit.intrinsics import SIMD_LANES
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.smt.alignment_models import joint_e_step, joint_training
from tarjuma.smt.alignment_models.joint_e_step import (
    JUMP_CLASS_COUNT,
    AlignmentShard,
    JointParameters,
    index_word_pairs,
    run_joint_e_step,
)
from tarjuma.smt.alignment_models.joint_training import (
    AlignerSettings,
    AlignmentPriors,
    align_with_tables,
    compute_jump_weights,
    train_and_align,
)
from tarjuma.smt.alignment_models.posteriors import JUMP_OFFSET, NULL_PROBABILITY


def run_hmm_by_enumeration(emissions, get_jump_weight):
    """Return posteriors and jump counts over all alignments. Column 0 of `emissions` is null.

    `get_jump_weight(distance, observation)` uses the pooled class if `observation` is omitted.
    """
    length, position_count = emissions.shape
    posteriors, jump_counts, total = np.zeros_like(emissions), np.zeros((length, SIMD_LANES)), 0
    for links in product(range(position_count), repeat=length):
        weight, previous, path_jumps = 1.0, 0, []
        for observation, position in enumerate(links):
            weight *= emissions[observation, position]
            if position:
                normalizer = sum(
                    get_jump_weight(destination - previous)
                    for destination in range(1, position_count)
                )
                weight *= (
                    (1 - NULL_PROBABILITY)
                    * get_jump_weight(position - previous, observation)
                    / normalizer
                )
                path_jumps.append((observation, position - previous))
                previous = position
            else:
                weight *= NULL_PROBABILITY
        weight *= get_jump_weight(position_count - previous)
        posteriors[range(length), links] += weight
        for observation, distance in path_jumps:
            jump_counts[observation, distance + JUMP_OFFSET] += weight
        total += weight
    return posteriors / total, jump_counts / total


def run_hmm_by_matrices(emissions, get_jump_weight):
    """Return the posteriors by textbook forward-backward, with a null state per position."""
    length, position_count = emissions.shape

    def build_jump_matrix(*observation):
        positions = range(position_count)
        return np.array(
            [
                [
                    get_jump_weight(destination - origin, *observation) * (destination > 0)
                    for destination in positions
                ]
                for origin in positions
            ]
        )

    normalizers = (1 - NULL_PROBABILITY) / build_jump_matrix().sum(axis=1, keepdims=True)
    transitions = [
        np.tile(
            np.hstack(
                [build_jump_matrix(step) * normalizers, NULL_PROBABILITY * np.eye(position_count)]
            ),
            (2, 1),
        )
        for step in range(length)
    ]
    state_emissions = np.hstack([emissions, np.repeat(emissions[:, :1], position_count, axis=1)])
    forward = [np.eye(2 * position_count)[0]]
    backward = [
        np.tile(
            [get_jump_weight(position_count - position) for position in range(position_count)], 2
        )
    ]
    for step in range(length):
        forward.append(forward[-1] @ transitions[step] * state_emissions[step])
        backward.append(transitions[-1 - step] @ (backward[-1] * state_emissions[-1 - step]))
    posteriors = np.array(forward[1:]) * np.array(backward[-2::-1])
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    return np.column_stack(
        [posteriors[:, position_count:].sum(axis=1), posteriors[:, 1:position_count]]
    ), None


def run_model1(emissions, _):
    return emissions / emissions.sum(axis=1, keepdims=True), None


@pytest.mark.parametrize(
    ("reference", "lengths"),
    [
        (run_model1, (5, 3)),
        (run_hmm_by_enumeration, (1, 1)),
        (run_hmm_by_enumeration, (3, 4)),
        (run_hmm_by_enumeration, (4, 2)),
        (run_hmm_by_matrices, (31, 32)),
        (run_hmm_by_matrices, (70, 33)),
    ],
)
def test_expectations_match_the_reference_implementation(reference, lengths):
    rng = np.random.default_rng(sum(lengths))
    source, target = (Ragged.from_rows([range(length)]) for length in lengths)
    keys, cells = index_word_pairs(source, target)
    table = rng.random((len(keys), 2), np.float32) ** 3
    nulls = [rng.random(length, np.float32) for length in lengths[::-1]]
    jumps = compute_jump_weights(rng.random((2, JUMP_CLASS_COUNT, SIMD_LANES)) * 50)
    classes = [rng.integers(0, 3, length, np.uint8) for length in lengths]
    shard = AlignmentShard(source, target, *classes, cells, np.arange(len(keys), dtype=np.int32))
    parameters = JointParameters(table, *nulls, jumps)
    expectations = run_joint_e_step(
        shard, parameters, reference is not run_model1, decode_links=True
    )

    def get_jump_weight(direction, distance, observation=None):
        jump_class = (
            JUMP_CLASS_COUNT if observation is None else classes[1 - direction][observation]
        )
        return float(jumps[direction, jump_class, 0, jumps.shape[3] // 2 + distance])

    grids = table.reshape(*lengths, 2).astype(float)
    (forward, forward_jumps), (reverse, reverse_jumps) = (
        reference(np.column_stack([nulls[direction], grid]), partial(get_jump_weight, direction))
        for direction, grid in enumerate([grids[:, :, 0].T, grids[:, :, 1]])
    )
    assert expectations.pair_counts == pytest.approx(
        (forward[:, 1:].T * reverse[:, 1:]).ravel(), abs=1e-4
    )
    assert expectations.null_forward == pytest.approx(forward[:, 0], abs=1e-4)
    assert expectations.null_reverse == pytest.approx(reverse[:, 0], abs=1e-4)
    mean, posterior_links = (
        (forward[:, 1:].T + reverse[:, 1:]) / 2,
        expectations.posterior_links.values,
    )
    assert posterior_links[["source", "target"]].tolist() == list(
        zip(*np.nonzero(mean > 1 / 8), strict=True)
    )
    assert posterior_links["posterior"] == pytest.approx(mean[mean > 1 / 8], abs=1e-4)
    for links, posteriors in (
        (expectations.forward_links, forward),
        (expectations.reverse_links, reverse),
    ):
        posteriors[:, 0] /= joint_e_step._NULL_PENALTY_FACTOR
        assert links.tolist() == (posteriors.argmax(axis=1) - 1).tolist()
    if forward_jumps is not None:
        expected = np.zeros((2, JUMP_CLASS_COUNT, SIMD_LANES))
        np.add.at(expected[0], classes[1], forward_jumps)
        np.add.at(expected[1], classes[0], reverse_jumps)
        assert expectations.jump_counts == pytest.approx(expected, abs=1e-4)


def generate_cipher_corpus():
    """Return sentence pairs in which the target is the reversed source with substituted ids."""
    rng = np.random.default_rng(0)
    sources = [rng.permutation(60)[: rng.integers(2, 12)].tolist() for _ in range(400)]
    return Ragged.from_rows(sources), Ragged.from_rows(
        [[59 - word for word in row[::-1]] for row in sources]
    )


def test_aligns_a_reversed_substitution_cipher(executor):
    source, target = generate_cipher_corpus()
    expected = [position for length in source.lengths for position in reversed(range(length))]
    alignment = train_and_align(source, target, AlignerSettings(), executor)
    assert alignment.forward.values.tolist() == expected == alignment.reverse.values.tolist()


def test_trained_tables_align_text_with_unseen_words(executor):
    tables = train_and_align(*generate_cipher_corpus(), AlignerSettings(), executor).tables
    source, target = Ragged.from_rows([[3, 70, 8]]), Ragged.from_rows([[51, 99, 56]])
    assert align_with_tables(tables, source, target, executor).forward.values.tolist() == [2, 1, 0]


def test_prior_counts_resolve_ambiguous_links(executor):
    source, target = Ragged.from_rows([[0, 1]]), Ragged.from_rows([[0, 1]])
    priors = AlignmentPriors.create_empty(source, target)._replace(
        prior_counts=lambda keys: np.isin(keys, [1, 1 << 32]).astype(np.float32)
    )
    links = train_and_align(source, target, AlignerSettings(), executor, priors).forward
    assert links.values.tolist() == [1, 0]


def test_tables_are_independent_of_thread_count(monkeypatch):
    monkeypatch.setattr(joint_training, "_CELLS_PER_SHARD", 1000)
    tables = []
    for threads in (1, 3):
        with open_executor(threads) as executor:
            tables.append(
                train_and_align(*generate_cipher_corpus(), AlignerSettings(), executor).tables
            )
    assert [array.tobytes() for array in tables[0]] == [array.tobytes() for array in tables[1]]


def test_maximum_length_is_accepted_and_longer_is_rejected(executor):
    positions = list(range(joint_training.MAX_ALIGNMENT_LENGTH))
    text = Ragged.from_rows([positions, *([position] for position in positions)])
    assert (
        train_and_align(text, text, AlignerSettings(), executor).forward.get_row(0).tolist()
        == positions
    )
    max_length_text = text.slice(range(1))
    with pytest.raises(ValueError, match="1 to 500"):
        train_and_align(
            max_length_text,
            Ragged.from_rows([range(joint_training.MAX_ALIGNMENT_LENGTH + 1)]),
            AlignerSettings(),
            executor,
        )
