"""Settings in their own units, and their places in the unit cube."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_agents.experiments.constraints import Constraint, parse_constraints
from gp_bandit_agents.experiments.region import Region
from gp_bandit_agents.experiments.settings import Range, Setting, in_full, plain
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats, Ints, Record
from gp_bandit_envs.gp.points import lattice

MAX_SETTINGS, MOST_ENUMERATED = 20, 4096
_TRIED = 2048  # points, before constraints count as impossible
SET_BY_HAND = 0.01  # how far a run may miss a range or a constraint, and still count as within


@dataclass(frozen=True)
class Candidates:
    """All the settings, and the `places` that those on `axes` can take together, a row for each."""

    settings: list[Setting]
    axes: list[int]
    places: Floats

    @functools.cached_property
    def _tree(self) -> tuple[Any, Floats]:
        from scipy.spatial import KDTree

        listed = [self.settings[axis] for axis in self.axes]
        # Another category is as far as the other end of a range, or further.
        stretch = np.array([1.0 if x.is_ordered else x.size for x in listed])
        return KDTree(self.places * stretch), stretch

    def nearest(self, points: Floats) -> Ints:
        tree, stretch = self._tree
        return np.asarray(tree.query(points[:, self.axes] * stretch)[1])


class Space:
    """Axis i of a point is setting i. `size` counts the points, and is inf with a real setting.

    `every_point` lists those that the constraints allow, if there are few or all are candidates.
    The `listed` axes are the candidates', and the `sliding` ones are the other numbers.
    """

    def __init__(self, given: list[Setting] | Candidates, constraints: Sequence[str] = ()) -> None:
        self._candidates = given if isinstance(given, Candidates) else None
        self.settings = given.settings if isinstance(given, Candidates) else given
        self.listed = given.axes if isinstance(given, Candidates) else []
        self._rows = given.places if isinstance(given, Candidates) else np.empty((1, 0))
        self.names = [x.name for x in self.settings]
        self.dim = checks.integer("the number of settings", len(self.names), 1, MAX_SETTINGS)
        self.categorical = tuple(i for i, x in enumerate(self.settings) if not x.is_ordered)
        self.ordered = [i for i in range(self.dim) if i not in self.categorical]
        self.sliding = [i for i in self.ordered if i not in self.listed]
        self.real = [i for i, x in enumerate(self.settings) if x.size == math.inf]
        free = {i: x for i, x in enumerate(self.settings) if i not in self.listed}
        self.size = len(self._rows) * math.prod(x.size for x in free.values())
        self.every_point: Floats | None = None
        if self.size <= max(MOST_ENUMERATED, len(self._rows)):
            axes = [free[i].levels(int(self.size)) if i in free else [0.0] for i in range(self.dim)]
            self.every_point = self._with_each_row(lattice([*map(np.asarray, axes)]))
        self.constraints: list[Constraint] = []
        self.region: Region | None = None
        self.constrain(parse_constraints(constraints, self.settings))

    def _with_each_row(self, points: Floats) -> Floats:
        every = np.repeat(points, len(self._rows), axis=0)
        every[:, self.listed] = np.tile(self._rows, (len(points), 1))
        return every

    def constrain(self, more: list[Constraint]) -> None:
        if not more:
            return
        self.constraints = conflict = self.constraints + more
        self.region = Region(self.settings, self.constraints)
        self.examples = self._examples(self.constraints)
        if not len(self.examples):
            for spare in self.constraints:
                rest = [constraint for constraint in conflict if constraint is not spare]
                conflict = rest if rest and not len(self._examples(rest)) else conflict
            texts = " and ".join(dict.fromkeys(checks.brief(x.text) for x in conflict))
            among = "among the candidates" if self.listed else "within their ranges and steps"
            raise ValueError(f"No settings {among} were found that meet {texts}.")
        if self.every_point is not None:
            self.every_point, self.size = self.examples, len(self.examples)

    def _examples(self, constraints: list[Constraint]) -> Floats:
        """Points that obey these constraints."""
        region = Region(self.settings, constraints)
        if self.every_point is not None:
            return self.every_point[region.holds(region.values(self.every_point), 1e-9)]
        count = max(_TRIED, len(self._rows))
        points = self.drawn(np.random.default_rng(0).random((count, self.dim)))
        points[:, self.listed] = self._rows[np.arange(count) % len(self._rows)]
        return region.allowed(points, self.listed)

    def projected(self, points: Floats, axes: Sequence[int]) -> Floats:
        """As near to the constraints as moving these axes gets. Whole numbers may be fractions."""
        if (region := self.region) is None:
            return points
        free = np.isin(region.axes, axes)
        return region.placed(points, region.projected(region.values(points), free))

    def allowed(self, points: Floats) -> Floats:
        """A point that can be run near each, without those for which none is found."""
        if self._candidates is not None:
            points = points.copy()
            points[:, self.listed] = self._rows[self._candidates.nearest(points)]
        return self._obeying(points, self.listed)

    def _obeying(self, points: Floats, held: Sequence[int]) -> Floats:
        return self.snapped(points if self.region is None else self.region.allowed(points, held))

    def admits(self, points: Floats) -> Bools:
        """Which runs keep to the ranges and the constraints, as nearly as a hand would.

        They need not be candidates, since a run may have used up its material.
        """
        is_dial = [isinstance(x, Range) and not x.is_whole for x in self.settings]
        slack = SET_BY_HAND * (np.isin(range(self.dim), self.listed) | is_dial)
        ends = np.array([float(isinstance(x, Range) or x.size > 1) for x in self.settings])
        inside = ((points >= -slack) & (points <= ends + slack)).all(axis=1)
        is_set = np.abs(self.snapped(points) - points) <= slack + 1e-9
        inside &= is_set[:, self.sliding].all(axis=1)
        if self.region is not None:
            inside &= self.region.holds(self.region.values(points), 3.1 * SET_BY_HAND)
        return np.asarray(inside)

    def point(self, values: Mapping[str, object]) -> Floats:
        if not isinstance(values, Mapping):
            raise TypeError(
                f"settings={checks.brief(values)} is not allowed: it must be one run's dict."
            )
        checks.known_names("The optimizer", values, self.names, "setting")
        for name in (name for name in self.names if name not in values):
            raise ValueError(f"The run has no value for {name!r}.")
        return np.array([setting.place(plain(values[setting.name])) for setting in self.settings])

    def values(self, points: Floats) -> list[Record]:
        columns = [setting.values(x) for setting, x in zip(self.settings, points.T, strict=True)]
        if self.region is not None:
            for axis, column in zip(self.region.axes, self.region.printable(points).T, strict=True):
                if axis in self.real:
                    columns[axis] = [float(in_full(value)) for value in column]
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]

    def snapped(self, points: Floats) -> Floats:
        return np.column_stack([s.snapped(x) for s, x in zip(self.settings, points.T, strict=True)])

    def drawn(self, uniforms: Floats) -> Floats:
        return np.column_stack([s.drawn(x) for s, x in zip(self.settings, uniforms.T, strict=True)])

    def shown(self, axis: int, value: Any) -> str:
        """A constrained value keeps all its digits, since the others make up for them."""
        is_constrained = self.region is not None and axis in self.region.axes and axis in self.real
        return in_full(value) if is_constrained else self.settings[axis].shown(value)

    def along(self, point: Floats, axes: Sequence[int], most: int) -> Floats:
        """The points that differ from this one in a single one of these settings.

        Other settings give way as far as the constraints demand.
        """
        lines = [np.empty((0, self.dim))]
        for axis in axes:
            levels = self.settings[axis].levels(most)
            lines.append(np.tile(point, (len(levels), 1)))
            lines[-1][:, axis] = levels
            if self.region is not None and axis in self.region.axes:
                lines[-1] = self._obeying(lines[-1], [axis])
        return np.concatenate(lines)

    def alternatives(self, point: Floats) -> Floats:
        """The points that can be run, and differ from this one in a category or a candidate."""
        others = self.along(point, [x for x in self.categorical if x not in self.listed], 0)
        if not self.listed:
            return others
        return np.vstack([others, self._obeying(self._with_each_row(point[None]), self.listed)])

    def matches(self, points: Floats, others: Floats, within: float) -> Bools:
        """As (points, others): equal, but for real settings within this share of their range.

        One of the `others` that a hand set a little off a step counts as on it.
        """
        snapped = self.snapped(others)
        others = np.where(np.abs(snapped - others) <= max(within, SET_BY_HAND), snapped, others)
        same = np.ones((len(points), len(others)), np.bool_)
        for axis in range(self.dim if len(others) else 0):
            same &= np.abs(points[:, axis, None] - others[:, axis]) <= within * (axis in self.real)
        return same
