"""Arms that pay 0 or 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr

from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arms.expected import BetaBest
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.truth import ArmsEpisodes, ArmsTruth, begin_pull
from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.numerics.jit import compiled_in_place
from gp_bandit_envs.numerics.streams import Draws, uniform_of


def bernoulli_kl(p: Floats, q: Floats) -> Floats:
    return np.asarray(rel_entr(p, q) + rel_entr(1 - p, 1 - q))


@dataclass(frozen=True, eq=False, kw_only=True)
class BernoulliProblem(ArmsProblem):
    """Arms that pay 0 or 1, with a uniform prior on each chance of success."""

    family = "bernoulli"
    _value_range = (0, 1)

    def belief(self, count: int, **assumed: Any) -> BetaBelief:
        return BetaBelief(self.n_arms, count)

    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        return np.asarray((sums + 1) / (pulls + 2))

    def _expected_best(self, count: int) -> BetaBest:
        return BetaBest(self, count)

    def _noise_units(self) -> Floats:
        return np.full((1, self.n_arms), 0.5)  # the sub-Gaussian constant of a value in [0, 1]

    def _reward_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def _divergences(self, means: Floats) -> Floats:
        return bernoulli_kl(means, means.max())


class BernoulliTruth(ArmsTruth):
    def draw_means(self, draws: Draws) -> Floats:
        return draws.uniform(self.problem.n_arms)

    def _pull(self, arms: Ints, of: ArmsEpisodes, values: Floats, true: Floats) -> None:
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
