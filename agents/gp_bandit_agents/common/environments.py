"""Making an environment from its id, with this library's own error messages."""

import importlib
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.env import BanditEnv


def checked_id(env_id: object) -> str:
    """A registered id. As in `gym.make`, `module:id` first imports the module that registers it."""
    given = env_id
    if isinstance(given, str):
        given = given.removeprefix("gp_bandit_envs:").replace(".py:", ":")
    module, _, name = str(given).rpartition(":")
    if module:
        sys.path += [] if str(Path.cwd()) in sys.path else [str(Path.cwd())]
        importlib.import_module(module)
    return str(given) if name in gym.registry else checks.one_of("env_id", given, known_ids())


def known_ids() -> list[str]:
    """Ours, and whatever else is registered that Gymnasium does not ship."""
    points = {name: spec.entry_point for name, spec in gym.registry.items()}
    homes = {name: str(getattr(point, "__module__", point)) for name, point in points.items()}
    return [name for name, home in homes.items() if not home.startswith("gymnasium")]


def _spec(env_id: str) -> EnvSpec:
    return gym.spec(checked_id(env_id).rpartition(":")[2])


def entry_point(env_id: str) -> Any:
    found = _spec(env_id).entry_point
    return load_env_creator(found) if isinstance(found, str) else found


def registered_arguments(env_id: str) -> Record:
    return dict(_spec(env_id).kwargs)


def checked_kwargs(env_kwargs: object) -> Record:
    if env_kwargs is not None and not isinstance(env_kwargs, Mapping):
        raise TypeError(f"env_kwargs={checks.brief(env_kwargs)} is not allowed: it must be a dict.")
    return dict(env_kwargs or {})


def make_env(env_id: str, env_kwargs: Mapping[str, object] | None = None) -> BanditEnv:
    """The bare environment. Its game is played directly, so nothing else may shape an episode."""
    spec = _spec(env_id)
    env = entry_point(env_id)(**spec.kwargs | checked_kwargs(env_kwargs))
    if not isinstance(env, BanditEnv):
        fault = "is not one of this library's environments, or is wrapped"
    elif (type(env).step, type(env).reset) != (BanditEnv.step, BanditEnv.reset):
        fault = "has a step or reset of its own"
    elif spec.additional_wrappers or (spec.max_episode_steps or 10**9) < env.problem.horizon:
        fault = "is registered with wrappers or a limit on steps"
    else:
        return env
    raise ValueError(
        f"{env_id} {fault}, so it cannot be played in batches. Register one of ours with other "
        "kwargs. If it wraps or extends one of ours, call play(gym.make(...), agent) per episode."
    )


def default_arguments(env_id: str) -> Record:
    parameters = inspect.signature(entry_point(env_id)).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty} | _spec(
        env_id
    ).kwargs
