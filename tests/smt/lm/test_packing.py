from collections import Counter

import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.storage.model_file import ArrayStore, CorruptModelError
from tarjuma.runtime.storage.quantization import round_to_step
from tarjuma.smt.lm.arpa import RESERVED_WORDS, format_arpa, read_arpa
from tarjuma.smt.lm.kneser_ney import estimate_ngrams
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.lm.packing import pack_automaton
from tarjuma.text.vocabulary import END_ID, START_ID

VOCABULARY_SIZE = 40
RNG = np.random.default_rng(0)
TEXT = [(5 + RNG.zipf(1.5, RNG.integers(0, 9)) % 30).tolist() for _ in range(400)]
QUERIES = Ragged.from_rows([*TEXT, [0, 39, 6, 6, 38]])


@pytest.fixture(params=[(1, 1, 3), (2, 1, 3), (3, 2, 3), (5, 1, 3), (6, 2, 4), (14, 3, 3)], ids=str)
def ngrams(request):
    order, min_count, min_length = request.param
    return estimate_ngrams(Ragged.from_rows(TEXT[:300]), order, min_count, None, min_length)[0]


def test_cutoff_applies_from_its_minimum_length():
    counts = Counter(
        words[start : start + length]
        for words in ((START_ID, *sentence, END_ID) for sentence in TEXT)
        for length in range(1, 6)
        for start in range(len(words) - length + 1)
    )
    expected = Counter(len(ngram) for ngram, count in counts.items() if len(ngram) < 4 or count > 1)
    ngrams, _ = estimate_ngrams(Ragged.from_rows(TEXT), 5, min_count=2, min_pruned_length=4)
    assert dict(enumerate(np.diff(ngrams.length_starts)[1:].tolist(), 1)) == expected


def test_merging_states_changes_no_score(ngrams):
    reference = ngrams._replace(
        log_probabilities=round_to_step(ngrams.log_probabilities, 1 / 8),
        backoffs=round_to_step(ngrams.backoffs, 1 / 8),
    ).to_model(VOCABULARY_SIZE)
    model = ngrams.to_compact_model(VOCABULARY_SIZE)
    assert np.array_equal(model.score(QUERIES), reference.score(QUERIES))
    assert len(model.states) < len(reference.states) or model.order <= 2


@pytest.mark.parametrize("conversion", ["to_model", "to_compact_model"])
def test_unpacking_restores_every_byte(ngrams, conversion):
    model = getattr(ngrams, conversion)(VOCABULARY_SIZE)
    restored = NgramModel.from_arrays(ArrayStore(pack_automaton(*model)), VOCABULARY_SIZE)
    assert [array.tobytes() for array in restored] == [array.tobytes() for array in model]


@pytest.mark.parametrize("order", [2, 3, 5])
def test_arpa_export_of_a_compact_model_has_the_same_scores(order, tmp_path):
    ngrams, _ = estimate_ngrams(Ragged.from_rows(TEXT[:300]), order, min_count=2)
    model = ngrams.to_compact_model(VOCABULARY_SIZE)
    words = [*RESERVED_WORDS, *map(str, range(len(RESERVED_WORDS), VOCABULARY_SIZE))]
    (tmp_path / "lm").write_text("".join(format_arpa(model, words)), "utf-8")
    imported, _ = read_arpa(tmp_path / "lm", {word: index for index, word in enumerate(words)})
    assert np.allclose(imported.to_model(VOCABULARY_SIZE).score(QUERIES), model.score(QUERIES))


def test_mutated_arrays_are_rejected_or_score_within_bounds(ngrams):
    arrays = pack_automaton(*ngrams.to_compact_model(VOCABULARY_SIZE))
    rng, rejected_count = np.random.default_rng(0), 0
    for name in rng.choice([name for name, array in arrays.items() if len(array)], 300):
        mutant = arrays[name].copy()
        indices = rng.integers(len(mutant), size=2)
        if rng.random() < 0.5:
            mutant[indices] = mutant[indices[::-1]]
        else:
            mutant[indices] = rng.choice([-1, 0, 1, 2, 50, 2**31 - 1], 2).astype(mutant.dtype)
        try:
            model = NgramModel.from_arrays(ArrayStore(arrays | {name: mutant}), VOCABULARY_SIZE)
        except CorruptModelError:
            rejected_count += 1
        else:
            assert np.isfinite(model.score(QUERIES)).all()
    assert rejected_count > 30
