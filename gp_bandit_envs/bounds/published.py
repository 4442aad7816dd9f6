"""Published regret bounds, as functions of a problem."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from gp_bandit_envs import checks
from gp_bandit_envs.arms.bernoulli import BernoulliProblem
from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.kernels import Bumps
from gp_bandit_envs.gp.points import integer_root
from gp_bandit_envs.gp.problem import GPProblem


def _rounds(problem: Problem, rounds: ArrayLike | None) -> Floats:
    problem._require_one_game("A bound")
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
    if not isinstance(problem, GaussianProblem | BernoulliProblem):
        raise ValueError("The Lai–Robbins bound is for Gaussian and Bernoulli arms.")
    means = checks.one_or_each("means", means, problem.n_arms, "arm", *problem._value_range)
    worse = means < means.max()
    with np.errstate(divide="ignore", invalid="ignore"):  # an arm without noise costs nothing
        terms = ((means.max() - means) / problem._divergences(means))[worse]
    return np.log(_rounds(problem, rounds)) * float(terms.sum())


def orkg_bound(
    problem: Problem, smoothness: float, delta: float = 0.01, rounds: ArrayLike | None = None
) -> Floats:
    """L σε √(8KT ln(2KT/(δπ_{T−1}))): Theorem 1 of Lee and Powell (2022).

    ORKG's regret is below it with probability 1 − δ. The theorem shows that a finite `smoothness`
    constant L exists but gives no value, so you must state one. σε is the largest arm's noise.
    """
    if not isinstance(problem, GaussianProblem) or problem.prior_cov is not None:
        raise ValueError("ORKG's Theorem 1 covers independent Gaussian arms only.")
    smoothness = checks.number("smoothness", smoothness, 0, strict=True)
    delta = checks.number("delta", delta, 0, 1, strict=True)
    t = _rounds(problem, rounds)
    pi_last = 6 / (math.pi * t) ** 2
    pulls = problem.n_arms * t
    noise_sd = float(problem.noise_sd.max())
    return smoothness * noise_sd * np.sqrt(8 * pulls * np.log(2 * pulls / (delta * pi_last)))


def _require_papers_game(problem: GPProblem, theorem: str) -> None:
    problem._require_one_game("A bound")
    if problem._repeats_pay or problem.n_initial:
        raise ValueError(
            f"Theorem {theorem} is for the best value, without noise or initial rounds."
        )


def gp_upper_bound(problem: Problem, mean_lipschitz: float | None = None) -> float:
    """Theorem 4.1 of Grünewälder et al. (2010), for the grid strategy and so the optimal one.

    A prior mean that is a function needs `mean_lipschitz`, its constant in the sup-norm.
    """
    if not isinstance(problem, GPProblem):
        raise ValueError("Theorem 4.1 is for the GP game, not for arms.")
    _require_papers_game(problem, "4.1")
    if mean_lipschitz is None and callable(problem.mean):
        raise ValueError("The prior mean is a function: pass its constant as mean_lipschitz.")
    slope = checks.number("mean_lipschitz", mean_lipschitz or 0.0, 0)
    constant, alpha = problem.kernel.holder(problem.dim)
    half_cells = 2 * integer_root(problem.horizon, problem.dim)
    spread = constant / half_cells**alpha
    return (
        4 * math.sqrt(spread * math.log(2 * problem.horizon))
        + 15 * math.sqrt(spread * (alpha + 3) * problem.dim / alpha)
        + slope / half_cells
    )


def gp_lower_bound(problem: Problem, *, corrected: bool = True) -> float:
    """Theorem 4.5 of Grünewälder et al. (2010), on `kernel="bumps"`.

    With M_n the maximum of n standard normals, the paper gives peak × (E M_2T − E M_T), which is
    `corrected=False`. A player can beat that by reading a bump near its edge. The default,
    peak × (E max(0, M_2T) − E max(0, M_T)), holds for every player and has the same rate.
    """
    kernel = problem.kernel if isinstance(problem, GPProblem) else None
    if not isinstance(problem, GPProblem) or not isinstance(kernel, Bumps):
        raise ValueError("Theorem 4.5 is for the GP game with kernel='bumps'.")
    _require_papers_game(problem, "4.5")
    if kernel.cells**problem.dim != 2 * problem.horizon or callable(problem.mean):
        raise ValueError("Theorem 4.5 needs cells^dim = 2 × horizon and a constant prior mean.")
    from scipy.integrate import quad

    def chance_between(level: float) -> float:
        """P(M_T < level ≤ M_2T)"""
        below = math.exp(problem.horizon * log_ndtr(level))
        return below * (1 - below)

    return kernel.peak * quad(chance_between, 0 if corrected else -10, 10, points=[1, 2, 3, 4])[0]
