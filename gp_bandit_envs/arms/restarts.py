"""Sample means that begin again when a likelihood-ratio test finds a change."""

import math

import numpy as np

from gp_bandit_envs.arms.sample_means import SampleMeans, SampleRates
from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined


class Restarting(Belief):
    """After each pull, that arm's values are split in two at a few places near and far.

    If two means explain them better than one, by ln(3 n^1.5 / δ), that arm begins again, or with
    `all_arms` every arm does.

    Attributes:
        ages: The values that each episode has seen since each arm began, as (arms, episodes).
    """

    def __init__(self, kept: SampleMeans, delta: float, horizon: int, *, all_arms: bool) -> None:
        self._kept, self.mean, self.sd = kept, kept.mean, kept.sd
        self._delta, self._all_arms, self._horizon = delta, all_arms, horizon
        self.ages, self._pulls, self._sums = np.zeros((3, *kept.mean.shape))
        self._running = np.zeros((*kept.mean.T.shape, 16))  # the sums after 1, 2, ... pulls
        is_rate = isinstance(kept, SampleRates)
        self._noise_sd = np.full(kept.mean.shape, np.nan if is_rate else kept.noise_sd)

    def update(self, actions: Actions, values: Floats) -> None:
        if self._pulls.max() == (room := self._running.shape[2]):
            self._running = np.pad(self._running, [(0, 0), (0, 0), (0, room)])
        changed = np.zeros(self.ages.shape, np.bool_)
        _add_and_test(
            actions,
            values,
            self._noise_sd,
            self._delta,
            self._pulls,
            self._sums,
            self._running,
            changed,
        )
        self.ages += 1
        if changed.any():
            changed |= changed.any(axis=0) & self._all_arms
            self.ages[changed] = self._pulls[changed] = self._sums[changed] = 0.0
        self._kept.set_totals(self._pulls, self._sums)

    def kl_upper_bound(self, budget: Floats) -> Floats:
        return self._kept.kl_upper_bound(budget)

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        return self._kept.mask_scores(scores, unit)

    def floats_per_episode(self) -> int:
        return len(self.mean) * (2 * self._horizon + 20)


@inlined
def _fit(wins: float, count: float) -> float:
    """The highest log likelihood of so many successes."""
    losses = count - wins
    if wins <= 0 or losses <= 0:
        return 0.0
    return wins * math.log(wins / count) + losses * math.log(losses / count)


@inlined
def _gain(early: float, before: int, late: float, after: int, noise_sd: float) -> float:
    """The log likelihood ratio of two sums of values. A noise of NaN is Bernoulli's."""
    if math.isnan(noise_sd):
        return _fit(early, before) + _fit(late, after) - _fit(early + late, before + after)
    gap = (early / before - late / after) / max(noise_sd, 1e-9 * abs(early / before), 1e-300)
    return gap * gap * before * after / (2 * (before + after))


@compiled_in_place
def _add_and_test(
    arms: Ints, values: Floats, noise_sd: Floats, delta: float, pulls: Floats, sums: Floats,
    running: Floats, changed: Bools,
) -> None:  # fmt: skip
    for e in range(len(arms)):
        arm = arms[e]
        pulls[arm, e] += 1
        sums[arm, e] += values[e]
        n, total, noise = int(pulls[arm, e]), sums[arm, e], noise_sd[arm, e]
        running[e, arm, n - 1] = total
        threshold, last = math.log(3 * n * math.sqrt(n) / delta), 1
        while last < n:
            early = running[e, arm, n - last - 1]
            changed[arm, e] |= _gain(early, n - last, total - early, last, noise) >= threshold
            last += 1 + min(last, n - last) // 4
