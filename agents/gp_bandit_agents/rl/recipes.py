"""The tuned training defaults in recipes.toml."""

import functools
import tomllib
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from gp_bandit_envs import checks
from gp_bandit_envs.core.observers import PER_ACTION
from gp_bandit_envs.core.problem import Problem


@dataclass(frozen=True)
class Recipe:
    learner: str
    network: str
    observation: str
    steps: int
    num_envs: int
    settings: dict[str, Any]
    network_settings: dict[str, Any] = field(default_factory=dict)
    reward_scale: float = 1.0
    sorted_arms: bool = False
    symmetric_actions: bool = False
    deterministic: bool = True


@functools.cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("recipes.toml").read_text("utf-8"))


def algorithms() -> list[str]:
    return list(_tables())


def recipe_for(
    algo: str, problem: Problem, overrides: dict[str, Any], observation: str | None = None
) -> Recipe:
    """The algorithm's table, then those of the problem's family, then the user's `overrides`."""
    table = _tables()[checks.one_of("algo", algo, _tables())]
    if algo == "sac" and problem.n_actions is not None:
        raise ValueError("algo='sac' needs continuous actions: GPMaxBandit-v0 without candidates.")
    merged = {name: value for name, value in table.items() if name in Recipe.__annotations__}
    for layer in (
        table.get("arms", {}) if problem._has_arms else {},
        table.get(problem.family, {}),
    ):
        merged |= layer | {"settings": merged["settings"] | layer.get("settings", {})}
    for name, value in overrides.items():
        if name in ("num_envs", "reward_scale", "deterministic"):
            merged[name] = value
        else:
            merged["settings"] = merged["settings"] | {name: value}
    if "batch_size" in overrides:
        merged["settings"].pop("minibatches", None)
    if observation not in (None, merged["observation"]):
        is_per_action = observation in PER_ACTION
        if (merged["network"] == "shared" and not is_per_action) or (
            algo == "sac" and is_per_action
        ):
            raise ValueError(
                f"algo={algo!r} cannot read observation={observation!r}: try 'ppo-mlp'."
            )
        merged |= {"observation": observation, "sorted_arms": False}
    # DQN, and any policy that reads the posterior, picks among candidates even on the cube.
    picks = merged["observation"] in PER_ACTION or algo == "dqn"
    merged["symmetric_actions"] = problem.n_actions is None and not picks
    return Recipe(**merged)
