"""What looks best at the end of a GP episode, judged by the stated prior."""

import math

import numpy as np

from gp_bandit_envs.arrays import Bools, Floats, Index, Ints
from gp_bandit_envs.core.belief import restore_ties
from gp_bandit_envs.gp.belief import JITTER
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.search import Functions
from gp_bandit_envs.numerics.jit import compiled_in_place


class History:
    """The plays of a batch. It solves for a posterior mean only when asked, which is seldom."""

    def __init__(self, problem: Process, count: int) -> None:
        self._problem, self._counts = problem, np.zeros(count, np.int64)
        # A point, its value and its true value. A slot that has ended is stepped once more.
        self._plays = np.zeros((count, problem.horizon + 1, problem.dim + 2))

    def add(self, points: Floats, values: Floats, true_values: Floats) -> None:
        _add(self._plays, self._counts, points, values, true_values)

    def chosen(self, rows: Index, functions: Functions) -> Floats:
        """The true value of the leader, averaged over candidates that tie.

        With noise it is the candidate, or on the cube the played point, with the highest posterior
        mean. Without noise it is the point with the best value.
        """
        problem, rows = self._problem, np.arange(len(self._counts))[rows]
        plays = self._plays[rows, : self._counts[rows].max()]
        is_played = np.arange(plays.shape[1]) < self._counts[rows, None]
        noise = np.full(len(self._counts), np.square(problem.noises()))[rows]
        looks, true_values = plays[..., -2].copy(), plays[..., -1]
        if noise.any():
            weights = self._weights(rows, plays, is_played, noise)
            looks -= noise[:, None] * weights
        chosen = true_values[np.arange(len(rows)), np.where(is_played, looks, -math.inf).argmax(1)]
        if noise.any() and (candidates := problem.candidates) is not None:
            cov = problem.covariance(plays[:, :, None, :-2], candidates[None, None], rows)
            means = problem.mean_at(candidates) + np.einsum("et,etc->ec", weights, cov)
            means = restore_ties(means.T, math.sqrt(problem.kernel.variance)).T
            own, leaders = np.nonzero(means == means.max(axis=1, keepdims=True))
            totals = np.bincount(own, functions(rows[own], candidates[leaders]))
            chosen = np.where(noise > 0, totals / np.bincount(own), chosen)
        return np.asarray(chosen)

    def _weights(self, rows: Ints, plays: Floats, is_played: Bools, noise: Floats) -> Floats:
        """(K + σε² I)⁻¹ (values − prior mean), with 0 for the rounds not played."""
        problem = self._problem
        # The first point stands in for rounds not played: a user's kernel knows only candidates.
        plays[..., :-2] = np.where(is_played[..., None], plays[..., :-2], plays[:, :1, :-2])
        points = plays[..., :-2]
        cov = problem.covariance(points[:, :, None], points[:, None], rows)
        cov = cov * (is_played[:, :, None] & is_played[:, None])
        nugget = noise + JITTER * np.full(len(self._counts), problem.variances())[rows]
        cov += nugget[:, None, None] * np.eye(plays.shape[1])
        prior = problem.mean_at(points.reshape(-1, problem.dim)).reshape(is_played.shape)
        residuals = (plays[..., -2] - prior) * is_played
        return np.asarray(np.linalg.solve(cov, residuals[..., None])[..., 0])


@compiled_in_place
def _add(plays: Floats, counts: Ints, points: Floats, values: Floats, true: Floats) -> None:
    for e in range(len(counts)):
        play = plays[e, counts[e]]
        for axis in range(points.shape[1]):
            play[axis] = points[e, axis]
        play[-2], play[-1] = values[e], true[e]
        counts[e] += 1
