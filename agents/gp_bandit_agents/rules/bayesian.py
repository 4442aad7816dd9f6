"""Rules that read the posterior directly."""

from typing import Unpack

from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arrays import Floats


def thompson(belief: Belief, round: Round) -> Floats:
    return belief.draw(round.draws)


def bayes_ucb(belief: Belief, round: Round) -> Floats:
    return belief.quantile(max(0.5, 1 - 1 / (round.t + 1)))


def lin_ucb(belief: Belief, round: Round, *, alpha: float) -> Floats:
    return belief.mean + alpha * belief.sd


class LinUCB(IndexAgent):
    """μ + α σ

    Li, Chu, Langford and Schapire (2010). Their ridge regression with the penalty λ is the belief
    with `noise_sd=1` and `prior_sd` = 1/√λ.
    """

    name, rule = "lin-ucb", staticmethod(lin_ucb)

    def __init__(self, *, alpha: float = 1.0, **options: Unpack[BeliefOptions]) -> None:
        super().__init__(**options)
        checks.number("alpha", alpha, 0)
        self.alpha = alpha


class Thompson(IndexAgent):
    """a joint draw from the posterior

    Thompson (1933).
    """

    name, rule = "thompson", staticmethod(thompson)
    needs, opens_at_centre = ("draw",), False


class BayesUCB(IndexAgent):
    """the posterior quantile max(½, 1 − 1/(t + 1))

    Kaufmann, Cappé and Garivier (2012), with their c = 0.
    """

    name, rule = "bayes-ucb", staticmethod(bayes_ucb)
    needs = ("quantile",)
