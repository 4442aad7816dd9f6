"""One setting in its own units, and its places from 0 to 1. An earlier run may lie beyond them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats

MAX_CATEGORIES, MAX_STEPS = 1000, 1_000_000
_GRAINS = 1e10  # in a range, so that the rounding of a change of units does not reach the fit
_FARTHEST = 1e3  # ranges, beyond which a run says nothing of this one
_FLOAT32 = 2e-7
_FORMS = "(low, high), with a step, 'log' or 'int' after it if need be, or a list of categories"


def plain(value: Any) -> Any:
    """The number in a numpy scalar, a 0-d array or a tensor."""
    return value.item() if getattr(value, "shape", None) == () else value


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def as_typed(values: Floats, among: Floats) -> list[float]:
    """As ints, if all that they are `among` are whole."""
    return list(map(int if (among == np.rint(among)).all() else float, values.tolist()))


def in_full(value: float) -> str:
    """With every digit that is not the arithmetic's own rounding."""
    return np.format_float_positional(value + 0.0, 13, fractional=False, trim="-")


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

    def _scaled(self, values: float | Floats) -> float | Floats:
        return np.log(values) if self.is_log else values

    def places(self, values: float | Floats) -> Floats:
        low, high = self._scaled(self.low), self._scaled(self.high)
        places = np.clip((self._scaled(values) - low) / (high - low), -_FARTHEST, _FARTHEST)
        return np.asarray(np.rint(places * _GRAINS) / _GRAINS + 0.0)

    def at(self, places: Floats) -> Floats:
        """The inverse of `places`, which neither rounds nor keeps to the range."""
        if self.is_log:
            return np.asarray(self.low * (self.high / self.low) ** places)
        return self.low * (1 - places) + self.high * places

    def slope(self, values: Floats) -> Floats:
        """Of the value, by its place."""
        if self.is_log:
            return values * math.log(self.high / self.low)
        return np.full(len(values), self.high - self.low)

    def _between(self, places: Floats, low: float, high: float) -> Floats:
        if self.is_log:
            values = low ** (1 - places) * high**places
        else:
            values = low * (1 - places) + high * places
        return np.asarray(
            np.clip(np.rint(values) if self.is_whole else values, self.low, self.high)
        )

    def place(self, value: object) -> float:
        number = checks.number(self.name, value)
        for end in (self.low, self.high):
            if abs(number - end) <= min(_FLOAT32 * abs(end), 1e-4 * (self.high - self.low)):
                number = end
        if (self.is_whole and not number.is_integer()) or (self.is_log and number <= 0):
            kind = "above 0, on a log scale" if self.is_log and number <= 0 else "a whole number"
            raise ValueError(f"{self.name}={number:.12g} is not allowed: it must be {kind}.")
        return float(self.places(number))

    def values(self, places: Floats) -> list[float]:
        values = self._between(places, self.low, self.high)
        return list((values.astype(np.int64) if self.is_whole else values).tolist())

    def snapped(self, places: Floats) -> Floats:
        """The nearest places that stand for a value."""
        return self.places(self._between(places, self.low, self.high)) if self.is_whole else places

    def drawn(self, uniforms: Floats) -> Floats:
        """Even over the range, in which a whole number at either end has its full share."""
        if not self.is_whole:
            return uniforms
        return self.places(self._between(uniforms, self.low - 0.5, self.high + 0.5))

    def levels(self, most: int) -> Floats:
        """Every place, or else `most` evenly spaced ones."""
        if self.size <= most:
            return self.places(np.arange(self.low, self.high + 1.0))
        return np.unique(self.snapped(np.linspace(0, 1, most)))

    def _decimals(self, values: Floats) -> Floats:
        """Those that tell apart a ten-thousandth of the range."""
        decimals: Floats = 4 - np.floor(np.log10(self.slope(values)) + 1e-9)
        return decimals * (not self.is_whole)

    def neighbours(self, values: Floats) -> tuple[Floats, Floats]:
        """The nearest values below and above that are shown in full."""
        scale = 10 ** self._decimals(values)
        below, above = np.floor(values * scale + 1e-6), np.ceil(values * scale - 1e-6)
        return (below / scale).clip(self.low, self.high), (above / scale).clip(self.low, self.high)

    def shown(self, value: float) -> str:
        rounded = round(float(value), int(self._decimals(np.array([float(value)]))[0]))
        if self.low <= value <= self.high:
            rounded = min(max(rounded, self.low), self.high)
        return np.format_float_positional(rounded + 0.0, trim="-")

    def only(self, taken: Floats) -> Listed:
        return Listed(self.name, self.low, self.high, self.is_log, self.is_whole, taken)


@dataclass(frozen=True)
class Listed(Range):
    """A range that takes only these values, in rising order: its steps, or the candidates'."""

    taken: Floats

    @property
    def size(self) -> float:
        return len(self.taken)

    def neighbours(self, values: Floats) -> tuple[Floats, Floats]:
        below, above = self.taken.searchsorted(values, "right") - 1, self.taken.searchsorted(values)
        return self.taken.take(below, mode="clip"), self.taken.take(above, mode="clip")

    def _nearest(self, places: Floats) -> Floats:
        below, above = self.neighbours(values := super().at(places))
        return np.where(values - below <= above - values, below, above)

    def at(self, places: Floats) -> Floats:
        """Exact at a value that it takes, since a constraint needs every digit."""
        nearest = self._nearest(places)
        return np.where(self.places(nearest) == places, nearest, super().at(places))

    def values(self, places: Floats) -> list[float]:
        return as_typed(self._nearest(places), self.taken)

    def snapped(self, places: Floats) -> Floats:
        return self.places(self._nearest(places))

    def drawn(self, uniforms: Floats) -> Floats:
        return self.snapped((uniforms * self.size - 0.5) / max(self.size - 1, 1))

    def levels(self, most: int) -> Floats:
        return self.places(self.taken) if self.size <= most else super().levels(most)

    def shown(self, value: float) -> str:
        return np.format_float_positional(value + 0.0, trim="-")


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

    def _line(self) -> tuple[Floats, Floats]:
        """Levels and their places, which go on in equal steps beyond either end."""
        levels = np.array(self.choices, np.float64)
        steps = np.diff(levels) if self.size > 1 else np.abs(levels) + (levels == 0)
        far = _FARTHEST * self._last
        return (
            np.r_[levels[0] - far * steps[0], levels, levels[-1] + far * steps[-1]],
            np.r_[-far, np.arange(self.size), self.size - 1 + far] / self._last,
        )

    def places(self, values: float | Floats) -> Floats:
        return np.asarray(np.interp(values, *self._line()))

    def at(self, places: Floats) -> Floats:
        levels, own = self._line()
        return np.asarray(np.interp(places * (self.size > 1), own, levels))

    def slope(self, values: Floats) -> Floats:
        return np.full(len(values), float(self.choices[-1] - self.choices[0]))

    def neighbours(self, values: Floats) -> tuple[Floats, Floats]:
        levels, steps = np.array(self.choices, np.float64), self.places(values) * self._last
        below, above = np.floor(steps + 1e-6), np.ceil(steps - 1e-6)
        return levels[below.astype(np.int64)], levels[above.astype(np.int64)]

    def place(self, value: Any) -> float:
        if self.is_ordered and _is_number(value) and value not in self.choices:
            number = checks.number(self.name, value)
            level = min(self.choices, key=lambda level: abs(level - number))
            if not math.isclose(
                level, number, rel_tol=_FLOAT32, abs_tol=1e-12 * np.ptp(self.choices)
            ):
                return float(self.places(number))
            value = level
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
        return np.asarray(np.rint(places.clip(0, 1) * (self.size - 1)) / self._last)

    def drawn(self, uniforms: Floats) -> Floats:
        return np.floor(uniforms * self.size) / self._last

    def levels(self, most: int) -> Floats:
        return np.arange(self.size) / self._last

    def shown(self, value: object) -> str:
        return in_full(value) if self.is_ordered and isinstance(value, float) else str(value)


Setting = Range | Choices


def settings_from(given: Mapping[str, object] | None) -> list[Setting]:
    if not isinstance(given := {} if given is None else given, Mapping):
        raise TypeError(
            f"settings={checks.brief(given)} is not allowed: it must be a dict from a name "
            f"to {_FORMS}."
        )
    return [setting_from(name, each) for name, each in given.items()]


def setting_from(name: object, given: object) -> Setting:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f"A setting's name must be text, not {checks.brief(name)}.")
    if isinstance(given, list | range) or (isinstance(given, np.ndarray) and given.ndim == 1):
        checks.integer(f"the number of categories of {name}", len(given), 1, MAX_CATEGORIES)
        given = [plain(choice) for choice in given]
        for twice in (choice for i, choice in enumerate(given) if choice in given[:i]):
            raise ValueError(f"{name} lists {checks.brief(twice)} twice.")
        if any(x in ("log", "int") for x in given[2:]) and isinstance(given[0], numbers.Real):
            raise ValueError(f"{name}={given} lists categories: write a range as {tuple(given)}.")
        for choice in (x for x in given if isinstance(x, float)):
            checks.number(f"a level of {name}", choice, -math.inf, math.inf, strict=True)
        is_ordered = all(map(_is_number, given))
        return Choices(name, tuple(sorted(given) if is_ordered else given), is_ordered)
    if not isinstance(given, tuple) or len(given) < 2 or not _is_range(*map(plain, given)):
        raise ValueError(f"{name}={checks.brief(given)} is not allowed: it must be {_FORMS}.")
    low, high = checks.interval(name, checks.floats(name, given[:2]))
    made = Range(name, low, high, "log" in given[2:], "int" in given[2:])
    if made.is_log and low <= 0:
        raise ValueError(
            f"{name} is on a log scale, so its range must begin above 0, not at {low:g}."
        )
    if made.is_whole and not (low.is_integer() and high.is_integer()):
        raise ValueError(f"{name} takes whole numbers, so its range cannot be {low:g} to {high:g}.")
    for step in (x for x in map(plain, given[2:]) if _is_number(x)):
        step = checks.number(f"the step of {name}", step, (high - low) / MAX_STEPS, math.inf)
        if not (count := int((high - low) / step + 1e-6)) or (made.is_whole and step % 1):
            raise ValueError(f"{name}={given} has a step that does not fit its range.")
        # Rounded, since 0.1 + 0.2 would miss 0.3.
        digits = max(0, 12 - math.floor(math.log10(max(-low, high))))
        taken = np.round(low + step * np.arange(count + 1), digits).clip(low, high) + 0.0
        return replace(made, high=float(taken[-1])).only(taken)
    return made


def _is_range(low: object, high: object, *more: object) -> bool:
    steps = [x for x in more if x not in ("log", "int")]
    return not isinstance(low, str) and len(steps) < 2 and all(map(_is_number, steps))
