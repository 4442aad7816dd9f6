"""The fit that is reported. A few results leave the noise in doubt, and an interval must say so."""

import numpy as np

from gp_bandit_agents.experiments.space import Space
from gp_bandit_agents.experiments.surrogate import Surrogate
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.fit import LIKELY_NOISE

# Logarithms around the fitted one: close together for many results, and far out for few.
_OFFSETS = 0.03 * np.sinh(np.linspace(-6, 6, 41))
# Medians, and sds of the logarithms. They allow, as a search need not, that most is noise.
_VARIANCE, _NOISE = (0.5, 2.0), (0.7, 1.0)


def _around(fitted: float, median: float, width: float) -> tuple[Floats, Floats]:
    """Values near a fitted one, and the logarithms of their prior weights."""
    values = fitted * np.exp(_OFFSETS)
    return values, np.log(np.gradient(_OFFSETS)) - (np.log(values / median) / width) ** 2 / 2


class Averaged(Surrogate):
    """It predicts by averaging over the variance, the mean and any unknown noise.

    Each is weighted by its posterior, at the fitted length scales. In the eigenvectors of the
    runs' correlation, every variance and noise gives a diagonal matrix.
    """

    def __init__(
        self, space: Space, points: Floats, values: Floats, noise_sd: float | None
    ) -> None:
        super().__init__(space, points, values, noise_sd, LIKELY_NOISE)
        points, means, counts, squares = self.designs
        self._correlation = self.fit.kernel._with(variance=1.0)
        # Scaled by the roots of their counts, all means have the noise of one result.
        roots = np.sqrt(counts)[:, None]
        sizes, axes = np.linalg.eigh(roots * self._correlation(points, points) * roots.T)
        self._axes = roots * axes
        y, ones = means @ self._axes, self._axes.sum(axis=0)

        variances, of_variances = _around(self.fit.kernel.variance, *_VARIANCE)
        noises, of_noises = np.array([self.fit.noise_sd]), np.zeros(1)
        if noise_sd is None:
            noises, of_noises = _around(self.fit.noise_sd, *_NOISE)
            of_noises -= (counts - 1).sum() * np.log(noises) + squares.sum() / noises**2 / 2
        variance, noise = (x.reshape(-1, 1) for x in np.meshgrid(variances, noises))
        inverse = 1 / (variance * sizes.clip(0) + noise**2)  # a row for each pair of them
        certainty = inverse @ ones**2  # of the mean
        mean = inverse @ (ones * y) / certainty
        residuals = y - mean[:, None] * ones
        log_weights = np.add.outer(of_noises, of_variances).ravel() - np.log(certainty) / 2
        log_weights += (np.log(inverse) - inverse * residuals**2).sum(axis=1) / 2
        weights = np.exp(log_weights - log_weights.max())
        kept = weights > 1e-5

        self._weights = weights[kept] / weights[kept].sum()
        self._mean, self._certainty = mean[kept, None], certainty[kept, None]
        self._variance, gain = variance[kept], (variance * inverse)[kept]
        self._gains = gain, gain * residuals[kept], gain * ones
        self.noise_sd = self.spread * float(np.exp(self._weights @ np.log(noise[kept, 0])))

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        shared = self._axes.T @ self._correlation(self.designs.points, points)
        gain, of_residuals, of_ones = self._gains
        means = self._mean + of_residuals @ shared
        variances = self._variance * (1 - gain @ shared**2).clip(0)
        variances += (1 - of_ones @ shared) ** 2 / self._certainty
        mean = self._weights @ means
        return mean, np.sqrt(self._weights @ (variances + (means - mean) ** 2))
