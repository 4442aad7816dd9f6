"""A belief whose Gaussian process is fitted anew after each value."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Index, Ints
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.fit import Fit, fit, standardised
from gp_bandit_envs.gp.kernel import Stationary
from gp_bandit_envs.gp.process import Process


class FittedBelief(Belief):
    """Each episode has a fit of its own, and so a belief of its own, on standardised values.

    `family` gives the correlation, and the problem only the actions and the goal.
    """

    def __init__(self, problem: Process, count: int, watched: Floats, family: Stationary) -> None:
        # A little fitted noise is no reason to repeat a point in a game that has none.
        self._problem = replace(problem, repeats=problem.repeats_pay)
        self.watched, self._family = watched, family
        self._plays: list[tuple[Floats, Floats]] = []
        self._fits: list[Fit | None] = [None] * count
        self._fitted: list[GPBelief] = []

    def _each(self) -> list[GPBelief]:
        """Fitted only when a rule asks, so that a `history` costs one fit."""
        for e in range(len(self._fitted), len(self._fits)):
            points, values = self._points(e), self._standard(e)[0]
            self._fits[e] = found = fit(self._family, points, values, self._fits[e])[0]
            self._fitted.append(self._after(found, e, values))
        return self._fitted

    def _points(self, e: int) -> Floats:
        return np.reshape([points[e] for points, _ in self._plays], (-1, self._problem.dim))

    def _standard(self, e: int) -> tuple[Floats, float, float]:
        return standardised(np.array([values[e] for _, values in self._plays]))

    def _after(self, found: Fit, e: int, values: Floats) -> GPBelief:
        belief = GPBelief(replace(self._problem, **found._asdict()), 1, self.watched)
        if self._plays:
            belief.condition(
                self._points(e)[None], values[None], np.ones((1, len(values)), np.int64)
            )
        return belief

    @property
    def mean(self) -> Floats:  # type: ignore[override]
        return np.hstack([belief.mean for belief in self._each()])

    @property
    def sd(self) -> Floats:  # type: ignore[override]
        return np.hstack([belief.sd for belief in self._each()])

    def update(self, actions: Actions, values: Floats) -> None:
        self._plays.append((self._problem.coordinates(actions).copy(), values.copy()))
        self._fitted = []

    def split_for_rules(self) -> list[tuple[Index, Belief]]:
        return [(slice(e, e + 1), belief) for e, belief in enumerate(self._each())]

    def require(self, needs: Collection[str]) -> None:
        self._each()[0].require(needs)

    def actions_at(self, rows: Ints) -> Actions:
        return self._each()[0].actions_at(rows)

    def in_own_units(self) -> GPBelief:
        """In the units of its values."""
        fitted, (_, centre, spread) = self._each()[0].problem, self._standard(0)
        kernel = self._family.changed(
            tuple(fitted.kernel.scales(fitted.dim).tolist()), fitted.kernel.variance * spread**2
        )
        level = centre + spread * fitted.mean_at(self.watched[:1]).item()
        values = np.array([values[0] for _, values in self._plays])
        return self._after(Fit(kernel, level, spread * fitted.noise_sd), 0, values)

    def floats_per_episode(self) -> int:
        return 20 * self._each()[0].floats_per_episode()  # a batch gains nothing here
