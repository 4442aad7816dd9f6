"""The knowledge gradient, as an agent and as a function."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.catalog import built_in
from gp_bandit_agents.core.index_agent import PosteriorAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.core.pruning_player import PruningPlayer
from gp_bandit_envs import checks
from gp_bandit_envs.arms.correlated import log_knowledge_gradient
from gp_bandit_envs.arms.envs import MAX_CORRELATED_ARMS
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.belief import NormalBelief
from gp_bandit_envs.numerics.covariance import checked_covariance


def kg(belief: NormalBelief, round: Round) -> Floats:
    return belief.log_knowledge_gradient()


class KnowledgeGradientAgent(PosteriorAgent):
    _families, _needs_joint_prior = ("gaussian", "gp"), True
    _player = PruningPlayer

    def _may_prune(self) -> bool:
        """A user's subclass may have a rule of any shape."""
        return type(self) in built_in().values()

    def _needs_exact(self, belief: NormalBelief, floors: Floats, ceilings: Floats) -> Any:
        """Which ν the scores of other actions may depend on, given these bounds on each."""
        return False

    def _opens(self, belief: Any) -> bool:
        """Where repeats pay, the GP is a correlated bandit, and ν itself chooses the first play."""
        return not belief.problem._repeats_pay


@dataclass(eq=False, kw_only=True)
class KG(KnowledgeGradientAgent):
    """log ν, the knowledge gradient

    It measures to learn which action is best and ignores the rewards on the way (Frazier, Powell
    and Dayanik 2008, 2009). ν itself soon underflows, so the logarithm is ranked.
    """

    name, _rule, _score_unit = "kg", kg, 1.0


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
        log_nu = belief._overrule(belief.log_knowledge_gradient())[:, 0]
    else:
        checks.integer("len(mean), with cov", size, 1, MAX_CORRELATED_ARMS)
        matrix = checked_covariance("cov", cov, size, "mean")
        log_nu = log_knowledge_gradient(means, np.sqrt(np.diag(matrix).clip(0)), matrix, noise)
    return log_nu if checks.flag("log", log) else np.exp(log_nu)
