"""Rules with no model of what exploring is worth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.index_agent import PosteriorAgent, SampleMeanAgent
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_envs import Belief, Problem, checks
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.core.tasks import PRIORS


def greedy(belief: Belief, round: Round) -> Floats:
    return belief.mean


def epsilon_greedy(belief: IndependentGaussian, round: Round, *, epsilon: Any) -> Floats:
    if belief.has_unknown_arm:
        return belief.mean
    if callable(epsilon):
        # A schedule such as 5/t starts above 1, which means always.
        epsilon = checks.number(f"epsilon({round.t})", epsilon(round.t), 0)
    explores = round.draws.uniform(1)[:, 0] < epsilon
    return np.where(explores, 0.0, belief.mean)  # equal scores are a uniform choice


class _RandomPlayer(Player):
    def choose(self, observations: Observations | None) -> Actions:
        n_actions, draws = self.problem.n_actions, self.round.draws
        if n_actions is None:
            return draws.uniform(self.problem.action_shape[0])
        return np.asarray(draws.uniform(1)[:, 0] * n_actions).astype(np.int64)


@dataclass(eq=False, kw_only=True)
class Random(BatchAgent):
    """a uniformly random action"""

    name, _player = "random", _RandomPlayer

    def _mixes(self, problem: Problem) -> tuple[str, ...]:
        return PRIORS


@dataclass(eq=False, kw_only=True)
class Greedy(PosteriorAgent):
    """μ, the posterior mean"""

    name, _rule = "greedy", greedy


@dataclass(eq=False, kw_only=True)
class EpsilonGreedy(SampleMeanAgent):
    """m, the sample mean, or a uniform arm with probability ε

    `epsilon` is a number, or a function of the number of finished rounds.
    """

    epsilon: float | Callable[[int], float] = 0.1
    name, _rule = "epsilon-greedy", epsilon_greedy

    def __post_init__(self) -> None:
        if not callable(self.epsilon):
            checks.number("epsilon", self.epsilon, 0, 1)
