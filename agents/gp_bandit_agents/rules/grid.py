"""The grid strategy, on which the upper bound of Grünewälder et al. (2010) rests."""

from dataclasses import dataclass

import numpy as np

from gp_bandit_agents.core.agent import GP, BatchAgent
from gp_bandit_envs.arrays import Actions, Observations
from gp_bandit_envs.core.problem import GPProblem
from gp_bandit_envs.gp.points import cell_centres, integer_root


@dataclass(eq=False, kw_only=True)
class Grid(BatchAgent):
    """the centres of ⌊T^(1/D)⌋^D equal cells, in order

    Spare rounds repeat the last centre. On candidates it plays the nearest to each centre.
    """

    name = "grid"
    _problems = GP

    def _prepare(self) -> None:
        problem = self._problem
        assert isinstance(problem, GPProblem)
        self._plan: Actions = cell_centres(integer_root(problem.horizon, problem.dim), problem.dim)
        if (candidates := problem.candidates) is not None:
            nearest = [((candidates - centre) ** 2).sum(axis=1).argmin() for centre in self._plan]
            self._plan = np.array(nearest, np.int64)

    def _choose(self, observations: Observations | None) -> Actions:
        turn = min(self._t, len(self._plan) - 1)
        return np.repeat(self._plan[turn : turn + 1], self._count, axis=0)
