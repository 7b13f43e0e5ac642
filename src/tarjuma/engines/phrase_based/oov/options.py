"""Converts OOV candidates into translation options with tunable features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.oov.methods import DIACRITICS, OOV_METHODS
from tarjuma.linguistics.lexicon.results import LEXICON
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.smt.decoder.copy_options import create_featureless_options
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch

_FULL_LINK_MASK = np.iinfo(np.uint16).max


class OovFeatures(NamedTuple):
    """The feature values of one candidate. Field names after `score` are saved feature names."""

    score: float
    unseen_words: int  # the number of target words that are not in the training corpus
    unlisted_words: int  # the number of those that are not in the builtin frequencies either
    known_transliterated: float  # 1 + the log count of a source word that is in the phrase table
    name: int  # for a transliteration, OovQuery.name_evidence


class CandidateGroup(NamedTuple):
    """The candidates of one method for one span, as parallel lists."""

    origin: str  # the method
    phrases: list[tuple[str, ...]]
    features: list[OovFeatures]


_CANDIDATE_METHODS = [method for method in OOV_METHODS if method not in (DIACRITICS, LEXICON)]
# Each method has an indicator feature and a feature for its candidates' scores.
_FEATURE_NAMES = (
    *_CANDIDATE_METHODS,
    *(f"{method}_score" for method in _CANDIDATE_METHODS),
    *OovFeatures._fields[1:],
)


def build_oov_options(
    spans: Array, groups: Sequence[CandidateGroup], get_target_id: Callable[[str], int]
) -> TranslationOptionBatch:
    """Return the candidates of `groups` as options, each target word linked to its whole span.

    `spans` is int64[spans, 3]: start token, end token (exclusive) and index into `groups`.
    """
    targets = Ragged.from_rows(
        [list(map(get_target_id, words)) for group in groups for words in group.phrases]
    )
    sizes, origins = [len(group.phrases) for group in groups], [group.origin for group in groups]
    values = np.array([value for group in groups for row in group.features for value in row])
    values = values.reshape(-1, len(OovFeatures._fields))
    rows, columns = np.arange(len(values)), np.fromiter(map(_CANDIDATE_METHODS.index, origins), int)
    columns = columns.repeat(sizes)
    features = np.zeros((len(rows), len(_FEATURE_NAMES)), np.float32)
    features[rows, columns], features[rows, len(_CANDIDATE_METHODS) + columns] = 1, values[:, 0]
    features[:, 2 * len(_CANDIDATE_METHODS) :] = values[:, 1:]
    options = create_featureless_options(
        spans, sizes, targets, np.array(origins, object), _FULL_LINK_MASK
    )
    return replace(options, feature_names=_FEATURE_NAMES, features=features)


def get_name_evidence(options: TranslationOptionBatch) -> Array:
    """Return the `name` feature of each span of `options`, a result of `build_oov_options`."""
    first_options = options.group_offsets[options.spans[:, 2]]
    return options.features[:, _FEATURE_NAMES.index("name")].take(first_options)
