"""Prefix stemming, so that inflected forms share alignment statistics in small corpora."""

from collections.abc import Sequence

import numpy as np

from tarjuma.runtime.arrays import Array

_STEM_LENGTH = 5


def assign_stem_ids(words: Sequence[str], ids_by_stem: dict[str, int] | None = None) -> Array:
    """Return int32[words], with equal ids for `words` that have the same first characters.

    Reserved words, which contain a space, are not truncated. `ids_by_stem` holds the ids assigned
    so far, and is updated in place with the new stems.
    """
    ids_by_stem = {} if ids_by_stem is None else ids_by_stem
    stems = (word if " " in word else word[:_STEM_LENGTH] for word in words)
    return np.array([ids_by_stem.setdefault(stem, len(ids_by_stem)) for stem in stems], np.int32)
