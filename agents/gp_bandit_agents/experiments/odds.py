"""Each alternative's probability of being best, and what choosing it loses on average."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import betainc, betainccinv, betaincinv, log_ndtr, ndtri

from gp_bandit_agents.experiments.posterior import Posterior
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.numerics.covariance import square_root

_TAIL = 1e-12  # the share of a posterior that is left out at each end
_REACH = float(-ndtri(_TAIL))
_DRAWS_AT_ONCE = 2000


def odds(posterior: Posterior, order: Ints) -> tuple[Floats, Floats]:
    """P(i is best) and E[best value − value of i]. Any random draws go by this `order`."""
    top = posterior.mean.max()
    behind, sd = posterior.mean - top, posterior.sd
    if posterior.cov is not None:
        chances, rise = _by_simulation(behind, posterior.cov, order)
    elif posterior.beta is not None:
        a, b = posterior.beta.a, posterior.beta.b
        chances, rise = _by_quadrature(
            lambda rows, x: np.log(betainc(a[rows], b[rows], (x + top).clip(0, 1)).clip(1e-300)),
            betaincinv(a, b, _TAIL)[:, 0] - top,
            betainccinv(a, b, _TAIL)[:, 0] - top,
        )
    elif not sd.any():
        chances, rise = (behind == 0) / (behind == 0).sum(), 0.0
    else:
        # A known value gets just enough width for the nodes to see it.
        sd = np.maximum(sd, np.maximum(1e-6 * sd[sd > 0].min(), -1e-12 * behind))
        chances, rise = _by_quadrature(
            lambda rows, x: log_ndtr((x - behind[rows, None]) / sd[rows, None]),
            behind - _REACH * sd,
            behind + _REACH * sd,
        )
    return chances, (rise if chances.max() < 1 - 1e-9 and rise > 0 else 0.0) - behind + 0.0


def _by_quadrature(
    log_cdf: Callable[[Any, Floats], Floats], lows: Floats, highs: Floats
) -> tuple[Floats, float]:
    """The chances and the mean of the best value, whose CDF G is the product of all CDFs.

    Each step of G is shared out as the steps of log G are. Unlike the densities that agents
    integrate, that holds for millions of trials and for any mix of widths.
    """
    low, chances = lows.max(), np.zeros(len(lows))
    rows = np.flatnonzero(highs >= low)
    # Every contender reaches down to `low`, so the narrow ones are all near it.
    unit = (highs - lows)[rows].min()
    u = np.linspace(
        0, np.arcsinh((highs.max() - low) / unit), np.clip(400_000 // len(rows), 120, 4000)
    )
    logs = log_cdf(rows, low + unit * np.sinh(u))
    total = logs.sum(axis=0)
    steps = np.diff(total)
    weights = np.divide(np.diff(np.exp(total)), steps, out=np.zeros(len(steps)), where=steps > 0)
    chances[rows] = (np.diff(logs) @ weights).clip(0)
    return chances / chances.sum(), float(
        low + np.trapezoid(-np.expm1(total) * unit * np.cosh(u), u)
    )


def _by_simulation(behind: Floats, cov: Floats, order: Ints) -> tuple[Floats, float]:
    leader = order[behind[order].argmax()]
    # Differences from the leader, in which a wide uncertainty that all share has cancelled.
    cov = cov - cov[leader] - cov[leader, :, None] + cov[leader, leader]
    sd = np.sqrt(np.diag(cov).clip(0))
    rows = order[(behind + _REACH * sd >= 0)[order]]
    unit = float(sd[rows].max()) or 1.0
    root = square_root(cov[np.ix_(rows, rows)] / unit**2).astype(np.float32)
    means, rng = (behind[rows] / unit).astype(np.float32), np.random.default_rng(0)
    rounds = int(np.clip(20_000 // len(rows), 20, 200))
    chances, rise = np.zeros(len(behind)), 0.0
    for _ in range(rounds):
        moves = rng.standard_normal((_DRAWS_AT_ONCE, len(rows)), np.float32) @ root.T
        for values in (means + moves, means - moves):
            best = values.max(axis=1, keepdims=True)
            wins = values >= best - 1e-6  # alternatives that are one and the same share a win
            chances[rows] += (wins / wins.sum(axis=1, keepdims=True, dtype=np.float32)).sum(axis=0)
            rise += unit * float(best.mean(dtype=np.float64)) / (2 * rounds)
    return chances / chances.sum(), rise
