"""Wrappers that make the environments easier to learn."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Ints, Observations
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.observers import SORTED, observation_size, space_with_layout
from gp_bandit_envs.core.problem import Problem


def symmetric_space(problem: Problem) -> spaces.Box:
    if problem.n_actions is not None:
        raise ValueError("Actions on [-1, 1] are for GPMaxBandit-v0 without candidates.")
    return spaces.Box(-1.0, 1.0, problem.action_shape, np.float32)


def from_symmetric(actions: Any) -> Floats:
    """Map [−1, 1] onto [0, 1]."""
    return (checks.floats("action", actions, -1, 1) + 1) / 2


def sorted_space(problem: Problem, observation: str) -> spaces.Space[Any]:
    require_sortable(problem, observation)
    return space_with_layout(observation_size(problem, observation), SORTED)


def require_sortable(problem: Problem, observation: str) -> None:
    if not problem._has_arms or observation != "posterior":
        raise ValueError("Sorted arms need an environment with arms and observation='posterior'.")


def sort_arms(observations: Observations) -> tuple[Observations, Ints]:
    """Posterior observations with the highest mean first, and the arm at each rank."""
    n_arms = observations.shape[-1] // 2
    order = np.argsort(-observations[..., :n_arms], axis=-1, kind="stable")
    columns = np.concatenate([order, order + n_arms, np.full_like(order[..., :1], -1)], axis=-1)
    return np.take_along_axis(observations, columns, axis=-1), order


def _bandit(env: gym.Env[Any, Any]) -> BanditEnv:
    if not isinstance(env.unwrapped, BanditEnv):
        raise TypeError(f"env={env} is not allowed: it must come from gp_bandit_envs.")
    return env.unwrapped


class SymmetricActions(gym.ActionWrapper[Observations, Any, Any], gym.utils.RecordConstructorArgs):
    """Takes actions on [−1, 1], which suits policies whose first outputs are centred on 0."""

    def __init__(self, env: gym.Env[Observations, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.action_space = symmetric_space(_bandit(env).problem)

    def action(self, action: Any) -> Floats:
        return from_symmetric(action)


class SortedArms(
    gym.Wrapper[Observations, Any, Observations, Any], gym.utils.RecordConstructorArgs
):
    """Lists arms by posterior mean, highest first. Action i pulls the arm at rank i."""

    def __init__(self, env: gym.Env[Observations, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._problem = _bandit(env).problem
        self.observation_space = sorted_space(self._problem, _bandit(env)._observation)
        self._order: Ints = np.arange(self._problem.n_actions or 0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        observation, self._order = sort_arms(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Observations, Any, bool, bool, dict[str, Any]]:
        arm = self._order[self._problem.checked_action(action)[0]]
        observation, reward, terminated, truncated, info = self.env.step(arm)
        observation, self._order = sort_arms(observation)
        return observation, reward, terminated, truncated, info
