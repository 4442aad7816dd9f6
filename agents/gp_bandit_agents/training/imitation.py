"""Learning by imitating the `rollouts` of a teacher."""

from typing import Any, ClassVar, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor, nn

from gp_bandit_agents.benchmark.rollouts import rollouts
from gp_bandit_agents.rl.imitation import SharedCellPolicy
from gp_bandit_agents.rl.vec_env import BanditVecEnv
from gp_bandit_envs.arrays import Record


class Imitation(BaseAlgorithm):
    """Behaviour cloning. Each update is on new episodes of the `teacher`, one per environment."""

    policy: SharedCellPolicy
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"shared-cell": SharedCellPolicy}

    def __init__(
        self,
        policy: Any,
        env: BanditVecEnv | None,
        learning_rate: Any = 1e-2,
        teacher: str = "gittins",
        policy_kwargs: Record | None = None,
        tensorboard_log: str | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "cpu",
        _init_setup_model: bool = True,  # SB3's `load` passes False, and then restores the rest
    ) -> None:
        super().__init__(
            policy, env, learning_rate, policy_kwargs, tensorboard_log=tensorboard_log,
            verbose=verbose, device=device, support_multi_env=True, seed=seed,
        )  # fmt: skip
        if _init_setup_model and env is not None:
            self.teacher, self._made_from = teacher, env.made_from
            self._setup_model()

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        spaces_and_rate = self.observation_space, self.action_space, self.lr_schedule
        self.policy = SharedCellPolicy(*spaces_and_rate, **self.policy_kwargs).to(self.device)
        values = self._lessons(0)[0][1:, :, -2]
        if values.numel() > 1 and values.std() > 0:
            self.policy.centre, self.policy.spread = values.mean(), values.std()

    def _lessons(self, first: int) -> tuple[Tensor, Tensor, Tensor]:
        """Observations, the teacher's actions, and which of them are within their episode."""
        env_id, env_kwargs = self._made_from
        data = rollouts(
            env_id, self.teacher, episodes=self.n_envs, env_kwargs=env_kwargs,
            seed=self.seed or 0, first=first, progress=False,
        )  # fmt: skip
        is_real = np.arange(data.actions.shape[1]) < data.lengths[:, None]
        observations, actions, real = (
            torch.as_tensor(array.swapaxes(0, 1), device=self.device)
            for array in (data.observations, data.actions, is_real)
        )
        return observations, actions, real

    def learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int | None = None,
        tb_log_name: str = "Imitation",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total, callback = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total:
            # An episode has at least one step, so no episode with this number has been seen.
            observations, actions, is_real = self._lessons(self.num_timesteps)
            self._update_current_progress_remaining(self.num_timesteps, total)
            self._update_learning_rate(self.policy.optimizer)
            loss = nn.functional.cross_entropy(
                self.policy(observations)[0][is_real], actions[is_real]
            )
            self.policy.optimizer.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(self.policy.parameters(), 1.0)
            self.policy.optimizer.step()
            self.logger.record("train/loss", loss.item())
            self.num_timesteps += int(is_real.sum())
            if not callback.on_step():
                break
        callback.on_training_end()
        return self

    def dump_logs(self) -> None:
        self.logger.dump(self.num_timesteps)
