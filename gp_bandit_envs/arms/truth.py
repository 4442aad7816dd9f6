"""Episodes of arms, whatever their family."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.core.truth import Episodes, Truth
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import Draws, Role, bits, episode_keys


@dataclass(eq=False)
class ArmsTruth(Truth):
    """The base of a family's truth, which adds `draw_means` and `pay`.

    `fixed_means` take the place of drawn ones, and `shuffle` permutes them in each episode.
    """

    problem: ArmsProblem
    fixed_means: Floats | None = None
    shuffle: bool = True

    @abstractmethod
    def draw_means(self, draws: Draws) -> Floats:
        """The true means, as (episodes, arms)."""

    @abstractmethod
    def pay(self, arms: Ints, means: Floats, draws: Draws) -> Floats:
        """The value of one pull in each episode, from the arm pulled and its true mean."""

    def __post_init__(self) -> None:
        arms = self.problem.n_arms
        self.floats_per_episode = 3 * arms
        for_cache = max(20, 32_768 // arms) if arms <= 16_384 else 1  # then the arms alone suffice
        # Smaller for a long game, but not so small that Python's cost per round begins to tell.
        self.batch_size = min(for_cache, 2000 if self.problem.horizon * arms <= 50_000 else 1000)

    def start(self, seed: int, first: int, count: int) -> "ArmsEpisodes":
        draws, fixed = Draws(episode_keys(seed, first, count, Role.PROBLEM)), self.fixed_means
        if fixed is None:
            means = self.draw_means(draws)
        elif self.shuffle:
            means = fixed[draws.uniform(len(fixed)).argsort(axis=1)]
        else:
            means = np.tile(fixed, (count, 1))
        means = checks.shaped("draw_means", means, (count, self.problem.n_arms))
        return ArmsEpisodes(self, means, episode_keys(seed, first, count, Role.NOISE))


class ArmsEpisodes(Episodes):
    def __init__(self, truth: ArmsTruth, means: Floats, noise_keys: Keys) -> None:
        self._truth, self.means, self._noise_keys = truth, means, noise_keys
        self.optimum = means.max(axis=1)
        self.pulls, self._sums = np.zeros(means.shape, np.int64), np.zeros(means.shape)

    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        means, keys = np.empty(len(actions)), np.empty(len(actions), np.uint64)
        _look_up(actions, self.means, self.pulls, self._noise_keys, means, keys)
        values = checks.shaped("pay", self._truth.pay(actions, means, Draws(keys)), means.shape)
        _count(actions, values, self.pulls, self._sums)
        return values, means

    def opportunity_cost(self) -> Floats:
        looks = self._truth.problem.posterior_mean(self.pulls, self._sums)
        leading = looks == looks.max(axis=1, keepdims=True)
        # The average over tied arms is what a random choice among them costs.
        gaps = self.optimum[:, None] - self.means
        return np.asarray((gaps * leading).sum(axis=1) / leading.sum(axis=1))


@compiled
def _look_up(
    arms: Ints, table: Floats, pulls: Ints, noise: Keys, means: Floats, keys: Keys
) -> None:
    for e in range(len(arms)):
        arm = np.uint32(arms[e])  # unsigned, which spares the test for a negative index
        means[e] = table[e, arm]
        # Noise belongs to the n-th pull of an arm, so every agent meets the same.
        keys[e] = bits(noise[e], (arms[e] << 32) + pulls[e, arm])


@compiled
def _count(arms: Ints, values: Floats, pulls: Ints, sums: Floats) -> None:
    for e in range(len(arms)):
        arm = np.uint32(arms[e])
        pulls[e, arm] += 1
        sums[e, arm] += values[e]
