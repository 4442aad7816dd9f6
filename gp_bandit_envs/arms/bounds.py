"""Published regret bounds on arms, as functions of a problem."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arms.bernoulli import BernoulliProblem
from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.problem import Problem


def _rounds(problem: Problem, rounds: ArrayLike | None) -> Floats:
    problem.require_one_game("A bound")
    if problem.goal != "total":
        raise ValueError(f"This bound is on cumulative regret, and not for goal={problem.goal!r}.")
    return checks.floats("rounds", problem.horizon if rounds is None else rounds, 1)


def lai_robbins_bound(
    problem: Problem, means: ArrayLike, rounds: ArrayLike | None = None
) -> Floats:
    """ln T × Σ gap / KL(arm, best): the asymptotic floor of Lai and Robbins (1985).

    It concerns fixed `means` and large T, so an agent may lie below it at a finite horizon.
    `rounds` is T, one value or many, and defaults to the horizon.
    """
    if not isinstance(problem, GaussianProblem | BernoulliProblem) or not problem.has_totals:
        raise ValueError("The Lai–Robbins bound is for Gaussian and Bernoulli arms without drift.")
    means = checks.one_or_each("means", means, problem.n_arms, "arm", *problem.value_range)
    worse = means < means.max()
    with np.errstate(divide="ignore", invalid="ignore"):  # an arm without noise costs nothing
        terms = ((means.max() - means) / problem.divergences(means))[worse]
    return np.log(_rounds(problem, rounds)) * float(terms.sum())


def orkg_bound(
    problem: Problem, smoothness: float, delta: float = 0.01, rounds: ArrayLike | None = None
) -> Floats:
    """L σε √(8KT ln(2KT/(δπ_{T−1}))): Theorem 1 of Lee and Powell (2022).

    ORKG's regret is below it with probability 1 − δ. The theorem shows that a finite `smoothness`
    constant L exists but gives no value, so you must state one. σε is the largest arm's noise.
    """
    if not isinstance(problem, GaussianProblem) or problem.prior_cov is not None or problem.drifts:
        raise ValueError("ORKG's Theorem 1 covers independent Gaussian arms without drift only.")
    smoothness = checks.number("smoothness", smoothness, 0, strict=True)
    delta = checks.number("delta", delta, 0, 1, strict=True)
    t = _rounds(problem, rounds)
    pi_last = 6 / (math.pi * t) ** 2
    pulls = problem.n_arms * t
    noise_sd = float(problem.noise_sd.max())
    return smoothness * noise_sd * np.sqrt(8 * pulls * np.log(2 * pulls / (delta * pi_last)))
