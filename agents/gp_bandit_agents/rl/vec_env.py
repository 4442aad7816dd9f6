"""The batched environments behind Stable-Baselines3's own vector interface."""

import time
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from gp_bandit_agents.common.environments import make_env
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Observations
from gp_bandit_envs.core.vector import BanditVectorEnv
from gp_bandit_envs.core.wrappers import from_symmetric, sort_arms, sorted_space, symmetric_space


class BanditVecEnv(VecEnv):
    """An SB3 `VecEnv` that steps `num_envs` episodes in one call.

    At an episode's end, `info` has `terminal_observation` and the `episode` statistics that
    `Monitor` would give, before `reward_scale`. `symmetric_actions` and `sorted_arms` do what the
    wrappers of those names do.
    """

    def __init__(
        self,
        env_id: str,
        num_envs: int,
        env_kwargs: Mapping[str, Any] | None = None,
        *,
        seed: int | None = None,
        symmetric_actions: bool = False,
        sorted_arms: bool = False,
        reward_scale: float = 1.0,
    ) -> None:
        env = make_env(env_id, env_kwargs)
        self.problem = env.problem
        self.symmetric_actions = checks.flag("symmetric_actions", symmetric_actions)
        self.sorted_arms = checks.flag("sorted_arms", sorted_arms)
        self.reward_scale = checks.number("reward_scale", reward_scale, 0, strict=True)
        seen = sorted_space(env.problem, env._observation) if sorted_arms else env.observation_space
        self.render_mode = None
        self._env = BanditVectorEnv(env, num_envs)
        self._started = time.monotonic()
        actions = symmetric_space(env.problem) if symmetric_actions else env.action_space
        super().__init__(num_envs, seen, actions)
        if seed is not None:
            self.seed(seed)

    def _shown(self, observations: Observations) -> Observations:
        if self.sorted_arms:
            observations, self._order = sort_arms(observations)
        return observations

    def _next_episodes(self, seed: int | None = None, options: Any = None) -> Observations:
        self._returns = np.zeros(self.num_envs)
        return self._shown(self._env.reset(seed=seed, options=options)[0])

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """`{"episode": i}` gives the slots episodes i, i + 1 and so on. A list must do the same."""
        if isinstance(options, list | tuple) and any(options):
            first = options[0].get("episode", 0)
            if list(options) != [{"episode": first + slot} for slot in range(self.num_envs)]:
                raise ValueError(
                    f"options={checks.brief(options)} is not allowed: the {self.num_envs} slots "
                    "play consecutive episodes. For any others, use SB3's DummyVecEnv."
                )
        super().set_options(options)

    def reset(self) -> Observations:
        observations = self._next_episodes(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = from_symmetric(actions) if self.symmetric_actions else actions
        if self.sorted_arms:
            ranks = self.problem.checked_actions(actions, self.num_envs)
            self._actions = self._order[np.arange(self.num_envs), ranks]

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, _, info = self._env.step(self._actions)
        observations = self._shown(observations)
        self._returns += rewards
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in rewards]
        for name, values in info.items():
            if not name.startswith("_"):
                for slot, value in zip(infos, values.tolist(), strict=True):
                    slot[name] = value
        if done[0]:
            statistics = {"l": self.problem.horizon, "t": time.monotonic() - self._started}
            for slot, last, total in zip(infos, observations, self._returns.tolist(), strict=True):
                slot.update(terminal_observation=last, episode={"r": total, **statistics})
            observations = self._next_episodes()
        return observations, (self.reward_scale * rewards).astype(np.float32), done, infos

    def close(self) -> None:
        self._env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set: the slots share one frozen problem.")

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise AttributeError(f"{method_name} cannot be called: the slots are not separate objects.")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        # Monitor's statistics are built in, and SB3's evaluate_policy asks this before using them.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
