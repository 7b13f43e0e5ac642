"""Data structures of the tag-based aligners: tagged corpus sides and sets of token pairs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.cognates import compute_phonetic_similarity, pack_phonetic_keys
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    compute_offsets,
    concatenate_ranges,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.smt.alignment_models.joint_training import BidirectionalAlignment
from tarjuma.smt.alignment_models.symmetrization import symmetrize_links
from tarjuma.text.encoded_text import EncodedText


class TaggedSide(NamedTuple):
    """One language's side of a tagged corpus. Each array has one element per token."""

    text: EncodedText
    upos: Array  # uint8
    tag_ids: Array  # indices into `tag_names`: the tags of the input, without suffix tags
    tag_names: Sequence[str]  # "" for the tag of a token that is only a suffix
    line_numbers: Array  # in the file, for the numbered format's multi-line sentences; else 0

    def take(self, row_indices: Array) -> TaggedSide:
        """Return the sentences at `row_indices`."""
        tokens, _ = self.text.form_ids.locate_rows(row_indices)
        upos, tag_ids, line_numbers = (
            array[tokens] for array in (self.upos, self.tag_ids, self.line_numbers)
        )
        return TaggedSide(self.text.take(row_indices), upos, tag_ids, self.tag_names, line_numbers)

    @property
    def upos_by_sentence(self) -> Ragged:
        """`upos` with a row per sentence."""
        return Ragged(self.upos, self.text.form_ids.offsets)

    @property
    def sentence_indices(self) -> Array:
        """The index of each token's sentence."""
        return self.text.form_ids.compute_row_indices()

    def has_upos(self, *upos: int) -> Array:
        """Return bool[tokens]: whether the token's tag is one of `upos`."""
        return np.isin(self.upos, upos)

    def compute_relative_positions(self) -> Array:
        """Return float[tokens]: each token's midpoint as a fraction of its sentence's length."""
        forms, rows = self.text.form_ids, self.sentence_indices
        positions: Array = (np.arange(len(rows)) + 0.5 - forms.offsets[rows]) / forms.lengths[rows]
        return positions


type TaggedBitext = tuple[TaggedSide, TaggedSide]


class TokenPairs(NamedTuple):
    """Parallel arrays of source and target token indices, counted from the start of the corpus."""

    source: Array
    target: Array

    @classmethod
    def concatenate(cls, *pair_sets: TokenPairs) -> TokenPairs:
        """Return all pairs of `pair_sets`, in order."""
        return cls(*map(np.concatenate, zip(*pair_sets, strict=True)))

    @classmethod
    def from_links(cls, links: Ragged, source_offsets: Array, target_offsets: Array) -> TokenPairs:
        """Convert per-sentence `links`, given the sentence offsets of each side."""
        rows = links.compute_row_indices()
        i, j = links.values.reshape(-1, 2).T
        return cls(source_offsets[rows] + i, target_offsets[rows] + j)

    @classmethod
    def from_posteriors(cls, alignment: BidirectionalAlignment) -> TokenPairs:
        """Return the links for which `alignment` stores a posterior, in the same order."""
        links, rows = (
            alignment.posterior_links.values,
            alignment.posterior_links.compute_row_indices(),
        )
        starts = alignment.reverse.offsets[rows], alignment.forward.offsets[rows]
        return cls(starts[0] + links["source"], starts[1] + links["target"])

    @classmethod
    def from_directions(cls, forward: Ragged, reverse: Ragged, method: str) -> TokenPairs:
        """Return the links of `forward` and `reverse`, symmetrized by `method`."""
        return cls.from_links(
            symmetrize_links(forward, reverse, method), reverse.offsets, forward.offsets
        )

    @classmethod
    def from_equal_keys(cls, source_keys: Array, target_keys: Array) -> TokenPairs:
        """Return the equi-join of `source_keys` and `target_keys`. Negative keys never match."""
        sources, targets = np.flatnonzero(source_keys >= 0), np.flatnonzero(target_keys >= 0)
        targets = targets[np.argsort(target_keys[targets], kind="stable")]
        sorted_keys, query_keys = target_keys[targets], source_keys[sources]
        starts = np.searchsorted(sorted_keys, query_keys)
        counts = np.searchsorted(sorted_keys, query_keys, "right") - starts
        return cls(np.repeat(sources, counts), targets[concatenate_ranges(starts, counts)])

    def select(self, selector: Array) -> TokenPairs:
        """Return the pairs at `selector`, a boolean mask or an array of indices."""
        return TokenPairs(self.source[selector], self.target[selector])

    def compute_unlinked_masks(self, sides: TaggedBitext) -> list[Array]:
        """Return bool[tokens] for each of `sides`: whether the token is in no pair."""
        return [
            np.bincount(tokens, minlength=len(side.upos)) == 0
            for tokens, side in zip(self, sides, strict=True)
        ]

    def remove_conflicts(self, other: TokenPairs) -> TokenPairs:
        """Return the pairs that share no token with any pair of `other`."""
        conflicts = np.isin(self.source, other.source) | np.isin(self.target, other.target)
        return self.select(~conflicts)

    def match_one_to_one(self, sides: TaggedBitext, scores: Array | float = 0) -> TokenPairs:
        """Return a greedy matching, in ascending order of distance minus `scores`.

        The distance is that between the two tokens' relative positions in their sentences.
        """
        distances = np.abs(
            sides[0].compute_relative_positions()[self.source]
            - sides[1].compute_relative_positions()[self.target]
        )
        remaining = self.select(np.argsort(distances - scores, kind="stable"))
        matches = [self.select(self.source < 0)]
        while len(remaining.source):
            first_indices = [np.unique(tokens, return_index=True)[1] for tokens in remaining]
            matches.append(remaining.select(np.intersect1d(first_indices[0], first_indices[1])))
            remaining = remaining.remove_conflicts(matches[-1])
        return TokenPairs.concatenate(*matches)

    def to_links(self, sentences: Iterable[Ragged]) -> Ragged:
        """Return a sorted int32[links, 2] row per sentence: source and target positions.

        `sentences` supplies the sentence offsets of the source and of the target.
        """
        sources, targets = unpack_pair_keys(np.unique(pack_pair_keys(*self)))
        source, target = sentences
        rows = source.compute_row_indices()[sources]
        positions = np.stack([sources - source.offsets[rows], targets - target.offsets[rows]], 1)
        counts = np.bincount(rows, minlength=source.row_count)
        return Ragged(positions.astype(np.int32), compute_offsets(counts))


def build_join_keys(groups: Array, values: Array, mask: Array) -> Array:
    """Return keys for `from_equal_keys`: tokens in `mask` match on equal `groups` and `values`."""
    return np.where(mask, pack_pair_keys(groups, values), -1)


def find_phonetic_matches(
    sides: TaggedBitext, masks: Sequence[Array], min_similarity: int
) -> tuple[TokenPairs, Array]:
    """Return the token pairs with a phonetic similarity of at least `min_similarity`, and scores.

    Both tokens are in the same sentence pair, and each is in its side's element of `masks`.
    """
    phonetic_keys = [pack_phonetic_keys(side.text.normalized_forms) for side in sides]
    forms = [side.text.form_ids.values for side in sides]
    first_consonants = [
        keys[form_ids] & 15 for keys, form_ids in zip(phonetic_keys, forms, strict=True)
    ]
    pairs = TokenPairs.from_equal_keys(
        *(
            build_join_keys(side.sentence_indices, consonants, mask & (consonants > 0))
            for side, consonants, mask in zip(sides, first_consonants, masks, strict=True)
        )
    )
    scores = compute_phonetic_similarity(
        pack_pair_keys(forms[0][pairs.source], forms[1][pairs.target]), *phonetic_keys
    )
    return pairs.select(scores >= min_similarity), scores[scores >= min_similarity]
