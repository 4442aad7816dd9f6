"""Making an environment from its id, with this library's own error messages."""

import inspect
from collections.abc import Mapping
from typing import Any

import gp_bandit_envs
from gp_bandit_envs import checks
from gp_bandit_envs.core.env import BanditEnv


def checked_id(env_id: object) -> str:
    name = env_id.removeprefix("gp_bandit_envs:") if isinstance(env_id, str) else env_id
    return checks.one_of("env_id", name, gp_bandit_envs.ENV_IDS)


def _env_class(env_id: str) -> Any:
    return getattr(gp_bandit_envs, f"{checked_id(env_id).removesuffix('-v0')}Env")


def checked_kwargs(env_kwargs: object) -> dict[str, Any]:
    if env_kwargs is not None and not isinstance(env_kwargs, Mapping):
        raise TypeError(f"env_kwargs={checks.brief(env_kwargs)} is not allowed: it must be a dict.")
    return dict(env_kwargs or {})


def make_env(env_id: str, env_kwargs: Mapping[str, Any] | None = None) -> BanditEnv:
    env: BanditEnv = _env_class(env_id)(**checked_kwargs(env_kwargs))
    return env


def default_arguments(env_id: str) -> dict[str, Any]:
    parameters = inspect.signature(_env_class(env_id)).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}
