"""The fit that is reported. Few results leave its kernel in doubt, and an interval must say so."""

from typing import NamedTuple

import numpy as np

from gp_bandit_agents.experiments.space import Space
from gp_bandit_agents.experiments.surrogate import Surrogate
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.fit import LIKELY_NOISE, log_priors
from gp_bandit_envs.gp.kernel import Stationary

# Logarithms around the fitted one: close together for many results, and far out for few.
_OFFSETS = 0.03 * np.sinh(np.linspace(-6, 6, 41))
# Medians, and sds of the logarithms. They allow, as a search need not, that most is noise.
_VARIANCE, _NOISE = (0.5, 2.0), (0.7, 1.0)
_PAIRS, _SCATTER = 16, 0.8  # of length scales around the fitted ones, in their prior's sds
_FEW_DESIGNS = 200  # beyond which no such draw fits nearly as well as the fitted scales
_NEGLIGIBLE = 1e-4  # of the highest weight
# No real function is a draw from the model, nor is its noise the same everywhere. By simulation.
_CAUTION = 0.1


class _Family(NamedTuple):
    """Fits that share their length scales, with a row for each variance and noise.

    In the eigenvectors of the runs' correlation, `axes`, each has a diagonal covariance.
    """

    correlation: Stationary
    axes: Floats
    log_weights: Floats
    variance: Floats
    noise: Floats
    mean: Floats
    certainty: Floats  # of that mean
    gain: Floats
    residuals: Floats

    def above(self, log_weight: float) -> "_Family":
        kept = self.log_weights > log_weight
        return _Family(self.correlation, self.axes, *(rows[kept] for rows in self[2:]))

    def predict(self, runs: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Each fit's means and variances."""
        shared = self.axes.T @ self.correlation(runs, points)
        variances = self.variance * (1 - self.gain @ shared**2).clip(0)
        variances += (1 - (self.gain * self.axes.sum(axis=0)) @ shared) ** 2 / self.certainty
        return self.mean + (self.gain * self.residuals) @ shared, variances


def _around(fitted: float, median: float, width: float) -> tuple[Floats, Floats]:
    """Values near a fitted one, and the logarithms of their prior weights."""
    values = fitted * np.exp(_OFFSETS)
    return values, np.log(np.gradient(_OFFSETS)) - (np.log(values / median) / width) ** 2 / 2


class Averaged(Surrogate):
    """It predicts by averaging over the length scales, variance, mean and any unknown noise.

    Each is weighted by its posterior. The fitted scales alone would explain noise too well.
    """

    def __init__(
        self, space: Space, points: Floats, values: Floats, noise_sd: float | None
    ) -> None:
        super().__init__(space, points, values, noise_sd, LIKELY_NOISE)
        counts, squares = self.designs.counts, self.designs.squares
        variances, of_variances = _around(self.fit.kernel.variance, *_VARIANCE)
        noises, of_noises = np.array([self.fit.noise_sd]), np.zeros(1)
        if noise_sd is None:
            noises, of_noises = _around(self.fit.noise_sd, *_NOISE)
            of_noises -= (counts - 1).sum() * np.log(noises) + squares.sum() / noises**2 / 2
        variance, noise = (x.reshape(-1, 1) for x in np.meshgrid(variances, noises))
        of_both = np.add.outer(of_noises, of_variances).ravel()
        families = [
            self._family(scales, variance, noise, of_scales + of_both)
            for scales, of_scales in zip(*self._length_scales(space.dim), strict=True)
        ]
        top = max(family.log_weights.max() for family in families)
        families = [family.above(top + np.log(_NEGLIGIBLE)) for family in families]
        self._families = [family for family in families if len(family.mean)]
        self._weights = np.exp(np.concatenate([x.log_weights for x in self._families]) - top)
        self._weights /= self._weights.sum()
        log_noises = np.log(np.concatenate([family.noise[:, 0] for family in self._families]))
        self.noise_sd = self.spread * float(np.exp(self._weights @ log_noises))
        self._caution = 1 + _CAUTION * (noise_sd is None) / counts.mean()

    def _length_scales(self, dim: int) -> tuple[Floats, Floats]:
        """A sample of them, and the logarithms of its importance weights."""
        centre, widths, _ = (x[:dim] for x in log_priors(self.fit.kernel, dim, LIKELY_NOISE))
        steps = np.zeros((1, dim))
        if len(self.designs.points) <= _FEW_DESIGNS:
            draws = np.random.default_rng(0).normal(size=(_PAIRS, dim))
            steps = np.vstack([steps, draws / draws.std(axis=0), -draws / draws.std(axis=0)])
        logs = np.log(self.fit.kernel.scales(dim)) + _SCATTER * widths * steps
        return np.exp(logs), (steps**2 - ((logs - centre) / widths) ** 2).sum(axis=1) / 2

    def _family(self, scales: Floats, variance: Floats, noise: Floats, prior: Floats) -> _Family:
        points, means, counts, _ = self.designs
        correlation = self.fit.kernel.changed(tuple(scales.tolist()), 1.0)
        # Scaled by the roots of their counts, all means have the noise of one result.
        roots = np.sqrt(counts)[:, None]
        sizes, axes = np.linalg.eigh(roots * correlation(points, points) * roots.T)
        axes *= roots
        y, ones = means @ axes, axes.sum(axis=0)
        inverse = 1 / (variance * sizes.clip(0) + noise**2)
        certainty = inverse @ ones[:, None] ** 2
        mean = inverse @ (ones * y)[:, None] / certainty
        residuals = y - mean * ones
        fit = (np.log(inverse) - inverse * residuals**2).sum(axis=1) - np.log(certainty[:, 0])
        rows = prior + fit / 2, variance, noise, mean, certainty, variance * inverse, residuals
        family = _Family(correlation, axes, *rows)
        return family.above(family.log_weights.max() + np.log(_NEGLIGIBLE))

    def means(self, points: Floats) -> Floats:
        """Those of `predict`, at far less cost."""
        total, start = np.zeros(len(points)), 0
        for x in self._families:
            weights, start = self._weights[start : start + len(x.mean)], start + len(x.mean)
            pull = x.axes @ (weights @ (x.gain * x.residuals))
            total += weights @ x.mean + pull @ x.correlation(self.designs.points, points)
        return total

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        found = [family.predict(self.designs.points, points) for family in self._families]
        means, variances = (np.concatenate(part) for part in zip(*found, strict=True))
        mean = self._weights @ means
        return mean, self._caution * np.sqrt(self._weights @ (variances + (means - mean) ** 2))
