"""Matérn 3/2 and 5/2 on a line: exact values at close nodes, joined by straight lines.

Such a draw and its one or two derivatives are a Markov process (Hartikainen and Särkkä 2010), so
the nodes follow from a recursion that is exact for any length scale.
"""

import math

import numpy as np
from scipy.linalg import expm, solve_continuous_lyapunov

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.samplers.base import ExactSampler
from gp_bandit_envs.numerics.jit import compiled
from gp_bandit_envs.numerics.streams import normal


class MarkovNodes(ExactSampler):
    def __init__(self, variance: float, scale: float, smoothness: float) -> None:
        self._cells = max(4096, 2 ** math.ceil(math.log2(256 / scale)))
        self.floats_per_draw = self._cells + 1
        order = int(smoothness + 0.5)
        # (d/ds + 1)^order f = white noise, where s is distance × √(2ν) / length scale.
        drift = np.eye(order, k=1)
        drift[-1] = [-math.comb(order, power) for power in range(order)]
        push = np.eye(order)[-1]
        stationary = solve_continuous_lyapunov(drift, -np.outer(push, push))
        step = math.sqrt(2 * smoothness) / scale / self._cells
        # Quadrature, because stationary − A stationary Aᵀ cancels to nothing over so short a step.
        nodes, weights = np.polynomial.legendre.leggauss(8)
        responses = np.array([expm(drift * step * (node + 1) / 2) @ push for node in nodes])
        innovation = (responses.T * weights * step / 2) @ responses
        size = math.sqrt(variance / stationary[0, 0])
        self._start = size * np.linalg.cholesky(stationary)
        self._noise = size * np.linalg.cholesky(innovation)
        self._transition = np.ascontiguousarray(expm(drift * step), np.float64)

    def draw(self, keys: Keys) -> Floats:
        return _simulate(keys, self._cells, self._start, self._transition, self._noise)

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        position = points[:, 0] * self._cells
        cell = np.minimum(position.astype(np.int64), self._cells - 1)
        share = position - cell
        return np.asarray((1 - share) * draws[rows, cell] + share * draws[rows, cell + 1])

    def peak(self, draws: Floats, reach: Floats) -> tuple[Floats, Floats]:
        lasts, rows = (reach * self._cells).astype(np.int64), np.arange(len(draws))
        nodes = np.array(
            [draw[: last + 1].argmax() for draw, last in zip(draws, lasts, strict=True)]
        )
        inside, at_end = draws[rows, nodes], self.evaluate(draws, rows, reach[:, None])
        points = np.where(at_end > inside, reach, nodes / self._cells)
        return points[:, None], np.maximum(inside, at_end)


@compiled
def _simulate(keys: Keys, cells: int, start: Floats, transition: Floats, noise: Floats) -> Floats:
    order = len(start)
    values = np.empty((len(keys), cells + 1))
    state, previous, z = np.zeros(order), np.zeros(order), np.zeros(order)
    for e in range(len(keys)):
        for node in range(cells + 1):
            for i in range(order):
                previous[i] = state[i] if node else 0.0
                z[i] = normal(keys[e], node * order + i)
            for i in range(order):
                total = 0.0
                for j in range(order):
                    total += transition[i, j] * previous[j]
                    total += (noise[i, j] if node else start[i, j]) * z[j]
                state[i] = total
            values[e, node] = state[0]
    return values
