"""What a player may know: the prior, the noise, the horizon and the actions. Never the truth."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.gp.kernels import Kernel
from gp_bandit_envs.gp.user_functions import evaluate
from gp_bandit_envs.numerics.covariance import square_root


@dataclass(frozen=True, eq=False, kw_only=True)
class _Problem:
    horizon: int

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def n_actions(self) -> int | None:
        """The number of arms or candidates, or None on the continuous cube."""
        raise NotImplementedError

    @property
    def action_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def action_space(self) -> spaces.Space[Any]:
        if self.n_actions is None:
            return spaces.Box(0.0, 1.0, self.action_shape, np.float32)
        return spaces.Discrete(self.n_actions)

    def checked_action(self, action: object) -> Actions:
        """One action, as a batch of one. Raises ValueError for an illegal one."""
        count = self.n_actions
        if count is not None and type(action) in (int, np.int64):
            index: Any = action
            if 0 <= index < count:
                return np.array([index], np.int64)
        array = _numeric(action)
        # Policies wrap a lone number in a list, or leave a one-dimensional point bare.
        if array.shape in ((), (1,)) and self.action_shape in ((), (1,)):
            array = array.reshape(self.action_shape)
        if array.shape != self.action_shape or not self._legal(array).all():
            raise ValueError(f"action={checks.brief(action)} is not allowed: {self._rule()}.")
        return self._converted(array[None])

    def checked_actions(self, actions: object, episodes: int) -> Actions:
        """One action per episode. Raises ValueError if any is illegal."""
        array = _numeric(actions)
        shape = (episodes, *self.action_shape)
        if array.shape in ((episodes,), (episodes, 1)) and self.action_shape in ((), (1,)):
            array = array.reshape(shape)
        if array.shape != shape:
            raise ValueError(
                f"actions={checks.brief(actions)} is not allowed: it must have shape {shape}."
            )
        legal = self._legal(array)
        if not legal.all():
            slot = int(np.argwhere(~legal)[0, 0])
            raise ValueError(
                f"actions[{slot}]={checks.brief(array[slot])} is not allowed: {self._rule()}."
            )
        return self._converted(array)

    def _legal(self, array: Actions) -> Any:
        if self.n_actions is None:
            return (array >= 0) & (array <= 1)
        inside = (array >= 0) & (array < self.n_actions)
        return inside & (array == np.floor(array)) if array.dtype.kind == "f" else inside

    def _converted(self, array: Actions) -> Actions:
        return np.array(array, np.float64 if self.n_actions is None else np.int64, order="C")

    def _rule(self) -> str:
        if self.n_actions is None:
            return f"it must be a point of shape {self.action_shape} with coordinates from 0 to 1"
        return f"it must be an integer from 0 to {self.n_actions - 1}"


def _numeric(value: object) -> Actions:
    """The value as an array, or NaN, which is never legal, where it is not made of numbers."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return np.array(np.nan)
    return array if array.dtype.kind in "iuf" else np.array(np.nan)


@dataclass(frozen=True, eq=False, kw_only=True)
class _ArmsProblem(_Problem):
    n_arms: int

    @property
    def n_actions(self) -> int:
        return self.n_arms


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianProblem(_ArmsProblem):
    """Arms with normal noise and a normal prior, with one value per arm in each array.

    `prior_sd` is inf under a flat prior. `prior_cov` is None for independent arms. On the subset
    bandit, row i of `subsets` lists the items of arm i.
    """

    noise_sd: Floats
    prior_mean: Floats
    prior_sd: Floats
    prior_cov: Floats | None = None
    clip: tuple[float, float] | None = None
    subsets: Ints | None = None

    @cached_property
    def prior_root(self) -> Floats:
        """A square root of `prior_cov`."""
        assert self.prior_cov is not None
        root = square_root(self.prior_cov)
        root.flags.writeable = False
        return root


@dataclass(frozen=True, eq=False, kw_only=True)
class BernoulliProblem(_ArmsProblem):
    """Arms that pay 0 or 1, with a uniform prior on each chance of success."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GPProblem(_Problem):
    """A noiseless function on [0, 1]^dim with a Gaussian-process prior.

    `candidates` is None on the continuous cube. Otherwise action i plays its row i.
    """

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

    def mean_at(self, points: Floats) -> Floats:
        """The prior mean on an (n, dim) array."""
        if callable(self.mean):
            return evaluate("mean", self.mean, points)
        return np.full(len(points), self.mean)


ArmsProblem: TypeAlias = GaussianProblem | BernoulliProblem
Problem: TypeAlias = GaussianProblem | BernoulliProblem | GPProblem


def subsets_of(n_items: int, size: int) -> Ints:
    return np.array(list(itertools.combinations(range(n_items), size)), np.int64)
