"""A network with one ReLU layer that predicts the relative target order of two source words.

The hidden layer sums embeddings of the left word's context, the right word's context, their
distance, and the distinct landmarks (POS tags, word classes and frequent words) between them.
"""

from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.vectors import (
    ONE,
    add_scaled_vector,
    apply_adagrad_step,
    clear_vector,
    compute_dot_product,
    sum_rows,
)
from tarjuma.runtime.parallel.executor import Executor

# The outcomes: the target position of the left word relative to the right word.
ADJACENT_BEFORE, BEFORE, AFTER, ADJACENT_AFTER = range(OUTCOME_COUNT := 4)
MAX_PAIR_DISTANCE = 40  # words further apart keep their order
LANDMARK_COUNT = 256
HIDDEN_SIZE = 64

_EMBEDDING_LEARNING_RATE = np.float32(0.2)
_OUTPUT_LEARNING_RATE = np.float32(0.1)
_DROPOUT = 0.15
_INITIAL_ACCUMULATOR = 0.1  # AdaGrad's sum of squared gradients; damps the first updates
_EPOCHS = 4
_MAX_STEPS = 120_000  # sentences, over all epochs
_SENTENCES_PER_MERGE, _MIN_MERGES = 800, 32
_MIN_SENTENCES_FOR_TWO_REPLICAS = 1500  # with fewer, two replicas are less accurate than one


class PairOrderInputs(NamedTuple):
    """The network's input for a batch of sentences."""

    offsets: Array  # int64[sentences + 1]
    features: Array  # int32[tokens, features]: row indices into PairOrderNetwork.surroundings
    landmarks: Array  # uint8[tokens, 2]


class PairOrderNetwork(NamedTuple):
    """The weights. The field names are array names in model files."""

    # float32[features, 2 * HIDDEN_SIZE]: context embeddings for the left word, then for the right
    surroundings: Array
    # float32[LANDMARK_COUNT + MAX_PAIR_DISTANCE, HIDDEN_SIZE]: by landmark, then by distance - 1
    between: Array
    outputs: Array  # float32[OUTCOME_COUNT, HIDDEN_SIZE]


class PairOrderScratch(NamedTuple):
    """Buffers for one sentence. A pair's `gap` is the number of words between its two words."""

    embeddings: Array  # float32[max_length, 2 * HIDDEN_SIZE]: each word's summed context embeddings
    hidden: Array  # float32[MAX_PAIR_DISTANCE, HIDDEN_SIZE]: one left word's activations, by gap
    probabilities: (
        Array  # float32[MAX_PAIR_DISTANCE, OUTCOME_COUNT]: the outputs for the same pairs
    )
    running_sum: Array  # float32[HIDDEN_SIZE]: the left word's embedding plus the landmarks so far
    first_landmark_gaps: (
        Array  # int64[LANDMARK_COUNT]: the gap of each landmark's first word, or -1
    )


def allocate_scratch(max_length: int) -> PairOrderScratch:
    """Return uninitialized buffers for sentences of up to `max_length` tokens."""
    buffer_shapes = (
        (max_length, 2 * HIDDEN_SIZE),
        (MAX_PAIR_DISTANCE, HIDDEN_SIZE),
        (MAX_PAIR_DISTANCE, OUTCOME_COUNT),
        HIDDEN_SIZE,
    )
    embeddings, hidden, probabilities, running_sum = (
        np.empty(shape, np.float32) for shape in buffer_shapes
    )
    return PairOrderScratch(
        embeddings, hidden, probabilities, running_sum, np.empty(LANDMARK_COUNT, np.int64)
    )


@inlined
def compute_word_embeddings(network: PairOrderNetwork, features: Array, embeddings: Array) -> None:
    """Set `embeddings[i]` to the sum of the embeddings of `features[i]`, skipping negative IDs."""
    for word in range(len(features)):
        sum_rows(embeddings[word], network.surroundings, features[word])


@inlined
def predict_pair_orders(
    network: PairOrderNetwork, landmarks: Array, word: int, scratch: PairOrderScratch
) -> int:
    """Run the forward pass for `word` with each following word within MAX_PAIR_DISTANCE.

    Fill `scratch.hidden` and `scratch.probabilities`, and return the number of pairs.
    """
    pair_count = min(len(landmarks) - word - 1, MAX_PAIR_DISTANCE)
    for index in range(HIDDEN_SIZE):
        scratch.running_sum[index] = scratch.embeddings[word, index]
    for landmark in range(LANDMARK_COUNT):
        scratch.first_landmark_gaps[landmark] = -1
    for gap in range(pair_count):
        hidden, probabilities, right_word = (
            scratch.hidden[gap],
            scratch.probabilities[gap],
            word + gap + 1,
        )
        right_embedding, distance_embedding = (
            scratch.embeddings[right_word, HIDDEN_SIZE:],
            network.between[LANDMARK_COUNT + gap],
        )
        for index in range(HIDDEN_SIZE):
            hidden[index] = max(
                scratch.running_sum[index] + right_embedding[index] + distance_embedding[index],
                np.float32(0),
            )
        total = np.float32(0)
        for outcome in range(OUTCOME_COUNT):
            logit = compute_dot_product(hidden, network.outputs[outcome])
            probabilities[outcome] = np.exp(min(max(logit, np.float32(-30)), np.float32(30)))
            total += probabilities[outcome]
        for outcome in range(OUTCOME_COUNT):
            probabilities[outcome] /= total
        for landmark in landmarks[right_word]:
            if scratch.first_landmark_gaps[landmark] < 0:
                scratch.first_landmark_gaps[landmark] = gap
                add_scaled_vector(scratch.running_sum, network.between[landmark], ONE)
    return pair_count


@inlined
def _add_gradient(
    network: PairOrderNetwork,
    landmarks: Array,
    ranks: Array,
    word: int,
    scratch: PairOrderScratch,
    gradients: PairOrderNetwork,
) -> None:
    """Add to `gradients` that of the log likelihood of the pairs whose left word is `word`.

    `gradients.surroundings` is indexed by word position, not by feature.
    """
    pair_count = predict_pair_orders(network, landmarks, word, scratch)
    clear_vector(
        scratch.running_sum
    )  # reused for the summed hidden gradients of all pairs with a larger gap
    for gap in range(pair_count - 1, -1, -1):
        right_word, hidden, errors = word + gap + 1, scratch.hidden[gap], scratch.probabilities[gap]
        for landmark in landmarks[right_word]:
            if scratch.first_landmark_gaps[landmark] == gap:
                add_scaled_vector(gradients.between[landmark], scratch.running_sum, ONE)
                scratch.first_landmark_gaps[landmark] = -1
        rank_delta = ranks[right_word] - ranks[word]
        errors[BEFORE - (rank_delta == 1) if rank_delta > 0 else AFTER + (rank_delta == -1)] -= 1
        weight = np.float32(-1) / np.sqrt(np.float32(gap + 1))
        for outcome in range(OUTCOME_COUNT):
            errors[outcome] *= weight
            add_scaled_vector(gradients.outputs[outcome], hidden, errors[outcome])
        outputs = network.outputs
        error_0, error_1, error_2, error_3 = errors[0], errors[1], errors[2], errors[3]
        for index in range(HIDDEN_SIZE):
            derivative = error_0 * outputs[0, index] + error_1 * outputs[1, index]
            derivative += error_2 * outputs[2, index] + error_3 * outputs[3, index]
            hidden[index] = derivative if hidden[index] > 0 else np.float32(0)
        add_scaled_vector(scratch.running_sum, hidden, ONE)
        add_scaled_vector(gradients.surroundings[right_word, HIDDEN_SIZE:], hidden, ONE)
        add_scaled_vector(gradients.between[LANDMARK_COUNT + gap], hidden, ONE)
    add_scaled_vector(gradients.surroundings[word, :HIDDEN_SIZE], scratch.running_sum, ONE)


@kernel
def _train_on_sentences(
    network: PairOrderNetwork,
    inputs: PairOrderInputs,
    ranks: Array,
    rates: Array,
    scratch: PairOrderScratch,
    gradients: PairOrderNetwork,
    accumulators: PairOrderNetwork,
) -> None:
    """Make one AdaGrad update of `network` per sentence of `inputs`.

    `rates` has the learning rates of the embeddings and of the output layer. `accumulators` has one
    sum of squared gradients per weight row. `gradients` is zero on entry and on return.
    """
    for sentence in range(len(inputs.offsets) - 1):
        start, end = inputs.offsets[sentence], inputs.offsets[sentence + 1]
        features, landmarks = inputs.features[start:end], inputs.landmarks[start:end]
        compute_word_embeddings(network, features, scratch.embeddings)
        for word in range(end - start):
            _add_gradient(network, landmarks, ranks[start:end], word, scratch, gradients)
        for word in range(end - start):
            gradient = gradients.surroundings[word]
            for feature in features[word]:
                if feature >= 0:
                    apply_adagrad_step(
                        network.surroundings[feature],
                        gradient,
                        accumulators.surroundings,
                        feature,
                        rates[0],
                    )
            clear_vector(gradient)
        for row in range(len(network.between)):
            apply_adagrad_step(
                network.between[row], gradients.between[row], accumulators.between, row, rates[0]
            )
            clear_vector(gradients.between[row])
        for row in range(OUTCOME_COUNT):
            apply_adagrad_step(
                network.outputs[row], gradients.outputs[row], accumulators.outputs, row, rates[1]
            )
            clear_vector(gradients.outputs[row])


def get_weight_shapes(feature_count: int) -> list[tuple[int, int]]:
    """Return the shape of each field of a PairOrderNetwork with `feature_count` features."""
    return [
        (feature_count, 2 * HIDDEN_SIZE),
        (LANDMARK_COUNT + MAX_PAIR_DISTANCE, HIDDEN_SIZE),
        (OUTCOME_COUNT, HIDDEN_SIZE),
    ]


@kernel
def _merge_replicas(
    weights: tuple[Array, Array], accumulators: tuple[Array, Array], baseline: Array
) -> None:
    """Set each row of both replicas' `weights` to its weighted mean, and merge `accumulators`.

    A replica's weight is the growth of its accumulator over `baseline`, which is then updated.
    """
    for row in range(len(baseline)):
        gain_0, gain_1 = accumulators[0][row] - baseline[row], accumulators[1][row] - baseline[row]
        if gain_0 + gain_1 > 0:
            row_0, row_1, fraction = weights[0][row], weights[1][row], gain_1 / (gain_0 + gain_1)
            for index in range(len(row_0)):
                row_0[index] = row_1[index] = row_0[index] + fraction * (
                    row_1[index] - row_0[index]
                )
            accumulators[0][row] = accumulators[1][row] = baseline[row] = (
                baseline[row] + gain_0 + gain_1
            )


class _NetworkReplica:
    """A copy of the network that is trained independently between merges."""

    def __init__(
        self, network: PairOrderNetwork, inputs: PairOrderInputs, ranks: Array, seed: int
    ) -> None:
        self.network = PairOrderNetwork(*map(np.copy, network))
        self.accumulators = PairOrderNetwork(
            *(np.full(len(layer), _INITIAL_ACCUMULATOR, np.float32) for layer in network)
        )
        self._inputs, self._ranks = inputs, Ragged(ranks, inputs.offsets)
        max_length, self._rng = int(self._ranks.lengths.max()), np.random.default_rng(seed)
        self._gradients = PairOrderNetwork(
            *(np.zeros(shape, np.float32) for shape in get_weight_shapes(max_length))
        )
        self._scratch = allocate_scratch(max_length)

    def train(self, sentence_indices: Array, rate_scale: float) -> None:
        """Train on these sentences with feature dropout, at `rate_scale` times the base rates."""
        token_indices, offsets = self._ranks.locate_rows(sentence_indices)
        features = self._inputs.features.take(token_indices, axis=0)
        features[self._rng.integers(0, 256, features.shape, np.uint8) < 256 * _DROPOUT] = -1
        inputs = PairOrderInputs(
            offsets, features, self._inputs.landmarks.take(token_indices, axis=0)
        )
        rates = np.array([_EMBEDDING_LEARNING_RATE, _OUTPUT_LEARNING_RATE]) * np.float32(rate_scale)
        ranks = self._ranks.values[token_indices]
        _train_on_sentences(
            self.network, inputs, ranks, rates, self._scratch, self._gradients, self.accumulators
        )


def train_pair_order_network(
    inputs: PairOrderInputs, ranks: Array, feature_count: int, executor: Executor
) -> PairOrderNetwork:
    """Return a network trained on `inputs`, whose feature IDs are below `feature_count`.

    `ranks` is int32[tokens]: each word's position when its sentence is in target order. Two
    replicas split the sentences, whatever the thread count, since more would be less accurate.
    """
    rng, sentence_count = np.random.default_rng(0), len(inputs.offsets) - 1
    initial = PairOrderNetwork(
        *(np.zeros(shape, np.float32) for shape in get_weight_shapes(feature_count))
    )
    initial.between[LANDMARK_COUNT:] = 0.1
    initial.outputs[:] = 0.2 * rng.standard_normal(initial.outputs.shape)
    primary, secondary = (_NetworkReplica(initial, inputs, ranks, seed) for seed in (1, 2))
    baselines = list(map(np.copy, primary.accumulators))
    order = np.concatenate([rng.permutation(sentence_count) for _ in range(_EPOCHS)])
    order = order[:_MAX_STEPS]
    batches = np.array_split(order, max(len(order) // _SENTENCES_PER_MERGE, _MIN_MERGES))
    for batch_index, batch in enumerate(
        executor.progress.track("Training the pre-ordering model", batches, len(batches))
    ):
        split = (
            (len(batch) + 1) // 2
            if sentence_count >= _MIN_SENTENCES_FOR_TWO_REPLICAS
            else len(batch)
        )
        assignments = (primary, batch[:split]), (secondary, batch[split:])
        rate_scale = 1 - batch_index / len(batches)
        tasks = [partial(replica.train, indices, rate_scale) for replica, indices in assignments]
        list(executor.map(call, tasks))
        for layer, baseline in enumerate(baselines):
            weights = primary.network[layer], secondary.network[layer]
            _merge_replicas(
                weights, (primary.accumulators[layer], secondary.accumulators[layer]), baseline
            )
    return primary.network
