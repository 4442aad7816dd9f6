"""A named function that is moved about for each episode, so that no point is worth memorising."""

import functools
from typing import NamedTuple

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.core.tasks import Drawn, Tasks
from gp_bandit_envs.gp.objectives import Objective
from gp_bandit_envs.gp.points import sobol
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.supremum import on_common_points
from gp_bandit_envs.gp.truth import GPTruth, Peaks
from gp_bandit_envs.numerics.streams import Role

_SHIFT, _STRETCH, _LEVEL = 0.2, 2.0, 1.0  # the most of each
_SAMPLE = 8  # 2 to this power of points measure an episode's mean and sd


class _Disguises(NamedTuple):
    """For each episode and axis of the cube: the function's own axis, and the peak's place."""

    axes: Ints
    signs: Floats
    places: Floats
    levels: Floats
    scales: Floats


class DisguisedObjective(GPTruth):
    """Each named function peaks in the cube even among all real points, so its optimum is known."""

    def __init__(
        self, problem: Process, tasks: Tasks, track_regret: bool, function: Objective
    ) -> None:
        super().__init__(problem, tasks, track_regret)
        self.floats_per_episode += (2**_SAMPLE + (problem.n_actions or 0)) * 6 * problem.dim
        self._function, self._peak = function, function.peak()[0][0]

    def departure_from_prior(self) -> str:
        return "a named function"

    def draw(self, drawn: Drawn) -> _Disguises:
        dim, count, draws = self.problem.dim, len(drawn.numbers), drawn.draws(Role.PROBLEM)
        order, flips, shifts = np.split(draws.uniform(3 * dim), 3, axis=1)
        axes, signs = order.argsort(axis=1), np.where(flips < 0.5, -1.0, 1.0)
        unshifted = 0.5 + signs * (self._peak[axes] - 0.5)
        low, high = np.maximum(unshifted - _SHIFT, 0), np.minimum(unshifted + _SHIFT, 1)
        moved = _Disguises(
            axes, signs, low + shifts * (high - low), np.zeros(count), np.ones(count)
        )
        sample = on_common_points(
            functools.partial(self.evaluate, moved), count, sobol(_SAMPLE, dim)
        )
        level, stretch = 2 * draws.uniform(2).T - 1
        scales = self.scale * _STRETCH**stretch / sample.std(axis=1)
        mean = 0.0 if callable(self.problem.mean) else self.problem.mean
        levels = mean + self.scale * _LEVEL * level - scales * sample.mean(axis=1)
        return moved._replace(levels=levels, scales=scales)

    def evaluate(self, draws: _Disguises, rows: Ints, points: Floats) -> Floats:
        offsets = np.empty(points.shape)
        moves = draws.signs[rows] * (points - draws.places[rows])
        np.put_along_axis(offsets, draws.axes[rows], moves, axis=1)
        return draws.levels[rows] + draws.scales[rows] * self._function(self._peak + offsets)

    def peaks(self, draws: _Disguises, drawn: Drawn) -> Peaks:
        rows = np.arange(len(draws.places))
        if self.problem.candidates is None:
            return draws.places, self.evaluate(draws, rows, draws.places)
        return self._search(functools.partial(self.evaluate, draws), len(rows), self.problem.kernel)
