"""What a kernel is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.samplers.base import Sampler
from gp_bandit_envs.gp.samplers.features import Features, strata

SHORTEST, LONGEST = 1e-3, 1e3
Scales = float | tuple[float, ...]  # one, or one per axis
_BUILT_IN = "gp_bandit_envs.gp.kernels"


@dataclass(frozen=True, kw_only=True)
class Kernel(ABC):
    """`kernel(a, b)` is the (m, n) covariance between an (m, dim) and an (n, dim) array."""

    variance: float = 1.0
    # A field, so that it is in the dict that `EnvSpec.to_json` makes of a kernel.
    _kind: str = field(default="", init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        variance = checks.number("variance", self.variance, 1e-20, 1e20)
        # A user's class must not pass for a built-in one of the same name.
        module, name = type(self).__module__, type(self).__name__
        kind = name.lower() if module == _BUILT_IN else f"{module}.{name}"
        vars(self).update(variance=variance, _kind=kind)

    def alters_a_built_in(self) -> bool:
        own, *bases = (kind.__module__ for kind in type(self).__mro__)
        return own != _BUILT_IN and _BUILT_IN in bases

    def is_users(self) -> bool:
        return type(self).__module__ != _BUILT_IN

    def recorded_as(self) -> str:
        """A subclass of a built-in kernel may have any state, so only its name is recorded."""
        return type(self).__qualname__ if self.alters_a_built_in() else repr(self)

    @abstractmethod
    def formula(self, a: Floats, b: Floats) -> Floats:
        """k(a, b), for arrays that broadcast and have a point along their last axis."""

    def changed(self, lengthscale: Scales | None = None, variance: float | None = None) -> Self:
        """A copy with whichever of these are given, and apply to it."""
        return self if variance is None else replace(self, variance=variance)

    def replaced_by(self, other: "Kernel") -> "Kernel":
        """Another kernel for the same axes."""
        return other

    def formula_with(
        self, a: Floats, b: Floats, scales: Sequence[float | Floats], variance: float | Floats
    ) -> Floats:
        """`formula` with another length scale per axis and variance, which may be arrays."""
        return np.asarray(self.formula(a, b) * (variance / self.variance))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
        if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
            raise ValueError(f"A kernel takes (m, dim) and (n, dim), not {a.shape} and {b.shape}.")
        return np.ascontiguousarray(self.formula(a[:, None], b[None]))

    def sampler(self, dim: int) -> Sampler | None:
        """A way to draw functions on the cube. Without one, the game needs candidates."""
        return None

    def scales(self, dim: int) -> Floats:
        """For each axis, the distance over which a draw changes shape."""
        return np.full(dim, 0.1)

    def peaks(self, dim: int) -> Floats | None:
        """The only points at which a draw can be highest, if those are few."""
        return None

    def holder(self, dim: int) -> tuple[float, float]:
        """(L, α) such that |k(x, x) − k(x, y)| ≤ L ‖x − y‖^α in the sup-norm."""
        raise ValueError("kernel is your own, so its Hölder constants are not known.")

    def require_dim(self, dim: int) -> None:
        self.scales(dim)  # refuses a wrong number of length scales


@dataclass(frozen=True, kw_only=True)
class Stationary(Kernel):
    """The base of a kernel in r, the Euclidean distance in length scales: one, or one per axis.

    A subclass adds `correlation`, and `frequencies` if it is to be played without candidates.
    """

    lengthscale: Scales = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        scales = checks.floats("lengthscale", self.lengthscale, SHORTEST, LONGEST)
        vars(self)["lengthscale"] = tuple(scales.tolist()) if scales.ndim else float(scales)

    @abstractmethod
    def correlation(self, r2: Floats) -> Floats:
        """The covariance at unit variance, as a function of r²."""

    def frequencies(self, dim: int, chances: Floats) -> Floats | None:
        """The sizes that an angular frequency from the kernel's spectrum exceeds so often."""
        return None

    def rarest_frequency(self, dim: int) -> float:
        return 1e-12

    def changed(self, lengthscale: Scales | None = None, variance: float | None = None) -> Self:
        kernel = super().changed(variance=variance)
        return kernel if lengthscale is None else replace(kernel, lengthscale=lengthscale)

    def formula(self, a: Floats, b: Floats) -> Floats:
        return self.formula_with(a, b, self.scales(a.shape[-1]).tolist(), self.variance)

    def is_coarse(self, axis: int) -> bool:
        return False

    def axis_step(self, axis: int, a: Floats, b: Floats) -> Floats:
        """How far apart points are along an axis, give or take the sign."""
        return a[..., axis] - b[..., axis]

    def formula_with(
        self, a: Floats, b: Floats, scales: Sequence[float | Floats], variance: float | Floats
    ) -> Floats:
        r2: Floats | None = None
        # Axis by axis and in place, since numpy is slow along a short last axis.
        for axis, scale in enumerate(scales):
            step = self.axis_step(axis, a, b)
            step *= 1 / scale
            step *= step
            r2 = step if r2 is None else np.add(r2, step, out=r2)
        assert r2 is not None
        return np.asarray(variance * self.correlation(r2))

    def scales(self, dim: int) -> Floats:
        if isinstance(self.lengthscale, tuple) and len(self.lengthscale) != dim:
            checks.one_or_each("lengthscale", self.lengthscale, dim, "axis")
        return np.full(dim, self.lengthscale)

    def sampler(self, dim: int) -> Sampler | None:
        chances, shares = strata(self.rarest_frequency(dim))
        sizes = self.frequencies(dim, chances)
        return None if sizes is None else Features(sizes, self.variance * shares, self.scales(dim))
