"""Online knowledge gradient (Ryzhov and Powell 2009), and its form for repeated pulls."""

from typing import Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.kg import KnowledgeGradientAgent
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arrays import Floats


def online_score(mean: Floats, nu: Floats, rounds_after_this: float | Floats) -> Floats:
    """What a pull pays now, plus what its lesson pays in each later round."""
    return mean + rounds_after_this * nu


def okg(belief: Belief, round: Round, *, discount: float) -> Floats:
    r, gamma = round.left, discount
    weight = r if gamma == 1 else gamma * (1 - gamma**r) / (1 - gamma)
    return online_score(belief.mean, belief.knowledge_gradient(), weight)


class OKG(KnowledgeGradientAgent):
    """μ + rν, with r rounds after this one

    With `discount` γ below 1, r becomes γ(1 − γ^r)/(1 − γ).
    """

    name, rule = "okg", staticmethod(okg)

    def __init__(self, *, discount: float = 1.0, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.number("discount", discount, 0, 1)
        self.discount = discount


def okg_star(belief: Belief, round: Round, *, weight: float) -> Floats:
    r = round.left
    return online_score(belief.mean, belief.rise_per_pull(np.maximum(r, 1)), weight * r)


class OKGStar(IndexAgent):
    """μ + weight × (r/m) ν_m, where ν_m is the knowledge gradient of m pulls

    One pull teaches little about an arm that is well measured, so online KG can lock on a wrong
    one. This values the best number of repeats, as Frazier and Powell's KG(*) does. On
    correlated arms it takes each arm's marginal posterior.
    """

    name, rule, needs = "okg-star", staticmethod(okg_star), ("rise_per_pull",)

    def __init__(self, *, weight: float = 1.0, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.number("weight", weight, 0)
        self.weight = weight
