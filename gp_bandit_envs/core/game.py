"""A game. The single environment, the vector environments and `compare` all play this one class."""

from dataclasses import dataclass

from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.truth import Truth


@dataclass(frozen=True)
class Game:
    problem: Problem
    truth: Truth
    goal: type[Goal]

    def start(self, seed: int, first: int, count: int) -> Goal:
        return self.goal(self.truth, seed, first, count)
