"""Rules with no model of what exploring is worth."""

from collections.abc import Callable, Collection
from typing import Unpack

import numpy as np

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.belief_options import SampleMeanOptions
from gp_bandit_agents.core.index_agent import IndexAgent, SampleMeanAgent
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_envs import Belief, Problem, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations
from gp_bandit_envs.core.problem import SIZES
from gp_bandit_envs.core.tasks import PRIORS


def greedy(belief: Belief, round: Round) -> Floats:
    return belief.mean


def epsilon_greedy(
    belief: Belief, round: Round, *, epsilon: float | Callable[[int], float]
) -> Floats:
    if callable(epsilon):
        if np.isinf(belief.sd).any(axis=0).all():  # unpulled arms go first, so 1/t is never 1/0
            return belief.mean
        # A schedule such as 5/t starts above 1, which means always.
        epsilon = checks.number(f"epsilon({round.t})", epsilon(round.t), 0)
    explores = round.draws.uniform(1)[:, 0] < epsilon
    return np.where(explores, 0.0, belief.mean)  # equal scores are a uniform choice


class _RandomPlayer(Player):
    def choose(self, observations: Observations | None) -> Actions:
        return self.problem.actions.uniform(self.round.draws)


class Random(BatchAgent):
    """a uniformly random action"""

    name = "random"

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return _RandomPlayer(problem, seeds)

    def mixes(self, problem: Problem) -> Collection[str]:
        return (*SIZES, *PRIORS)


class Greedy(IndexAgent):
    """μ, the posterior mean"""

    name, rule = "greedy", staticmethod(greedy)


class EpsilonGreedy(SampleMeanAgent):
    """m, the sample mean, or a uniform arm with probability ε

    `epsilon` is a number, or a function of the number of finished rounds.
    """

    name, rule = "epsilon-greedy", staticmethod(epsilon_greedy)

    def __init__(
        self, *, epsilon: float | Callable[[int], float] = 0.1, **options: Unpack[SampleMeanOptions]
    ) -> None:
        super().__init__(**options)
        if not callable(epsilon):
            checks.number("epsilon", epsilon, 0, 1)
        self.epsilon = epsilon
