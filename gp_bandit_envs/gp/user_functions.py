"""Calling a user's objective or prior mean, so that a failure names its point."""

import contextlib
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats


def evaluate(name: str, function: Callable[[Floats], ArrayLike], points: Floats) -> Floats:
    """n values for an (n, dim) array: in one call where that works, else one row at a time."""
    if len(points) > 1:
        with contextlib.suppress(Exception):
            values = checks.floats(name, function(points.copy()))
            if values.shape in ((len(points),), (len(points), 1)):
                return values.ravel()
    return np.array([_evaluate_one(name, function, point) for point in points])


def _evaluate_one(name: str, function: Callable[[Floats], ArrayLike], point: Floats) -> float:
    try:
        value = function(point[None].copy())
    except Exception as error:
        raise ValueError(
            f"{name} raised {type(error).__name__} at the point {point.tolist()}: {error} "
            f"(It is called with an array of shape (n, {len(point)}).)"
        ) from error
    try:
        return float(checks.floats(name, value).item())
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} returned {checks.brief(value)} at the point {point.tolist()}: it must return "
            f"one finite number per point, at most {checks.LARGEST:g} in size."
        ) from None
