"""Settings as plain JSON values, for the records in results and policy folders."""

import dataclasses
import functools
import hashlib
import math
import os
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import numpy as np

from gp_bandit_envs import __version__
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.distributions import as_text, is_scipy

OPAQUE = "object"
_LIBRARIES = ("gymnasium", "numpy", "scipy", "numba", "stable-baselines3", "sb3-contrib", "torch")


def describe(value: Any) -> Any:
    """The value itself where JSON can hold it, or else {"object": a name for it}."""
    if isinstance(value, np.ndarray | list | tuple | range) and _is_large(value):
        array = np.ascontiguousarray(value, np.float64)
        return {OPAQUE: f"array {array.shape} {hashlib.sha256(array.data).hexdigest()[:16]}"}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        return [describe(item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): describe(item) for name, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if is_scipy(value):
        return as_text(value) or {OPAQUE: _by_quantiles(value)}
    if hasattr(value, "__array__"):
        return describe(np.asarray(value))
    if hasattr(type(value), "recorded_as"):
        return {OPAQUE: value.recorded_as()}
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("gp_bandit_envs"):
        return {OPAQUE: repr(value)}
    return {OPAQUE: getattr(value, "__qualname__", type(value).__qualname__)}


def describe_arguments(
    given: Mapping[str, object], contents: dict[str, str], *, keep_paths: bool
) -> Record:
    """An environment's arguments. Those with `contents` are described by that hash."""
    hashes = {
        name: {OPAQUE: f"sha256 {digest}"}
        for name, digest in contents.items()
        if name in given and not (keep_paths and isinstance(given[name], str | os.PathLike))
    }
    return {name: describe(value) for name, value in {**given, **hashes}.items()}


def fixed_truth(described: Mapping[str, object]) -> Record:
    """Those of an environment's arguments that give all episodes a truth that can be memorised."""
    names = ["table", "function", *["means", "phases"] * (described.get("shuffle") is False)]
    return {name: described[name] for name in names if described.get(name) is not None}


def if_seen(truth: Record, trained_on: list[object]) -> list[str]:
    """The caveat for a policy that is scored on one of the fixed truths of its training."""
    caveat = f"It has seen this game's {' and '.join(truth)} in training, and may know the answer."
    return [caveat] * (bool(truth) and truth in trained_on)


def _by_quantiles(distribution: Any) -> str:
    """For a distribution that no name brings back. Six digits leave out a platform's rounding."""
    tails = np.geomspace(1e-9, 1e-3, 25)
    levels = np.concatenate([tails, np.linspace(0, 1, 4001)[1:-1] + 1e-7, 1 - tails])
    text = " ".join(f"{value:.6g}" for value in np.ravel(distribution.ppf(levels)))
    return f"distribution {hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _is_large(value: object) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:
        return False
    return array.size > 10_000 and array.dtype.kind in "iuf"


def restored(described: object) -> Any:
    """A described value with its infinities, which JSON holds as text, as numbers again."""
    if isinstance(described, list):
        return [restored(item) for item in described]
    if isinstance(described, dict):
        return {name: restored(item) for name, item in described.items()}
    return float(described) if described in ("inf", "-inf") else described


def as_python(plain: object) -> str:
    if isinstance(plain, list):
        return f"[{', '.join(map(as_python, plain))}]"
    if isinstance(plain, dict):
        return "{" + ", ".join(f"{name!r}: {as_python(item)}" for name, item in plain.items()) + "}"
    return f"float('{plain}')" if plain in (math.inf, -math.inf) else repr(plain)


def is_plain(described: object) -> bool:
    """Whether a described value can be typed on a command line."""
    if isinstance(described, list):
        return all(map(is_plain, described))
    if isinstance(described, dict):
        return OPAQUE not in described and all(map(is_plain, described.values()))
    return True


@functools.cache
def library_versions() -> dict[str, str]:
    versions = {"gp-bandit-envs": __version__}
    for name in _LIBRARIES:
        for found in metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    return versions
