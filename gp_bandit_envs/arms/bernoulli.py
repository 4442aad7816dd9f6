"""Arms that pay 0 or 1."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arms.doubt import DoubtingBeta
from gp_bandit_envs.arms.expected import BetaBest
from gp_bandit_envs.arms.optimum import optimal_reward
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.sample_means import SampleRates, bernoulli_kl
from gp_bandit_envs.arms.truth import ArmsEpisodes, ArmsTruth, begin_pull
from gp_bandit_envs.arrays import Floats, Ints, Keys, Record
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import SIZES
from gp_bandit_envs.numerics.jit import compiled_in_place
from gp_bandit_envs.numerics.streams import Draws, uniform_of


@dataclass(frozen=True, eq=False, kw_only=True)
class BernoulliProblem(ArmsProblem):
    """Arms that pay 0 or 1, with a uniform prior on each chance of success."""

    family = "bernoulli"
    value_range = (0, 1)
    assumable = ("correlated", "doubt")

    def belief(self, count: int) -> BetaBelief:
        return BetaBelief(self.n_arms, count)

    def assumed_belief(self, count: int, assumed: Record) -> BetaBelief:
        doubt = assumed.get("doubt")
        return DoubtingBeta(self.n_arms, count, doubt) if doubt else self.belief(count)

    def sample_means(self, count: int, noise_sd: object = None) -> Belief:
        if noise_sd is None:
            return SampleRates(self.noise_units(), count)
        return super().sample_means(count, noise_sd)

    def belief_mixes(self, used: Collection[str]) -> Collection[str]:
        return SIZES

    def optimal_value(self) -> float:
        if self.goal != "total" or self.n_initial:
            return super().optimal_value()
        return optimal_reward(self.n_arms, self.horizon)

    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        return np.asarray((sums + 1) / (pulls + 2))

    def expected_best(self, count: int) -> BetaBest:
        return BetaBest(self, count)

    def noise_units(self) -> Floats:
        return np.full((1, self.n_arms), 0.5)  # the sub-Gaussian constant of a value in [0, 1]

    def in_words(self, thing: str, value: str) -> str:
        return (
            f"Each {thing} has its own hidden chance of the {value} 1, and otherwise gives 0. "
            "At the start, every chance from 0 to 1 is equally likely."
        )

    def reward_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def divergences(self, means: Floats) -> Floats:
        return bernoulli_kl(means, means.max())


class BernoulliTruth(ArmsTruth):
    def draw_means(self, draws: Draws) -> Floats:
        return draws.uniform(self.problem.n_arms)

    def pull(self, arms: Ints, of: ArmsEpisodes, values: Floats, true: Floats) -> None:
        _pull(arms, of.means, of.pulls, of.keys, of.sums, values, true)


@compiled_in_place
def _pull(
    arms: Ints, means: Floats, pulls: Ints, keys: Keys, sums: Floats, values: Floats, true: Floats
) -> None:
    for e in range(len(arms)):
        arm, mean, noise = begin_pull(e, arms, means, pulls, keys)
        value = 1.0 if uniform_of(noise) < mean else 0.0
        values[e], true[e] = value, mean
        sums[e, arm] += value
