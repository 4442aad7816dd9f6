"""Online knowledge gradient (Ryzhov and Powell 2009)."""

from dataclasses import dataclass

from gp_bandit_agents.core.player import Round
from gp_bandit_agents.rules.kg import KnowledgeGradientAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.belief import NormalBelief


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
