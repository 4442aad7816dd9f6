"""Centred draws of a Gaussian process, where each episode may have a kernel of its own.

A sampler is made for one length scale. A draw at a longer one is that sampler's draw on
[0, reach]^dim, stretched over the cube, with reach the ratio of the two. That is exact, and so a
few samplers, each at twice the length scale of the last, serve any distribution.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.core.distributions import Distribution
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.samplers.base import Sampler

_MOST_LISTED = 8  # a list up to this long gets a sampler for each of its length scales


class Source(NamedTuple):
    kernel: Kernel
    sampler: Sampler


def _rungs(scales: Distribution) -> Floats:
    if scales.choices is not None:
        distinct = np.unique(scales.choices, axis=0)
        if distinct.ndim > 1 or len(distinct) <= _MOST_LISTED:
            return np.asarray(distinct)
    return np.asarray(scales.low * 2.0 ** np.arange(1 + int(math.log2(scales.high / scales.low))))


class Sources:
    """The samplers for some kernels and, if it is drawn, for a distribution of length scales."""

    def __init__(self, kernels: Sequence[Kernel], scales: Distribution | None, dim: int) -> None:
        self._rungs = None if scales is None else _rungs(scales)
        self._has_rungs = np.array([isinstance(kernel, Stationary) for kernel in kernels])
        self.all, firsts = list[Source](), []
        for kernel, has_rungs in zip(kernels, self._has_rungs, strict=True):
            firsts.append(len(self.all))
            for rung in self._rungs if has_rungs and self._rungs is not None else [None]:
                made = kernel._with(rung)
                sampler = made.sampler(dim)
                assert sampler is not None
                self.all.append(Source(made, sampler))
        self._firsts = np.array(firsts)
        self._variances = np.array([kernel.variance for kernel in kernels])

    def draw(self, keys: Keys, real: dict[str, Any]) -> "Paths":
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
            gain = np.sqrt(real["variance"] / self._variances[kernel])
        return Paths(self.all, keys, which, reach, gain)


class Paths(Rows):
    """Episode e is gain[e] × the draw of source which[e], on [0, reach[e]]^dim."""

    _by_row = ("which", "reach", "gain")

    def __init__(
        self, sources: list[Source], keys: Keys, which: Ints, reach: Any, gain: Any
    ) -> None:
        self._sources, self.which, self.reach, self.gain = sources, which, reach, gain
        self._draws: dict[int, Any] = {}  # for each source, a row for every episode
        for number, rows in self._by_source(which):
            draws = sources[number].sampler.draw(keys[rows])
            if len(rows) == len(keys):
                self._draws[number] = draws
            else:
                self._store(number, rows, draws)

    def _by_source(self, which: Ints) -> Iterator[tuple[int, Ints]]:
        if len(self._sources) == 1:
            yield 0, np.arange(len(which))
            return
        for number in np.flatnonzero(np.bincount(which)).tolist():
            yield number, (which == number).nonzero()[0]

    def _store(self, number: int, rows: Ints, draws: Any) -> None:
        if number not in self._draws:
            self._draws[number] = np.empty((len(self.which), *draws.shape[1:]), draws.dtype)
        self._draws[number][rows] = draws

    def _put(self, slots: Ints, other: Any, rows: Ints) -> None:
        super()._put(slots, other, rows)
        for number, own in self._by_source(other.which[rows]):
            self._store(number, slots[own], other._draws[number][rows[own]])

    def evaluate(self, rows: Ints, points: Floats) -> Floats:
        if self.reach is not None:
            points = points * self.reach[rows, None]
        if len(self._sources) == 1:
            values = self._sources[0].sampler.evaluate(self._draws[0], rows, points)
        else:
            values = np.empty(len(rows))
            for number, own in self._by_source(self.which[rows]):
                sampler = self._sources[number].sampler
                values[own] = sampler.evaluate(self._draws[number], rows[own], points[own])
        return values if self.gain is None else values * self.gain[rows]

    def groups(self) -> Iterator[tuple[Source, Ints]]:
        return ((self._sources[number], rows) for number, rows in self._by_source(self.which))

    def exact_peaks(self, rows: Ints) -> tuple[Floats, Floats]:
        """The highest points and values of one group, whose sampler can find them."""
        number = int(self.which[rows[0]])
        sampler: Any = self._sources[number].sampler
        draws = self._draws[number] if len(rows) == len(self.which) else self._draws[number][rows]
        if self.reach is None:
            points, values = sampler.peak(draws, np.ones(len(rows)))
        else:
            points, values = sampler.peak(draws, self.reach[rows])
            points = np.minimum(points / self.reach[rows, None], 1.0)
        return points, values if self.gain is None else values * self.gain[rows]
