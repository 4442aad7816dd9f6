"""Posteriors for a batch of episodes. Observations and agents share them."""

import numpy as np

from gp_bandit_envs.arms import beta, correlated, independent
from gp_bandit_envs.arms.beta import BetaBelief
from gp_bandit_envs.arms.correlated import CorrelatedGaussian
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.core.belief import Belief, NormalBelief
from gp_bandit_envs.core.problem import ArmsProblem, BernoulliProblem
from gp_bandit_envs.gp.belief import GPBelief

__all__ = [
    "Belief",
    "BetaBelief",
    "CorrelatedGaussian",
    "GPBelief",
    "IndependentGaussian",
    "NormalBelief",
    "arms_belief",
    "posterior_mean",
]


def arms_belief(problem: ArmsProblem, count: int) -> Belief:
    """The prior that the problem calls for, once for each of `count` episodes."""
    if isinstance(problem, BernoulliProblem):
        return BetaBelief(problem.n_arms, count)
    if problem.prior_cov is not None:
        return CorrelatedGaussian(problem, count)
    return IndependentGaussian(problem.prior_mean, problem.prior_sd, problem.noise_sd, count)


def posterior_mean(problem: ArmsProblem, pulls: Ints, sums: Floats) -> Floats:
    """The posterior mean from (episodes, arms) totals; −inf at an arm of which nothing is known."""
    if isinstance(problem, BernoulliProblem):
        return beta.mean_from_totals(pulls, sums)
    if problem.prior_cov is not None:
        return np.array(
            [correlated.mean_from_totals(problem, *row) for row in zip(pulls, sums, strict=True)]
        )
    return independent.mean_from_totals(problem, pulls, sums)
