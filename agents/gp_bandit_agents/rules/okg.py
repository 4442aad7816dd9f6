"""Online knowledge gradient (Ryzhov and Powell 2009), and its form for repeated pulls."""

from typing import Unpack

import numpy as np

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.kg import KnowledgeGradientAgent
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arms.independent import expected_rise
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.belief import NormalBelief
from gp_bandit_envs.numerics.lanes import gaps_to_best_other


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


def okg_star(belief: NormalBelief, round: Round, *, weight: float) -> Floats:
    r, variance, noise = round.left, belief.sd**2, belief.noise_sd**2
    q = gaps_to_best_other(belief.mean) ** 2 / variance
    # The number of pulls at which the knowledge gradient per pull is highest. fmax passes over 0/0.
    m = np.fmin(
        np.fmax(noise * (q - 1 + np.sqrt(1 + q * (6 + q))) / (4 * variance), 1), np.maximum(r, 1)
    )
    s = variance / np.sqrt(variance + noise / m)  # the sd of the change that they make to the mean
    nu = expected_rise(belief.mean, np.where(variance > 0, s, 0.0))
    return online_score(belief.mean, nu / m, weight * r)


class OKGStar(IndexAgent):
    """μ + weight × (r/m) ν_m, where ν_m is the knowledge gradient of m pulls

    One pull teaches little about an arm that is well measured, so online KG can lock on a wrong
    one. This values the best number of repeats, as Frazier and Powell's KG(*) does. On
    correlated arms it takes each arm's marginal posterior.
    """

    name, rule, needs = "okg-star", staticmethod(okg_star), ("noise_sd",)

    def __init__(self, *, weight: float = 1.0, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.number("weight", weight, 0)
        self.weight = weight
