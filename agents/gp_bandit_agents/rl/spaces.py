"""Telling a user which environment a model's spaces belong to."""

from collections.abc import Iterator
from typing import Any

from gymnasium import spaces

from gp_bandit_envs.core.problem import GPProblem, Problem
from gp_bandit_envs.gp.env import MAX_DIM
from gp_bandit_envs.gp.points import integer_root


def _arm_settings(size: int, n: int) -> Iterator[dict[str, Any]]:
    if size == 2 * n + 1:
        yield {"n_arms": n, "observation": "posterior"}
    if size == n + 2:
        yield {"n_arms": n, "observation": "last"}
    if size % 3 == 1 and size > 1:
        yield {"n_arms": n, "observation": "history", "horizon": size // 3}


def _gp_settings(size: int, dim: int, n: int | None) -> Iterator[dict[str, Any]]:
    base: dict[str, Any] = {"dim": dim, "candidates": None}
    if n is not None:
        per_axis = integer_root(n, dim)
        base["candidates"] = per_axis if per_axis**dim == n else f"<your {n} points>"
        if size == 3 * n + 2:
            yield base | {"observation": "posterior"}
    if size == dim + 2:
        yield base | {"observation": "last"}
    if size % (dim + 2) == 1 and size > 1:
        yield base | {"observation": "history", "horizon": size // (dim + 2)}


def is_symmetric(own: spaces.Space[Any], wanted: spaces.Space[Any]) -> bool:
    """Whether a model's actions are the environment's on [−1, 1] in place of [0, 1]."""
    return (
        isinstance(own, spaces.Box)
        and isinstance(wanted, spaces.Box)
        and own.shape == wanted.shape
        and bool(((own.low == -1) & (own.high == 1) & (wanted.low == 0)).all())
    )


def fitting_settings(
    problem: Problem, size: int, action_space: spaces.Space[Any], layout: str | None
) -> str:
    """A sentence that gives the `env_kwargs` that fit observations of this size and layout."""
    found: list[dict[str, Any]] = []
    n = int(action_space.n) if isinstance(action_space, spaces.Discrete) else None
    if not isinstance(problem, GPProblem):
        found = [] if n is None else list(_arm_settings(size, n))
    elif n is not None:
        dims = [problem.dim, *range(1, MAX_DIM + 1)]
        found = [item for dim in dims for item in _gp_settings(size, dim, n)]
    elif action_space.shape is not None and len(action_space.shape) == 1:
        found = list(_gp_settings(size, action_space.shape[0], None))
    found = [settings for settings in found if layout in (None, settings["observation"])]
    if not found:
        return "No env_kwargs of this environment would fit: was it trained on another one?"
    return f"It would fit env_kwargs={found[0]}."
