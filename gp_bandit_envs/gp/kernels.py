"""The built-in kernels. Each class has its formula, its Hölder constants and its sampler."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammainccinv

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.points import MAX_JOINT_CANDIDATES, cell_centres
from gp_bandit_envs.gp.samplers.base import Sampler
from gp_bandit_envs.gp.samplers.circulant import Circulant
from gp_bandit_envs.gp.samplers.finite import BumpHeights, OnCandidates
from gp_bandit_envs.gp.samplers.line import FourierLine
from gp_bandit_envs.gp.samplers.markov import MarkovNodes
from gp_bandit_envs.gp.samplers.midpoint import Midpoints
from gp_bandit_envs.gp.samplers.series import FourierSeries
from gp_bandit_envs.numerics.covariance import checked_covariance, square_root


class _Matern(Stationary):
    smoothness: ClassVar[float]

    def holder(self, dim: int) -> tuple[float, float]:
        reach = float(np.sum(self.scales(dim) ** -2.0))  # r² across the cube's diagonal
        if self.smoothness == 0.5:
            return self.variance * math.sqrt(reach), 1.0
        return self.variance * reach / (2 - 2 / self.smoothness), 2.0

    def frequencies(self, dim: int, chances: Floats) -> Floats:
        nu = self.smoothness
        return np.sqrt(2 * nu * (1 / betaincinv(nu, dim / 2, chances) - 1))

    def rarest_frequency(self, dim: int) -> float:
        """The heavy tail is followed down to wavelengths of about 1e-5."""
        return float((1e-6 / max(self.scales(dim).max(), 0.1)) ** (2 * self.smoothness))

    def sampler(self, dim: int) -> Sampler | None:
        if dim == 1:
            return MarkovNodes(self.variance, float(self.scales(1)[0]), self.smoothness)
        return super().sampler(dim)


class RBF(_Matern):
    """variance × exp(−r²/2)"""

    smoothness = math.inf
    rarest_frequency = Stationary.rarest_frequency

    def correlation(self, r2: Floats) -> Floats:
        return np.exp(r2 * -0.5)

    def frequencies(self, dim: int, chances: Floats) -> Floats:
        return np.sqrt(2 * gammainccinv(dim / 2, chances))

    def sampler(self, dim: int) -> Sampler | None:
        if FourierSeries.fits(self.scales(dim)):
            return (FourierLine if dim == 1 else FourierSeries)(self.variance, self.scales(dim))
        return Stationary.sampler(self, dim)


class Matern12(_Matern):
    """variance × exp(−r)"""

    smoothness = 0.5

    def correlation(self, r2: Floats) -> Floats:
        return np.exp(-np.sqrt(r2))

    def sampler(self, dim: int) -> Sampler | None:
        if dim == 1:
            return Midpoints(self.variance, lengthscale=self.scales(1)[0])
        lattice = Circulant.embed(self.variance, self.scales(2)) if dim == 2 else None
        return lattice or super().sampler(dim)


class Matern32(_Matern):
    """variance × (1 + √3 r) exp(−√3 r)"""

    smoothness = 1.5

    def correlation(self, r2: Floats) -> Floats:
        s = np.sqrt(3 * r2)
        return np.asarray((1 + s) * np.exp(-s))


class Matern52(_Matern):
    """variance × (1 + √5 r + 5r²/3) exp(−√5 r)"""

    smoothness = 2.5

    def correlation(self, r2: Floats) -> Floats:
        s = np.sqrt(s2 := 5 * r2)
        return np.asarray((1 + s + s2 / 3) * np.exp(-s))


class Brownian(Kernel):
    """variance × min(x, y), in one dimension"""

    def formula(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(self.variance * np.minimum(a[..., 0], b[..., 0]))

    def holder(self, dim: int) -> tuple[float, float]:
        return self.variance, 1.0

    def sampler(self, dim: int) -> Sampler:
        return Midpoints(self.variance)

    def require_dim(self, dim: int) -> None:
        if dim != 1:
            name = type(self).__name__.lower()
            raise ValueError(f"dim={dim} is not allowed: kernel={name!r} exists only at dim=1.")


class Bridge(Brownian):
    """variance × (min(x, y) − xy), in one dimension"""

    def formula(self, a: Floats, b: Floats) -> Floats:
        x, y = a[..., 0], b[..., 0]
        return np.asarray(self.variance * (np.minimum(x, y) - x * y))

    def sampler(self, dim: int) -> Sampler:
        return Midpoints(self.variance, ends_at_zero=True)


@dataclass(frozen=True, kw_only=True)
class Bumps(Kernel):
    """A bump of independent normal height in each cell (Grünewälder et al., Theorem 4.5)

    There are `cells` cells per axis. At sup-norm distance d from a centre, the bump is
    peak × (1 − (2 cells d)^alpha). `variance` is the Hölder constant L.
    """

    cells: int
    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("cells", self.cells, 1, 4096)
        checks.number("alpha", self.alpha, 0.01, 1)

    @property
    def peak(self) -> float:
        """The standard deviation at a cell's centre."""
        return math.sqrt(self.variance * (2 * self.cells) ** -self.alpha)

    def _bump(self, points: Floats) -> tuple[Ints, Floats]:
        """The cell that holds each point, and the bump's height there at unit variance."""
        position = np.minimum((points * self.cells).astype(np.int64), self.cells - 1)
        offset = np.abs(2 * (points * self.cells - position) - 1).max(axis=-1)
        cell = position @ self.cells ** np.arange(points.shape[-1])[::-1]
        return cell, (1 - offset**self.alpha) / math.sqrt((2.0 * self.cells) ** self.alpha)

    def formula(self, a: Floats, b: Floats) -> Floats:
        (cell_a, height_a), (cell_b, height_b) = self._bump(a), self._bump(b)
        return self.variance * np.where(cell_a == cell_b, height_a * height_b, 0.0)

    def scales(self, dim: int) -> Floats:
        return np.full(dim, 0.5 / self.cells)

    def peaks(self, dim: int) -> Floats:
        return cell_centres(self.cells, dim)

    def holder(self, dim: int) -> tuple[float, float]:
        return self.variance, self.alpha

    def sampler(self, dim: int) -> Sampler:
        return BumpHeights(self._bump, self.peaks(dim), math.sqrt(self.variance), self.peak)

    def require_dim(self, dim: int) -> None:
        checks.integer("cells ** dim", self.cells**dim, 1, MAX_JOINT_CANDIDATES)


class Tabulated(Kernel):
    """A user's own function, evaluated once on the candidates and looked up afterwards."""

    _rows: dict[bytes, int]
    _table: Floats
    _root: Floats

    def __init__(self, function: Callable[[Floats, Floats], ArrayLike], candidates: Floats) -> None:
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
        vars(self).update(variance=float(table.max()) or 1.0, _root=root, _table=table, _rows=rows)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def _numbers(self, points: Floats) -> Ints:
        try:
            rows = [self._rows[point.tobytes()] for point in points.reshape(-1, points.shape[-1])]
        except KeyError as error:
            point = np.frombuffer(error.args[0]).tolist()
            raise ValueError(
                f"Your kernel is known only on the candidates, not at {point}."
            ) from None
        return np.array(rows, np.int64).reshape(points.shape[:-1])

    def formula(self, a: Floats, b: Floats) -> Floats:
        return np.asarray(self._table[self._numbers(a), self._numbers(b)])

    def sampler(self, dim: int) -> Sampler:
        return OnCandidates(self._root, self._numbers)


BUILT_IN: dict[str, type[Kernel]] = {
    kind.__name__.lower(): kind
    for kind in (RBF, Matern12, Matern32, Matern52, Brownian, Bridge, Bumps)
}
