"""The exact correlated knowledge gradient (Frazier, Powell and Dayanik 2009).

One observation moves the means to μ + bZ. With the kinks c of the upper envelope of those lines,
ν = E max(μ + bZ) − max μ = Σ (rise in slope at c) f(−|c|).

A line can lead for some Z > 0 only if it is steeper than every line with a higher mean, and
likewise for Z < 0. So one sort of the means serves all actions, and each then needs one pass.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.normal import log_scaled_loss


@inlined
def _add_line(hull: Floats, size: int, height: float, slope: float) -> int:
    """Push a lower, steeper line onto rows of (height, slope, the Z from which it leads)."""
    while True:
        crossing = (hull[size - 1, 0] - height) / (slope - hull[size - 1, 1])
        if size == 1 or crossing > hull[size - 1, 2]:
            break
        size -= 1
    hull[size, 0], hull[size, 1], hull[size, 2] = height, slope, crossing
    return size + 1


@inlined
def _log_sum_over_kinks(hull: Floats, size: int, total: float) -> float:
    for i in range(1, size):
        rise = hull[i, 1] - hull[i - 1, 1]
        # Later kinks lie further out, and together cannot change the sum.
        if -(hull[i, 2] ** 2) / 2 + math.log(hull[size - 1, 1] - hull[i - 1, 1]) < total - 36:
            break
        term = log_scaled_loss(rise, hull[i - 1, 0] - hull[i, 0])
        if term > -math.inf:
            total = max(total, term) + math.log1p(math.exp(-abs(total - term)))
    return total


@compiled
def log_knowledge_gradients(mean: Floats, order: Ints, cov: Floats, scale: Floats) -> Floats:
    """log ν for each row x of `cov`, whose slopes are cov[x] × scale[x].

    `order` sorts `mean` from high to low. A scale of 0 marks an action with nothing to teach.
    """
    log_nu = np.full(len(cov), -math.inf)
    heights = mean[order]
    right, left = np.empty((len(mean), 3)), np.empty((len(mean), 3))
    for x in range(len(cov)):
        if scale[x] == 0:
            continue
        highest = lowest = cov[x, order[0]] * scale[x]
        right[0, 0], right[0, 1], left[0, 0], left[0, 1] = heights[0], highest, heights[0], -lowest
        n_right = n_left = 1
        for rank in range(1, len(order)):
            slope = cov[x, order[rank]] * scale[x]
            if slope > highest:
                highest = slope
                n_right = _add_line(right, n_right, heights[rank], slope)
            elif slope < lowest:
                lowest = slope
                n_left = _add_line(left, n_left, heights[rank], -slope)
        log_nu[x] = _log_sum_over_kinks(
            left, n_left, _log_sum_over_kinks(right, n_right, -math.inf)
        )
    return log_nu
