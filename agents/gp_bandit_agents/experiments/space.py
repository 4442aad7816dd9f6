"""Settings in their own units, and their places in the unit cube."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gp_bandit_agents.experiments.constraints import Constraint, parse_constraints
from gp_bandit_agents.experiments.region import Region
from gp_bandit_agents.experiments.settings import FORMS, in_full, plain, setting_from
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats, Record
from gp_bandit_envs.gp.points import lattice

MAX_SETTINGS = 20
_MOST_ENUMERATED = 4096
_TRIED = 2048  # points, before constraints count as impossible
_SET_BY_HAND = 0.01  # how far a run may miss a range or a constraint, and still count as within


class Space:
    """Axis i of a point is setting i. `size` counts the points, and is inf with a real setting.

    `every_point` lists those that the constraints allow, if there are few.
    """

    def __init__(self, given: Mapping[str, object], constraints: Sequence[str] = ()) -> None:
        if not isinstance(given, Mapping):
            raise TypeError(
                f"settings={checks.brief(given)} is not allowed: it must be a dict from a name "
                f"to {FORMS}."
            )
        self.dim = checks.integer("the number of settings", len(given), 1, MAX_SETTINGS)
        self.settings = [setting_from(name, each) for name, each in given.items()]
        self.names = list(given)
        self.size = math.prod(setting.size for setting in self.settings)
        self.categorical = tuple(i for i, x in enumerate(self.settings) if not x.is_ordered)
        self.ordered = [i for i in range(self.dim) if i not in self.categorical]
        self.real = [i for i, x in enumerate(self.settings) if x.size == math.inf]
        self.every_point: Floats | None = None
        if self.size <= _MOST_ENUMERATED:
            self.every_point = lattice([x.levels(int(self.size)) for x in self.settings])
        self.constraints: list[Constraint] = []
        self.region: Region | None = None
        self.constrain(parse_constraints(constraints, self.settings))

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
            raise ValueError(f"No settings within their ranges were found that meet {texts}.")
        if self.every_point is not None:
            self.every_point, self.size = self.examples, len(self.examples)

    def _examples(self, constraints: list[Constraint]) -> Floats:
        """Points that obey these constraints."""
        region = Region(self.settings, constraints)
        if self.every_point is not None:
            return self.every_point[region.holds(region.values(self.every_point), 1e-9)]
        return region.allowed(self.drawn(np.random.default_rng(0).random((_TRIED, self.dim))))

    def projected(self, points: Floats, axes: Sequence[int]) -> Floats:
        """As near to the constraints as moving these axes gets. Whole numbers may be fractions."""
        if (region := self.region) is None:
            return points
        free = np.isin(region.axes, axes)
        return region.placed(points, region.projected(region.values(points), free))

    def allowed(self, points: Floats, held: Sequence[int] = ()) -> Floats:
        """A point that can be run near each, without those for which none is found."""
        return self.snapped(points if self.region is None else self.region.allowed(points, held))

    def admits(self, points: Floats) -> Bools:
        """Which runs keep to the ranges and the constraints, as nearly as a hand would."""
        slack = np.array([_SET_BY_HAND * (axis in self.real) for axis in range(self.dim)])
        ends = np.array([float(setting.size > 1) for setting in self.settings])
        inside = ((points >= -slack) & (points <= ends + slack)).all(axis=1)
        inside &= (np.abs(self.snapped(points) - points) <= slack + 1e-9).all(axis=1)
        if self.region is not None:
            inside &= self.region.holds(self.region.values(points), 3.1 * _SET_BY_HAND)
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
        is_constrained = self.region is not None and axis in self.region.axes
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
                lines[-1] = self.allowed(lines[-1], [axis])
        return np.concatenate(lines)

    def matches(self, points: Floats, others: Floats, within: float) -> Bools:
        """As (points, others): equal, but for real settings within this share of their range."""
        same = np.ones((len(points), len(others)), np.bool_)
        for axis in range(self.dim if len(others) else 0):
            same &= np.abs(points[:, axis, None] - others[:, axis]) <= within * (axis in self.real)
        return same
