"""Playing a Stable-Baselines3 model, and doing the work of the wrappers that it had."""

import math
import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from gp_bandit_agents.core.policy_agent import ObservingPlayer
from gp_bandit_agents.rl.masks import WrapperMasks, masks_for, takes_masks
from gp_bandit_agents.rules.ucb import gumbels
from gp_bandit_envs import Problem
from gp_bandit_envs.arrays import Actions, Bools, Ints, Keys, Observations
from gp_bandit_envs.core.observers import observation_size
from gp_bandit_envs.core.wrappers import from_symmetric, require_sortable, sort_arms


def is_symmetric(own: spaces.Space[Any], wanted: spaces.Space[Any]) -> bool:
    """Whether a model's actions are the environment's on [−1, 1] in place of [0, 1]."""
    return (
        isinstance(own, spaces.Box)
        and isinstance(wanted, spaces.Box)
        and own.shape == wanted.shape
        and bool(((own.low == -1) & (own.high == 1) & (wanted.low == 0)).all())
    )


class SB3Player(ObservingPlayer):
    memory: Any = (None, None)  # the network's own, and the stacked frames
    next_memory = memory

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(self.agent.model.policy.observation_space.shape or ())

    def _misfit(self, detail: str, advice: str | None = None) -> ValueError:
        actions, frames = self.agent.model.policy.action_space, self.agent.frame_stack or 1
        n = int(actions.n) if isinstance(actions, spaces.Discrete) else None
        size, dim = math.prod(self._shape) // frames, math.prod(actions.shape or ())
        for settings in self.problem._settings_that_fit(size, n, dim):
            if self.agent._layout in (None, settings["observation"]):
                advice = advice or f"It would fit env_kwargs={settings}."
        advice = advice or "No env_kwargs of this environment would fit: was it trained on another?"
        return ValueError(f"The model does not fit this environment: {detail}. {advice}")

    def __init__(self, agent: Any, problem: Problem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        own, wanted = self.agent.model.policy.action_space, self.problem._frame.action_space
        self._symmetric = is_symmetric(own, wanted)
        if own != wanted and not self._symmetric:
            raise self._misfit(f"its actions are {own}, and the environment's are {wanted}")
        if self.agent.sorted_arms:
            require_sortable(self.problem, self.agent.observation or "posterior")
        if self.agent._needs_masks and self.agent.action_masks is None:
            raise ValueError(
                "The model was trained with action masks, or may have been, and they cannot be "
                "taken from its environment. Supply them, as in SB3Agent(model, "
                "action_masks=lambda observations, counts: counts == 0), which allows no repeats. "
                "If they were the environment's own, which hide only spare arms, use counts >= 0."
            )
        self._order: Ints | None = None
        self._masks = masks_for(self.agent.action_masks, problem, self.count)
        # Masks from the model's own wrappers stand as they are, with or without spare arms.
        hides_spare = "n_arms" in problem._varies and takes_masks(self.agent.model.policy)
        hides_spare &= not isinstance(self.agent.action_masks, WrapperMasks)
        self._real = problem._masks(self.count) if hides_spare else None
        if self.agent.observation is not None:
            self._check_layout(self.agent.observation)

    def check_environment(self, observation: str, *, is_wrapped: bool = False) -> None:
        # In a long game, a share of time left can look odd and yet be a whole number of rounds.
        rounds = (self.agent._time_left or math.nan) * self.problem.horizon
        is_cleared = abs(rounds - np.rint(rounds)) < 1e-7 * self.problem.horizon
        # A user who wraps the environment may be supplying the very wrappers that are missing.
        if self.agent._lost and not (self.agent.ignore_wrappers or is_cleared):
            if not is_wrapped:
                raise ValueError(self.agent._wrappers_lost())
            warnings.warn(self.agent._wrappers_lost(), stacklevel=4)
        if self.agent.observation is None and not is_wrapped:
            self._check_layout(observation)

    def _check_layout(self, kind: str) -> None:
        self._check_size(observation_size(self.problem, kind))
        if self.agent._layout not in (None, kind):
            raise self._misfit(
                f"it was trained on observation={self.agent._layout!r}, not {kind!r}"
            )

    def _check_size(self, size: int) -> None:
        own, frames = math.prod(self._shape), self.agent.frame_stack or 1
        if own != frames * size or not self._shape:
            if frames > 1:
                stack = f"a frame stack of {frames} observations of size {own / frames:g}"
                raise self._misfit(f"it sees {stack}, and the environment's have size {size}")
            detail = f"its observations have shape {self._shape}, and the environment's {(size,)}"
            advice = f"If it was trained on a frame stack, give SB3Agent frame_stack={own // size}."
            raise self._misfit(
                detail, advice if self.agent._layout is None and own % size == 0 else None
            )
        if self._normalised_shape not in ((size,), self._shape):
            raise ValueError(
                f"vec_normalize is for observations of shape {self._normalised_shape}, "
                f"and the model's have shape {self._shape}."
            )

    @property
    def _normalised_shape(self) -> Any:
        """`VecNormalize` may sit inside or outside a frame stack, and its shape tells which."""
        return getattr(
            self.agent.vec_normalize, "observation_space", self.agent.model.policy.observation_space
        ).shape

    def _normalised(self, observations: Observations) -> Observations:
        if self.agent.vec_normalize is None or self._normalised_shape != observations.shape[1:]:
            return observations
        return np.asarray(self.agent.vec_normalize.normalize_obs(observations))

    def _inputs(self, observations: Observations) -> tuple[Observations, Any]:
        """What the network sees, and the frames in it."""
        if observations.shape[1:] == self._shape:  # no stack, or one that the caller has made
            return self._normalised(observations), None
        self._check_size(observations[0].size)
        newest, frames = self._normalised(observations)[:, None], self.memory[1]
        if frames is None:
            padding = self.agent.frame_padding or ("zero" if len(self._shape) == 1 else "reset")
            frames = np.repeat(newest * (padding == "reset"), self.agent.frame_stack or 1, axis=1)
        frames = np.concatenate([frames[:, 1:], newest], axis=1)
        return self._normalised(frames.reshape(len(frames), *self._shape)), frames

    def decide(self, observations: Observations) -> Actions:
        seen = observations
        if self.agent.sorted_arms:
            seen, self._order = sort_arms(observations)
        inputs, frames = self._inputs(seen)
        allowed = None if self._masks is None else self._masks.read(observations, self._order)
        if (real := self._real) is not None:
            real = real if self._order is None else np.take_along_axis(real, self._order, axis=1)
            allowed = real if allowed is None else allowed & real
        actions, memory = self._predict(inputs, allowed)
        self.next_memory = (memory, frames)
        if self._order is not None:
            actions = self._order[np.arange(len(actions)), actions]
        # A squashed policy can round a hair past its bound.
        if actions.dtype.kind == "f":
            actions = actions.clip(-1 if self._symmetric else 0, 1)
        actions = from_symmetric(actions) if self._symmetric else actions
        return np.asarray(self.problem.checked_actions(actions, self.count))

    def learn(self, actions: Actions, values: Any, *, uses_round: bool = True) -> None:
        if self._masks is not None:
            self._masks.update(actions, values)
        super().learn(actions, values, uses_round=uses_round)

    def _predict(self, observations: Observations, allowed: Bools | None) -> tuple[Actions, Any]:
        policy, round = self.agent.model.policy, self.round
        masks = {} if allowed is None else {"action_masks": allowed}
        actions, memory = policy.predict(observations, self.memory[0], deterministic=True, **masks)
        if self.agent.deterministic:
            return actions, memory
        from gp_bandit_agents.rl.models import action_distribution

        # SB3 would sample from torch's global generator, which no episode could replay.
        found = action_distribution(policy, observations, self.memory[0])
        if "logits" in found:
            logits = (
                found["logits"] if allowed is None else np.where(allowed, found["logits"], -1e8)
            )
            actions = (logits + gumbels(round, logits.shape[1]).T).argmax(axis=1)
        elif "mean" in found:
            actions = found["mean"] + found["sd"] * round.draws.normal(found["mean"].shape[1])
            if policy.squash_output:
                actions = policy.unscale_action(np.tanh(actions))
        elif self.problem.n_actions is not None:
            chance, pick = round.draws.uniform(2).T
            explores = chance < getattr(self.agent.model, "exploration_rate", 0.0)
            actions = np.where(
                explores, (pick * self.problem._frame.n_actions).astype(int), actions
            )
        return actions, memory
