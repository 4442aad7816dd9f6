"""Action masks for a batch of episodes, from a function or from the model's own wrappers."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints, Observations


class Feed(gym.Env[Any, Any]):
    """Stands under a wrapper in place of its environment, and returns what it is handed.

    Its episodes never end, so that a wrapper which logs finished ones writes nothing.
    Without `truth`, a wrapper that looks for the true means finds none.
    """

    def __init__(self, like: Any, problem: Any, truth: Any = None) -> None:
        self.observation_space, self.action_space = like.observation_space, like.action_space
        self.problem, self._truth = problem, truth
        self.observation = np.zeros(like.observation_space.shape, np.float32)
        self.value, self.reward, self.received = 0.0, 0.0, list[Any]()
        self.initial: list[tuple[Any, float]] = []

    @property
    def unwrapped(self) -> Any:
        return self._truth or self

    def reset(self, **_: Any) -> tuple[Observations, dict[str, Any]]:
        return self.observation, {"initial": self.initial} if self.initial else {}

    def action_masks(self) -> Bools:
        return np.asarray(self.problem._masks(1)[0])

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        self.received.append(action)
        return self.observation, self.reward, False, False, {"value": self.value, "regret": 0.0}


@dataclass(frozen=True)
class WrapperMasks:
    """`wrappers` has `action_masks()`, and a `Feed` at its bottom."""

    wrappers: Any


class _FromFunction:
    def __init__(self, function: Callable[[Observations, Ints], Any], counts: Ints) -> None:
        self._function, self._counts = function, counts

    def read(self, observations: Observations, order: Ints | None) -> Bools:
        """Which of the model's actions are allowed. `order` is the arm behind each, if sorted."""
        allowed = np.asarray(self._function(observations.copy(), self._counts.copy()))
        if allowed.shape != self._counts.shape or allowed.dtype.kind not in "biu":
            raise ValueError(
                f"action_masks returned {checks.brief(allowed)}, and must return True or False "
                f"for each episode and action, in the shape {self._counts.shape}."
            )
        allowed = allowed.astype(np.bool_)
        return allowed if order is None else np.take_along_axis(allowed, order, axis=1)

    def update(self, actions: Actions, values: Floats) -> None:
        self._counts[np.arange(len(actions)), actions] += 1


class _FromWrappers:
    """Each episode has a copy of the wrappers, which is shown what happens in it."""

    def __init__(self, wrappers: Any, problem: Any, count: int) -> None:
        feed = wrappers.unwrapped
        shared = {id(x): x for x in (feed.problem, feed.observation_space, feed.action_space)}
        self._copies = [copy.deepcopy(wrappers, dict(shared)) for _ in range(count)]
        for e, env in enumerate(self._copies):
            env.unwrapped.problem = problem._episode(e)
        self._is_new, self._initial_rounds = True, getattr(problem, "n_initial", 0)
        self._order: Ints | None = None
        self._unshown: list[tuple[Actions, Floats]] = []

    def read(self, observations: Observations, order: Ints | None) -> Bools:
        for e, env in enumerate(self._copies):
            env.unwrapped.observation = observations[e]
            if self._is_new:
                env.reset()
            for actions, values in self._unshown:
                env.unwrapped.value = env.unwrapped.reward = float(values[e])
                env.step(actions[e])
        self._is_new, self._unshown, self._order = False, [], order
        return np.array([env.action_masks() for env in self._copies], np.bool_)

    def update(self, actions: Actions, values: Floats) -> None:
        if self._initial_rounds:  # a wrapper hears of those at its reset
            self._initial_rounds -= 1
            for env, *pair in zip(self._copies, actions.tolist(), values.tolist(), strict=True):
                env.unwrapped.initial.append(tuple(pair))
            return
        if self._order is not None:
            actions = (self._order == actions[:, None]).argmax(axis=1)
        self._unshown.append((actions, values))


def takes_masks(policy: Any) -> bool:
    return "action_masks" in checks.argument_names(policy.predict)


def masks_for(source: Any, problem: Any, count: int) -> _FromFunction | _FromWrappers | None:
    if isinstance(source, WrapperMasks):
        return _FromWrappers(source.wrappers, problem, count)
    shape = (count, problem._frame.n_actions)
    return None if source is None else _FromFunction(source, np.zeros(shape, np.int64))
