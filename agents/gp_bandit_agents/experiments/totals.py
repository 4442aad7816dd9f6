"""Settings that add up to one total in every run, as the parts of a mixture do."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gp_bandit_agents.experiments.constraints import Constraint
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs.arrays import Floats, Ints

_WHOLES = (1.0, 100.0)
_ROUNDING = 0.011  # thirds are typed as 33 and 0.33


def _steady_sums(values: Floats) -> list[Ints]:
    """The sets of columns whose sum is nearly the same in all rows, the smallest first."""
    first, change = np.zeros(1), np.zeros(1)
    for column in values.T:  # every subset, as the bits of its position
        first = np.append(first, first + abs(column[0]))
        change = np.append(change, change + column[-1] - column[0])
    sets = np.flatnonzero(np.abs(change) <= 2 * _ROUNDING * first)
    members = (sets[:, None] >> np.arange(values.shape[1]) & 1).astype(np.bool_)
    members = members[members.sum(axis=1) > 1]
    for row in values[1:]:
        steady = np.abs(members @ (row - values[0])) <= 2 * _ROUNDING * (members @ abs(values[0]))
        members = members[steady]
    return sorted(map(np.flatnonzero, members), key=lambda x: (len(x), np.ptp(values[:, x].sum(1))))


def found_totals(space: Space, runs: list[dict[str, Any]]) -> list[Constraint]:
    """Those that no stated constraint on the same sum overrules."""
    values = np.zeros((len(runs), space.dim))
    for axis in space.ordered:
        values[:, axis] = [run[space.names[axis]] for run in runs]
    values = np.unique(values, axis=0)
    if len(values) < 3:
        return []
    varied = np.flatnonzero(np.ptp(values, axis=0))
    fixed = [axis for axis in space.ordered if axis not in varied]
    used: set[int] = set()
    found = []
    for parts in (varied[columns].tolist() for columns in _steady_sums(values[:, varied])):
        if used & {*parts} or not _is_no_accident(space, values, parts):
            continue
        if (whole := _with_total(space, values, parts, fixed)) is None:
            continue
        used |= {*parts}
        parts, total = whole
        weights = np.isin(np.arange(space.dim), parts).astype(np.float64)
        if not any(
            {*np.flatnonzero(x.weights)} >= {*parts} - {*fixed} and _is_sum(x)
            for x in space.constraints
        ):
            text = f"{' + '.join(space.names[axis] for axis in sorted(parts))} = {total:.12g}"
            found.append(Constraint(text, weights, total, total))
    return found


def _is_sum(constraint: Constraint) -> bool:
    return len({*constraint.weights} - {0}) == 1


def _is_no_accident(space: Space, values: Floats, parts: list[int]) -> bool:
    """More settings offer more sums, and whole numbers meet more easily."""
    is_discrete = all(space.settings[axis].size < math.inf for axis in parts)
    enough = len(np.unique(values[:, parts], axis=0)) >= 3 + space.dim // 5 + 2 * is_discrete
    wobble = np.ptp(values[:, parts].sum(axis=1))
    return enough and bool(5 * wobble < np.sort(np.ptp(values[:, parts], axis=0))[-2])


def _with_total(
    space: Space, values: Floats, parts: list[int], fixed: list[int]
) -> tuple[list[int], float] | None:
    """The parts and their total. A part that was never varied counts if it makes a whole."""
    unused = [x for x in fixed if not values[0, x] and not space.settings[x].at(np.zeros(1))[0]]
    for more in ([], *([axis] for axis in fixed), fixed):
        sums = values[:, parts + more].sum(axis=1)
        for whole in (x for x in _WHOLES if (np.abs(sums - x) <= _ROUNDING * x).all()):
            ends = {x: space.settings[x].at(np.ones(1))[0] for x in unused}
            return [*{*parts, *more, *(x for x in unused if ends[x] <= whole)}], whole
    sums = values[:, parts].sum(axis=1)
    is_exact = np.ptp(sums) <= 1e-9 * np.abs(values[:, parts]).max()
    return (parts, float(f"{sums[0]:.10g}")) if is_exact else None
