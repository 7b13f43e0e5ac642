"""The E step of one IBM model or the HMM on a shard whose source words generate its target words.

Models 1 and 2 and the HMM sum over all alignments. Models 3 and 4 hill-climb by moves and swaps to
a local optimum, and sum over its neighbours (Brown et al. 1993; Och and Ney 2003).
"""

import math
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import SIMD_LANES
from tarjuma.smt.alignment_models.fertility_distortion import (
    FERTILITY_COUNT,
    AlignedPairScratch,
    FertilityDistortionModel,
    get_distortion_table_shape,
    get_position_event,
    list_distortion_events,
    score_distortion,
    score_fertility,
    score_null_fertility,
)
from tarjuma.smt.alignment_models.joint_e_step import AlignmentShard
from tarjuma.smt.alignment_models.posteriors import (
    HmmScratch,
    compute_hmm_posteriors,
    compute_model1_posteriors,
)

HMM = 0  # the HMM's model number
_MIN_GAIN = 1e-4  # natural log; above the rounding error, so that hill climbing terminates
# A move or a swap: the observation at `position` is linked to state `link`. In a swap, the
# observation at `partner` gets its previous link; in a move, `partner` is -1.
_LINK_CHANGE = np.dtype([("position", "i4"), ("link", "i4"), ("partner", "i4"), ("gain", "f4")])


class IbmExpectations(NamedTuple):
    """The output of an E step. The first five fields are expected counts, float32 except jumps."""

    pair_counts: Array  # [the shard's word pairs]
    null_counts: Array  # [target tokens]
    fertility_counts: Array  # [source tokens, FERTILITY_COUNT]
    distortion_counts: Array  # by event of the next iteration's model
    jump_counts: Array  # float64[1, SIMD_LANES]
    # int32[target tokens]: the best alignment, with 1-based states; hill climbing starts from it
    links: Array
    log_likelihoods: Array  # float64[sentences, 2]: summed over alignments, and with `links` only

    @classmethod
    def allocate(cls, shard: AlignmentShard, links: Array, next_model: int) -> IbmExpectations:
        """Return zero counts for `shard` and the events of `next_model`. `links` is not copied."""
        event_count = np.prod(get_distortion_table_shape(next_model)) if next_model > 1 else 0
        shapes = (
            len(shard.pair_ids),
            len(links),
            (len(shard.source.values), FERTILITY_COUNT),
            event_count,
        )
        pairs, nulls, fertilities, distortions = (np.zeros(shape, np.float32) for shape in shapes)
        log_likelihoods = np.zeros((shard.source.row_count, 2))
        return cls(
            pairs,
            nulls,
            fertilities,
            distortions,
            np.zeros((1, SIMD_LANES)),
            links,
            log_likelihoods,
        )


class ShardTranslationTable(NamedTuple):
    """The translation probabilities that one shard needs, or their logs."""

    pairs: Array  # float32[the shard's word pairs]: t(target | source)
    nulls: Array  # float32[target vocabulary]: t(target | null)


class _SentenceBounds(NamedTuple):
    """The lengths of a sentence pair and its offsets in its shard."""

    state_count: int
    observation_count: int
    first_state: int
    first_observation: int
    first_cell: int


@inlined
def _load_grid(
    shard: AlignmentShard, sentence: int, first_cell: int, table: ShardTranslationTable, grid: Array
) -> _SentenceBounds:
    """Fill `grid` from `table` in the layout of the `posteriors` module, and return the bounds."""
    first_state, first_observation = shard.source.offsets[sentence], shard.target.offsets[sentence]
    state_count = shard.source.offsets[sentence + 1] - first_state
    observation_count = shard.target.offsets[sentence + 1] - first_observation
    for j in range(observation_count):
        grid[j, 0] = table.nulls[shard.target.values[first_observation + j]]
        for i in range(state_count):
            grid[j, i + 1] = table.pairs[shard.cells[first_cell + i * observation_count + j]]
    return _SentenceBounds(
        state_count, observation_count, first_state, first_observation, first_cell
    )


@inlined
def _count_link(
    shard: AlignmentShard,
    bounds: _SentenceBounds,
    j: int,
    i: int,
    weight: float,
    out: IbmExpectations,
) -> None:
    """Add `weight` to the count of the link from observation `j` to the 1-based state `i`."""
    if i == 0:
        out.null_counts[bounds.first_observation + j] += weight
    else:
        cell = bounds.first_cell + (i - 1) * bounds.observation_count + j
        out.pair_counts[shard.cells[cell]] += weight


@kernel
def run_exact_e_step(
    shard: AlignmentShard,
    model_number: int,
    table: ShardTranslationTable,
    position_table: Array,
    jump_weights: Array,
    count_positions: bool,
    grid: Array,
    scratch: HmmScratch,
    zero_classes: Array,
    out: IbmExpectations,
) -> None:
    """Fill `out` for Model 1, Model 2 with `position_table`, or the HMM with `jump_weights`.

    With `count_positions`, also count the events of Model 2. `zero_classes` holds zeros, which put
    all words in one jump class.
    """
    first_cell = 0
    for sentence in range(len(out.log_likelihoods)):
        bounds = _load_grid(shard, sentence, first_cell, table, grid)
        state_count, observation_count = bounds.state_count, bounds.observation_count
        log_likelihoods = out.log_likelihoods[sentence]
        if model_number == HMM:
            classes = zero_classes[:observation_count]
            compute_hmm_posteriors(
                grid, classes, state_count, jump_weights, scratch, out.jump_counts
            )
            for j in range(observation_count):
                log_likelihoods[0] -= math.log(scratch.scales[j])
            log_likelihoods[1] = np.nan
        else:
            for j in range(observation_count):
                total = best = 0.0
                for i in range(state_count + 1):
                    event = get_position_event(j + 1, observation_count, i, state_count)
                    grid[j, i] *= (
                        position_table[event] if model_number == 2 else 1 / (state_count + 1)
                    )
                    total, best = total + grid[j, i], max(best, grid[j, i])
                log_likelihoods[0] += math.log(total)
                log_likelihoods[1] += math.log(best)
            compute_model1_posteriors(grid, observation_count, state_count)
        for j in range(observation_count):
            link = 0
            for i in range(state_count + 1):
                _count_link(shard, bounds, j, i, grid[j, i], out)
                link = i if grid[j, i] > grid[j, link] else link
                if count_positions:
                    event = get_position_event(j + 1, observation_count, i, state_count)
                    out.distortion_counts[event] += grid[j, i]
            out.links[bounds.first_observation + j] = link
        first_cell += state_count * observation_count


class HillClimbingScratch(NamedTuple):
    """Scratch arrays for one sentence pair. State 0 is the null word."""

    pair: AlignedPairScratch
    grid: Array  # float32[observations, states + 1]: log t
    fertilities: Array  # int32[states + 1]
    # float64[states + 1, 3]: the log probability of the fertility minus 1, unchanged, and plus 1
    fertility_scores: Array
    changes: Array  # _LINK_CHANGE: the neighbouring alignments within the pruning threshold

    @classmethod
    def allocate(cls, max_length: int) -> HillClimbingScratch:
        """Return arrays for sentences of up to `max_length` tokens."""
        return cls(
            AlignedPairScratch.allocate(max_length),
            np.empty((max_length, max_length + 1), np.float32),
            np.empty(max_length + 1, np.int32),
            np.empty((max_length + 1, 3)),
            np.empty(2 * max_length * max_length + 1, _LINK_CHANGE),
        )


@inlined
def _apply_change(scratch: HillClimbingScratch, position: int, link: int, partner: int) -> int:
    """Apply a move or a swap, and return the previous link. Passing that as `link` undoes it."""
    links = scratch.pair.links
    previous_link: int = links[position]
    links[position] = link
    if partner >= 0:
        links[partner] = previous_link
    else:
        scratch.fertilities[previous_link] -= 1
        scratch.fertilities[link] += 1
    return previous_link


@kernel
def _update_fertility_scores(
    shard: AlignmentShard,
    bounds: _SentenceBounds,
    model: FertilityDistortionModel,
    i: int,
    scratch: HillClimbingScratch,
) -> None:
    for column in range(3):
        fertility = max(scratch.fertilities[i] + column - 1, 0)
        if i == 0:
            scratch.fertility_scores[i, column] = score_null_fertility(
                model, fertility, bounds.observation_count
            )
        else:
            word = shard.source.values[bounds.first_state + i - 1]
            scratch.fertility_scores[i, column] = score_fertility(model, word, fertility)


@kernel
def _run_hill_climbing(
    shard: AlignmentShard,
    bounds: _SentenceBounds,
    model: FertilityDistortionModel,
    threshold: float,
    scratch: HillClimbingScratch,
) -> int:
    """Apply the best change for each observation in turn, until no change has a gain.

    Fill `scratch.changes` with those that lose at most `threshold`, both without and with the
    distortion score, and return their number. The first test avoids most distortion scoring,
    which dominates the run time.
    """
    links, grid, scores = scratch.pair.links, scratch.grid, scratch.fertility_scores
    state_count, observation_count = bounds.state_count, bounds.observation_count
    for i in range(state_count + 1):
        _update_fertility_scores(shard, bounds, model, i, scratch)
    distortion = score_distortion(model, scratch.pair, state_count, observation_count)
    j = converged_count = change_count = 0
    while converged_count < observation_count:
        old_link, best_index, best_gain = links[j], -1, _MIN_GAIN
        # The candidates are the moves to each state, then the swaps with each later observation.
        for candidate in range(state_count + observation_count - j):
            partner = j + candidate - state_count if candidate > state_count else -1
            link = links[partner] if candidate > state_count else candidate
            gain = np.float64(grid[j, link] - grid[j, old_link])
            if partner >= 0:
                gain += grid[partner, old_link] - grid[partner, link]
            else:
                gain += (
                    scores[old_link, 0] - scores[old_link, 1] + scores[link, 2] - scores[link, 1]
                )
            if link == old_link or gain < -threshold:
                continue
            _apply_change(scratch, j, link, partner)
            gain += (
                score_distortion(model, scratch.pair, state_count, observation_count) - distortion
            )
            _apply_change(scratch, j, old_link, partner)
            change = scratch.changes[change_count]
            change.position, change.link, change.partner, change.gain = j, link, partner, gain
            if gain > best_gain:
                best_index, best_gain = change_count, gain
            change_count += gain >= -threshold
        if best_index >= 0:
            change = scratch.changes[best_index]
            _apply_change(scratch, j, change.link, change.partner)
            for i in (old_link, change.link):
                # `i + 0` widens to int64, so that the callee compiles for one signature only.
                _update_fertility_scores(shard, bounds, model, i + 0, scratch)
            distortion = score_distortion(model, scratch.pair, state_count, observation_count)
            converged_count = change_count = 0
        else:
            j, converged_count = (j + 1) % observation_count, converged_count + 1
    return change_count


@kernel
def _count_alignment(
    shard: AlignmentShard,
    bounds: _SentenceBounds,
    model_number: int,
    weight: float,
    scratch: HillClimbingScratch,
    out: IbmExpectations,
) -> None:
    """Add `weight` to the link, fertility and distortion counts of the alignment in `scratch`."""
    for j in range(bounds.observation_count):
        _count_link(shard, bounds, j, scratch.pair.links[j], weight, out)
    for i in range(bounds.state_count):
        out.fertility_counts[
            bounds.first_state + i, min(scratch.fertilities[i + 1], FERTILITY_COUNT - 1)
        ] += weight
    for index in range(
        list_distortion_events(
            model_number, scratch.pair, bounds.state_count, bounds.observation_count
        )
    ):
        out.distortion_counts[scratch.pair.events[index]] += weight


@kernel
def run_hill_climbing_e_step(
    shard: AlignmentShard,
    model: FertilityDistortionModel,
    log_table: ShardTranslationTable,
    threshold: float,
    next_model: int,
    scratch: HillClimbingScratch,
    out: IbmExpectations,
) -> None:
    """Fill `out` for Model 3 or 4, starting from `out.links` and counting `next_model`'s events.

    Neighbours more than `threshold` (natural log) below the best alignment are ignored. With a
    negative `threshold`, only `out.links` is counted, without hill climbing.
    """
    pair, first_cell = scratch.pair, 0
    for sentence in range(len(out.log_likelihoods)):
        bounds = _load_grid(shard, sentence, first_cell, log_table, scratch.grid)
        scratch.fertilities[0], change_count, total = 0, 0, 1.0
        for i in range(bounds.state_count):
            pair.state_classes[i + 1] = shard.source_classes[bounds.first_state + i]
            scratch.fertilities[i + 1] = 0
        for j in range(bounds.observation_count):
            pair.links[j] = out.links[bounds.first_observation + j]
            pair.observation_classes[j] = shard.target_classes[bounds.first_observation + j]
            scratch.fertilities[pair.links[j]] += 1
        if threshold >= 0:
            change_count = _run_hill_climbing(shard, bounds, model, threshold, scratch)
            best_score = score_distortion(model, pair, bounds.state_count, bounds.observation_count)
            for i in range(bounds.state_count + 1):
                best_score += scratch.fertility_scores[i, 1]
            for j in range(bounds.observation_count):
                best_score += scratch.grid[j, pair.links[j]]
                out.links[bounds.first_observation + j] = pair.links[j]
            for index in range(change_count):
                total += math.exp(scratch.changes[index].gain)
            out.log_likelihoods[sentence, 0] = best_score + math.log(total)
            out.log_likelihoods[sentence, 1] = best_score
        _count_alignment(shard, bounds, next_model, 1 / total, scratch, out)
        for index in range(change_count):
            change = scratch.changes[index]
            previous_link = _apply_change(scratch, change.position, change.link, change.partner)
            _count_alignment(shard, bounds, next_model, math.exp(change.gain) / total, scratch, out)
            _apply_change(scratch, change.position, previous_link, change.partner)
        first_cell += bounds.state_count * bounds.observation_count
