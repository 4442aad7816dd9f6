"""Suprema by local search from the best points of a first scan."""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.points import even_grid, sobol
from gp_bandit_envs.gp.search import Functions, best_per_row, climb, spread


def on_common_points(f: Functions, count: int, points: Floats) -> Floats:
    """Each of `count` functions on the same points, as (count, points)."""
    rows = np.repeat(np.arange(count), len(points))
    return f(rows, np.tile(points, (count, 1))).reshape(count, -1)


def polish(
    f: Functions,
    scan: Floats,
    points: Floats,
    apart: Floats,
    unit: Floats,
    starts: int,
    margin: float,
    reach: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Each function's highest point and its value, on the cube or on [0, reach]^dim."""
    rows, chosen = spread(scan, points, apart, starts, margin)
    if reach is None or reach.min() == 1:
        peaks, values = climb(f, rows, points[chosen], unit, tolerance=1e-7, rounds=60)
    else:
        ends = reach[:, None]
        begun = np.minimum(points[chosen] / ends[rows], 1.0)
        peaks, values = climb(
            lambda own, x: f(own, x * ends[own]), rows, begun, unit, tolerance=1e-7, rounds=60
        )
        peaks *= ends[rows]
    best = best_per_row(rows, values)
    return peaks[best], values[best]


def estimate_peaks(f: Functions, count: int, scales: Floats) -> tuple[Floats, Floats]:
    """Multistart search. It can miss the highest peak, so its result is marked as an estimate."""
    dim = len(scales)
    points = even_grid({1: 4097, 2: 65}[dim], dim) if dim <= 2 else sobol(12, dim)
    unit = np.minimum(scales, 0.5)
    return polish(f, on_common_points(f, count, points), points, unit / 4, unit, 32, math.inf)
