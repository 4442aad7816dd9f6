"""Gauss–Legendre nodes and weights on [0, 1]."""

import functools

from scipy.special import roots_legendre

from gp_bandit_envs.arrays import Floats


@functools.lru_cache(maxsize=8)
def legendre(count: int) -> tuple[Floats, Floats]:
    nodes, weights = roots_legendre(count)
    return (nodes + 1) / 2, weights / 2
