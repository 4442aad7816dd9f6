"""Processes with finitely many degrees of freedom: the bumps, and a user's kernel on candidates."""

from collections.abc import Callable

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.samplers.base import ExactSampler, Sampler
from gp_bandit_envs.numerics.covariance import correlate
from gp_bandit_envs.numerics.streams import normals


class BumpHeights(ExactSampler):
    def __init__(
        self, bump: Callable[[Floats], tuple[Ints, Floats]], centres: Floats, sd: float, peak: float
    ) -> None:
        self._bump, self._centres, self._sd, self._peak = bump, centres, sd, peak
        self.floats_per_draw = len(centres)

    def draw(self, keys: Keys) -> Floats:
        return normals(keys, self.floats_per_draw)

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        cells, shapes = self._bump(points)
        return np.asarray(self._sd * (shapes * draws[rows, cells]))

    def peak(self, draws: Floats, reach: Floats) -> tuple[Floats, Floats]:
        # Where every bump points down, the best value is the 0 between them, as at the origin.
        heights = np.maximum(draws.max(axis=1), 0)
        return self._centres[draws.argmax(axis=1)] * (heights > 0)[:, None], self._peak * heights


class OnCandidates(Sampler):
    def __init__(self, root: Floats, numbers: Callable[[Floats], Ints]) -> None:
        self._root, self._numbers, self.floats_per_draw = root, numbers, len(root)

    def draw(self, keys: Keys) -> Floats:
        return correlate(self._root, normals(keys, self.floats_per_draw))

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        return np.asarray(draws[rows, self._numbers(points)])
