"""The finite-horizon Gittins index as an agent."""

from collections.abc import Collection
from typing import Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.climbing import ClimbingAgent
from gp_bandit_envs import Belief, Problem, checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.gittins import EXACT_ROUNDS, Rounds, require_discount


def gittins(belief: Belief, round: Round, *, width: float, discount: float) -> Floats:
    left = round.left + 1 if isinstance(round.left, int) else np.rint(round.left).astype(int) + 1
    rounds = Rounds(left, left + round.t)
    return belief.mean + width * belief.gittins_bonus(rounds, float(discount))


class Gittins(ClimbingAgent):
    """the finite-horizon Gittins index, μ + width × its bonus

    It is good to 1e-3 up to 1,000 rounds left, and is Lattimore's (2016) approximation before
    that. Of correlated actions it takes each marginal posterior. A `width` of 1.08 on Gaussian
    arms, or 1.05 on Bernoulli ones, does a little better in games of about 100 rounds. With
    `discount` γ, the index values a reward k rounds ahead at γ^k.
    """

    name, rule, needs = "gittins", staticmethod(gittins), ("gittins_bonus",)

    def __init__(
        self, *, width: float = 1.0, discount: float = 1.0, **options: Unpack[BeliefOptions]
    ) -> None:
        super().__init__(**options)
        checks.number("width", width, 0)
        checks.number("discount", discount, 0, 1)
        self.width, self.discount = width, discount

    def require(self, problem: Problem, belief: Belief) -> None:
        super().require(problem, belief)
        require_discount(self.discount, problem.horizon)

    def mixes(self, problem: Problem) -> Collection[str]:
        return {*super().mixes(problem)} - (
            {"horizon", "drift"} if problem.horizon > EXACT_ROUNDS else set()
        )
