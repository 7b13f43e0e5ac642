import math
from collections import Counter, defaultdict

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
from tarjuma.text.vocabulary import END_ID, START_ID, UNKNOWN_ID

VOCABULARY_SIZE = 300


def generate_zipf_text(seed, line_count):
    rng = np.random.default_rng(seed)
    return [(5 + rng.zipf(1.4, rng.integers(0, 12)) % 290).tolist() for _ in range(line_count)]


def build_reference_model(sentences, order):
    """Return a function for p(word | history), by the formulas of Chen and Goodman (1998)."""
    raw_counts, predecessors = Counter(), defaultdict(set)
    for sentence in sentences:
        words = (START_ID, *sentence, END_ID)
        for end in range(2, len(words) + 1):
            for start in range(max(0, end - order), end):
                raw_counts[words[start:end]] += 1
                predecessors[words[start:end]].add(words[start - 1])
    counts = {
        ngram: n if len(ngram) == order or ngram[0] == START_ID else len(predecessors[ngram])
        for ngram, n in raw_counts.items()
    }
    continuations_by_history, discounts = defaultdict(dict), {}
    for ngram, count in counts.items():
        continuations_by_history[ngram[:-1]][ngram[-1]] = count
    for length in range(1, order + 1):
        n = Counter(count for ngram, count in counts.items() if len(ngram) == length)
        discounts[length] = [0, 0.5, 1, 1.5]
        if n[1] and n[2] and n[3]:
            estimates = [
                k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)
            ]
            discounts[length] = [0, *estimates] if min(estimates) > 0 else discounts[length]

    def compute_probability(history, word):
        lower_order = (
            compute_probability(history[1:], word)
            if history
            else 1 / (len(continuations_by_history[()]) + 1)
        )
        if not (continuations := continuations_by_history.get(history)):
            return lower_order
        discount = discounts[len(history) + 1]
        backoff_mass = sum(discount[min(count, 3)] for count in continuations.values())
        ngram_count = continuations.get(word, 0)
        return (ngram_count - discount[min(ngram_count, 3)] + backoff_mass * lower_order) / sum(
            continuations.values()
        )

    return compute_probability


@pytest.mark.parametrize("order", [1, 2, 3, 5, 9, 20])
@pytest.mark.parametrize("line_count", [3, 400])
def test_scores_match_the_reference_implementation(order, line_count):
    text = generate_zipf_text(order, line_count)
    model, _ = estimate_kneser_ney(Ragged.from_rows(text), VOCABULARY_SIZE, order)
    compute_probability = build_reference_model(text, order)
    queries = text[:10] + generate_zipf_text(99, 20) + [[UNKNOWN_ID, 6]]
    expected = []
    for query in queries:
        words = (START_ID, *query, END_ID)
        events = [(words[max(0, i - order + 1) : i], words[i]) for i in range(1, len(words))]
        expected.append(sum(math.log(compute_probability(*event)) for event in events))
    assert model.score(Ragged.from_rows(queries)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("text", [[[5, 6, 7], [8, 9, 7], [5, 9, 7]], generate_zipf_text(1, 300)])
def test_probabilities_sum_to_one(text):
    model, _ = estimate_kneser_ney(Ragged.from_rows(text), VOCABULARY_SIZE, 4)
    words = {UNKNOWN_ID, END_ID, *(word for sentence in text for word in sentence)}
    for history in ([], [START_ID], [START_ID, *text[0][:2]], text[1][:3], [UNKNOWN_ID]):
        scores = model.score(
            Ragged.from_rows([history, *([*history, word] for word in words)]), add_boundaries=False
        )
        assert np.exp(scores[1:] - scores[0]).sum() == pytest.approx(1, abs=1e-5)


def test_reports_the_orders_with_fallback_discounts():
    assert estimate_kneser_ney(Ragged.from_rows([[5, 6, 7]]), VOCABULARY_SIZE, 3)[1] == [1, 2, 3]
    assert (
        estimate_kneser_ney(Ragged.from_rows(generate_zipf_text(0, 400)), VOCABULARY_SIZE, 3)[1]
        == []
    )
