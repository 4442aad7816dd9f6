"""Episodes of arms, whatever their family."""

import copy
import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.expected import MeasuringExpectedRegret
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints, Keys
from gp_bandit_envs.core.problem import SIZES
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import Episodes, Truth
from gp_bandit_envs.numerics.jit import compiled, compiled_in_place, inlined
from gp_bandit_envs.numerics.streams import Draws, Role, bits
from gp_bandit_envs.rendering.scene import Scene

MAX_ARMS = 100_000
checked_arms = functools.partial(checks.integer, "n_arms", low=1, high=MAX_ARMS)
checked_horizon = functools.partial(checks.integer, "horizon", low=1, high=10_000_000)


@dataclass(eq=False)
class ArmsTruth(Truth):
    """The base of a family's truth, which adds `draw_means` and `pay`.

    `fixed_means` take the place of drawn ones, and `shuffle` permutes them in each episode.
    """

    problem: ArmsProblem
    fixed_means: Floats | None = None
    shuffle: bool = True
    hidden_means: Callable[[Draws], Floats] | None = field(default=None, init=False)  # `truth`'s

    @abstractmethod
    def draw_means(self, draws: Draws) -> Floats:
        """The true means, as (episodes, arms)."""

    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        """The value of one pull in each episode, from the arm pulled and its true mean."""
        raise NotImplementedError(f"{type(self).__name__} needs a method pay(arms, means, draws).")

    def pull(self, arms: Ints, of: "ArmsEpisodes", values: Floats, true: Floats) -> None:
        """Fill `values` and `true`. A built-in family does so in one loop, which is faster."""
        keys = np.empty(len(arms), np.uint64)
        _look_up(arms, of.means, of.pulls, of.keys, true, keys)
        values[:] = checks.shaped("pay", self.pay(arms, true.copy(), Draws(keys)), true.shape)
        if of.told.has_totals:
            of.sums[np.arange(len(arms)), arms] += values

    def __post_init__(self) -> None:
        if self.problem.family == ArmsProblem.family:
            raise TypeError(f'{type(self.problem).__name__} needs a name, as in family = "counts".')
        arms = checked_arms(self.problem.n_arms)
        checked_horizon(self.problem.horizon)
        checks.flag("shuffle", self.shuffle)
        if self.fixed_means is not None:
            self.fixed_means = checks.one_or_each("fixed_means", self.fixed_means, arms, "arm")
        self.floats_per_episode = 3 * arms
        for_cache = max(20, 50_000 // arms) if arms <= 16_384 else 1  # then the arms alone suffice
        # Smaller for a long game, but not so small that Python's cost per round begins to tell.
        work = self.problem.horizon * arms
        self.batch_size = min(for_cache, 5000 if work <= 5000 else 2000 if work <= 50_000 else 1000)

    def departure_from_prior(self) -> str | None:
        faults = {
            "fixed means": self.fixed_means is not None,
            "a hidden truth": self.tasks.hidden or self.hidden_means,
            "a truth of your own": not type(self).__module__.startswith("gp_bandit_envs."),
            "clipped rewards": getattr(self.problem, "clip", None),
        }
        return next((name for name, is_there in faults.items() if is_there), None)

    def really(self, drawn: Drawn) -> Self:
        """With the problem that generates these episodes."""
        if drawn.problem is self.problem and not drawn.hidden:
            return self
        real = copy.copy(self)
        real.problem = cast(ArmsProblem, drawn.problem).with_arguments({}, drawn.hidden)
        return real

    def first_means(self, draws: Draws) -> Floats:
        if self.hidden_means is not None:
            return self.hidden_means(draws)[:, : self.problem.n_arms]
        if self.fixed_means is None:
            return self.draw_means(draws)
        return self.fixed_means[self.order(draws)]

    def order(self, draws: Draws) -> Ints:
        """Which of the fixed arms each episode has in each place."""
        keys = draws.uniform(self.problem.n_arms)
        return (keys * self.shuffle).argsort(axis=1, kind="stable")

    def start(self, drawn: Drawn) -> "ArmsEpisodes":
        real = self.really(drawn)
        return ArmsEpisodes(real, drawn, real.first_means(drawn.draws(Role.PROBLEM)))

    def goal_with_expected_regret(self, what: str = "expected_regret") -> type:
        fault = self.departure_from_prior()
        if getattr(self.problem, "prior_cov", None) is not None:
            fault = "correlated arms"
        if self.problem.goal != "total":
            fault = f"goal={self.problem.goal!r}"
        if fault:
            raise ValueError(
                f"{what} is not allowed with {fault}: it has the mean of the cumulative regret "
                "only where independent arms follow the stated prior and noise."
            )
        self.floats_per_episode += self.problem.expected_best(1).floats_per_episode
        self.batch_size = min(self.batch_size, 2000)  # so that the tables of CDFs stay in the cache
        return MeasuringExpectedRegret


class ArmsEpisodes(Episodes):
    """A spare arm has the mean −inf."""

    means: Floats
    pulls: Ints

    def __init__(self, truth: ArmsTruth, drawn: Drawn, means: Floats) -> None:
        self._truth, self.told = truth, cast(ArmsProblem, drawn.problem)
        self.means = np.empty((len(drawn.numbers), self.told.n_arms))
        self.optimum = np.empty(len(self.means))
        self.set_means("draw_means", means)
        self.pulls, self.sums = np.zeros(self.means.shape, np.int64), np.zeros(self.means.shape)
        self.keys = drawn.draws(Role.NOISE).keys()
        self.noise_sd = truth.problem.noise_units().copy()
        self._has_one_prior = drawn.told.keys() <= set(SIZES)
        self.judge = None if self.told.has_totals else self.told.belief(len(self.means))
        self.looks = None if self.judge is None else self.judged()

    def stop_judging(self) -> None:
        self.judge = self.looks = None

    def judged(self) -> Floats:
        assert self.judge is not None
        return np.where(np.isinf(self.judge.sd), -math.inf, self.judge.mean).T.copy()

    def set_means(self, source: str, means: Floats) -> None:
        self.means[:] = checks.shaped(source, means, self.means.shape)
        if (counts := self.told.arm_counts) is not None:
            self.means[np.arange(self.told.n_arms) >= counts[:, None]] = -math.inf
        self.optimum[:] = self.means.T.copy().max(axis=0)  # long rows are faster

    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        values, true = np.empty(len(actions)), np.empty(len(actions))
        self._truth.pull(actions, self, values, true)
        if self.judge is not None:
            self.judge.update(actions, values)
            self.looks = self.judged()
        return values, true

    def best_actions(self) -> Actions:
        return np.asarray(self.means.argmax(axis=1))

    def chosen(self, rows: Index = ALL) -> Floats:
        return self.optimum[rows] - self.opportunity_cost(rows)

    def opportunity_cost(self, rows: Index = ALL) -> Floats:
        if not self.told.has_totals:
            assert self.looks is not None, "An environment judges only where the goal is a choice."
            looks = self.looks[rows]
        elif self._has_one_prior:
            looks = self.told.posterior_mean(self.pulls[rows], self.sums[rows])
        else:
            looks = self.told.posterior_mean(self.pulls, self.sums)[rows]
        means = self.means[rows]
        looks, costs = checks.shaped("posterior_mean", looks, means.shape), np.empty(len(means))
        _write_costs(looks, means, self.optimum[rows], costs)
        return costs

    def revealed(self, scene: Scene, regret: float | None) -> Scene:
        measure = "choosing now would cost" if self.told.goal == "choice" else "regret"
        title = f"{scene.title}, {measure} {regret:.3g}"
        return replace(scene, title=title, truth=self.means[0], pulls=self.pulls[0])


@compiled_in_place
def _write_costs(looks: Floats, means: Floats, optimum: Floats, costs: Floats) -> None:
    """The average over tied arms is what a random choice among them costs."""
    for e in range(len(means)):
        top, total, count = -math.inf, 0.0, 0
        for arm in range(means.shape[1]):
            look, cost = looks[e, arm], optimum[e] - means[e, arm]
            is_real = cost < math.inf
            leads, passes = is_real & (look >= top), is_real & (look > top)
            total = (0.0 if passes else total) + (cost if leads else 0.0)
            count, top = (0 if passes else count) + leads, look if passes else top
        costs[e] = total / count


@inlined
def begin_pull(
    e: int, arms: Ints, means: Floats, pulls: Ints, keys: Keys
) -> tuple[np.uint32, float, np.uint64]:
    """Count episode e's pull, and return its arm, its true mean and the bits of its noise."""
    arm = np.uint32(arms[e])  # unsigned, which spares the test for a negative index
    # Noise belongs to the n-th pull of an arm, so every agent meets the same.
    noise = bits(keys[e], (arms[e] << 32) + pulls[e, arm])
    pulls[e, arm] += 1
    return arm, means[e, arm], noise


@compiled
def _look_up(arms: Ints, means: Floats, pulls: Ints, keys: Keys, true: Floats, noise: Keys) -> None:
    for e in range(len(arms)):
        _, true[e], noise[e] = begin_pull(e, arms, means, pulls, keys)
