"""The E step of alignment by agreement on one shard of sentence pairs, in both directions.

On a direction axis, index 0 is forward (source words generate target words) and 1 is reverse.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.hash_index import deduplicate_keys
from tarjuma.runtime.jit.intrinsics import SIMD_LANES
from tarjuma.smt.alignment_models.posteriors import (
    HmmScratch,
    allocate_hmm_scratch,
    compute_hmm_posteriors,
    compute_model1_posteriors,
    get_grid_width,
)

JUMP_CLASS_COUNT = 64
# A source position, a target position, and the mean of the two directions' posteriors.
POSTERIOR_LINK = np.dtype([("source", "i4"), ("target", "i4"), ("posterior", "f4")])

_MAX_LINKS_PER_TOKEN = 4  # guaranteed by the next threshold, since a token's posteriors sum to 1
_MIN_POSTERIOR_SUM = 1 / _MAX_LINKS_PER_TOKEN  # over the two directions
# In one direction, a word is left unaligned only if its null posterior exceeds its best link's by
# this factor. Fewer unaligned words give a smaller phrase table of equal translation quality.
_NULL_PENALTY_FACTOR = 4


class AlignmentShard(NamedTuple):
    """Consecutive sentence pairs.

    A cell is a source token with a target token of the same sentence; cells are source-major.
    """

    source: Ragged
    target: Ragged
    source_classes: Array  # uint8[source tokens], below JUMP_CLASS_COUNT
    target_classes: Array
    cells: Array  # int32[cells]: the index in `pair_ids` of each cell's word pair
    pair_ids: Array  # int32[the shard's word pairs]: their ids in the whole corpus


class JointParameters(NamedTuple):
    """The model parameters of both directions."""

    translation: Array  # float32[pairs, 2]: t(target | source), t(source | target)
    null_forward: Array  # float32[target vocabulary]: t(target | null)
    null_reverse: Array  # float32[source vocabulary]: t(source | null)
    jump_weights: Array  # float32[2 directions, ...]: see compute_hmm_posteriors


class JointExpectations(NamedTuple):
    """The output of an E step on one shard: expected counts, and optionally links."""

    pair_counts: Array  # float32[the shard's word pairs]: links that both directions agree on
    null_forward: Array  # float32[target tokens]
    null_reverse: Array  # float32[source tokens]
    jump_counts: Array  # float64[2 directions, JUMP_CLASS_COUNT, SIMD_LANES]
    # The remaining fields are filled only with `decode_links`.
    forward_links: Array  # int32[target tokens]: the most probable source position, or -1
    reverse_links: Array  # int32[source tokens]: the most probable target position, or -1
    posterior_links: Ragged  # POSTERIOR_LINK per sentence, sorted by source and target position


@kernel
def _fill_cell_keys(source: Ragged, target: Ragged, keys: Array) -> None:
    cell = 0
    for sentence in range(len(source.offsets) - 1):
        for source_token in range(source.offsets[sentence], source.offsets[sentence + 1]):
            for target_token in range(target.offsets[sentence], target.offsets[sentence + 1]):
                keys[cell] = (source.values[source_token] << 32) | target.values[target_token]
                cell += 1


def compute_cell_keys(source: Ragged, target: Ragged) -> Array:
    """Return int64[cells], the pair key of each cell's words in `source` and `target`."""
    keys = np.empty(int(source.lengths @ target.lengths), np.int64)
    _fill_cell_keys(source, target, keys)
    return keys


def index_word_pairs(source: Ragged, target: Ragged) -> tuple[Array, Array]:
    """Return the distinct pair keys of co-occurring words, and each cell's index among them."""
    return deduplicate_keys(compute_cell_keys(source, target))


@inlined
def _decode_best_links(grid: Array, observation_count: int, state_count: int, links: Array) -> None:
    for observation in range(observation_count):
        best, links[observation] = grid[observation, 0] / _NULL_PENALTY_FACTOR, -1
        for state in range(state_count):
            if grid[observation, state + 1] > best:
                best, links[observation] = grid[observation, state + 1], state


@inlined
def _append_posterior_links(
    grids: Array, source_length: int, target_length: int, sentence: int, out: Ragged
) -> None:
    count = out.offsets[sentence]
    for i in range(source_length):
        for j in range(target_length):
            posterior_sum = grids[0, j, i + 1] + grids[1, i, j + 1]
            if posterior_sum > _MIN_POSTERIOR_SUM:
                link = out.values[count]
                link.source, link.target, link.posterior = i, j, posterior_sum / 2
                count += 1
    out.offsets[sentence + 1] = count


@kernel
def _accumulate_expectations(
    shard: AlignmentShard,
    parameters: JointParameters,
    use_hmm: bool,
    decode_links: bool,
    grids: Array,
    scratch: HmmScratch,
    out: JointExpectations,
) -> None:
    source, target, cells = shard.source, shard.target, shard.cells
    forward, reverse, first_cell = grids[0], grids[1], 0
    for sentence in range(len(source.offsets) - 1):
        source_start, target_start = source.offsets[sentence], target.offsets[sentence]
        source_classes = shard.source_classes[source_start : source.offsets[sentence + 1]]
        target_classes = shard.target_classes[target_start : target.offsets[sentence + 1]]
        source_length, target_length = len(source_classes), len(target_classes)
        for j in range(target_length):
            forward[j, 0] = parameters.null_forward[target.values[target_start + j]]
        for i in range(source_length):
            reverse[i, 0] = parameters.null_reverse[source.values[source_start + i]]
            for j in range(target_length):
                pair = np.uint32(cells[np.uint64(first_cell + i * target_length + j)])
                forward[j, i + 1] = parameters.translation[pair, 0]
                reverse[i, j + 1] = parameters.translation[pair, 1]

        for direction in range(2):
            classes = source_classes if direction else target_classes
            state_count = source_length + target_length - len(classes)
            if use_hmm:
                weights, counts = parameters.jump_weights[direction], out.jump_counts[direction]
                compute_hmm_posteriors(
                    grids[direction], classes, state_count, weights, scratch, counts
                )
            else:
                compute_model1_posteriors(grids[direction], len(classes), state_count)

        if decode_links:
            forward_links = out.forward_links[target_start:]
            reverse_links = out.reverse_links[source_start:]
            _decode_best_links(forward, target_length, source_length, forward_links)
            _decode_best_links(reverse, source_length, target_length, reverse_links)
            _append_posterior_links(
                grids, source_length, target_length, sentence, out.posterior_links
            )
        for j in range(target_length):
            out.null_forward[target_start + j] = forward[j, 0]
        for i in range(source_length):
            out.null_reverse[source_start + i] = reverse[i, 0]
            for j in range(target_length):
                pair = np.uint32(cells[np.uint64(first_cell + i * target_length + j)])
                out.pair_counts[pair] += forward[j, i + 1] * reverse[i, j + 1]
        first_cell += source_length * target_length


def run_joint_e_step(
    shard: AlignmentShard, parameters: JointParameters, use_hmm: bool, decode_links: bool
) -> JointExpectations:
    """Return the expectations of `shard` under the HMM if `use_hmm`, or else under Model 1.

    A link's count is the product of its two posteriors (Liang et al. 2006). With `decode_links`,
    the result also has the links.
    """
    max_length = max(shard.source.lengths.max(), shard.target.lengths.max())
    source_tokens, target_tokens = len(shard.source.values), len(shard.target.values)
    link_capacity = decode_links * _MAX_LINKS_PER_TOKEN * (source_tokens + target_tokens + 1)
    out = JointExpectations(
        np.zeros(len(shard.pair_ids), np.float32),
        np.empty(target_tokens, np.float32),
        np.empty(source_tokens, np.float32),
        np.zeros((2, JUMP_CLASS_COUNT, SIMD_LANES)),
        np.empty(target_tokens, np.int32),
        np.empty(source_tokens, np.int32),
        Ragged(np.empty(link_capacity, POSTERIOR_LINK), np.zeros_like(shard.source.offsets)),
    )
    shard_parameters = parameters._replace(
        translation=parameters.translation.take(shard.pair_ids, axis=0)
    )
    grids = np.zeros((2, max_length, get_grid_width(max_length)), np.float32)
    _accumulate_expectations(
        shard, shard_parameters, use_hmm, decode_links, grids, allocate_hmm_scratch(max_length), out
    )
    links, offsets = out.posterior_links
    return out._replace(posterior_links=Ragged(links[: offsets[-1]].copy(), offsets))
