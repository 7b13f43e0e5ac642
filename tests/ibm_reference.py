"""A reference implementation of P(f, a | e), in the notation of Brown et al. 1993."""

import math
from itertools import pairwise

import numpy as np

from tarjuma.smt.alignment_models.fertility_distortion import (
    FIRST_NON_HEAD_ROW,
    MAX_DISTANCE,
    POSITION_COUNT,
    WORD_CLASS_COUNT,
    get_distortion_table_shape,
)


def compute_joint_probability(model_number, e, f, a, t, fertilities, distortions, p1, classes):
    """Return P(f, a | e), and the indices of the events in `distortions` that it uses."""
    m, null_fertility, events = len(f), a.count(0), []
    p = math.prod(float(t[[None, *e][i], word]) for i, word in zip(a, f, strict=True))
    if model_number == 1:
        return p / (len(e) + 1) ** m, []
    if model_number == 2:
        events = [(len(e) * POSITION_COUNT + j, i) for j, i in enumerate(a, 1)]
    else:
        p *= (
            math.comb(m - null_fertility, null_fertility)
            * (1 - p1) ** (m - 2 * null_fertility)
            * p1**null_fertility
        )
        p *= math.factorial(null_fertility) / m**null_fertility
        centre, previous_class = 0, WORD_CLASS_COUNT
        for i, word in enumerate(e, 1):
            positions = [j for j, link in enumerate(a, 1) if link == i]
            p *= float(fertilities[word, len(positions)])
            if model_number == 3:
                p *= math.factorial(len(positions))
                events += [(m * POSITION_COUNT + i, j) for j in positions]
            elif positions:
                row = previous_class * WORD_CLASS_COUNT + int(classes[1][f[positions[0] - 1]])
                events.append((row, MAX_DISTANCE + positions[0] - centre))
                for j, k in pairwise(positions):
                    events.append(
                        (FIRST_NON_HEAD_ROW + int(classes[1][f[k - 1]]), MAX_DISTANCE + k - j)
                    )
                centre, previous_class = math.ceil(np.mean(positions)), int(classes[0][word])
    flat_events = [
        row * get_distortion_table_shape(model_number)[1] + column for row, column in events
    ]
    return p * math.prod(distortions[flat_events].tolist()), flat_events
