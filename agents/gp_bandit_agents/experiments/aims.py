"""What an experiment is after: results to optimise, and requirements such as 'purity >= 95'."""

import math
import numbers
import re
from collections.abc import Mapping, Sequence

import numpy as np

from gp_bandit_agents.experiments.settings import plain
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats

_SIGNS = {"max": 1.0, "maximize": 1.0, "min": -1.0, "minimize": -1.0}
_RELATION = re.compile(r"\s*(<=|>=|[<>≤≥])\s*")
_NUMBER = re.compile(r"[+\-−]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class Aims:
    """`names` has the objectives first. A result times its sign is better if it is higher.

    `limits` has a row for each: the lowest and the highest signed result that passes.
    """

    def __init__(
        self, objective: str | Mapping[str, str] | None, minimize: bool, require: Sequence[str]
    ) -> None:
        if not isinstance(require, list | tuple) or not all(isinstance(x, str) for x in require):
            raise TypeError(f"require={checks.brief(require)} must be a list of texts.")
        if objective is None and require:
            raise ValueError("With require=, name the result to optimise: objective='yield'.")
        if objective is None or isinstance(objective, str):
            objective = {objective or "result": "min" if minimize else "max"}
        elif minimize or not isinstance(objective, Mapping):
            raise ValueError(
                "Give several objectives as objective={'yield': 'max', 'cost': 'min'}, "
                "without minimize=True."
            )
        self.objectives = checks.integer("the number of objectives", len(objective), 1, 3)
        signs = {x: _SIGNS[checks.one_of(x, way, _SIGNS)] for x, way in objective.items()}
        self.texts, limits = [*require], dict.fromkeys(signs, (-math.inf, math.inf))
        spelt, stated = {x.casefold(): x for x in signs}, [(x, *_limits(x)) for x in require]
        for _, name, low, high in stated:
            name = spelt.setdefault(name.casefold(), name)
            before = limits.get(name, (low, high))
            limits[name] = max(before[0], low), min(before[1], high)
            if limits[name][0] >= limits[name][1]:
                own = [repr(x[0]) for x in stated if x[1].casefold() == name.casefold()]
                raise ValueError(f"No range of {name} meets {' and '.join(own)}.")
        checks.integer("the number of results", len(limits), 1, 10)
        self.names = [*limits]
        self.signs: Floats = np.array(
            [signs.get(x, 1 if low > -math.inf else -1) for x, (low, _) in limits.items()]
        )
        self.limits = np.sort(np.array([*limits.values()]) * self.signs[:, None])

    def are_met(self, values: Floats) -> Bools:
        """For rows of signed results. One that lacks a result does not pass."""
        return np.asarray((values.clip(*self.limits.T) == values).all(axis=1))

    def signed(self, told: object) -> Floats:
        """One run's results, with NaN for any that it lacks."""
        if not isinstance(told, Mapping):
            if len(self.names) > 1 and not _is_missing(told):
                raise ValueError(f"Give a run's results as a dict, with the keys {self.names}.")
            return self.signs * _number("value", told)
        for name in (name for name in self.names if name not in told):
            hint = checks.nearest(name, map(str, told)) or " objective= and require= name them."
            raise ValueError(f"The results {checks.brief([*told])} lack {name!r}.{hint}")
        return np.asarray(self.signs * [_number(name, told[name]) for name in self.names])

    def noises(self, noise_sd: float | Mapping[str, float] | None) -> list[float | None]:
        """Each result's stated noise. A bare number is the objective's."""
        if noise_sd is not None and not isinstance(noise_sd, Mapping):
            if self.objectives > 1:
                raise ValueError(
                    f"Say which result has that noise: --noise-sd '{self.names[0]}={noise_sd}', "
                    "or in Python a dict."
                )
            noise_sd = {self.names[0]: noise_sd}
        checks.known_names("noise_sd", noise_sd or {}, self.names, "result")
        stated = {name: checks.number("noise_sd", sd, 0) for name, sd in (noise_sd or {}).items()}
        return [*map(stated.get, self.names)]


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(plain(value), numbers.Real) and math.isnan(plain(value)))


def _number(name: str, value: object) -> float:
    return math.nan if _is_missing(value) else checks.number(name, plain(value))


def _limits(text: str) -> tuple[str, float, float]:
    """The result that a requirement names, and its lowest and highest values."""
    parts = _RELATION.split(text.strip())
    named = [i for i in range(0, len(parts), 2) if not _NUMBER.fullmatch(parts[i])]
    if len(named) != 1 or (len(parts), named[0]) not in [(3, 0), (3, 2), (5, 2)] or "" in parts:
        raise ValueError(
            f"The requirement {checks.brief(text)} is not understood: write it like "
            "'purity >= 95' or '6 <= pH <= 8', with a decimal point and no unit or % sign."
        )
    at, lows, highs = named[0], [-math.inf], [math.inf]
    for side in (side for side in (-1, 1) if 0 <= at + side < len(parts)):
        relation, number = parts[at + side], parts[at + 2 * side].replace("−", "-")
        limit, is_low = checks.number(parts[at], float(number)), (relation[0] in ">≥") == (side > 0)
        inward = math.nextafter(limit, math.inf if is_low else -math.inf)
        (lows if is_low else highs).append(inward if relation in ("<", ">") else limit)
    return parts[at], max(lows), min(highs)
