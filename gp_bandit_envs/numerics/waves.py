"""A cosine with no branch or library call, so that a loop over many of them is vectorised."""

import math

import numpy as np

from gp_bandit_envs.numerics.jit import inlined
from gp_bandit_envs.numerics.normal import polynomial

_COSINE = tuple((-(math.tau**2)) ** k / math.factorial(2 * k) for k in range(15, -1, -1))


@inlined
def cosine(turns: float) -> float:
    """cos(2π turns)"""
    rest = turns - np.rint(turns)
    return polynomial(_COSINE, rest * rest)
