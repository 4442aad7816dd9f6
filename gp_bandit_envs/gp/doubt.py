"""A belief that weighs several Gaussian processes, and learns a function's level and spread."""

import copy
import math
from collections.abc import Collection
from typing import Self

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.belief import CannotPlay
from gp_bandit_envs.core.mixture import Evidence, Mixture, moments, weighted
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.function_belief import JOINT, FunctionBelief, Marginals
from gp_bandit_envs.gp.gradients import SummedGradients
from gp_bandit_envs.gp.joint import JointPrior, joint_priors
from gp_bandit_envs.gp.process import Process
from gp_bandit_envs.gp.rivals import rivals

_MOST_STEPS = 1e6
_MOST_COVARIANCES = 10**8


class DoubtingGP(Mixture[GPBelief], FunctionBelief):
    """Where the scale is unknown, rules see standardised values.

    The parts then take (value − the first value) / `_step`, rounded to single precision. So they
    get the very same numbers in any units, and rounding cannot break a tie differently.
    """

    def __init__(self, problem: Process, count: int, watched: Floats, doubt: float) -> None:
        super().__init__(problem, count, watched)
        self._rivals = rivals(problem, doubt)
        kernels = (problem.kernel, *(process.kernel for process, _ in self._rivals))
        self._priors = joint_priors(kernels, self.watched)
        self.prior_sd = np.sqrt(problem.kernel.formula(self.watched, self.watched))
        self._values, self._actions = np.empty((count, 0)), list[Actions]()
        self._step = np.full(count, problem.noise_sd)  # or else a difference between values
        self._begin()
        self._mix_for_rules()

    def _begin(self) -> None:
        count, (processes, models) = len(self.best), zip(*self._rivals, strict=True)
        self.parts = [GPBelief(process, count, self.watched) for process in processes]
        for part, prior in zip(self.parts, self._priors[1:], strict=True):
            part.known_prior = prior
        weights = np.array([model.weight for model in models])
        self.evidence = Evidence(weights, [model.firmness for model in models], count)
        self.played, self.seen = self.parts[0].played, 0

    @property
    def values(self) -> Floats:
        return self._values

    @property
    def points(self) -> Floats:
        return self.parts[0].points

    def update(self, actions: Actions, values: Floats) -> None:
        self._values = np.column_stack([self._values, values])
        self._actions.append(actions.copy())
        if not (self.problem.knows_scale or self.problem.noise_sd):
            change = np.abs(values - self._values[:, 0])
            is_outgrown = change / _MOST_STEPS > self._step
            if self._step[is_outgrown].any():  # as when a narrow peak's tail was seen first
                self._begin()
            self._step[is_outgrown] = change[is_outgrown]
        while self.seen < len(self._actions):
            self._add(self._actions[self.seen], self._values[:, self.seen])
        self._mix_for_rules()

    def _add(self, actions: Actions, values: Floats) -> None:
        # An exact value that comes again says nothing of which model is right.
        is_same = (self.points == self.problem.coordinates(actions)[:, None]).all(axis=2)
        tells = ~(is_same & (self._values[:, : self.seen] == values[:, None])).any(axis=1)
        if not self.problem.knows_scale:
            steps = (values - self._values[:, 0]) / np.where(self._step > 0, self._step, 1.0)
            fraction, power = np.frexp(steps)
            values = np.ldexp(fraction.astype(np.float32).astype(np.float64), power)
            tells &= self.seen > 0
        for part in self.parts:
            part.update(actions, values)
        errors, variances = np.swapaxes([part.last_prediction() for part in self.parts], 0, 1)
        self.evidence.update(errors, variances, tells)
        self.seen += 1

    def _mix_for_rules(self) -> None:
        if self.problem.knows_scale:
            return self.mix()
        shares = self.evidence.weights * self.evidence.factors
        variance = weighted(shares, (part.scale**2 for part in self.parts))
        return self.mix(0.0, self.scale / np.sqrt(variance))

    def in_own_units(self) -> Self:
        if self.problem.knows_scale or not self.seen:
            return self
        shown = copy.copy(self)
        shown.mix(self._values[:, 0], np.where(self._step > 0, self._step, self._unit))
        return shown

    def mix(self, offset: float | Floats = 0.0, unit: float | Floats = 1.0) -> None:
        super().mix(offset, unit)
        self._offset, self._unit = np.full(len(self.best), offset), np.full(len(self.best), unit)
        if len(self.parts) > 1:
            self.models = self.evidence.weights, self.means, self.sds
        if self.seen:
            noises = (x.noise_sd**2 * x.weights[:, : self.seen].T for x in self.parts)
            at_played = self.parts[0].values - weighted(self.evidence.weights, noises).T
            self.best = offset + unit * at_played.max(axis=1)
            self.best_point = self.points[np.arange(len(self.best)), at_played.argmax(axis=1)]

    def at(self, rows: Ints, points: Floats) -> Marginals:
        means, sds = np.swapaxes([part.predict(rows, points) for part in self.parts], 0, 1)
        means = self._offset[rows] + means * self._unit[rows]
        models = self.evidence.weights[:, rows], means, sds * self.stretches[:, rows]
        return Marginals(*moments(*models), models if len(means) > 1 else None)

    def joint(self, episode: int, points: Floats) -> tuple[Floats, Floats]:
        weights, stretches = self.evidence.weights[:, episode], self.stretches[:, episode]
        own, covs = zip(*(part.joint(episode, points) for part in self.parts), strict=True)
        mean = weights @ (means := self._offset[episode] + np.array(own) * self._unit[episode])
        between = (means - mean).T * weights @ (means - mean)
        return mean, np.tensordot(weights * stretches**2, covs, 1) + between

    def require(self, needs: Collection[str]) -> None:
        super().require(needs)
        most = math.isqrt(_MOST_COVARIANCES // len(self.parts))
        if {"draw", "knowledge_gradient"} & {*needs} and len(self.watched) > most:
            raise CannotPlay(
                f"with doubt it needs {len(self.parts)} covariances of all candidates, so it takes "
                f"at most {most:,} of them, not {len(self.watched):,}"
            )

    def joint_prior(self) -> JointPrior:
        """The stated one, which says which points are neighbours."""
        self.require(JOINT)
        return self._priors[0]

    def gradients(self) -> SummedGradients:
        """The average of the models' own, each about the mixture's means."""
        each = zip(self.parts, self.stretches, strict=True)
        terms = [part.gradients_about(self.mean / c, self.best / c) for part, c in each]
        return SummedGradients(terms, self.evidence.weights * self.stretches)
