"""Finite-horizon Gittins indices by backward induction.

The index of an arm with m rounds left is the highest fee per pull that is worth paying for at least
one pull, when the player may stop at any time.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled

# Gregory's end corrections, which lift the trapezoid rule to sixth order.
END_WEIGHTS = (95 / 288, 317 / 240, 23 / 30, 793 / 720, 157 / 160)


@compiled
def _continue(
    mu: float,
    step_sd: float,
    value: Floats,
    edge: float,
    spacing: float,
    rounds: float,
    discount: float,
) -> tuple[float, float]:
    """μ + discount × E V(μ + step_sd Z), and its slope.

    V is 0 below `edge`, then `value` (end corrections included) on a grid, then rounds × μ.
    """
    first = max(0, math.ceil((mu - 6.5 * step_sd - edge) / spacing))
    last = math.floor((max(mu, edge) + 6.5 * step_sd - edge) / spacing)
    z, dz = (edge + first * spacing - mu) / step_sd, spacing / step_sd
    # Normal densities on an even grid follow from two multiplications each.
    density = discount * dz * math.exp(-z * z / 2) / math.sqrt(math.tau)
    ratio, decay = math.exp(-z * dz - dz * dz / 2), math.exp(-dz * dz)
    total, slope = mu, 0.0
    for j in range(first, last + 1):
        term = density * (value[j] if j < len(value) else rounds * (edge + j * spacing))
        total += term
        slope += term * z
        density, ratio, z = density * ratio, ratio * decay, z + dz
    return total, 1 + slope / step_sd


@compiled
def gaussian_stages(
    rounds_left: int, precision: float, discount: float, fineness: float
) -> list[tuple[float, float, Floats]]:
    """For k = 1, 2, ... rounds left, at unit noise: V_k's edge, a spacing, and V_k at that spacing.

    V_k(μ) = max(0, μ + γ E V_{k−1}(μ')) is the value of k rounds at a fee of 0, which is 0 up to
    its edge. The last stage, whose posterior has the variance 1/precision, has only an edge.
    """
    last_precision = precision + rounds_left - 1
    edge, spacing = 0.0, 0.35 / (last_precision + 0.5) / fineness
    value: Floats = np.arange(len(END_WEIGHTS)).astype(np.float64) * spacing
    stages = [(edge, spacing, value.copy())]
    later = 0.0  # the rounds after this one, discounted from the next
    for k in range(2, rounds_left + 1):
        later = 1 + discount * later
        for j in range(len(END_WEIGHTS)):
            value[j] *= END_WEIGHTS[j]
        n = precision + (rounds_left - k)
        step_sd = 1 / math.sqrt(n * (n + 1))
        new_edge = edge
        for _ in range(100):
            height, slope = _continue(new_edge, step_sd, value, edge, spacing, later, discount)
            new_edge -= height / slope
            if abs(height / slope) < 1e-7 * step_sd:
                break
        if k == rounds_left:
            stages.append((new_edge, 0.0, value[:0]))
            break
        # Four sds of all that can still be learned above 0, stopping is no longer an option.
        reach, new_spacing = 4 * math.sqrt(1 / n - 1 / last_precision), 0.45 * step_sd / fineness
        new_value = np.empty(math.ceil((reach - new_edge) / new_spacing))
        for j in range(len(new_value)):
            mu = new_edge + j * new_spacing
            new_value[j] = _continue(mu, step_sd, value, edge, spacing, later, discount)[0]
        value, edge, spacing = new_value, new_edge, new_spacing
        stages.append((edge, spacing, value.copy()))
    return stages


def gaussian_bonus(rounds_left: int, precision: float, discount: float) -> float:
    """The index minus the mean, which is how far the edge lies below 0."""
    return 0.0 - gaussian_stages(rounds_left, precision, discount, 1.0)[-1][0]


@compiled
def bernoulli_index(rounds_left: int, a: float, b: float, fee: float, discount: float) -> float:
    """The index of a Beta(a, b) arm, by Newton's method from a `fee` that is not above it."""
    gain, pulls = np.empty(rounds_left + 1), np.empty(rounds_left + 1)
    for _ in range(100):
        gain[:] = 0.0
        pulls[:] = 0.0
        for done in range(rounds_left - 1, -1, -1):
            share = 1 / (a + b + done)
            for wins in range(done + 1):
                p = (a + wins) * share
                worth = p - fee + gain[wins] + p * (gain[wins + 1] - gain[wins])
                expected = 1 + pulls[wins] + p * (pulls[wins + 1] - pulls[wins])
                goes_on = (worth > 0) | (done == 0)
                weight = goes_on * (discount if done else 1.0)  # as the round before sees it
                gain[wins], pulls[wins] = worth * weight, expected * weight
        step = gain[0] / pulls[0]
        fee += step
        if step < 1e-5:
            break
    return fee
