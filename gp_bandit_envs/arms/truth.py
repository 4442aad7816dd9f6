"""Episodes of arms, whatever their family."""

import copy
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import ALL, Episodes, Truth
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.streams import Draws, Role, bits

MAX_ARMS = 100_000
MAX_HORIZON = 10_000_000


@dataclass(eq=False)
class ArmsTruth(Truth):
    """The base of a family's truth, which adds `draw_means` and `pay`.

    `fixed_means` take the place of drawn ones, and `shuffle` permutes them in each episode.
    """

    problem: ArmsProblem
    fixed_means: Floats | None = None
    shuffle: bool = True
    _hidden_means = cast(Any, None)  # from `Draws` to means, where `truth` gives them

    @abstractmethod
    def draw_means(self, draws: Draws) -> Floats:
        """The true means, as (episodes, arms)."""

    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        """The value of one pull in each episode, from the arm pulled and its true mean."""
        raise NotImplementedError(f"{type(self).__name__} needs a method pay(arms, means, draws).")

    def _pull(self, arms: Ints, of: "ArmsEpisodes", values: Floats, true: Floats) -> None:
        """Fill `values` and `true`. A built-in family does so in one loop, which is faster."""
        keys = np.empty(len(arms), np.uint64)
        _look_up(arms, of.means, of.pulls, of.keys, true, keys)
        values[:] = checks.shaped("pay", self.pay(arms, true.copy(), Draws(keys)), true.shape)
        of.sums[np.arange(len(arms)), arms] += values

    def __post_init__(self) -> None:
        if not hasattr(self.problem, "family"):
            raise TypeError(f'{type(self.problem).__name__} needs a name, as in family = "counts".')
        arms = checks.integer("n_arms", self.problem.n_arms, 1, MAX_ARMS)
        checks.integer("horizon", self.problem.horizon, 1, MAX_HORIZON)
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
            "a hidden truth": self.tasks.hidden or self._hidden_means,
            "a truth of your own": not type(self).__module__.startswith("gp_bandit_envs."),
            "clipped rewards": getattr(self.problem, "clip", None),
        }
        return next((name for name, is_there in faults.items() if is_there), None)

    def start(self, drawn: Drawn) -> "ArmsEpisodes":
        told: Any = drawn.problem
        real = self
        if told is not self.problem or drawn.hidden:
            real = copy.copy(self)
            real.problem = told._mixing(drawn.hidden)
        count, draws, fixed = len(drawn.numbers), drawn.draws(Role.PROBLEM), self.fixed_means
        if self._hidden_means is not None:
            means = self._hidden_means(draws)[:, : told.n_arms]
        elif fixed is None:
            means = real.draw_means(draws)
        elif self.shuffle:
            means = fixed[draws.uniform(len(fixed)).argsort(axis=1)]
        else:
            means = np.tile(fixed, (count, 1))
        means = checks.shaped("draw_means", means, (count, told.n_arms))
        if "n_arms" in told._each:
            means[~told._masks(count)] = -math.inf
        return ArmsEpisodes(real, told, means, drawn.draws(Role.NOISE).keys())


class ArmsEpisodes(Episodes):
    """A spare arm has the mean −inf."""

    _by_row = ("means", "keys", "optimum", "pulls", "sums", "noise_sd")

    def __init__(self, truth: ArmsTruth, told: ArmsProblem, means: Floats, keys: Keys) -> None:
        self._truth, self.means, self.keys, self.optimum = truth, means, keys, means.max(axis=1)
        self.pulls, self.sums = np.zeros(means.shape, np.int64), np.zeros(means.shape)
        self._told, self.noise_sd = told, truth.problem._noise_units().copy()

    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        values, true = np.empty(len(actions)), np.empty(len(actions))
        self._truth._pull(actions, self, values, true)
        return values, true

    def best_actions(self) -> Actions:
        return np.asarray(self.means.argmax(axis=1))

    def chosen(self, rows: Any = ALL) -> Floats:
        return np.asarray((self.optimum - self.opportunity_cost())[rows])

    def opportunity_cost(self) -> Floats:
        looks = self._told.posterior_mean(self.pulls, self.sums)
        looks = checks.shaped("posterior_mean", looks, self.means.shape)
        return _opportunity_costs(looks, self.means, self.optimum)


@compiled
def _opportunity_costs(looks: Floats, means: Floats, optimum: Floats) -> Floats:
    """The average over tied arms is what a random choice among them costs."""
    costs = np.empty(len(means))
    for e in range(len(means)):
        top, total, count = -math.inf, 0.0, 0
        for arm in range(means.shape[1]):
            top = looks[e, arm] if (looks[e, arm] > top) & (means[e, arm] > -math.inf) else top
        for arm in range(means.shape[1]):
            leads = (looks[e, arm] == top) & (means[e, arm] > -math.inf)
            total += optimum[e] - means[e, arm] if leads else 0.0
            count += leads
        costs[e] = total / count
    return costs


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
