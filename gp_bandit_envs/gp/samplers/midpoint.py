"""Brownian motion, the bridge and Matérn ½ on a line, by Lévy's midpoint construction.

Given its two ends, an interval's midpoint is normal and independent of the rest. The noise of each
midpoint is hashed from its place in the binary tree, so a draw needs no memory.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.samplers.base import ExactSampler
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.streams import normal

_DEPTH = 40
# An interval is dropped once it has a chance below e^−30 of holding the supremum.
_LOG_ODDS = 30.0


class Midpoints(ExactSampler):
    def __init__(
        self, variance: float, lengthscale: float | None = None, ends_at_zero: bool = False
    ) -> None:
        """Matérn 1/2 with a `lengthscale`. Without one, Brownian motion or its bridge."""
        widths = 0.5 ** np.arange(_DEPTH)
        sd = math.sqrt(variance)
        if lengthscale is not None:
            half = widths / (2 * lengthscale)
            weights, variances = 0.5 / np.cosh(half), np.tanh(half)
            # The Brownian bound on an interval's maximum holds only well below the length scale.
            slack = np.where(half < 0.02, 2 * half * _LOG_ODDS, math.inf)
            link = math.exp(-2 * half[0])
            ends = [1.0, link, math.sqrt(1 - link**2)]
        else:
            weights, variances = np.full(_DEPTH, 0.5), widths / 4
            slack = widths * _LOG_ODDS / 2
            ends = [0.0, 0.0, 0.0 if ends_at_zero else 1.0]
        self._ends = sd * np.array(ends)
        self._levels = np.stack([weights, sd * np.sqrt(variances), variance * slack], axis=1)

    def draw(self, keys: Keys) -> Keys:
        return keys

    def evaluate(self, draws: Keys, rows: Ints, points: Floats) -> Floats:
        return _evaluate(draws, self._ends, self._levels, rows, points)

    def peak(self, draws: Keys, reach: Floats) -> tuple[Floats, Floats]:
        points = reach[:, None].copy()
        values = self.evaluate(draws, np.arange(len(draws)), points)
        _branch_and_bound(draws, self._ends, self._levels, points, values)
        return points, values


@inlined
def _ends(key: np.uint64, ends: Floats) -> tuple[float, float]:
    z = normal(key, 0)
    return ends[0] * z, ends[1] * z + ends[2] * normal(key, 1)


@inlined
def _midpoint(key: np.uint64, levels: Floats, level: int, node: int, a: float, b: float) -> float:
    """The root interval is node 1, and the halves of node n are 2n and 2n + 1."""
    value: float = levels[level, 0] * (a + b) + levels[level, 1] * normal(key, node + 1)
    return value


@compiled
def _evaluate(keys: Keys, ends: Floats, levels: Floats, rows: Ints, points: Floats) -> Floats:
    values = np.empty(len(rows))
    for n in range(len(rows)):
        key, share, node = keys[rows[n]], points[n, 0], 1
        left, right = _ends(key, ends)
        for level in range(len(levels)):
            middle = _midpoint(key, levels, level, node, left, right)
            if share < 0.5:
                right, share, node = middle, 2 * share, 2 * node
            else:
                left, share, node = middle, 2 * share - 1, 2 * node + 1
        values[n] = (1 - share) * left + share * right
    return values


@compiled
def _branch_and_bound(
    keys: Keys, ends: Floats, levels: Floats, points: Floats, values: Floats
) -> None:
    """Raise each point and value, which begin at the right end of the search, to the peak.

    A bridge from a to b with variance v passes m with chance exp(−2(m − a)(m − b)/v).
    """
    for e in range(len(keys)):
        left, right = _ends(keys[e], ends)
        reach, best = float(points[e, 0]), float(values[e])
        if left > best:
            points[e, 0] = 0.0
            best = left
        intervals = [(1, left, right)]
        for level in range(len(levels)):
            halves = intervals[:0]
            for node, left, right in intervals:
                if not (best - left) * (best - right) > levels[level, 2]:
                    middle = _midpoint(keys[e], levels, level, node, left, right)
                    halves.append((2 * node, left, middle))
                    at = (node + 0.5) / (1 << level) - 1
                    if at <= reach:
                        halves.append((2 * node + 1, middle, right))
                        if middle > best:
                            points[e, 0] = at
                            best = middle
            intervals = halves
        values[e] = best
