"""The grid strategy, on which the upper bound of Grünewälder et al. (2010) rests."""

from typing import cast

import numpy as np

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import CannotPlay, GPProblem, Problem
from gp_bandit_envs.arrays import Actions, Keys, Observations
from gp_bandit_envs.gp.points import cell_centres, integer_root


class _GridPlayer(Player):
    def __init__(self, problem: GPProblem, seeds: Keys) -> None:
        super().__init__(problem, seeds)
        per_axis = integer_root(problem.horizon - problem.n_initial, problem.dim)
        self._plan: Actions = cell_centres(per_axis, problem.dim)
        if (candidates := problem.candidates) is not None:
            nearest = [((candidates - centre) ** 2).sum(axis=1).argmin() for centre in self._plan]
            self._plan = np.array(nearest, np.int64)

    def choose(self, observations: Observations | None) -> Actions:
        turn = min(max(self.t - self.problem.n_initial, 0), len(self._plan) - 1)
        return np.repeat(self._plan[turn : turn + 1], self.count, axis=0)


class Grid(BatchAgent):
    """the centres of ⌊T^(1/D)⌋^D equal cells, in order

    T leaves out any initial rounds. Spare rounds repeat the last centre. On candidates it
    plays the nearest to each centre.
    """

    name = "grid"

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        if not hasattr(problem, "candidates"):
            raise CannotPlay("its actions are no points of a cube")
        return _GridPlayer(cast(GPProblem, problem), seeds)
