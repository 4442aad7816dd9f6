"""Observations, built from the public problem and the history alone.

Saved policies depend on these layouts, which docs/environments.md gives as tables. Any context
comes first, and the share of time left is always the last entry.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints, Observations
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.jit import compiled_in_place, inlined

BOUND = 1e30
MAX_SIZE = 1_000_000
UNPULLED_SD = -1.0


class Observer(ABC):
    """Keeps the observations of a batch of episodes up to date, at the largest game's size."""

    belief: Belief | None = None

    def __init__(self, problem: Problem, count: int) -> None:
        self.problem, self.largest = problem, problem.largest_game
        self.t: int | Ints = 0 * problem.ends
        self.rows = np.zeros((count, self.size(self.largest)), np.float32)
        self._context = np.zeros((count, problem.context_size), np.float32)

    @staticmethod
    @abstractmethod
    def size(problem: Problem) -> int:
        """Without any context."""

    @abstractmethod
    def record(self, actions: Actions, values: Floats, *, uses_round: bool) -> None: ...

    def update(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self.record(actions, values, uses_round=uses_round)
        self.t += int(uses_round)
        if isinstance(self.t, int):  # an agent that is played by hand may go past its horizon
            self.t = min(self.t, self.problem.horizon)

    def see_context(self, context: Observations) -> None:
        self._context[:] = context
        if self.belief is not None:
            self.belief.see_context(context)

    def current_rows(self, episodes: Index) -> Observations:
        rows = self.rows.copy() if episodes is ALL else self.rows[episodes].copy()
        t, ends = self.t, self.problem.ends
        used = t / ends if isinstance(t, int) else t[episodes] / cast(Ints, ends)[episodes]
        rows[:, -1] = 1 - used
        return rows

    def read(self, episodes: Index = ALL) -> Observations:
        rows = self.current_rows(episodes)
        if not self.problem.context_size:
            return rows
        return np.concatenate([self._context[episodes], rows], axis=1)


class BeliefObserver(Observer):
    """One that shows the problem's own belief."""

    belief: Belief

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self.belief = problem.belief(count)

    def record(self, actions: Actions, values: Floats, *, uses_round: bool) -> None:
        self.belief.update(actions, values)
        if uses_round:
            self.belief.end_round()


class _History(Observer):
    """[(point or arm number, value, 1) for each round played, zeros for the rest, time left]"""

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__(problem, count)
        self._filled = np.zeros(count, np.int64)

    @staticmethod
    def size(problem: Problem) -> int:
        return problem.horizon * (problem.action_widths[0] + 2) + 1

    def record(self, actions: Actions, values: Floats, *, uses_round: bool) -> None:
        room, where = self.largest.horizon, self.largest.coordinates(actions)
        if self.problem.horizons is None and self._filled[0] == room:
            raise ValueError(f"observation='history' has room for {room} values only.")
        _write_round(self.rows, self._filled, np.ascontiguousarray(where, np.float64), values)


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
        return problem.action_widths[1] + 2

    def record(self, actions: Actions, values: Floats, *, uses_round: bool) -> None:
        self.rows[:, :-2], self.rows[:, -2] = self.largest.encoded(actions), values


class Relative(BeliefObserver):
    """A unit-free row for each action: its family's columns, ln(r + 1) and the time left.

    r is the number of rounds after this one.
    """

    WIDTH: ClassVar[int]
    REACH = 10.0

    @abstractmethod
    def columns(self) -> list[ArrayLike]:
        """Each broadcasts to (actions, episodes)."""

    def current_rows(self, episodes: Index) -> Observations:
        columns = np.empty((self.WIDTH, self.largest.n_actions or 0, len(self.rows)), np.float32)
        with np.errstate(divide="ignore", invalid="ignore"):  # known and unknown actions
            for column, values in zip(columns, self.columns(), strict=False):
                column[:] = np.clip(values, -self.REACH, self.REACH)
        columns[np.isnan(columns)] = 0.0
        columns[-2] = np.log(np.maximum(self.problem.ends - self.t, 1))
        columns[-1] = 1 - self.t / self.problem.ends
        return np.ascontiguousarray(columns.T).reshape(self.rows.shape)[episodes]


OBSERVATIONS = ("posterior", "history", "last", "relative")
PER_ACTION = ("posterior", "relative")
SORTED = "sorted posterior"


def _observer_class(problem: Problem, kind: str) -> type[Observer]:
    kinds = {**problem.observers, "history": _History, "last": _Last}
    found: type[Observer] = kinds[checks.one_of("observation", kind, OBSERVATIONS)]
    return found


def observer_for(problem: Problem, kind: str, count: int) -> Observer:
    return _observer_class(problem, kind)(problem, count)


def observation_size(problem: Problem, kind: str) -> int:
    problem = problem.largest_game
    size = _observer_class(problem, kind).size(problem) + problem.context_size
    if size > MAX_SIZE:
        raise ValueError(
            f"observation={kind!r} would hold {size:,} numbers at horizon={problem.horizon}, and "
            f"the limit is {MAX_SIZE:,}: choose 'posterior' or 'last'."
        )
    return size


def observation_space(problem: Problem, kind: str) -> spaces.Space[Observations]:
    space = space_with_layout(observation_size(problem, kind), kind)
    if problem.context_size:  # which a network that is shared over the arms passes over
        vars(space)["context_size"] = problem.context_size
    return space


def space_with_layout(size: int, layout: str) -> spaces.Space[Observations]:
    """Two layouts can have one size. A model keeps its space, even in a zip, and so this name."""
    space = spaces.Box(-BOUND, BOUND, (size,), np.float32)
    vars(space)["layout"] = layout
    return space


def layout_of(space: spaces.Space[Observations]) -> str | None:
    """One of OBSERVATIONS or SORTED, or None for a space from a wrapper or an old zip."""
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
