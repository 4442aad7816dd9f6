"""Long loops over (actions, episodes) arrays, however few the episodes.

A loop along a short row cannot be vectorised. So the array is read as wider rows that each hold
several actions, and column i, a lane, belongs to episode i % episodes.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined

_LONG_ROW = 256


def n_lanes(actions: int, count: int) -> int:
    # Lanes are merged one by one, so there must be far fewer of them than entries.
    return count * (min(_LONG_ROW // count, actions // 16) or 1)


@inlined
def row_length(start: int, width: int, size: int) -> int:
    """The last row may be short."""
    return width if start + width < size else size - start


@compiled_in_place
def _rank(flat: Floats, first: Floats, second: Floats) -> None:
    for start in range(0, len(flat), len(first)):
        for i in range(row_length(start, len(first), len(flat))):
            value, top, runner_up = flat[np.uint64(start + i)], first[i], second[i]
            lower = value if value < top else top  # min() and max() vectorise worse
            first[i] = value if value > top else top
            second[i] = lower if lower > runner_up else runner_up


def _top_two(values: Floats) -> tuple[Floats, Floats]:
    """For each lane, the highest value of its episode, and the next."""
    count, width = values.shape[1], n_lanes(*values.shape)
    top = np.full((2, width), -math.inf)
    _rank(values.ravel(), top[0], top[1])
    if width > count:
        lanes, top = top, np.full((2, count), -math.inf)
        _rank(lanes.ravel(), top[0], top[1])
        top = top[:, None].repeat(width // count, 1).reshape(2, -1)
    return top[0], top[1]


@compiled_in_place
def _write_gaps(flat: Floats, first: Floats, second: Floats, gaps: Floats) -> None:
    for start in range(0, len(flat), len(first)):
        for i in range(row_length(start, len(first), len(flat))):
            value, runner_up = flat[np.uint64(start + i)], second[i]
            gaps[np.uint64(start + i)] = first[i] - (value if value < runner_up else runner_up)


def gaps_to_best_other(values: Floats) -> Floats:
    """|value − the highest other value of its episode|, for every entry."""
    gaps = np.empty(values.shape)
    _write_gaps(values.ravel(), *_top_two(values), gaps.ravel())
    return gaps
