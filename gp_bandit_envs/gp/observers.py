"""The observations that show a belief about a function."""

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.observers import BeliefObserver, Relative, write_posterior
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.belief import GPBelief


def _candidates(problem: Problem, kind: str) -> int:
    if problem.n_actions is None:
        raise ValueError(
            f"observation={kind!r} needs candidates on the GP: pass candidates=51, "
            "or choose 'history' or 'last'."
        )
    return problem.n_actions


class Posterior(BeliefObserver):
    """[means, sds, distances from the centre, the incumbent, time left]"""

    belief: GPBelief

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        belief = self.belief
        self._sizes = np.full(count, len(belief.mean)), len(belief.mean)
        self.rows[:, 2 * len(belief.mean) : -2] = np.linalg.norm(belief.watched - 0.5, axis=1)
        self.rows[:, -2] = belief.mean.max()
        write_posterior(belief, self.rows, *self._sizes)

    @staticmethod
    def size(problem: Problem) -> int:
        return 3 * _candidates(problem, "posterior") + 2

    def record(self, actions: Actions, values: Floats, *, uses_round: bool) -> None:
        self.belief.update(actions, values)
        write_posterior(self.belief, self.rows, *self._sizes)
        self.rows[:, -2] = self.belief.best


class RelativePoints(Relative):
    """Per candidate: its lead over the incumbent and over the highest mean, its sd, the
    incumbent's lead over the prior mean, its distance from the centre, and the noise.
    """

    WIDTH = 8
    belief: GPBelief

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self._prior_mean = self.belief.mean[:, :1].copy()
        self._distances = np.linalg.norm(self.belief.watched - 0.5, axis=1, keepdims=True)

    @staticmethod
    def size(problem: Problem) -> int:
        return RelativePoints.WIDTH * _candidates(problem, "relative")

    def columns(self) -> list[ArrayLike]:
        belief, top = self.belief, self.belief.mean.max(axis=0)
        unit = np.sqrt(belief.problem.variances())
        incumbent = np.where(np.isinf(belief.best), top, belief.best)
        # The floor keeps the rounding at a played point from passing for a lead.
        sd = np.maximum(belief.sd, 1e-4 * unit)
        return [
            np.arcsinh((belief.mean - incumbent) / sd),
            np.arcsinh(3 * (belief.mean - top) / unit),
            np.log(sd / unit),
            (incumbent - self._prior_mean) / unit,
            self._distances,
            np.arcsinh(belief.problem.noises() / unit),
        ]
