"""The expected-regret reward: μ of the arm played, minus E[best mean | history].

Both are taken before the pull. They use the stated prior and no true mean, and over an episode they
add up, on average, to minus its regret. E max is an integral of 1 − the product of the arms' CDFs.
"""

import functools
import math
from typing import Any, ClassVar

import numpy as np
from scipy.special import roots_legendre

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.goals import Total
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import Truth
from gp_bandit_envs.numerics.jit import compiled

_SDS = 6.0  # a normal is taken to end this far from its mean


class ExpectedRegret(Total):
    _by_row = (*Total._by_row, "_best")

    def __init__(self, truth: Truth, drawn: Drawn) -> None:
        super().__init__(truth, drawn)
        problem: Any = drawn.problem
        self._best = problem._expected_best(len(drawn.numbers))

    def _reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats:
        rewards = self._best.belief.mean[actions, np.arange(len(actions))] - self._best.value()
        self._best.update(actions, values)
        return self._pay(rewards, true_values)


class NormalBest(Rows):
    _by_row: ClassVar[tuple[str, ...]] = ("belief", "_real")

    def __init__(self, problem: Any, count: int) -> None:
        self.belief, self._real = problem.belief(count), np.full(count, problem._of("n_arms"))
        self.floats_per_episode = 4 * problem.n_arms

    def update(self, actions: Actions, values: Floats) -> None:
        self.belief.update(actions, values)

    def value(self) -> Floats:
        return _expected_normal_max(self.belief.mean, self.belief.sd, self._real)


@compiled
def _expected_normal_max(mean: Floats, sd: Floats, real: Ints) -> Floats:
    """Below `low`, the highest of the arms' lower ends, the product of the CDFs is 0.

    An arm that reaches above `low` rises within 12 of its sds of it. So the nodes are evenly spaced
    in u, where x = low + unit × sinh u, which is fine near `low` and coarse far from it.
    """
    best = np.empty(len(real))
    for e in range(len(real)):
        low, high, narrowest = -math.inf, -math.inf, math.inf
        for arm in range(real[e]):
            low = max(low, mean[arm, e] - _SDS * sd[arm, e])
            high = max(high, mean[arm, e] + _SDS * sd[arm, e])
        for arm in range(real[e]):
            if mean[arm, e] + _SDS * sd[arm, e] >= low:
                narrowest = min(narrowest, sd[arm, e])
        unit = max(_SDS * narrowest, 1e-4 * (high - low))
        step = 0.11 / (1 + 0.45 * math.log(real[e]))  # more arms make the product steeper
        total, node, x = 0.0, 0, low
        while x < high:
            below = 1.0
            for arm in range(real[e]):
                if x - mean[arm, e] < _SDS * sd[arm, e]:
                    below *= 0.5 * math.erfc((mean[arm, e] - x) / (sd[arm, e] * math.sqrt(2)))
            total += (1 - below) * math.hypot(unit, x - low) * (1.0 if node else 0.5)
            node += 1
            x = low + unit * math.sinh(node * step)
        best[e] = low + step * total
    return best


@functools.lru_cache(maxsize=8)
def legendre(count: int) -> tuple[Floats, Floats]:
    nodes, weights = roots_legendre(count)
    return (nodes + 1) / 2, weights / 2


class BetaBest(NormalBest):
    """Keeps each arm's CDF at Gauss–Legendre nodes, which crowd where a Beta can be narrow."""

    _by_row = ("belief", "_cdf")

    def __init__(self, problem: Any, count: int) -> None:
        super().__init__(problem, count)
        degree = problem._frame.n_arms + problem._frame.horizon  # of the product, a polynomial
        nodes, self._weights = legendre(math.ceil(5 * math.sqrt(degree)))
        self._logs = np.log([nodes, 1 - nodes])
        is_real = np.arange(problem.n_arms) < self._real[:, None]
        self._cdf = np.where(is_real[:, :, None], nodes, 1.0)
        self.floats_per_episode += self._cdf[0].size

    def update(self, actions: Actions, values: Floats) -> None:
        _update_cdf(actions, values, self.belief.a, self.belief.b, self._logs, self._cdf)
        super().update(actions, values)

    def value(self) -> Floats:
        return np.asarray(1 - (self._cdf.prod(axis=1) * self._weights).sum(axis=1))


@compiled
def _update_cdf(
    arms: Ints, values: Floats, a: Floats, b: Floats, logs: Floats, cdf: Floats
) -> None:
    """With g = x^a (1 − x)^b / B(a, b), a success lowers the CDF by g/a, and a failure adds g/b."""
    for e in range(len(arms)):
        wins, losses = a[arms[e], e], b[arms[e], e]
        log_beta = math.lgamma(wins) + math.lgamma(losses) - math.lgamma(wins + losses)
        share = -1 / wins if values[e] else 1 / losses
        for i in range(logs.shape[1]):
            g = math.exp(wins * logs[0, i] + losses * logs[1, i] - log_beta)
            cdf[e, arms[e], i] += share * g
