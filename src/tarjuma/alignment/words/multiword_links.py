"""Many-to-many links between word groups: "was built" with बनाया गया था, "for" with के लिए.

No word of such a group corresponds to a single word of the other, so an HMM cannot model them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.words.aligner import BitextTags
from tarjuma.alignment.words.tagged_text import TokenPairs
from tarjuma.linguistics.syntax.chunker import VERB_GROUP, parse_shallow
from tarjuma.linguistics.tagging.tagsets import ADP, AUX, VERB
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    concatenate_ranges,
    find_group_maxima,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.alignment_models.joint_training import BidirectionalAlignment
from tarjuma.smt.alignment_models.symmetrization import (
    POSTERIOR_METHOD,
    POSTERIOR_THRESHOLD,
    symmetrize_alignment,
)
from tarjuma.text.encoded_text import EncodedText

_SINGLETON, _VERBAL, _ADPOSITIONAL = range(3)  # group kinds
_GROUP_START_FLAG = 4  # added to the kind in the label of a group's first token
_MIN_POSTERIOR_SUM = 0.4  # over the links between two groups
_TOKENS_PER_SHARD = 100_000


def _label_groups(text: EncodedText, tags: Ragged) -> Ragged:
    """Return a uint8 label per token: its group's kind, plus the flag if it starts the group."""
    structure, kinds = parse_shallow(text, tags), np.full(len(tags.values), _SINGLETON, np.uint8)
    kinds[tags.values == ADP] = _ADPOSITIONAL
    kinds[(structure.chunk_types.values == VERB_GROUP) | np.isin(tags.values, (VERB, AUX))] = (
        _VERBAL
    )
    is_start = np.append(kinds == _SINGLETON, True)
    is_start[1:-1] |= (np.diff(kinds) != 0) | (np.diff(structure.chunk_ids.values) != 0)
    is_start[tags.offsets] = True
    return Ragged(kinds + np.uint8(_GROUP_START_FLAG) * is_start[:-1], tags.offsets)


class _MultiwordGroups(NamedTuple):
    group_indices: Array  # int64[tokens]
    offsets: Array  # int64[groups + 1]: token indices
    kinds: Array  # uint8[groups]

    @classmethod
    def from_labels(cls, labels: Array) -> _MultiwordGroups:
        is_start = labels >= _GROUP_START_FLAG
        offsets = np.flatnonzero(np.append(is_start, True))
        return cls(np.cumsum(is_start) - 1, offsets, labels[is_start] - _GROUP_START_FLAG)


def _is_group_maximum(groups: Array, scores: Array) -> Array:
    unique_groups, group_indices = np.unique(groups, return_inverse=True)
    is_maximum = np.zeros(len(groups), bool)
    is_maximum[find_group_maxima(group_indices, scores, len(unique_groups))] = True
    return is_maximum


def _link_groups(alignment: BidirectionalAlignment, labels: Sequence[Ragged]) -> Ragged:
    """Return the posterior links, plus all links between compatible, mutually best groups."""
    source, target = (_MultiwordGroups.from_labels(side.values) for side in labels)
    links, posteriors = (
        TokenPairs.from_posteriors(alignment),
        alignment.posterior_links.values["posterior"],
    )
    link_keys = pack_pair_keys(
        source.group_indices[links.source], target.group_indices[links.target]
    )
    pairs, pair_indices = np.unique(link_keys, return_inverse=True)
    source_groups, target_groups = unpack_pair_keys(pairs)
    scores = np.bincount(pair_indices, posteriors, len(pairs))
    is_match = np.isin(
        source.kinds[source_groups] | target.kinds[target_groups], (_VERBAL, _ADPOSITIONAL)
    )
    is_match &= (source.kinds[source_groups] == _ADPOSITIONAL) == (
        target.kinds[target_groups] == _ADPOSITIONAL
    )
    is_match &= (
        (scores > _MIN_POSTERIOR_SUM)
        & _is_group_maximum(source_groups, scores)
        & _is_group_maximum(target_groups, scores)
    )
    source_groups, target_groups = source_groups[is_match], target_groups[is_match]

    heights, widths = np.diff(source.offsets)[source_groups], np.diff(target.offsets)[target_groups]
    row_widths = np.repeat(widths, heights)
    group_links = TokenPairs(
        np.repeat(concatenate_ranges(source.offsets[source_groups], heights), row_widths),
        concatenate_ranges(np.repeat(target.offsets[target_groups], heights), row_widths),
    )
    return TokenPairs.concatenate(
        group_links, links.select(posteriors > POSTERIOR_THRESHOLD)
    ).to_links(labels)


def compute_multiword_links(
    alignment: BidirectionalAlignment,
    texts: Sequence[EncodedText],
    tags: BitextTags,
    executor: Executor,
) -> Ragged:
    """Return the posterior links of `alignment`, in the format of `symmetrize`.

    If both `texts` have `tags`, matching verb groups and adposition groups are fully linked too.
    """
    if not tags[0] or not tags[1]:
        return symmetrize_alignment(alignment, POSTERIOR_METHOD)
    labels = _label_groups(texts[0], tags[0]), _label_groups(texts[1], tags[1])

    def link_shard(rows: range) -> Ragged:
        return _link_groups(alignment.slice(rows), [side.slice(rows) for side in labels])

    return Ragged.concatenate(
        executor.map(link_shard, split_into_shards(tags[0].lengths, _TOKENS_PER_SHARD))
    )
