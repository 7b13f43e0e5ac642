"""Truecasing: restores the case, spelling and digit script of the target training text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    find_group_maxima,
    find_sorted,
    pack_pair_keys,
    shift_mask_right,
    unpack_pair_keys,
)
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.spill import KeyedSums, merge_keyed_sums, sum_by_key
from tarjuma.text.digits import get_zero_digit
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.sentence_splitter import DELIMITER_PAIRS, TERMINATORS
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER, get_tokenizer
from tarjuma.text.vocabulary import Vocabulary

_MEDIAL_WEIGHT = 10_000  # a sentence-initial token has weight 1, as its capital may be positional
_MIN_BIGRAM_COUNT = 2
_TOKENS_PER_SHARD = 1_000_000


@dataclass(frozen=True)
class Truecaser:
    """Gives a word its most frequent spelling, unless a bigram overrides it ("New Delhi")."""

    spellings: Sequence[str]  # the most frequent spelling of each word id, then all other spellings
    bigram_keys: Array  # int64[bigrams], sorted: pair keys of adjacent word ids
    bigram_spellings: Array  # int32[bigrams, 2]: indices into `spellings`
    zero: str  # the digit zero of the script that most numbers are in

    def select_spellings(self, sentences: Ragged) -> Array:
        """Return an index into `spellings` for each word id in `sentences`."""
        word_ids = sentences.values
        spelling_ids = word_ids.copy()
        bigram_indices = find_sorted(self.bigram_keys, pack_pair_keys(word_ids[:-1], word_ids[1:]))
        starts = np.flatnonzero(
            (bigram_indices >= 0) & (np.diff(sentences.compute_row_indices()) == 0)
        )
        for offset in (0, 1):
            overrides = self.bigram_spellings[bigram_indices[starts], offset]
            is_override = overrides != word_ids[starts + offset]
            spelling_ids[starts[is_override] + offset] = overrides[is_override]
        return spelling_ids

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays that `from_arrays` reads."""
        return {
            "texts": model_file.pack_strings(self.spellings),
            "pairs": self.bigram_keys,
            "pair_spellings": self.bigram_spellings,
            "zero": model_file.pack_strings([self.zero]),
        }

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore, vocabulary_size: int) -> Truecaser:
        """Load the arrays in `store`, and validate them against `vocabulary_size`."""
        spellings, bigram_keys = store.get_strings("texts"), store.get_array("pairs", np.int64)
        spelling_ids, (zero,) = (
            store.get_array("pair_spellings", np.int32, 2),
            store.get_strings("zero"),
        )
        model_file.check_invariant(
            len(spellings) >= vocabulary_size
            and spelling_ids.shape == (len(bigram_keys), 2)
            and int(zero) == 0,
            "the truecaser",
        )
        model_file.check_bounds(spelling_ids, 0, len(spellings), "the truecaser")
        model_file.check_invariant(len(zero) == 1, "the truecaser")
        model_file.check_sorted(bigram_keys, "the truecaser")
        return cls(spellings, bigram_keys, spelling_ids, zero)


def mark_sentence_starts(text: EncodedText) -> Array:
    """Return bool[tokens]: whether each token of `text` is sentence-initial.

    That is, first in its line, or after a terminator, a colon or an opening quote or bracket.
    """
    delimiters = TERMINATORS | {":", *DELIMITER_PAIRS}
    is_initial = shift_mask_right(
        np.array([form in delimiters for form in text.normalized_forms])[text.form_ids.values]
    )
    is_initial[text.form_ids.offsets[:-1][text.form_ids.lengths > 0]] = True
    return is_initial


def _find_most_frequent_zero(text: EncodedText) -> str:
    zero_counts: Counter[str] = Counter({"0": 0})
    for normalized_form, surface_form, count in zip(
        text.normalized_forms, text.surface_forms, text.form_counts.tolist(), strict=True
    ):
        if normalized_form == NORMALIZED_NUMBER:
            zero_counts[get_zero_digit(surface_form)] += count
    return zero_counts.most_common(1)[0][0]


def _list_canonical_spellings(text: EncodedText, vocabulary_forms: Sequence[str]) -> list[str]:
    """Return a spelling for each form id of `text`.

    A form that is protected, or had an ambiguous letter, gets its entry in `vocabulary_forms`.
    """
    normalizer = get_tokenizer(text.language).normalizer
    spellings = []
    for surface_form, normalized_form, vocabulary_form in zip(
        text.surface_forms, text.normalized_forms, vocabulary_forms, strict=True
    ):
        if vocabulary_form != normalized_form or vocabulary_form in (
            NORMALIZED_NUMBER,
            NORMALIZED_LITERAL,
        ):
            spellings.append(vocabulary_form)
        else:
            spellings.append(normalizer.normalize_spelling(surface_form) or vocabulary_form)
    return spellings


def _find_bigram_overrides(
    text: EncodedText, word_ids: Array, spelling_ids: Array, is_medial: Array
) -> tuple[Array, Array]:
    """Return the keys and spellings of the bigrams not usually spelled as their unigrams are.

    `word_ids` and `spelling_ids` are indexed by form id, and `is_medial` by token.
    """
    word_by_spelling = np.zeros(spelling_ids.max() + 1, np.int32)
    word_by_spelling[spelling_ids] = word_ids
    has_variants = np.isin(word_ids, word_ids[spelling_ids != word_ids])
    form_ids, weights = text.form_ids.values, text.get_token_weights(slice(None))

    def count_shard(start: int) -> KeyedSums:
        forms, mask = (
            array[start : start + _TOKENS_PER_SHARD + 1] for array in (form_ids, is_medial)
        )
        indices = np.flatnonzero(
            mask[:-1] & mask[1:] & (has_variants[forms[:-1]] | has_variants[forms[1:]])
        )
        keys = pack_pair_keys(spelling_ids[forms[indices]], spelling_ids[forms[indices + 1]])
        return sum_by_key(keys, np.ones(len(keys)) if weights is None else weights[start + indices])

    spelling_keys, counts = merge_keyed_sums(
        map(count_shard, range(0, len(form_ids) + 1, _TOKENS_PER_SHARD))
    )
    word_keys = pack_pair_keys(*(word_by_spelling[ids] for ids in unpack_pair_keys(spelling_keys)))
    keys, groups = np.unique(word_keys, return_inverse=True)
    best = find_group_maxima(groups, counts, len(keys))
    is_override = (spelling_keys[best] != keys) & (counts[best] >= _MIN_BIGRAM_COUNT)
    return keys[is_override], np.stack(unpack_pair_keys(spelling_keys[best][is_override]), axis=1)


def train_truecaser(text: EncodedText, vocabulary: Vocabulary) -> Truecaser:
    """Return a truecaser for the words of `vocabulary`, trained on `text`."""
    word_by_form = text.get_word_ids(vocabulary)
    vocabulary_forms = [vocabulary.normalized_forms[word_id] for word_id in word_by_form.tolist()]
    canonical, is_initial = (
        _list_canonical_spellings(text, vocabulary_forms),
        mark_sentence_starts(text),
    )

    votes: Counter[tuple[int, str]] = Counter()
    counts = (text.count_forms(token_mask).tolist() for token_mask in (~is_initial, is_initial))
    for word_id, spelling, medial_count, initial_count in zip(
        word_by_form.tolist(), canonical, *counts, strict=True
    ):
        if medial_count:
            votes[word_id, spelling] += medial_count * _MEDIAL_WEIGHT
        if initial_count:
            votes[word_id, spelling.lower() if spelling.istitle() else spelling] += initial_count

    spellings, spelling_ids, seen_word_ids = list(vocabulary.normalized_forms), {}, set()
    for (word_id, spelling), _ in votes.most_common():
        if word_id in seen_word_ids:
            spelling_ids[word_id, spelling] = len(spellings)
            spellings.append(spelling)
        else:
            seen_word_ids.add(word_id)
            spelling_ids[word_id, spelling], spellings[word_id] = word_id, spelling
    forms = zip(word_by_form.tolist(), canonical, strict=True)
    spelling_by_form = np.array([spelling_ids.get(form, form[0]) for form in forms], np.int32)
    overrides = _find_bigram_overrides(text, word_by_form, spelling_by_form, ~is_initial)
    return Truecaser(spellings, *overrides, _find_most_frequent_zero(text))
