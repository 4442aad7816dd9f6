"""What a player may know: the prior, the noise, the horizon and the actions. Never the truth."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.rendering.scene import Scene

_SIZES = ("horizon", "n_arms")


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(ABC):
    """The base of every problem. All that depends on a family is asked of its problem."""

    horizon: int
    family: ClassVar[str]
    _title: ClassVar[str | None] = None
    _has_arms: ClassVar[bool] = False
    _value_range: ClassVar[tuple[float, float]] = (-1e100, 1e100)
    _assumable: ClassVar[tuple[str, ...]] = ()  # what `belief` lets an agent assume otherwise
    _posterior_observer: ClassVar[Any]

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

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

    def _warn_if_implausible(self, actions: Actions, values: Floats) -> None:  # noqa: B027
        """Say so if these values contradict the prior."""

    def _prior_record(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _SIZES}

    def _record(self) -> dict[str, Any]:
        """What a saved policy keeps of the problem that it was trained on."""
        sizes = {"horizon": self.horizon, "dim": None, "n_actions": self.n_actions}
        return {"family": self.family, **sizes, "candidates": None, "prior": self._prior_record()}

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
        if array.shape != self.action_shape or not self._legal(array).all():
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
        inside = (array >= 0) & (array < self.n_actions)
        return inside & (array == np.floor(array)) if array.dtype.kind == "f" else inside

    def _converted(self, array: Actions) -> Actions:
        return np.array(array, np.float64 if self.n_actions is None else np.int64, order="C")

    def _rule(self) -> str:
        if self.n_actions is None:
            return f"it must be a point of shape {self.action_shape} with coordinates from 0 to 1"
        return f"it must be an integer from 0 to {self.n_actions - 1}"


def _numeric(value: object) -> Actions:
    """The value as an array, or NaN, which is never legal, where it is not made of numbers."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return np.array(np.nan)
    return array if array.dtype.kind in "iuf" else np.array(np.nan)
