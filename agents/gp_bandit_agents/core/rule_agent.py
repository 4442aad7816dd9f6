"""Agents that are a belief plus a rule: each round they play the action with the highest score."""

from __future__ import annotations

import dataclasses
import math
from abc import abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.agent import ARMS, BatchAgent
from gp_bandit_agents.core.argmax import random_argmax
from gp_bandit_agents.search_set import nearest_to_centre, search_set
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.beliefs import Belief, GPBelief, IndependentGaussian, arms_belief
from gp_bandit_envs.core.plausibility import warn_if_far_from_gp
from gp_bandit_envs.core.problem import BernoulliProblem, GaussianProblem, GPProblem, Problem
from gp_bandit_envs.gp.points import MAX_JOINT_CANDIDATES

BeliefT = TypeVar("BeliefT", bound=Belief)


@dataclasses.dataclass(eq=False, kw_only=True)
class IndexAgent(BatchAgent, Generic[BeliefT]):
    # The natural size of a score, where that is not the size of a value, as for logarithms.
    _score_unit: ClassVar[float | None] = None
    # Where the prior ranks all points alike, a one-step rule has no reason to start at an edge.
    _opens_at_centre: ClassVar[bool] = True

    @abstractmethod
    def _prior(self) -> Any:
        """The belief before any data."""

    @abstractmethod
    def _index(self, belief: BeliefT) -> Floats:
        """The rule: a score for each action and episode."""

    def scores(self) -> Floats:
        """The number per arm or candidate that the next `act` maximises."""
        self._require_reset()
        return np.array(self._scores()[:, 0])

    def _prepare(self) -> None:
        self._belief: BeliefT = self._prior()

    def _learn(self, actions: Actions, values: Floats) -> None:
        self._belief.update(actions, values)

    def _scores(self) -> Floats:
        # Formulas meet inf and 0/0 at unpulled and fully known arms, which `settle` overrules.
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = self._belief.settle(self._index(self._belief), self._score_unit)
        if (opening := self._opening()) is not None:
            scores[opening] = scores.max(axis=0)
        return scores

    def _opening(self) -> int | None:
        belief = self._belief
        if not isinstance(belief, GPBelief) or belief.seen or not self._opens_at_centre:
            return None
        alike = max(np.ptp(belief.mean[:, 0]), np.ptp(belief.prior_sd)) <= 1e-9 * belief.scale
        return nearest_to_centre(belief.watched) if alike else None

    def _choose(self, observations: Observations | None) -> Actions:
        if (opening := self._opening()) is None:
            chosen = random_argmax(self._scores(), self._tie_keys, self._t)
        else:
            chosen = np.full(self._count, opening)
        if self._problem.n_actions is None:
            assert isinstance(self._belief, GPBelief)
            return self._belief.watched[chosen]
        return chosen


@dataclasses.dataclass(eq=False, kw_only=True)
class SampleMeanAgent(IndexAgent[IndependentGaussian]):
    """Rules on the sample mean m, which pull each arm once first.

    That is a flat prior: `belief.mean` is m, and `belief.sd` is σε/√n. Rewards of 0 or 1 count as
    σε = ½, their sub-Gaussian constant.
    """

    _problems = ARMS

    def _noise_sd(self) -> Floats:
        problem = self._problem
        if isinstance(problem, GaussianProblem):
            return problem.noise_sd
        assert isinstance(problem, BernoulliProblem)
        return np.full(problem.n_arms, 0.5)

    def _prior(self) -> IndependentGaussian:
        self._pulls = 0
        return IndependentGaussian.flat(self._noise_sd(), self._count)

    def _learn(self, actions: Actions, values: Floats) -> None:
        self._belief.update(actions, values)
        self._pulls += 1

    @property
    def _log_t(self) -> float:
        return math.log(max(self._pulls, 1))


@dataclasses.dataclass(eq=False, kw_only=True)
class ConfidenceAgent(SampleMeanAgent):
    """A sample-mean rule that scales with the noise, which `noise_sd` overrides."""

    noise_sd: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.noise_sd is not None:
            checks.floats("noise_sd", self.noise_sd, 0)

    def _noise_sd(self) -> Floats:
        given = super()._noise_sd()
        if self.noise_sd is None:
            return given
        return checks.one_or_each("noise_sd", self.noise_sd, len(given), "arm", 0)


@dataclasses.dataclass(eq=False, kw_only=True)
class ArmsPosteriorAgent(IndexAgent[BeliefT]):
    """Rules on the posterior that the problem calls for. Parameters override a Gaussian one."""

    noise_sd: ArrayLike | None = None
    prior_mean: ArrayLike | None = None
    prior_sd: ArrayLike | None = None
    correlated: bool = True
    _problems: ClassVar[tuple[type, ...]] = ARMS

    def __post_init__(self) -> None:
        checks.flag("correlated", self.correlated)
        for name, value in self._overrides().items():
            checks.floats(name, value, *_OVERRIDE_RANGES[name])

    def _overrides(self) -> dict[str, Any]:
        return {
            name: value for name in _OVERRIDE_RANGES if (value := getattr(self, name)) is not None
        }

    def _assumed(self) -> Problem:
        problem, overrides = self._problem, self._overrides()
        if not isinstance(problem, GaussianProblem):
            if overrides or (not self.correlated and isinstance(problem, GPProblem)):
                name = next(iter(overrides), "correlated")
                raise ValueError(f"{self.name}'s {name} applies to Gaussian arms only.")
            return problem
        if not overrides and self.correlated:
            return problem
        changes: dict[str, Any] = {
            name: checks.one_or_each(name, value, problem.n_arms, "arm", *_OVERRIDE_RANGES[name])
            for name, value in overrides.items()
        }
        sd, cov = changes.get("prior_sd", problem.prior_sd), problem.prior_cov
        if cov is None or not self.correlated or np.isinf(sd).any():
            cov = None
        elif "prior_sd" in changes:
            ratio = np.divide(
                sd, problem.prior_sd, out=np.zeros_like(sd), where=problem.prior_sd > 0
            )
            cov = cov * np.outer(ratio, ratio)
            np.fill_diagonal(cov, sd**2)
        return dataclasses.replace(problem, **changes, prior_cov=cov)

    def _prior(self) -> Any:
        assumed = self._assumed()
        assert not isinstance(assumed, GPProblem)
        return arms_belief(assumed, self._count)

    def _floats_per_episode(self, problem: Problem) -> int:
        joint = isinstance(problem, GaussianProblem) and problem.prior_cov is not None
        size = problem.n_actions or 1
        return size * (8 + 2 * size * (joint and self.correlated))


_OVERRIDE_RANGES = {
    "noise_sd": (0.0, checks.LARGEST),
    "prior_mean": (-checks.LARGEST, checks.LARGEST),
    "prior_sd": (0.0, math.inf),
}


@dataclasses.dataclass(eq=False, kw_only=True)
class GPAgent(IndexAgent[BeliefT]):
    """Rules on the GP posterior. On the cube, `candidates` sets the points that they score."""

    candidates: ArrayLike | None = None
    _needs_joint_prior: ClassVar[bool] = False

    @property
    def points(self) -> Floats:
        """On the GP, the point that each entry of `scores()` belongs to."""
        self._require_reset()
        if not isinstance(self._belief, GPBelief):
            raise AttributeError("points is for the GP game: on arms, score i belongs to arm i.")
        return self._belief.watched.copy()

    def _prior(self) -> Any:
        assert isinstance(self._problem, GPProblem)
        watched = search_set(self._problem, self.candidates)
        if self._needs_joint_prior and len(watched) > MAX_JOINT_CANDIDATES:
            raise ValueError(
                f"{self.name} needs the covariance of all candidates, so it takes at most "
                f"{MAX_JOINT_CANDIDATES:,} of them, not {len(watched):,}."
            )
        return GPBelief(self._problem, self._count, watched)

    def _checked(self, action: Any, value: Any) -> tuple[Actions, Floats]:
        actions, values = super()._checked(action, value)
        if isinstance(self._problem, GPProblem):
            warn_if_far_from_gp(self._problem, self._problem.points(actions), values)
        return actions, values

    def _floats_per_episode(self, problem: Problem) -> int:
        assert isinstance(problem, GPProblem)
        size = len(search_set(problem, self.candidates))
        return (problem.horizon + 10) * (problem.horizon + size)


@dataclasses.dataclass(eq=False, kw_only=True)
class PosteriorAgent(GPAgent[BeliefT], ArmsPosteriorAgent[BeliefT]):
    """Rules that play arms and the GP alike."""

    def _prior(self) -> Any:
        if isinstance(self._assumed(), GPProblem):
            return GPAgent._prior(self)
        if self.candidates is not None:
            raise ValueError(f"{self.name}'s candidates applies to the GP game only.")
        return ArmsPosteriorAgent._prior(self)

    def _floats_per_episode(self, problem: Problem) -> int:
        if isinstance(problem, GPProblem):
            return GPAgent._floats_per_episode(self, problem)
        return ArmsPosteriorAgent._floats_per_episode(self, problem)
