"""Telling a user which environment a model's spaces belong to."""

from collections.abc import Iterator
from typing import Any

from gymnasium import spaces

from gp_bandit_envs.gp.env import MAX_DIM
from gp_bandit_envs.gp.points import integer_root
from gp_bandit_envs.problems import GPProblem, Problem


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


def fitting_settings(
    problem: Problem, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
) -> str:
    """A sentence that gives the `env_kwargs` under which these spaces would fit."""
    shape = observation_space.shape
    found: list[dict[str, Any]] = []
    if shape is not None and len(shape) == 1:
        n = int(action_space.n) if isinstance(action_space, spaces.Discrete) else None
        if not isinstance(problem, GPProblem):
            found = [] if n is None else list(_arm_settings(shape[0], n))
        elif n is not None:
            dims = [problem.dim, *range(1, MAX_DIM + 1)]
            found = [item for dim in dims for item in _gp_settings(shape[0], dim, n)]
        elif action_space.shape is not None and len(action_space.shape) == 1:
            found = list(_gp_settings(shape[0], action_space.shape[0], None))
    if not found:
        return "No env_kwargs of this environment would fit: was it trained on another one?"
    return f"It would fit env_kwargs={found[0]}."
