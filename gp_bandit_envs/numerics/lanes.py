"""Long loops over (actions, episodes) arrays, however few the episodes.

A loop along a short row cannot be vectorised. So the array is read as wider rows that each hold
several actions, and column i, a lane, belongs to episode i % episodes.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled, inlined

_LONG_ROW = 256


@inlined
def actions_per_row(actions: int, count: int) -> int:
    # Lanes are merged one by one, so there must be far fewer of them than entries.
    return max(1, min(_LONG_ROW // count, actions // 16))


@inlined
def _rank(value: float, first: float, second: float) -> tuple[float, float]:
    lower = value if value < first else first  # min() and max() vectorise worse
    return value if value > first else first, lower if lower > second else second


@compiled
def gaps_to_best_other(values: Floats) -> Floats:
    """|value − the highest other value of its episode|, for every entry."""
    actions, count = values.shape
    flat, width = values.ravel(), count * actions_per_row(actions, count)
    first, second = np.full(width, -math.inf), np.full(width, -math.inf)
    for start in range(0, len(flat), width):
        row = flat[start : start + width]
        for i in range(len(row)):
            first[i], second[i] = _rank(row[i], first[i], second[i])
    for i in range(width - 1, count - 1, -1):
        top, runner_up = _rank(first[i], first[i - count], second[i - count])
        first[i - count], second[i - count] = top, max(runner_up, second[i])
    for i in range(count, width):
        first[i], second[i] = first[i - count], second[i - count]
    gaps = np.empty(len(flat))
    for start in range(0, len(flat), width):
        row, out = flat[start : start + width], gaps[start : start + width]
        for i in range(len(row)):
            out[i] = first[i] - (row[i] if row[i] < second[i] else second[i])
    return gaps.reshape(actions, count)
