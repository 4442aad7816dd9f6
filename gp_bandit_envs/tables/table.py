"""A table of measurements, grouped into actions."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Record


@dataclass(frozen=True, eq=False)
class Measured:
    """Action i has the inputs `inputs[i]` and `counts[i]` values, which follow those of i − 1.

    `points` has the inputs in the unit cube, where the `categorical` axes have only codes.
    """

    inputs: list[Record]
    points: Floats
    categorical: tuple[int, ...]
    counts: Ints
    values: Floats

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def means(self) -> Floats:
        return np.asarray(np.add.reduceat(self.values, self._starts) / self.counts)

    @cached_property
    def noise_sd(self) -> float:
        """Of a play, about its action's mean. It is 0 where all repeats agree."""
        highest, lowest = (x.reduceat(self.values, self._starts) for x in (np.maximum, np.minimum))
        squares = np.add.reduceat((self.values - self.means.repeat(self.counts)) ** 2, self._starts)
        return float(np.sqrt(np.mean(np.where(highest > lowest, squares, 0.0) / self.counts)))

    def repeat(self, actions: Ints, uniforms: Floats) -> Floats:
        """One of each action's values."""
        chosen = (uniforms * self.counts[actions]).astype(np.int64)
        return np.asarray(self.values[self._starts[actions] + chosen])

    def content_hash(self) -> str:
        numbers = np.concatenate([self.points.ravel(), self.counts, self.values], dtype=np.float64)
        return hash_of(f"{self.points.shape} {self.categorical}", numbers)


def hash_of(layout: str, numbers: Floats) -> str:
    """Of all that an episode depends on. Twelve digits leave out a file format's rounding."""
    text = " ".join([layout, *(f"{x:.12g}" for x in (numbers + 0.0).tolist())])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
