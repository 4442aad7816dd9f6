"""Finite-horizon Gittins indices by backward induction.

The index of an arm with m rounds left is the highest fee per pull that is worth paying for at least
one pull, when the player may stop at any time.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined

# Gregory's end corrections, which lift the trapezoid rule to sixth order.
END_WEIGHTS = (95 / 288, 317 / 240, 23 / 30, 793 / 720, 157 / 160)


@inlined
def _continue(
    mu: float,
    step_sd: float,
    value: Floats,
    size: int,
    edge: float,
    spacing: float,
    rounds: float,
    discount: float,
) -> tuple[float, float]:
    """μ + discount × E V(μ + step_sd Z), and its slope.

    V is 0 below `edge`, then `size` values on a grid, end corrections included, then rounds × μ.
    """
    first = math.ceil((mu - 6.5 * step_sd - edge) / spacing) if mu - 6.5 * step_sd > edge else 0
    last = math.floor(((mu if mu > edge else edge) + 6.5 * step_sd - edge) / spacing)
    z, dz = (edge + first * spacing - mu) / step_sd, spacing / step_sd
    # Normal densities on an even grid follow from two multiplications each.
    density = discount * dz * math.exp(-z * z / 2) / math.sqrt(math.tau)
    ratio, decay = math.exp(-z * dz - dz * dz / 2), math.exp(-dz * dz)
    total, slope = mu, 0.0
    for j in range(first, last + 1):
        term = density * (value[j] if j < size else rounds * (edge + j * spacing))
        total += term
        slope += term * z
        density, ratio, z = density * ratio, ratio * decay, z + dz
    return total, 1 + slope / step_sd


@compiled_in_place
def _induct(
    precision: float, discount: float, fineness: float, stages: Floats, values: Floats
) -> None:
    """Write each stage's edge, spacing and size, and its V into the rows of `values` in turn."""
    rounds_left, corrected = len(stages), values[-1]
    last_precision = precision + rounds_left - 1
    edge, spacing, size = 0.0, 0.35 / (last_precision + 0.5) / fineness, len(END_WEIGHTS)
    later = 0.0  # the rounds after this one, discounted from the next
    for k in range(rounds_left):
        value, n = values[k % (len(values) - 1)], precision + (rounds_left - 1 - k)
        step_sd = 1 / math.sqrt(n * (n + 1))
        before = (step_sd, corrected, size, edge, spacing, later, discount)
        if k:
            for _ in range(100):
                height, slope = _continue(edge, *before)
                edge -= height / slope
                if abs(height / slope) < 1e-7 * step_sd:
                    break
            # Four sds of all that can still be learned above 0, stopping is no longer an option.
            reach, spacing = 4 * math.sqrt(1 / n - 1 / last_precision), 0.45 * step_sd / fineness
            size = math.ceil((reach - edge) / spacing) if k < rounds_left - 1 else 0
        if size > len(value):
            raise IndexError("A stage is wider than its room.")
        for j in range(size):
            value[j] = _continue(edge + j * spacing, *before)[0] if k else j * spacing
        for j in range(size):
            corrected[j] = value[j] * (END_WEIGHTS[j] if j < len(END_WEIGHTS) else 1.0)
        stages[k, 0], stages[k, 1], stages[k, 2] = edge, spacing, size
        later = 1 + discount * later


def _inducted(
    rounds_left: int, precision: float, discount: float, fineness: float, kept: int
) -> tuple[Floats, Floats]:
    # A grid spans under 4√k sds of a step above 0, and under 2√k below.
    room = math.ceil(6 * math.sqrt(rounds_left) * fineness / 0.45) + len(END_WEIGHTS)
    stages, values = np.empty((rounds_left, 3)), np.empty((kept + 1, room))
    _induct(precision, discount, fineness, stages, values)
    return stages, values


def gaussian_stages(
    rounds_left: int, precision: float, discount: float, fineness: float
) -> list[tuple[float, float, Floats]]:
    """For k = 1, 2, ... rounds left, at unit noise: V_k's edge, a spacing, and V_k at that spacing.

    V_k(μ) = max(0, μ + γ E V_{k−1}(μ')) is the value of k rounds at a fee of 0, which is 0 up to
    its edge. The last stage, whose posterior has the variance 1/precision, has only an edge.
    """
    stages, values = _inducted(rounds_left, precision, discount, fineness, rounds_left)
    return [(edge, gap, values[k, : int(size)]) for k, (edge, gap, size) in enumerate(stages)]


def gaussian_bonus(rounds_left: int, precision: float, discount: float) -> float:
    """The index minus the mean, which is how far the edge lies below 0."""
    return 0.0 - float(_inducted(rounds_left, precision, discount, 1.0, 1)[0][-1, 0])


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
