"""A low-rank bilinear model that scores target words against the context of their source word.

A source token's vector is the sum of its feature embeddings. A target word's is the sum of the
embeddings of its two units, the word and its suffix. Training ranks a token's translation above
those of other occurrences of the same word, so the score measures only what the context adds.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.jit.decorators import kernel
from tarjuma.runtime.jit.vectors import (
    add_scaled_vector,
    apply_adagrad_step,
    clear_vector,
    compute_dot_product,
    sum_rows,
)
from tarjuma.runtime.parallel.executor import Executor

EMBEDDING_SIZE = 32

_NEGATIVE_SAMPLE_COUNT = 4
_LEARNING_RATE = 0.1
_DROPOUT = 0.3
_INITIAL_ACCUMULATOR = 0.1  # AdaGrad's sum of squared gradients
_EPOCHS = 3
_MAX_STEPS = 3_000_000
_STEPS_PER_BATCH = 100_000


class BilinearEmbeddings(NamedTuple):
    """The weights. The field names are array names in model files."""

    features: Array  # float32[source features, EMBEDDING_SIZE]
    targets: Array  # float32[target units, EMBEDDING_SIZE]


@kernel
def _train_on_samples(
    embeddings: BilinearEmbeddings,
    features: Array,
    samples: Array,
    translations: Ragged,
    rate: np.float32,
    accumulators: BilinearEmbeddings,
    scratch: Array,
) -> None:
    """Make one AdaGrad update of `embeddings` per row of `features` and `samples`.

    `samples` is int[steps, 1 + negative samples]: row indices into `translations`, the positive
    sample first. `scratch` is float32[4, EMBEDDING_SIZE].
    """
    context, context_gradient, unit_gradient, weights = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
    )
    units, offsets = translations
    for step in range(len(samples)):
        sum_rows(context, embeddings.features, features[step])
        total = np.float32(0)
        for sample, token in enumerate(samples[step]):
            logit = np.float32(0)
            for unit in units[offsets[token] : offsets[token + 1]]:
                logit += compute_dot_product(context, embeddings.targets[unit])
            weights[sample] = np.exp(min(max(logit, np.float32(-30)), np.float32(30)))
            total += weights[sample]
        clear_vector(context_gradient)
        for sample, token in enumerate(samples[step]):
            weights[sample] = np.float32(sample == 0) - weights[sample] / total
            for unit in units[offsets[token] : offsets[token + 1]]:
                add_scaled_vector(context_gradient, embeddings.targets[unit], weights[sample])
        for sample, token in enumerate(samples[step]):
            clear_vector(unit_gradient)
            add_scaled_vector(unit_gradient, context, weights[sample])
            for unit in units[offsets[token] : offsets[token + 1]]:
                apply_adagrad_step(
                    embeddings.targets[unit], unit_gradient, accumulators.targets, unit, rate
                )
        for feature in features[step]:
            if feature >= 0:
                apply_adagrad_step(
                    embeddings.features[feature],
                    context_gradient,
                    accumulators.features,
                    feature,
                    rate,
                )


def train_embeddings(
    word_ids: Array,
    features: Array,
    translations: Ragged,
    sizes: tuple[int, int],
    executor: Executor,
) -> BilinearEmbeddings:
    """Return embeddings trained on the tokens of the words that occur more than once.

    `word_ids`, `features` and `translations` (target units) have one row per source token. `sizes`
    is the number of source features and the number of target units.
    """
    rng = np.random.default_rng(0)
    embeddings = BilinearEmbeddings(
        np.zeros((sizes[0], EMBEDDING_SIZE), np.float32),
        0.1 * rng.standard_normal((sizes[1], EMBEDDING_SIZE), np.float32),
    )
    accumulators = BilinearEmbeddings(
        *(np.full(size, _INITIAL_ACCUMULATOR, np.float32) for size in sizes)
    )
    counts, tokens_by_word = np.bincount(word_ids), np.argsort(word_ids, kind="stable")
    word_starts, training_tokens = compute_offsets(counts), np.flatnonzero(counts[word_ids] > 1)
    order = np.concatenate([rng.permutation(training_tokens) for _ in range(_EPOCHS)])[:_MAX_STEPS]
    batches = np.array_split(order, max(len(order) // _STEPS_PER_BATCH, 2 * _EPOCHS))
    for batch_index, batch in enumerate(
        executor.progress.track("Training the context model", batches, len(batches))
    ):
        batch_words = word_ids[batch, None]
        negatives = tokens_by_word[
            word_starts[batch_words]
            + rng.integers(0, counts[batch_words], (len(batch), _NEGATIVE_SAMPLE_COUNT))
        ]
        batch_features = features.take(batch, axis=0)
        batch_features[rng.integers(0, 256, batch_features.shape, np.uint8) < 256 * _DROPOUT] = -1
        rate = np.float32(_LEARNING_RATE * (1 - batch_index / len(batches)))
        samples, scratch = (
            np.column_stack([batch, negatives]),
            np.empty((4, EMBEDDING_SIZE), np.float32),
        )
        _train_on_samples(
            embeddings, batch_features, samples, translations, rate, accumulators, scratch
        )
    return embeddings


class CandidatePhrases(NamedTuple):
    """The target phrases to score, for spans of source tokens."""

    spans: Array  # int64[spans, 3]: start token, end token (exclusive), group index
    group_offsets: Array  # int64[groups + 1]: the phrases of each group
    word_offsets: Array  # int64[phrases + 1]: the words of each phrase
    source_positions: Array  # int64[words]: the position of the word's source token within the span
    units: Array  # int64[words, 2]


@kernel
def score_candidate_phrases(
    embeddings: BilinearEmbeddings,
    features: Array,
    phrases: CandidatePhrases,
    contexts: Array,
    scores: Array,
) -> None:
    """Write into `scores` one value for each phrase of each span of `phrases`, in order.

    `features` has one row per source token. `contexts` is scratch: float32[tokens, EMBEDDING_SIZE].
    """
    for token in range(len(features)):
        sum_rows(contexts[token], embeddings.features, features[token])
    spans, group_offsets, word_offsets, source_positions, units = phrases
    output_index = 0
    for span in range(len(spans)):
        start, end, group = spans[span, 0], spans[span, 1], spans[span, 2]
        for phrase in range(group_offsets[group], group_offsets[group + 1]):
            total = np.float64(0)
            for word in range(word_offsets[phrase], word_offsets[phrase + 1]):
                context = contexts[min(start + source_positions[word], end - 1)]
                word_score = compute_dot_product(context, embeddings.targets[units[word, 0]])
                total += word_score + compute_dot_product(
                    context, embeddings.targets[units[word, 1]]
                )
            scores[output_index] = total
            output_index += 1
