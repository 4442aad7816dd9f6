"""Doubt: a posterior over several priors, each weighed by how well it predicted the values."""

from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.special import gammaln

from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.core.belief import NormalBelief
from gp_bandit_envs.numerics.streams import Draws

SURE = 1e7  # the firmness of a model whose sds are as they are given
_LEAST_LOG_WEIGHT = -60.0  # so that no weight is subnormal, which would be slow, or 0


class Rival(NamedTuple):
    """A normal model, in units of the stated one. `spread`, `level` and `noise` are sds.

    All three share an unknown factor c. The prior of c² is inverse gamma, and is worth `firmness`
    values that all say 1.
    """

    weight: float
    spread: float = 1.0  # of each action's own deviation from the stated mean
    level: float = 0.0  # of a deviation that all actions share
    noise: float = 1.0
    firmness: float = SURE


def beside_stated(doubt: float, weights: Sequence[float]) -> Floats:
    """The stated model's weight, and then the others', in these proportions."""
    return np.append(1 - doubt, doubt * np.divide(weights, sum(weights)))


def weighted(weights: Floats, terms: Iterable[float | Floats]) -> Floats:
    """Added one by one, since numpy's order, and so its rounding, depends on the batch's size."""
    return np.asarray(sum(weight * term for weight, term in zip(weights, terms, strict=True)))


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=0), _LEAST_LOG_WEIGHT))
    return np.asarray(weights / sum(weights))


def drawn_models(weights: Floats, draws: Draws) -> Ints:
    """One for each episode, by its column of weights."""
    return np.asarray((weights[:-1].cumsum(axis=0) < draws.uniform(1).T).sum(axis=0))


class Evidence:
    """Each model's posterior `weights`, and its `factors` c², as (models, episodes).

    With c integrated out, a model predicts each value by Student's t.
    """

    def __init__(self, weights: Floats, firmness: Sequence[float], count: int) -> None:
        self._counts = np.outer(firmness, np.ones(count))
        self._squares = self._counts.copy()
        self._gamma_ratio = np.exp(
            2 * (gammaln(self._counts / 2 + 0.5) - gammaln(self._counts / 2))
        )
        with np.errstate(divide="ignore"):
            self._logs = np.outer(np.log(weights), np.ones(count))
        self.weights, self.factors = normalised(self._logs), np.ones_like(self._logs)

    @classmethod
    def doubting(cls, models: Sequence[Rival], doubt: float, count: int) -> "Evidence":
        """The first model is the stated one, and the others share the `doubt`."""
        weights = beside_stated(doubt, [model.weight for model in models[1:]])
        return cls(weights, [model.firmness for model in models], count)

    @property
    def stretch(self) -> Floats:
        """The root of the mean c²."""
        return np.sqrt(weighted(self.weights, self.factors))

    def update(self, errors: Floats, variances: Floats, tells: Bools) -> None:
        """From each model's prediction at c = 1, in the episodes whose value `tells` anything."""
        if not tells.all():
            errors, variances = np.where(tells, errors, 0.0), np.where(tells, variances, 1.0)
        square, before = errors * errors / variances, self._squares
        twice = np.log(self._gamma_ratio / (before * variances))
        twice -= (self._counts + 1) * np.log1p(square / before)
        self._logs += twice * (tells / 2)
        # (Γ(n/2 + ½) / Γ(n/2))² times the same for n + 1 is n²/4.
        np.divide(self._counts**2 / 4, self._gamma_ratio, out=self._gamma_ratio, where=tells)
        self._counts += tells
        self._squares += square
        self.weights, self.factors = normalised(self._logs), self._squares / self._counts


def moments(weights: Floats, means: Floats, sds: Floats) -> tuple[Floats, Floats]:
    """A mixture's mean and sd. The first axis has the models, and the last matches `weights`."""
    mean = weighted(weights, means)
    squares = ((own - mean) ** 2 + sd**2 for own, sd in zip(means, sds, strict=True))
    return mean, np.sqrt(weighted(weights, squares))


_Part = TypeVar("_Part", bound=NormalBelief)


class Mixture(NormalBelief, Generic[_Part]):
    """A belief for each model, at c = 1. A rule sees the mean and sd of their mixture.

    Attributes:
        means, sds: Those of the parts, as (models, actions, episodes).
        stretches: What multiplies each part's sds, as (models, episodes).
    """

    parts: list[_Part]
    evidence: Evidence
    means: Floats
    sds: Floats
    stretches: Floats

    def mix(self, offset: float | Floats = 0.0, unit: float | Floats = 1.0) -> None:
        """Work out what a rule sees, in which a part's value v stands for offset + unit × v."""
        weights, self.stretches = self.evidence.weights, unit * np.sqrt(self.evidence.factors)
        self.means = offset + unit * np.array([part.mean for part in self.parts])
        self.sds = np.array([part.sd for part in self.parts]) * self.stretches[:, None]
        self.mean, self.sd = moments(weights, self.means, self.sds)
        noises = (np.square(part.noise_sd) for part in self.parts)
        self.noise_sd = np.sqrt(weighted(weights * self.stretches**2, noises))

    def draw(self, draws: Draws) -> Floats:
        models, found = drawn_models(self.evidence.weights, draws), np.empty_like(self.mean)
        keys = draws.keys()
        for h in np.unique(models):
            deviations = self.parts[h].draw(Draws(keys)) - self.parts[h].mean
            np.copyto(found, self.means[h] + self.stretches[h] * deviations, where=models == h)
        return found

    def floats_per_episode(self) -> int:
        return sum(part.floats_per_episode() + 4 * len(part.mean) for part in self.parts)


class ArmsMixture(Mixture[_Part]):
    """A mixture in which each action is a row of `mean`."""

    def update(self, actions: Actions, values: Floats) -> None:
        at = (actions, np.arange(len(values)))
        variances = np.array([(x.sd**2 + x.noise_sd**2)[at] for x in self.parts])
        errors = values - np.array([part.mean[at] for part in self.parts])
        self.evidence.update(errors, variances, variances.min(axis=0) > 0)
        for part in self.parts:
            part.update(actions, values)
        self.mix()

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        return self.parts[0].mask_scores(scores, unit)
