"""Which of some independent arms is best, and what knowing that would say of each.

With f and F an arm's density and CDF, arm j is best with the chance ∫ f_j Π F / F_j.
"""

import functools
import math

import numpy as np
from scipy.special import betainc, betaln

from gp_bandit_envs.arrays import Array, Floats, Ints
from gp_bandit_envs.numerics.jit import compiled, inlined_summing
from gp_bandit_envs.numerics.normal import gaussian, normal_cdf
from gp_bandit_envs.numerics.quadrature import legendre

# What a table has of an arm at each node: the node minus the arm's mean, the density times the
# node's weight, the CDF, and E[(θ − μ) 1(θ < node)]. The second and the last are over the CDF.
_OFFSET, _MASS, _CDF, _BELOW = range(4)


@inlined_summing
def _integrate(tables: Floats, arms: Ints, leads: Floats, chances: Floats, shifts: Floats) -> None:
    """One episode's P(j is best), and E[(θ_a − μ_a) 1(j is best)] as (a, j). `leads` is room."""
    n_arms, n_nodes = len(arms), tables.shape[2]
    product = leads[n_arms]
    for node in range(n_nodes):
        product[node] = 1.0
    for j in range(n_arms):
        cdf = tables[arms[j], _CDF]
        for node in range(n_nodes):
            product[node] = product[node] * cdf[node] if product[node] > 1e-200 else 0.0
    for j in range(n_arms):
        mass, lead, chance = tables[arms[j], _MASS], leads[j], 0.0
        for node in range(n_nodes):
            lead[node] = product[node] * mass[node]
            chance += lead[node]
        chances[j] = chance
    for a in range(n_arms):
        others = 0.0
        for j in range(n_arms):
            shift, lead, total = tables[arms[a], _OFFSET if j == a else _BELOW], leads[j], 0.0
            for node in range(n_nodes):
                total += lead[node] * shift[node]
            shifts[a, j] = total
            others += total if j != a else 0.0
        # A row adds up to 0. That keeps the digits of an arm which is almost surely the best.
        shifts[a, a] = -others if chances[a] > 0.6 else shifts[a, a]


def normal_law(mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    """From (arms, episodes). The nodes crowd where narrow arms are, as in `expected.py`."""
    n_nodes, sd = math.ceil(40 * (1 + 0.45 * math.log(len(mean)))), np.maximum(sd, 1e-4 * sd.max(0))
    low, high = (np.max(mean + sign * 7 * sd, axis=0) for sign in (-1, 1))
    unit = 7 * np.where(mean + 7 * sd >= low, sd, math.inf).min(axis=0)
    step = np.arcsinh((high - low) / unit) / n_nodes
    return _normal_law(low - mean, sd, unit, step, n_nodes)


@compiled
def _normal_law(
    starts: Floats, sd: Floats, unit: Floats, step: Floats, n_nodes: int
) -> tuple[Floats, Floats]:
    """Node i lies unit × sinh(i × step) above the first, which lies `starts` above each mean."""
    n_arms, count = sd.shape
    chances, shifts = np.empty((count, n_arms)), np.empty((count, n_arms, n_arms))
    tables, leads = np.empty((n_arms, 4, n_nodes)), np.empty((n_arms + 1, n_nodes))
    arms, nodes, weights = np.arange(n_arms), np.empty(n_nodes), np.empty(n_nodes)
    for e in range(count):
        up, down, growth, decay = unit[e] / 2, unit[e] / 2, math.exp(step[e]), math.exp(-step[e])
        for i in range(n_nodes):
            nodes[i], weights[i] = up - down, (up + down) * step[e]
            up, down = up * growth, down * decay
        for arm in range(n_arms):
            start, own, per_sd, table = starts[arm, e], sd[arm, e], 1 / sd[arm, e], tables[arm]
            offset, mass, cdf, below = table[_OFFSET], table[_MASS], table[_CDF], table[_BELOW]
            for i in range(n_nodes):
                z = min((start + nodes[i]) * per_sd, 30.0)
                cdf[i], below[i] = normal_cdf(z), gaussian(z) if z < 30 else 0.0
            for i in range(n_nodes):
                ratio = below[i] / (cdf[i] * math.sqrt(math.tau))
                offset[i] = start + nodes[i]
                mass[i], below[i] = ratio * per_sd * weights[i], -own * ratio
        _integrate(tables, arms, leads, chances[e], shifts[e])
    return chances, shifts


def beta_law(a: Floats, b: Floats, most_pulls: int) -> tuple[Floats, Floats]:
    """The nodes are fixed, and must resolve the narrowest state that those pulls can give."""
    n_nodes = math.ceil(5 * math.sqrt(len(a) + most_pulls)) + 10
    has_fractions = (a != a.round()).any() or (b != b.round()).any()
    if has_fractions:  # as under forgetting, where no state comes again
        states, index = np.unique((a + 1j * b).T, return_inverse=True)
        tables = _beta_tables(states[:, None], n_nodes)
    else:  # one integer for each sorts far faster
        wide = int(b.max()) + 1
        keys, index = np.unique((a * wide + b).T.astype(np.int64), return_inverse=True)
        tables = np.array(
            [_remembered_table(complex(*divmod(x, wide)), n_nodes) for x in keys.tolist()]
        )
    return _tabled_law(tables, np.ascontiguousarray(index.reshape(a.T.shape)))


def _beta_tables(states: Array | complex, n_nodes: int) -> Floats:
    """For each state a + ib. These functions are slow."""
    a, b, (x, weights) = states.real, states.imag, legendre(n_nodes)
    cdf = betainc(a, b, x)
    density = np.exp((a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - betaln(a, b))
    ratio = density / np.maximum(cdf, 1e-200)
    return np.stack([x - a / (a + b), ratio * weights, cdf, -x * (1 - x) * ratio / (a + b)], -2)


_remembered_table = functools.lru_cache(maxsize=8192)(_beta_tables)


@compiled
def _tabled_law(tables: Floats, index: Ints) -> tuple[Floats, Floats]:
    count, n_arms = index.shape
    chances, shifts = np.empty((count, n_arms)), np.empty((count, n_arms, n_arms))
    leads = np.empty((n_arms + 1, tables.shape[2]))
    for e in range(count):
        _integrate(tables, index[e], leads, chances[e], shifts[e])
    return chances, shifts
