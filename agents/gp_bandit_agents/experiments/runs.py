"""The runs as a fit sees them: repeats together, and wild results set apart."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gp_bandit_agents.experiments.settings import in_full
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs.arrays import Bools, Floats, Ints

MAX_DESIGNS, MAX_RUNS = 1000, 100_000
_LONGEST_START = 10
_FAR, _BEYOND_DOUBT = 5, 50  # times the size of the other results
CODES = [10**digits - 1 for digits in range(3, 10)]
_APART = 0.1  # of a setting's range


class Designs(NamedTuple):
    """The distinct points. `squares` adds up each one's squared distances from its own mean."""

    points: Floats
    means: Floats
    counts: Ints
    squares: Floats


def grouped(points: Floats, values: Floats) -> Designs:
    distinct, group, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    means = np.bincount(group.ravel(), values) / counts
    squares = np.bincount(group.ravel(), (values - means[group.ravel()]) ** 2)
    is_rounding = squares <= 1e-24 * counts * means**2
    return Designs(distinct, means, counts, np.where(is_rounding, 0.0, squares))


class Runs(NamedTuple):
    """One result's points, in an order that does not depend on how they came. Higher is better."""

    finished: Floats
    values: Floats
    pending: Floats
    failed: Floats

    def designs(self) -> Designs:
        return grouped(self.finished, self.values)


def suffice(results: list[Runs], wanted: int) -> bool:
    """Whether the model can take over."""
    return all(len(x.values) >= wanted for x in results) and any(np.ptp(x.values) for x in results)


def mean_results(points: Floats, results: list[Runs]) -> Floats:
    """As (points, results): the mean of what was measured there, or NaN."""
    found = []
    for designs in (runs.designs() for runs in results):
        # Without the rounding of a sum, since the mean of repeats may lie just on a limit.
        rows = zip(*designs, strict=True)
        means = {bytes(x): float(in_full(y)) if count > 1 else y for x, y, count, _ in rows}
        found.append([means.get(bytes(point), np.nan) for point in points])
    return np.transpose(found)


def design_size(space: Space, objectives: int) -> int:
    """How many results the model waits for."""
    wanted = max(5, space.dim + 1, *(space.settings[axis].size for axis in space.categorical))
    return int(min(wanted * objectives, _LONGEST_START, space.size))


def _places(points: Floats, most: int) -> int:
    """How many of the points lie apart from one another, counted up to `most`."""
    count = 0
    while len(points) and count < most:
        points, count = points[np.abs(points - points[0]).max(axis=1) > _APART], count + 1
    return count


def wild(points: Floats, values: Floats) -> Bools:
    """Which results are so far from the rest that they can only stand for a failure.

    A fit that had to reach a diverged loss, or a code such as −999, would take all other
    differences for noise. A search that closes in on a peak leaves wide gaps too, but the runs
    above those lie in few places.
    """
    if stands_out(values) and abs(values.max()) in CODES:  # as −999 is, if lower is better
        is_code: Bools = values == values.max()
        is_code[~is_code] = wild(points[~is_code], values[~is_code])
        return is_code
    order = np.argsort(-values, kind="stable")
    points, ranked = points[order], values[order]
    gaps, spans = -np.diff(ranked), ranked[:1] - ranked[:-1]
    sizes = np.maximum(spans, np.maximum.accumulate(np.abs(ranked[:-1])))
    for last in np.flatnonzero((gaps > _FAR * spans) & (spans > 0)):
        good, gap, size = last + 1, gaps[last], sizes[last]
        bad = _places(points[good:], len(values))
        places = _places(points[:good], 4 * bad + 1)
        is_one_code = ranked[good] - ranked[-1] < 0.05 * gap and len(values) - good > 1
        if (
            (places > 4 * bad)
            or (good > 2 and gap > _FAR * size and (is_one_code or places > max(bad, 2)))
            or (gap > _BEYOND_DOUBT * size and (is_one_code or places > 2))
        ):
            return np.asarray(values < ranked[last])
    return np.zeros(len(values), np.bool_)


def stands_out(values: Floats) -> bool:
    """Whether the highest result is far above the rest. It may be a slip, or a discovery."""
    rest = values[values < values.max(initial=-np.inf)]
    return len(rest) > 4 and bool(0 < _FAR * np.ptp(rest) < values.max() - rest.max())
