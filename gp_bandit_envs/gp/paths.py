"""Centred draws of a Gaussian process, where each episode may have a kernel of its own.

A sampler is made for one length scale. A draw at a longer one is that sampler's draw on
[0, reach]^dim, stretched over the cube, with reach the ratio of the two. That is exact, and so a
short ladder of samplers serves any distribution.
"""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from gp_bandit_envs.arrays import Array, Floats, Ints, Keys, Record
from gp_bandit_envs.core.distributions import Distribution
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.samplers.base import ExactSampler, Sampler

_MOST_LISTED = 8  # a list up to this long gets a sampler for each of its length scales


class Source(NamedTuple):
    kernel: Kernel
    sampler: Sampler


def _rungs(scales: Distribution, dim: int) -> Floats:
    if scales.choices is not None:
        distinct = np.unique(scales.choices, axis=0)
        if distinct.ndim > 1 or len(distinct) <= _MOST_LISTED:
            return np.asarray(distinct)
    # Each rung costs a call per step, and a wide gap wastes more of a draw in more dimensions.
    per_doubling = {1: 0.5, 2: 2}.get(dim, 3)
    count = 1 + int(per_doubling * math.log2(scales.high / scales.low))
    return np.asarray(scales.low * 2.0 ** (np.arange(count) / per_doubling))


class Sources:
    """The samplers for some kernels and, if it is drawn, for a distribution of length scales."""

    def __init__(self, kernels: Sequence[Kernel], scales: Distribution | None, dim: int) -> None:
        self._rungs = None if scales is None else _rungs(scales, dim)
        self._has_rungs = np.array([isinstance(kernel, Stationary) for kernel in kernels])
        self.all, firsts = list[Source](), []
        for kernel, has_rungs in zip(kernels, self._has_rungs, strict=True):
            firsts.append(len(self.all))
            for rung in self._rungs if has_rungs and self._rungs is not None else [None]:
                made = kernel.changed(rung)
                sampler = made.sampler(dim)
                assert sampler is not None
                self.all.append(Source(made, sampler))
        self._firsts = np.array(firsts)
        self.variances = np.array([kernel.variance for kernel in kernels])

    def draw(self, keys: Keys, real: Record) -> "Paths":
        """`real` has the drawn kernel numbers, length scales and variances, if any are drawn."""
        kernel = real.get("kernel", np.zeros(len(keys), np.int64))
        which, reach, gain = self._firsts[kernel], None, None
        if self._rungs is not None:
            scales, stretches = real["lengthscale"], self._has_rungs[kernel]
            if scales.ndim > 1:
                rung = (scales[:, None] == self._rungs).all(axis=2).argmax(axis=1)
            else:
                rung = np.maximum(np.searchsorted(self._rungs, scales, "right") - 1, 0)
                reach = np.where(stretches, np.minimum(self._rungs[rung] / scales, 1.0), 1.0)
            which = which + rung * stretches
        if "variance" in real:
            gain = np.sqrt(real["variance"] / self.variances[kernel])
        return Paths(self.all, keys, which, reach, gain)


class Paths:
    """Episode e is gain[e] × the draw of source which[e], on [0, reach[e]]^dim."""

    def __init__(
        self,
        sources: list[Source],
        keys: Keys,
        which: Ints,
        reach: Floats | None,
        gain: Floats | None,
    ) -> None:
        self._sources, self.which, self.reach, self.gain = sources, which, reach, gain
        self.draws: dict[int, Array] = {}  # for each source; episode e's is at row `place[e]`
        self.place = np.empty(len(keys), np.int64)
        self._free: dict[int, list[int]] = collections.defaultdict(list)
        if len(sources) == 1:
            self.draws[0], self.place = sources[0].sampler.draw(keys), np.arange(len(keys))
            return
        for number, rows in self._by_source(which):
            self.draws[number] = sources[number].sampler.draw(keys[rows])
            self.place[rows] = np.arange(len(rows))

    def _by_source(self, which: Ints) -> Iterator[tuple[int, Ints]]:
        if len(self._sources) == 1:
            yield 0, np.arange(len(which))
            return
        for number in np.flatnonzero(np.bincount(which)).tolist():
            yield number, (which == number).nonzero()[0]

    def _store(self, number: int, draws: Array) -> list[int]:
        """Keep these in the places of finished episodes, or in new ones."""
        free, pool = self._free[number], self.draws.get(number, draws[:0])
        if len(free) < len(draws):
            more = len(draws) + len(pool) // 4
            free += range(len(pool), len(pool) + more)
            pool = np.concatenate([pool, np.empty((more, *pool.shape[1:]), pool.dtype)])
        places, free[-len(draws) :] = free[-len(draws) :], []
        pool[places], self.draws[number] = draws, pool
        return places

    def copy_episodes(self, slots: Ints, source: "Paths", rows: Ints) -> None:
        for number, place in zip(
            self.which[slots].tolist(), self.place[slots].tolist(), strict=True
        ):
            self._free[number].append(place)
        for name in ("which", "reach", "gain"):
            if (each := getattr(self, name)) is not None:
                each[slots] = getattr(source, name)[rows]
        places = source.place[rows]
        for number, own in self._by_source(source.which[rows]):
            draws = source.draws[number].take(places[own], axis=0)
            self.place[slots[own]] = self._store(number, draws)

    def evaluate(self, rows: Ints, points: Floats) -> Floats:
        places = self.place[rows]
        if self.reach is not None:
            points = points * self.reach[rows, None]
        if len(self._sources) == 1:
            values = self._sources[0].sampler.evaluate(self.draws[0], places, points)
        else:
            values = np.empty(len(rows))
            for number, own in self._by_source(self.which[rows]):
                sampler = self._sources[number].sampler
                values[own] = sampler.evaluate(self.draws[number], places[own], points[own])
        return values if self.gain is None else values * self.gain[rows]

    def groups(self) -> Iterator[tuple[Source, Ints]]:
        return ((self._sources[number], rows) for number, rows in self._by_source(self.which))

    def exact_peaks(self, rows: Ints) -> tuple[Floats, Floats]:
        """The highest points and values of one group, whose sampler can find them."""
        number = int(self.which[rows[0]])
        sampler = cast(ExactSampler, self._sources[number].sampler)
        draws = self.draws[number]
        if self._free:  # then episodes have come and gone, and the draws are out of order
            draws = draws[self.place[rows]]
        if self.reach is None:
            points, values = sampler.peak(draws, np.ones(len(rows)))
        else:
            points, values = sampler.peak(draws, self.reach[rows])
            points = np.minimum(points / self.reach[rows, None], 1.0)
        return points, values if self.gain is None else values * self.gain[rows]
