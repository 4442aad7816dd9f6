"""From what a user gives as `kernel=` to a kernel that the game can play."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.kernels import BUILT_IN, Bumps, Tabulated
from gp_bandit_envs.gp.points import MAX_JOINT_CANDIDATES, integer_root
from gp_bandit_envs.gp.process import Process

DEFAULT_LENGTHSCALE = 0.1


def stated_kernel(
    given: object,
    lengthscale: object,
    variance: float,
    dim: int,
    horizon: int,
    points: Floats | None,
) -> Kernel:
    made = _kernel(given, lengthscale, variance, dim, horizon)
    # A subclass of a built-in kernel may have another formula, so its sampler cannot serve.
    if isinstance(made, Kernel) and not made.alters_a_built_in():
        made.require_dim(dim)
        if type(made) in BUILT_IN.values() or made.sampler(dim) is not None:
            return made
    return _tabulated(made, points)


def other_kernel(given: object, problem: Process) -> Kernel:
    """A kernel in place of the problem's. A name takes its length scale and variance from that."""
    lengthscale, variance, stated = DEFAULT_LENGTHSCALE, 1.0, problem.kernel
    if isinstance(given, str):
        variance = stated.variance
        if issubclass(BUILT_IN[checks.one_of("kernel", given, BUILT_IN)], Stationary):
            lengthscale = getattr(stated, "lengthscale", lengthscale)
    sizes = (problem.dim, problem.horizon, problem.candidates)
    return stated.replaced_by(stated_kernel(given, lengthscale, variance, *sizes))


def require_lengthscale(kernels: Sequence[Kernel]) -> None:
    if not any(isinstance(kernel, Stationary) for kernel in kernels):
        raise ValueError("lengthscale is for 'rbf' and the Matérn kernels, and this one has none.")


def _kernel(given: Any, lengthscale: Any, variance: float, dim: int, horizon: int) -> Any:
    if isinstance(given, dict) and "_kind" in given:
        settings = dict(given)
        given = BUILT_IN[checks.one_of("kernel", settings.pop("_kind"), BUILT_IN)](**settings)
    default_scale = bool((checks.floats("lengthscale", lengthscale) == DEFAULT_LENGTHSCALE).all())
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


def _tabulated(function: Callable[[Floats, Floats], ArrayLike], points: Floats | None) -> Tabulated:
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
