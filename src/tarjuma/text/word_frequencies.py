"""Word frequencies indexed by hash, so that they can be distributed without the words."""

import functools
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import repeat

import numpy as np
import xxhash

from tarjuma.runtime.arrays import Array, find_sorted
from tarjuma.runtime.storage import model_file
from tarjuma.text.language import Language, find_data_file
from tarjuma.text.tokenizer import get_tokenizer

FREQUENCIES_FILE_NAME = "frequencies.safetensors"


def _hash_word(word: str) -> int:
    return xxhash.xxh32_intdigest(word.encode("utf-8", "surrogatepass"))


def hash_words(words: Iterable[str]) -> Array:
    """Return uint32[words]: the hash of each of `words`."""
    encoded = map(str.encode, words, repeat("utf-8"), repeat("surrogatepass"))
    return np.fromiter(map(xxhash.xxh32_intdigest, encoded), np.uint32)


class WordFrequencies:
    """Counts of normalized forms, capped at 65,535.

    Through hash collisions, about one absent word in 40,000 has a non-zero count.
    """

    def __init__(self, hashes: Array, counts: Array) -> None:
        self._hashes = hashes  # uint32, sorted
        self._counts = counts  # uint16

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> WordFrequencies:
        """Build from `counts` by normalized form. The counts of colliding forms are summed."""
        hashes, hash_indices = np.unique(hash_words(counts), return_inverse=True)
        totals = np.bincount(hash_indices, list(counts.values()))
        return cls(hashes, np.minimum(totals, np.iinfo(np.uint16).max).astype(np.uint16))

    @cached_property
    def total_count(self) -> int:
        return int(self._counts.sum())

    def get_counts(self, normalized_forms: Iterable[str]) -> Array:
        """Return int64 counts of `normalized_forms`, with 0 for an absent one."""
        return self.get_counts_by_hash(hash_words(normalized_forms))

    def get_counts_by_hash(self, hashes: Array) -> Array:
        """As `get_counts`, for `hashes` from `hash_words`."""
        indices = find_sorted(self._hashes, hashes)
        counts = np.zeros(len(indices), np.int64)
        counts[indices >= 0] = self._counts[indices[indices >= 0]]
        return counts

    def get_count(self, normalized_form: str) -> int:
        """Return the count of `normalized_form`, or 0 if it is absent."""
        hashes, query = self._hashes.data, _hash_word(normalized_form)
        index = bisect_left(hashes, query)
        return self._counts.data[index] if index < len(hashes) and hashes[index] == query else 0

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays that `from_arrays` reads."""
        return {"hashes": self._hashes, "counts": self._counts}

    @classmethod
    def from_arrays(cls, store: model_file.ArrayStore) -> WordFrequencies:
        """Load and validate the arrays in `store`."""
        hashes, counts = store.get_array("hashes", np.uint32), store.get_array("counts", np.uint16)
        model_file.check_invariant(len(hashes) == len(counts), "the word counts")
        model_file.check_sorted(hashes, "the word counts")
        return cls(hashes, counts)


def normalize_by_frequency(word: str, language: Language) -> str:
    """Return the normalized form of `word`, resolving ambiguous letters by built-in frequency."""
    normalizer = get_tokenizer(language).normalizer
    return normalizer.resolve(
        normalizer.normalize(word),
        lambda variant: load_builtin_frequencies(language).get_count(variant),
    )


@functools.cache
def load_builtin_frequencies(language: Language) -> WordFrequencies:
    """Return the built-in word frequencies of `language`, which are empty if it has no data."""
    path = find_data_file(language, FREQUENCIES_FILE_NAME)
    return (
        WordFrequencies.from_arrays(model_file.read_arrays(path)[1])
        if path
        else WordFrequencies.from_counts({})
    )
