"""Link posteriors for one sentence pair in one direction, under IBM Model 1 or the HMM.

The words of one side (the states) generate those of the other (the observations). Both models work
in place on `grid`, float32[observations, width]. On entry, column s + 1 holds t(observation |
state s) and column 0 holds t(observation | null); on return, they hold the posteriors.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined
from tarjuma.runtime.jit.intrinsics import SIMD_LANES, sum_weighted_windows

NULL_PROBABILITY = np.float32(0.08)
# Jumps from -JUMP_OFFSET to SIMD_LANES - JUMP_OFFSET - 1 each have a count, at jump + JUMP_OFFSET.
JUMP_OFFSET = SIMD_LANES // 2 - 1
_EPSILON = np.float32(1e-30)


class HmmScratch(NamedTuple):
    """float32 scratch arrays for forward-backward.

    Position 0 is before the first state, and position s + 1 is state s or a null link after it.
    """

    link_alpha: Array  # [observations, width]: the forward probability of a link to each position
    alpha: Array  # [observations + 1, width]: the same plus null links, which keep their position
    scales: Array  # [observations]
    normalizers: Array  # [width]: the factor that normalizes the jumps from each position
    beta: Array  # [width]: the backward probabilities
    weights: Array  # [width]
    padded_beta: Array  # [JUMP_OFFSET + width + SIMD_LANES]: beta times emission, padded with zeros
    jump_sums: Array  # [SIMD_LANES]


def get_grid_width(max_length: int) -> int:
    """Return the columns that `grid` needs for sentences of up to `max_length` tokens."""
    return max_length + 1 + SIMD_LANES


def allocate_hmm_scratch(max_length: int) -> HmmScratch:
    """Return zeroed scratch arrays for sentences of up to `max_length` tokens."""
    width = get_grid_width(max_length)
    shapes = [(max_length, width), (max_length + 1, width), max_length, width, width, width]
    return HmmScratch(
        *(
            np.zeros(shape, np.float32)
            for shape in [*shapes, JUMP_OFFSET + width + SIMD_LANES, SIMD_LANES]
        )
    )


@inlined
def compute_model1_posteriors(grid: Array, observation_count: int, state_count: int) -> None:
    """Normalize each row of `grid` (Brown et al. 1993)."""
    for observation in range(observation_count):
        total = _EPSILON
        for position in range(state_count + 1):
            total += grid[observation, position]
        scale = np.float32(1) / total
        for position in range(state_count + 1):
            grid[observation, position] *= scale


@inlined
def _run_forward_pass(
    grid: Array, classes: Array, position_count: int, jump_weights: Array, scratch: HmmScratch
) -> None:
    link_alpha, alpha = scratch.link_alpha, scratch.alpha
    weights, normalizers = scratch.weights, scratch.normalizers
    centre, pooled_class = jump_weights.shape[2] // 2, len(jump_weights) - 1
    for position in range(position_count):
        weights[position] = position > 0
        alpha[0, position] = position == 0
    for block in range(0, position_count, SIMD_LANES):
        sum_weighted_windows(
            normalizers, block, weights, position_count, jump_weights[pooled_class, 1],
            centre + block, -1,
        )  # fmt: skip
    for position in range(position_count):
        normalizers[position] = (np.float32(1) - NULL_PROBABILITY) / normalizers[position]
    for observation in range(len(classes)):
        class_jumps = jump_weights[classes[observation]]
        for position in range(position_count):
            weights[position] = alpha[observation, position] * normalizers[position]
        for block in range(0, position_count, SIMD_LANES):
            sum_weighted_windows(
                link_alpha[observation], block, weights, position_count, class_jumps[0],
                centre + block, -1,
            )  # fmt: skip
        link_alpha[observation, 0] = 0
        null_weight, total = NULL_PROBABILITY * grid[observation, 0], _EPSILON
        for position in range(position_count):
            link_alpha[observation, position] *= grid[observation, position]
            weights[position] = (
                link_alpha[observation, position] + null_weight * alpha[observation, position]
            )
            total += weights[position]
        scratch.scales[observation] = scale = np.float32(1) / total
        for position in range(position_count):
            alpha[observation + 1, position] = weights[position] * scale + _EPSILON


@inlined
def compute_hmm_posteriors(
    grid: Array,
    classes: Array,
    state_count: int,
    jump_weights: Array,
    scratch: HmmScratch,
    jump_counts: Array,
) -> None:
    """Run forward-backward on `grid` (Vogel et al. 1996), with null links as in Och and Ney 2003.

    classes: uint8[observations]. A jump is conditioned on the class of the word that it generates.
    jump_weights: float32[classes + 1, 2, n]. [c, 0, n // 2 + d] is the weight of a jump by d, and
        [c, 1] is [c, 0] reversed. The last class pools the others, and normalizes all of them.
    jump_counts: float64[classes, SIMD_LANES], incremented by the expected count of each short jump.
    """
    observation_count, position_count = len(classes), state_count + 1
    centre = jump_weights.shape[2] // 2
    _run_forward_pass(grid, classes, position_count, jump_weights, scratch)
    alpha, beta, weights, padded = scratch.alpha, scratch.beta, scratch.weights, scratch.padded_beta
    total = _EPSILON
    for position in range(position_count):  # the final jump goes to the position after the last
        beta[position] = jump_weights[len(jump_weights) - 1, 0, centre + position_count - position]
        total += beta[position] * alpha[observation_count, position]
    for position in range(position_count):
        beta[position] /= total
    for position in range(position_count + SIMD_LANES):
        padded[JUMP_OFFSET + position] = 0
    for observation in range(observation_count - 1, -1, -1):
        scale, class_jumps = scratch.scales[observation], jump_weights[classes[observation]]
        class_counts = jump_counts[classes[observation]]
        null_weight, link_mass = NULL_PROBABILITY * grid[observation, 0] * scale, np.float32(0)
        for position in range(position_count):
            padded[JUMP_OFFSET + position] = grid[observation, position] * beta[position] * scale
            grid[observation, position] = (
                scratch.link_alpha[observation, position] * beta[position] * scale
            )
            link_mass += grid[observation, position]
            weights[position] = alpha[observation, position] * scratch.normalizers[position]
        padded[JUMP_OFFSET] = 0
        grid[observation, 0] = max(np.float32(1) - link_mass, np.float32(0))
        sum_weighted_windows(scratch.jump_sums, 0, weights, position_count, padded, 0, 1)
        for lane in range(SIMD_LANES):
            class_counts[lane] += (
                scratch.jump_sums[lane] * class_jumps[0, centre - JUMP_OFFSET + lane]
            )
        for block in range(0, position_count, SIMD_LANES):
            sum_weighted_windows(
                weights,
                block,
                padded[JUMP_OFFSET:],
                position_count,
                class_jumps[1],
                centre + block,
                -1,
            )
        for position in range(position_count):
            beta[position] = (
                weights[position] * scratch.normalizers[position] + null_weight * beta[position]
            )
