"""The values that obey linear constraints, and how to reach them from any others."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gp_bandit_agents.experiments.constraints import Constraint
from gp_bandit_agents.experiments.settings import Setting
from gp_bandit_envs.arrays import Bools, Floats

_EXACT = 1e-12  # of the size of a constraint's terms
_RESTARTS = 6


class Region:
    """It works on rows of values in their own units, with a column for each of `axes`.

    Those are the settings that some constraint names.
    """

    def __init__(self, settings: list[Setting], constraints: list[Constraint]) -> None:
        weights = np.array([constraint.weights for constraint in constraints])
        self.axes = np.flatnonzero(weights.any(axis=0))
        self._settings = [settings[axis] for axis in self.axes]
        self._ends = self.values(np.outer([0.0, 1.0], np.ones(len(settings))))
        sizes = np.abs(weights[:, self.axes]) @ np.abs(self._ends).max(axis=0)
        sizes[sizes == 0] = 1.0
        self._weights = weights[:, self.axes] / sizes[:, None]
        self._limits = np.array([(x.low, x.high) for x in constraints]).T / sizes

    def values(self, points: Floats) -> Floats:
        columns = zip(self._settings, points[:, self.axes].T, strict=True)
        return np.column_stack([setting.at(places) for setting, places in columns])

    def placed(self, points: Floats, values: Floats) -> Floats:
        """The points, with these values on the constrained axes."""
        points = points.copy()
        for axis, setting, column in zip(self.axes, self._settings, values.T, strict=True):
            points[:, axis] = setting.places(column)
        return points

    def _excess(self, values: Floats) -> Floats:
        totals = values @ self._weights.T
        return np.asarray(totals - totals.clip(*self._limits))

    def holds(self, values: Floats, slack: float = 0.0) -> Bools:
        """`slack` is a share of each constraint's largest term."""
        largest = np.abs(values[:, None] * self._weights).max(axis=2, initial=0)
        return np.asarray((np.abs(self._excess(values)) <= _EXACT + slack * largest).all(axis=1))

    def projected(self, values: Floats, free: Bools) -> Floats:
        """Near values that obey, reached by moving the `free` columns. Some rows may find none.

        Each step solves the broken constraints as equalities, and a value that leaves its range
        stays at the end of it. A restart frees what was pinned too early.
        """
        values, (low, high) = values.copy(), self._ends
        # On a log scale, a small value moves little.
        reach = np.column_stack([x.slope(v) for x, v in zip(self._settings, values.T, strict=True)])
        for _ in range(_RESTARTS):
            rows = np.flatnonzero(~self.holds(values))
            movable = reach[rows] * free
            binding = np.tile(self._limits[0] == self._limits[1], (len(rows), 1))
            while len(rows):
                excess = self._excess(values[rows])
                binding |= np.abs(excess) > _EXACT
                system = binding[:, :, None] * self._weights * movable[:, None]
                steps = np.linalg.pinv(system, rcond=1e-10) @ (binding * excess)[:, :, None]
                wanted = values[rows] - movable * steps[:, :, 0]
                values[rows] = wanted.clip(low, high)
                pinned = (values[rows] != wanted) & (movable > 0)
                broken = np.abs(self._excess(values[rows])) > _EXACT
                again = broken.any(axis=1) & (pinned.any(axis=1) | (broken & ~binding).any(axis=1))
                rows, movable, binding = rows[again], (movable * ~pinned)[again], binding[again]
        return values

    def rounded(self, values: Floats, columns: Iterable[int], free: Bools) -> Floats:
        """With each of these columns in turn on its grid, wherever the rest can make up for it."""
        values, free = values.copy(), free.copy()
        for column in columns:
            free[column] = False
            below, above = self._settings[column].neighbours(values[:, column])
            goes_down = values[:, column] - below <= above - values[:, column]
            left = np.arange(len(values))
            for choice in (np.where(goes_down, below, above), np.where(goes_down, above, below)):
                trial = values[left]
                trial[:, column] = choice[left]
                trial = self.projected(trial, free)
                fits = self.holds(trial)
                values[left[fits]], left = trial[fits], left[~fits]
        return values

    def allowed(self, points: Floats, held: Iterable[int] = ()) -> Floats:
        """A point near each that obeys and can be set, without those for which none is found."""
        free = ~np.isin(self.axes, [*held])
        discrete = [i for i, x in enumerate(self._settings) if x.size < np.inf and free[i]]
        discrete.sort(key=lambda column: self._settings[column].size)
        values = self.rounded(self.projected(self.values(points), free), discrete, free)
        kept = self.holds(values)
        for column in discrete:
            kept &= self._settings[column].neighbours(values[:, column])[0] == values[:, column]
        return self.placed(points, values)[kept]

    def printable(self, points: Floats) -> Floats:
        """The values of allowed points, with as few digits as keep the constraints exact."""
        values = self.values(points)
        is_real = np.array([setting.size == np.inf for setting in self._settings])
        for column in np.flatnonzero(~is_real):
            values[:, column] = self._settings[column].values(points[:, self.axes[column]])
        spans = np.abs(self._weights).max(axis=0) * np.ptp(self._ends, axis=0)
        coarsest_first = sorted(np.flatnonzero(is_real).tolist(), key=lambda column: -spans[column])
        return self.rounded(self.projected(values, is_real), coarsest_first, is_real)
