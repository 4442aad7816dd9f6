"""Observations, built from the public problem and the history alone.

Saved policies depend on these layouts, which docs/environments.md gives as tables. The share of
time left is always the last entry.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Ints, Observations
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined

BOUND = 1e30
MAX_SIZE = 1_000_000
UNPULLED_SD = -1.0


class Observer(Rows, ABC):
    """Keeps the observations of a batch of episodes up to date, at the largest game's size."""

    belief: Belief | None = None
    _by_row: ClassVar[tuple[str, ...]] = ("_t", "_rows", "belief")

    def __init__(self, problem: Problem, count: int) -> None:
        self._problem, self._frame = problem, problem._frame
        self._t, self._horizon = problem._clock(count), problem._of("horizon")
        self._rows = np.zeros((count, self.size(self._frame)), np.float32)

    @staticmethod
    @abstractmethod
    def size(problem: Problem) -> int: ...

    @abstractmethod
    def _record(self, actions: Actions, values: Floats) -> None: ...

    def update(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self._record(actions, values)
        self._t += uses_round
        if isinstance(self._t, int):  # an agent that is played by hand may go past its horizon
            self._t = min(self._t, self._horizon)

    def read(self) -> Observations:
        rows = self._rows.copy()
        rows[:, -1] = 1 - self._t / self._horizon
        return rows


class _History(Observer):
    """[(point or arm number, value, 1) for each round played, zeros for the rest, time left]"""

    _by_row = (*Observer._by_row, "_filled")

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self._filled = np.zeros(count, np.int64)

    @staticmethod
    def size(problem: Problem) -> int:
        return problem.horizon * (problem._widths[0] + 2) + 1

    def _record(self, actions: Actions, values: Floats) -> None:
        room, where = self._frame.horizon, self._frame._coordinates(actions)
        if "horizon" not in self._problem._each and self._filled[0] == room:
            raise ValueError(f"observation='history' has room for {room} values only.")
        _write_round(self._rows, self._filled, np.array(where, np.float64, order="C"), values)


@compiled_in_place
def _write_round(rows: Observations, filled: Ints, where: Floats, values: Floats) -> None:
    width = where.shape[1] + 2
    for e in range(len(rows)):
        at = filled[e] * width
        if at + width < rows.shape[1]:  # a slot that has ended is stepped with the rest
            for axis in range(width - 2):
                rows[e, at + axis] = where[e, axis]
            rows[e, at + width - 2], rows[e, at + width - 1] = values[e], 1.0
            filled[e] += 1


class _Last(Observer):
    """[point or one-hot arm, value, time left]"""

    @staticmethod
    def size(problem: Problem) -> int:
        return problem._widths[1] + 2

    def _record(self, actions: Actions, values: Floats) -> None:
        self._rows[:, :-2], self._rows[:, -2] = self._frame._code(actions), values


class Relative(Observer):
    """A unit-free row for each action: its family's columns, ln(r + 1) and the time left.

    r is the number of rounds after this one.
    """

    belief: Belief
    WIDTH: ClassVar[int]
    _by_row = ("_t", "belief")
    _REACH = 10.0

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self.belief = problem.belief(count)

    @abstractmethod
    def _columns(self) -> list[Any]:
        """Each broadcasts to (actions, episodes)."""

    def _record(self, actions: Actions, values: Floats) -> None:
        self.belief.update(actions, values)

    def read(self) -> Observations:
        columns = np.empty((self.WIDTH, self._frame.n_actions or 0, len(self._rows)), np.float32)
        with np.errstate(divide="ignore", invalid="ignore"):  # known and unknown actions
            for column, values in zip(columns, self._columns(), strict=False):
                column[:] = np.clip(values, -self._REACH, self._REACH)
        columns[np.isnan(columns)] = 0.0
        columns[-2] = np.log(np.maximum(self._horizon - self._t, 1))
        columns[-1] = 1 - self._t / self._horizon
        return np.ascontiguousarray(columns.T).reshape(self._rows.shape)


OBSERVATIONS = ("posterior", "history", "last", "relative")
PER_ACTION = ("posterior", "relative")
SORTED = "sorted posterior"


def _observer_class(problem: Problem, kind: str) -> type[Observer]:
    kinds = problem._observers | {"history": _History, "last": _Last}
    found: type[Observer] = kinds[checks.one_of("observation", kind, OBSERVATIONS)]
    return found


def observer_for(problem: Problem, kind: str, count: int) -> Observer:
    return _observer_class(problem, kind)(problem, count)


def observation_size(problem: Problem, kind: str) -> int:
    problem = problem._frame
    size = _observer_class(problem, kind).size(problem)
    if size > MAX_SIZE:
        raise ValueError(
            f"observation={kind!r} would hold {size:,} numbers at horizon={problem.horizon}, and "
            f"the limit is {MAX_SIZE:,}: choose 'posterior' or 'last'."
        )
    return size


def observation_space(problem: Problem, kind: str) -> spaces.Space[Any]:
    return space_with_layout(observation_size(problem, kind), kind)


def space_with_layout(size: int, layout: str) -> spaces.Space[Any]:
    """Two layouts can have one size. A model keeps its space, even in a zip, and so this name."""
    space = spaces.Box(-BOUND, BOUND, (size,), np.float32)
    vars(space)["layout"] = layout
    return space


def layout_of(space: spaces.Space[Any]) -> str | None:
    """One of OBSERVATIONS or SORTED, or None for a space from a wrapper or from release 0.1.0."""
    return getattr(space, "layout", None)


def write_posterior(
    belief: Belief, rows: Observations, real: Ints, width: int, changed: Ints | None = None
) -> None:
    """Begin each row with `width` means and sds: all, or those of one action per episode.

    An episode has `real` actions. Spare place a shows action a mod real, which it would play.
    """
    if changed is None:
        _write_all(belief.mean, belief.sd, rows, real, width)
    else:
        _write_pulled(belief.mean, belief.sd, rows, real, width, changed)


@inlined
def _write(mean: float, sd: float, row: Observations, place: int, real: int, width: int) -> None:
    while place < width:
        row[place] = mean
        row[width + place] = sd if sd < BOUND else UNPULLED_SD
        place += real


@compiled_in_place
def _write_all(mean: Floats, sd: Floats, rows: Observations, real: Ints, width: int) -> None:
    for e in range(len(rows)):
        for action in range(real[e]):
            _write(mean[action, e], sd[action, e], rows[e], action, real[e], width)


@compiled_in_place
def _write_pulled(
    mean: Floats, sd: Floats, rows: Observations, real: Ints, width: int, arms: Ints
) -> None:
    for e in range(len(rows)):
        _write(mean[arms[e], e], sd[arms[e], e], rows[e], arms[e], real[e], width)
