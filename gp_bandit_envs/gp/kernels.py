"""Covariance functions on the unit cube."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.covariance import checked_covariance, square_root
from gp_bandit_envs.numerics.jit import compiled, inlined

SHORTEST, LONGEST = 1e-3, 1e3
_RBF, _MATERN12, _MATERN32, _MATERN52, _BROWNIAN, _BRIDGE, _BUMPS = range(7)


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """`kernel(a, b)` is the (m, n) covariance between an (m, dim) and an (n, dim) array."""

    variance: float = 1.0
    # A field, so that it is in the dict that `EnvSpec.to_json` makes of a kernel.
    _kind: str = field(default="", init=False, repr=False, compare=False)
    _code: ClassVar[int]

    def __post_init__(self) -> None:
        variance = checks.number("variance", self.variance, 1e-20, 1e20)
        vars(self).update(variance=variance, _kind=type(self).__name__.lower())

    def __call__(self, a: Floats, b: Floats) -> Floats:
        a, b = np.array(a, np.float64, order="C"), np.array(b, np.float64, order="C")
        if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
            raise ValueError(f"A kernel takes (m, dim) and (n, dim), not {a.shape} and {b.shape}.")
        return _matrix(self.packed(a.shape[1]), a, b)

    def paired(self, a: Floats, b: Floats) -> Floats:
        """k(a[i], b[i]) for each row i."""
        return _paired(self.packed(a.shape[1]), np.array(a, order="C"), np.array(b, order="C"))

    def packed(self, dim: int) -> Floats:
        """The kernel as compiled code takes it: its code, variance and further parameters."""
        return np.array([self._code, self.variance, *self._parameters(dim)])

    def _parameters(self, dim: int) -> list[float]:
        return []

    def scales(self, dim: int) -> Floats:
        """For each axis, the distance over which a draw changes shape."""
        return np.full(dim, 0.1)

    def holder(self, dim: int) -> tuple[float, float]:
        """(L, α) such that |k(x, x) − k(x, y)| ≤ L ‖x − y‖^α in the sup-norm."""
        raise ValueError("kernel is your own, so its Hölder constants are not known.")


@dataclass(frozen=True, kw_only=True)
class Stationary(Kernel):
    """A function of r, the Euclidean distance in length scales: one, or one per axis."""

    lengthscale: float | tuple[float, ...] = 0.1
    smoothness: ClassVar[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        scales = checks.floats("lengthscale", self.lengthscale, SHORTEST, LONGEST)
        tidy = tuple(scales.tolist()) if scales.ndim else float(scales)
        object.__setattr__(self, "lengthscale", tidy)

    def scales(self, dim: int) -> Floats:
        if isinstance(self.lengthscale, float):
            return np.full(dim, self.lengthscale)
        return checks.one_or_each("lengthscale", self.lengthscale, dim, "axis")

    def _parameters(self, dim: int) -> list[float]:
        return list(1 / self.scales(dim))

    def holder(self, dim: int) -> tuple[float, float]:
        reach = float(np.sum(self.scales(dim) ** -2.0))  # r² across the cube's diagonal
        if self.smoothness == 0.5:
            return self.variance * math.sqrt(reach), 1.0
        return self.variance * reach / (2 - 2 / self.smoothness), 2.0


class RBF(Stationary):
    """variance × exp(−r²/2)"""

    _code, smoothness = _RBF, math.inf


class Matern12(Stationary):
    """variance × exp(−r)"""

    _code, smoothness = _MATERN12, 0.5


class Matern32(Stationary):
    """variance × (1 + √3 r) exp(−√3 r)"""

    _code, smoothness = _MATERN32, 1.5


class Matern52(Stationary):
    """variance × (1 + √5 r + 5r²/3) exp(−√5 r)"""

    _code, smoothness = _MATERN52, 2.5


class Brownian(Kernel):
    """variance × min(x, y), in one dimension"""

    _code = _BROWNIAN

    def holder(self, dim: int) -> tuple[float, float]:
        return self.variance, 1.0


class Bridge(Brownian):
    """variance × (min(x, y) − xy), in one dimension"""

    _code = _BRIDGE


@dataclass(frozen=True, kw_only=True)
class Bumps(Kernel):
    """The process of the paper's Theorem 4.5: a bump of independent normal height in each cell.

    There are `cells` cells per axis. At sup-norm distance d from a centre, the bump is
    peak × (1 − (2 cells d)^alpha). `variance` is the Hölder constant L.
    """

    cells: int
    alpha: float = 1.0
    _code = _BUMPS

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("cells", self.cells, 1, 4096)
        checks.number("alpha", self.alpha, 0.01, 1)

    @property
    def peak(self) -> float:
        """The standard deviation at a cell's centre."""
        return math.sqrt(self.variance * (2 * self.cells) ** -self.alpha)

    def _parameters(self, dim: int) -> list[float]:
        return [self.cells, self.alpha]

    def scales(self, dim: int) -> Floats:
        return np.full(dim, 0.5 / self.cells)

    def holder(self, dim: int) -> tuple[float, float]:
        return self.variance, self.alpha


class Tabulated(Kernel):
    """A user's own kernel, evaluated once on the candidates and looked up afterwards."""

    _rows: dict[bytes, int]
    _table: Floats
    root: Floats

    def __init__(self, function: Callable[[Floats, Floats], Any], candidates: Floats) -> None:
        size = len(candidates)
        try:
            matrix = function(candidates.copy(), candidates.copy())
        except Exception as error:
            raise ValueError(
                f"kernel raised {type(error).__name__}: {error} "
                "(It is called with an (m, dim) and an (n, dim) array.)"
            ) from error
        root = square_root(checked_covariance("kernel's matrix", matrix, size, "the candidates"))
        table = root @ root.T
        rows = {point.tobytes(): row for row, point in enumerate(candidates)}
        vars(self).update(variance=float(table.max()) or 1.0, root=root, _table=table, _rows=rows)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def rows(self, points: Floats) -> list[int]:
        try:
            return [self._rows[point.tobytes()] for point in np.asarray(points, np.float64)]
        except KeyError as error:
            point = np.frombuffer(error.args[0]).tolist()
            raise ValueError(
                f"Your kernel is known only on the candidates, not at {point}."
            ) from None

    def __call__(self, a: Floats, b: Floats) -> Floats:
        return self._table[np.ix_(self.rows(a), self.rows(b))]

    def paired(self, a: Floats, b: Floats) -> Floats:
        return self._table[self.rows(a), self.rows(b)]


@inlined
def bump(cells: int, alpha: float, points: Floats, i: int) -> tuple[int, float]:
    """The cell that holds points[i], and the bump's height there at unit variance."""
    cell, offset = 0, 0.0
    for axis in range(points.shape[1]):
        position = min(int(points[i, axis] * cells), cells - 1)
        cell = cell * cells + position
        offset = max(offset, abs(2 * (points[i, axis] * cells - position) - 1))
    return cell, (1 - offset**alpha) / math.sqrt((2.0 * cells) ** alpha)


@inlined
def covariance(kernel: Floats, a: Floats, i: int, b: Floats, j: int) -> float:
    """k(a[i], b[j]) for a packed kernel."""
    code = kernel[0]
    if code == _BUMPS:
        cell_a, height_a = bump(int(kernel[2]), kernel[3], a, i)
        cell_b, height_b = bump(int(kernel[2]), kernel[3], b, j)
        shape = height_a * height_b if cell_a == cell_b else 0.0
    elif code >= _BROWNIAN:
        shape = min(a[i, 0], b[j, 0]) - (a[i, 0] * b[j, 0] if code == _BRIDGE else 0.0)
    else:
        r2 = 0.0
        for axis in range(a.shape[1]):
            r2 += ((a[i, axis] - b[j, axis]) * kernel[2 + axis]) ** 2
        if code == _RBF:
            shape = math.exp(-r2 / 2)
        elif code == _MATERN12:
            shape = math.exp(-math.sqrt(r2))
        elif code == _MATERN32:
            shape = (1 + math.sqrt(3 * r2)) * math.exp(-math.sqrt(3 * r2))
        else:
            shape = (1 + math.sqrt(5 * r2) + 5 * r2 / 3) * math.exp(-math.sqrt(5 * r2))
    value: float = kernel[1] * shape
    return value


@compiled
def _matrix(kernel: Floats, a: Floats, b: Floats) -> Floats:
    matrix = np.empty((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            matrix[i, j] = covariance(kernel, a, i, b, j)
    return matrix


@compiled
def _paired(kernel: Floats, a: Floats, b: Floats) -> Floats:
    values = np.empty(len(a))
    for i in range(len(a)):
        values[i] = covariance(kernel, a, i, b, i)
    return values
