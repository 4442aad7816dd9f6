"""Rules that read the posterior directly."""

from dataclasses import dataclass

from gp_bandit_agents.core.index_agent import ArmsPosteriorAgent, PosteriorAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, Problem
from gp_bandit_envs.arrays import Floats


def thompson(belief: Belief, round: Round) -> Floats:
    return belief.draw(round.draws)


def bayes_ucb(belief: Belief, round: Round) -> Floats:
    return belief.quantile(max(0.5, 1 - 1 / (round.t + 1)))


@dataclass(eq=False, kw_only=True)
class Thompson(PosteriorAgent):
    """a joint draw from the posterior

    Thompson (1933).
    """

    name, _rule = "thompson", thompson
    _needs_joint_prior, _opens_at_centre = True, False


@dataclass(eq=False, kw_only=True)
class BayesUCB(ArmsPosteriorAgent):
    """the posterior quantile max(½, 1 − 1/(t + 1))

    Kaufmann, Cappé and Garivier (2012), with their c = 0.
    """

    name, _rule = "bayes-ucb", bayes_ucb

    @classmethod
    def _plays(cls, problem: Problem) -> bool:
        return problem._has_arms
