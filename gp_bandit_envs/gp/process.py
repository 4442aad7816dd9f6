"""The prior of the GP game, which its belief and its problem share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.arrays import ALL, Actions, Array, Floats, Record
from gp_bandit_envs.core.actions import ActionSet, Cube, Numbered
from gp_bandit_envs.core.plausibility import warn_if_far
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.kernel import Kernel, Stationary
from gp_bandit_envs.gp.user_functions import evaluate

KERNEL_ARGUMENTS = ("kernel", "lengthscale", "variance")


@dataclass(frozen=True, eq=False, kw_only=True)
class Process(Problem):
    """A Gaussian process on the cube.

    Attributes:
        knows_scale: If False, the mean and the kernel's variance say nothing of the function.
        kernel_choices: The kernels that `vary` draws from, by their number.
        kernel_arguments, noise_sds: Those in which the episodes of a batch differ, as arrays.
        repeats: In a fitted problem, whether repeats pay in the game itself.
    """

    dim: int
    kernel: Kernel
    mean: float | Callable[[Floats], ArrayLike] = 0.0
    candidates: Floats | None = None
    noise_sd: float = 0.0
    goal: str = "best"
    knows_scale: bool = True
    kernel_choices: tuple[Kernel, ...] = field(default=(), repr=False)
    kernel_arguments: Mapping[str, Array] = field(default_factory=dict, repr=False)
    noise_sds: Floats | None = field(default=None, repr=False)
    repeats: bool | None = field(default=None, repr=False)

    @property
    def repeats_pay(self) -> bool:
        """Whether a point can be worth playing twice."""
        return self.noise_sd > 0 or self.goal == "total" if self.repeats is None else self.repeats

    def fields_from(self, shared: Record, each: Mapping[str, Array]) -> Record:
        changes = super().fields_from(shared, each)
        changes = {name: changes[name] for name in changes.keys() & {"horizon", "horizons"}}
        if shared:
            kernel = self.kernel_choices[shared["kernel"]] if "kernel" in shared else self.kernel
            changes["kernel"] = kernel.changed(shared.get("lengthscale"), shared.get("variance"))
            changes["noise_sd"] = float(shared.get("noise_sd", self.noise_sd))
        if each:
            changes["kernel_arguments"] = {x: each[x] for x in KERNEL_ARGUMENTS if x in each}
            changes["noise_sds"] = each.get("noise_sd")
        return changes

    def variants(self) -> list[Self]:
        numbers = range(len(self.kernel_choices))
        return [self.with_arguments({"kernel": number}, {}) for number in numbers] or [self]

    def noises(self) -> float | Floats:
        """The noise's sd: one number, or one per episode."""
        return self.noise_sd if self.noise_sds is None else self.noise_sds

    def variances(self) -> float | Floats:
        """The kernel's variance, likewise."""
        each = self.kernel_arguments
        if "kernel" in each and "variance" not in each:
            return np.array([kernel.variance for kernel in self.kernel_choices])[each["kernel"]]
        return each.get("variance", self.kernel.variance)

    def scales(self) -> Floats:
        """The length scale of each axis, with a row for each episode where they are drawn."""
        each = self.kernel_arguments.get("lengthscale")
        applies = isinstance(self.kernel, Stationary) or "kernel" in self.kernel_arguments
        if each is None or not applies:
            return self.kernel.scales(self.dim)
        return np.asarray(each.reshape(len(each), -1) * np.ones(self.dim))

    def covariance(self, a: Floats, b: Floats) -> Floats:
        """Each episode's own k(a, b). The first axis has the episodes, or in `b` is 1 long."""
        if not (each := self.kernel_arguments):
            return self.kernel.formula(a, b)
        cov = np.empty(np.broadcast_shapes(a.shape, b.shape)[:-1])
        column = (-1, *[1] * (cov.ndim - 1))
        for number, kernel in enumerate(self.kernel_choices if "kernel" in each else [self.kernel]):
            own = each["kernel"] == number if "kernel" in each else ALL
            scales = kernel.scales(self.dim).tolist()
            if "lengthscale" in each:
                scales = [axis.reshape(column) for axis in self.scales()[own].T]
            size = each["variance"][own].reshape(column) if "variance" in each else kernel.variance
            cov[own] = kernel.formula_with(a[own], b[own] if len(b) == len(a) else b, scales, size)
        return cov

    @property
    def n_actions(self) -> int | None:
        return None if self.candidates is None else len(self.candidates)

    @cached_property
    def actions(self) -> ActionSet:
        count = self.n_actions
        return Cube((self.dim,)) if count is None else Numbered(count, count)

    def coordinates(self, actions: Actions) -> Floats:
        """The points that a batch of actions plays."""
        return actions if self.candidates is None else np.asarray(self.candidates[actions])

    def action_nearest(self, point: Floats) -> Floats | int:
        """On the cube the point itself, and otherwise the number of the closest candidate."""
        if self.candidates is None:
            return point
        return int(((self.candidates - point) ** 2).sum(1).argmin())

    def mean_at(self, points: Floats) -> Floats:
        """The prior mean on an (n, dim) array."""
        if callable(self.mean):
            return evaluate("mean", self.mean, points)
        return np.full(len(points), self.mean)

    def warn_if_implausible(self, actions: Actions, values: Floats) -> None:
        if self.knows_scale:
            self.warn_if_far(self.coordinates(actions), values)

    def warn_if_far(self, points: Floats, values: Floats) -> None:
        cure = "set mean= and variance= to the function's level and spread, or rescale the function"
        sd = math.sqrt(self.kernel.variance + self.noise_sd**2)
        warn_if_far("The function has values", values, self.mean_at(points), sd, cure)
