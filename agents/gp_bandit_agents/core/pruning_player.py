"""Playing a knowledge-gradient rule on a GP, where most candidates cannot win."""

import copy
import math

import numpy as np

from gp_bandit_agents.core.index_agent import RulePlayer
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.belief import GPBelief

_FEWEST = 30  # candidates, below which ceilings cost more than they save


class PruningPlayer(RulePlayer):
    """It shows the rule a ceiling on each ν, and the true ν wherever the ceiling could win.

    A score must not fall as its own ν rises. The agent's `_needs_exact` names any other ν that
    matter. The choice is then the one that all the true ν would give.
    """

    def deciding_scores(self) -> Floats:
        if not (
            isinstance(self.belief, GPBelief)
            and len(self.belief.mean) >= _FEWEST
            and self.agent._may_prune()
        ):
            return self.scores()
        gradients, hopeful = self.belief._gradients(), copy.copy(self.belief)
        floors, ceilings = gradients.bounds()
        with np.errstate(divide="ignore"):
            log_nu = np.log(ceilings)
        vars(hopeful)["log_knowledge_gradient"] = log_nu.copy
        is_exact, scores = log_nu == -math.inf, self.scores_under(hopeful)
        wanted = self.agent._needs_exact(self.belief, floors, ceilings)
        wanted |= (scores == scores.max(axis=0)) | (floors == floors.max(axis=0)) & (floors > 0)
        while (wanted := wanted & ~is_exact).any():
            gradients.write_exact(wanted, log_nu)
            is_exact |= wanted
            scores = self.scores_under(hopeful)
            wanted = scores >= np.where(is_exact, scores, -math.inf).max(axis=0)
        return scores
