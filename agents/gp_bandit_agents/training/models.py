"""Building a torch model from a recipe, and training it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import configure_logger

from gp_bandit_agents.rl.models import LEARNERS, policy_class, policy_kwargs, with_weights
from gp_bandit_agents.rl.vec_env import BanditVecEnv
from gp_bandit_agents.training.imitation import Imitation
from gp_bandit_agents.training.recipes import Recipe
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Array, Record

_LEAST = {"n_steps": 2, "batch_size": 2, "n_epochs": 1, "minibatches": 1, "buffer_size": 1}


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


def _stopping_on_false(function: Callable[..., object]) -> BaseCallback:
    """SB3 would also stop for a function that returns nothing."""
    return ConvertCallback(lambda *both: (answer := function(*both)) is None or bool(answer))


def build_model(
    recipe: Recipe, env_id: str, env_kwargs: Record, seed: int, device: object = "cpu"
) -> Any:
    env = BanditVecEnv(
        env_id,
        recipe.num_envs,
        env_kwargs,
        symmetric_actions=recipe.symmetric_actions,
        sorted_arms=recipe.sorted_arms,
        reward_scale=recipe.reward_scale,
    )
    settings, learner = dict(recipe.settings), LEARNERS.get(recipe.learner, Imitation)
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
        policy_class(recipe.learner, recipe.network),
        env,
        learning_rate=lambda remaining: rate * max(remaining, 0.0),
        policy_kwargs=policy_kwargs(recipe.network_settings),
        seed=seed,
        device=device,
        **settings,
    )


def resume(model: Any, weights: dict[str, Array], steps: int) -> None:
    """Go on from these weights and this count of steps, with episodes that they have not met."""
    try:
        with_weights(model.policy, weights)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:200]
        raise ValueError(f"The policy to resume does not fit this game or size: {cause}") from None
    model.num_timesteps = steps
    model.env.set_options({"episode": steps + model.n_envs})
    if hasattr(model, "learning_starts"):  # its replay buffer is empty
        model.learning_starts += steps


def learn(
    model: Any,
    steps: int,
    name: str,
    on_step: Callable[[int], None],
    callbacks: list[BaseCallback],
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


def weights_of(model: BaseAlgorithm) -> dict[str, Array]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in model.policy.state_dict().items()}
