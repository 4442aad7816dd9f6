"""The Gaussian-process environment: its arguments and what they mean."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.goals import Best, BestPaidLast
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.kernels import BUILT_IN, Bumps, Tabulated
from gp_bandit_envs.gp.objectives import OBJECTIVES
from gp_bandit_envs.gp.points import (
    MAX_JOINT_CANDIDATES,
    checked_candidates,
    checked_points,
    integer_root,
)
from gp_bandit_envs.gp.problem import MAX_DIM, GPProblem
from gp_bandit_envs.gp.truth import DrawnFunctions, FixedObjective, GPEpisodes

MAX_HORIZON = 2_000
_DEFAULT_LENGTHSCALE = 0.1
_GOALS = {"improvement": Best, "terminal": BestPaidLast}


class GPMaxBanditEnv(BanditEnv):
    """`GPMaxBandit-v0`: find a high value of an unknown function in `horizon` noiseless plays.

    Each `reset` draws the function from a Gaussian process on [0, 1]^dim. Action: a point, as
    `Box(0, 1, (dim,))`, or with `candidates` the number of one. The rewards of an episode add up to
    its best value. At the last step `info["regret"]` is the supremum minus that value.

    Args:
        kernel: A name, a kernel object, or with `candidates` any function k(a, b) that maps an
            (m, dim) and an (n, dim) array to an (m, n) covariance.
        lengthscale: One number, or one per axis, for `"rbf"` and the Matérn kernels.
        mean: A number, or a function from an (n, dim) array to n values.
        candidates: A count of evenly spaced points per axis, or an array of points.
        function: An objective to play in place of draws: `"branin"`, `"hartmann3"`,
            `"hartmann6"`, or a function from an (n, dim) array to n values.
        optimum: The supremum of your `function`. Without it, a search estimates one.
        observation: `"history"`, `"last"`, or with `candidates` `"posterior"`.
        reward: `"improvement"` pays the first value and each rise; `"terminal"` pays at the end.
        track_regret: False spares the search for the supremum.
    """

    def __init__(
        self,
        dim: int = 1,
        horizon: int = 10,
        kernel: str | Callable[[Floats, Floats], Any] = "rbf",
        lengthscale: float | Sequence[float] = _DEFAULT_LENGTHSCALE,
        variance: float = 1.0,
        mean: float | Callable[[Floats], Any] = 0.0,
        candidates: ArrayLike | None = None,
        function: str | Callable[[Floats], Any] | None = None,
        optimum: float | None = None,
        observation: str = "history",
        reward: str = "improvement",
        track_regret: bool = True,
        render_mode: str | None = None,
        **unknown: Any,
    ) -> None:
        self._refuse(unknown)
        dim = checks.integer("dim", dim, 1, MAX_DIM)
        horizon = checks.integer("horizon", horizon, 1, MAX_HORIZON)
        goal = _GOALS[checks.one_of("reward", reward, _GOALS)]
        track_regret = checks.flag("track_regret", track_regret)
        if optimum is not None:
            optimum = checks.number("optimum", optimum)
            if not callable(function):
                raise ValueError(f"optimum={optimum} is allowed only with a function of your own.")
        if function is not None and not callable(function):
            name, function = function, OBJECTIVES[checks.one_of("function", function, OBJECTIVES)]
            if dim not in (1, function.dim):
                raise ValueError(f"dim={dim} is not allowed: function={name!r} has {function.dim}.")
            dim = function.dim
        points = None if candidates is None else checked_candidates(candidates, dim)
        made = _kernel(kernel, lengthscale, variance, dim, horizon)
        sampler = None
        # A subclass of a built-in kernel may have another formula, so its sampler cannot serve.
        if isinstance(made, Kernel) and not made._alters_a_built_in():
            made._require_dim(dim)
            sampler = made.sampler(dim)
        if sampler is None:
            made = _tabulated(made, points)
            sampler = made.sampler(dim)
        mean = mean if callable(mean) else checks.number("mean", mean)
        problem = GPProblem(dim=dim, horizon=horizon, kernel=made, mean=mean, candidates=points)
        truth = (
            DrawnFunctions(problem, track_regret, sampler)
            if function is None
            else FixedObjective(problem, track_regret, function, optimum)
        )
        super().__init__(Game(problem, truth, goal), observation, render_mode)

    def function(self, points: ArrayLike) -> Floats:
        """The current episode's function on an (n, dim) array. It uses up no round."""
        episodes, problem = self._current().episodes, self.problem
        assert isinstance(episodes, GPEpisodes)
        assert isinstance(problem, GPProblem)
        return episodes.function(checked_points("points", points, problem.dim))


def _kernel(given: Any, lengthscale: Any, variance: float, dim: int, horizon: int) -> Any:
    if isinstance(given, dict) and "_kind" in given:
        settings = dict(given)
        given = BUILT_IN[checks.one_of("kernel", settings.pop("_kind"), BUILT_IN)](**settings)
    default_scale = bool((checks.floats("lengthscale", lengthscale) == _DEFAULT_LENGTHSCALE).all())
    if callable(given):
        if not default_scale or variance != 1.0:
            raise ValueError(
                f"lengthscale={checks.brief(lengthscale)} and variance={variance} cannot change a "
                "kernel object: set them on the kernel itself."
            )
        return given
    kind = BUILT_IN[checks.one_of("kernel", given, BUILT_IN)]
    if issubclass(kind, Stationary):
        return kind(lengthscale=lengthscale, variance=variance)
    if not default_scale:
        raise ValueError(
            f"lengthscale={checks.brief(lengthscale)} is not allowed: {given!r} has none."
        )
    if kind is Bumps:
        return Bumps(cells=_bump_cells(horizon, dim), variance=variance)
    return kind(variance=variance)


def _tabulated(function: Callable[[Floats, Floats], Any], points: Floats | None) -> Tabulated:
    if points is None:
        raise ValueError(
            f"kernel={checks.brief(function)} is your own, so it needs candidates: on the "
            f"continuous cube, choose from {', '.join(BUILT_IN)}, or a Stationary subclass whose "
            "frequencies cover this dim."
        )
    checks.integer("len(candidates), with your own kernel", len(points), 1, MAX_JOINT_CANDIDATES)
    return Tabulated(function, points)


def _bump_cells(horizon: int, dim: int) -> int:
    cells = integer_root(2 * horizon, dim)
    if cells**dim != 2 * horizon:
        fitting = [m**dim // 2 for m in range(max(2, cells - 1), cells + 3) if m % 2 == 0]
        raise ValueError(
            f"horizon={horizon} is not allowed: kernel='bumps' needs 2 × horizon = m^{dim} for a "
            f"whole m, such as horizon={' or '.join(map(str, fitting))}."
        )
    return cells
