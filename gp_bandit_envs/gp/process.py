"""The prior of the GP game, which its belief and its problem share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.plausibility import warn_if_far
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.kernel import Kernel
from gp_bandit_envs.gp.user_functions import evaluate


@dataclass(frozen=True, eq=False, kw_only=True)
class Process(Problem):
    dim: int
    kernel: Kernel
    mean: float | Callable[[Floats], Any] = 0.0
    candidates: Floats | None = None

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
        mean, sd = self.mean_at(self.points(actions)), math.sqrt(self.kernel.variance)
        warn_if_far("The function has values", values, mean, sd, cure)
