"""The fertility and distortion parameters of IBM Models 2, 3 and 4 (Brown et al. 1993).

The words of one side (the states) generate those of the other (the observations). `links` gives
each observation's 1-based state, or 0 for the null word. A distortion table has a row per condition
and a column per outcome; an event is an index into the flattened table.

Model 2 has a(state | observation, state count), and Model 3 d(observation | state, observation
count). As in GIZA++, each ignores the other side's length. Model 4 has the jump from the centre of
the previous cept to a cept's head, given both words' classes; the last rows of its table have the
distance from each non-head word to the preceding word of its cept.
"""

import math
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.smt.alignment_models.joint_training import MAX_ALIGNMENT_LENGTH

WORD_CLASS_COUNT = 50
FERTILITY_COUNT = 10  # fertilities 0 to 9
MAX_DISTANCE = (
    100  # longer jumps are clipped to this, and longer sentences are scaled to this length
)
POSITION_COUNT = MAX_DISTANCE + 1
FIRST_NON_HEAD_ROW = (
    WORD_CLASS_COUNT + 1
) * WORD_CLASS_COUNT  # the extra class is the start of the sentence
# The log penalty per word beyond a limit. It is finite, so that hill climbing can recover.
_EXCESS_WORD_PENALTY = -30.0

_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(MAX_ALIGNMENT_LENGTH + 2)])


class FertilityDistortionModel(NamedTuple):
    """Model 3 or 4 without its translation table. Logs are natural."""

    model_number: int
    log_fertilities: Array  # float32[state vocabulary, FERTILITY_COUNT]
    log_distortions: Array  # float32: the flattened table
    insertion_probability: float  # p1: that the null word inserts a word after a generated one


class AlignedPairScratch(NamedTuple):
    """One sentence pair and its alignment, in int32 arrays sized for the longest sentence."""

    links: Array  # [observations]
    state_classes: Array  # [states + 1], 1-based
    observation_classes: Array  # [observations]
    cepts: Array  # [states + 1, 3]: fertility, sum of positions and head position
    events: Array  # [observations]

    @classmethod
    def allocate(cls, max_length: int) -> AlignedPairScratch:
        """Return zeroed arrays for sentences of up to `max_length` tokens."""
        shapes = max_length, max_length + 1, max_length, (max_length + 1, 3), max_length
        return cls(*(np.zeros(shape, np.int32) for shape in shapes))


def get_distortion_table_shape(model_number: int) -> tuple[int, int]:
    """Return the numbers of conditions and outcomes in the distortion table of `model_number`."""
    return (
        (FIRST_NON_HEAD_ROW + WORD_CLASS_COUNT, 2 * MAX_DISTANCE + 1)
        if model_number == 4
        else (POSITION_COUNT * POSITION_COUNT, POSITION_COUNT)
    )


def estimate_distortion_table(counts: Array, model_number: int, smoothing: float) -> Array:
    """Return the flattened float32 probabilities for the event `counts` of `model_number`.

    Each row gets `smoothing` pseudo-counts: uniform, or in Model 4 distributed as the pooled rows.
    """
    counts = counts.reshape(get_distortion_table_shape(model_number))
    if model_number == 4:
        heads, non_heads = (
            counts[:FIRST_NON_HEAD_ROW].sum(axis=0) + 0.1,
            counts[FIRST_NON_HEAD_ROW:].sum(axis=0),
        )
        non_heads[MAX_DISTANCE + 1 :] += 0.1
        prior = np.repeat(
            [heads / heads.sum(), non_heads / non_heads.sum()],
            [FIRST_NON_HEAD_ROW, WORD_CLASS_COUNT],
            0,
        )
    else:
        support = np.tri(POSITION_COUNT, dtype=np.float32)
        support[1:, 0] = model_number == 2
        prior = np.repeat(support / support.sum(axis=1, keepdims=True), POSITION_COUNT, axis=0)
    table = counts + np.float32(smoothing) * prior
    table /= table.sum(axis=1, keepdims=True)
    flat_table: Array = table.ravel().astype(np.float32, copy=False)
    return flat_table


@inlined
def _scale_position(position: int, length: int) -> int:
    return position if length <= MAX_DISTANCE else (position * MAX_DISTANCE + length - 1) // length


@inlined
def get_position_event(
    condition_position: int, condition_length: int, position: int, length: int
) -> int:
    """Return the Model 2 or 3 event of `position` given `condition_position` on the other side.

    Both positions are 1-based, in sentences of `length` and `condition_length` tokens.
    """
    row = min(length, MAX_DISTANCE) * POSITION_COUNT + _scale_position(
        condition_position, condition_length
    )
    return row * POSITION_COUNT + _scale_position(position, length)


@kernel
def list_distortion_events(
    model_number: int, pair: AlignedPairScratch, state_count: int, observation_count: int
) -> int:
    """Fill `pair.events` with the distortion events of `pair.links`, and return their number."""
    links, cepts, count = pair.links, pair.cepts, 0
    if model_number != 4:
        for j in range(observation_count):
            if model_number == 2:
                pair.events[count] = get_position_event(
                    j + 1, observation_count, links[j], state_count
                )
            else:
                pair.events[count] = get_position_event(
                    links[j], state_count, j + 1, observation_count
                )
            count += model_number == 2 or links[j] > 0
        return count
    for i in range(state_count + 1):
        cepts[i, 0] = cepts[i, 1] = 0
    for j in range(observation_count - 1, -1, -1):
        i = links[j]
        if i > 0 and cepts[i, 0] > 0:
            row, distance = (
                FIRST_NON_HEAD_ROW + pair.observation_classes[cepts[i, 2] - 1],
                cepts[i, 2] - j - 1,
            )
            pair.events[count] = (
                row * (2 * MAX_DISTANCE + 1) + MAX_DISTANCE + min(distance, MAX_DISTANCE)
            )
            count += 1
        cepts[i, 0], cepts[i, 1], cepts[i, 2] = cepts[i, 0] + 1, cepts[i, 1] + j + 1, j + 1
    centre, previous_class = 0, WORD_CLASS_COUNT
    for i in range(1, state_count + 1):
        fertility, position_sum, head = cepts[i, 0], cepts[i, 1], cepts[i, 2]
        if fertility > 0:
            row = previous_class * WORD_CLASS_COUNT + pair.observation_classes[head - 1]
            jump = max(-MAX_DISTANCE, min(head - centre, MAX_DISTANCE))
            pair.events[count] = row * (2 * MAX_DISTANCE + 1) + MAX_DISTANCE + jump
            count, previous_class = count + 1, pair.state_classes[i]
            centre = head if fertility == 1 else (position_sum + fertility - 1) // fertility
    return count


@inlined
def score_distortion(
    model: FertilityDistortionModel,
    pair: AlignedPairScratch,
    state_count: int,
    observation_count: int,
) -> float:
    """Return the log distortion probability of `pair.links` under `model`."""
    total = 0.0
    for index in range(
        list_distortion_events(model.model_number, pair, state_count, observation_count)
    ):
        total += model.log_distortions[pair.events[index]]
    return total


@inlined
def score_fertility(model: FertilityDistortionModel, word: int, fertility: int) -> float:
    """Return log n(`fertility` | `word`). Model 3 adds log `fertility`!, for the permutations."""
    total: float = model.log_fertilities[word, min(fertility, FERTILITY_COUNT - 1)]
    total += _EXCESS_WORD_PENALTY * max(fertility - (FERTILITY_COUNT - 1), 0)
    return total + (_LOG_FACTORIALS[fertility] if model.model_number == 3 else 0.0)


@inlined
def score_null_fertility(
    model: FertilityDistortionModel, null_fertility: int, observation_count: int
) -> float:
    """Return the log probability that the null word generates `null_fertility` observations.

    Each has a uniform position among `observation_count` (Och and Ney 2003).
    """
    excess = max(null_fertility - observation_count // 2, 0)
    fertility = null_fertility - excess
    total: float = (
        _LOG_FACTORIALS[observation_count - fertility]
        - _LOG_FACTORIALS[observation_count - 2 * fertility]
    )
    total += (observation_count - 2 * fertility) * math.log(1 - model.insertion_probability)
    return (
        total
        + fertility * math.log(model.insertion_probability / observation_count)
        + _EXCESS_WORD_PENALTY * excess
    )
