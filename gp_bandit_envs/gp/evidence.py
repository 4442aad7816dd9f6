"""How likely some values are under a stationary kernel, and how that changes with its parameters.

`logs` has the logarithms of the length scales, the variance and the noise's sd. What belongs to a
pair of points is kept once, row by row through the lower triangle.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.gp.kernel import Stationary
from gp_bandit_envs.numerics.jit import compiled_in_place

_NUDGE = 1e-4


class Repeats(NamedTuple):
    """Each value is the mean of `counts`, whose squared distances from those sum to `squares`."""

    counts: Ints
    squares: float


def squared_steps(family: Stationary, points: Floats) -> Floats:
    """As (..., axes, pairs), from (..., points, axes)."""
    a, b = (points[..., own, :] for own in np.tril_indices(points.shape[-2]))
    steps = [family.axis_step(axis, a, b) ** 2 for axis in range(points.shape[-1])]
    return np.ascontiguousarray(np.stack(steps, axis=-2))


def log_evidence(
    family: Stationary, squares: Floats, values: Floats, repeats: Repeats, logs: Floats
) -> tuple[float, Floats, float]:
    """The log likelihood, its gradient in the logarithms, and the mean at which it is highest."""
    count, slopes = len(values), np.zeros(len(logs))
    r2, cov = np.zeros((3, squares.shape[1])), np.empty((count, count))
    _write_distances(squares, logs, r2)
    correlations = np.ascontiguousarray(family.correlation(r2), np.float64)
    _write_covariance(correlations, logs, repeats.counts, cov)
    # LAPACK's own calls, since on a few dozen values scipy's checks take longer than the work.
    factor, failed = lapack.dpotrf(cov.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel's matrix is not positive definite.")
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
    inverse, weights = root.dot(root.T), np.empty(count)
    evidence, mean = _weigh(root, inverse, values, weights)
    evidence += _write_slopes(inverse, weights, correlations, r2, squares, *repeats, logs, slopes)
    return evidence, slopes, mean


@compiled_in_place
def _write_distances(squares: Floats, logs: Floats, r2: Floats) -> None:
    """r², and a little more and less, since a difference gives any kernel's ∂cov/∂log r²."""
    for axis in range(len(squares)):
        weight = math.exp(-2 * logs[axis])
        for pair in range(squares.shape[1]):
            r2[0, pair] += weight * squares[axis, pair]
    for pair in range(squares.shape[1]):
        r2[1, pair], r2[2, pair] = r2[0, pair] * (1 + _NUDGE), r2[0, pair] * (1 - _NUDGE)


@compiled_in_place
def _write_covariance(correlations: Floats, logs: Floats, counts: Ints, cov: Floats) -> None:
    variance, noise, pair = math.exp(logs[-2]), math.exp(2 * logs[-1]), 0
    for i in range(len(cov)):
        for j in range(i + 1):
            cov[j, i] = variance * correlations[0, pair] + (noise / counts[i] if i == j else 0.0)
            pair += 1


@compiled_in_place
def _weigh(root: Floats, inverse: Floats, values: Floats, weights: Floats) -> tuple[float, float]:
    """The log likelihood and the mean. The weights become cov⁻¹ (values − mean)."""
    total = weighted = evidence = 0.0
    for i in range(len(values)):
        for j in range(len(values)):
            total, weighted = total + inverse[i, j], weighted + inverse[i, j] * values[j]
    mean = weighted / total
    for i in range(len(values)):
        weight = 0.0
        for j in range(len(values)):
            weight += inverse[i, j] * (values[j] - mean)
        weights[i] = weight
        evidence += math.log(root[i, i]) - weight * (values[i] - mean) / 2
    return evidence, mean


@compiled_in_place
def _write_slopes(
    inverse: Floats, weights: Floats, correlations: Floats, r2: Floats, squares: Floats,
    counts: Ints, scatter: float, logs: Floats, slopes: Floats,
) -> float:  # fmt: skip
    """Each is Σ pull × ∂cov / 2. Returns the log likelihood of the scatter among repeats."""
    variance, noise, pair, freedom = math.exp(logs[-2]), math.exp(2 * logs[-1]), 0, 0
    for i in range(len(weights)):
        for j in range(i + 1):
            pull = weights[i] * weights[j] - inverse[i, j]
            if i == j:
                slopes[-1] += noise * pull / counts[i]
                pull /= 2  # any other pair stands for its mirror image too
            slopes[-2] += variance * pull * correlations[0, pair]
            fall = (correlations[2, pair] - correlations[1, pair]) / (r2[0, pair] + 1e-100)
            for axis in range(len(squares)):
                slopes[axis] += pull * fall * squares[axis, pair]
            pair += 1
        freedom += counts[i] - 1
    for axis in range(len(squares)):
        slopes[axis] *= variance * math.exp(-2 * logs[axis]) / _NUDGE
    slopes[-1] += scatter / noise - freedom
    return float(-freedom * logs[-1] - scatter / noise / 2)
