"""Wrappers that make the environments easier to learn."""

from typing import Any, SupportsFloat, TypeAlias, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorActionWrapper, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Array, Bools, Env, Floats, Ints, Observations, Record
from gp_bandit_envs.core.env import BanditEnv
from gp_bandit_envs.core.observers import SORTED, observation_size, space_with_layout
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.vector import BanditVectorEnv

_Wrapper: TypeAlias = gym.Wrapper[Observations, Any, Observations, Any]
_Step: TypeAlias = tuple[Observations, SupportsFloat, bool, bool, Record]


def symmetric_space(problem: Problem) -> spaces.Box:
    if problem.n_actions is not None:
        raise ValueError("Actions on [-1, 1] are for GPMaxBandit-v0 without candidates.")
    return spaces.Box(-1.0, 1.0, problem.actions.shape, np.float32)


def from_symmetric(actions: object) -> Floats:
    """Map [−1, 1] onto [0, 1]."""
    return (checks.floats("action", actions, -1, 1) + 1) / 2


class ArmRanks:
    """Lists each episode's arms by posterior mean, highest first, and remembers that order."""

    def __init__(self, problem: Problem, observation: str, count: int) -> None:
        problem, n_arms = problem.largest_game, problem.largest_game.n_actions or 0
        if (
            observation != "posterior"
            or not n_arms
            or observation_size(problem, observation) != 2 * n_arms + 1
        ):
            raise ValueError(
                "Sorted arms need an environment with arms and observation='posterior'."
            )
        self.space = space_with_layout(2 * n_arms + 1, SORTED)
        self._actions, self._order = problem.actions, np.tile(np.arange(n_arms), (count, 1))

    def sort(self, observations: Observations, *, remember: bool = True) -> Observations:
        n_arms = self._order.shape[1]
        order = np.argsort(-observations[:, :n_arms], axis=1, kind="stable")
        self._order = order if remember else self._order
        columns = np.hstack([order, order + n_arms, np.full_like(order[:, :1], -1)])
        return np.take_along_axis(observations, columns, axis=1)

    def arms(self, ranks: object) -> Ints:
        """The arm at each episode's rank."""
        count = len(self._order)
        return self._order[np.arange(count), self._actions.checked_batch(ranks, count)]

    def by_rank(self, masks: ArrayLike) -> Bools:
        return np.take_along_axis(np.asarray(masks), self._order, axis=1)


def _bandit(env: Any) -> BanditEnv:
    """The single environment, or the one that each slot of a vector environment is like."""
    bare = env.unwrapped
    if isinstance(bare, SyncVectorEnv):
        bare = bare.envs[0].unwrapped
    bare = bare.single if isinstance(bare, BanditVectorEnv) else bare
    if not hasattr(bare, "observation_kind"):  # which a stand-in for an environment has too
        raise TypeError(
            f"env={env} is not allowed: it must come from gp_bandit_envs. For an async vector "
            "environment, give the wrapper to make_vec as wrappers=[...]."
        )
    return cast(BanditEnv, bare)


class _VectorSymmetric(VectorActionWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.single_action_space = symmetric_space(_bandit(env).problem)
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    def actions(self, actions: object) -> Floats:
        return from_symmetric(actions)


class _VectorSorted(VectorWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        bandit = _bandit(env)
        self._ranks = ArmRanks(bandit.problem, bandit.observation_kind, env.num_envs)
        self.single_observation_space = self._ranks.space

    def action_masks(self) -> Bools:
        bare: Any = self.unwrapped
        masks = bare.action_masks() if hasattr(bare, "action_masks") else bare.call("action_masks")
        return self._ranks.by_rank(masks)

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observations, Record]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._ranks.sort(observations), info

    def step(self, actions: object) -> tuple[Observations, Array, Array, Array, Record]:
        observations, rewards, ended, cut, info = self.env.step(self._ranks.arms(actions))
        if len(slots := np.flatnonzero(info.get("_final_obs", False))):
            lasts = self._ranks.sort(np.stack(info["final_obs"][slots]), remember=False)
            info["final_obs"][slots] = np.fromiter(lasts, object, len(slots))
        return self._ranks.sort(observations), rewards, ended, cut, info


class _OrVector:
    """Given a vector environment, a wrapper's class returns its `_vector_form`."""

    def __new__(cls, *args: object, **kwargs: object) -> Any:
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

    def action(self, action: object) -> Floats:
        return from_symmetric(action)


class SortedArms(_OrVector, _Wrapper, gym.utils.RecordConstructorArgs):
    """Lists arms by posterior mean, highest first. Action i pulls the arm at rank i.

    Given a vector environment, it returns a vector wrapper.
    """

    _vector_form = _VectorSorted

    def __init__(self, env: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._problem = _bandit(env).problem.largest_game
        self._ranks = ArmRanks(self._problem, _bandit(env).observation_kind, 1)
        self.observation_space = self._ranks.space
        if "n_arms" in self._problem.vary:  # otherwise the masks of a wrapper inside show through
            self.action_masks = self._sorted_masks

    def _sorted_masks(self) -> Bools:
        return np.asarray(self._ranks.by_rank([self.env.get_wrapper_attr("action_masks")()])[0])

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observations, Record]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._ranks.sort(observation[None])[0], info

    def step(self, action: object) -> _Step:
        arm = self._ranks.arms(self._problem.actions.checked(action))[0]
        observation, reward, terminated, truncated, info = self.env.step(arm)
        return self._ranks.sort(observation[None])[0], reward, terminated, truncated, info


class FixedInfo(_Wrapper, gym.utils.RecordConstructorArgs):
    """Every info has `value` and `regret` alone, with NaN where there is none yet.

    That is for recorders, such as Minari's `DataCollector`, that need the same keys throughout.
    """

    def __init__(self, env: Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observations, Record]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, _fixed(info)

    def step(self, action: object) -> _Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, _fixed(info)


def _fixed(info: Record) -> Record:
    return {name: info.get(name, np.nan) for name in ("value", "regret")}
