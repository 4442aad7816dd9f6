"""Expected improvement that allows for the rounds still to come."""

import math
from typing import cast

import numpy as np

from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.ei import EI, ei, log_ei_over
from gp_bandit_envs import Belief
from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.gp.function_belief import FunctionBelief


def raised_level(best: float | Floats, log_ei: Floats, left: int) -> Floats:
    """A gain counts only above what the later rounds will find."""
    return np.asarray(best + math.sqrt(left) * np.exp(log_ei.max(axis=0)))


def rounds_to_finish(dim: int, can_climb: bool) -> int:
    """The last rounds are EI's. On the cube it needs a few to find the top of the best peak."""
    return dim + 2 if can_climb else 1


def is_finishing(belief: FunctionBelief, round: Round) -> bool:
    return int(round.left) < rounds_to_finish(belief.problem.dim, belief.can_climb)


def horizon_ei(belief: FunctionBelief, round: Round) -> Floats:
    """log q + 3r/(r + 3) log Q"""
    if is_finishing(belief, round):
        return ei(belief, round)
    r, best, neighbours = (
        int(round.left),
        belief.incumbent,
        belief.joint_prior().squared_correlation,
    )
    log_q = log_ei_over(raised_level(best, log_ei_over(best, belief), r), belief)
    q = np.exp(log_q - log_q.max(axis=0))
    # A point is worth more where it also informs promising neighbours.
    scores = log_q + 3 * r / (r + 3) * np.log(neighbours @ q)
    return np.where(q >= 0.25, scores, -math.inf)


class HorizonEI(IndexAgent):
    """EI above a raised level, weighted by the same at correlated points

    With r rounds after this one, q(x) is the expected improvement over best + √r max EI, and
    Q(x) = Σ ρ(x, x′)² q(x′) with ρ the prior correlation. It plays the highest q Q^(3r/(r + 3))
    among the points with q ≥ ¼ max q. The last round is EI's, and on the cube the last D + 2.
    """

    name, rule, score_unit = "horizon-ei", staticmethod(horizon_ei), 1.0
    needs, sizes = ("incumbent", "joint_prior"), ()

    def choose(self, belief: Belief, round: Round) -> Actions:
        if is_finishing(cast(FunctionBelief, belief), round):
            return EI().choose(belief, round)
        return super().choose(belief, round)
