"""Any Stable-Baselines3 model as an agent."""

from __future__ import annotations

import sys
import warnings
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gp_bandit_agents.classic.confidence import gumbels
from gp_bandit_agents.rl.extra import require_rl
from gp_bandit_agents.rl.policy_agent import ObservingAgent
from gp_bandit_agents.rl.spaces import fitting_settings
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Observations
from gp_bandit_envs.observations import BOUND, OBSERVATIONS
from gp_bandit_envs.streams import normals, uniforms
from gp_bandit_envs.wrappers import SortedArms, from_symmetric, require_sortable, sort_arms


def is_sb3_model(candidate: object) -> bool:
    """Asks without importing torch: whoever holds a model has imported it already."""
    module = sys.modules.get("stable_baselines3.common.base_class")
    return module is not None and isinstance(candidate, module.BaseAlgorithm)


def bare_model(policy: Any, seed: int | None = None, exploration_rate: float = 0.0) -> Any:
    """The part of a model that acting needs, without its buffers and environments."""
    return SimpleNamespace(policy=policy, seed=seed, exploration_rate=exploration_rate)


@dataclass(eq=False)
class SB3Agent(ObservingAgent):
    """A Stable-Baselines3 or sb3-contrib model. Actions on [−1, 1] are rescaled to the cube.

    Args:
        deterministic: Play the most likely action. False samples one, from the agent's seed.
        vec_normalize: The `VecNormalize` that the model was trained in. A model that still has
            its environment supplies it, but `PPO.load` does not bring it back.
        observation: Build this observation, whatever the environment's.
        sorted_arms: The model was trained on sorted arms. A model that still has its environment
            supplies this too.
    """

    model: Any
    deterministic: bool = True
    vec_normalize: Any = None
    _: KW_ONLY
    observation: str | None = None
    sorted_arms: bool | None = None
    name = "sb3"

    def __post_init__(self) -> None:
        if not is_sb3_model(self.model) and not isinstance(self.model, SimpleNamespace):
            raise TypeError(
                f"model={checks.brief(self.model)} is not allowed: it must be a Stable-Baselines3 "
                "model. For a zip file, use SB3Agent.load(path, trust=True)."
            )
        checks.flag("deterministic", self.deterministic)
        if self.observation is not None:
            checks.one_of("observation", self.observation, OBSERVATIONS)
        env = getattr(self.model, "env", None)
        if self.vec_normalize is None and env is not None:
            self.vec_normalize = self.model.get_vec_normalize_env()
        if self.vec_normalize is not None and not hasattr(self.vec_normalize, "normalize_obs"):
            raise TypeError(
                f"vec_normalize={checks.brief(self.vec_normalize)} is not allowed: it must be a "
                "VecNormalize object. VecNormalize.load reads one from a file that you trust."
            )
        if self.sorted_arms is None:
            self.sorted_arms = env is not None and _has_sorted_arms(env)
        altered = env is not None and env.env_is_wrapped(gym.ObservationWrapper)[0]
        if altered or not np.allclose(
            getattr(self.model.policy.observation_space, "high", 0), BOUND
        ):
            warnings.warn(
                "The model seems to have been trained behind an observation wrapper, and will see "
                "raw observations here. Use VecNormalize, or apply the wrapper in a PolicyAgent.",
                stacklevel=3,
            )

    @classmethod
    def load(cls, path: str | Path, *, trust: bool = False, **settings: Any) -> SB3Agent:
        """Read an SB3 zip file. That unpickles, so it needs `trust=True`."""
        if not checks.flag("trust", trust):
            raise ValueError(
                f"{path} is a Stable-Baselines3 zip, and loading one can run any code that is in "
                "it. If you trust it, pass --trust, or use SB3Agent.load(path, trust=True)."
            )
        require_rl("Loading an SB3 zip")
        from gp_bandit_agents.rl.models import load_zip

        return cls(bare_model(*load_zip(Path(path))), **settings)

    def __getstate__(self) -> dict[str, Any]:
        model = self.model
        light = bare_model(model.policy, model.seed, getattr(model, "exploration_rate", 0.0))
        return vars(self) | {"model": light}

    def _own_observation(self) -> str | None:
        return self.observation

    def _misfit(self, detail: str) -> ValueError:
        policy = self.model.policy
        advice = fitting_settings(self._problem, policy.observation_space, policy.action_space)
        return ValueError(f"The model does not fit this environment: {detail}. {advice}")

    def _prepare(self) -> None:
        own, wanted = self.model.policy.action_space, self._problem.action_space
        self._symmetric = (
            isinstance(own, spaces.Box)
            and isinstance(wanted, spaces.Box)
            and own.shape == wanted.shape
            and bool((own.low == -1).all() and (own.high == 1).all())
        )
        if own != wanted and not self._symmetric:
            raise self._misfit(f"its actions are {own}, and the environment's are {wanted}")
        if self.sorted_arms:
            require_sortable(self._problem, self.observation or "posterior")
        self._memory: Any = None
        super()._prepare()
        if self._observer is not None:
            self._check_observation(self._observer.read())

    def _check_observation(self, observations: Observations) -> None:
        own = self.model.policy.observation_space.shape
        if own != observations.shape[1:]:
            raise self._misfit(
                f"its observations have shape {own}, and the environment's {observations.shape[1:]}"
            )

    def _decide(self, observations: Observations) -> Actions:
        self._check_observation(observations)
        order = None
        if self.sorted_arms:
            observations, order = sort_arms(observations)
        if self.vec_normalize is not None:
            observations = self.vec_normalize.normalize_obs(observations)
        actions, self._next_memory = self._predict(observations)
        if order is not None:
            actions = order[np.arange(len(order)), actions]
        # A squashed policy can round a hair past its bound.
        if actions.dtype.kind == "f":
            actions = actions.clip(-1 if self._symmetric else 0, 1)
        actions = from_symmetric(actions) if self._symmetric else actions
        return self._problem.checked_actions(actions, len(observations))

    def _observe(self, actions: Actions, values: Any, *, uses_round: bool = True) -> None:
        # Recurrent state moves on with the round, so that asking twice gives the same action.
        self._memory = vars(self).pop("_next_memory", self._memory)
        super()._observe(actions, values, uses_round=uses_round)

    def _predict(self, observations: Observations) -> tuple[Actions, Any]:
        policy, keys = self.model.policy, self._round_keys
        actions, memory = policy.predict(observations, self._memory, deterministic=True)
        if self.deterministic:
            return actions, memory
        from gp_bandit_agents.rl.models import action_distribution

        # SB3 would sample from torch's global generator, which no episode could replay.
        found = action_distribution(policy, observations, self._memory)
        if "logits" in found:
            logits = found["logits"]
            actions = (logits + gumbels(keys, logits.shape[1]).T).argmax(axis=1)
        elif "mean" in found:
            actions = found["mean"] + found["sd"] * normals(keys, found["mean"].shape[1])
            if policy.squash_output:
                actions = policy.unscale_action(np.tanh(actions))
        elif self._problem.n_actions is not None:
            chance, pick = uniforms(keys, 2).T
            explores = chance < self.model.exploration_rate
            actions = np.where(explores, (pick * self._problem.n_actions).astype(int), actions)
        return actions, memory


def _has_sorted_arms(env: Any) -> bool:
    return bool(getattr(env.unwrapped, "sorted_arms", False) or env.env_is_wrapped(SortedArms)[0])
