"""A stationary kernel, a mean and a noise learned from standardised values.

They are the mode of the posterior under log-normal priors. The mean is its least-squares estimate.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.gp.kernel import Stationary

# The prior's median, the sd of its logarithm, and the bounds.
_LENGTHSCALE = (0.2, 0.8, 0.01, 20)  # at dim=1. The median grows as √dim, as distances do.
_COARSE_SCALE = (0.9, 0.3, 0.01, 20)  # a few levels say little about it, so it is held tighter
_VARIANCE = (1.0, 1.0, 0.01, 1e3)

Prior = tuple[float, float, float, float]
# A search does best if it takes values as exact until they show noise. An interval must not.
LITTLE_NOISE, LIKELY_NOISE = (0.01, 2.0, 1e-4, 3), (0.3, 1.0, 1e-4, 3)
_TOLERANCE = 1e-4
_NUDGES = np.array([1, 1.0001, 0.9999])[:, None, None]
_FRESH_EVERY = 5  # values, after which a search from the prior gets the chance to leave a poor mode


class Fit(NamedTuple):
    kernel: Stationary
    mean: float
    noise_sd: float


class Repeats(NamedTuple):
    """Each value is the mean of `counts`, whose squared distances from those sum to `squares`."""

    counts: Ints
    squares: float


def standardised(values: Floats) -> tuple[Floats, float, float]:
    """With their centre and spread. Rounding makes the result the same in any units."""
    if not len(values):
        return values, 0.0, 1.0
    centre, spread = float(values.mean()), float(values.std())
    if spread <= 1e-13 * abs(centre):
        return np.zeros(len(values)), centre, 1.0
    return np.round((values - centre) / spread, 6) + 0.0, centre, spread


def known_noise(sd: float) -> Prior:
    sd = max(sd, LITTLE_NOISE[2])
    return (sd, 1.0, sd, sd)


def log_priors(family: Stationary, dim: int, noise: Prior) -> tuple[Floats, Floats, Floats]:
    """The means, sds and bounds of the logarithms of the length scales, variance and noise."""
    rows = [_COARSE_SCALE if family.is_coarse(i) else _LENGTHSCALE for i in range(dim)]
    medians, widths, *bounds = np.transpose([*rows, _VARIANCE, noise])
    centre = np.log(medians) + np.append(np.full(dim, math.log(dim) / 2), [0, 0])
    return centre, widths, np.log(bounds).T


def unfitted(family: Stationary, dim: int) -> Stationary:
    """The kernel that a fit begins with."""
    return fit(family, np.empty((0, dim)), np.empty(0))[0].kernel


def fit(
    family: Stationary,
    points: Floats,
    values: Floats,
    last: Fit | None = None,
    noise: Prior = LITTLE_NOISE,
    repeats: Repeats | None = None,
) -> tuple[Fit, float]:
    """With its log posterior. `family` gives the correlation, and the search begins at `last`."""
    from scipy.optimize import fmin_l_bfgs_b

    count, dim = points.shape
    repeats = repeats or Repeats(np.ones(count, np.int64), 0.0)
    centre, widths, limits = log_priors(family, dim, noise)
    squares = np.stack(
        [family.axis_step(i, points[:, None], points) ** 2 for i in range(dim)], axis=-1
    )

    def loss(logs: Floats) -> tuple[float, Floats]:
        evidence, slopes, _ = _log_evidence(family, squares, values, repeats, logs)
        z = (logs - centre) / widths
        return float(z @ z / 2 - evidence), z / widths - slopes

    logs, mean, lowest = centre, 0.0, 0.0
    if values.any() or repeats.squares:
        starts = [centre] if last is None or count % _FRESH_EVERY == 0 else []
        if last is not None:
            starts.append(np.log([*last.kernel.scales(dim), last.kernel.variance, last.noise_sd]))
        found = [
            fmin_l_bfgs_b(
                loss, start, bounds=limits.tolist(), factr=_TOLERANCE * 2**52, pgtol=_TOLERANCE
            )
            for start in starts
        ]
        logs, lowest, _ = min(found, key=lambda result: result[1])
        mean = _log_evidence(family, squares, values, repeats, logs)[2]
    *scales, variance, noise_sd = np.exp(logs).tolist()
    return Fit(family.changed(tuple(scales), variance), mean, noise_sd), -float(lowest)


def _log_evidence(
    family: Stationary, squares: Floats, values: Floats, repeats: Repeats, logs: Floats
) -> tuple[float, Floats, float]:
    """The log likelihood, its gradient in the logarithms, and the mean at which it is highest."""
    count, per_axis, variance, noise = (
        len(values),
        np.exp(-2 * logs[:-2]),
        *np.exp(logs[-2:] * [1, 2]),
    )
    flat = squares.reshape(count * count, -1)
    r2 = (flat @ per_axis).reshape(count, count)
    # A difference gives any kernel's ∂cov/∂log r².
    cov, above, below = variance * family.correlation(r2 * _NUDGES)
    # LAPACK's own calls, since on a few dozen values scipy's checks take longer than the work.
    factor, failed = lapack.dpotrf(cov + np.diag(noise / repeats.counts), lower=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel's matrix is not positive definite.")
    root = lapack.dtrtri(factor, lower=True)[0]
    inverse = root.T @ root
    totals = inverse.sum(axis=0)
    mean = float(totals @ values / totals.sum())
    weights = inverse @ (values - mean)
    evidence = -weights @ (values - mean) / 2 - np.log(factor.diagonal()).sum()
    # The slope in any parameter is Σ pull × ∂cov / 2.
    pull = weights[:, None] * weights - inverse
    by_scale = (pull * (below - above) / np.maximum(r2, 1e-100)).ravel() @ flat * per_axis / 0.0002
    freedom, scatter = repeats.counts.sum() - count, repeats.squares / noise
    evidence -= freedom * logs[-1] + scatter / 2
    by_noise = noise * (pull.diagonal() / repeats.counts).sum() + (scatter - freedom)
    slopes = np.concatenate([by_scale, [np.vdot(pull, cov) / 2, by_noise]])
    return float(evidence), slopes, mean
