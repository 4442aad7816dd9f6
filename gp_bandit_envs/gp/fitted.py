"""A belief whose Gaussian process is fitted anew after each value."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.gp import fit
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.evidence import squared_steps
from gp_bandit_envs.gp.function_belief import MARGINAL
from gp_bandit_envs.gp.kernel import Stationary
from gp_bandit_envs.gp.process import Process

_AT_ONCE = 200_000  # covariances with the watched points, which then stay in the cache


class FittedBelief(Belief):
    """Each episode has a fit of its own, on standardised values.

    `family` gives the correlation, and the problem only the actions and the goal.
    """

    def __init__(self, problem: Process, count: int, watched: Floats, family: Stationary) -> None:
        # A little fitted noise is no reason to repeat a point in a game that has none.
        self._problem = replace(problem, repeats=problem.repeats_pay)
        self.watched, self._family = watched, family
        self._priors = fit.log_priors(family, problem.dim, fit.LITTLE_NOISE)
        self._points, self._values = np.empty((count, 0, problem.dim)), np.empty((count, 0))
        self._logs, self._levels = np.tile(self._priors[0], (count, 1)), np.zeros(count)
        self._standard = self._values

    def update(self, actions: Actions, values: Floats) -> None:
        self._points = np.hstack([self._points, self._problem.coordinates(actions)[:, None]])
        self._values = np.column_stack([self._values, values])

    def _refit(self) -> None:
        """Only when a rule asks, so that a `history` costs one fit."""
        if self._standard.shape == self._values.shape:
            return
        self._standard = np.array([fit.standardised(own)[0] for own in self._values])
        for e, squares in enumerate(squared_steps(self._family, self._points)):
            self._logs[e], self._levels[e], _ = fit.mode(
                self._family, self._priors, squares, self._standard[e], self._logs[e]
            )

    def _given(self, problem: Process, episodes: slice, values: Floats) -> GPBelief:
        belief = GPBelief(problem, len(values), self.watched)
        if values.size:
            belief.condition(self._points[episodes], values, np.ones(values.shape, np.int64))
        return belief

    def _alone(self, e: int, centre: float = 0.0, spread: float = 1.0) -> GPBelief:
        """One episode's, for values that are centre + spread × the standardised ones."""
        self._refit()
        logs = self._logs[e] + np.log(spread) * np.array([0] * self._problem.dim + [2, 1])
        found = fit.fit_at(self._family, logs, centre + spread * float(self._levels[e]))
        own = slice(e, e + 1)
        values = centre + spread * self._standard[own]
        return self._given(replace(self._problem, **found._asdict()), own, values)

    def _together(self, episodes: slice) -> GPBelief:
        """With each episode's values less its fitted mean, in its fitted sds. It is MARGINAL."""
        self._refit()
        found = np.exp(self._logs[episodes])
        sds = np.sqrt(found[:, -2])
        problem = replace(
            self._problem,
            kernel=self._family.changed(variance=1.0),
            kernel_arguments={"lengthscale": found[:, :-2]},
            noise_sds=found[:, -1] / sds,
        )
        values = (self._standard[episodes] - self._levels[episodes, None]) / sds[:, None]
        return self._given(problem, episodes, values)

    @property
    def mean(self) -> Floats:  # type: ignore[override]
        return np.asarray(self._together(ALL).mean * np.exp(self._logs[:, -2] / 2) + self._levels)

    @property
    def sd(self) -> Floats:  # type: ignore[override]
        return np.asarray(self._together(ALL).sd * np.exp(self._logs[:, -2] / 2))

    def split_for_rules(self, reads: Collection[str]) -> list[tuple[Index, Belief]]:
        count, seen = self._values.shape
        if not {*reads} <= MARGINAL:
            return [(slice(e, e + 1), self._alone(e)) for e in range(count)]
        size = max(1, _AT_ONCE // (len(self.watched) * (seen + 1)))
        parts = [slice(start, start + size) for start in range(0, count, size)]
        return [(part, self._together(part)) for part in parts]

    def require(self, needs: Collection[str]) -> None:
        self._alone(0).require(needs)

    def require_shape(self, actions: int, episodes: int) -> None:
        """It is right by construction, and to look would cost a posterior."""

    def actions_at(self, rows: Ints) -> Actions:
        return self._alone(0).actions_at(rows)

    def in_own_units(self) -> GPBelief:
        """In the units of its values."""
        return self._alone(0, *fit.standardised(self._values[0])[1:])

    def floats_per_episode(self) -> int:
        return 4 * self._alone(0).floats_per_episode()
