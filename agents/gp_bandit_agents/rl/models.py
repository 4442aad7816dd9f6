"""Everything that builds, reads or runs a torch model."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib import RecurrentPPO
from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import configure_logger

from gp_bandit_agents.rl.imitation import Imitation, SharedCellPolicy
from gp_bandit_agents.rl.recipes import Recipe
from gp_bandit_agents.rl.shared_policy import SharedPolicy
from gp_bandit_agents.rl.vec_env import BanditVecEnv
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Observations

_LEARNERS: dict[str, Any] = {
    "PPO": PPO, "A2C": A2C, "DQN": DQN, "SAC": SAC, "RecurrentPPO": RecurrentPPO,
    "Imitation": Imitation,
}  # fmt: skip
_LEAST = {"n_steps": 2, "batch_size": 2, "n_epochs": 1, "minibatches": 1, "buffer_size": 1}


def _policy_class(learner: str, network: str) -> Any:
    return SharedPolicy if network == "shared" else _LEARNERS[learner].policy_aliases[network]


def _policy_kwargs(settings: dict[str, Any]) -> dict[str, Any]:
    """JSON cannot name a class, so `relu` stands for SB3's `activation_fn`."""
    kwargs = dict(settings)
    if kwargs.pop("relu", False):
        kwargs["activation_fn"] = torch.nn.ReLU
    return kwargs


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and one thread repeats exactly."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def checked_device(device: Any) -> Any:
    """Stable-Baselines3 would fall back on the CPU without a word."""
    try:
        if device != "auto":
            torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise ValueError(f"device={checks.brief(device)} cannot be used here: {cause}") from None
    return device


def checked_callbacks(given: Any) -> list[BaseCallback]:
    listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
    if not all(
        isinstance(x, BaseCallback) or (callable(x) and not isinstance(x, type)) for x in listed
    ):
        raise TypeError(
            f"callback={checks.brief(given)} is not allowed: it must be an instance of "
            "Stable-Baselines3's BaseCallback, a function of (locals, globals), or a list of those."
        )
    return [x if isinstance(x, BaseCallback) else _stopping_on_false(x) for x in listed]


def _stopping_on_false(function: Callable[..., Any]) -> BaseCallback:
    """SB3 would also stop for a function that returns nothing."""
    return ConvertCallback(lambda *both: (answer := function(*both)) is None or bool(answer))


def build_model(
    recipe: Recipe, env_id: str, env_kwargs: dict[str, Any], seed: int, device: Any = "cpu"
) -> Any:
    env = BanditVecEnv(
        env_id,
        recipe.num_envs,
        env_kwargs,
        symmetric_actions=recipe.symmetric_actions,
        sorted_arms=recipe.sorted_arms,
        reward_scale=recipe.reward_scale,
    )
    settings, learner = dict(recipe.settings), _LEARNERS[recipe.learner]
    fixed = ("policy", "env", "policy_kwargs", "seed", "device")
    allowed = [name for name in checks.argument_names(learner) if name not in fixed]
    checks.known_names(recipe.learner, settings.keys() - {"minibatches"}, allowed, "setting")
    rate = checks.number("learning_rate", settings.pop("learning_rate"), 0, strict=True)
    if settings.get("n_steps") == "horizon":
        # One rollout is then a batch of whole episodes. The cap bounds its memory.
        settings["n_steps"] = min(max(env.problem.horizon, 2), 1000)
    for name, value in settings.items():
        if name in _LEAST:
            checks.integer(name, value, _LEAST[name])
        elif name in ("gamma", "gae_lambda", "tau"):
            checks.number(name, value, 0, 1)
    if "minibatches" in settings:
        rollout = settings["n_steps"] * recipe.num_envs
        settings["batch_size"] = max(2, rollout // settings.pop("minibatches"))
    return learner(
        _policy_class(recipe.learner, recipe.network),
        env,
        learning_rate=lambda remaining: rate * max(remaining, 0.0),
        policy_kwargs=_policy_kwargs(recipe.network_settings),
        seed=seed,
        device=device,
        **settings,
    )


def resume(model: Any, weights: dict[str, NDArray[Any]], steps: int) -> None:
    """Go on from these weights and this count of steps, with episodes that they have not met."""
    try:
        _with_weights(model.policy, weights)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:200]
        raise ValueError(f"The policy to resume does not fit this game or size: {cause}") from None
    model.num_timesteps = steps
    model.env.set_options({"episode": steps + model.n_envs})
    if hasattr(model, "learning_starts"):  # its replay buffer is empty
        model.learning_starts += steps


def learn(
    model: Any, steps: int, name: str, on_step: Callable[[int], None], callbacks: list[BaseCallback]
) -> None:
    def own(*_: object) -> bool:
        on_step(model.num_timesteps)
        return True

    if model.verbose or model.tensorboard_log:  # SB3 would add a resumed run to the latest log
        model.set_logger(configure_logger(model.verbose, model.tensorboard_log, name))
    else:
        model.set_logger(Logger(None, []))  # SB3's own would leave an empty temporary folder
    # SB3 logs by rollouts or by episodes, so `on_step` does that instead, by steps.
    model.learn(
        steps, [ConvertCallback(own), *callbacks], log_interval=None,
        reset_num_timesteps=not model.num_timesteps,
    )  # fmt: skip


def weights_of(model: Any) -> dict[str, NDArray[Any]]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in model.policy.state_dict().items()}


def rebuild_policy(
    learner: str,
    network: str,
    settings: dict[str, Any],
    weights: dict[str, NDArray[Any]],
    observation_space: spaces.Space[Any],
    action_space: spaces.Space[Any],
) -> Any:
    """A policy from names, numbers and arrays alone, so nothing is unpickled."""
    with torch.random.fork_rng():
        kind = _policy_class(learner, network)
        policy = kind(observation_space, action_space, lambda _: 0.0, **_policy_kwargs(settings))
    return _with_weights(policy, weights)


def _with_weights(policy: Any, weights: dict[str, NDArray[Any]]) -> Any:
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
def action_distribution(policy: Any, observations: Observations, memory: Any) -> dict[str, Any]:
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
