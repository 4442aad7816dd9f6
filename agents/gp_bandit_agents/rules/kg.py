"""The knowledge gradient, as an agent and as a function."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arms.correlated import log_knowledge_gradient
from gp_bandit_envs.arms.envs import MAX_CORRELATED_ARMS
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Actions, Bools, Floats
from gp_bandit_envs.numerics.covariance import checked_covariance

_FEWEST = 30  # actions, below which ceilings cost more than they save


def kg(belief: Belief, round: Round) -> Floats:
    return belief.log_knowledge_gradient()


class _Hopeful(NamedTuple):
    """A belief as the knowledge-gradient rules read it, with given values of log ν."""

    mean: Floats
    uncertain_sd: Callable[[], Floats]
    log_nu: Floats

    def log_knowledge_gradient(self) -> Floats:
        return self.log_nu.copy()

    def knowledge_gradient(self) -> Floats:
        return np.exp(self.log_nu)


class KnowledgeGradientAgent(IndexAgent):
    """Where a belief has cheap bounds on ν, the rule is shown the ceilings, and the true ν
    wherever a ceiling could win. The choice is then the one that all the true ν would give.

    A score must not fall as its own ν rises, and `needs_exact` names any other ν that matter.
    """

    needs = ("knowledge_gradient",)

    def needs_exact(self, belief: Belief, floors: Floats, ceilings: Floats) -> Bools:
        """Which ν the scores of other actions may depend on, given these bounds on each."""
        return np.zeros(floors.shape, np.bool_)

    def opening_row(self, belief: Belief, round: Round) -> int | None:
        """Where repeats pay, the GP is a correlated bandit, and ν itself chooses the first play."""
        return None if belief.repeats_pay else belief.opening_row()

    def choose(self, belief: Belief, round: Round) -> Actions:
        # A user's subclass may have a rule of any shape.
        if not hasattr(belief, "gradients") or len(belief.mean) < _FEWEST or self.runs_users_code():
            return super().choose(belief, round)
        floors, ceilings = (gradients := belief.gradients()).bounds()
        with np.errstate(divide="ignore"):
            log_nu = np.log(ceilings)
        hopeful = cast(Belief, _Hopeful(belief.mean, belief.uncertain_sd, log_nu))
        is_exact, scores = log_nu == -math.inf, self.masked_scores(belief, round, hopeful)
        wanted = self.needs_exact(belief, floors, ceilings)
        wanted |= (scores == scores.max(axis=0)) | (floors == floors.max(axis=0)) & (floors > 0)
        while (wanted := wanted & ~is_exact).any():
            gradients.write_exact(wanted, log_nu)
            is_exact |= wanted
            scores = self.masked_scores(belief, round, hopeful)
            wanted = scores >= np.where(is_exact, scores, -math.inf).max(axis=0)
        return belief.actions_at(round.argmax(scores))


class KG(KnowledgeGradientAgent):
    """log ν, the knowledge gradient

    It measures to learn which action is best and ignores the rewards on the way (Frazier, Powell
    and Dayanik 2008, 2009). ν itself soon underflows, so the logarithm is ranked.
    """

    name, rule, score_unit = "kg", staticmethod(kg), 1.0


def kg_star(belief: Belief, round: Round) -> Floats:
    return np.log(belief.rise_per_pull(round.left + 1))


class KGStar(IndexAgent):
    """log (ν_m / m), where ν_m is the knowledge gradient of the best number m of pulls

    Frazier and Powell's KG(*). It goes on measuring where no single pull could change the choice.
    """

    name, rule, score_unit = "kg-star", staticmethod(kg_star), 1.0
    needs = ("rise_per_pull",)


def knowledge_gradient(
    mean: ArrayLike,
    *,
    sd: ArrayLike | None = None,
    cov: ArrayLike | None = None,
    noise_sd: ArrayLike,
    log: bool = False,
) -> Floats:
    """For each alternative, the expected rise in the highest mean from measuring it once.

    Give `sd` for independent beliefs or `cov` for correlated ones. `log=True` returns log ν, which
    stays finite where ν underflows to 0. An `sd` of inf, a flat prior, gives inf.
    """
    means = checks.vector("mean", mean)
    size = len(means)
    noise = checks.one_or_each("noise_sd", noise_sd, size, "alternative", 0)
    if (sd is None) == (cov is None):
        raise ValueError("Pass either sd, for independent beliefs, or cov, for correlated ones.")
    if cov is None:
        sds = checks.one_or_each("sd", sd, size, "alternative", 0, math.inf)
        belief = IndependentGaussian(means, sds, noise, 1)
        log_nu = belief.mask_scores(belief.log_knowledge_gradient())[:, 0]
    else:
        checks.integer("len(mean), with cov", size, 1, MAX_CORRELATED_ARMS)
        matrix = checked_covariance("cov", cov, size, "mean")
        log_nu = log_knowledge_gradient(means, np.sqrt(np.diag(matrix).clip(0)), matrix, noise)
    return log_nu if checks.flag("log", log) else np.exp(log_nu)
