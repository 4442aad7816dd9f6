"""Standard test functions, moved to the unit cube, negated, and standardised over it.

The formulas and constants are those of Dixon and Szegő (1978).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.search import climb


@dataclass(frozen=True)
class Objective:
    """A function on (n, dim) arrays, to be maximised, with mean 0 and variance 1 over the cube."""

    loss: Callable[[Floats], Floats]
    loss_mean: float
    loss_sd: float
    near_optimum: tuple[float, ...]

    @property
    def dim(self) -> int:
        return len(self.near_optimum)

    def __call__(self, points: Floats) -> Floats:
        return (self.loss_mean - self.loss(points)) / self.loss_sd

    def peak(self) -> tuple[Floats, Floats]:
        start, unit = np.array([self.near_optimum]), np.full(self.dim, 0.1)
        return climb(
            lambda _, x: self(x), np.zeros(1, np.int64), start, unit, tolerance=1e-8, rounds=40
        )


def _branin(points: Floats) -> Floats:
    x, y = 15 * points[:, 0] - 5, 15 * points[:, 1]
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return np.asarray(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * np.cos(x) + 10)


def _hartmann(points: Floats, steepness: list[list[float]], centres: list[list[int]]) -> Floats:
    distance = (np.array(steepness) * (points[:, None] - 1e-4 * np.array(centres)) ** 2).sum(axis=2)
    return np.asarray(-(np.exp(-distance) * [1.0, 1.2, 3.0, 3.2]).sum(axis=1))


def _hartmann3(points: Floats) -> Floats:
    steepness: list[list[float]] = [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]]
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return _hartmann(points, steepness, centres)


def _hartmann6(points: Floats) -> Floats:
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return _hartmann(points, steepness, centres)


OBJECTIVES = {
    "branin": Objective(_branin, 54.307, 51.251, (0.5428, 0.1517)),
    "hartmann3": Objective(_hartmann3, -0.94353, 0.95559, (0.1146, 0.5556, 0.8525)),
    "hartmann6": Objective(
        _hartmann6, -0.25893, 0.38482, (0.2017, 0.15, 0.4769, 0.2753, 0.3117, 0.6573)
    ),
}
