from collections import Counter

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.storage.model_file import ArrayStore, CorruptModelError
from tarjuma.smt.lm import sorted_ngrams
from tarjuma.smt.lm.kneser_ney import estimate_ngrams
from tarjuma.smt.lm.sorted_ngrams import SortedNgrams
from tarjuma.text.vocabulary import END_ID, START_ID, UNKNOWN_ID

VOCABULARY_SIZE = 40
RNG = np.random.default_rng(0)
TEXT = [(5 + RNG.zipf(1.5, RNG.integers(0, 9)) % 30).tolist() for _ in range(300)]
ORDERS_AND_MIN_COUNTS = pytest.mark.parametrize(
    ("order", "min_count"), [(1, 1), (2, 3), (3, 2), (6, 1), (6, 2), (6, 10_000), (14, 3)]
)


@ORDERS_AND_MIN_COUNTS
def test_pruning_keeps_short_and_frequent_ngrams(order, min_count):
    sentences = [(START_ID, *sentence, END_ID) for sentence in TEXT]
    counts = Counter(
        words[start : start + length]
        for words in sentences
        for length in range(1, order + 1)
        for start in range(len(words) - length + 1)
    )
    expected_counts = Counter(
        len(ngram) for ngram, count in counts.items() if len(ngram) < 3 or count >= min_count
    )
    ngrams, _ = estimate_ngrams(Ragged.from_rows(TEXT), order, min_count)
    assert np.diff(ngrams.length_starts)[1:].tolist() == [
        expected_counts[n + 1] for n in range(order)
    ]


@ORDERS_AND_MIN_COUNTS
def test_pruned_probabilities_sum_to_one(order, min_count):
    model = estimate_ngrams(Ragged.from_rows(TEXT), order, min_count)[0].to_model(VOCABULARY_SIZE)
    words = {UNKNOWN_ID, END_ID, *(word for sentence in TEXT for word in sentence)}
    for history in ([], [UNKNOWN_ID], *TEXT[:15], *([START_ID, *line[:3]] for line in TEXT[:15])):
        scores = model.score(
            Ragged.from_rows([history, *([*history, word] for word in words)]), add_boundaries=False
        )
        assert np.exp(scores[1:] - scores[0]).sum() == pytest.approx(1, abs=1e-4)


@ORDERS_AND_MIN_COUNTS
def test_quantized_round_trip_differs_only_by_rounding(order, min_count):
    ngrams, _ = estimate_ngrams(Ragged.from_rows(TEXT), order, min_count)
    restored = SortedNgrams.from_quantized_arrays(
        ArrayStore(ngrams.to_quantized_arrays()), VOCABULARY_SIZE
    )
    for name in ("keys", "length_starts", "suffixes"):
        assert np.array_equal(getattr(restored, name), getattr(ngrams, name))
    tolerance, is_predictable = 0.501 / sorted_ngrams._QUANTIZATION_SCALE, ngrams.keys != START_ID
    assert np.abs(restored.backoffs - ngrams.backoffs).max() < tolerance
    assert (
        np.abs(restored.log_probabilities - ngrams.log_probabilities)[is_predictable].max()
        < tolerance
    )
    queries = Ragged.from_rows([line[::-1] for line in TEXT])
    exact, quantized = (
        model.to_model(VOCABULARY_SIZE).score(queries) for model in (ngrams, restored)
    )
    assert (np.abs(exact - quantized) < tolerance * order * (queries.lengths + 1) * 2).all()


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("length_starts", lambda array: array[::-1]),
        ("followers", lambda array: array + 1),
        ("words", lambda array: array + VOCABULARY_SIZE),
        ("log_probabilities", lambda array: array[:-1]),
        ("backoffs", lambda array: array[:-1]),
    ],
)
def test_corrupt_quantized_arrays_are_rejected(name, corrupt):
    arrays = estimate_ngrams(Ragged.from_rows(TEXT), 4)[0].to_quantized_arrays()
    with pytest.raises(CorruptModelError):
        SortedNgrams.from_quantized_arrays(
            ArrayStore(arrays | {name: corrupt(arrays[name])}), VOCABULARY_SIZE
        )
