"""Reading and running a torch model."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.save_util import load_from_zip_file

from gp_bandit_agents.rl.imitation import SharedCellPolicy
from gp_bandit_agents.rl.shared_policy import SharedPolicy
from gp_bandit_envs.arrays import Array, Observations, Record, Space

LEARNERS: Record = {kind.__name__: kind for kind in (PPO, A2C, DQN, SAC, RecurrentPPO)}


def policy_class(learner: str, network: str) -> Any:
    ours = {"shared": SharedPolicy, "shared-cell": SharedCellPolicy}
    return ours.get(network) or LEARNERS[learner].policy_aliases[network]


def policy_kwargs(settings: Record) -> Record:
    """JSON cannot name a class, so `relu` stands for SB3's `activation_fn`."""
    kwargs = dict(settings)
    if kwargs.pop("relu", False):
        kwargs["activation_fn"] = torch.nn.ReLU
    return kwargs


def rebuild_policy(
    learner: str,
    network: str,
    settings: Record,
    weights: dict[str, Array],
    observation_space: Space,
    action_space: Space,
) -> Any:
    """A policy from names, numbers and arrays alone, so nothing is unpickled."""
    with torch.random.fork_rng():
        kind = policy_class(learner, network)
        policy = kind(observation_space, action_space, lambda _: 0.0, **policy_kwargs(settings))
    return with_weights(policy, weights)


def with_weights(policy: Any, weights: dict[str, Array]) -> Any:
    policy.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return policy


def load_zip(path: Path) -> Any:
    """The policy in a trusted zip, of whatever algorithm, with what else the zip records."""
    try:
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        settings = dict(data["policy_kwargs"]) | ({"use_sde": True} if data.get("use_sde") else {})
        kind = data["policy_class"]
        schedule = [] if issubclass(kind, ARSPolicy) else [lambda _: 0.0]  # ARS has no optimiser
        policy = kind(data["observation_space"], data["action_space"], *schedule, **settings)
        policy.load_state_dict(parameters["policy"])
    except (AssertionError, KeyError, ValueError, RuntimeError, TypeError) as error:
        raise ValueError(f"{path} is not a Stable-Baselines3 model ({error!r}).") from None
    return SimpleNamespace(**data | {"policy": policy, "env": None})


@torch.no_grad()
def action_distribution(policy: Any, observations: Observations, memory: Any) -> Record:
    """{"logits"}, or {"mean", "sd"} before any squashing, or {} for a policy with neither."""
    if isinstance(policy, SharedCellPolicy):
        return {"logits": policy.logits(observations, memory)[0]}
    tensor = policy.obs_to_tensor(observations)[0]
    if hasattr(policy, "lstm_actor"):
        layers, _, hidden = policy.lstm_hidden_state_shape
        memory = memory or [np.zeros((layers, len(tensor), hidden), np.float32)] * 2
        state = tuple(torch.as_tensor(part, device=policy.device) for part in memory)
        starts = torch.zeros(len(tensor), device=policy.device)
        found = policy.get_distribution(tensor, state, starts)[0].distribution
    elif hasattr(policy, "get_distribution"):
        found = policy.get_distribution(tensor).distribution
    elif hasattr(getattr(policy, "actor", None), "action_dist"):
        mean, log_sd, extra = policy.actor.get_action_dist_params(tensor)
        found = policy.actor.action_dist.proba_distribution(mean, log_sd, **extra).distribution
    else:
        return {}
    if hasattr(found, "logits"):
        return {"logits": found.logits.cpu().numpy()}
    return {"mean": found.loc.cpu().numpy(), "sd": found.scale.cpu().numpy()}
