"""A belief that weighs whether independent arms stay as they are, or change without warning."""

import numpy as np

from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.belief import Belief, NormalBelief
from gp_bandit_envs.core.gittins import Rounds
from gp_bandit_envs.core.mixture import normalised, weighted
from gp_bandit_envs.core.problem import Problem

RETENTION = 0.98
_LEAST_PULLS = 0.1  # forgetting stops here, or under a flat prior an sd would grow without limit


def _log_chances(belief: Belief, actions: Actions, values: Floats) -> Floats:
    """Of these values, up to a constant. It is not finite at an unknown or a certain one."""
    at = (actions, np.arange(len(values)))
    if isinstance(belief, BetaBelief):
        return np.log(np.where(values, belief.mean[at], 1 - belief.mean[at]))
    assert isinstance(belief, NormalBelief)
    variance = belief.sd[at] ** 2 + np.broadcast_to(belief.noise_sd, belief.sd.shape)[at] ** 2
    return np.asarray(-(np.log(variance) + (values - belief.mean[at]) ** 2 / variance) / 2)


class MayChange(Belief):
    """A `steady` belief, beside one in which old values fade, which has the weight `doubt`.

    It serves `gittins` alone, and its index is the weighted mean of theirs.
    """

    def __init__(self, steady: Belief, problem: Problem, doubt: float) -> None:
        count = steady.mean.shape[1]
        self._steady, self._fading = self._parts = steady, problem.belief(count)
        self._fading.retention = RETENTION
        self._totals = np.zeros((2, *steady.mean.shape))  # pulls and sums
        self._logs = np.outer(np.log([1 - doubt, doubt]), np.ones(count))
        self._mix()

    @np.errstate(divide="ignore", invalid="ignore")
    def update(self, actions: Actions, values: Floats) -> None:
        logs = np.array([_log_chances(part, actions, values) for part in self._parts])
        self._logs += np.where(np.isfinite(logs).all(axis=0), logs, 0.0)
        self._steady.update(actions, values)
        self._totals *= np.where(self._totals[0] > _LEAST_PULLS, RETENTION, 1.0)
        self._totals[:, actions, np.arange(len(values))] += [np.ones(len(values)), values]
        self._fading.set_totals(*self._totals)
        self._mix()

    def _mix(self) -> None:
        self.weights = normalised(self._logs)
        self.mean = weighted(self.weights, (part.mean for part in self._parts))
        self.sd = weighted(self.weights, (part.sd for part in self._parts))

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        lasting = np.rint(self._fading.lasting(np.subtract(rounds.left, 1.0))).astype(int) + 1
        each = zip(self._parts, [rounds, rounds._replace(left=lasting)], strict=True)
        return weighted(self.weights, (part.gittins_bonus(own, discount) for part, own in each))

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        return self._steady.mask_scores(scores, unit)

    def floats_per_episode(self) -> int:
        return self._steady.floats_per_episode() + 2 * self._fading.floats_per_episode()
