"""Settings in their own units, and their places in the unit cube."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.points import lattice

MAX_SETTINGS, MAX_CATEGORIES = 20, 1000
_STEPS = 1e10  # in a range, so that the rounding of a change of units does not reach the fit
_FORMS = "(low, high), with 'log' or 'int' or both after it if need be, or a list of categories"


@dataclass(frozen=True)
class Range:
    name: str
    low: float
    high: float
    is_log: bool
    is_whole: bool
    is_ordered = True

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.is_whole else math.inf

    def _scaled(self, values: Any) -> Any:
        return np.log(values) if self.is_log else values

    def _places(self, values: Any) -> Floats:
        low, high = self._scaled(self.low), self._scaled(self.high)
        return np.asarray(
            np.rint((self._scaled(values) - low) / (high - low) * _STEPS).clip(0, _STEPS) / _STEPS
        )

    def _between(self, places: Any, low: float, high: float) -> Floats:
        if self.is_log:
            values = low ** (1 - places) * high**places
        else:
            values = low * (1 - places) + high * places
        return np.asarray(
            np.clip(np.rint(values) if self.is_whole else values, self.low, self.high)
        )

    def place(self, value: Any) -> float:
        slack = 1e-9 * (self._scaled(self.high) - self._scaled(self.low))
        low, high = (
            x + side * slack * (x if self.is_log else 1)
            for x, side in [(self.low, -1), (self.high, 1)]
        )
        span = (
            f"{'a whole' if self.is_whole else 'a'} number from {self.low:.12g} to {self.high:.12g}"
        )
        try:
            number = checks.number(self.name, value, low, high)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"{self.name}={checks.brief(value)} is not allowed: it must be {span}."
            ) from None
        if self.is_whole and not number.is_integer():
            raise ValueError(f"{self.name}={number:.12g} is not allowed: it must be {span}.")
        return float(self._places(number))

    def values(self, places: Floats) -> list[Any]:
        values = self._between(places, self.low, self.high)
        return list((values.astype(np.int64) if self.is_whole else values).tolist())

    def snapped(self, places: Floats) -> Floats:
        """The nearest places that stand for a value."""
        return self._places(self._between(places, self.low, self.high)) if self.is_whole else places

    def drawn(self, uniforms: Floats) -> Floats:
        """Even over the range, in which a whole number at either end has its full share."""
        if not self.is_whole:
            return uniforms
        return self._places(self._between(uniforms, self.low - 0.5, self.high + 0.5))

    def levels(self, most: int) -> Floats:
        """Every place, or else `most` evenly spaced ones."""
        if self.size <= most:
            return self._places(np.arange(self.low, self.high + 1))
        return np.unique(self.snapped(np.linspace(0, 1, most)))

    def shown(self, value: Any) -> str:
        """With the digits that tell apart a ten-thousandth of the range."""
        if self.is_whole:
            return str(value)
        span = value * math.log(self.high / self.low) if self.is_log else self.high - self.low
        rounded = min(
            max(round(value, 4 - math.floor(math.log10(span) + 1e-9)), self.low), self.high
        )
        return np.format_float_positional(rounded + 0.0, trim="-")


@dataclass(frozen=True)
class Choices:
    """Categories, or if they are all numbers, levels in rising order."""

    name: str
    choices: tuple[Any, ...]
    is_ordered: bool

    @property
    def size(self) -> float:
        return len(self.choices)

    @property
    def _last(self) -> int:
        return max(len(self.choices) - 1, 1)

    def place(self, value: Any) -> float:
        if value not in self.choices:
            nearest = checks.nearest(value, map(str, self.choices))
            raise ValueError(
                f"{self.name}={checks.brief(value)} is not allowed: choose from "
                f"{checks.brief(list(self.choices))}.{nearest}"
            )
        return self.choices.index(value) / self._last

    def values(self, places: Floats) -> list[Any]:
        return [self.choices[round(place * self._last)] for place in places]

    def snapped(self, places: Floats) -> Floats:
        return np.rint(places * (self.size - 1)) / self._last

    def drawn(self, uniforms: Floats) -> Floats:
        return np.floor(uniforms * self.size) / self._last

    def levels(self, most: int) -> Floats:
        return np.arange(self.size) / self._last

    def shown(self, value: Any) -> str:
        return str(value)


Setting = Range | Choices


def _setting(name: object, given: object) -> Setting:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f"A setting's name must be text, not {checks.brief(name)}.")
    if isinstance(given, list):
        checks.integer(f"the number of categories of {name}", len(given), 1, MAX_CATEGORIES)
        for twice in (choice for i, choice in enumerate(given) if choice in given[:i]):
            raise ValueError(f"{name} lists {checks.brief(twice)} twice.")
        if any(x in ("log", "int") for x in given[2:]) and isinstance(given[0], numbers.Real):
            raise ValueError(f"{name}={given} lists categories: write a range as {tuple(given)}.")
        for choice in (x for x in given if isinstance(x, float)):
            checks.number(f"a level of {name}", choice, -math.inf, math.inf, strict=True)
        is_ordered = all(isinstance(x, numbers.Real) and not isinstance(x, bool) for x in given)
        return Choices(name, tuple(sorted(given) if is_ordered else given), is_ordered)
    is_range = isinstance(given, tuple) and len(given) >= 2 and not isinstance(given[0], str)
    if (
        not isinstance(given, tuple)
        or not is_range
        or any(x not in ("log", "int") for x in given[2:])
    ):
        raise ValueError(f"{name}={checks.brief(given)} is not allowed: it must be {_FORMS}.")
    low, high = checks.interval(name, checks.floats(name, given[:2]))
    made = Range(name, low, high, "log" in given[2:], "int" in given[2:])
    if made.is_log and low <= 0:
        raise ValueError(
            f"{name} is on a log scale, so its range must begin above 0, not at {low:g}."
        )
    if made.is_whole and not (low.is_integer() and high.is_integer()):
        raise ValueError(f"{name} takes whole numbers, so its range cannot be {low:g} to {high:g}.")
    return made


class Space:
    """Axis i of a point is setting i. `size` counts the points, and is inf with a real setting."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping):
            raise TypeError(
                f"settings={checks.brief(given)} is not allowed: it must be a dict from a name "
                f"to {_FORMS}."
            )
        self.dim = checks.integer("the number of settings", len(given), 1, MAX_SETTINGS)
        self.settings = [_setting(name, each) for name, each in given.items()]
        self.names = list(given)
        self.size = math.prod(setting.size for setting in self.settings)
        self.categorical = tuple(i for i, x in enumerate(self.settings) if not x.is_ordered)
        self.ordered = [i for i in range(self.dim) if i not in self.categorical]
        self.real = [i for i, x in enumerate(self.settings) if x.size == math.inf]

    def point(self, values: Mapping[str, Any]) -> Floats:
        if not isinstance(values, Mapping):
            raise TypeError(
                f"settings={checks.brief(values)} is not allowed: it must be one run's dict."
            )
        checks.known_names("The optimizer", values, self.names, "setting")
        for name in (name for name in self.names if name not in values):
            raise ValueError(f"The run has no value for {name!r}.")
        return np.array([setting.place(values[setting.name]) for setting in self.settings])

    def values(self, points: Floats) -> list[dict[str, Any]]:
        columns = [setting.values(x) for setting, x in zip(self.settings, points.T, strict=True)]
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]

    def snapped(self, points: Floats) -> Floats:
        return np.column_stack([s.snapped(x) for s, x in zip(self.settings, points.T, strict=True)])

    def drawn(self, uniforms: Floats) -> Floats:
        return np.column_stack([s.drawn(x) for s, x in zip(self.settings, uniforms.T, strict=True)])

    @functools.cached_property
    def every_point(self) -> Floats:
        return lattice([setting.levels(int(self.size)) for setting in self.settings])

    def along(self, point: Floats, axes: Sequence[int], most: int) -> Floats:
        """The points that differ from this one in a single one of these settings."""
        lines = [np.empty((0, self.dim))]
        for axis in axes:
            levels = self.settings[axis].levels(most)
            lines.append(np.tile(point, (len(levels), 1)))
            lines[-1][:, axis] = levels
        return np.concatenate(lines)

    def matches(self, points: Floats, others: Floats, within: float) -> Any:
        """As (points, others): equal, but for real settings within this share of their range."""
        same = np.ones((len(points), len(others)), np.bool_)
        for axis in range(self.dim if len(others) else 0):
            same &= np.abs(points[:, axis, None] - others[:, axis]) <= within * (axis in self.real)
        return same
