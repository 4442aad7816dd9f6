"""Argument checks. Each failure names the argument, the value and what is allowed."""

import difflib
import inspect
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from gp_bandit_envs.arrays import Floats

# Squares and sums of arguments this large stay finite, in float32 observations too.
LARGEST = 1e15
_Function = TypeVar("_Function")


def brief(value: object) -> str:
    """A one-line repr of bounded length."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size > 100:
            return f"an array of shape {value.shape}"
        value = value.tolist()
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 80
    shortener.maxlist = shortener.maxtuple = 10
    return " ".join(shortener.repr(value).splitlines())


def printable(text: str) -> str:
    """Text with control characters spelt out, so that it cannot move a cursor or break a file."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def nearest(name: object, known: Iterable[str]) -> str:
    """' Did you mean ...?', or '' where nothing is close."""
    by_folded = {item.casefold(): item for item in known}
    matches = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def one_of(name: str, value: object, allowed: Iterable[str]) -> str:
    choices = list(allowed)
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name}={brief(value)} is not allowed: choose from {', '.join(choices)}."
            + nearest(value, choices)
        )
    return value


def known_names(owner: str, given: Iterable[str], allowed: Iterable[str], noun: str) -> None:
    names = list(allowed)
    for name in given:
        if name not in names:
            raise TypeError(
                f"{owner} has no {noun} {name!r}: it takes {', '.join(names) or 'none'}."
                + nearest(name, names)
            )


def argument_names(function: Callable[..., object]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name}={brief(value)} is not allowed: it must be True or False.")
    return bool(value)


def function(name: str, value: _Function) -> _Function:
    if not callable(value):
        raise TypeError(f"{name}={brief(value)} is not allowed: it must be callable.")
    return value


def integer(name: str, value: object, low: int, high: int | None = None) -> int:
    if type(value) is int and value >= low and (high is None or value <= high):
        return value  # without the cost of the message
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    message = f"{name}={brief(value)} is not allowed: it must be an integer {span}."
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(message)
    if int(value) < low or (high is not None and int(value) > high):
        raise ValueError(message)
    return int(value)


def number(
    name: str, value: object, low: float = -LARGEST, high: float = LARGEST, *, strict: bool = False
) -> float:
    """A real number from low to high, or strictly between them."""
    span = f"strictly between {low:g} and {high:g}" if strict else f"from {low:g} to {high:g}"
    message = f"{name}={brief(value)} is not allowed: it must be a number {span}."
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(message)
    given: Any = value
    if not (low < given < high if strict else low <= given <= high):
        raise ValueError(message)
    return float(value)


def interval(name: str, value: object) -> tuple[float, float]:
    ends = floats(name, value, -math.inf, math.inf)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError(
            f"{name}={brief(value)} is not allowed: it must be (low, high) with low < high."
        )
    return float(ends[0]), float(ends[1])


def floats(name: str, value: object, low: float = -LARGEST, high: float = LARGEST) -> Floats:
    """A fresh float64 array, of any shape, with every entry from low to high."""
    try:
        array = np.array(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name}={brief(value)} is not allowed: it must hold numbers only.")
    outside = ~((array >= low) & (array <= high))
    if outside.any():
        culprit = f", and {array[outside][0]} is not" if array.ndim else ""
        raise ValueError(
            f"{name}={brief(value)} is not allowed: "
            f"values must be from {low:g} to {high:g}{culprit}."
        )
    return np.asarray(array, dtype=np.float64, order="C")


def shaped(name: str, result: object, shape: tuple[int, ...]) -> Floats:
    """What a user's function returned, as compiled loops need it: they check no bounds."""
    array = np.ascontiguousarray(result, np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} returned the shape {array.shape}, and must return {shape}.")
    return array if array.flags.writeable else array.copy()


def vector(name: str, value: object, low: float = -LARGEST, high: float = LARGEST) -> Floats:
    array = floats(name, value, low, high)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name}={brief(value)} is not allowed: it must be a list of numbers.")
    return array


def one_or_each(
    name: str, value: object, count: int, per: str, low: float = -LARGEST, high: float = LARGEST
) -> Floats:
    """A scalar, or one value per arm or axis, as `count` values."""
    array = floats(name, value, low, high)
    if array.shape not in ((), (count,)):
        raise ValueError(
            f"{name}={brief(value)} is not allowed: "
            f"it must be one number, or one per {per} ({count})."
        )
    return np.full(count, array)


def number_or_each(name: str, value: Any, count: int, per: str, low: float, high: float) -> Any:
    """As `one_or_each`, but one number stays one."""
    if np.ndim(value):
        return one_or_each(name, value, count, per, low, high)
    return number(name, value, low, high)
