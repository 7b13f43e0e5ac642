"""An open-vocabulary language model, which scores any string as the next word.

A Kneser-Ney bigram model passes its mass for unseen words to the built-in word frequencies, which
pass theirs to a character n-gram model.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    encode_code_points,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.storage import model_file
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
from tarjuma.smt.lm.model import NgramModel
from tarjuma.text.vocabulary import RESERVED_FORMS, UNKNOWN_ID, Vocabulary
from tarjuma.text.word_frequencies import WordFrequencies

_FIRST_LETTER_ID = len(RESERVED_FORMS)
_CHARACTER_LM_ORDER = 4
_MAX_TRAINING_WORDS = 15_000  # the character model trains on a sample of a larger vocabulary
_BUILTIN_FRACTION = 0.7  # of the mass for unseen words
_WORD_LIST_MASS = 0.1
_CHARACTER_LM_WEIGHT = 0.9  # below 1, as names are spelled less predictably than the vocabulary
_OOV_PENALTY = -1.5  # added to the score of a word in neither the vocabulary nor the frequencies


class WordBigramModel(NamedTuple):
    """P(word | previous) = seen(previous, word) + backoffs[previous] * P(word).

    The field names are array names in the model format.
    """

    unigrams: Array  # float32[vocabulary]: P(word) from counts; at UNKNOWN_ID, the remaining mass
    backoffs: Array  # float32[vocabulary]
    offsets: Array  # int64[vocabulary + 1]: each previous word's range in `followers` and `seen`
    followers: Array  # int32[bigrams]: word ids, sorted within a range
    seen: Array  # float32[bigrams]: the discounted probability of each observed bigram

    @classmethod
    def train(cls, sentences: Ragged, vocabulary_size: int) -> WordBigramModel:
        """Estimate on `sentences`, drop the uniform floor and lay out for look-ups from Python."""
        model = estimate_kneser_ney(sentences, vocabulary_size, 2)[0]
        unigrams = np.exp(model.unigrams["log_probability"], dtype=float)
        states = model.unigrams["next_state"]
        backoffs = np.where(states, np.exp(model.states["backoff"][states]), 1)
        word_by_state = np.zeros(len(model.states), np.int32)
        word_by_state[states] = np.arange(vocabulary_size)
        occupied_slots = np.flatnonzero(model.transitions["key"])
        contexts, followers = unpack_pair_keys(model.transitions["key"][occupied_slots])
        order = np.argsort(pack_pair_keys(previous_ids := word_by_state[contexts], followers))
        discounted = np.exp(model.transitions["log_probability"][occupied_slots])
        discounted -= backoffs[previous_ids] * unigrams[followers]
        unigrams -= unigrams.min()
        unigrams[UNKNOWN_ID] = 0
        unigrams[UNKNOWN_ID] = max(1 - unigrams.sum(), 1e-3)
        return cls(
            unigrams.astype(np.float32),
            backoffs.astype(np.float32),
            compute_offsets(np.bincount(previous_ids, minlength=vocabulary_size)),
            followers[order],
            np.maximum(discounted[order], 0),
        )

    @classmethod
    def from_vocabulary_size(cls, vocabulary_size: int) -> WordBigramModel:
        """Return a uniform model for a word list without text. Most mass goes to unseen words."""
        unigrams = np.full(vocabulary_size, _WORD_LIST_MASS / vocabulary_size, np.float32)
        unigrams[UNKNOWN_ID] = 1 - _WORD_LIST_MASS
        no_bigrams = (
            np.zeros(vocabulary_size + 1, np.int64),
            np.zeros(0, np.int32),
            np.zeros(0, np.float32),
        )
        return cls(unigrams, np.ones(vocabulary_size, np.float32), *no_bigrams)

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore, vocabulary_size: int) -> WordBigramModel:
        """Load the arrays in `store`, and validate them against `vocabulary_size`."""
        dtypes = np.float32, np.float32, np.int64, np.int32, np.float32
        model, name = (
            cls(*map(store.get_array, cls._fields, dtypes, strict=True)),
            "the word bigrams",
        )
        model_file.check_invariant(
            len(model.unigrams) == len(model.backoffs) == vocabulary_size, name
        )
        model_file.check_invariant(len(model.seen) == len(model.followers), name)
        model_file.check_offsets(model.offsets, vocabulary_size, len(model.followers), name)
        for probabilities in (model.unigrams, model.backoffs, model.seen):
            model_file.check_bounds(probabilities, 0, 2, name)
        model_file.check_invariant(model.unigrams[UNKNOWN_ID] > 0 and model.backoffs.all(), name)
        return model


class CharacterNgramModel:
    """A character language model of word types. Each counts once, as rare words matter most."""

    def __init__(self, alphabet: Array, ngrams: NgramModel) -> None:
        self._alphabet = alphabet  # uint32[letters]: code points
        self._ngrams = ngrams
        self._ids = {
            chr(code_point): letter_id
            for letter_id, code_point in enumerate(alphabet.tolist(), _FIRST_LETTER_ID)
        }

    @classmethod
    def train(cls, words: Sequence[str]) -> CharacterNgramModel:
        """Estimate on `words`, or on an evenly spaced sample of them."""
        words = words[:: len(words) // _MAX_TRAINING_WORDS + 1] or [" "]
        letters, offsets = encode_code_points(words)
        alphabet = np.unique(letters).astype(np.uint32)
        ids = Ragged(
            np.searchsorted(alphabet, letters).astype(np.int32) + _FIRST_LETTER_ID, offsets
        )
        return cls(
            alphabet,
            estimate_kneser_ney(ids, _FIRST_LETTER_ID + len(alphabet), _CHARACTER_LM_ORDER)[0],
        )

    def score_spans(self, text: str, spans: Sequence[tuple[int, int]]) -> list[float]:
        """Return the log probability of each of the `spans` of `text` as a word."""
        text_ids = [self._ids.get(letter, UNKNOWN_ID) for letter in text]
        span_ids: list[int] = []
        offsets = [0]
        for start, end in spans:
            span_ids += text_ids[start:end]
            offsets.append(len(span_ids))
        words = Ragged(np.array(span_ids, np.int32), np.array(offsets, np.int64))
        scores: list[float] = self._ngrams.score(words).tolist()
        return scores

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays that `from_arrays` reads."""
        return {"alphabet": self._alphabet} | self._ngrams.to_arrays()

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore) -> CharacterNgramModel:
        """Load and validate the arrays in `store`."""
        alphabet = store.get_array("alphabet", np.uint32)
        model_file.check_bounds(alphabet, 0, 0x110000, "the alphabet")
        return cls(alphabet, NgramModel.from_arrays(store, _FIRST_LETTER_ID + len(alphabet)))


class ScoredWord(NamedTuple):
    normalized_form: str
    id: int
    score: float  # its log probability without context


class OpenVocabularyModel:
    """Interpolates `bigrams` over `vocabulary` with `frequencies` and `character_lm`."""

    def __init__(
        self,
        bigrams: WordBigramModel,
        character_lm: CharacterNgramModel,
        vocabulary: Vocabulary,
        frequencies: WordFrequencies,
    ) -> None:
        self.bigrams, self.character_lm, self.vocabulary = bigrams, character_lm, vocabulary
        self._frequencies = frequencies
        views: list[memoryview[float]] = [array.data for array in bigrams]  # type: ignore[misc]
        self._unigrams, self._backoffs, _, _, self._discounted = views
        self._offsets, self._followers = bigrams.offsets.data, bigrams.followers.data
        self._mass_per_count = (
            self._unigrams[UNKNOWN_ID] * _BUILTIN_FRACTION / max(frequencies.total_count, 1)
        )
        self._oov_score = log(self._unigrams[UNKNOWN_ID] * (1 - _BUILTIN_FRACTION)) + _OOV_PENALTY

    def look_up_word(self, normalized_form: str) -> ScoredWord | None:
        """Score `normalized_form`, or return None if it is in neither vocabulary nor counts."""
        word_id = self.vocabulary.get_id(normalized_form)
        probability = self._mass_per_count * self._frequencies.get_count(normalized_form)
        if word_id != UNKNOWN_ID:
            probability += self._unigrams[word_id]
        return ScoredWord(normalized_form, word_id, log(probability)) if probability else None

    def score_oov_spans(self, text: str, spans: Sequence[tuple[int, int]]) -> list[ScoredWord]:
        """Score each of the `spans` of `text` as an out-of-vocabulary word."""
        return [
            ScoredWord(text[start:end], UNKNOWN_ID, self._oov_score + _CHARACTER_LM_WEIGHT * score)
            for (start, end), score in zip(
                spans, self.character_lm.score_spans(text, spans), strict=True
            )
        ]

    def score_word(self, normalized_form: str) -> ScoredWord:
        """Score any `normalized_form`, falling back to the character model."""
        return (
            self.look_up_word(normalized_form)
            or self.score_oov_spans(normalized_form, [(0, len(normalized_form))])[0]
        )

    def score_context(self, previous_id: int, word: ScoredWord) -> float:
        """Return the pointwise mutual information, log(P(word | previous_id) / P(word))."""
        if previous_id == UNKNOWN_ID:
            return 0.0
        ratio, end = self._backoffs[previous_id], self._offsets[previous_id + 1]
        if word.id != UNKNOWN_ID:
            index = bisect_left(self._followers, word.id, self._offsets[previous_id], end)
            if index < end and self._followers[index] == word.id:
                ratio += self._discounted[index] * exp(-max(word.score, -50))
        return log(ratio)
