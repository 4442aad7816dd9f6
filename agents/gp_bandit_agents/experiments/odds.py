"""Each alternative's probability of being best, and what choosing it loses on average."""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betainccinv, betaincinv, log_ndtr, ndtri, stdtr, stdtrit

from gp_bandit_agents.experiments.posterior import Posterior
from gp_bandit_envs.arrays import Floats, Index, Ints
from gp_bandit_envs.numerics.covariance import square_root

_TAIL = 1e-12  # the share of a posterior that is left out at each end
_HEAVY_TAIL = 1e-7  # the same of Student's t, which reaches too far otherwise
_REACH = float(-ndtri(_TAIL))
_DRAWS_AT_ONCE = 2000


def odds(posterior: Posterior, order: Ints) -> tuple[Floats, Floats]:
    """P(i is best) and E[best value − value of i]. Any random draws go by this `order`."""
    top = posterior.mean.max()
    behind, sd = posterior.mean - top, posterior.sd
    freedom = posterior.freedom
    if posterior.cov is not None:
        least = None if freedom is None else float(freedom.min())
        chances, rise = _by_simulation(behind, posterior.cov, least, order)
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
        chances, rise = _normal(behind, sd) if freedom is None else _student(behind, sd, freedom)
    return chances, (rise if chances.max() < 1 - 1e-9 and rise > 0 else 0.0) - behind + 0.0


def _normal(behind: Floats, sd: Floats) -> tuple[Floats, float]:
    return _by_quadrature(
        lambda rows, x: log_ndtr((x - behind[rows, None]) / sd[rows, None]),
        behind - _REACH * sd,
        behind + _REACH * sd,
    )


def _student(behind: Floats, sd: Floats, freedom: Floats) -> tuple[Floats, float]:
    def log_cdf(rows: Index, x: Floats) -> Floats:
        z = (x - behind[rows, None]) / sd[rows, None]
        return np.asarray(np.log(stdtr(freedom[rows, None], z).clip(1e-300)))

    reach = -stdtrit(freedom, _HEAVY_TAIL) * sd
    focus = float((behind - 2 * sd).max()), 4 * float(sd.min())
    return _by_quadrature(log_cdf, behind - reach, behind + reach, focus)


def _by_quadrature(
    log_cdf: Callable[[Index, Floats], Floats],
    lows: Floats,
    highs: Floats,
    focus: tuple[float, float] | None = None,
) -> tuple[Floats, float]:
    """The chances and the mean of the best value, whose CDF G is the product of all CDFs.

    Each step of G is shared out as the steps of log G are. Unlike the densities that agents
    integrate, that holds for millions of trials and for any mix of widths. `focus` is where the
    nodes are densest, and over what width.
    """
    low, chances = lows.max(), np.zeros(len(lows))
    rows = np.flatnonzero(highs >= low)
    # Every contender reaches down to `low`, so the narrow ones are all near it.
    centre, unit = focus or (low, (highs - lows)[rows].min())
    first, last = np.arcsinh((np.array([min(low, centre), highs.max()]) - centre) / unit)
    nodes = np.clip(400_000 // len(rows), 120, 4000 if focus is None else 1500)
    step = (last - first) / (nodes - 1)
    u = step * (np.arange(nodes + bool(first)) + np.floor(first / step))  # 0 is among them
    logs = log_cdf(rows, centre + unit * np.sinh(u))
    total = logs.sum(axis=0)
    steps = np.diff(total)
    weights = np.divide(np.diff(np.exp(total)), steps, out=np.zeros(len(steps)), where=steps > 0)
    chances[rows] = (np.diff(logs) @ weights).clip(0)
    beyond = -np.expm1(total) - np.heaviside(-u, 0.5)  # 1 − G above the centre, and −G below
    return chances / chances.sum(), float(centre + step * unit * beyond @ np.cosh(u))


def _by_simulation(
    behind: Floats, cov: Floats, freedom: float | None, order: Ints
) -> tuple[Floats, float]:
    leader = order[behind[order].argmax()]
    # Differences from the leader, in which a wide uncertainty that all share has cancelled.
    cov = cov - cov[leader] - cov[leader, :, None] + cov[leader, leader]
    sd = np.sqrt(np.diag(cov).clip(0))
    reach = _REACH if freedom is None else -stdtrit(freedom, _HEAVY_TAIL)
    rows = order[(behind + reach * sd >= 0)[order]]
    unit = float(sd[rows].max()) or 1.0
    root = square_root(cov[np.ix_(rows, rows)] / unit**2).astype(np.float32)
    means, rng = (behind[rows] / unit).astype(np.float32), np.random.default_rng(0)
    rounds = int(np.clip(20_000 // len(rows), 20, 200))
    chances, rise = np.zeros(len(behind)), 0.0
    for _ in range(rounds):
        moves = rng.standard_normal((_DRAWS_AT_ONCE, len(rows)), np.float32) @ root.T
        if freedom is not None:
            moves *= np.sqrt(freedom / rng.chisquare(freedom, (_DRAWS_AT_ONCE, 1)))
        for values in (means + moves, means - moves):
            best = values.max(axis=1, keepdims=True)
            wins = values >= best - 1e-6  # alternatives that are one and the same share a win
            chances[rows] += (wins / wins.sum(axis=1, keepdims=True, dtype=np.float32)).sum(axis=0)
            rise += unit * float(best.mean(dtype=np.float64)) / (2 * rounds)
    return chances / chances.sum(), rise
