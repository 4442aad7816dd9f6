"""A stationary kernel, a mean and a noise learned from standardised values.

They are the mode of the posterior under log-normal priors. The mean is its least-squares estimate.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.kernel import Stationary

# For a length scale at dim=1, the variance and the noise's sd: the prior's median, the sd of its
# logarithm, and the bounds.
_PRIORS = np.array([[0.2, 0.8, 0.01, 20], [1.0, 1.0, 0.01, 1e3], [0.01, 2.0, 1e-4, 3]])
_FRESH_EVERY = 5  # values, after which a search from the prior gets the chance to leave a poor mode


class Fit(NamedTuple):
    kernel: Stationary
    mean: float
    noise_sd: float


def standardised(values: Floats) -> tuple[Floats, float, float]:
    """With their centre and spread. Rounding makes the result the same in any units."""
    if not len(values):
        return values, 0.0, 1.0
    centre, spread = float(values.mean()), float(values.std())
    if spread <= 1e-13 * abs(centre):
        return np.zeros(len(values)), centre, 1.0
    return np.round((values - centre) / spread, 6) + 0.0, centre, spread


def fit(family: Stationary, points: Floats, values: Floats, last: Fit | None = None) -> Fit:
    """`family` gives the correlation. The search begins at the `last` fit."""
    from scipy.optimize import minimize

    count, dim = points.shape
    medians, widths, *bounds = _PRIORS[[0] * dim + [1, 2]].T
    centre = np.log(medians) + np.append(np.full(dim, math.log(dim) / 2), [0, 0])
    squares = np.square(points[:, None] - points)

    def loss(logs: Floats) -> tuple[float, Floats]:
        evidence, slopes, _ = _log_evidence(family, squares, values, logs)
        z = (logs - centre) / widths
        return float(z @ z / 2 - evidence), z / widths - slopes

    logs, mean = centre, 0.0
    if values.any():
        starts = [centre] if last is None or count % _FRESH_EVERY == 0 else []
        if last is not None:
            starts.append(np.log([*last.kernel.scales(dim), last.kernel.variance, last.noise_sd]))
        limits = np.log(bounds).T.tolist()
        found = [
            minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-4)
            for start in starts
        ]
        logs = min(found, key=lambda result: result.fun).x
        mean = _log_evidence(family, squares, values, logs)[2]
    *scales, variance, noise_sd = np.exp(logs).tolist()
    return Fit(family._with(tuple(scales), variance), mean, noise_sd)


def _log_evidence(
    family: Stationary, squares: Floats, values: Floats, logs: Floats
) -> tuple[float, Floats, float]:
    """The log likelihood, its gradient in the logarithms, and the mean at which it is highest."""
    per_axis, variance, noise = squares * np.exp(-2 * logs[:-2]), *np.exp(logs[-2:] * [1, 2])
    r2, identity = per_axis.sum(axis=2), np.eye(len(values))
    cov = variance * family.correlation(r2)
    factor = cho_factor(cov + noise * identity, lower=True, check_finite=False)
    inverse = cho_solve(factor, identity, check_finite=False)
    mean = float(inverse.sum(axis=0) @ values / inverse.sum())
    weights = inverse @ (values - mean)
    evidence = -weights @ (values - mean) / 2 - np.log(np.diag(factor[0])).sum()
    # The slope in any parameter is Σ pull × ∂cov. A difference gives any kernel's ∂cov/∂log r².
    pull = (np.outer(weights, weights) - inverse) / 2
    by_r2 = variance * (family.correlation(r2 * 1.0001) - family.correlation(r2 * 0.9999)) / 0.0002
    by_scale = -2 * np.einsum("ij,ijd->d", pull * by_r2 / np.maximum(r2, 1e-100), per_axis)
    return (
        float(evidence),
        np.append(by_scale, [(pull * cov).sum(), 2 * noise * pull.trace()]),
        mean,
    )
