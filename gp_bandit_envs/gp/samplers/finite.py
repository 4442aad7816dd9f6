"""Processes with finitely many degrees of freedom: the bumps, and a user's kernel on candidates."""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.kernels import Bumps, Tabulated, bump
from gp_bandit_envs.gp.samplers.base import ExactSampler, Sampler
from gp_bandit_envs.numerics.covariance import correlate
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import normals


class BumpHeights(ExactSampler):
    def __init__(self, kernel: Bumps, dim: int) -> None:
        self._kernel = kernel
        self.floats_per_draw = kernel.cells**dim

    def draw(self, keys: Keys) -> Floats:
        return normals(keys, self.floats_per_draw)

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        kernel = self._kernel
        values = _bumps(draws, kernel.cells, float(kernel.alpha), rows, points)
        return math.sqrt(kernel.variance) * values

    def supremum(self, draws: Floats) -> Floats:
        # Where every bump points down, the best value is the 0 between them.
        return np.asarray(self._kernel.peak * np.maximum(draws.max(axis=1), 0))


@compiled
def _bumps(heights: Floats, cells: int, alpha: float, rows: Ints, points: Floats) -> Floats:
    values = np.empty(len(rows))
    for n in range(len(rows)):
        cell, shape = bump(cells, alpha, points, n)
        values[n] = shape * heights[rows[n], cell]
    return values


class OnCandidates(Sampler):
    def __init__(self, kernel: Tabulated) -> None:
        self._kernel = kernel
        self.floats_per_draw = len(kernel.root)

    def draw(self, keys: Keys) -> Floats:
        return correlate(self._kernel.root, normals(keys, self.floats_per_draw))

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        return np.asarray(draws[rows, self._kernel.rows(points)])
