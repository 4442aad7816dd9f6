"""How arms are drawn and what a pull pays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys
from gp_bandit_envs.beliefs import posterior_mean
from gp_bandit_envs.core.game import Episodes, Game
from gp_bandit_envs.core.problem import ArmsProblem, BernoulliProblem, GaussianProblem
from gp_bandit_envs.numerics.covariance import correlate
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import Role, episode_keys, normal, normals, uniform, uniforms


@dataclass(eq=False)
class ArmsGame(Game):
    """Means come from the prior, or from `fixed_means`."""

    problem: ArmsProblem
    fixed_means: Floats | None = None
    shuffle: bool = True

    def start(self, seed: int, first: int, count: int) -> "ArmsEpisodes":
        return ArmsEpisodes(self, seed, first, count)

    @property
    def floats_per_episode(self) -> int:
        return 3 * self.problem.n_arms

    def draw_means(self, keys: Keys) -> Floats:
        """The true means, as (episodes, arms)."""
        problem = self.problem
        if self.fixed_means is not None:
            if not self.shuffle:
                return np.tile(self.fixed_means, (len(keys), 1))
            return self.fixed_means[uniforms(keys, problem.n_arms).argsort(axis=1)]
        if isinstance(problem, BernoulliProblem):
            return uniforms(keys, problem.n_arms)
        z = normals(keys, problem.n_arms)
        if problem.prior_cov is None:
            return problem.prior_mean + problem.prior_sd * z
        return problem.prior_mean + correlate(problem.prior_root.copy(), z)


class ArmsEpisodes(Episodes):
    def __init__(self, game: ArmsGame, seed: int, first: int, count: int) -> None:
        self._problem = problem = game.problem
        self.means = game.draw_means(episode_keys(seed, first, count, Role.PROBLEM))
        self._noise_keys = episode_keys(seed, first, count, Role.NOISE)
        self._best_mean: Floats = self.means.max(axis=1)
        self.pulls = np.zeros(self.means.shape, np.int64)
        self._sums = np.zeros(self.means.shape)
        self._regret = np.zeros(count)
        self._noise_sd = np.empty(0)
        self._clip = (-math.inf, math.inf)
        if isinstance(problem, GaussianProblem):
            self._noise_sd = problem.noise_sd.copy()
            self._clip = problem.clip or self._clip
        self.total_reward = np.zeros(count)
        self.t = 0

    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        values = np.empty(len(actions))
        _pull(
            actions, self.means, self._best_mean, self._noise_keys, self._noise_sd, *self._clip,
            self.pulls, self._sums, self._regret, self.total_reward, values,
        )  # fmt: skip
        self.t += 1
        return values, values

    def info(self) -> dict[str, Any]:
        return {"regret": self.regret()}

    @property
    def optimum(self) -> Floats:
        return self._best_mean

    def regret(self) -> Floats:
        return self._regret.copy()

    def opportunity_cost(self) -> Floats:
        looks = posterior_mean(self._problem, self.pulls, self._sums)
        leading = looks == looks.max(axis=1, keepdims=True)
        # The average over tied arms is what a random choice among them costs.
        gaps = self._best_mean[:, None] - self.means
        return np.asarray((gaps * leading).sum(axis=1) / leading.sum(axis=1))


@compiled
def _pull(
    arms: Ints,
    means: Floats,
    best_mean: Floats,
    keys: Keys,
    noise_sd: Floats,
    low: float,
    high: float,
    pulls: Ints,
    sums: Floats,
    regret: Floats,
    total_reward: Floats,
    values: Floats,
) -> None:
    """Pull one arm in each episode. An empty `noise_sd` stands for Bernoulli arms."""
    for e in range(len(arms)):
        arm = np.uint32(arms[e])  # unsigned, which spares the test for a negative index
        mean = means[e, arm]
        # Noise belongs to the n-th pull of an arm, so every agent meets the same.
        counter = (arms[e] << 32) + pulls[e, arm]
        if len(noise_sd):
            value = min(max(mean + noise_sd[arm] * normal(keys[e], counter), low), high)
        else:
            value = 1.0 if uniform(keys[e], counter) < mean else 0.0
        values[e] = value
        pulls[e, arm] += 1
        sums[e, arm] += value
        total_reward[e] += value
        regret[e] += best_mean[e] - mean
