"""A network with one ReLU layer for P(graphone | source letter window, previous target chunks).

Unlike the n-gram model, it conditions on later letters and generalizes across similar letters.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel

_LEFT_CONTEXT, _RIGHT_CONTEXT = 4, 5  # in source letters
_HISTORY_SIZE = 3  # in target chunks
_WINDOW_SIZE = _LEFT_CONTEXT + 1 + _RIGHT_CONTEXT
_SLOT_COUNT = _WINDOW_SIZE + _HISTORY_SIZE  # the network's inputs
_MAX_LOOKBACK = 24  # earlier candidates of a word that are searched for a reusable prediction
_LEARNING_RATE = 0.035
_DROPOUT = 0.1  # the fraction of inputs that a training step omits
_EPOCHS = 7
_HIDDEN_SIZE, _LARGE_HIDDEN_SIZE, _LARGE_CORPUS_PAIRS = 64, 96, 20_000


class GraphoneTable(NamedTuple):
    """int64 arrays by graphone id. The first _SLOT_COUNT rows of input weights are for padding."""

    letter_rows: Array  # the first of the _WINDOW_SIZE rows of input weights of its source letter
    chunk_rows: Array  # the first of the _HISTORY_SIZE rows of its target chunk
    group_starts: Array  # range(start, end) are the ids of the graphones with its source letter
    group_ends: Array


def build_graphone_table(letters: Array, chunks: Array) -> GraphoneTable:
    """Return the table for graphones with these sorted source `letters` and target `chunks`."""
    letter_ids, chunk_ids = (
        np.unique(array, return_inverse=True)[1] for array in (letters, chunks)
    )
    letter_rows = _SLOT_COUNT + letter_ids * _WINDOW_SIZE
    chunk_rows = letter_rows.max() + _WINDOW_SIZE + chunk_ids * _HISTORY_SIZE
    group_bounds = (np.searchsorted(letter_ids, letter_ids, side) for side in ("left", "right"))
    return GraphoneTable(letter_rows, chunk_rows, *group_bounds)


class CharacterContextNetwork(NamedTuple):
    """The weights. The field names are array names in the model format."""

    input_weights: Array  # float32[rows, hidden]: by letter or chunk, then by input slot
    unit_weights: Array  # float32[graphones, hidden]: the output layer; hidden value 0 is always 1


@inlined
def _get_input_row(table: GraphoneTable, sequence: Array, position: int, slot: int) -> int:
    if slot < _WINDOW_SIZE:
        index = position + slot - _LEFT_CONTEXT
        row: int = table.letter_rows[sequence[index]] + slot if 0 <= index < len(sequence) else slot
    else:
        index = position - 1 - (slot - _WINDOW_SIZE)
        row = table.chunk_rows[sequence[index]] + slot - _WINDOW_SIZE if index >= 0 else slot
    return row


@inlined
def _predict_graphone(
    network: CharacterContextNetwork,
    table: GraphoneTable,
    sequence: Array,
    position: int,
    dropout_mask: int,
    hidden: Array,
    probabilities: Array,
) -> None:
    """Fill `hidden`, and `probabilities` for the graphones of the source letter at `position`.

    Input slots whose bit is set in `dropout_mask` are omitted.
    """
    for index in range(len(hidden)):
        hidden[index] = 0
    for slot in range(_SLOT_COUNT):
        if not (dropout_mask >> slot) & 1:
            row = network.input_weights[_get_input_row(table, sequence, position, slot)]
            for index in range(len(hidden)):
                hidden[index] += row[index]
    for index in range(len(hidden)):
        hidden[index] = max(hidden[index], np.float32(0))
    hidden[0] = 1
    group = range(table.group_starts[sequence[position]], table.group_ends[sequence[position]])
    total = np.float32(0)
    for graphone in group:
        logit, row = np.float32(0), network.unit_weights[graphone]
        for index in range(len(hidden)):
            logit += hidden[index] * row[index]
        probabilities[graphone] = np.exp(min(max(logit, np.float32(-30)), np.float32(30)))
        total += probabilities[graphone]
    for graphone in group:
        probabilities[graphone] /= total


@inlined
def _find_reusable_prediction(
    sequences: Ragged, word_indices: Array, sequence_index: int, position: int
) -> int:
    """Find an earlier sequence of the same word with the same graphone and history at `position`.

    Return that graphone's index in `sequences.values`, or -1.
    """
    graphones, offsets = sequences
    for earlier_index in range(sequence_index - 1, max(sequence_index - 1 - _MAX_LOOKBACK, -1), -1):
        if word_indices[earlier_index] != word_indices[sequence_index]:
            break
        i = position
        while i >= max(position - _HISTORY_SIZE, 0):
            if graphones[offsets[earlier_index] + i] != graphones[offsets[sequence_index] + i]:
                break
            i -= 1
        if i < max(position - _HISTORY_SIZE, 0):
            value_index: int = offsets[earlier_index] + position
            return value_index
    return -1


@kernel
def _accumulate_scores(
    network: CharacterContextNetwork,
    table: GraphoneTable,
    sequences: Ragged,
    word_indices: Array,
    hidden: Array,
    probabilities: Array,
    log_probabilities: Array,
    scores: Array,
) -> None:
    """Add each sequence's log probability to `scores`.

    `log_probabilities` is float32 scratch, parallel to `sequences.values`.
    """
    for sequence_index in range(len(scores)):
        start = sequences.offsets[sequence_index]
        sequence = sequences.values[start : sequences.offsets[sequence_index + 1]]
        for position in range(len(sequence)):
            cached_index = _find_reusable_prediction(
                sequences, word_indices, sequence_index, position
            )
            if cached_index < 0:
                _predict_graphone(network, table, sequence, position, 0, hidden, probabilities)
            log_probabilities[start + position] = (
                np.log(probabilities[sequence[position]])
                if cached_index < 0
                else log_probabilities[cached_index]
            )
            scores[sequence_index] += log_probabilities[start + position]


@kernel
def _run_sgd_steps(
    network: CharacterContextNetwork,
    table: GraphoneTable,
    sequences: Ragged,
    examples: Array,
    dropout_masks: Array,
    learning_rate: np.float32,
    scratch: Array,
    probabilities: Array,
) -> None:
    """Update `network` by one SGD step for each (sequence index, position) row of `examples`."""
    hidden, hidden_update = scratch[0], scratch[1]
    for step in range(len(examples)):
        sequence_index, position = examples[step, 0], examples[step, 1]
        sequence = sequences.values[
            sequences.offsets[sequence_index] : sequences.offsets[sequence_index + 1]
        ]
        _predict_graphone(
            network, table, sequence, position, dropout_masks[step], hidden, probabilities
        )
        for index in range(len(hidden)):
            hidden_update[index] = 0
        probabilities[sequence[position]] -= 1  # now the gradient with respect to the logits
        for graphone in range(
            table.group_starts[sequence[position]], table.group_ends[sequence[position]]
        ):
            if abs(probabilities[graphone]) > 1e-3:
                delta = -learning_rate * probabilities[graphone]
                row = network.unit_weights[graphone]
                for index in range(len(hidden)):
                    hidden_update[index] += delta * row[index] * (hidden[index] > 0)
                    row[index] += delta * hidden[index]
        for slot in range(_SLOT_COUNT):
            if not (dropout_masks[step] >> slot) & 1:
                row = network.input_weights[_get_input_row(table, sequence, position, slot)]
                for index in range(len(hidden)):
                    row[index] += hidden_update[index]


def score_sequences(
    network: CharacterContextNetwork, table: GraphoneTable, sequences: Ragged, word_indices: Array
) -> Array:
    """Return float64[sequences]: the log probability of each row of graphones, given its letters.

    Adjacent `sequences` with equal `word_indices` (int32) must have the same source letters.
    """
    hidden = np.empty(network.unit_weights.shape[1], np.float32)
    probabilities = np.empty(len(table.letter_rows), np.float32)
    log_probabilities = np.empty(len(sequences.values), np.float32)
    scores = np.zeros(sequences.row_count)
    _accumulate_scores(
        network, table, sequences, word_indices, hidden, probabilities, log_probabilities, scores
    )
    return scores


def get_weight_shapes(
    table: GraphoneTable, hidden_size: int
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the shapes of a network's two weight arrays for `table` and `hidden_size`."""
    input_row_count = int(table.chunk_rows.max()) + _HISTORY_SIZE
    return (input_row_count, hidden_size), (len(table.letter_rows), hidden_size)


def train_network(table: GraphoneTable, sequences: Ragged) -> CharacterContextNetwork:
    """Return a network trained by SGD, with a fixed seed, on `sequences` of ids in `table`."""
    rng = np.random.default_rng(0)
    hidden_size = _HIDDEN_SIZE if sequences.row_count < _LARGE_CORPUS_PAIRS else _LARGE_HIDDEN_SIZE
    network = CharacterContextNetwork(
        *(
            0.05 * rng.standard_normal(shape, np.float32)
            for shape in get_weight_shapes(table, hidden_size)
        )
    )
    rows = sequences.compute_row_indices()
    examples = np.stack([rows, np.arange(len(rows)) - sequences.offsets[rows]], axis=1)
    mask_pool = (rng.random((4096, _SLOT_COUNT)) < _DROPOUT) @ (1 << np.arange(_SLOT_COUNT))
    scratch = np.empty((2, hidden_size), np.float32)
    probabilities = np.empty(len(table.letter_rows), np.float32)
    for epoch in range(_EPOCHS):
        learning_rate = np.float32(_LEARNING_RATE * (1 - (epoch + 0.5) / _EPOCHS))
        for indices in np.array_split(rng.permutation(len(examples)), 1 + len(examples) // 500_000):
            masks = rng.choice(mask_pool, len(indices))
            block = examples.take(indices, axis=0)
            _run_sgd_steps(
                network, table, sequences, block, masks, learning_rate, scratch, probabilities
            )
    return network
