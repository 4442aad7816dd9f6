"""The prior of the GP game, which its belief and its problem share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.plausibility import warn_if_far
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.truth import ALL
from gp_bandit_envs.gp.kernel import Kernel
from gp_bandit_envs.gp.user_functions import evaluate

KERNEL_ARGUMENTS = ("kernel", "lengthscale", "variance")


@dataclass(frozen=True, eq=False, kw_only=True)
class Process(Problem):
    dim: int
    kernel: Kernel
    mean: float | Callable[[Floats], Any] = 0.0
    candidates: Floats | None = None
    noise_sd: float = 0.0
    n_initial: int = 0
    goal: str = "best"
    _usual_goal = "best"
    _repeats: ClassVar[bool | None] = None  # the game's own answer, in a problem that is fitted
    _kernels: ClassVar[tuple[Kernel, ...]] = ()  # those that `vary` draws from, by their number

    @property
    def _repeats_pay(self) -> bool:
        """Whether a point can be worth playing twice."""
        return self.noise_sd > 0 or self.goal == "total" if self._repeats is None else self._repeats

    def _fields_for(self, drawn: dict[str, Any]) -> dict[str, Any]:
        kernel = self._kernels[drawn["kernel"]] if "kernel" in drawn else self.kernel
        return super()._fields_for(drawn) | {
            "kernel": kernel._with(drawn.get("lengthscale"), drawn.get("variance")),
            "noise_sd": float(drawn.get("noise_sd", self.noise_sd)),
        }

    def _variants(self) -> list[Self]:
        return [self._told({"kernel": number}) for number in range(len(self._kernels))] or [self]

    def _variances(self) -> Any:
        """The kernel's variance: one number, or one per episode."""
        if "kernel" in self._each and "variance" not in self._each:
            return np.array([kernel.variance for kernel in self._kernels])[self._each["kernel"]]
        return self._each.get("variance", self.kernel.variance)

    def _covariance(self, a: Floats, b: Floats, rows: Any = ALL) -> Floats:
        """Each episode's own k(a, b). The first axis has these episodes, or in `b` is 1 long."""
        each = {name: self._each[name][rows] for name in KERNEL_ARGUMENTS if name in self._each}
        if not each:
            return self.kernel.formula(a, b)
        cov = np.empty(np.broadcast_shapes(a.shape, b.shape)[:-1])
        column = (-1, *[1] * (cov.ndim - 1))
        for number, kernel in enumerate(self._kernels if "kernel" in each else [self.kernel]):
            own = each["kernel"] == number if "kernel" in each else ALL
            scales, variance = kernel.scales(self.dim).tolist(), kernel.variance
            if "lengthscale" in each:
                per_axis = each["lengthscale"].reshape(len(cov), -1) * np.ones(self.dim)
                scales = [axis.reshape(column) for axis in per_axis[own].T]
            if "variance" in each:
                variance = each["variance"][own].reshape(column)
            cov[own] = kernel._formula(a[own], b[own] if len(b) == len(a) else b, scales, variance)
        return cov

    @property
    def n_actions(self) -> int | None:
        return None if self.candidates is None else len(self.candidates)

    @property
    def action_shape(self) -> tuple[int, ...]:
        return (self.dim,) if self.candidates is None else ()

    def points(self, actions: Actions) -> Floats:
        """The points that a batch of actions plays."""
        return actions if self.candidates is None else np.asarray(self.candidates[actions])

    _coordinates = _code = points

    def mean_at(self, points: Floats) -> Floats:
        """The prior mean on an (n, dim) array."""
        if callable(self.mean):
            return evaluate("mean", self.mean, points)
        return np.full(len(points), self.mean)

    def _warn_if_implausible(self, actions: Actions, values: Floats) -> None:
        cure = "set mean= and variance= to the function's level and spread, or rescale the function"
        mean = self.mean_at(self.points(actions))
        sd = math.sqrt(self.kernel.variance + self.noise_sd**2)
        warn_if_far("The function has values", values, mean, sd, cure)
