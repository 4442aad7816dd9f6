"""Playing a Stable-Baselines3 model, and doing the work of the wrappers that it had."""

import math
import warnings
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gp_bandit_agents.core.agent import OURS
from gp_bandit_agents.core.policy_agent import ObservingPlayer
from gp_bandit_agents.rl.models import action_distribution
from gp_bandit_agents.rl.stated_wrappers import StatedWrappers, wrapped
from gp_bandit_agents.rl.training_wrappers import active_wrappers
from gp_bandit_envs import Problem, SortedArms, checks
from gp_bandit_envs.arrays import Actions, Bools, Env, Floats, Keys, Observations
from gp_bandit_envs.core.observers import observation_size
from gp_bandit_envs.core.wrappers import ArmRanks, from_symmetric


def _is_symmetric(own: object, wanted: object) -> bool:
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
        for settings in self.problem.settings_that_fit(size, n, dim):
            if self.agent.found.layout in (None, settings["observation"]):
                advice = advice or f"It would fit env_kwargs={settings}."
        advice = advice or "No env_kwargs of this environment would fit: was it trained on another?"
        return ValueError(f"The model does not fit this environment: {detail}. {advice}")

    def __init__(self, agent: Any, problem: Problem, seeds: Keys) -> None:
        super().__init__(agent.name, agent.observation, problem, seeds)
        self.agent = agent
        self._stated: StatedWrappers | None = None
        self._decided: Actions | None = None
        wanted, has_masks = problem.largest_game.action_space, agent.action_masks is not None
        if agent.wrappers:
            if (kind := agent.observation or agent.found.layout) is None:
                raise ValueError(
                    "The model does not show which observation lay under its wrappers: name it, "
                    "as in SB3Agent(model, wrappers=[...], observation='posterior')."
                )
            top, seeds = self._checked_wrappers(kind), self.draw_keys
            pays_values = agent.found.pays_values
            self._stated = StatedWrappers(
                agent.wrappers, problem, kind, seeds.tolist(), pays_values
            )
            wanted = top.action_space
            has_masks = not top.get_wrapper_attr("action_masks").__module__.startswith(OURS)
        self._symmetric = _is_symmetric(own := agent.model.policy.action_space, wanted)
        if own != wanted and not self._symmetric:
            raise self._misfit(f"its actions are {own}, and the environment's are {wanted}")
        if agent.found.needs_masks and not has_masks:
            raise ValueError(
                "The model was trained with action masks, or may have been. List the wrapper that "
                "has them in SB3Agent(model, wrappers=[...]), or supply them, as in "
                "action_masks=lambda observations, counts: counts == 0, which allows no repeats. "
                "If they were the environment's own, which hide only spare arms, use counts >= 0."
            )
        self._ranks = (
            ArmRanks(problem, agent.observation or "posterior", self.count)
            if agent.sorted_arms
            else None
        )
        self._counts = np.zeros((self.count, problem.largest_game.n_actions or 0), np.int64)
        if agent.observation is not None:
            self._check_layout(agent.observation)

    def _checked_wrappers(self, kind: str) -> Env:
        top = layer = wrapped(self.agent.wrappers, self.problem, kind)
        is_sorted = False
        while isinstance(layer, gym.Wrapper):
            if getattr(vars(layer).get("obs_rms"), "count", 1) < 1:
                raise ValueError(
                    f"A new {type(layer).__name__} has not the statistics of the model's training: "
                    "list a function that makes it, and gives it that obs_rms."
                )
            is_sorted, layer = is_sorted or isinstance(layer, SortedArms), layer.env
        if self.agent.found.sorted_arms and not is_sorted:
            raise ValueError("The model was trained on sorted arms: list SortedArms in wrappers=.")
        found, stated = self.agent.found, [kind.__name__ for kind in active_wrappers(top)]
        is_seen = found.names is not None and not self.agent.ignore_wrappers
        if is_seen and stated != found.names[: max(len(stated), found.needed)]:
            raise ValueError(
                f"wrappers= makes {stated}, and the model was trained under {found.names}: list "
                "them all, innermost first. If that is harmless, pass ignore_wrappers=True."
            )
        return top

    def check_environment(self, observation: str, *, is_wrapped: bool = False) -> None:
        if is_wrapped and self.agent.wrappers:
            raise ValueError("A model with wrappers= applies them itself: play it in a bare game.")
        # In a long game, a share of time left can look odd and yet be a whole number of rounds.
        rounds = (self.agent.found.time_left or math.nan) * self.problem.horizon
        is_cleared = abs(rounds - np.rint(rounds)) < 1e-7 * self.problem.horizon
        # A user who wraps the environment may be supplying the very wrappers that are missing.
        if self.agent.found.lost and not (self.agent.ignore_wrappers or is_cleared):
            if not is_wrapped:
                raise ValueError(self.agent.wrappers_lost())
            warnings.warn(self.agent.wrappers_lost(), stacklevel=4)
        if self.agent.observation is None and not is_wrapped:
            self._check_layout(observation)

    def _check_layout(self, kind: str) -> None:
        if self._stated is None:
            self._check_size(observation_size(self.problem, kind))
        elif shape := wrapped(self.agent.wrappers, self.problem, kind).observation_space.shape:
            self._check_size(math.prod(shape))
        if self.agent.found.layout not in (None, kind):
            raise self._misfit(
                f"it was trained on observation={self.agent.found.layout!r}, not {kind!r}"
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
                detail, advice if self.agent.found.layout is None and own % size == 0 else None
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
        if isinstance(observations, dict):  # from a wrapper
            normalize = self.agent.vec_normalize
            return normalize.normalize_obs(observations) if normalize else observations, None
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
        if self._decided is not None:  # wrappers cannot take a step back
            return self._decided
        seen = self._ranks.sort(observations) if self._ranks else observations
        inputs, frames = self._inputs(self._stated.observations(seen) if self._stated else seen)
        actions, memory = self._predict(inputs, self._allowed(observations))
        self.next_memory = (memory, frames)
        if isinstance(space := self.agent.model.policy.action_space, spaces.Box):
            actions = actions.clip(space.low, space.high)  # a squashed policy can round past them
        actions = from_symmetric(actions) if self._symmetric else actions
        actions = self._ranks.arms(actions) if self._ranks else actions
        if self._stated is None:
            return self.problem.actions.checked_batch(actions, self.count)
        self._decided = self.problem.actions.checked_batch(
            self._stated.actions(actions), self.count
        )
        return self._decided

    def _allowed(self, observations: Observations) -> Bools | None:
        """Which of the model's actions it may play."""
        if not self.agent.found.takes_masks:
            return None
        if self._stated:
            return self._stated.masks()
        allowed = self.problem.actions.masks(self.count)
        if self.agent.action_masks is not None:
            own = np.asarray(self.agent.action_masks(observations.copy(), self._counts.copy()))
            if own.shape != allowed.shape or own.dtype.kind not in "biu":
                raise ValueError(
                    f"action_masks returned {checks.brief(own)}, and must return True or False "
                    f"for each episode and action, in the shape {allowed.shape}."
                )
            allowed = allowed & own.astype(np.bool_)
        return self._ranks.by_rank(allowed) if self._ranks else allowed

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self._decided = None
        if self._stated:
            self._stated.learn(actions, values)
        if self.agent.action_masks is not None:
            self._counts[np.arange(self.count), actions] += 1
        super().learn(actions, values, uses_round=uses_round)

    def _predict(self, observations: Observations, allowed: Bools | None) -> tuple[Actions, Any]:
        policy, round = self.agent.model.policy, self.round
        masks = {} if allowed is None else {"action_masks": allowed}
        actions, memory = policy.predict(observations, self.memory[0], deterministic=True, **masks)
        if self.agent.deterministic:
            return actions, memory
        # SB3 would sample from torch's global generator, which no episode could replay.
        found = action_distribution(policy, observations, self.memory[0])
        if "logits" in found:
            logits = (
                found["logits"] if allowed is None else np.where(allowed, found["logits"], -1e8)
            )
            actions = (logits + round.gumbels(logits.shape[1]).T).argmax(axis=1)
        elif "mean" in found:
            actions = found["mean"] + found["sd"] * round.draws.normal(found["mean"].shape[1])
            if policy.squash_output:
                actions = policy.unscale_action(np.tanh(actions))
        elif isinstance(policy.action_space, spaces.Discrete):
            chance, pick = round.draws.uniform(2).T
            explores = chance < getattr(self.agent.model, "exploration_rate", 0.0)
            actions = np.where(explores, (pick * policy.action_space.n).astype(int), actions)
        return actions, memory
