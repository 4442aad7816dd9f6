"""Observations, built from the public problem and the history alone.

Saved policies depend on these layouts, which docs/environments.md gives as tables. The share of
time left is always the last entry.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Ints, Observations
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.jit import compiled, inlined

BOUND = 1e30
MAX_SIZE = 1_000_000
UNPULLED_SD = -1.0


class Observer(ABC):
    """Keeps the observations of a batch of episodes up to date."""

    belief: Belief | None = None

    def __init__(self, problem: Problem, count: int) -> None:
        self._problem = problem
        self._t = 0
        self._rows = np.zeros((count, self.size(problem)), np.float32)

    @staticmethod
    @abstractmethod
    def size(problem: Problem) -> int: ...

    @abstractmethod
    def _record(self, actions: Actions, values: Floats) -> None: ...

    def update(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self._record(actions, values)
        self._t += uses_round

    def read(self) -> Observations:
        rows = self._rows.copy()
        rows[:, -1] = max(0.0, 1 - self._t / self._problem.horizon)
        return rows


class _History(Observer):
    """[(point or arm number, value, 1) for each round played, zeros for the rest, time left]"""

    _filled = 0

    @staticmethod
    def size(problem: Problem) -> int:
        return problem.horizon * (problem._widths[0] + 2) + 1

    def _record(self, actions: Actions, values: Floats) -> None:
        problem = self._problem
        if self._filled == problem.horizon:
            raise ValueError(f"observation='history' has room for {problem.horizon} values only.")
        where = problem._coordinates(actions)
        width = where.shape[1] + 2
        slot = self._rows[:, self._filled * width : (self._filled + 1) * width]
        slot[:, :-2], slot[:, -2], slot[:, -1] = where, values, 1.0
        self._filled += 1


class _Last(Observer):
    """[point or one-hot arm, value, time left]"""

    @staticmethod
    def size(problem: Problem) -> int:
        return problem._widths[1] + 2

    def _record(self, actions: Actions, values: Floats) -> None:
        self._rows[:, :-2], self._rows[:, -2] = self._problem._code(actions), values


OBSERVATIONS = ("posterior", "history", "last")
SORTED = "sorted posterior"


def _observer_class(problem: Problem, kind: str) -> type[Observer]:
    kinds = {"posterior": problem._posterior_observer, "history": _History, "last": _Last}
    found: type[Observer] = kinds[checks.one_of("observation", kind, kinds)]
    return found


def observer_for(problem: Problem, kind: str, count: int) -> Observer:
    return _observer_class(problem, kind)(problem, count)


def observation_size(problem: Problem, kind: str) -> int:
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


def write_posterior(belief: Belief, rows: Observations, changed: Ints | None = None) -> None:
    """Begin each row with the means and sds: all of them, or those of one action per episode."""
    if changed is None:
        _write_all(belief.mean, belief.sd, rows)
    else:
        _write_pulled(belief.mean, belief.sd, rows, changed)


@inlined
def _write(mean: Floats, sd: Floats, rows: Observations, action: int, e: int) -> None:
    rows[e, action] = mean[action, e]
    rows[e, len(mean) + action] = sd[action, e] if sd[action, e] < BOUND else UNPULLED_SD


@compiled
def _write_all(mean: Floats, sd: Floats, rows: Observations) -> None:
    for e in range(len(rows)):
        for action in range(len(mean)):
            _write(mean, sd, rows, action, e)


@compiled
def _write_pulled(mean: Floats, sd: Floats, rows: Observations, arms: Ints) -> None:
    for e in range(len(rows)):
        _write(mean, sd, rows, arms[e], e)
