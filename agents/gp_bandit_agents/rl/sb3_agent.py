"""Any Stable-Baselines3 model as an agent."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from gp_bandit_agents.core.policy_agent import ObservingAgent
from gp_bandit_agents.rl.extra import require_rl
from gp_bandit_agents.rl.masks import WrapperMasks, masks_for, takes_masks
from gp_bandit_agents.rl.spaces import fitting_settings, is_symmetric
from gp_bandit_agents.rules.ucb import gumbels
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Bools, Ints, Observations
from gp_bandit_envs.core.observers import OBSERVATIONS, observation_size
from gp_bandit_envs.core.wrappers import from_symmetric, require_sortable, sort_arms
from gp_bandit_envs.numerics.streams import normals, uniforms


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

    A model that still has its environment supplies `vec_normalize`, `sorted_arms`, its frame stack
    and its masks. `PPO.load` brings no environment back, so a loaded model must be told.

    Args:
        deterministic: Play the most likely action. False samples one, from the agent's seed.
        vec_normalize: The `VecNormalize` that the model was trained in.
        observation: Build this observation, whatever the environment's.
        sorted_arms: The model was trained on sorted arms.
        frame_stack: The number of observations that it sees at once.
        frame_padding: What comes before the first observation: `"zero"`, as in `VecFrameStack`, or
            `"reset"`, as in `FrameStackObservation`. By default the model's shape tells which.
        action_masks: For `MaskablePPO`, a function `(observations, counts)` that returns which
            actions are allowed. `counts` is how often each has been played. All have one row per
            episode.
        ignore_wrappers: Play even though the model shows a wrapper that is not applied.
    """

    model: Any
    deterministic: bool = True
    vec_normalize: Any = None
    _: KW_ONLY
    observation: str | None = None
    sorted_arms: bool | None = None
    frame_stack: int | None = None
    frame_padding: str | None = None
    action_masks: Callable[[Observations, Ints], Any] | WrapperMasks | None = None
    ignore_wrappers: bool = False
    name = "sb3"

    def __post_init__(self) -> None:
        self._check_parameters()
        from gp_bandit_agents.rl.upbringing import upbringing_of

        found = upbringing_of(self.model, is_normalised=self.vec_normalize is not None)
        self.vec_normalize = self.vec_normalize or found.vec_normalize
        self.sorted_arms = found.sorted_arms if self.sorted_arms is None else self.sorted_arms
        self.frame_stack = self.frame_stack or found.frame_stack
        self.frame_padding = self.frame_padding or found.frame_padding
        self.action_masks = self.action_masks or found.masks
        self._layout, self._seeds, self._lost = found.layout, found.seeds, found.lost
        self._needs_masks, self._time_left = found.needs_masks, found.time_left
        if self._lost and not self.ignore_wrappers:
            warnings.warn(self._wrappers_lost(), stacklevel=3)

    def _check_parameters(self) -> None:
        if not is_sb3_model(self.model) and not isinstance(self.model, SimpleNamespace):
            raise TypeError(
                f"model={checks.brief(self.model)} is not allowed: it must be a Stable-Baselines3 "
                "model. For a zip file, use SB3Agent.load(path, trust=True)."
            )
        checks.flag("deterministic", self.deterministic)
        checks.flag("ignore_wrappers", self.ignore_wrappers)
        if self.observation is not None:
            checks.one_of("observation", self.observation, OBSERVATIONS)
        if self.frame_stack is not None:
            checks.integer("frame_stack", self.frame_stack, 1)
        if self.frame_padding is not None:
            checks.one_of("frame_padding", self.frame_padding, ("zero", "reset"))
        if self.vec_normalize is not None and not hasattr(self.vec_normalize, "normalize_obs"):
            raise TypeError(
                f"vec_normalize={checks.brief(self.vec_normalize)} is not allowed: it must be a "
                "VecNormalize object. VecNormalize.load reads one from a file that you trust."
            )
        masks = self.action_masks
        if masks is not None and not (
            takes_masks(self.model.policy) and (callable(masks) or isinstance(masks, WrapperMasks))
        ):
            raise TypeError(
                f"action_masks={checks.brief(masks)} is not allowed: it must be a function of "
                "(observations, counts), for a model that takes masks, such as MaskablePPO."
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

        return cls(load_zip(Path(path)), **settings)

    def __getstate__(self) -> dict[str, Any]:
        model = self.model
        light = bare_model(model.policy, model.seed, getattr(model, "exploration_rate", 0.0))
        return vars(self) | {"model": light}

    def _own_observation(self) -> str | None:
        return self.observation

    def _wrappers_lost(self) -> str:
        return (
            f"The model would not play as it was trained: {'; '.join(self._lost)}. Give SB3Agent "
            "its vec_normalize=, or do the wrapper's work in a PolicyAgent. If the wrapper changes "
            "no observation or action, pass SB3Agent(model, ignore_wrappers=True)."
        )

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(self.model.policy.observation_space.shape or ())

    def _misfit(self, detail: str, advice: str | None = None) -> ValueError:
        size, actions = (
            math.prod(self._shape) // (self.frame_stack or 1),
            self.model.policy.action_space,
        )
        advice = advice or fitting_settings(self._problem, size, actions, self._layout)
        return ValueError(f"The model does not fit this environment: {detail}. {advice}")

    def _prepare(self) -> None:
        own, wanted = self.model.policy.action_space, self._problem.action_space
        self._symmetric = is_symmetric(own, wanted)
        if own != wanted and not self._symmetric:
            raise self._misfit(f"its actions are {own}, and the environment's are {wanted}")
        if self.sorted_arms:
            require_sortable(self._problem, self.observation or "posterior")
        if self._needs_masks and self.action_masks is None:
            raise ValueError(
                "The model was trained with action masks, or may have been, and they cannot be "
                "taken from its environment. Supply them, as in SB3Agent(model, "
                "action_masks=lambda observations, counts: counts == 0), which allows no repeats."
            )
        # What carries over moves on with the round, so that asking twice gives the same action.
        self._memory: Any = None
        self._frames: Any = None
        self._carried: tuple[Any, Any] = (None, None)
        self._order: Ints | None = None
        self._masks = masks_for(self.action_masks, self._count, self._problem.n_actions)
        super()._prepare()
        if self.observation is not None:
            self._check_layout(self.observation)

    def _check_environment(self, observation: str, *, is_wrapped: bool = False) -> None:
        # In a long game, a share of time left can look odd and yet be a whole number of rounds.
        rounds = (self._time_left or math.nan) * self._problem.horizon
        is_cleared = abs(rounds - np.rint(rounds)) < 1e-7 * self._problem.horizon
        # A user who wraps the environment may be supplying the very wrappers that are missing.
        if self._lost and not (self.ignore_wrappers or is_cleared):
            if not is_wrapped:
                raise ValueError(self._wrappers_lost())
            warnings.warn(self._wrappers_lost(), stacklevel=4)
        if self.observation is None and not is_wrapped:
            self._check_layout(observation)

    def _check_layout(self, kind: str) -> None:
        self._check_size(observation_size(self._problem, kind))
        if self._layout not in (None, kind):
            raise self._misfit(f"it was trained on observation={self._layout!r}, not {kind!r}")

    def _check_size(self, size: int) -> None:
        own, frames = math.prod(self._shape), self.frame_stack or 1
        if own != frames * size or not self._shape:
            if frames > 1:
                stack = f"a frame stack of {frames} observations of size {own / frames:g}"
                raise self._misfit(f"it sees {stack}, and the environment's have size {size}")
            detail = f"its observations have shape {self._shape}, and the environment's {(size,)}"
            advice = f"If it was trained on a frame stack, give SB3Agent frame_stack={own // size}."
            raise self._misfit(detail, advice if self._layout is None and own % size == 0 else None)
        if self._normalised_shape not in ((size,), self._shape):
            raise ValueError(
                f"vec_normalize is for observations of shape {self._normalised_shape}, "
                f"and the model's have shape {self._shape}."
            )

    @property
    def _normalised_shape(self) -> Any:
        """`VecNormalize` may sit inside or outside a frame stack, and its shape tells which."""
        return getattr(
            self.vec_normalize, "observation_space", self.model.policy.observation_space
        ).shape

    def _normalised(self, observations: Observations) -> Observations:
        if self.vec_normalize is None or self._normalised_shape != observations.shape[1:]:
            return observations
        return np.asarray(self.vec_normalize.normalize_obs(observations))

    def _inputs(self, observations: Observations) -> tuple[Observations, Any]:
        """What the network sees, and the frames in it."""
        if observations.shape[1:] == self._shape:  # no stack, or one that the caller has made
            return self._normalised(observations), None
        self._check_size(observations[0].size)
        newest, frames = self._normalised(observations)[:, None], self._frames
        if frames is None:
            padding = self.frame_padding or ("zero" if len(self._shape) == 1 else "reset")
            frames = np.repeat(newest * (padding == "reset"), self.frame_stack or 1, axis=1)
        frames = np.concatenate([frames[:, 1:], newest], axis=1)
        return self._normalised(frames.reshape(len(frames), *self._shape)), frames

    def _decide(self, observations: Observations) -> Actions:
        seen = observations
        if self.sorted_arms:
            seen, self._order = sort_arms(observations)
        inputs, frames = self._inputs(seen)
        allowed = None if self._masks is None else self._masks.read(observations, self._order)
        actions, memory = self._predict(inputs, allowed)
        self._carried = (memory, frames)
        if self._order is not None:
            actions = self._order[np.arange(len(actions)), actions]
        # A squashed policy can round a hair past its bound.
        if actions.dtype.kind == "f":
            actions = actions.clip(-1 if self._symmetric else 0, 1)
        actions = from_symmetric(actions) if self._symmetric else actions
        return self._problem.checked_actions(actions, len(observations))

    def _observe(self, actions: Actions, values: Any, *, uses_round: bool = True) -> None:
        self._memory, self._frames = self._carried
        if self._masks is not None:
            self._masks.update(actions, values)
        super()._observe(actions, values, uses_round=uses_round)

    def _predict(self, observations: Observations, allowed: Bools | None) -> tuple[Actions, Any]:
        policy, keys = self.model.policy, self._round_keys
        masks = {} if allowed is None else {"action_masks": allowed}
        actions, memory = policy.predict(observations, self._memory, deterministic=True, **masks)
        if self.deterministic:
            return actions, memory
        from gp_bandit_agents.rl.models import action_distribution

        # SB3 would sample from torch's global generator, which no episode could replay.
        found = action_distribution(policy, observations, self._memory)
        if "logits" in found:
            logits = (
                found["logits"] if allowed is None else np.where(allowed, found["logits"], -1e8)
            )
            actions = (logits + gumbels(keys, logits.shape[1]).T).argmax(axis=1)
        elif "mean" in found:
            actions = found["mean"] + found["sd"] * normals(keys, found["mean"].shape[1])
            if policy.squash_output:
                actions = policy.unscale_action(np.tanh(actions))
        elif self._problem.n_actions is not None:
            chance, pick = uniforms(keys, 2).T
            explores = chance < getattr(self.model, "exploration_rate", 0.0)
            actions = np.where(explores, (pick * self._problem.n_actions).astype(int), actions)
        return actions, memory
