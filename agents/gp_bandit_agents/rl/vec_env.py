"""The batched environments behind Stable-Baselines3's own vector interface."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from gp_bandit_agents.common.environments import make_env
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Observations, Record
from gp_bandit_envs.core.vector import WHOLE_VECTOR_ONLY, BanditVectorEnv
from gp_bandit_envs.core.wrappers import ArmRanks, from_symmetric, symmetric_space

_ABOUT_RESETS = ("final_obs", "final_info", "initial")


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
        env_kwargs: Mapping[str, object] | None = None,
        *,
        seed: int | None = None,
        symmetric_actions: bool = False,
        sorted_arms: bool = False,
        reward_scale: float = 1.0,
    ) -> None:
        env = make_env(env_id, env_kwargs)
        self.problem, self.made_from = env.problem, (env_id, dict(env_kwargs or {}))
        self.symmetric_actions = checks.flag("symmetric_actions", symmetric_actions)
        self.sorted_arms = checks.flag("sorted_arms", sorted_arms)
        self.reward_scale = checks.number("reward_scale", reward_scale, 0, strict=True)
        self.render_mode = None
        self.vector = BanditVectorEnv(env, num_envs, AutoresetMode.SAME_STEP)
        self._ranks = ArmRanks(env.problem, env.observation_kind, num_envs) if sorted_arms else None
        seen = self._ranks.space if self._ranks else env.observation_space
        self._began = time.monotonic()
        actions = symmetric_space(env.problem) if symmetric_actions else env.action_space
        super().__init__(num_envs, seen, actions)
        if seed is not None:
            self.seed(seed)

    def _shown(self, observations: Observations, *, remember: bool = True) -> Observations:
        return self._ranks.sort(observations, remember=remember) if self._ranks else observations

    def _note_starts(self, info: Record) -> None:
        for slot in np.flatnonzero(info.get("_initial", False)).tolist():
            self.reset_infos[slot] = {"initial": info["initial"][slot]}

    def set_options(self, options: list[Record] | Record | None = None) -> None:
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
        observations, info = self.vector.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._note_starts(info)
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        return self._shown(observations)

    def step_async(self, actions: object) -> None:
        self._actions = from_symmetric(actions) if self.symmetric_actions else actions
        if self._ranks:
            self._actions = self._ranks.arms(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, _, info = self.vector.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[Record] = [{"TimeLimit.truncated": False} for _ in rewards]
        for part in (info, info.get("final_info", {})):
            for name in [key for key in part if key[0] != "_" and key not in _ABOUT_RESETS]:
                slots = np.flatnonzero(part[f"_{name}"])
                for slot, value in zip(slots.tolist(), part[name][slots].tolist(), strict=True):
                    infos[slot][name] = value
        if len(ended := np.flatnonzero(done)):
            lasts, seconds = np.stack(info["final_obs"][ended]), time.monotonic() - self._began
            lasts = self._shown(lasts, remember=False)
            for slot, last in zip(ended.tolist(), lasts, strict=True):
                episode = {
                    "r": self._returns.item(slot),
                    "l": self._lengths.item(slot),
                    "t": seconds,
                }
                infos[slot].update(terminal_observation=last, episode=episode)
            self._returns[ended] = self._lengths[ended] = 0
            self._note_starts(info)
        scaled = (self.reward_scale * rewards).astype(np.float32)
        return self._shown(observations), scaled, done, infos

    def close(self) -> None:
        self.vector.close()

    def action_masks(self) -> Bools:
        """(slots, actions): False for a spare arm. `MaskablePPO` reads these."""
        masks = self.vector.action_masks()
        return self._ranks.by_rank(masks) if self._ranks else masks

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Its own attributes, and those of each slot's episode, such as `problem` and `means`."""
        slots = self._get_indices(indices)
        if attr_name != "problem" and hasattr(self, attr_name):
            return [getattr(self, attr_name) for _ in slots]
        return [getattr(self.vector.slot_view(slot), attr_name) for slot in slots]

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name) or attr_name in dir(self.vector.single)

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set: the slots share one frozen game.")

    def env_method(
        self,
        method_name: str,
        *method_args: object,
        indices: VecEnvIndices = None,
        **kwargs: object,
    ) -> list[Any]:
        slots = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[slots])
        if method_name in WHOLE_VECTOR_ONLY:
            raise AttributeError(
                f"{method_name} cannot be called: the slots are not separate objects."
            )
        methods = (getattr(self.vector.slot_view(slot), method_name) for slot in slots)
        return [method(*method_args, **kwargs) for method in methods]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # Monitor's statistics are built in, and SB3's evaluate_policy asks this before using them.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
