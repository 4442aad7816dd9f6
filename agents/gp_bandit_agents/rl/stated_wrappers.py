"""Running the Gymnasium wrappers that a user states, around a game that is played elsewhere."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import gymnasium as gym
import numpy as np
from greenlet import getcurrent, greenlet
from gymnasium.vector.utils import concatenate, create_empty_array

from gp_bandit_envs import Problem
from gp_bandit_envs.arrays import Actions, Array, Bools, Env, Floats, Observations, Record
from gp_bandit_envs.core.observers import observation_space

WrapperMaker = Callable[[Env], Env]


class _StandIn(gym.Env[Observations, object]):
    """Lies under the wrappers, and holds no truth. Its `step` waits for the real game's answer."""

    def __init__(self, problem: Problem, kind: str, masks: Bools | None) -> None:
        self.problem, self.observation_kind, self._masks = problem, kind, masks
        self.observation_space = observation_space(problem, kind)
        self.action_space = problem.largest_game.action_space
        self.pays_values = problem.goal == "total"  # any other reward can depend on what is hidden
        self.start: tuple[Observations, Record]

    def reset(
        self, *, seed: int | None = None, options: Record | None = None
    ) -> tuple[Observations, Record]:
        super().reset(seed=seed)
        return self.start

    def step(self, action: object) -> tuple[Observations, float, bool, bool, Record]:
        caller = getcurrent().parent
        assert caller is not None
        observation, value = caller.switch([action])
        reward = value if self.pays_values else math.nan
        return observation, reward, False, False, {"value": value}

    def action_masks(self) -> Bools | None:
        return self._masks


def wrapped(
    makers: Sequence[WrapperMaker], problem: Problem, kind: str, masks: Bools | None = None
) -> Env:
    env: Env = _StandIn(problem, kind, masks)
    for make in makers:
        env = make(env)
    return env


class StatedWrappers:
    """Each episode has wrappers of its own. A step runs in a greenlet, in two halves: down to the
    stand-in, which gives the game's action, and back up once the game has answered.
    """

    def __init__(
        self,
        makers: Sequence[WrapperMaker],
        problem: Problem,
        kind: str,
        seeds: list[int],
        pays_values: bool,
    ) -> None:
        masks = problem.actions.masks(len(seeds)) if problem.n_actions else [None] * len(seeds)
        self._envs = [wrapped(makers, problem, kind, own) for own in masks]
        for env in self._envs:
            cast(_StandIn, env.unwrapped).pays_values &= pays_values
        self._seeds, self._steps = seeds, list[greenlet]()
        self._unshown: list[tuple[Actions, Floats]] = []

    def learn(self, actions: Actions, values: Floats) -> None:
        self._unshown.append((actions, values))

    def observations(self, raw: Observations) -> Array:
        """What the model sees of these."""
        if self._steps and len(self._unshown) != 1:
            raise ValueError("A model with wrappers= needs one update after each act.")
        seen = [self._observation(e, own.copy()) for e, own in enumerate(raw)]
        self._unshown, space = [], self._envs[0].observation_space
        batch = cast(
            Array, concatenate(space, seen, cast(Array, create_empty_array(space, len(seen))))
        )
        if any(np.isnan(x).any() for x in (batch.values() if isinstance(batch, dict) else [batch])):
            raise ValueError(
                "The wrappers put NaN into an observation. A reward is NaN here unless it is the "
                "value itself, so let them read info['value']."
            )
        return batch

    def _observation(self, e: int, raw: Observations) -> object:
        if not self._steps:
            initial = [(a[e].tolist(), values[e].item()) for a, values in self._unshown]
            info = {"initial": initial} if initial else {}
            cast(_StandIn, self._envs[e].unwrapped).start = raw, info
            return self._envs[e].reset(seed=self._seeds[e])[0]
        outcome = self._steps[e].switch(raw, self._unshown[0][1][e].item())
        self._require_one_step(self._steps[e].dead)
        return outcome[0]

    def masks(self) -> Bools:
        return np.array([env.get_wrapper_attr("action_masks")() for env in self._envs], np.bool_)

    def actions(self, chosen: Actions) -> list[object]:
        """What the game gets for the model's actions."""
        self._steps = [greenlet(env.step) for env in self._envs]
        sent = [step.switch(action)[0] for step, action in zip(self._steps, chosen, strict=True)]
        self._require_one_step(not any(step.dead for step in self._steps))
        return sent

    @staticmethod
    def _require_one_step(holds: bool) -> None:
        if not holds:
            raise ValueError("Each step of the wrappers must play exactly one round of the game.")
