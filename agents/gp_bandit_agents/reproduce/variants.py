"""Variants of five algorithms that explain columns of Lee and Powell's tables.

They exist for the reproduction alone. None is a fair baseline, so none is in the catalog.
"""

import math
from typing import Any

import numpy as np

from gp_bandit_agents.core.index_agent import RulePlayer, SampleMeanAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.exp3pp import Exp3Player, Exp3PP, softmin, total
from gp_bandit_agents.rules.kg import KG
from gp_bandit_agents.rules.simple import EpsilonGreedy, greedy
from gp_bandit_envs.arrays import Actions, Floats, Observations


class UnderflowingKG(KG):
    """ν in plain floating point: once it underflows to 0 at every arm, play is uniform."""

    def _rule(belief: Any, round: Round) -> Any:
        return belief.knowledge_gradient()


class _NarrowPlayer(RulePlayer):
    def scores(self) -> Floats:
        z = self.round.draws.normal(len(self.belief.mean)).T
        return np.asarray(self.belief.mean + z / np.maximum(self.belief.pulls, 1))


class NarrowThompson(SampleMeanAgent):
    """No first round: N(0, 1) for an unpulled arm, then m + Z/n where the posterior has Z/√n."""

    _player, _rule = _NarrowPlayer, greedy


class _SumPlayer(RulePlayer):
    def choose(self, observations: Observations | None) -> Actions:
        chance, pick = self.round.draws.uniform(2).T
        explored = (pick * (len(self.belief.sums) - 1)).astype(np.int64)
        return np.where(chance < self.agent.epsilon, explored, self.argmax(self.belief.sums))


class SumGreedy(EpsilonGreedy):
    """Greedy on sums of rewards, with no first round. It explores every arm but the last."""

    _player = _SumPlayer


class _UniformMixPlayer(Exp3Player):
    def _mixture(self) -> Floats:
        n_arms = len(self._losses)
        eta = 0.5 * math.sqrt(math.log(n_arms) / (max(self.seen, 1) * n_arms))
        mixture = (1 - eta) * softmin(self._losses, eta) + eta
        return mixture / total(mixture)

    def _loss(self, values: Floats) -> Floats:
        return 1 - values

    def choose(self, observations: Observations | None) -> Actions:
        if self.t < len(self._losses):
            return np.full(self.count, self.t)  # the arms are shuffled already
        return super().choose(observations)


class UniformMixExp3(Exp3PP):
    """Each arm once, then exponential weights on unscaled rewards with the same η on every arm."""

    _player = _UniformMixPlayer
