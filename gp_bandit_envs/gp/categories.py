"""A kernel for points whose coordinates include categories, or numbers with only a few levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.kernels import Matern52

_FEW_LEVELS = 4


@dataclass(frozen=True, kw_only=True)
class WithCategories(Stationary):
    """The correlation of `family`, but on `categorical` axes all unequal coordinates are 1 apart.

    The `coarse` axes are those and any with few levels. A fit gives them a prior of their own.
    """

    family: Stationary
    categorical: tuple[int, ...]
    coarse: tuple[int, ...]

    def correlation(self, r2: Floats) -> Floats:
        return self.family.correlation(r2)

    def axis_step(self, axis: int, a: Floats, b: Floats) -> Floats:
        step = super().axis_step(axis, a, b)
        return np.sign(step) if axis in self.categorical else step

    def is_users(self) -> bool:
        return self.family.is_users()

    def is_coarse(self, axis: int) -> bool:
        return axis in self.coarse

    def replaced_by(self, other: Kernel) -> Kernel:
        if isinstance(other, WithCategories) or not (
            self.categorical or isinstance(other, Stationary)
        ):
            return other
        if not isinstance(other, Stationary):
            raise ValueError(
                f"Categories need a kernel with length scales, not {checks.brief(other)}."
            )
        return replace(
            self,
            family=other.changed(1.0, 1.0),
            lengthscale=other.lengthscale,
            variance=other.variance,
        )


def kernel_for(levels: Sequence[float], categorical: tuple[int, ...]) -> Stationary:
    """Matérn 5/2, for axes that take this many values each."""
    coarse = tuple(i for i, count in enumerate(levels) if count <= _FEW_LEVELS or i in categorical)
    if not coarse:
        return Matern52()
    return WithCategories(family=Matern52(), categorical=categorical, coarse=coarse)
