"""Rules with no model of what exploring is worth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.agent import EVERYTHING, BatchAgent
from gp_bandit_agents.core.rule_agent import PosteriorAgent, SampleMeanAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.beliefs import Belief, IndependentGaussian
from gp_bandit_envs.numerics.streams import uniforms


@dataclass(eq=False, kw_only=True)
class Random(BatchAgent):
    """a uniformly random action"""

    name = "random"

    def _choose(self, observations: Observations | None) -> Actions:
        problem = self._problem
        if problem.n_actions is None:
            return uniforms(self._round_keys, problem.action_shape[0])
        return (uniforms(self._round_keys, 1)[:, 0] * problem.n_actions).astype(np.int64)


@dataclass(eq=False, kw_only=True)
class Greedy(PosteriorAgent[Belief]):
    """μ, the posterior mean"""

    name = "greedy"
    _problems = EVERYTHING

    def _index(self, belief: Belief) -> Floats:
        return belief.mean


@dataclass(eq=False, kw_only=True)
class EpsilonGreedy(SampleMeanAgent):
    """m, the sample mean, or a uniform arm with probability ε

    `epsilon` is a number, or a function of the number of finished rounds.
    """

    epsilon: float | Callable[[int], float] = 0.1
    name = "epsilon-greedy"

    def __post_init__(self) -> None:
        if not callable(self.epsilon):
            checks.number("epsilon", self.epsilon, 0, 1)

    def _index(self, belief: IndependentGaussian) -> Floats:
        if belief.has_unknown_arm:
            return belief.mean
        epsilon = self.epsilon
        if callable(epsilon):
            # A schedule such as 5/t starts above 1, which means always.
            epsilon = checks.number(f"epsilon({self._t})", epsilon(self._t), 0)
        explores = uniforms(self._round_keys, 1)[:, 0] < epsilon
        return np.where(explores, 0.0, belief.mean)  # equal scores are a uniform choice
