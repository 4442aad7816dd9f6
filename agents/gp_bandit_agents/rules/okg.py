"""Online knowledge gradient (Ryzhov and Powell 2009), and its form for repeated pulls."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.core.index_agent import ArmsPosteriorAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.kg import KnowledgeGradientAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arms.independent import expected_rise
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.belief import NormalBelief
from gp_bandit_envs.numerics.lanes import gaps_to_best_other


def online_score(mean: Floats, nu: Floats, rounds_after_this: float) -> Floats:
    """What a pull pays now, plus what its lesson pays in each later round."""
    return mean + rounds_after_this * nu


def okg(belief: NormalBelief, round: Round, *, discount: float) -> Floats:
    r, gamma = round.left, discount
    weight = r if gamma == 1 else gamma * (1 - gamma**r) / (1 - gamma)
    return online_score(belief.mean, belief.knowledge_gradient(), weight)


@dataclass(eq=False, kw_only=True)
class OKG(KnowledgeGradientAgent):
    """μ + rν, with r rounds after this one

    With `discount` γ below 1, r becomes γ(1 − γ^r)/(1 − γ).
    """

    discount: float = 1.0
    name, _rule = "okg", okg

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("discount", self.discount, 0, 1)


def okg_star(belief: Any, round: Round, *, weight: float) -> Floats:
    r, variance, noise = round.left, belief.sd**2, belief.noise_sd**2
    q = gaps_to_best_other(belief.mean) ** 2 / variance
    # The number of pulls at which the knowledge gradient per pull is highest. fmax passes over 0/0.
    m = np.fmin(np.fmax(noise * (q - 1 + np.sqrt(1 + q * (6 + q))) / (4 * variance), 1), max(r, 1))
    s = variance / np.sqrt(variance + noise / m)  # the sd of the change that they make to the mean
    nu = expected_rise(belief.mean, np.where(variance > 0, s, 0.0))
    return online_score(belief.mean, nu / m, weight * r)


@dataclass(eq=False, kw_only=True)
class OKGStar(ArmsPosteriorAgent):
    """μ + weight × (r/m) ν_m, where ν_m is the knowledge gradient of m pulls

    One pull teaches little about an arm that is well measured, so online KG can lock on a wrong
    one. This values the best number of repeats, as Frazier and Powell's KG(*) does. On
    correlated arms it takes each arm's marginal posterior.
    """

    weight: float = 1.0
    name, _rule, _families = "okg-star", okg_star, ("gaussian",)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("weight", self.weight, 0)
