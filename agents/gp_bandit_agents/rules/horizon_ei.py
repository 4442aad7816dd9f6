"""Expected improvement that allows for the rounds still to come."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.core.index_agent import RulePlayer
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.ei import EI, ClimbingPlayer, ei, log_ei_over
from gp_bandit_envs import GPProblem
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations


def raised_level(best: Any, log_ei: Floats, left: int) -> Any:
    """A gain counts only above what the later rounds will find."""
    return best + math.sqrt(left) * np.exp(log_ei.max(axis=0))


def rounds_to_finish(dim: int, can_climb: bool) -> int:
    """The last rounds are EI's. On the cube it needs a few to find the top of the best peak."""
    return dim + 2 if can_climb else 1


def horizon_ei(belief: Any, round: Round, *, neighbours: Floats) -> Floats:
    """log q + 3r/(r + 3) log Q. `neighbours` is the square of the prior correlation."""
    r, best = round.left, belief.incumbent
    log_q = log_ei_over(raised_level(best, log_ei_over(best, belief), r), belief)
    q = np.exp(log_q - log_q.max(axis=0))
    # A point is worth more where it also informs promising neighbours.
    scores = log_q + 3 * r / (r + 3) * np.log(neighbours @ q)
    return np.where(q >= 0.25, scores, -math.inf)


class _HorizonPlayer(ClimbingPlayer):
    def __init__(self, agent: "HorizonEI", problem: GPProblem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        self.rule = self._scores_now

    @property
    def _is_ei(self) -> bool:
        return bool(self.round.left < rounds_to_finish(self.problem.dim, self._climbs))

    def _scores_now(self, belief: Any, round: Round) -> Floats:
        if self._is_ei:
            return ei(belief, round)
        return horizon_ei(belief, round, neighbours=belief._prior().squared_correlation)

    def choose(self, observations: Observations | None) -> Actions:
        return (ClimbingPlayer if self._is_ei else RulePlayer).choose(self, observations)


@dataclass(eq=False, kw_only=True)
class HorizonEI(EI):
    """EI above a raised level, weighted by the same at correlated points

    With r rounds after this one, q(x) is the expected improvement over best + √r max EI, and
    Q(x) = Σ ρ(x, x′)² q(x′) with ρ the prior correlation. It plays the highest q Q^(3r/(r + 3))
    among the points with q ≥ ¼ max q. The last round is EI's, and on the cube the last D + 2.
    """

    name, _player, _needs_joint_prior = "horizon-ei", _HorizonPlayer, True
