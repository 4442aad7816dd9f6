"""Settings that add up to one total in the runs so far, as the parts of a mixture do."""

from __future__ import annotations

import math

import numpy as np

from gp_bandit_agents.experiments.constraints import Constraint
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs.arrays import Bools, Floats, Ints, Record

_WHOLES = (1.0, 100.0)
_ROUNDING = 0.011  # thirds are typed as 33 and 0.33
_MOST = 0.8  # of the rows. The others may be slips.
_SAMPLED = 100


def _are_near(sums: Floats, total: float | Floats) -> Bools:
    return np.asarray(np.abs(sums - total) <= _ROUNDING * np.abs(total) + 1e-12)


def _steady_sums(values: Floats) -> list[Ints]:
    """The sets of columns whose sum is nearly the same in most rows, the smallest first."""
    sums, (count, width) = np.zeros((min(len(values), 6), 1)), values.shape
    for column in values[np.linspace(0, count - 1, len(sums)).astype(np.int64)].T:
        sums = np.hstack([sums, sums + column[:, None]])  # every subset, as its position's bits
    near = _are_near(sums, np.median(sums, axis=0)).sum(axis=0)
    sets = np.flatnonzero(near >= max(len(sums) - 2, 3))
    members = (sets[:, None] >> np.arange(width) & 1).astype(np.bool_)
    members = members[members.sum(axis=1) > 1]
    sums = values[:: math.ceil(count / _SAMPLED)] @ members.T
    misses = np.abs(sums - np.median(sums, axis=0)).mean(axis=0)
    is_steady = _are_near(sums, np.median(sums, axis=0)).mean(axis=0) >= _MOST
    order = np.lexsort((misses, members.sum(axis=1)))
    return [np.flatnonzero(members[i]) for i in order[is_steady[order]]]


def found_totals(space: Space, runs: list[Record]) -> list[Constraint]:
    """Those that no stated constraint on the same sum overrules."""
    values = np.zeros((len(runs), space.dim))
    for axis in space.ordered:
        values[:, axis] = [run[space.names[axis]] for run in runs]
    values = np.unique(values, axis=0)
    if len(values) < 3:
        return []
    varied = np.flatnonzero(np.ptp(values, axis=0))
    fixed = [axis for axis in space.ordered if axis not in varied]
    stated = [
        {*np.flatnonzero(x.weights).tolist()}
        for x in space.constraints
        if len({*x.weights, 0}) == 2
    ]
    used: set[int] = set()
    found = []
    for parts in (varied[columns].tolist() for columns in _steady_sums(values[:, varied])):
        whole = None if used & {*parts} else _with_total(values, parts, fixed)
        if whole is None or not _is_no_accident(space, values, *whole):
            continue
        used |= {*parts}
        parts, total = whole
        unused = [x for x in fixed if not values[0, x] and _could_be_a_part(space, x, total)]
        if not any({*parts} <= own <= {*parts, *unused} for own in stated):
            parts = sorted({*parts, *unused})
            text = f"{' + '.join(space.names[axis] for axis in parts)} = {total:.12g}"
            weights = np.isin(np.arange(space.dim), parts).astype(np.float64)
            found.append(Constraint(text, weights, total, total))
    return found


def _could_be_a_part(space: Space, axis: int, total: float) -> bool:
    low, high = space.settings[axis].at(np.array([0.0, 1.0]))
    return total in _WHOLES and low == 0 and high <= total


def _is_no_accident(space: Space, values: Floats, parts: list[int], total: float) -> bool:
    """More settings offer more sums, and small whole numbers meet more easily."""
    values = values[_are_near(values[:, parts].sum(axis=1), total)][:, parts]
    is_easy = total != 100 and all(space.settings[axis].size < math.inf for axis in parts)
    enough = len(np.unique(values, axis=0)) >= 3 + space.dim // 5 + 2 * is_easy
    return enough and bool(5 * np.ptp(values.sum(axis=1)) < np.sort(np.ptp(values, axis=0))[-2])


def _with_total(
    values: Floats, parts: list[int], fixed: list[int]
) -> tuple[list[int], float] | None:
    """The parts and their total. A part that was never varied counts if it makes a whole."""
    for more in ([], *([axis] for axis in fixed), fixed):
        sums = values[:, parts + more].sum(axis=1)
        for whole in (x for x in _WHOLES if _are_near(sums, x).mean() >= _MOST):
            return parts + more, whole
    sums = values[:, parts].sum(axis=1)
    is_exact = np.abs(sums - np.median(sums)) <= 1e-9 * np.abs(values[:, parts]).max()
    is_found = is_exact.mean() > 0.5 and is_exact.sum() >= 3
    return (parts, float(f"{np.median(sums):.10g}")) if is_found else None
