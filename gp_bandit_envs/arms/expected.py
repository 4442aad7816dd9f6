"""The expected-regret reward: μ of the arm played, minus E[best mean | history].

Both are taken before the pull. They use the stated prior and no true mean, and over an episode they
add up, on average, to minus its regret. E max is an integral of 1 − the product of the arms' CDFs.
"""

import math
from typing import cast

import numpy as np

from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints, Observations
from gp_bandit_envs.core.goals import Total
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import Truth
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined, inlined_summing
from gp_bandit_envs.numerics.normal import normal_cdf
from gp_bandit_envs.numerics.quadrature import legendre

_SDS = 6.0  # a normal is taken to end this far from its mean
_MOST_CACHED = 4000  # CDF values of one episode
_VECTOR = 4  # a loop over a multiple of this many has no slow remainder


class MeasuringExpectedRegret(Total):
    """Pays the values, and has the expected regret as a further measure."""

    measures_expected_regret = _pays_values = True

    def __init__(self, truth: Truth, drawn: Drawn) -> None:
        super().__init__(truth, drawn)
        problem = cast(ArmsProblem, drawn.problem)
        self._best = problem.expected_best(len(drawn.numbers))
        self._expected = np.zeros(len(drawn.numbers))

    def reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats:
        rewards = self._best.belief.mean[actions, np.arange(len(actions))] - self._best.value()
        self._best.update(actions, values)
        self._expected -= rewards
        return super().reward(actions, values if self._pays_values else rewards, true_values)

    def measures(self, rows: Index = ALL) -> Floats:
        return np.vstack([super().measures(rows), self._expected[rows]])


class ExpectedRegret(MeasuringExpectedRegret):
    _pays_values = False


class NormalBest:
    """Keeps each arm's CDF on an even grid that resolves its narrowest possible posterior.

    A pull then changes one row, and the product of the other rows lasts while one arm is pulled
    again and again. Where such a grid would be too long, nothing is kept.
    """

    def __init__(self, problem: ArmsProblem, belief: IndependentGaussian) -> None:
        count = belief.mean.shape[1]
        self.belief, self._real = belief, np.full(count, problem.actions.real)
        sd, noise = self.belief.sd, self.belief.noise_sd
        with np.errstate(divide="ignore", invalid="ignore"):
            narrowest = np.fmin(sd, noise / np.sqrt((noise / sd) ** 2 + problem.ends))
            # A sum over nodes that are 1.1 sds apart misses the integral by 1e-7 of that sd.
            steps = np.minimum(1.1 * narrowest, sd / (1.2 + 0.6 * np.log(self._real))).min(axis=0)
            lengths = 2 * _SDS * sd.max(axis=0) / steps + 2
            is_near = (
                np.ptp(self.belief.mean, axis=0) / steps < 1e9
            )  # nodes are counted in integers
        most = _MOST_CACHED // problem.largest_game.n_arms
        is_kept = (lengths <= most) & is_near
        self._grids = np.column_stack([self.belief.mean[0], np.where(is_kept, steps, 0.0)])
        # Batches that swap episodes need one shape.
        length = int(lengths.max(where=is_kept, initial=0)) if problem.horizons is None else most
        self._spans = np.zeros((count, len(sd), 2), np.int64)
        self._cdf = np.empty((count, len(sd), length + _VECTOR), np.float32)
        self._others, self._other_spans = np.empty_like(self._cdf[:, 0]), np.full((count, 3), -1)
        self._arms = np.zeros(count, np.int64)  # the last that were pulled
        self.floats_per_episode = 6 * len(sd) + _MOST_CACHED
        for arm in range(len(sd) if length else 0):
            self._tabulate(np.full(count, arm))

    def _tabulate(self, arms: Ints) -> None:
        _tabulate(arms, self.belief.mean, self.belief.sd, self._grids, self._spans, self._cdf)

    def update(self, actions: Actions, values: Floats) -> None:
        self.belief.update(actions, values)
        self._tabulate(actions)
        self._arms[:] = actions

    def value(self) -> Floats:
        best, tables = np.empty(len(self._arms)), (self._others, self._other_spans, self._cdf)
        _write_best(self._arms, self._real, self._grids, self._spans, *tables, best)
        if not self._grids[:, 1].all():
            _write_gridless(self.belief.mean, self.belief.sd, self._real, self._grids, best)
        return best


@compiled_in_place
def _tabulate(
    arms: Ints, mean: Floats, sd: Floats, grids: Floats, spans: Ints, cdf: Observations
) -> None:
    """Node i is at origin + i × step. An arm's CDF is 0 before its span of nodes, and 1 after."""
    shape_before, row_before = (math.nan, math.nan), cdf[0, 0]
    for e in range(len(arms)):
        arm, origin, step = arms[e], grids[e, 0], grids[e, 1]
        if step > 0:
            centre, width = (mean[arm, e] - origin) / step, sd[arm, e] / step
            first, stop = math.ceil(centre - _SDS * width), math.ceil(centre + _SDS * width)
            spans[e, arm, 0], spans[e, arm, 1] = first, stop
            row, lowest, per_node = cdf[e, arm], first - centre, 1 / width
            if (centre, width) == shape_before:  # as under one prior
                for i in range(stop - first):
                    row[i] = row_before[i]
            else:
                for i in range(stop - first + (first - stop) % _VECTOR):
                    row[i] = normal_cdf((lowest + np.int32(i)) * per_node)
            shape_before, row_before = (centre, width), row


@inlined
def _multiply_others(
    left_out: int, spans: Ints, cdf: Observations, product: Observations
) -> tuple[int, int]:
    """Returns the span of the product."""
    first = stop = -(2**40)
    for arm in range(len(spans)):
        if arm != left_out:
            first, stop = max(first, spans[arm, 0]), max(stop, spans[arm, 1])
    for i in range(stop - first):
        product[i] = 1.0
    for arm in range(len(spans)):
        skipped = first - spans[arm, 0]
        for i in range(spans[arm, 1] - first if arm != left_out else 0):
            product[i] *= cdf[arm, np.uint64(skipped + i)]
    return first, stop


@inlined_summing
def _sum_of_products(own: Observations, others: Observations) -> float:
    """The shorter goes on with ones."""
    both, total = min(len(own), len(others)), 0.0
    for i in range(both):
        total += own[i] * others[i]
    rest = own[both:] if len(own) > both else others[both:]
    for i in range(len(rest)):
        total += rest[i]
    return total


@compiled_in_place
def _write_best(
    arms: Ints, real: Ints, grids: Floats, spans: Ints, others: Observations, other_spans: Ints,
    cdf: Observations, best: Floats,
) -> None:  # fmt: skip
    """A row of `other_spans` has the span of the product, and the arm that is left out of it."""
    for e in range(len(arms)):
        arm, kept = arms[e], other_spans[e]
        if grids[e, 1] == 0:
            continue
        if kept[2] != arm:
            kept[0], kept[1] = _multiply_others(arm, spans[e, : real[e]], cdf[e], others[e])
            kept[2] = arm
        start, stop = spans[e, arm, 0], spans[e, arm, 1]
        first = max(start, kept[0])
        total = _sum_of_products(
            cdf[e, arm, first - start : stop - start],
            others[e, first - kept[0] : kept[1] - kept[0]],
        )
        best[e] = grids[e, 0] + grids[e, 1] * (max(stop, kept[1]) - 0.5 - total)


@compiled_in_place
def _write_gridless(mean: Floats, sd: Floats, real: Ints, grids: Floats, best: Floats) -> None:
    for e in range(len(real)):
        if grids[e, 1] == 0:
            best[e] = _without_a_grid(mean[: real[e], e], sd[: real[e], e])


@inlined
def _without_a_grid(mean: Floats, sd: Floats) -> float:
    """Below `low`, the highest of the arms' lower ends, the product of the CDFs is 0.

    An arm that reaches above `low` rises within 12 of its sds of it. So the nodes are evenly spaced
    in u, where x = low + unit × sinh u, which is fine near `low` and coarse far from it.
    """
    low, high, narrowest = -math.inf, -math.inf, math.inf
    for arm in range(len(mean)):
        low, high = max(low, mean[arm] - _SDS * sd[arm]), max(high, mean[arm] + _SDS * sd[arm])
    finer = 1.0
    for arm in range(len(mean)):
        if sd[arm] == 0 and mean[arm] == low:
            finer = 1e-3  # a known arm makes the product jump at `low`
        elif mean[arm] + _SDS * sd[arm] > low:
            narrowest = min(narrowest, sd[arm])
    unit = max(finer * _SDS * narrowest, 1e-10 * (high - low))
    step = 0.11 / (1 + 0.45 * math.log(len(mean)))  # more arms make the product steeper
    total, node, x = 0.0, 0, low
    while x < high:
        below = 1.0
        for arm in range(len(mean)):
            if x - mean[arm] < _SDS * sd[arm]:
                below *= normal_cdf((x - mean[arm]) / sd[arm])
        total += (1 - below) * math.hypot(unit, x - low) * (1.0 if node else 0.5)
        node += 1
        x = low + unit * math.sinh(node * step)
    return low + step * total


class BetaBest:
    """Keeps each arm's CDF at Gauss–Legendre nodes, which crowd where a Beta can be narrow."""

    def __init__(self, problem: ArmsProblem, count: int) -> None:
        self.belief, real = BetaBelief(problem.n_arms, count), np.full(count, problem.actions.real)
        degree = (
            problem.largest_game.n_arms + problem.largest_game.horizon
        )  # of the product, a polynomial
        nodes, self._weights = legendre(math.ceil(5 * math.sqrt(degree)))
        self._logs = np.log([nodes, 1 - nodes])
        is_real = np.arange(problem.n_arms) < real[:, None]
        self._cdf = np.where(is_real[:, :, None], nodes, 1.0)
        self.floats_per_episode = 4 * problem.n_arms + self._cdf[0].size

    def update(self, actions: Actions, values: Floats) -> None:
        _update_cdf(actions, values, self.belief.a, self.belief.b, self._logs, self._cdf)
        self.belief.update(actions, values)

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
