"""Beliefs that trust no prior: `mean` is the sample mean m, and `sd` its error σε/√n."""

import math

import numpy as np
from scipy.special import rel_entr

from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled


def bernoulli_kl(p: Floats, q: Floats) -> Floats:
    return np.asarray(rel_entr(p, q) + rel_entr(1 - p, 1 - q))


class SampleMeans(IndependentGaussian):
    def __init__(self, noise_sd: Floats, count: int) -> None:
        super().__init__(np.zeros_like(noise_sd), np.full_like(noise_sd, math.inf), noise_sd, count)

    def kl_upper_bound(self, budget: float | Floats) -> Floats:
        """The largest q with n KL(m, q) ≤ budget."""
        return np.asarray(self.mean + np.sqrt(2 * budget) * self.sd)

    def kl_from_best(self) -> Floats:
        """n KL(m, the best m)"""
        best = self.mean.max(axis=0)
        return np.where(self.mean < best, ((best - self.mean) / self.sd) ** 2 / 2, 0.0)


class SampleRates(SampleMeans):
    """The same for values of 0 or 1, with their own divergence."""

    def kl_upper_bound(self, budget: float | Floats) -> Floats:
        return _bernoulli_upper_bounds(self.mean, self.pulls, np.full(self.sd.shape, budget))

    def kl_from_best(self) -> Floats:
        return self.pulls * bernoulli_kl(self.mean, self.mean.max(axis=0))


@compiled
def _bernoulli_upper_bounds(means: Floats, pulls: Floats, budget: Floats) -> Floats:
    bounds = np.ones(means.shape)
    for arm in range(len(means)):
        for e in range(means.shape[1]):
            m, allowed = means[arm, e], budget[arm, e] / pulls[arm, e]
            if pulls[arm, e] == 0 or m >= 1:
                continue
            if m == 0 or allowed == 0:
                bounds[arm, e] = m - math.expm1(-allowed)
                continue
            # KL is convex in y = −ln(1 − q), so Newton's method descends from a start above.
            target = allowed - m * math.log(m) - (1 - m) * math.log1p(-m)
            y = target / (1 - m)
            for _ in range(60):
                q = -math.expm1(-y)
                step = ((1 - m) * y - m * math.log(q) - target) / (1 - m / q)
                y -= step
                if step < 1e-7 * y:
                    break
            bounds[arm, e] = -math.expm1(-y)
    return bounds
