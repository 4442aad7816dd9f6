"""Rules that read the posterior directly."""

from dataclasses import dataclass

from gp_bandit_agents.core.agent import EVERYTHING
from gp_bandit_agents.core.rule_agent import ArmsPosteriorAgent, PosteriorAgent
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.beliefs import Belief


@dataclass(eq=False, kw_only=True)
class Thompson(PosteriorAgent[Belief]):
    """a joint draw from the posterior

    Thompson (1933).
    """

    name = "thompson"
    _problems = EVERYTHING
    _needs_joint_prior = True
    _opens_at_centre = False

    def _index(self, belief: Belief) -> Floats:
        return belief.draw(self._round_keys)


@dataclass(eq=False, kw_only=True)
class BayesUCB(ArmsPosteriorAgent[Belief]):
    """the posterior quantile max(½, 1 − 1/(t + 1))

    Kaufmann, Cappé and Garivier (2012), with their c = 0.
    """

    name = "bayes-ucb"

    def _index(self, belief: Belief) -> Floats:
        return belief.quantile(max(0.5, 1 - 1 / (self._t + 1)))
