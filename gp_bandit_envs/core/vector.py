"""The natively batched environment that `gym.make_vec` returns."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats, Observations
from gp_bandit_envs.core.env import BanditEnv, Slots, checked_seed

MAX_NUMBERS = 10**9


class BanditVectorEnv(VectorEnv[Observations, Any, Any]):
    """`num_envs` copies of an environment. Slot j plays episodes j, j + num_envs, and so on.

    All slots terminate together. The step after that ignores its actions and starts the next
    episodes, which is Gymnasium's next-step autoreset.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(self, env: BanditEnv, num_envs: int) -> None:
        if env.render_mode is not None:
            raise ValueError(
                f"render_mode={env.render_mode!r} is not allowed in the native vector "
                'environment: add vectorization_mode="sync" to render.'
            )
        assert env.observation_space.shape is not None
        per_slot = env._game.truth.floats_per_episode + 3 * env.observation_space.shape[0]
        self.num_envs = checks.integer("num_envs", num_envs, 1, max(1, MAX_NUMBERS // per_slot))
        self.problem = env.problem
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, num_envs)
        self.action_space = batch_space(env.action_space, num_envs)
        self._slots = Slots(env._game, env._observation, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        seed = checked_seed(seed)
        observations = self._slots.reset(self, seed, options)
        super().reset(seed=seed)
        return observations, {}

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        count = self.num_envs
        info: dict[str, Any] = {}
        if self._slots.finished:
            observations, rewards = self._slots.reset(self), np.zeros(count)
        else:
            checked = self.problem.checked_actions(actions, count)
            observations, rewards, info = self._slots.step(checked)
            info |= {f"_{name}": np.ones(count, np.bool_) for name in info}
        terminated = np.full(count, self._slots.finished)
        return observations, rewards.copy(), terminated, np.zeros(count, np.bool_), info
