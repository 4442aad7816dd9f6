"""Independent normal beliefs. Under a flat prior, `mean` is the sample mean and `sd` its error."""

import math
from functools import cached_property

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
        self._first_sd = by_column(prior_sd, self._prior.shape[2])
        self.pulls = np.zeros_like(self.mean)
        self.sums = np.zeros_like(self.mean)
        self._unknown = int(np.isinf(self.sd).sum())
        self._steps: Floats | None = None  # σ̃, kept up to date once a rule has asked for it

    def update(self, actions: Actions, values: Floats) -> None:
        self._unknown -= _update(
            actions, values, self._prior, self.pulls, self.sums, self.mean, self.sd
        )
        if self._steps is not None:
            _update_steps(actions, self.sd, self.noise_sd, self._steps, np.empty((2, len(actions))))

    def update_all(self, counts: Ints, sums: Floats) -> None:
        """Condition a lone episode on any number of observations, from each arm's totals."""
        self.set_totals(self.pulls + counts[:, None], self.sums + sums[:, None])

    def set_totals(self, pulls: Floats, sums: Floats) -> None:
        self.pulls[:], self.sums[:], self._steps = pulls, sums, None
        prior_mean, weight, noise_sd = self._prior
        is_updated = (pulls > 1e-200) & (weight < math.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            self.mean[:] = np.where(is_updated, _mean(prior_mean, weight, pulls, sums), prior_mean)
            self.sd[:] = np.where(is_updated, _sd(noise_sd, weight, pulls), self._first_sd)
        self._unknown = int(np.isinf(self.sd).sum())

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        """In a large batch few arms are distinct, so each number of pulls is worked out once."""
        most_pulls, kinds = int(self.pulls.max()), self._kinds
        if (
            self._prior.shape[2] > 1
            or np.ndim(rounds.left)
            or self.retention is not None
            or 4 * kinds * (most_pulls + 1) > self.sd.size
        ):
            return normal_bonus(self.sd, self.noise_sd, rounds, discount)
        sds, bonus = self._sds_by_pulls(most_pulls), np.empty_like(self.sd)
        table = normal_bonus(sds, self.noise_sd[:kinds], rounds, discount)
        _look_up(np.ascontiguousarray(table), self.pulls, bonus)
        return bonus

    @cached_property
    def _kinds(self) -> int:
        """1 where all arms have one prior sd and noise, and otherwise their number."""
        are_alike = all((x == x[0]).all() for x in (self.noise_sd, self._first_sd))
        return 1 if are_alike else len(self.sd)

    def _sds_by_pulls(self, most: int) -> Floats:
        (_, weight, noise_sd), first = self._prior[:, : self._kinds], self._first_sd[: self._kinds]
        later = _sd(noise_sd, weight, np.arange(1.0, most + 1))  # 0 at a known arm
        return np.concatenate([first, later], axis=1)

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
        log_nu = gaps_to_best_other(self.mean)
        _gaps_to_log_rises(log_nu.ravel(), self._step_sds().ravel())
        return log_nu

    def _step_sds(self) -> Floats:
        if self._steps is None:
            with np.errstate(invalid="ignore"):  # inf/inf at an unknown arm
                self._steps = _step_sd(self.sd, self.noise_sd)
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
    """The prior mean, its weight and the noise, as (3, arms, 1 or episodes)."""
    count = max(x.size for x in (mean, sd, noise_sd)) // mean.shape[-1]
    mean, sd, noise_sd = (by_column(x, count) for x in (mean, sd, noise_sd))
    return np.array([mean, _weight(sd, noise_sd), noise_sd])


@np.errstate(divide="ignore", invalid="ignore")
def _weight(sd: Floats, noise_sd: Floats) -> Floats:
    """How many pulls the prior is worth: 0 for a flat prior, inf for a known arm."""
    return np.where(sd > 0, noise_sd / sd, math.inf) ** 2


@inlined
def own(e: int, count: int) -> int:
    """Episode e's place on an axis of `count`, which is 1 where all episodes share a value."""
    return e if count > 1 else 0


def _mean(prior_mean: Floats, weight: Floats, pulls: Floats | Ints, total: Floats) -> Floats:
    return (weight * prior_mean + total) / (weight + pulls)


def _sd(noise_sd: Floats, weight: Floats, pulls: Floats) -> Floats:
    return noise_sd / np.sqrt(weight + pulls)


def _step_sd(sd: Floats, noise_sd: Floats) -> Floats:
    """σ̃ = σ²/√(σ² + σε²), the sd of the change that one pull makes to the mean."""
    return sd * sd / np.sqrt(sd * sd + noise_sd * noise_sd + 1e-300)  # 0, and not 0/0, if known


_one_mean, _one_sd, _one_step_sd = inlined(_mean), inlined(_sd), inlined(_step_sd)


def mean_from_totals(
    mean: Floats, sd: Floats, noise_sd: Floats, pulls: Ints, sums: Floats
) -> Floats:
    """As (episodes, arms), with −inf at an arm of which nothing is known."""
    # numpy is slow to repeat a short row, so what all arms share becomes one number.
    mean, sd, noise_sd = (
        x.ravel()[:1] if (x == x.flat[0]).all() else x for x in (mean, sd, noise_sd)
    )
    weight = _weight(sd, noise_sd)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = _mean(mean, weight, pulls, sums)
    is_as_before = (pulls == 0) | (weight == math.inf)
    np.copyto(means, np.where(sd < math.inf, mean, -math.inf), where=is_as_before)
    return means


@compiled_in_place
def _update(
    arms: Ints, values: Floats, prior: Floats, pulls: Floats, sums: Floats, mean: Floats, sd: Floats
) -> int:
    """Returns how many arms were unknown until now."""
    discovered = 0
    for e in range(len(arms)):
        arm, at = np.uint32(arms[e]), np.uint32(own(e, prior.shape[2]))
        prior_mean, weight, noise_sd = prior[0, arm, at], prior[1, arm, at], prior[2, arm, at]
        pulls[arm, e] = count = pulls[arm, e] + 1
        sums[arm, e] = total = sums[arm, e] + values[e]
        discovered += sd[arm, e] == math.inf
        if weight < math.inf:
            mean[arm, e] = _one_mean(prior_mean, weight, count, total)
            sd[arm, e] = _one_sd(noise_sd, weight, count)
    return discovered


@compiled_in_place
def _update_steps(arms: Ints, sd: Floats, noise_sd: Floats, steps: Floats, room: Floats) -> None:
    for e in range(len(arms)):
        arm, at = np.uint32(arms[e]), np.uint32(own(e, noise_sd.shape[1]))
        room[0, e], room[1, e] = sd[arm, e], noise_sd[arm, at]
    for e in range(len(arms)):  # a loop of its own, so that its roots are vectorised
        room[0, e] = _one_step_sd(room[0, e], room[1, e])
    for e in range(len(arms)):
        steps[np.uint32(arms[e]), e] = room[0, e]


@compiled_in_place
def _look_up(table: Floats, pulls: Floats, found: Floats) -> None:
    for arm in range(len(pulls)):
        for e in range(pulls.shape[1]):
            found[arm, e] = table[np.uint32(own(arm, len(table))), np.uint32(pulls[arm, e])]


@compiled_in_place
def _gaps_to_log_rises(gaps: Floats, steps: Floats) -> None:
    for i in range(len(gaps)):
        gaps[i] = log_scaled_loss(steps[i], gaps[i])
