"""Long loops over (actions, episodes) arrays, however few the episodes.

A loop along a short row cannot be vectorised. So the array is read as wider rows that each hold
several actions, and column i, a lane, belongs to episode i % episodes.
"""

import functools
import math

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined

_LONG_ROW = 256


@functools.lru_cache(maxsize=256)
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
            value = flat[np.uint64(start + i)]
            top, runner_up = (first[i], second[i]) if start else (-math.inf, -math.inf)
            lower = value if value < top else top  # min() and max() vectorise worse
            first[i] = value if value > top else top
            second[i] = lower if lower > runner_up else runner_up


def top_two(values: Floats) -> tuple[Floats, Floats]:
    """For each lane, the highest value of its episode, and the next."""
    count, width = values.shape[1], n_lanes(*values.shape)
    first, second = np.empty(width), np.empty(width)
    _rank(values.ravel(), first, second)
    if width > count:
        _rank(np.concatenate([first, second]), first[:count], second[:count])
        for top in (first, second):
            top.reshape(-1, count)[1:] = top[:count]
    return first, second


@inlined
def gap(value: float, first: float, second: float) -> float:
    return first - (value if value < second else second)


@compiled_in_place
def _write_gaps(flat: Floats, first: Floats, second: Floats, gaps: Floats) -> None:
    for start in range(0, len(flat), len(first)):
        for i in range(row_length(start, len(first), len(flat))):
            at = np.uint64(start + i)
            gaps[at] = gap(flat[at], first[i], second[i])


def gaps_to_best_other(values: Floats) -> Floats:
    """|value − the highest other value of its episode|, for every entry."""
    gaps = np.empty(values.shape)
    _write_gaps(values.ravel(), *top_two(values), gaps.ravel())
    return gaps
