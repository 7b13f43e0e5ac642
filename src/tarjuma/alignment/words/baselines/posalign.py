"""PosAlign (Chang and Chen 1994, as adapted by Ummi and Huda 2008): links from POS tag n-grams."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tarjuma.alignment.words.baselines.posalign_anchors import add_compound_names, link_cognates
from tarjuma.alignment.words.tagged_text import TaggedBitext, TaggedSide, TokenPairs
from tarjuma.runtime.arrays import (
    Array,
    Ragged,
    concatenate_ranges,
    find_sorted,
    pack_pair_keys,
    unpack_pair_keys,
)
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.alignment_models.joint_training import AlignerSettings, train_and_align

type TagNgram = tuple[str, ...]
type TagTranslationModel = Mapping[tuple[TagNgram, TagNgram], float]
"""P(target tags | source tags), by (source tags, target tags). An empty target means no link."""

_MAX_ORDER = 3
_ITERATIONS = 2
_MAX_MODEL_ENTRIES = 2_000
_PSEUDO_COUNT = 2  # added to the count of each source n-gram
_DISTORTION_PENALTY = 0.3  # a candidate's probability is divided by 1 + this * distance in tokens
_MIN_SCORE = 0.05
_TOKENS_PER_SHARD = 50_000
_ANCHOR_ID_COUNT = 61


def _encode_ngrams(side: TaggedSide) -> Array:
    """Return int64[tokens, orders]: the n-gram from each token, as a digit per tag.

    The code is -1 if the n-gram would cross the end of the sentence.
    """
    tags = side.tag_ids.astype(np.int64) + 1
    remaining_lengths = side.text.form_ids.offsets[side.sentence_indices + 1]
    remaining_lengths -= np.arange(len(tags))
    digits = [
        np.roll(tags, -offset) * (len(side.tag_names) + 1) ** offset for offset in range(_MAX_ORDER)
    ]
    return np.where(
        np.arange(_MAX_ORDER) < remaining_lengths[:, None], np.cumsum(digits, axis=0).T, -1
    )


def _decode_ngram(code: int, side: TaggedSide) -> TagNgram:
    quotient, digit = divmod(code, len(side.tag_names) + 1)
    return (side.tag_names[digit - 1], *_decode_ngram(quotient, side)) if code else ()


class _TagNgramIndex(NamedTuple):
    """The distinct tag n-grams of one side."""

    ids: Array  # int32[tokens, orders]: indices into `ngrams`; 0, the empty n-gram, for none
    ngrams: list[TagNgram]

    @classmethod
    def from_side(cls, side: TaggedSide) -> _TagNgramIndex:
        codes = np.maximum(_encode_ngrams(side), 0)
        unique_codes = np.union1d(codes, [0])
        ids = find_sorted(unique_codes, codes.ravel()).reshape(codes.shape).astype(np.int32)
        return cls(ids, [_decode_ngram(code, side) for code in unique_codes.tolist()])

    def remap_ids(self, id_by_ngram: Mapping[TagNgram, int]) -> Array:
        """Return `ids` under `id_by_ngram`; 0 if the n-gram is absent or has a bare suffix."""
        new_ids = [0 if "" in ngram else id_by_ngram.get(ngram, 0) for ngram in self.ngrams]
        return np.array(new_ids, np.int32)[self.ids]


def _find_connected_spans(links: TokenPairs) -> list[tuple[Array, Array]]:
    """Return, per side, the first token and length of each short connected component of `links`."""
    components = np.arange(len(links.source))
    for tokens in (*links, *links, *links):
        min_components = np.full(tokens.max(initial=0) + 1, len(components))
        np.minimum.at(min_components, tokens, components)
        components = min_components[tokens]
    order = np.argsort(components, kind="stable")
    starts = np.flatnonzero(np.diff(components[order], prepend=-1))
    first_tokens = [np.minimum.reduceat(tokens[order], starts) for tokens in links]
    last_tokens = [np.maximum.reduceat(tokens[order], starts) for tokens in links]
    lengths = [last - first + 1 for first, last in zip(first_tokens, last_tokens, strict=True)]
    is_short = np.maximum(*lengths) <= _MAX_ORDER
    return [
        (first[is_short], length[is_short])
        for first, length in zip(first_tokens, lengths, strict=True)
    ]


def _estimate_tag_model(
    indexes: list[_TagNgramIndex], links: TokenPairs, is_unlinked: Array
) -> TagTranslationModel:
    """Estimate from `links`, and from `is_unlinked`: the source tokens observed without a link."""
    linked_ngrams = [
        index.ids[first, length - 1]
        for index, (first, length) in zip(indexes, _find_connected_spans(links), strict=True)
    ]
    unlinked_ngrams = indexes[0].ids[is_unlinked, 0]
    keys = np.concatenate(
        [
            pack_pair_keys(*linked_ngrams),
            pack_pair_keys(unlinked_ngrams, np.zeros_like(unlinked_ngrams)),
        ]
    )
    keys, counts = np.unique(keys, return_counts=True)
    sources, targets = unpack_pair_keys(keys)
    totals = np.bincount(sources, counts)
    return {
        (indexes[0].ngrams[sources[entry]], indexes[1].ngrams[targets[entry]]): counts[entry]
        / (totals[sources[entry]] + _PSEUDO_COUNT)
        for entry in np.argsort(-counts, kind="stable")[:_MAX_MODEL_ENTRIES].tolist()
    }


class _PosAlignState(NamedTuple):
    """One side's state during the greedy search."""

    ngram_ids: Array  # int32[tokens, orders]: indices into the model's table, or 0
    links: Array  # int64[tokens]: a linked token of the other side, or -1


@inlined
def _count_unlinked_run(state: _PosAlignState, start: int, end: int) -> int:
    """Return the number of consecutive unlinked tokens from `start`, at most _MAX_ORDER."""
    length = 0
    while length < _MAX_ORDER and start + length < end and state.links[start + length] < 0:
        length += 1
    return length


@kernel
def _link_greedily(
    source: _PosAlignState,
    target: _PosAlignState,
    source_offsets: Array,
    target_offsets: Array,
    table: Array,
    source_lengths: Array,
) -> None:
    """From left to right, link target n-grams to the best-scoring unlinked source n-grams.

    `table` is float32[source n-grams, target n-grams], with column 0 for no link. For a linked
    target token, `target.links` gets the source n-gram's start and `source_lengths` its length.
    """
    for sentence in range(len(source_offsets) - 1):
        start, end = source_offsets[sentence], source_offsets[sentence + 1]
        target_end = target_offsets[sentence + 1]
        expected_start = start
        for j in range(target_offsets[sentence], target_end):
            best_score, best_start, source_length, target_length = _MIN_SCORE, 0, 0, 0
            for i in range(start, end if target.links[j] < 0 else start):
                distortion = 1 / (1 + _DISTORTION_PENALTY * abs(i - expected_start))
                for n in range(_count_unlinked_run(source, i, end)):
                    row = source.ngram_ids[i, n]
                    for m in range(_count_unlinked_run(target, j, target_end)):
                        column = target.ngram_ids[j, m]
                        score = table[row, column] * distortion
                        if (
                            column > 0
                            and score >= best_score
                            and table[row, column] >= table[row, 0]
                        ):
                            best_score, best_start = score, i
                            source_length, target_length = n + 1, m + 1
            for offset in range(target_length):
                target.links[j + offset], source_lengths[j + offset] = best_start, source_length
            for offset in range(source_length):
                source.links[best_start + offset] = j
            if target.links[j] >= 0:
                expected_start = target.links[j] + max(source_lengths[j], 1)


def _apply_tag_model(
    model: TagTranslationModel,
    sides: TaggedBitext,
    indexes: list[_TagNgramIndex],
    anchors: TokenPairs,
    executor: Executor,
) -> TokenPairs:
    """Return the links that `model` adds to `anchors`."""
    model_ids = [
        {
            ngram: ngram_id
            for ngram_id, ngram in enumerate(dict.fromkeys([(), *(key[side] for key in model)]))
        }
        for side in range(2)
    ]
    table = np.zeros([len(id_by_ngram) for id_by_ngram in model_ids], np.float32)
    for (source_tags, target_tags), probability in model.items():
        table[model_ids[0][source_tags], model_ids[1][target_tags]] = probability
    source, target = (
        _PosAlignState(index.remap_ids(id_by_ngram), np.full(len(index.ids), -1))
        for index, id_by_ngram in zip(indexes, model_ids, strict=True)
    )
    source.links[anchors.source], target.links[anchors.target] = anchors[::-1]
    lengths = np.zeros(len(target.links), np.int64)

    def link_shard(rows: range) -> None:
        offsets = [side.text.form_ids.offsets[rows.start : rows.stop + 1] for side in sides]
        _link_greedily(source, target, offsets[0], offsets[1], table, lengths)

    list(
        executor.map(
            link_shard, split_into_shards(sides[0].text.form_ids.lengths, _TOKENS_PER_SHARD)
        )
    )
    return TokenPairs(
        concatenate_ranges(target.links, lengths), np.repeat(np.arange(len(lengths)), lengths)
    )


def _align_tags_with_hmm(
    sides: TaggedBitext, anchors: TokenPairs, executor: Executor
) -> TokenPairs:
    """Return initial links from the tag sequences. Both tokens of an anchor share a hashed id."""
    texts = []
    for side, anchor_tokens in zip(sides, anchors, strict=True):
        ids = side.tag_ids.astype(np.int32) + _ANCHOR_ID_COUNT
        ids[anchor_tokens] = anchors.source % _ANCHOR_ID_COUNT
        texts.append(Ragged(ids, side.text.form_ids.offsets))
    alignment = train_and_align(texts[0], texts[1], AlignerSettings(), executor)
    links = TokenPairs.from_directions(alignment.forward, alignment.reverse, "grow-diag-final-and")
    return links.remove_conflicts(anchors)


def run_posalign(
    sides: TaggedBitext,
    executor: Executor,
    seeds: Ragged | None = None,
    model: TagTranslationModel | None = None,
) -> Ragged:
    """Return the links of `sides`, in the format of `symmetrize`. Train `model` if it is None.

    `seeds` has links for some of the first sentence pairs. They are returned unchanged, and the
    initial model is estimated from them.
    """
    anchors = add_compound_names(link_cognates(sides), sides)
    indexes = [_TagNgramIndex.from_side(side) for side in sides]
    seeds = seeds or Ragged.from_rows([])
    seed_links = TokenPairs.from_links(seeds, *(side.text.form_ids.offsets for side in sides))
    is_seeded = np.isin(sides[0].sentence_indices, np.flatnonzero(seeds.lengths))

    def apply_seeds(links: TokenPairs) -> TokenPairs:
        return TokenPairs.concatenate(seed_links, links.select(~is_seeded[links.source]))

    def estimate_model(links: TokenPairs, is_observed: Array | bool = True) -> TagTranslationModel:
        is_unlinked = TokenPairs.concatenate(links, anchors).compute_unlinked_masks(sides)[0]
        return _estimate_tag_model(
            indexes, links.remove_conflicts(anchors), is_unlinked & is_observed
        )

    if model is None:
        if len(seed_links.source):
            model = estimate_model(seed_links, is_seeded)
        else:
            model = estimate_model(_align_tags_with_hmm(sides, anchors, executor))
        for _ in executor.progress.track("Learning tag n-grams", range(_ITERATIONS), _ITERATIONS):
            model = estimate_model(
                apply_seeds(_apply_tag_model(model, sides, indexes, anchors, executor))
            )
    model_links = _apply_tag_model(model, sides, indexes, anchors, executor)
    return apply_seeds(TokenPairs.concatenate(anchors, model_links)).to_links(
        side.text.form_ids for side in sides
    )
