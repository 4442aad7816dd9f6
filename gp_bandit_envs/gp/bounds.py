"""The regret bounds of Grünewälder et al. (2010), as functions of a problem."""

import math

from scipy.special import log_ndtr

from gp_bandit_envs import checks
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.kernels import Bumps
from gp_bandit_envs.gp.points import integer_root
from gp_bandit_envs.gp.problem import GPProblem


def _require_papers_game(problem: GPProblem, theorem: str) -> None:
    problem.require_one_game("A bound")
    if problem.repeats_pay or problem.n_initial:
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
