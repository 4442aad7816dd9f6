"""The normal loss function f(−z) = E max(Z − z, 0) = φ(z) − zΦ(−z), for z ≥ 0.

Knowledge gradient and expected improvement are both a scale times this. The textbook form cancels
in the tail, so it is written as exp(−z²/2) u² P(2u − 1) with u = 4/(4 + z), which holds to 1e-12
relative for every z and has no branch or library call to stop vectorisation.
"""

import math

import numpy as np
from scipy.special import ndtr

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.jit import (
    compiled,
    compiled_in_place,
    inlined,
    inlined_fused,
    use_widest_vectors,
)
from gp_bandit_envs.numerics.lanes import gap, row_length, top_two

# P, highest power first: mpmath.chebyfit of the exact quotient on [−1, 1], with 20 terms.
_P = (
    -7.206307532716289e-09, -3.786488533567444e-08, 9.989223625459584e-08, 3.103940967259613e-07,
    -7.693294527405333e-07, -1.3942930371415504e-06, 4.640731624413436e-06, 5.289054501756409e-06,
    -2.582546432244455e-05, -2.543005019064644e-05, 0.00014324275440727672, 0.00020498561864250718,
    -0.0007487372279338843, -0.002235846752231227, 0.0015226862363502036, 0.021230238571501338,
    0.06172960821230545, 0.10756111101063932, 0.12437925533926504, 0.08519886077420756,
)  # fmt: skip
# Φ(−z) = exp(−z²/2) u Q(2u − 1), with Q fitted likewise on [−0.4, 1], which reaches z = 9.
_Q = (
    -1.4467642988116563e-06, -1.1168056636094712e-05, 6.177864223726426e-05,
    3.58912482966459e-05, -0.0004098296836153478, -0.0008699279972228511,
    0.0018853452213807153, 0.015099113580114839, 0.04663044875579002,
    0.09678435170660056, 0.15197416073804315, 0.18882128259503986,
)  # fmt: skip
_TWO_TO_THE = tuple(math.log(2) ** power / math.factorial(power) for power in range(11, -1, -1))
# Beyond this the loss is below 1e-300, where subnormal arithmetic would be slow.
_UNDERFLOW = 37.0


def density(z: Floats) -> Floats:
    return np.exp(-(z**2) / 2) / math.sqrt(math.tau)


def textbook_loss(z: Floats) -> Floats:
    """For constants that are made at import, where nothing may compile."""
    return np.asarray(density(z) - z * ndtr(-z))


@inlined_fused
def polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Coefficients come highest power first, and their number is a multiple of four."""
    # Four chains of Horner's rule in x⁴, which the processor runs side by side.
    a, b, c, d = coefficients[0], coefficients[1], coefficients[2], coefficients[3]
    square = x * x
    fourth = square * square
    for i in range(4, len(coefficients), 4):
        a = a * fourth + coefficients[i]
        b = b * fourth + coefficients[i + 1]
        c = c * fourth + coefficients[i + 2]
        d = d * fourth + coefficients[i + 3]
    return (a * x + b) * square + (c * x + d)


@inlined
def _tail_factor(z: float) -> float:
    u = 4 / (4 + z)
    return u * u * polynomial(_P, 2 * u - 1)


@inlined
def gaussian(z: float) -> float:
    """exp(−z²/2), as a whole power of 2, which is written into a float's exponent, and the rest."""
    power = z * z * (-0.5 / math.log(2))
    power = power if power > -1000 else -1000.0
    whole = np.rint(power)
    # The sum holds the exponent in its low bits. Few processors convert whole vectors to integers.
    scale = np.int64(np.float64(whole + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)
    return float(scale * polynomial(_TWO_TO_THE, power - whole))


@inlined
def normal_cdf(z: float) -> float:
    """Φ(z) to about 1e-10, for |z| below 37."""
    u = 4 / (4 + abs(z))
    tail = gaussian(z) * u * polynomial(_Q, 2 * u - 1)
    return tail if z < 0 else 1 - tail


@inlined
def loss(z: float) -> float:
    """f(−z) for z ≥ 0. It is 0 where that underflows, and for NaN, which is 0/0 at a known arm."""
    capped = z if z < _UNDERFLOW else 0.0
    return gaussian(capped) * _tail_factor(capped) if z < _UNDERFLOW else 0.0


@inlined
def log_scaled_loss(scale: float, behind: float) -> float:
    """log(scale × f(−behind/scale)) for behind ≥ 0, without underflow; −inf at a scale of 0."""
    if not scale > 0:
        return -math.inf
    z = behind / scale
    return math.log(scale * _tail_factor(z)) - z * z / 2


@inlined
def log_improvement(lead: float, sd: float) -> float:
    """log E max(N(lead, sd²), 0)."""
    if lead > 0:
        return math.log(lead + sd * loss(lead / sd))
    return log_scaled_loss(sd, -lead)


@compiled
def improvements(leads: Floats, sds: Floats) -> Floats:
    """E max(N(lead, sd²), 0), which underflows to 0."""
    values = np.empty(len(leads))
    for i in range(len(leads)):
        values[i] = max(leads[i], 0.0) + sds[i] * loss(abs(leads[i]) / sds[i])
    return values


@compiled
def log_improvements(leads: Floats, sds: Floats) -> Floats:
    values = np.empty(len(leads))
    for i in range(len(leads)):
        values[i] = log_improvement(leads[i], sds[i])
    return values


@compiled_in_place
def _write_rises(mean: Floats, first: Floats, second: Floats, steps: Floats, nu: Floats) -> None:
    use_widest_vectors()
    for start in range(0, len(mean), len(first)):
        for i in range(row_length(start, len(first), len(mean))):
            at = np.uint64(start + i)
            nu[at] = gap(mean[at], first[i], second[i]) / steps[at]
    for i in range(len(nu)):  # a loop of its own, which has fewer numbers to hold
        nu[i] = steps[i] * loss(nu[i])


def expected_rise(mean: Floats, steps: Floats) -> Floats:
    """ν = σ̃ f(−gap/σ̃) (Frazier, Powell and Dayanik 2008)."""
    nu = np.empty(mean.shape)
    _write_rises(mean.ravel(), *top_two(mean), steps.ravel(), nu.ravel())
    return nu
