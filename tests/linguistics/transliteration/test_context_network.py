import numpy as np
import pytest

from tarjuma.linguistics.transliteration import context_network
from tarjuma.runtime.arrays import Ragged

LETTERS, CHUNKS = np.array([7, 7, 7, 8, 9, 9]), np.array([0, 30, 31, 30, 32, 0])
TABLE = context_network.build_graphone_table(LETTERS, CHUNKS)
SEQUENCES = [[1], [0, 3, 4], [5, 2, 2, 3, 1, 0, 4, 4, 3, 5, 1, 2]]
HIDDEN_SIZE = 8


@pytest.fixture
def network():
    rng = np.random.default_rng(0)
    shapes = context_network.get_weight_shapes(TABLE, HIDDEN_SIZE)
    return context_network.CharacterContextNetwork(
        *(0.25 * rng.standard_normal(shape, np.float32) for shape in shapes)
    )


def run_reference_forward(network, sequence, position, dropout_mask=0):
    """Return the input rows, the hidden layer and each graphone's probability, using NumPy."""
    letters = (
        [0] * context_network._LEFT_CONTEXT
        + TABLE.letter_rows[sequence].tolist()
        + [0] * context_network._RIGHT_CONTEXT
    )
    chunks = (
        TABLE.chunk_rows[sequence[:position]].tolist()[::-1]
        + [context_network._WINDOW_SIZE] * context_network._HISTORY_SIZE
    )
    rows = [
        row + offset
        for offset, row in enumerate(letters[position : position + context_network._WINDOW_SIZE])
    ]
    rows += [row + offset for offset, row in enumerate(chunks[: context_network._HISTORY_SIZE])]
    rows = [row for slot, row in enumerate(rows) if not dropout_mask >> slot & 1]
    hidden = np.r_[1, np.maximum(network.input_weights[rows].sum(axis=0), 0)[1:]]
    probabilities = np.exp(network.unit_weights @ hidden) * np.equal(
        LETTERS, LETTERS[sequence[position]]
    )
    return rows, hidden, probabilities / probabilities.sum()


def test_input_rows_are_unique_per_symbol_and_slot():
    rows = [*range(context_network._SLOT_COUNT)]
    rows += [
        row + offset
        for row in set(TABLE.letter_rows)
        for offset in range(context_network._WINDOW_SIZE)
    ]
    rows += [
        row + offset
        for row in set(TABLE.chunk_rows)
        for offset in range(context_network._HISTORY_SIZE)
    ]
    assert sorted(rows) == list(range(context_network.get_weight_shapes(TABLE, HIDDEN_SIZE)[0][0]))


def compute_scores(network, sequences, word_indices):
    return context_network.score_sequences(
        network, TABLE, Ragged.from_rows(sequences), np.array(word_indices, np.int32)
    )


def test_scores_match_numpy_for_candidates_with_common_subsequences(network):
    rng = np.random.default_rng(0)
    groups = [np.flatnonzero(LETTERS[graphone] == LETTERS) for graphone in SEQUENCES[-1]]
    sequences = SEQUENCES + [[rng.choice(group) for group in groups] for _ in range(40)]
    expected = [
        sum(
            np.log(run_reference_forward(network, sequence, position)[2][graphone])
            for position, graphone in enumerate(sequence)
        )
        for sequence in sequences
    ]
    assert compute_scores(network, sequences, [0, 1] + [2] * 41) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("sequence_index", "position", "dropout_mask"),
    [(0, 0, 0), (1, 2, 0), (2, 6, 0), (2, 11, 0b10000010110)],
)
def test_sgd_step_matches_analytic_gradient(network, sequence_index, position, dropout_mask):
    rows, hidden, logit_gradient = run_reference_forward(
        network, SEQUENCES[sequence_index], position, dropout_mask
    )
    logit_gradient[SEQUENCES[sequence_index][position]] -= 1
    learning_rate, expected_input_weights = np.float32(0.1), network.input_weights.copy()
    # The first hidden value is constant, so the first column of input weights has no effect.
    expected_input_weights[rows] -= (
        learning_rate * (logit_gradient @ network.unit_weights) * (hidden > 0)
    )
    expected_output_weights = network.unit_weights - learning_rate * np.outer(
        logit_gradient, hidden
    )
    scratch, probabilities = (
        np.empty((2, HIDDEN_SIZE), np.float32),
        np.empty(len(LETTERS), np.float32),
    )
    examples, masks = np.array([[sequence_index, position]]), np.array([dropout_mask])
    context_network._run_sgd_steps(
        network,
        TABLE,
        Ragged.from_rows(SEQUENCES),
        examples,
        masks,
        learning_rate,
        scratch,
        probabilities,
    )
    assert network.unit_weights == pytest.approx(expected_output_weights, abs=1e-5)
    assert network.input_weights[:, 1:] == pytest.approx(expected_input_weights[:, 1:], abs=1e-5)


def test_network_learns_right_context():
    rng = np.random.default_rng(0)
    suffixes = rng.integers(0, 3, (600, 2)).tolist()
    correct = [
        [4 if index % 2 else 5, 3, 3, *row[: 1 + index % 2]] for index, row in enumerate(suffixes)
    ]
    incorrect = [[9 - sequence[0], *sequence[1:]] for sequence in correct]
    network = context_network.train_network(TABLE, Ragged.from_rows(correct))
    scores = [compute_scores(network, sequences, range(600)) for sequences in (correct, incorrect)]
    assert (scores[0] > scores[1] + 1).all()
