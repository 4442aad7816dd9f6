"""Stationary kernels in any dimension, as a sum of waves with random directions and phases.

Frequencies sampled at random would rarely reach a Matérn kernel's heavy tail, and the draw would
be too smooth between close points. So the sizes of the frequencies are fixed quantiles, a quarter
of them deep in the tail, and each wave carries the probability of its stratum.
"""

import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.samplers.base import Sampler
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import normals
from gp_bandit_envs.numerics.waves import cosine

_BULK, _TAIL = 768, 256


def strata(rarest: float) -> tuple[Floats, Floats]:
    """For each wave, the chance of a higher frequency, and its share of the variance."""
    tail = np.geomspace(0.04, rarest, _TAIL + 1)
    edges = np.concatenate([np.linspace(1, 0.04, _BULK, endpoint=False), tail])
    return np.sqrt(edges[:-1] * edges[1:]), -np.diff(edges)


class Features(Sampler):
    def __init__(self, frequencies: Floats, variances: Floats, scales: Floats) -> None:
        self._turns, self._weights, self._scales = (
            frequencies / math.tau,
            np.sqrt(variances),
            scales,
        )
        self.floats_per_draw = 3 * (len(scales) + 2) * len(frequencies)

    def draw(self, keys: Keys) -> Floats:
        """Per draw and wave: the frequency on each axis and the phase, in turns, and the height."""
        dim = len(self._scales)
        waves = normals(keys, (dim + 2) * len(self._turns)).reshape(len(keys), dim + 2, -1)
        directions, cos, sin = waves[:, :dim], waves[:, dim].copy(), waves[:, dim + 1].copy()
        directions /= np.sqrt((directions**2).sum(axis=1, keepdims=True))
        directions *= self._turns / self._scales[:, None]
        waves[:, dim] = np.arctan2(sin, cos) / math.tau
        waves[:, dim + 1] = np.hypot(cos, sin) * self._weights
        return waves

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        return _evaluate(draws, rows, points)


@compiled
def _evaluate(waves: Floats, rows: Ints, points: Floats) -> Floats:
    dim, count = points.shape[1], waves.shape[2]
    values, terms = np.empty(len(rows)), np.empty(count)
    for n in range(len(rows)):
        own = waves[rows[n]]
        for i in range(count):
            terms[i] = own[dim, i]
        for axis in range(dim):
            x = points[n, axis]
            for i in range(count):
                terms[i] += own[axis, i] * x
        for i in range(count):
            terms[i] = own[dim + 1, i] * cosine(terms[i])
        total = 0.0
        for i in range(count):
            total += terms[i]
        values[n] = total
    return values
