"""Pass-through options, which copy a token: the fallback for OOV words, and for protected text
the only option."""

import numpy as np
from numpy.typing import ArrayLike

from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch

COPY = "copy"  # both an origin and a feature name
PROTECTED_ORIGIN = "protected"
_ORIGINS = np.array([COPY, PROTECTED_ORIGIN], object)

# Log reordering probabilities for a phrase without statistics: monotone is the most probable.
DEFAULT_REORDERING_SCORES = np.log(np.array([0.6, 0.1, 0.3] * 2, np.float32))


def get_uncovered_mask(options: TranslationOptionBatch, token_count: int) -> Array:
    """Return bool[token_count]: whether `options` has no one-token span for each token."""
    starts, ends, _ = options.spans.T
    return np.logical_not(np.bincount(starts[ends - starts == 1], minlength=token_count))


def create_featureless_options(
    spans: Array, group_sizes: ArrayLike, targets: Ragged, origins: Array, link_mask: int = 1
) -> TranslationOptionBatch:
    """Return options in groups of `group_sizes`, with no features and default reordering scores.

    `spans`, `targets` and `origins` are as in TranslationOptionBatch. Every target word gets
    `link_mask`.
    """
    return TranslationOptionBatch(
        spans=spans,
        group_offsets=compute_offsets(group_sizes),
        targets=targets,
        link_masks=np.full(len(targets.values), link_mask, np.uint16),
        feature_names=(),
        features=np.zeros((targets.row_count, 0), np.float32),
        reordering=DEFAULT_REORDERING_SCORES[None].repeat(targets.row_count, axis=0),
        origins=origins,
    )


def create_token_spans(token_indices: Array) -> Array:
    """Return a one-token span with a separate group for each of `token_indices`."""
    return np.column_stack([token_indices, token_indices + 1, np.arange(len(token_indices))])


def create_copy_options(
    token_indices: Array, target_ids: Array, is_protected: Array
) -> TranslationOptionBatch:
    """Return one pass-through option for each of `token_indices`.

    `target_ids` and `is_protected` are parallel to `token_indices`.
    """
    targets = Ragged(target_ids.astype(np.int32), np.arange(len(token_indices) + 1))
    origins = _ORIGINS[is_protected.astype(int)]
    options = create_featureless_options(
        create_token_spans(token_indices), targets.lengths, targets, origins
    )
    return options.with_features(copy=~is_protected)
