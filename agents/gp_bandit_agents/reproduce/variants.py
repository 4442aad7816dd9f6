"""Variants of five algorithms that explain columns of Lee and Powell's tables.

They exist for the reproduction alone. None is a fair baseline, so none is in the catalog.
"""

import math
from typing import cast

import numpy as np

from gp_bandit_agents.core.index_agent import SampleMeanAgent
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_agents.rules.exp3pp import Exp3Player, Exp3PP, softmin, total
from gp_bandit_agents.rules.kg import KG
from gp_bandit_agents.rules.simple import EpsilonGreedy
from gp_bandit_envs import Belief, Problem
from gp_bandit_envs.arms.sample_means import SampleMeans
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations


def _plain_gradient(belief: Belief, round: Round) -> Floats:
    return belief.knowledge_gradient()


class UnderflowingKG(KG):
    """ν in plain floating point: once it underflows to 0 at every arm, play is uniform."""

    rule = staticmethod(_plain_gradient)


class NarrowThompson(SampleMeanAgent):
    """No first round: N(0, 1) for an unpulled arm, then m + Z/n where the posterior has Z/√n."""

    name = "narrow-thompson"

    def choose(self, belief: Belief, round: Round) -> Actions:
        z, pulls = round.draws.normal(len(belief.mean)).T, cast(SampleMeans, belief).pulls
        return round.argmax(belief.mean + z / np.maximum(pulls, 1))


class SumGreedy(EpsilonGreedy):
    """Greedy on sums of rewards, with no first round. It explores every arm but the last."""

    def choose(self, belief: Belief, round: Round) -> Actions:
        (chance, pick), sums = round.draws.uniform(2).T, cast(SampleMeans, belief).sums
        explored = (pick * (len(sums) - 1)).astype(np.int64)
        return np.where(chance < self.epsilon, explored, round.argmax(sums))


class _UniformMixPlayer(Exp3Player):
    def mixture(self) -> Floats:
        n_arms = len(self.losses)
        eta = 0.5 * math.sqrt(math.log(n_arms) / (max(self.seen, 1) * n_arms))
        mixture = (1 - eta) * softmin(self.losses, eta) + eta
        return mixture / total(mixture)

    def loss(self, values: Floats) -> Floats:
        return 1 - values

    def choose(self, observations: Observations | None) -> Actions:
        if self.t < len(self.losses):
            return np.full(self.count, self.t)  # the arms are shuffled already
        return super().choose(observations)


class UniformMixExp3(Exp3PP):
    """Each arm once, then exponential weights on unscaled rewards with the same η on every arm."""

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return _UniformMixPlayer(self, problem, seeds)
