"""Checking a covariance matrix and taking its square root."""

import functools
from contextlib import AbstractContextManager
from typing import cast

import numpy as np
from threadpoolctl import ThreadpoolController

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled, inlined

# Slack for a matrix that was typed with eight digits or computed in floating point.
_SLACK = 1e-7


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread(*, openmp: bool = True) -> AbstractContextManager[object]:
    """BLAS rounds differently on different numbers of threads, and results must not."""
    limit = _thread_pools().limit(limits=1, user_api=None if openmp else "blas")
    return cast(AbstractContextManager[object], limit)


def _split(cov: Floats) -> tuple[Floats, Floats]:
    """Scales and the rescaled matrix, so that tolerances hold at a wide mix of variances."""
    sd = np.sqrt(np.maximum(np.diag(cov), 0))
    # Without a floor, the rounding in a row of zero variance would pass for correlation.
    scales = np.maximum(sd, 1e-3 * sd.max() or 1.0)
    return scales, cov / np.outer(scales, scales)


def checked_covariance(name: str, value: object, size: int, size_is: str) -> Floats:
    """A symmetric positive semi-definite matrix of the given size. Singular is allowed."""
    cov = checks.floats(name, value, -(checks.LARGEST**2), checks.LARGEST**2)
    if cov.shape != (size, size):
        raise ValueError(
            f"{name} has the wrong size: its shape is {cov.shape}, "
            f"and it must be ({size}, {size}) to match {size_is}."
        )
    correlation = _split(cov)[1]
    asymmetry = np.abs(correlation - correlation.T)
    if asymmetry.max() > _SLACK:
        i, j = np.unravel_index(asymmetry.argmax(), cov.shape)
        raise ValueError(
            f"{name} must be symmetric, but entry [{i}, {j}] is {cov[i, j]:.10g} "
            f"and entry [{j}, {i}] is {cov[j, i]:.10g}."
        )
    try:
        np.linalg.cholesky(correlation + _SLACK * np.eye(size))
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{name} must be positive semi-definite, but it is indefinite: "
            f"its smallest eigenvalue is {np.linalg.eigvalsh(cov)[0]:.3g}."
        ) from None
    return (cov + cov.T) / 2


def square_root(cov: Floats) -> Floats:
    """A with A Aᵀ = cov. It is built on the symmetric root, which no eigenvector's sign alters."""
    scales, correlation = _split(cov)
    with one_blas_thread():
        values, vectors = np.linalg.eigh(correlation)
        kept = values > 1e-13 * values[-1]
        root = (vectors[:, kept] * np.sqrt(values[kept])) @ vectors[:, kept].T
    return np.ascontiguousarray((scales * (np.diag(cov) > 0))[:, None] * root)


@compiled
def correlate(root: Floats, z: Floats) -> Floats:
    """root @ z[e] for each row e. BLAS would round differently as the number of rows changes."""
    result = np.zeros((len(z), len(root)))
    for e in range(len(z)):
        for i in range(len(root)):
            result[e, i] = dot(root[i], z[e])
    return result


@inlined
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
