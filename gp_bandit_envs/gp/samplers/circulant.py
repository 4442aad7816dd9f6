"""Matérn ½ on a square: exact values on a lattice, by circulant embedding (Wood and Chan 1994).

A point takes the value of its nearest node. Interpolation would make so rough a draw too smooth.
"""

import math

import numpy as np
from scipy import fft

from gp_bandit_envs.arrays import Floats, Ints, Keys
from gp_bandit_envs.gp.samplers.base import ExactSampler
from gp_bandit_envs.numerics.streams import normals

_MAX_NODES = 2048**2


def _levelled(r: Floats, diagonal: float, half_torus: float) -> Floats:
    """exp(−r), bent flat beyond the square's diagonal, which lets long length scales embed."""
    width = min(half_torus - diagonal, 2.0)
    if width <= 0:
        return np.exp(-r)
    beyond = np.clip(r - diagonal, 0, width)
    return np.asarray(np.exp(-np.minimum(r, diagonal)) * (1 - beyond + beyond**2 / (2 * width)))


class Circulant(ExactSampler):
    def __init__(self, cells: list[int], spectrum: Floats, torus: tuple[int, int]) -> None:
        self.cells = np.array(cells)
        self._amplitudes = np.sqrt(np.maximum(spectrum, 0))
        self._torus = torus
        self.floats_per_draw = math.prod(count + 1 for count in cells)

    @classmethod
    def embed(cls, variance: float, scales: Floats) -> "Circulant | None":
        """The sampler, or None where no torus of a workable size holds the kernel."""
        cells = [max(256, 2 ** math.ceil(math.log2(16 / scale))) for scale in scales]
        for period in (2, 3, 4, 6, 8):
            torus = (period * cells[0], period * cells[1])
            if math.prod(torus) > _MAX_NODES:
                break
            offsets = [
                np.minimum(np.arange(size), size - np.arange(size)) / count
                for size, count in zip(torus, cells, strict=True)
            ]
            r = np.hypot.outer(offsets[0] / scales[0], offsets[1] / scales[1])
            row = variance * _levelled(
                r, float(np.hypot(*1 / scales)), min(r[:, 0].max(), r[0].max())
            )
            spectrum = fft.rfft2(row).real
            # Dropping negative eigenvalues must add under 0.1% to the variance of one step.
            added = -np.minimum(spectrum, 0).mean()
            if added < 1e-3 * (row[0, 0] - max(row[0, 1], row[1, 0])):
                return cls(cells, spectrum, torus)
        return None

    def draw(self, keys: Keys) -> Floats:
        rows, columns = self.cells + 1
        draws = np.empty((len(keys), rows, columns))
        for e in range(len(keys)):
            white = normals(keys[e : e + 1], math.prod(self._torus)).reshape(self._torus)
            draws[e] = fft.irfft2(fft.rfft2(white) * self._amplitudes, self._torus)[:rows, :columns]
        return draws

    def evaluate(self, draws: Floats, rows: Ints, points: Floats) -> Floats:
        nodes = np.rint(points * self.cells).astype(np.int64)
        return np.asarray(draws[rows, nodes[:, 0], nodes[:, 1]])

    def peak(self, draws: Floats, reach: Floats) -> tuple[Floats, Floats]:
        sizes = np.rint(reach[:, None] * self.cells).astype(np.int64) + 1
        boxes = [draw[:rows, :columns] for draw, (rows, columns) in zip(draws, sizes, strict=True)]
        nodes = np.array([np.unravel_index(box.argmax(), box.shape) for box in boxes])
        return nodes / self.cells, draws[np.arange(len(draws)), *nodes.T]
