"""What looks best at the end of a GP episode, judged by the stated prior."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from gp_bandit_envs.arrays import Floats, Index, Ints
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.search import Functions
from gp_bandit_envs.numerics.jit import compiled_in_place


class History:
    """The plays of a batch. It makes a belief of them only when asked, which is seldom."""

    def __init__(self, drawn: Drawn) -> None:
        problem, count = cast(Process, drawn.problem), len(drawn.numbers)
        self._drawn, self._counts = drawn, np.zeros(count, np.int64)
        # A point, its value and its true value. A slot that has ended is stepped once more.
        self._plays = np.zeros((count, problem.horizon + 1, problem.dim + 2))

    def add(self, points: Floats, values: Floats, true_values: Floats) -> None:
        _add(self._plays, self._counts, points, values, true_values)

    def chosen(self, rows: Index, functions: Functions) -> Floats:
        """The true value of the leader, averaged over candidates that tie.

        With noise it is the candidate, or on the cube or at an unknown scale the played point, with
        the highest posterior mean. Without noise it is the point with the best value.
        """
        rows = np.arange(len(self._counts))[rows]
        if not self._counts[rows].any():
            return np.full(len(rows), math.nan)
        problem = cast(Process, self._drawn.at(rows, self._drawn.told).problem)
        plays, episodes = self._plays[rows, : self._counts[rows].max()], np.arange(len(rows))
        is_played = np.arange(plays.shape[1]) < self._counts[rows, None]
        values, true_values = plays[..., -2], plays[..., -1]
        if not np.any(problem.noises()):
            return np.asarray(
                true_values[episodes, np.where(is_played, values, -math.inf).argmax(1)]
            )
        # The first point stands in for rounds not played: a user's kernel knows only candidates.
        points = np.where(is_played[..., None], plays[..., :-2], plays[:, :1, :-2])
        if not problem.knows_scale:  # the values' own level and spread stand in
            values = np.where(is_played, values - values.mean(1, keepdims=True, where=is_played), 0)
            variance = np.maximum(values.var(axis=1, where=is_played), np.square(problem.noises()))
            each = {**problem.kernel_arguments, "variance": np.where(variance > 0, variance, 1.0)}
            problem = replace(problem, kernel_arguments=each)
        (belief := GPBelief(problem, len(rows), points[0, :1])).condition(points, values, is_played)
        chosen = true_values[episodes, belief.leaders]
        if (candidates := problem.candidates) is not None and problem.knows_scale:
            cov = problem.covariance(points[:, :, None], candidates[None, None])
            shifts = np.einsum("et,etc->ce", belief.weights[:, : belief.seen], cov)
            means = problem.mean_at(candidates)[:, None] + shifts
            means = restore_ties(means, belief.scale).T
            own, leaders = np.nonzero(means == means.max(axis=1, keepdims=True))
            totals = np.bincount(own, functions(rows[own], candidates[leaders]))
            chosen = np.where(problem.noises(), totals / np.bincount(own), chosen)
        return np.asarray(chosen)


@compiled_in_place
def _add(plays: Floats, counts: Ints, points: Floats, values: Floats, true: Floats) -> None:
    for e in range(len(counts)):
        play = plays[e, counts[e]]
        for axis in range(points.shape[1]):
            play[axis] = points[e, axis]
        play[-2], play[-1] = values[e], true[e]
        counts[e] += 1
