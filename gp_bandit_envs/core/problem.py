"""What a player may know: the prior, the noise, the horizon and the actions. Never the truth."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.rendering.scene import Scene

SIZES = ("horizon", "n_arms")


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Rows, ABC):
    """The base of every problem. All that depends on a family is asked of its problem."""

    horizon: int
    goal: str = "total"
    family: ClassVar[str]
    _title: ClassVar[str | None] = None
    _has_arms: ClassVar[bool] = False
    _value_range: ClassVar[tuple[float, float]] = (-1e100, 1e100)
    _assumable: ClassVar[tuple[str, ...]] = ()  # what `belief` lets an agent assume otherwise
    _observers: ClassVar[dict[str, Any]]  # the family's own, by name
    _belief_mixes: ClassVar[bool] = False  # whether rules can read a belief made under `_each`
    _usual_goal: ClassVar[str] = "total"
    # Under `vary`, the environment's frame is its largest game, and `_varies` is what was given.
    # An episode's problem has that frame as `_largest`. A batch's has in `_each` an array for
    # each argument that differs between its episodes.
    _varies: ClassVar[dict[str, Any]] = {}
    _largest: ClassVar[Any] = None
    _each: ClassVar[dict[str, Any]] = {}

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def _frame(self) -> Self:
        """The problem that the spaces are made for."""
        return self._largest or self

    def _require_one_game(self, who: str) -> None:
        if self._varies and self._largest is None:
            raise ValueError(
                f"{who} needs one episode's problem, and under vary= there is none before the "
                "first reset: call env.reset(), and then read env.unwrapped.problem."
            )

    def _changed(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).pop("_widths", None)
        changed.__setstate__(changes)
        return changed

    def _told(self, drawn: dict[str, Any]) -> Self:
        """The problem of the episodes that drew these arguments."""
        return self._changed(**self._fields_for(drawn), _largest=self._frame, _each={})

    def _fields_for(self, drawn: dict[str, Any]) -> dict[str, Any]:
        return {name: int(drawn[name]) for name in SIZES if name in drawn}

    def _mixing(self, each: dict[str, Any]) -> Self:
        """The problem of a batch whose episodes differ in these arguments."""
        return self._changed(_largest=self._frame, _each=self._each | each) if each else self

    def _variants(self) -> list[Self]:
        """An agent that takes all of these takes any episode's problem."""
        return [self]

    def _episode(self, row: int) -> Self:
        return self._told({k: v[row] for k, v in self._each.items()}) if self._each else self

    def _of(self, name: str) -> Any:
        """An argument: an array with the episodes first, or one value for them all."""
        return self._each[name] if name in self._each else getattr(self, name)

    def _clock(self, count: int) -> Any:
        """A count of 0 rounds, which is one number where all episodes end together."""
        return np.zeros(count, np.int64) if "horizon" in self._each else 0

    def _put(self, slots: Ints, other: Any, rows: Ints) -> None:
        for name, own in self._each.items():
            own[slots] = other._each[name][rows]

    def _masks(self, count: int) -> Bools:
        """For each episode, which actions of the largest game it has."""
        if self.n_actions is None:
            raise ValueError("Action masks are for arms and candidates, not for the cube.")
        real = np.broadcast_to(self._each.get("n_arms", self.n_actions), count)
        return np.asarray(np.arange(self._frame.n_actions or 0) < real[:, None])

    @abstractmethod
    def belief(self, count: int, **assumed: Any) -> Belief:
        """The prior, once for each of `count` episodes."""

    @abstractmethod
    def _coordinates(self, actions: Actions) -> Any:
        """A row for each action, as the observation `"history"` shows it."""

    @abstractmethod
    def _code(self, actions: Actions) -> Any:
        """A row for each action, as `"last"` shows it."""

    @abstractmethod
    def _settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[dict[str, Any]]:
        """The arguments that give observations of this size, and n actions or else `dim` axes."""

    @cached_property
    def _widths(self) -> tuple[int, int]:
        action = self.checked_action(np.zeros(self.action_shape))
        return self._coordinates(action).shape[1], self._code(action).shape[1]

    def _warn_if_implausible(self, actions: Actions, values: Floats) -> None:
        """Say so if these values contradict the prior."""

    def _prior_record(self) -> dict[str, Any]:
        left_out = (*SIZES, "goal")
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in left_out}

    def _record(self) -> dict[str, Any]:
        """What a saved policy keeps of the problem that it was trained on."""
        sizes = {"horizon": self.horizon, "dim": None, "n_actions": self.n_actions}
        prior = self._prior_record() | ({"vary": self._varies} if self._varies else {})
        prior |= {} if self.goal == self._usual_goal else {"goal": self.goal}
        return {"family": self.family, **sizes, "candidates": None, "prior": prior}

    def _shown_belief(self) -> Belief:
        return self.belief(1)

    def _scene(self, belief: Belief, t: int, score: Any) -> Scene:
        """The first episode of a belief. With the goal that keeps its `score`, the truth too."""
        mean = np.where(np.isinf(belief.sd[:, 0]), np.nan, belief.mean[:, 0])
        low, high = belief.quantile(0.025)[:, 0], belief.quantile(0.975)[:, 0]
        return Scene(f"round {t} of {self.horizon}", mean, low, high)

    @property
    @abstractmethod
    def n_actions(self) -> int | None:
        """The number of arms or candidates, or None on the continuous cube."""

    @property
    def action_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def action_space(self) -> spaces.Space[Any]:
        if self.n_actions is None:
            return spaces.Box(0.0, 1.0, self.action_shape, np.float32)
        return spaces.Discrete(self.n_actions)

    def checked_action(self, action: object) -> Actions:
        """One action, as a batch of one. Raises ValueError for an illegal one."""
        count = self.n_actions
        if count is not None and type(action) in (int, np.int64):
            index: Any = action
            if 0 <= index < count:
                return np.array([index], np.int64)
        array = _numeric(action)
        # Policies wrap a lone number in a list, or leave a one-dimensional point bare.
        if array.shape in ((), (1,)) and self.action_shape in ((), (1,)):
            array = array.reshape(self.action_shape)
        if array.shape != self.action_shape or not self._is_legal(array):
            raise ValueError(f"action={checks.brief(action)} is not allowed: {self._rule()}.")
        return self._converted(array[None])

    def checked_actions(self, actions: object, episodes: int) -> Actions:
        """One action per episode. Raises ValueError if any is illegal."""
        array = _numeric(actions)
        shape = (episodes, *self.action_shape)
        if array.shape in ((episodes,), (episodes, 1)) and self.action_shape in ((), (1,)):
            array = array.reshape(shape)
        if array.shape != shape:
            raise ValueError(
                f"actions={checks.brief(actions)} is not allowed: it must have shape {shape}."
            )
        legal = self._legal(array)
        if not legal.all():
            slot = int(np.argwhere(~legal)[0, 0])
            raise ValueError(
                f"actions[{slot}]={checks.brief(array[slot])} is not allowed: {self._rule()}."
            )
        return self._converted(array)

    def _legal(self, array: Actions) -> Any:
        if self.n_actions is None:
            return (array >= 0) & (array <= 1)
        inside = (array >= 0) & (array < self._frame.n_actions)
        return inside & (array == np.floor(array)) if array.dtype.kind == "f" else inside

    def _is_legal(self, action: Actions) -> bool:
        if self.n_actions is None:  # on a few numbers, Python's comparisons are the faster
            return all(0 <= x <= 1 for x in action.tolist())
        return bool(self._legal(action).all())

    def _converted(self, array: Actions) -> Actions:
        actions = np.array(array, np.float64 if self.n_actions is None else np.int64, order="C")
        return actions % self._of("n_arms") if "n_arms" in self._varies else actions

    def _rule(self) -> str:
        if self.n_actions is None:
            return f"it must be a point of shape {self.action_shape} with coordinates from 0 to 1"
        return f"it must be an integer from 0 to {(self._frame.n_actions or 0) - 1}"


def _numeric(value: object) -> Actions:
    """The value as an array, or NaN, which is never legal, where it is not made of numbers."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return np.array(np.nan)
    return array if array.dtype.kind in "iuf" else np.array(np.nan)
