"""RBF draws in up to three dimensions, as a tensor Fourier series.

On a period that exceeds the cube by 7.3 length scales, the periodic RBF kernel equals the plain one
to 3e-12, and its Fourier coefficients are a Gaussian. Frequencies up to 7 per length scale hold all
but 3e-12 of the variance. No eigenvectors are involved, so a draw is the same on every platform.
"""

import functools
import math

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.points import lattice
from gp_bandit_envs.gp.samplers.base import ExactSampler
from gp_bandit_envs.gp.supremum import polish
from gp_bandit_envs.numerics.jit import compiled, inlined
from gp_bandit_envs.numerics.streams import normals

_MAX_COEFFICIENTS = 300_000
MARGIN = 0.07  # per axis, in sds: the most by which a peak is taken to exceed the nearest node


def _periods_and_sizes(scales: Floats) -> tuple[Floats, list[int]]:
    periods = 1 + 7.3 * scales
    return periods, [2 * math.ceil(7 * ratio / math.tau) + 1 for ratio in periods / scales]


class FourierSeries(ExactSampler):
    @staticmethod
    def fits(scales: Floats) -> bool:
        return len(scales) <= 3 and math.prod(_periods_and_sizes(scales)[1]) <= _MAX_COEFFICIENTS

    def __init__(self, variance: float, scales: Floats) -> None:
        self._scales = scales
        self._sd = math.sqrt(variance)
        self._periods, self._sizes = _periods_and_sizes(self._scales)
        self._weights = np.array(self._sd)
        for scale, period, size in zip(self._scales, self._periods, self._sizes, strict=True):
            harmonic = (np.arange(size) + 1) // 2
            power = np.exp(-((math.tau * harmonic * scale / period) ** 2) / 2)
            power *= math.sqrt(math.tau) * scale / period * np.where(harmonic, 2, 1)
            self._weights = np.multiply.outer(self._weights, np.sqrt(power))
        # Four nodes per length scale put a node within a small margin of every peak.
        self._axes = [np.linspace(0, 1, max(9, math.ceil(4 / scale) + 1)) for scale in self._scales]
        self.floats_per_draw = self._weights.size + 2 * math.prod(map(len, self._axes))

    def draw(self, keys: Keys) -> Floats:
        coefficients = normals(keys, self._weights.size)
        coefficients *= self._weights.ravel()
        return coefficients.reshape(len(keys), *[1] * (3 - len(self._sizes)), *self._sizes)

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        return _evaluate(draws, self._periods, rows, points)

    @functools.cached_property
    def _tables(self) -> list[Floats]:
        """For each axis, the basis at its nodes."""
        axes = zip(self._axes, self._periods, self._sizes, strict=True)
        return [_basis_table(nodes / period, size) for nodes, period, size in axes]

    def _scan(self, draws: Floats, reach: Floats) -> Floats:
        """The values at the nodes. The first at or past a draw's reach is moved onto it."""
        count, is_cut = len(draws), bool(reach.min() < 1)
        scan, lasts = draws, [np.searchsorted(nodes, reach) for nodes in self._axes if is_cut]
        for axis in reversed(range(len(self._axes))):
            size, period = self._sizes[axis], self._periods[axis]
            table = self._tables[axis]
            before = scan.reshape(count, math.prod(self._sizes[:axis]), size, -1)
            if before.shape[-1] == 1:
                scan = (before.reshape(-1, size) @ table.T).reshape(count, -1, len(table), 1)
            else:
                scan = table @ before
            if is_cut:
                edge = np.einsum("ei,eaib->eab", _basis_table(reach / period, size), before)
                scan[np.arange(count), :, lasts[axis]] = edge
        scan = scan.reshape(count, *map(len, self._axes))
        for axis, last in enumerate(lasts, 1):
            np.moveaxis(scan, axis, 1)[np.arange(scan.shape[axis]) > last[:, None]] = -math.inf
        return scan.reshape(count, -1)

    def peak(self, draws: Floats, reach: Floats) -> tuple[Floats, Floats]:
        dim = len(self._axes)
        return polish(
            lambda rows, points: self.evaluate(draws, rows, points),
            self._scan(draws, reach),
            lattice(self._axes),
            reach=reach,
            apart=np.array([1.5 * nodes[1] for nodes in self._axes]),
            unit=np.minimum(self._scales, 0.5),
            starts=8 * dim,
            margin=MARGIN * dim * self._sd,
        )


@inlined
def rotated(cos: float, sin: float, step_cos: float, step_sin: float) -> tuple[float, float]:
    return cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin


@inlined
def _fill_basis(turns: float, basis: Floats) -> None:
    """1, cos θ, sin θ, cos 2θ, sin 2θ, ... by repeated rotation."""
    step_cos, step_sin = math.cos(math.tau * turns), math.sin(math.tau * turns)
    cos, sin, basis[0] = 1.0, 0.0, 1.0
    for i in range(1, len(basis), 2):
        cos, sin = rotated(cos, sin, step_cos, step_sin)
        basis[i], basis[i + 1] = cos, sin


@compiled
def _basis_table(turns: Floats, size: int) -> Floats:
    table = np.empty((len(turns), size))
    for i in range(len(turns)):
        _fill_basis(turns[i], table[i])
    return table


@compiled
def _evaluate(coefficients: Floats, periods: Floats, rows: Ints, points: Floats) -> Floats:
    """Coefficients are (draws, I, J, K), where I is 1 in two dimensions."""
    _, size_i, size_j, size_k = coefficients.shape
    first, second, third = np.ones(size_i), np.ones(size_j), np.ones(size_k)
    partial = np.empty(size_k)
    values = np.zeros(len(rows))
    dim = len(periods)
    for n in range(len(rows)):
        _fill_basis(points[n, dim - 1] / periods[dim - 1], third)
        _fill_basis(points[n, dim - 2] / periods[dim - 2], second)
        if dim > 2:
            _fill_basis(points[n, 0] / periods[0], first)
        partial[:] = 0.0
        row = rows[n]
        for i in range(size_i):
            for j in range(size_j):
                weight = first[i] * second[j]
                for k in range(size_k):
                    partial[k] += weight * coefficients[row, i, j, k]
        total = 0.0
        for k in range(size_k):
            total += partial[k] * third[k]
        values[n] = total
    return values
