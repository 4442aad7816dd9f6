"""Variants of five algorithms that explain columns of Lee and Powell's tables.

They exist for the reproduction alone. None is a fair baseline, so none is in the catalog.
"""

import math
from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_agents.core.rule_agent import SampleMeanAgent
from gp_bandit_agents.rules.exp3pp import Exp3PP, softmin, total
from gp_bandit_agents.rules.kg import KG
from gp_bandit_agents.rules.simple import EpsilonGreedy
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.beliefs import IndependentGaussian, NormalBelief
from gp_bandit_envs.numerics.streams import normals, uniforms


class UnderflowingKG(KG):
    """ν in plain floating point: once it underflows to 0 at every arm, play is uniform."""

    def _index(self, belief: NormalBelief) -> Floats:
        return belief.knowledge_gradient()


class NarrowThompson(SampleMeanAgent):
    """N(0, 1) for an unpulled arm, and then m + Z/n where the posterior has Z/√n."""

    def _scores(self) -> Floats:
        return self._index(self._belief)  # with no first round of pulls

    def _index(self, belief: IndependentGaussian) -> Floats:
        z = normals(self._round_keys, len(belief.mean)).T
        return belief.mean + z / np.maximum(belief.pulls, 1)


@dataclass(eq=False, kw_only=True)
class SumGreedy(EpsilonGreedy):
    """Greedy on sums of rewards, with no first round. It explores every arm but the last."""

    def _choose(self, observations: Observations | None) -> Actions:
        assert not callable(self.epsilon)
        chance, pick = uniforms(self._round_keys, 2).T
        explored = (pick * (len(self._belief.sums) - 1)).astype(np.int64)
        greedy = random_argmax(self._belief.sums, self._tie_keys, self._t)
        return np.where(chance < self.epsilon, explored, greedy)


class UniformMixExp3(Exp3PP):
    """Each arm once, then exponential weights on unscaled rewards with the same η on every arm."""

    def _mixture(self) -> Floats:
        n_arms = len(self._losses)
        eta = 0.5 * math.sqrt(math.log(n_arms) / (max(self._pulls, 1) * n_arms))
        mixture = (1 - eta) * softmin(self._losses, eta) + eta
        return mixture / total(mixture)

    def _loss(self, values: Floats) -> Floats:
        return 1 - values

    def _choose(self, observations: Observations | None) -> Actions:
        if self._t < len(self._losses):
            return np.full(self._count, self._t)  # the arms are shuffled already
        return super()._choose(observations)
