"""Which of some independent arms is best, and what knowing that would say of each.

With f and F an arm's density and CDF, arm j is best with the chance ∫ f_j Π F / F_j.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaln, ndtr

from gp_bandit_envs.arrays import Array, Floats
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.quadrature import legendre


class Densities(NamedTuple):
    """Arms at the nodes of a quadrature. Each broadcasts to (episodes, arms, nodes)."""

    offset: Floats  # the node minus the arm's mean
    mass: Floats  # the density, times the node's weight
    cdf: Floats
    below: Floats  # E[(θ − μ) 1(θ < node)]


def _law(at: Densities) -> tuple[Floats, Floats]:
    """P(j is best), as (episodes, j), and E[(θ_a − μ_a) 1(j is best)], as (episodes, a, j)."""
    return _integrate(*(np.array(np.broadcast_to(x, at.cdf.shape), order="C") for x in at))


@compiled
def _integrate(offset: Floats, mass: Floats, cdf: Floats, below: Floats) -> tuple[Floats, Floats]:
    count, n_arms, n_nodes = cdf.shape
    chances, shifts = np.zeros((count, n_arms)), np.zeros((count, n_arms, n_arms))
    leads = np.empty(n_arms)
    for e in range(count):
        for node in range(n_nodes):
            product = 1.0
            for j in range(n_arms):
                product *= cdf[e, j, node]
            if not product > 1e-200:
                continue
            for j in range(n_arms):
                leads[j] = product / cdf[e, j, node] * mass[e, j, node]
                chances[e, j] += leads[j]
            for a in range(n_arms):
                shift, own = below[e, a, node] / cdf[e, a, node], shifts[e, a, a]
                for j in range(n_arms):
                    shifts[e, a, j] += leads[j] * shift
                shifts[e, a, a] = own + leads[a] * offset[e, a, node]
        # A row adds up to 0. That keeps the digits of an arm which is almost surely the best.
        for a in range(n_arms):
            if chances[e, a] > 0.6:
                shifts[e, a, a] = 0.0
                for j in range(n_arms):
                    shifts[e, a, a] -= shifts[e, a, j] if j != a else 0.0
    return chances, shifts


def normal_law(mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """From (arms, episodes). The nodes crowd where narrow arms are, as in `expected.py`."""
    n_nodes, widest = math.ceil(40 * (1 + 0.45 * math.log(len(mean)))), sd.max(axis=0)
    mean, sd = mean.T[..., None], np.maximum(sd, 1e-4 * widest).T[..., None]
    low, high = (np.max(mean + sign * 7 * sd, axis=1, keepdims=True) for sign in (-1, 1))
    unit = 7 * np.where(mean + 7 * sd >= low, sd, math.inf).min(axis=1, keepdims=True)
    step = np.arcsinh((high - low) / unit) / n_nodes
    u = step * np.arange(n_nodes)
    offset = low + unit * np.sinh(u) - mean
    z = offset / sd
    density = np.exp(-z * z / 2) / (sd * math.sqrt(math.tau))
    mass = density * (step * unit * np.cosh(u))
    return _law(Densities(offset, mass, ndtr(z), -sd * sd * density))


def beta_law(a: Floats, b: Floats, most_pulls: int) -> tuple[Floats, Floats]:
    """The nodes are fixed, and must resolve the narrowest state that those pulls can give."""
    x, weights = legendre(math.ceil(5 * math.sqrt(len(a) + most_pulls)) + 10)
    # These functions are slow, and a batch holds few distinct states.
    states, index = np.unique((a + 1j * b).T, return_inverse=True)
    a, b, index = states.real[:, None], states.imag[:, None], index.reshape(a.T.shape)
    density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b))
    tables: tuple[Array, ...] = (
        x - a / (a + b),
        density * weights,
        betainc(a, b, x),
        -x * (1 - x) * density / (a + b),
    )
    return _law(Densities(*(table[index] for table in tables)))
