"""A policy with memory that sees only its last pull. SB3 zips name this module."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor, nn

from gp_bandit_agents.rl.shared_network import first_best
from gp_bandit_envs.arrays import Space


class SharedCellPolicy(BasePolicy):
    """Each arm has a memory, which one GRU cell rewrites with the value whenever it is pulled.

    One small network then scores each arm from its memory and the time left. What it learns about
    one arm holds for all, which a single memory for the whole game must learn for each apart.
    """

    centre: Tensor
    spread: Tensor

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        lr_schedule: Any,
        width: int = 32,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.cell = nn.GRUCell(1, width)
        self.head = nn.Sequential(nn.Linear(width + 1, width), nn.ReLU(), nn.Linear(width, 1))
        self.register_buffer("centre", torch.zeros(()))
        self.register_buffer("spread", torch.ones(()))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1))

    def forward(self, observations: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits for `"last"` observations of (rounds, episodes), and the memory after them."""
        pulls, values, time_left = torch.split(observations, [observations.shape[2] - 2, 1, 1], 2)
        if memory is None:
            memory = observations.new_zeros(*pulls.shape[1:], self.cell.hidden_size)
        memories = []
        for pulled, value in zip(
            pulls[..., None], (values - self.centre) / self.spread, strict=True
        ):
            own = (memory * pulled).sum(dim=1)
            memory = memory + pulled * (self.cell(value, own) - own)[:, None]
            memories.append(memory)
        clock = time_left[..., None].expand(*pulls.shape, 1).sqrt()
        return 10 * self.head(torch.cat([torch.stack(memories), clock], dim=3))[..., 0], memory

    @torch.no_grad()
    def logits(self, observations: Any, state: Any) -> tuple[Any, Any]:
        """Of one round, in numpy."""
        rows = np.reshape(observations, (1, -1, np.shape(observations)[-1]))
        seen = torch.as_tensor(rows, dtype=torch.float32, device=self.device)
        memory = None if state is None else torch.as_tensor(state[0], device=self.device)
        logits, memory = self(seen, memory)
        return logits[0].cpu().numpy(), (memory.cpu().numpy(),)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        if state is not None and episode_start is not None:
            state = (state[0] * np.logical_not(episode_start).reshape(-1, 1, 1),)
        logits, state = self.logits(observation, state)
        if not deterministic:
            logits = logits - torch.empty(logits.shape).exponential_().log().numpy()
        return first_best(logits).reshape(np.shape(observation)[:-1]), state

    def _predict(self, observation: object, deterministic: bool = False) -> Tensor:
        raise TypeError("This policy has a memory: call predict(observation, state).")
