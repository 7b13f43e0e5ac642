"""Tells an authoritative dictionary from a general word list, whose entries are only candidates."""

from itertools import pairwise

import numpy as np

from tarjuma.runtime.arrays import Array, find_group_maxima, pack_pair_keys, unpack_pair_keys
from tarjuma.smt.phrases.extraction import AlignedCorpus

_MIN_LINK_COUNT = 5  # between a word and its most frequent translation
# A dictionary is a word list if its mismatches with the corpus exceed both limits.
_MAX_MISMATCH_COUNT = 20
_MAX_MISMATCH_FRACTION = 0.2  # of its words that have a frequent translation in the corpus


def _find_top_translations(corpus: AlignedCorpus) -> Array:
    """Return the pair keys of source words and the target word most often linked to each.

    Pairs with fewer than _MIN_LINK_COUNT links are omitted.
    """
    source_indices, target_indices = corpus.get_link_token_indices()
    link_keys = pack_pair_keys(
        corpus.source.words.values[source_indices], corpus.target.words.values[target_indices]
    )
    keys, counts = np.unique(link_keys, return_counts=True)
    source_ids, group_ids = np.unique(unpack_pair_keys(keys)[0], return_inverse=True)
    best_indices = find_group_maxima(group_ids, counts, len(source_ids))
    top_keys: Array = keys[best_indices[counts[best_indices] >= _MIN_LINK_COUNT]]
    return top_keys


def find_word_list_rows(corpus: AlignedCorpus, boundaries: Array) -> Array:
    """Return the rows of those dictionaries that often lack a word's top corpus translation.

    In `corpus`, the sentence pairs end at `boundaries[0]`, and each dictionary at the next one.
    """
    top_keys = _find_top_translations(corpus.take(np.arange(boundaries[0])))
    word_list_rows: list[int] = []
    for start, end in pairwise(boundaries.tolist()):
        rows = start + np.flatnonzero(corpus.source.words.slice(range(start, end)).lengths == 1)
        headwords, targets = corpus.source.words.take(rows).values, corpus.target.words.take(rows)
        expected_keys = top_keys[np.isin(unpack_pair_keys(top_keys)[0], headwords)]
        is_missing = ~np.isin(
            expected_keys, pack_pair_keys(headwords[targets.compute_row_indices()], targets.values)
        )
        if is_missing.sum() > max(_MAX_MISMATCH_COUNT, _MAX_MISMATCH_FRACTION * len(expected_keys)):
            word_list_rows += range(start, end)
    return np.array(word_list_rows, np.int64)
