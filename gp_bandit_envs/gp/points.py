"""Sets of points in the unit cube."""

import functools
import numbers
from collections.abc import Sequence

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats

MAX_CANDIDATES = 20_000
# A covariance over all candidates has this many rows and columns.
MAX_JOINT_CANDIDATES = 4_096


def lattice(axes: Sequence[Floats]) -> Floats:
    """Every combination of coordinates, with the last axis changing fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def even_grid(per_axis: int, dim: int) -> Floats:
    """Evenly spaced points, ends included. A single point is the centre."""
    return lattice([np.linspace(0, 1, per_axis) if per_axis > 1 else np.array([0.5])] * dim)


def cell_centres(per_axis: int, dim: int) -> Floats:
    return lattice([(np.arange(per_axis) + 0.5) / per_axis] * dim)


@functools.cache
def sobol(power: int, dim: int) -> Floats:
    """The first 2^power Sobol' points, which include the centre."""
    from scipy.stats import qmc

    return np.asarray(qmc.Sobol(dim, scramble=False).random_base2(power), np.float64)


def integer_root(value: int, degree: int) -> int:
    """⌊value^(1/degree)⌋, which floating point gets wrong at 64^(1/3)."""
    root = round(float(value ** (1 / degree)))
    return root if root**degree <= value else root - 1


def checked_points(name: str, value: object, dim: int) -> Floats:
    points = checks.floats(name, value, 0, 1) + 0.0  # −0.0 becomes 0.0
    if dim == 1 and points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.shape[1] != dim or not len(points):
        raise ValueError(
            f"{name}={checks.brief(value)} is not allowed: "
            f"at dim={dim} it must be an array of shape (n, {dim})."
        )
    return points


def checked_candidates(value: object, dim: int) -> Floats:
    """The candidates for a count per axis, or for an array of points."""
    if isinstance(value, numbers.Number):
        most = integer_root(MAX_CANDIDATES, dim)
        name = "candidates" if dim == 1 else f"candidates (per axis, at dim={dim})"
        return even_grid(checks.integer(name, value, 1, most), dim)
    points = checked_points("candidates", value, dim)
    checks.integer("len(candidates)", len(points), 1, MAX_CANDIDATES)
    return points
