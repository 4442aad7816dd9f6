"""Beliefs about arms that allow for other priors, and for other noise, than the stated ones."""

import math
from typing import Any

import numpy as np

from gp_bandit_envs.arms import correlated
from gp_bandit_envs.arms.beta import BetaBelief, beta_draws
from gp_bandit_envs.arms.independent import IndependentGaussian, by_column
from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.gittins import Rounds, normal_bonus
from gp_bandit_envs.core.mixture import (
    ArmsMixture,
    Evidence,
    Rival,
    beside_stated,
    drawn_models,
    normalised,
)
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.streams import Draws

RIVALS = [
    Rival(2, spread=0.8, level=3),
    Rival(5, spread=3, level=1),
    Rival(1.5, spread=10, level=7),
    Rival(0.5, spread=0.3, level=0.5, firmness=1),
    Rival(0.3, spread=2, level=30, firmness=1),
]
# Beta priors, as their weight and their a and b
BETAS = [
    (1, 4, 4), (1, 25, 25),
    (2, 1, 4), (1, 6, 18), (1, 1, 20), (1, 8, 72), (1, 1, 100),
    (1, 4, 1), (0.5, 18, 6), (0.5, 20, 1),
]  # fmt: skip


def _models(doubt: float, count: int) -> tuple[list[Rival], Evidence]:
    models = [Rival(1), *RIVALS]
    return models, Evidence.doubting(models, doubt, count)


def _under(
    spread: Floats,
    level: Floats,
    doubt: Floats,
    kept: Floats,
    shift: Floats,
    variance: Floats,
    load: Floats,
) -> tuple[Floats, Floats, Floats]:
    """An arm's shift from its prior mean, its variance, and its slope in the level, in one model.

    `spread` is squared, and the level has the mean `level` and the variance `doubt`. The stated
    posterior has this `shift` and `variance`, and `kept` a share of the prior's variance. `load` is
    that share of the prior's sd.
    """
    scale = 1 / (kept + spread * (1 - kept))
    slope = load * scale
    return (
        spread * scale * shift + slope * level,
        spread * scale * variance + slope * slope * doubt,
        slope,
    )


_compiled_under = inlined(_under)


class DoubtingGaussian(IndependentGaussian):
    """Independent arms, whose means are prior_mean + prior_sd × (level + spread × a normal).

    Each model's posterior follows from the stated one and from a Kalman filter for its level.
    """

    is_independent, set_totals = False, None  # type: ignore[assignment]

    def __init__(
        self, mean: Floats, sd: Floats, noise_sd: Floats, count: int, doubt: float
    ) -> None:
        super().__init__(mean, sd, noise_sd, count)
        self._stated = IndependentGaussian(mean, sd, noise_sd, count)
        self._prior_means, self._prior_sds = self.mean.copy(), self.sd.copy()
        self._noises = by_column(noise_sd, count)
        models, self.evidence = _models(doubt, count)
        self._spreads = np.array([model.spread**2 for model in models])
        self._levels = np.zeros((len(models), count))
        self._doubts = self._levels + [[model.level**2] for model in models]
        # For each arm, the last four arguments of `_under`
        self._state = np.array(self._summary(np.s_[:]))
        self._mix()

    def _summary(self, at: Any) -> tuple[Floats, ...]:
        sd, prior_sd = self._stated.sd[at], self._prior_sds[at]
        kept = np.divide(sd, prior_sd, out=np.ones_like(sd), where=sd < prior_sd) ** 2
        load = kept * np.where(prior_sd < math.inf, prior_sd, 0.0)
        return kept, self._stated.mean[at] - self._prior_means[at], sd * sd, load

    def update(self, actions: Actions, values: Floats) -> None:
        at = (actions, np.arange(len(values)))
        state = self._state[:, *at]
        shifts, variances, slopes = _under(
            self._spreads[:, None], self._levels, self._doubts, *state
        )
        errors, variances = (
            values - self._prior_means[at] - shifts,
            variances + self._noises[at] ** 2,
        )
        tells = (variances[0] > 0) & (variances[0] < math.inf)
        self.evidence.update(errors, variances, tells)
        gains = slopes * self._doubts / np.maximum(variances, 1e-300)
        self._levels += gains * errors
        self._doubts *= np.maximum(1 - gains * slopes, 0)
        self._stated.update(actions, values)
        self._state[:, *at] = self._summary(at)
        self._mix()

    def _mix(self) -> None:
        weights, factors = self.evidence.weights, self.evidence.factors
        shifts, self.sd, self.excess = _mixed(
            self._spreads, self._levels, self._doubts, self._state, weights, factors
        )
        self.mean, self._steps = self._prior_means + shifts, None
        self.noise_sd = self._noises * self.evidence.stretch
        self._unknown = self._unknown and int(np.isinf(self.sd).sum())

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        """The more rounds are left, the more the index depends on the mixture's tail."""
        sd = self.sd + 2 * rounds.left / (rounds.left + 100) * self.excess
        return normal_bonus(sd, self.noise_sd, rounds, discount)

    def draw(self, draws: Draws) -> Floats:
        models = drawn_models(self.evidence.weights, draws)
        at, z = (models, np.arange(len(models))), draws.normal(len(self.mean) + 1).T
        factor = self.evidence.factors[at]
        level = self._levels[at] + np.sqrt(factor * self._doubts[at]) * z[0]
        shifts, variances, _ = _under(self._spreads[models], level, np.zeros(1), *self._state)
        return np.asarray(self._prior_means + shifts + np.sqrt(factor * variances) * z[1:])

    def floats_per_episode(self) -> int:
        return 3 * super().floats_per_episode()


@compiled
def _mixed(
    spreads: Floats, levels: Floats, doubts: Floats, state: Floats, weights: Floats, factors: Floats
) -> tuple[Floats, Floats, Floats]:
    """The mixture's shift and sd, and how far the sd lies below one from fourth powers."""
    n_arms, count = state.shape[1:]
    mean, sd, tail = np.zeros((n_arms, count)), np.zeros((n_arms, count)), np.zeros((n_arms, count))
    shifts, variances = np.empty(weights.shape), np.empty(weights.shape)
    for a in range(n_arms):
        for h in range(len(spreads)):
            for e in range(count):
                shifts[h, e], variances[h, e], _ = _compiled_under(
                    spreads[h], levels[h, e], doubts[h, e],
                    state[0, a, e], state[1, a, e], state[2, a, e], state[3, a, e],
                )  # fmt: skip
            for e in range(count):
                mean[a, e] += weights[h, e] * shifts[h, e]
        for h in range(len(spreads)):
            for e in range(count):
                square = factors[h, e] * variances[h, e] + (shifts[h, e] - mean[a, e]) ** 2
                sd[a, e] += weights[h, e] * square
                tail[a, e] += weights[h, e] * square * square
        for e in range(count):
            sd[a, e] = math.sqrt(sd[a, e])
            excess = math.sqrt(math.sqrt(tail[a, e])) - sd[a, e]
            tail[a, e] = excess if 0 < excess < math.inf else 0.0
    return mean, sd, tail


class DoubtingCorrelated(ArmsMixture[correlated.CorrelatedGaussian]):
    """The same models for correlated arms, in which the spread scales the covariance."""

    def __init__(
        self, mean: Floats, sd: Floats, noise_sd: Floats, count: int, root: Floats, doubt: float
    ) -> None:
        (models, self.evidence), self.parts, cov = _models(doubt, count), [], root @ root.T
        for _, spread, level, *_ in models:
            own = spread**2 * cov + level**2 * np.outer(sd, sd)
            own_root = np.column_stack([spread * root, level * sd])
            sds = math.hypot(spread, level) * sd
            self.parts.append(
                correlated.CorrelatedGaussian(mean, sds, noise_sd, count, own, own_root)
            )
        self.mix()

    def log_knowledge_gradient(self) -> Floats:
        """The average of the models' own, each about the mixture's means."""
        each = zip(self.parts, self.evidence.weights, self.stretches, strict=True)
        logs = [np.log(w * c) + part.log_gradients_about(self.mean / c) for part, w, c in each]
        return np.asarray(np.logaddexp.reduce(logs))


class DoubtingBeta(BetaBelief):
    """Several Beta priors. `a` and `b` are those of the Beta with the mixture's mean and sd."""

    is_independent, set_totals = False, None  # type: ignore[assignment]

    def __init__(self, n_arms: int, count: int, doubt: float) -> None:
        super().__init__(n_arms, count)
        shares, *priors = np.array([(0, 1, 1), *BETAS], np.float64).T
        self._priors = np.array(priors)
        self._totals = np.zeros((2, n_arms, count))  # successes and failures
        with np.errstate(divide="ignore"):
            self._logs = np.outer(np.log(beside_stated(doubt, shares[1:])), np.ones(count))
        self._mix()

    def update(self, actions: Actions, values: Floats) -> None:
        at = (slice(None), actions, np.arange(len(values)))
        a, b = self._priors[:, :, None] + self._totals[at][:, None]
        self._logs += np.log((values * a + (1 - values) * b) / (a + b))
        self._totals[at] += np.array([values, 1 - values])
        self._mix()

    def _mix(self) -> None:
        self.weights = normalised(self._logs)
        self.mean, variance = _beta_moments(self._priors, self._totals, self.weights)
        total = self.mean * (1 - self.mean) / variance - 1
        self.a, self.b, self.sd = self.mean * total, (1 - self.mean) * total, np.sqrt(variance)

    def draw(self, draws: Draws) -> Floats:
        a, b = self._priors[:, None, drawn_models(self.weights, draws)] + self._totals
        return beta_draws(draws.keys(), np.ascontiguousarray(a), np.ascontiguousarray(b))


@compiled
def _beta_moments(priors: Floats, totals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean, square = np.zeros(totals.shape[1:]), np.zeros(totals.shape[1:])
    for arm in range(len(mean)):
        for h in range(len(weights)):
            for e in range(weights.shape[1]):
                a = priors[0, h] + totals[0, arm, e]
                n = a + priors[1, h] + totals[1, arm, e]
                share = weights[h, e] * a / (n * (n + 1))
                mean[arm, e] += share * (n + 1)
                square[arm, e] += share * (a + 1)
    return mean, square - mean * mean
