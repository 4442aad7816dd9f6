"""The finite-horizon Gittins index of an arm: tables of it for an agent, and the exact function."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.numerics.gittins import bernoulli_index, gaussian_bonus

RowOf = Callable[[int, float], Floats]
EXACT_ROUNDS = 1000
SLOWEST_DISCOUNT = 0.995  # at which the rounds beyond the tables weigh under 1%
# The tables hold bonus / σ̃, which is smooth in these logarithms and levels off at both ends.
_ROUNDS = np.unique(np.rint([*range(1, 10), *np.geomspace(10, EXACT_ROUNDS, 15)])).astype(int)
_LOG_PRECISIONS = np.linspace(math.log(1e-5), math.log(1e6), 37)
_FINE_LOG_PRECISIONS = np.linspace(_LOG_PRECISIONS[0], _LOG_PRECISIONS[-1], 721)
_COUNTS = np.unique(np.rint([*range(1, 12), *np.geomspace(12, 10_000, 26)]))


class Rounds(NamedTuple):
    """Those `left`, with this one, and all of them. Up to 1,000, each episode may have its own."""

    left: int | Ints
    horizon: int | Ints


def _step_sd(sd: Floats, precision: Floats) -> Floats:
    """σ̃, for a posterior that is worth `precision` pulls."""
    return sd / np.sqrt(1 + precision)


def _approximate_bonus(rounds_left: int, sd: Floats, precision: Floats) -> Floats:
    """Lattimore's (2016) approximation, with the constant ¼ that his libbandit uses."""
    share = rounds_left / np.maximum(precision, 1e-100)
    by_rounds = rounds_left / math.log(rounds_left) ** 1.5
    beta = np.minimum(by_rounds, share / np.sqrt(np.log(np.maximum(share, math.e)))) / 4
    return np.asarray(sd * np.sqrt(2 * np.log(np.maximum(beta, 1))))


def require_discount(discount: float, rounds: int) -> None:
    if rounds > EXACT_ROUNDS and SLOWEST_DISCOUNT < discount < 1:
        raise ValueError(
            f"discount={discount} is not allowed beyond {EXACT_ROUNDS:,} rounds, where "
            f"the tables end: choose 1, or at most {SLOWEST_DISCOUNT}."
        )


def gittins_index(
    rounds_left: int, sd: ArrayLike, noise_sd: ArrayLike = 1.0, *, discount: float = 1.0
) -> float | Floats:
    """The bonus over the posterior mean of a Gaussian arm, with this round among `rounds_left`.

    It is exact up to 1,000 rounds, and Lattimore's (2016) approximation beyond. With `discount` γ
    a reward k rounds ahead counts γ^k, and rounds beyond 1,000 do not count. Returns a float, or an
    array for an array of `sd`.
    """
    rounds_left = checks.integer("rounds_left", rounds_left, 1)
    require_discount(discount := checks.number("discount", discount, 0, 1), rounds_left)
    sds, noise = np.broadcast_arrays(
        checks.floats("sd", sd, 0), checks.floats("noise_sd", noise_sd, 0)
    )
    precision = (noise / np.maximum(sds, 1e-100)) ** 2
    if rounds_left > EXACT_ROUNDS and discount == 1:
        bonus = _approximate_bonus(rounds_left, sds, precision)
    else:
        ratio = np.vectorize(_gaussian_ratio, otypes=[float])(
            min(rounds_left, EXACT_ROUNDS), precision.clip(1e-7, 1e9), discount
        )
        bonus = ratio * _step_sd(sds, precision)
    return bonus if bonus.ndim else float(bonus)


def _gaussian_ratio(rounds_left: int, precision: float, discount: float) -> float:
    bonus = gaussian_bonus(int(rounds_left), precision, discount)
    return bonus * math.sqrt(precision * (precision + 1))


@functools.cache
def _gaussian_row(row: int, discount: float) -> Floats:
    from scipy.interpolate import CubicSpline

    ratios = [_gaussian_ratio(_ROUNDS[row], math.exp(x), discount) for x in _LOG_PRECISIONS]
    return np.asarray(CubicSpline(_LOG_PRECISIONS, ratios)(_FINE_LOG_PRECISIONS))


@functools.cache
def _bernoulli_row(row: int, discount: float) -> Floats:
    a, b = np.meshgrid(_COUNTS, _COUNTS, indexing="ij")
    mean, step_sd = a / (a + b), np.sqrt(a * b) / ((a + b) * (a + b + 1))
    if row == 0:
        return np.zeros(mean.shape)
    # The index grows with the rounds left, so the row before is a start from below.
    start = mean + step_sd * _bernoulli_row(row - 1, discount)
    index = np.vectorize(bernoulli_index, otypes=[float])(_ROUNDS[row], a, b, start, discount)
    return np.asarray((index - mean) / step_sd)


@functools.cache
def _spline(row_of: RowOf, rows: int, discount: float) -> Callable[[float], ArrayLike]:
    from scipy.interpolate import CubicSpline

    table = np.array([row_of(row, discount) for row in range(rows)])
    return CubicSpline(np.log(_ROUNDS[:rows]), table)


@functools.lru_cache(maxsize=2048)
def _table(row_of: RowOf, rounds_left: int, rows: int, discount: float) -> Floats:
    return np.asarray(_spline(row_of, rows, discount)(math.log(min(rounds_left, EXACT_ROUNDS))))


def _tables(row_of: RowOf, rounds: Rounds, discount: float) -> tuple[Floats, Ints]:
    """The tables that a batch needs, and which is each episode's, or one for them all."""
    rows = np.minimum(np.searchsorted(_ROUNDS, rounds.horizon) + 2, len(_ROUNDS))
    pairs: Ints = np.atleast_1d(np.asarray(rounds.left * 100 + rows, np.int64))
    distinct = sorted({*pairs.tolist()})
    tables = [_table(row_of, x // 100, x % 100, discount) for x in distinct]
    return np.array(tables), np.searchsorted(distinct, pairs)


def normal_bonus(sd: Floats, noise_sd: float | Floats, rounds: Rounds, discount: float) -> Floats:
    precision = (noise_sd / np.maximum(sd, 1e-100)) ** 2
    if np.max(rounds.left) > EXACT_ROUNDS and discount == 1:
        return _approximate_bonus(int(np.max(rounds.left)), sd, precision)
    low, high = _LOG_PRECISIONS[0], _LOG_PRECISIONS[-1]
    shares = (np.log(precision).clip(low, high) - low) / (high - low)
    tables, which = _tables(_gaussian_row, rounds, discount)
    positions = shares * (tables.shape[1] - 1)
    at = np.minimum(positions.astype(int), tables.shape[1] - 2)
    below, above = tables[which, at], tables[which, at + 1]
    ratio: Floats = below + (positions - at) * (above - below)
    return ratio * _step_sd(sd, precision)


def beta_bonus(a: Floats, b: Floats, sd: Floats, rounds: Rounds, discount: float) -> Floats:
    from scipy.ndimage import map_coordinates

    if np.max(rounds.left) > EXACT_ROUNDS and discount == 1:
        return _approximate_bonus(int(rounds.left), sd, a + b)
    tables, which = _tables(_bernoulli_row, rounds, discount)
    down, across = np.interp(np.log([a, b]), np.log(_COUNTS), np.arange(len(_COUNTS)))
    # The tables lie one beneath another, and no position falls between two.
    where = [down + len(_COUNTS) * which, across]
    ratio = map_coordinates(np.vstack([*tables]), where, order=1, mode="nearest")
    return np.asarray(ratio * _step_sd(sd, a + b))
