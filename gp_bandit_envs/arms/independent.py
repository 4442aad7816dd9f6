"""Independent normal beliefs. Under a flat prior, `mean` is the sample mean and `sd` its error."""

import math

import numpy as np

from gp_bandit_envs.arms.best_arm import normal_law
from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.core.belief import NormalBelief
from gp_bandit_envs.core.gittins import Rounds, normal_bonus
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined
from gp_bandit_envs.numerics.lanes import gaps_to_best_other
from gp_bandit_envs.numerics.normal import expected_rise, log_scaled_loss
from gp_bandit_envs.numerics.streams import Draws


class IndependentGaussian(NormalBelief):
    """Each of the prior's arrays is (arms,), or (episodes, arms) where the episodes differ."""

    is_independent = True
    noise_sd: Floats

    def __init__(self, prior_mean: Floats, prior_sd: Floats, noise_sd: Floats, count: int) -> None:
        self._prior = _stacked(prior_mean, prior_sd, noise_sd)
        self.noise_sd = self._prior[2]
        self.mean, self.sd = (by_column(x, count) for x in (prior_mean, prior_sd))
        self._prior_sd, self._first_sd = (
            self.sd[:, 0].copy(),
            by_column(prior_sd, self._prior.shape[2]),
        )
        self.pulls = np.zeros_like(self.mean)
        self.sums = np.zeros_like(self.mean)
        self._unknown = int(np.isinf(self.sd).sum())
        self._steps: Floats | None = None  # σ̃, kept up to date once a rule has asked for it

    def update(self, actions: Actions, values: Floats) -> None:
        self._unknown -= _update(
            actions, values, self._prior, self.pulls, self.sums, self.mean, self.sd
        )
        if self._steps is not None:
            _update_steps(actions, self.sd, self.noise_sd, self._steps)

    def update_all(self, counts: Ints, sums: Floats) -> None:
        """Condition the first episode on any number of observations, from each arm's totals."""
        state = (self.pulls, self.sums, self.mean, self.sd)
        self._unknown -= _update_all(counts, sums, self._prior, *state)
        self._steps = None

    def set_totals(self, pulls: Floats, sums: Floats) -> None:
        (prior_mean, weight, noise_sd), self._steps = self._prior, None
        self.pulls[:], self.sums[:] = pulls, sums
        is_updated = (pulls > 1e-200) & (weight < math.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            means = (weight * prior_mean + sums) / (weight + pulls)
            self.sd[:] = np.where(is_updated, noise_sd / np.sqrt(weight + pulls), self._first_sd)
        self.mean[:] = np.where(is_updated, means, prior_mean)
        self._unknown = int(np.isinf(self.sd).sum())

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        """In a large batch few arms are distinct, so each number of pulls is worked out once."""
        most_pulls, noise_sd = int(self.pulls.max()), self.noise_sd
        are_alike = (noise_sd == noise_sd[0]).all() and (self._prior_sd == self._prior_sd[0]).all()
        kinds = 1 if are_alike else len(self.sd)
        if (
            self._prior.shape[2] > 1
            or np.ndim(rounds.left)
            or self.retention is not None
            or 4 * kinds * (most_pulls + 1) > self.sd.size
        ):
            return normal_bonus(self.sd, noise_sd, rounds, discount)
        sds = _sds_by_pulls(self._prior, self._prior_sd[:kinds], most_pulls)
        table = normal_bonus(sds, noise_sd[:kinds], rounds, discount)
        return _looked_up(np.ascontiguousarray(table), self.pulls)

    def best_arm_law(self, most_pulls: int) -> tuple[Floats, Floats]:
        return normal_law(self.mean, self.sd)

    def leave_out(self, spare: Bools) -> None:
        super().leave_out(spare)
        self._unknown = int(np.isinf(self.sd).sum())

    def draw(self, draws: Draws) -> Floats:
        return self.mean + self.sd * draws.normal(len(self.mean)).T

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        return _unknown_first(scores, self.sd) if self._unknown else scores

    def knowledge_gradient(self) -> Floats:
        return expected_rise(self.mean, self._step_sds())

    def log_knowledge_gradient(self) -> Floats:
        return _log_knowledge_gradient(self.mean, self._step_sds())

    def _step_sds(self) -> Floats:
        if self._steps is None:
            self._steps = _all_steps(self.sd, self.noise_sd)
        return self._steps


@compiled
def _unknown_first(scores: Floats, sd: Floats) -> Floats:
    """An infinite sd can spoil a formula at the other arms too, and they must wait anyway."""
    result, has_nan = np.empty(sd.shape), False
    # One flat loop, which stays long however few the episodes are.
    flat, given, sds = result.ravel(), scores.ravel(), sd.ravel()
    for i in range(len(flat)):
        flat[i] = math.inf if sds[i] == math.inf else given[i]
        has_nan |= math.isnan(flat[i])
    for e in range(sd.shape[1] if has_nan else 0):
        waits = False
        for arm in range(len(sd)):
            waits |= sd[arm, e] == math.inf
        for arm in range(len(sd)):
            if waits and math.isnan(result[arm, e]):
                result[arm, e] = -math.inf
    return result


def by_column(per_arm: Floats, count: int) -> Floats:
    """(arms, episodes), from a row for each episode or one for them all."""
    columns = np.empty((per_arm.shape[-1], count))
    columns.T[:] = per_arm
    return columns


def _stacked(mean: Floats, sd: Floats, noise_sd: Floats) -> Floats:
    """The prior mean, its weight and the noise, as (3, arms, 1 or episodes).

    The weight is how many pulls the prior is worth: 0 for a flat prior, inf for a known arm.
    """
    count = max(x.size for x in (mean, sd, noise_sd)) // mean.shape[-1]
    mean, sd, noise_sd = (by_column(x, count) for x in (mean, sd, noise_sd))
    weight = np.divide(noise_sd, sd, out=np.full(sd.shape, math.inf), where=sd > 0) ** 2
    return np.array([mean, weight, noise_sd])


@inlined
def own(e: int, count: int) -> int:
    """Episode e's place on an axis of `count`, which is 1 where all episodes share a value."""
    return e if count > 1 else 0


@inlined
def _mean(prior_mean: float, weight: float, pulls: float, total: float) -> float:
    return (weight * prior_mean + total) / (weight + pulls)


@inlined
def _sd(noise_sd: float, weight: float, pulls: float) -> float:
    return noise_sd / math.sqrt(weight + pulls)


@compiled
def _sds_by_pulls(prior: Floats, prior_sd: Floats, most: int) -> Floats:
    sds = np.empty((len(prior_sd), most + 1))
    for arm in range(len(sds)):
        weight, noise_sd = prior[1, arm, 0], prior[2, arm, 0]
        for pulls in range(most + 1):
            is_updated = pulls > 0 and weight < math.inf
            sds[arm, pulls] = _sd(noise_sd, weight, pulls) if is_updated else prior_sd[arm]
    return sds


@compiled
def _looked_up(table: Floats, pulls: Floats) -> Floats:
    found = np.empty(pulls.shape)
    for arm in range(len(pulls)):
        row = table[own(arm, len(table))]
        for e in range(pulls.shape[1]):
            found[arm, e] = row[np.uint32(pulls[arm, e])]
    return found


def mean_from_totals(
    mean: Floats, sd: Floats, noise_sd: Floats, pulls: Ints, sums: Floats
) -> Floats:
    return _means_from_totals(_stacked(mean, sd, noise_sd), by_column(sd, len(sums)), pulls, sums)


@compiled
def _means_from_totals(prior: Floats, prior_sd: Floats, pulls: Ints, sums: Floats) -> Floats:
    means = np.empty(sums.shape)
    for e in range(len(sums)):
        for arm in range(sums.shape[1]):
            at = own(e, prior.shape[2])
            prior_mean, weight = prior[0, arm, at], prior[1, arm, at]
            means[e, arm] = -math.inf if prior_sd[arm, e] == math.inf else prior_mean
            if pulls[e, arm] and weight < math.inf:
                means[e, arm] = _mean(prior_mean, weight, pulls[e, arm], sums[e, arm])
    return means


@compiled_in_place
def _update(
    arms: Ints, values: Floats, prior: Floats, pulls: Floats, sums: Floats, mean: Floats, sd: Floats
) -> int:
    """Returns how many arms were unknown until now."""
    discovered = 0
    for e in range(len(arms)):
        arm = np.uint32(arms[e])
        at = np.uint32(own(e, prior.shape[2]))
        prior_mean, weight, noise_sd = prior[0, arm, at], prior[1, arm, at], prior[2, arm, at]
        pulls[arm, e] += 1
        sums[arm, e] += values[e]
        discovered += sd[arm, e] == math.inf
        if weight < math.inf:
            mean[arm, e] = _mean(prior_mean, weight, pulls[arm, e], sums[arm, e])
            sd[arm, e] = _sd(noise_sd, weight, pulls[arm, e])
    return discovered


@compiled
def _update_all(
    counts: Ints,
    totals: Floats,
    prior: Floats,
    pulls: Floats,
    sums: Floats,
    mean: Floats,
    sd: Floats,
) -> int:
    discovered, arms = 0, np.arange(len(counts))
    for i in range(len(arms)):
        if counts[i]:
            pulls[i, 0] += counts[i] - 1
            discovered += _update(arms[i : i + 1], totals[i : i + 1], prior, pulls, sums, mean, sd)
    return discovered


@inlined
def _step_sd(sd: float, noise_sd: float) -> float:
    """σ̃ = σ²/√(σ² + σε²), the sd of the change that one pull makes to the mean."""
    return sd * sd / math.sqrt(sd * sd + noise_sd * noise_sd) if sd > 0 else 0.0


@compiled
def _all_steps(sd: Floats, noise_sd: Floats) -> Floats:
    steps = np.empty(sd.shape)
    for arm in range(len(sd)):
        for e in range(sd.shape[1]):
            steps[arm, e] = _step_sd(sd[arm, e], noise_sd[arm, own(e, noise_sd.shape[1])])
    return steps


@compiled
def _update_steps(arms: Ints, sd: Floats, noise_sd: Floats, steps: Floats) -> None:
    pulled, noise = np.empty(len(arms)), np.empty(len(arms))
    for e in range(len(arms)):
        arm = np.uint32(arms[e])
        pulled[e], noise[e] = sd[arm, e], noise_sd[arm, np.uint32(own(e, noise_sd.shape[1]))]
    for e in range(len(arms)):  # a loop of its own, so that its roots are vectorised
        pulled[e] = _step_sd(pulled[e], noise[e])
    for e in range(len(arms)):
        steps[np.uint32(arms[e]), e] = pulled[e]


@compiled
def _log_knowledge_gradient(mean: Floats, steps: Floats) -> Floats:
    log_nu = gaps_to_best_other(mean)
    flat, step = log_nu.ravel(), steps.ravel()
    for i in range(len(flat)):
        flat[i] = log_scaled_loss(step[i], flat[i])
    return log_nu
