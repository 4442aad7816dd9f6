"""Wrappers that make the environments easier to learn."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorActionWrapper, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats, Ints, Observations
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.observers import SORTED, observation_size, space_with_layout
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.vector import BanditVectorEnv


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


def _bandit(env: Any) -> BanditEnv:
    """The single environment, or the one that each slot of a vector environment is like."""
    bare = env.unwrapped
    if isinstance(bare, SyncVectorEnv):
        bare = bare.envs[0].unwrapped
    bare = bare._env if isinstance(bare, BanditVectorEnv) else bare
    if not isinstance(bare, BanditEnv):
        raise TypeError(
            f"env={env} is not allowed: it must come from gp_bandit_envs. For an async vector "
            "environment, give the wrapper to make_vec as wrappers=[...]."
        )
    return bare


def ranked_arms(frame: Problem, order: Ints, ranks: Any) -> Ints:
    """The arm at each slot's rank."""
    return order[np.arange(len(order)), frame.checked_actions(ranks, len(order))]


class _VectorSymmetric(VectorActionWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.single_action_space = symmetric_space(_bandit(env).problem)
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    def actions(self, actions: Any) -> Floats:
        return from_symmetric(actions)


class _VectorSorted(VectorWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._problem = _bandit(env)._game.problem
        self.single_observation_space = sorted_space(self._problem, _bandit(env)._observation)
        self._order = np.tile(np.arange(self._problem.n_actions or 0), (env.num_envs, 1))

    def action_masks(self) -> Bools:
        bare: Any = self.unwrapped
        masks = bare.action_masks() if hasattr(bare, "action_masks") else bare.call("action_masks")
        return np.take_along_axis(np.asarray(masks), self._order, axis=1)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        observations, info = self.env.reset(seed=seed, options=options)
        observations, self._order = sort_arms(observations)
        return observations, info

    def step(self, actions: Any) -> Any:
        observations, *rest, info = self.env.step(ranked_arms(self._problem, self._order, actions))
        observations, self._order = sort_arms(observations)
        for slot in np.flatnonzero(info.get("_final_obs", False)):
            info["final_obs"][slot] = sort_arms(info["final_obs"][slot])[0]
        return observations, *rest, info


class _OrVector:
    """Given a vector environment, a wrapper's class returns its `_vector_form`."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        env, form = next(iter([*args, *kwargs.values()]), None), vars(cls).get("_vector_form")
        return form(env) if form and isinstance(env, VectorEnv) else super().__new__(cls)


class SymmetricActions(
    _OrVector, gym.ActionWrapper[Observations, Any, Any], gym.utils.RecordConstructorArgs
):
    """Takes actions on [−1, 1], which suits policies whose first outputs are centred on 0.

    Given a vector environment, it returns a vector wrapper.
    """

    _vector_form = _VectorSymmetric

    def __init__(self, env: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.action_space = symmetric_space(_bandit(env).problem)

    def action(self, action: Any) -> Floats:
        return from_symmetric(action)


class SortedArms(
    _OrVector, gym.Wrapper[Observations, Any, Observations, Any], gym.utils.RecordConstructorArgs
):
    """Lists arms by posterior mean, highest first. Action i pulls the arm at rank i.

    Given a vector environment, it returns a vector wrapper.
    """

    _vector_form = _VectorSorted

    def __init__(self, env: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._problem = _bandit(env)._game.problem
        self.observation_space = sorted_space(self._problem, _bandit(env)._observation)
        self._order: Ints = np.arange(self._problem.n_actions or 0)
        if (
            "n_arms" in self._problem._varies
        ):  # otherwise the masks of a wrapper inside show through
            self.action_masks = self._sorted_masks

    def _sorted_masks(self) -> Bools:
        return np.asarray(self.env.get_wrapper_attr("action_masks")())[self._order]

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


class FixedInfo(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Every info has `value` and `regret` alone, with NaN where there is none yet.

    That is for recorders, such as Minari's `DataCollector`, that need the same keys throughout.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**arguments)
        return observation, _fixed(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, _fixed(info)


def _fixed(info: dict[str, Any]) -> dict[str, Any]:
    return {name: info.get(name, np.nan) for name in ("value", "regret")}
