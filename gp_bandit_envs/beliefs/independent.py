"""Independent normal beliefs. Under a flat prior, `mean` is the sample mean and `sd` its error."""

import math

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.beliefs.base import NormalBelief
from gp_bandit_envs.jit import compiled, inlined
from gp_bandit_envs.normal import log_scaled_loss, loss
from gp_bandit_envs.problems import GaussianProblem
from gp_bandit_envs.streams import normals


class IndependentGaussian(NormalBelief):
    def __init__(self, prior_mean: Floats, prior_sd: Floats, noise_sd: Floats, count: int) -> None:
        self._prior = np.stack([prior_mean, _prior_weight(prior_sd, noise_sd), noise_sd])
        self.noise_sd: Floats = self._prior[2]
        self.mean = np.repeat(prior_mean[:, None], count, axis=1)
        self.sd = np.repeat(prior_sd[:, None], count, axis=1)
        self.pulls = np.zeros_like(self.mean)
        self.sums = np.zeros_like(self.mean)
        self._unknown = int(np.isinf(prior_sd).sum()) * count

    @classmethod
    def flat(cls, noise_sd: Floats, count: int) -> "IndependentGaussian":
        return cls(np.zeros_like(noise_sd), np.full_like(noise_sd, math.inf), noise_sd, count)

    def update(self, actions: Actions, values: Floats) -> None:
        self._unknown -= _update(
            actions, values, self._prior, self.pulls, self.sums, self.mean, self.sd
        )

    def update_all(self, arms: Ints, values: Floats) -> None:
        """Condition the first episode on any number of observations."""
        state = (self.pulls, self.sums, self.mean, self.sd)
        self._unknown -= _update_all(arms, values, self._prior, *state)

    def draw(self, keys: Keys) -> Floats:
        return self.mean + self.sd * normals(keys, len(self.mean)).T

    @property
    def has_unknown_arm(self) -> bool:
        return self._unknown > 0

    def settle(self, scores: Floats, unit: float | None = None) -> Floats:
        return np.where(np.isinf(self.sd), math.inf, scores) if self._unknown else scores

    def knowledge_gradient(self) -> Floats:
        return _knowledge_gradient(self.mean, self.sd, self.noise_sd)

    def log_knowledge_gradient(self) -> Floats:
        return _log_knowledge_gradient(self.mean, self.sd, self.noise_sd)


def _prior_weight(prior_sd: Floats, noise_sd: Floats) -> Floats:
    """How many pulls the prior is worth: 0 for a flat prior, inf for a known arm."""
    weight = np.full(len(prior_sd), math.inf)
    return np.asarray(np.divide(noise_sd, prior_sd, out=weight, where=prior_sd > 0) ** 2)


@inlined
def _mean(prior_mean: float, weight: float, pulls: float, total: float) -> float:
    return (weight * prior_mean + total) / (weight + pulls)


def mean_from_totals(problem: GaussianProblem, pulls: Ints, sums: Floats) -> Floats:
    weight = _prior_weight(problem.prior_sd, problem.noise_sd)
    unpulled = np.where(np.isinf(problem.prior_sd), -math.inf, problem.prior_mean)
    return _means_from_totals(unpulled, problem.prior_mean, weight, pulls, sums)


@compiled
def _means_from_totals(
    unpulled: Floats, prior_mean: Floats, weight: Floats, pulls: Ints, sums: Floats
) -> Floats:
    means = np.empty(sums.shape)
    for e in range(len(sums)):
        for arm in range(len(weight)):
            means[e, arm] = unpulled[arm]
            if pulls[e, arm] and weight[arm] < math.inf:
                means[e, arm] = _mean(prior_mean[arm], weight[arm], pulls[e, arm], sums[e, arm])
    return means


@compiled
def _update(
    arms: Ints, values: Floats, prior: Floats, pulls: Floats, sums: Floats, mean: Floats, sd: Floats
) -> int:
    """Returns how many arms were unknown until now."""
    discovered = 0
    for e in range(len(arms)):
        arm = np.uint32(arms[e])
        prior_mean, weight, noise_sd = prior[0, arm], prior[1, arm], prior[2, arm]
        pulls[arm, e] += 1
        sums[arm, e] += values[e]
        discovered += sd[arm, e] == math.inf
        if weight < math.inf:
            mean[arm, e] = _mean(prior_mean, weight, pulls[arm, e], sums[arm, e])
            sd[arm, e] = noise_sd / math.sqrt(weight + pulls[arm, e])
    return discovered


@compiled
def _update_all(
    arms: Ints, values: Floats, prior: Floats, pulls: Floats, sums: Floats, mean: Floats, sd: Floats
) -> int:
    discovered = 0
    for i in range(len(arms)):
        discovered += _update(arms[i : i + 1], values[i : i + 1], prior, pulls, sums, mean, sd)
    return discovered


@compiled
def _gaps(mean: Floats) -> Floats:
    """|μ − the best other mean| for every arm."""
    arms, count = mean.shape
    first, second = np.full(count, -math.inf), np.full(count, -math.inf)
    for arm in range(arms):
        for e in range(count):
            value, leader, runner_up = mean[arm, e], first[e], second[e]
            lower = value if value < leader else leader  # min() and max() vectorise worse
            second[e] = lower if lower > runner_up else runner_up
            first[e] = value if value > leader else leader
    gaps = np.empty((arms, count))
    for arm in range(arms):
        for e in range(count):
            gaps[arm, e] = first[e] - (mean[arm, e] if mean[arm, e] < second[e] else second[e])
    return gaps


@inlined
def _step_sd(sd: float, noise_sd: float) -> float:
    """σ̃ = σ²/√(σ² + σε²), the sd of the change that one pull makes to the mean."""
    return sd * sd / math.sqrt(sd * sd + noise_sd * noise_sd) if sd > 0 else 0.0


@compiled
def _knowledge_gradient(mean: Floats, sd: Floats, noise_sd: Floats) -> Floats:
    """ν = σ̃ f(−gap/σ̃) (Frazier, Powell and Dayanik 2008)."""
    nu = _gaps(mean)
    steps = np.empty(nu.shape[1])
    for arm in range(len(nu)):
        # Two short loops keep the processor busier than one long chain of dependent steps.
        noise, row = noise_sd[arm], nu[arm]
        for e in range(len(row)):
            steps[e] = _step_sd(sd[arm, e], noise)
            row[e] /= steps[e]
        for e in range(len(row)):
            row[e] = steps[e] * loss(row[e])
    return nu


@compiled
def _log_knowledge_gradient(mean: Floats, sd: Floats, noise_sd: Floats) -> Floats:
    log_nu = _gaps(mean)
    for arm in range(len(log_nu)):
        for e in range(log_nu.shape[1]):
            log_nu[arm, e] = log_scaled_loss(_step_sd(sd[arm, e], noise_sd[arm]), log_nu[arm, e])
    return log_nu
