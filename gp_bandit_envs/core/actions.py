"""The two kinds of actions: numbered ones, and the points of a cube."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Array, Bools, Ints
from gp_bandit_envs.numerics.streams import Draws


class ActionSet(ABC):
    shape: tuple[int, ...]  # of one action

    def checked(self, action: object) -> Actions:
        """One action, as a batch of one. Raises ValueError for an illegal one."""
        array = _numeric(action)
        # Policies wrap a lone number in a list, or leave a one-dimensional point bare.
        if array.shape in ((), (1,)) and self.shape in ((), (1,)):
            array = array.reshape(self.shape)
        # On a few numbers, Python's comparisons are the faster.
        if array.shape != self.shape or not all(map(self._is_legal, array.ravel().tolist())):
            raise ValueError(f"action={checks.brief(action)} is not allowed: {self._rule()}.")
        return self._converted(array[None])

    def checked_batch(self, actions: object, episodes: int) -> Actions:
        """One action per episode. Raises ValueError if any is illegal."""
        array, shape = _numeric(actions), (episodes, *self.shape)
        if array.shape in ((episodes,), (episodes, 1)) and self.shape in ((), (1,)):
            array = array.reshape(shape)
        if array.shape != shape:
            raise ValueError(
                f"actions={checks.brief(actions)} is not allowed: it must have shape {shape}."
            )
        if not (legal := np.asarray(self._is_legal(array))).all():
            slot = int(np.argwhere(~legal)[0, 0])
            raise ValueError(
                f"actions[{slot}]={checks.brief(array[slot])} is not allowed: {self._rule()}."
            )
        return self._converted(array)

    @abstractmethod
    def uniform(self, draws: Draws) -> Actions:
        """A random action for each episode."""

    @abstractmethod
    def distinct(self, draws: Draws, count: int) -> list[Actions]:
        """So many rounds of random actions, which repeat only once all have had their turn."""

    def masks(self, episodes: int) -> Bools:
        """For each episode, False at the spare actions."""
        raise ValueError("Action masks are for arms and candidates, not for the cube.")

    @abstractmethod
    def _is_legal(self, x: float | Array) -> bool | Bools: ...

    @abstractmethod
    def _converted(self, array: Array) -> Actions: ...

    @abstractmethod
    def _rule(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Numbered(ActionSet):
    """The largest game has `most` of them, and an episode `real`. A spare a plays a mod real."""

    most: int
    real: int | Ints
    shape = ()

    def checked(self, action: object) -> Actions:
        if type(action) in (int, np.int64) and 0 <= action < self.real:  # type: ignore[operator]
            return np.array([action], np.int64)
        return super().checked(action)

    def uniform(self, draws: Draws) -> Actions:
        return np.asarray(draws.uniform(1)[:, 0] * self.real).astype(np.int64)

    def distinct(self, draws: Draws, count: int) -> list[Actions]:
        keys = draws.uniform(self.most)
        order = np.where(self.masks(len(keys)), keys, 2).argsort(axis=1)
        return [order[np.arange(len(keys)), t % self.real] for t in range(count)]

    def masks(self, episodes: int) -> Bools:
        return np.asarray(np.arange(self.most) < np.broadcast_to(self.real, episodes)[:, None])

    def _is_legal(self, x: float | Array) -> bool | Bools:
        inside = (x >= 0) & (x < self.most)
        return inside & (x == np.floor(x)) if np.asarray(x).dtype.kind == "f" else inside

    def _converted(self, array: Array) -> Actions:
        actions = np.array(array, np.int64, order="C")
        has_spares = isinstance(self.real, np.ndarray) or self.real < self.most
        return actions % self.real if has_spares else actions

    def _rule(self) -> str:
        return f"it must be an integer from 0 to {self.most - 1}"


@dataclass(frozen=True)
class Cube(ActionSet):
    shape: tuple[int]

    def checked(self, action: object) -> Actions:
        if (
            type(action) is np.ndarray
            and action.shape == self.shape
            and action.dtype.kind == "f"
            and all(map(self._is_legal, action.tolist()))
        ):
            return action.astype(np.float64)[None]
        return super().checked(action)

    def uniform(self, draws: Draws) -> Actions:
        return draws.uniform(*self.shape)

    def distinct(self, draws: Draws, count: int) -> list[Actions]:
        return [self.uniform(draws) for _ in range(count)]

    def _is_legal(self, x: float | Array) -> bool | Bools:
        return (x >= 0) & (x <= 1)

    def _converted(self, array: Array) -> Actions:
        return np.array(array, np.float64, order="C")

    def _rule(self) -> str:
        return f"it must be a point of shape {self.shape} with coordinates from 0 to 1"


def _numeric(value: object) -> Array:
    """The value as an array, or NaN, which is never legal, where it is not made of numbers."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return np.array(np.nan)
    return array if array.dtype.kind in "iuf" else np.array(np.nan)
