"""A stationary kernel, a mean and a noise learned from standardised values.

They are the mode of the posterior under log-normal priors. The mean is its least-squares estimate.
"""

import math
from typing import NamedTuple

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.evidence import Repeats, log_evidence, squared_steps
from gp_bandit_envs.gp.kernel import Stationary

# The prior's median, the sd of its logarithm, and the bounds.
_LENGTHSCALE = (0.2, 0.8, 0.01, 20)  # at dim=1. The median grows as √dim, as distances do.
_COARSE_SCALE = (0.9, 0.3, 0.01, 20)  # a few levels say little about it, so it is held tighter
_VARIANCE = (1.0, 1.0, 0.01, 1e3)

Prior = tuple[float, float, float, float]
# A search does best if it takes values as exact until they show noise. An interval must not.
LITTLE_NOISE, LIKELY_NOISE = (0.01, 2.0, 1e-4, 3), (0.3, 1.0, 1e-4, 3)
_TOLERANCE = 1e-4
_FRESH_EVERY = 5  # values, after which a search from the prior gets the chance to leave a poor mode


class Fit(NamedTuple):
    kernel: Stationary
    mean: float
    noise_sd: float


def standardised(values: Floats) -> tuple[Floats, float, float]:
    """With their centre and spread. Rounding makes the result the same in any units."""
    if not len(values):
        return values, 0.0, 1.0
    # numpy's mean and std are slow to call, and this runs for every episode in every round.
    centre = float(values.sum()) / len(values)
    spread = math.sqrt(np.square(values - centre).sum() / len(values))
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
    dim = points.shape[1]
    start = last and np.log([*last.kernel.scales(dim), last.kernel.variance, last.noise_sd])
    priors, squares = log_priors(family, dim, noise), squared_steps(family, points)
    logs, mean, height = mode(family, priors, squares, values, start, repeats)
    return fit_at(family, logs, mean), height


def fit_at(family: Stationary, logs: Floats, mean: float) -> Fit:
    *scales, variance, noise_sd = np.exp(logs).tolist()
    return Fit(family.changed(tuple(scales), variance), mean, noise_sd)


def mode(
    family: Stationary,
    priors: tuple[Floats, Floats, Floats],
    squares: Floats,
    values: Floats,
    last: Floats | None,
    repeats: Repeats | None = None,
) -> tuple[Floats, float, float]:
    """The logarithms of a fit, its mean and its log posterior."""
    from scipy.optimize import fmin_l_bfgs_b

    (centre, widths, limits), count = priors, len(values)
    counts, scatter = repeats or (np.ones(count), 0.0)
    values, repeats = values.astype(float), Repeats(counts.astype(np.int64), float(scatter))
    if not (values.any() or repeats.squares):
        return centre, 0.0, 0.0
    known: dict[bytes, tuple[float, Floats, float]] = {}

    def at(logs: Floats) -> tuple[float, Floats, float]:
        if (key := logs.tobytes()) not in known:
            evidence, slopes, mean = log_evidence(family, squares, values, repeats, logs)
            z = (logs - centre) / widths
            known[key] = float(z.dot(z)) / 2 - evidence, z / widths - slopes, mean
        return known[key]

    starts = [centre] if last is None or count % _FRESH_EVERY == 0 else []
    found = [
        fmin_l_bfgs_b(
            lambda logs: at(logs)[0], start, lambda logs: at(logs)[1],
            bounds=limits.tolist(), factr=_TOLERANCE * 2**52, pgtol=_TOLERANCE,
        )
        for start in starts + ([] if last is None else [last])
    ]  # fmt: skip
    logs, lowest, _ = min(found, key=lambda result: result[1])
    return logs, at(logs)[2], -float(lowest)
