"""The SB3 policy that shares one network over arms or candidates."""

import warnings
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from gp_bandit_agents.rl.shared_network import LOGIT_SCALE, action_inputs, first_best, n_inputs
from gp_bandit_envs.arrays import Record, Space
from gp_bandit_envs.core.observers import PER_ACTION, SORTED, layout_of

_STOCK_ONLY = ("net_arch", "activation_fn")


class _SharedNetworks(nn.Module):
    def __init__(self, n_actions: int, size: int, width: int, context_size: int) -> None:
        super().__init__()
        self._context_size, inputs = context_size, n_inputs(size - context_size, n_actions)
        self.latent_dim_pi, self.latent_dim_vf = n_actions, 64
        self.actor = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 1),
        )
        self.embedding = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.critic = nn.Sequential(
            nn.Linear(width + inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()
        )

    def _inputs(self, observations: torch.Tensor) -> Any:
        """The belief has taken in any context, so the network passes over it."""
        return action_inputs(observations[:, self._context_size :], self.latent_dim_pi, torch)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = self._inputs(observations)
        return self._logits(inputs), self._value_features(inputs)

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self._logits(self._inputs(observations))

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self._value_features(self._inputs(observations))

    def _logits(self, inputs: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.actor(inputs).squeeze(-1)
        return LOGIT_SCALE * logits

    def _value_features(self, inputs: torch.Tensor) -> torch.Tensor:
        leader = inputs[torch.arange(len(inputs)), inputs[:, :, 0].argmax(dim=1)]
        features: torch.Tensor = self.critic(torch.cat([self.embedding(inputs).mean(1), leader], 1))
        return features


class SharedPolicy(ActorCriticPolicy):
    """Scores each arm or candidate with the same small network: `PPO(SharedPolicy, env)`.

    What it learns about one arm then holds for all, which a stock `MlpPolicy` must learn for each
    position apart. It needs `observation="posterior"` or `"relative"`.
    `policy_kwargs={"width": n}` sets the size of the two hidden layers.
    """

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        lr_schedule: Schedule,
        width: int = 32,
        **kwargs: Any,
    ) -> None:
        if not isinstance(action_space, spaces.Discrete):
            raise ValueError(
                "The shared policy needs discrete actions: on the GP, "
                "pass candidates=51 and observation='posterior'."
            )
        layout = layout_of(observation_space)
        if layout not in (None, *PER_ACTION, SORTED):
            raise ValueError(
                f"The shared policy needs observation='posterior' or 'relative', not {layout!r}."
            )
        for name in _STOCK_ONLY:
            if kwargs.pop(name, None) is not None:
                message = f"The shared policy has no use for {name}: set its size with width."
                if layout is not None:
                    raise ValueError(message)
                # A zip whose space has no layout may hold one, and must still load.
                warnings.warn(message, stacklevel=2)
        self._width = width
        kwargs.setdefault("ortho_init", False)
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build_mlp_extractor(self) -> None:
        assert isinstance(self.action_space, spaces.Discrete)
        n, context_size = (
            int(self.action_space.n),
            getattr(self.observation_space, "context_size", 0),
        )
        networks: Any = _SharedNetworks(n, self.features_dim, self._width, context_size)
        self.mlp_extractor = networks

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        # The shared network gives the logits itself. SB3's last layer would mix the arms again.
        self.action_net = nn.Identity()
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _predict(self, observation: Any, deterministic: bool = False) -> torch.Tensor:
        if not deterministic:
            return super()._predict(observation)
        features: Any = self.extract_features(observation, self.pi_features_extractor)
        logits = self.mlp_extractor.forward_actor(features)
        return torch.as_tensor(first_best(logits.detach().cpu().numpy()), device=self.device)

    def _get_constructor_parameters(self) -> Record:
        stock = super()._get_constructor_parameters()
        return {name: stock[name] for name in stock.keys() - _STOCK_ONLY} | {"width": self._width}
