"""What the rules read of a belief about a function, however it is computed."""

import math
from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from gp_bandit_envs.arrays import Actions, Bools, Floats, Ints
from gp_bandit_envs.core.belief import CannotPlay, NormalBelief, restore_ties
from gp_bandit_envs.gp.gradients import Gradients, SummedGradients
from gp_bandit_envs.gp.joint import JointPrior
from gp_bandit_envs.gp.points import MAX_JOINT_CANDIDATES
from gp_bandit_envs.gp.process import Process

_LOWEST = -1e300
MARGINAL = {"incumbent", "quantile"}
JOINT = {"draw", "knowledge_gradient", "joint_prior"}


# A mixture's weights, means and sds, each with the models on its first axis
Models: TypeAlias = tuple[Floats, Floats, Floats]


class Marginals(NamedTuple):
    mean: Floats
    sd: Floats
    models: Models | None = None


class FunctionBelief(NormalBelief):
    """It is tracked on a set of `watched` points, one for each row of `mean`.

    Attributes:
        best: The highest posterior mean of a played point: without noise, the best value.
        played: Which watched points each episode has played.
    """

    prior_sd: Floats
    models: Models | None = None

    def __init__(self, problem: Process, count: int, watched: Floats) -> None:
        self.problem, self.watched = problem, np.array(watched, order="C")
        self.scale, self.noise_sd = math.sqrt(problem.kernel.variance), problem.noises()
        self.repeats_pay, self.seen = problem.repeats_pay, 0
        self.best, self.best_point = np.full(count, -math.inf), np.zeros((count, problem.dim))
        self.played: Bools = np.zeros((len(watched), count), np.bool_)

    @property
    @abstractmethod
    def values(self) -> Floats:
        """The values seen, as (episodes, plays)."""

    @property
    @abstractmethod
    def points(self) -> Floats:
        """The points played, as (episodes, plays, dim)."""

    @abstractmethod
    def at(self, rows: Ints, points: Floats) -> Marginals:
        """What is believed in episode rows[i] at points[i], which need not be watched."""

    @abstractmethod
    def joint(self, episode: int, points: Floats) -> tuple[Floats, Floats]:
        """One episode's mean and covariance at some points."""

    @abstractmethod
    def joint_prior(self) -> JointPrior: ...

    @abstractmethod
    def gradients(self) -> Gradients | SummedGradients: ...

    @cached_property
    def can_climb(self) -> bool:
        """Whether a better point may lie between the watched ones."""
        problem = self.problem
        return problem.candidates is None and problem.kernel.peaks(problem.dim) is None

    @cached_property
    def search_unit(self) -> Floats:
        """For each axis, the distance in which a search measures its steps, as `scales` has it."""
        return np.minimum(self.problem.scales(), 0.5)

    @property
    def incumbent(self) -> Floats:
        """`best`, or before any play the highest prior mean."""
        return self.best if self.seen else self.mean.max(axis=0)

    def require(self, needs: Collection[str]) -> None:
        super().require(needs)
        if JOINT & {*needs} and len(self.watched) > MAX_JOINT_CANDIDATES:
            raise CannotPlay(
                "it needs the covariance of all candidates, so it takes at most "
                f"{MAX_JOINT_CANDIDATES:,} of them, not {len(self.watched):,}"
            )

    def log_knowledge_gradient(self) -> Floats:
        log_nu = np.empty_like(self.mean)
        self.gradients().write_exact(np.ones(log_nu.shape, np.bool_), log_nu)
        return log_nu

    def uncertain_sd(self) -> Floats:
        if self.problem.noise_sd:
            return self.sd
        return np.where(self.played | (self.sd < 1e-4 * self.prior_sd[:, None]), 0.0, self.sd)

    def actions_at(self, rows: Ints) -> Actions:
        return self.watched[rows] if self.problem.candidates is None else rows

    def opening_row(self) -> int | None:
        if self.seen or max(np.ptp(self.mean[:, 0]), np.ptp(self.prior_sd)) > 1e-9 * self.scale:
            return None
        return int(np.argmin(((self.watched - 0.5) ** 2).sum(axis=1)))

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        """Unless repeats pay, no point is played twice while an unplayed one is left."""
        scores = np.maximum(scores, _LOWEST)
        problem, noises = self.problem, self.problem.noise_sds
        if noises is not None and problem.repeats is None and problem.goal != "total":
            scores[self.played & ~self.played.all(axis=0) & (noises == 0)] = -math.inf
        elif not self.repeats_pay:
            scores[self.played & ~self.played.all(axis=0)] = -math.inf
        return restore_ties(scores, self.scale if unit is None else unit)
