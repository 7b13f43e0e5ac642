"""The mapping between the input order of source tokens and their order after preordering."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets, concatenate_ranges
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch, merge_options
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH


class SourcePermutation(NamedTuple):
    """A permutation of a batch's tokens, in which every token stays within its sentence."""

    order: Array  # int64[tokens]: the input index of the token at each permuted position
    positions: Array  # int64[tokens]: the inverse of `order`

    @classmethod
    def from_order(cls, order: Array) -> SourcePermutation:
        """Return the permutation that puts token `order[i]` at position i."""
        positions = np.empty_like(order)
        positions[order] = np.arange(len(order))
        return cls(order, positions)

    def permute_options(self, options: TranslationOptionBatch) -> TranslationOptionBatch:
        """Return `options` with spans and links mapped from input to permuted positions.

        Spans whose tokens are no longer contiguous are dropped.
        """
        starts, ends, groups = options.spans.T
        if not len(starts) or np.array_equal(self.order, np.arange(len(self.order))):
            return options
        lengths = ends - starts
        positions, span_offsets = (
            self.positions[concatenate_ranges(starts, lengths)],
            compute_offsets(lengths)[:-1],
        )
        new_starts = np.minimum.reduceat(positions, span_offsets)
        is_contiguous = np.maximum.reduceat(positions, span_offsets) - new_starts < lengths
        is_monotone = np.logical_and.reduceat(
            positions == concatenate_ranges(new_starts, lengths), span_offsets
        )
        spans = np.column_stack([new_starts, new_starts + lengths, groups])
        monotone = replace(options, spans=spans[is_monotone])
        if not (is_reordered := is_contiguous & ~is_monotone).any():
            return monotone

        # Spans that are reordered internally need their link masks permuted too.
        reordered = options.copy_groups_per_span(spans[is_reordered])
        group_word_offsets = reordered.targets.offsets[reordered.group_offsets]
        old_start, new_start, length = (  # of the span of each target word
            np.repeat(array[is_reordered], np.diff(group_word_offsets))
            for array in (starts, new_starts, lengths)
        )
        link_masks = np.zeros(len(old_start), np.int64)
        for bit in range(min(length.max(), MAX_PHRASE_LENGTH)):
            new_bit = self.positions[old_start + np.minimum(bit, length - 1)] - new_start
            link_masks |= ((reordered.link_masks >> bit) & (bit < length)) << new_bit
        return merge_options(
            [monotone, replace(reordered, link_masks=link_masks.astype(np.uint16))]
        )
