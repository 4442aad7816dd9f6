"""Rules that read the posterior directly."""

from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief
from gp_bandit_envs.arrays import Floats


def thompson(belief: Belief, round: Round) -> Floats:
    return belief.draw(round.draws)


def bayes_ucb(belief: Belief, round: Round) -> Floats:
    return belief.quantile(max(0.5, 1 - 1 / (round.t + 1)))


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
