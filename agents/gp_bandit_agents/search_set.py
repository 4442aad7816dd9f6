"""The points that an agent scores in the GP game."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.problem import GPProblem
from gp_bandit_envs.gp.kernels import Bumps
from gp_bandit_envs.gp.points import cell_centres, checked_candidates, even_grid, sobol


def search_set(problem: GPProblem, own: ArrayLike | None = None) -> Floats:
    """The game's candidates. On the cube, the agent's `own`, or a default that fits the kernel."""
    if problem.candidates is not None:
        if own is not None:
            raise ValueError("An agent's candidates are for the cube, and this game has its own.")
        return problem.candidates
    if own is not None:
        return checked_candidates(own, problem.dim)
    if isinstance(problem.kernel, Bumps):
        return cell_centres(problem.kernel.cells, problem.dim)
    if problem.dim == 1:
        half = max(50, math.ceil(5 / problem.kernel.scales(1)[0]), problem.horizon)
        return even_grid(2 * min(half, 1024) + 1, 1)
    return even_grid(33, 2) if problem.dim == 2 else sobol(10, problem.dim)


def nearest_to_centre(points: Floats) -> int:
    return int(np.argmin(((points - 0.5) ** 2).sum(axis=1)))
