"""The belief that pictures show."""

import numpy as np

from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.problem import Problem


class Onlooker:
    """Follows one episode from its first round, the initial ones included."""

    def __init__(self, problem: Problem, score: Goal) -> None:
        self.belief, self._actions, self._score = problem.belief_to_draw(), problem.actions, score
        self._see_context()

    def see(self, action: object, value: float) -> None:
        """Take in a round that has just been played."""
        self.belief.update(self._actions.checked(action), np.array([value]))
        self.belief.end_round()
        self._see_context()

    def _see_context(self) -> None:
        if (context := self._score.episodes.context) is not None:
            self.belief.see_context(context)
