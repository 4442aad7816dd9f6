"""The finite-horizon Gittins index: an agent that reads tables of it, and the exact function."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.index_agent import ArmsPosteriorAgent, Rule
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.gittins import bernoulli_index, gaussian_bonus

RowOf = Callable[[int, float], Floats]
EXACT_ROUNDS = 1000
_SLOWEST_DISCOUNT = 0.995  # at which the rounds beyond the tables weigh under 1%
# The tables hold bonus / σ̃, which is smooth in these logarithms and levels off at both ends.
_ROUNDS = np.unique(np.rint([*range(1, 10), *np.geomspace(10, EXACT_ROUNDS, 15)])).astype(int)
_LOG_PRECISIONS = np.linspace(math.log(1e-5), math.log(1e6), 37)
_FINE_LOG_PRECISIONS = np.linspace(_LOG_PRECISIONS[0], _LOG_PRECISIONS[-1], 721)
_COUNTS = np.unique(np.rint([*range(1, 12), *np.geomspace(12, 10_000, 26)]))


def _step_sd(sd: Floats, precision: Floats) -> Floats:
    """σ̃, for a posterior that is worth `precision` pulls."""
    return sd / np.sqrt(1 + precision)


def _approximate_bonus(rounds_left: int, sd: Floats, precision: Floats) -> Floats:
    """Lattimore's (2016) approximation, with the constant ¼ that his libbandit uses."""
    share = rounds_left / np.maximum(precision, 1e-100)
    by_rounds = rounds_left / math.log(rounds_left) ** 1.5
    beta = np.minimum(by_rounds, share / np.sqrt(np.log(np.maximum(share, math.e)))) / 4
    return np.asarray(sd * np.sqrt(2 * np.log(np.maximum(beta, 1))))


def gittins_index(rounds_left: int, sd: ArrayLike, noise_sd: ArrayLike = 1.0) -> Any:
    """The bonus over the posterior mean of a Gaussian arm, with this round among `rounds_left`.

    It is exact up to 1,000 rounds, and Lattimore's (2016) approximation beyond. Returns a float,
    or an array for an array of `sd`.
    """
    rounds_left = checks.integer("rounds_left", rounds_left, 1)
    sds, noise = np.broadcast_arrays(
        checks.floats("sd", sd, 0), checks.floats("noise_sd", noise_sd, 0)
    )
    precision = (noise / np.maximum(sds, 1e-100)) ** 2
    if rounds_left > EXACT_ROUNDS:
        bonus = _approximate_bonus(rounds_left, sds, precision)
    else:
        ratio = np.vectorize(_gaussian_ratio, otypes=[float])(
            rounds_left, precision.clip(1e-7, 1e9), 1.0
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
def _spline(row_of: RowOf, rows: int, discount: float) -> Callable[[float], Any]:
    from scipy.interpolate import CubicSpline

    table = np.array([row_of(row, discount) for row in range(rows)])
    return CubicSpline(np.log(_ROUNDS[:rows]), table)


def _table(row_of: RowOf, round: Round, discount: float) -> Floats:
    rows = min(int(np.searchsorted(_ROUNDS, round.horizon)) + 2, len(_ROUNDS))
    rounds = min(round.left + 1, EXACT_ROUNDS)
    return np.asarray(_spline(row_of, rows, discount)(math.log(rounds)))


def _gaussian_bonus(belief: Any, round: Round, discount: float) -> Floats:
    def bonus(sd: Floats, noise_sd: Floats) -> Floats:
        precision = (noise_sd / np.maximum(sd, 1e-100)) ** 2
        if round.left >= EXACT_ROUNDS and discount == 1:
            return _approximate_bonus(round.left + 1, sd, precision)
        table = _table(_gaussian_row, round, discount)
        ratio = np.interp(np.log(precision), _FINE_LOG_PRECISIONS, table)
        return np.asarray(ratio * _step_sd(sd, precision))

    is_independent = isinstance(belief, IndependentGaussian)
    return belief._of_sd(bonus) if is_independent else bonus(belief.sd, belief.noise_sd)


def _bernoulli_bonus(belief: Any, round: Round, discount: float) -> Floats:
    a, b = belief.a, belief.b
    if round.left >= EXACT_ROUNDS and discount == 1:
        return _approximate_bonus(round.left + 1, belief.sd, a + b)
    return _bilinear(_table(_bernoulli_row, round, discount), a, b) * _step_sd(belief.sd, a + b)


def gittins(
    belief: Any, round: Round, *, family: str, width: float = 1, discount: float = 1.0
) -> Floats:
    bonus = {"gaussian": _gaussian_bonus, "bernoulli": _bernoulli_bonus}[family]
    return np.asarray(belief.mean + width * bonus(belief, round, discount))


@dataclass(eq=False, kw_only=True)
class Gittins(ArmsPosteriorAgent):
    """the finite-horizon Gittins index, μ + width × its bonus

    It is good to 1e-3 up to 1,000 rounds left, and is Lattimore's (2016) approximation before
    that. On correlated arms it takes each arm's marginal posterior. A `width` of 1.08 on Gaussian
    arms, or 1.05 on Bernoulli ones, does a little better in games of about 100 rounds. With
    `discount` γ, the index values a reward k rounds ahead at γ^k.
    """

    width: float = 1.0
    discount: float = 1.0
    name, _families = "gittins", ("gaussian", "bernoulli")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("width", self.width, 0)
        checks.number("discount", self.discount, 0, 1)

    def _rule_for(self, problem: Problem) -> Rule:
        if problem.horizon > EXACT_ROUNDS and _SLOWEST_DISCOUNT < self.discount < 1:
            raise ValueError(
                f"discount={self.discount} is not allowed beyond {EXACT_ROUNDS:,} rounds, where "
                f"the tables end: choose 1, or at most {_SLOWEST_DISCOUNT}."
            )
        return functools.partial(
            gittins, family=problem.family, width=self.width, discount=float(self.discount)
        )


def _bilinear(table: Floats, a: Floats, b: Floats) -> Floats:
    from scipy.ndimage import map_coordinates

    positions = np.interp(np.log([a, b]), np.log(_COUNTS), np.arange(len(_COUNTS)))
    return np.asarray(map_coordinates(table, positions, order=1, mode="nearest"))
