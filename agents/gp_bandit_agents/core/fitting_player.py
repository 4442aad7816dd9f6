"""Playing a rule on a Gaussian process that is fitted anew after each value."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from gp_bandit_agents.core.player import Player
from gp_bandit_envs import GPProblem, Matern52, Stationary, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations
from gp_bandit_envs.gp.belief import GPBelief
from gp_bandit_envs.gp.fit import Fit, fit, standardised
from gp_bandit_envs.gp.kernel_choice import other_kernel


class FittingPlayer(Player):
    """Each episode has a fit of its own, and so a player of its own, on standardised values."""

    def __init__(self, agent: Any, problem: GPProblem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        # Nothing of the stated prior may count, not even in the choice of the points to score.
        self._blank = replace(problem, kernel=problem.kernel._replaced_by(Matern52()), mean=0.0)
        family = other_kernel(agent.kernel or "matern52", self._blank)
        if not isinstance(family, Stationary):
            raise ValueError(
                f"fit=true needs a kernel with length scales, not {checks.brief(agent.kernel)}."
            )
        self._family, self._seeds, self._inner = family, seeds, copy.copy(agent)
        vars(self._inner).update(fit=False, kernel=None)
        watched = self._blank._search_set(agent.candidates)
        self._inner.candidates = watched if problem.candidates is None else None
        self._plays: list[tuple[Actions, Floats, bool]] = []
        self._fits: list[Fit | None] = [None] * self.count
        self._players: list[Any] | None = None
        self._current()  # the rule may refuse the game

    def _data(self, e: int) -> tuple[Floats, Floats]:
        points = [self.problem.points(actions)[e] for actions, _, _ in self._plays]
        values = [values[e] for _, values, _ in self._plays]
        return np.reshape(points, (-1, self.problem.dim)), np.array(values)

    def _current(self) -> list[Any]:
        if self._players is None:
            self._players = [self._player_of(e) for e in range(self.count)]
        return self._players

    def _player_of(self, e: int) -> Any:
        points, values = self._data(e)
        values = standardised(values)[0]
        self._fits[e] = found = fit(self._family, points, values, self._fits[e])
        # A little fitted noise is no reason to repeat a point in a game that has none.
        problem = self._blank._changed(**found._asdict(), _repeats=self.problem._repeats_pay)
        player = self._inner._player(self._inner, problem, self._seeds[e : e + 1])
        for (actions, _, uses_round), value in zip(self._plays, values, strict=True):
            player.learn(actions[e : e + 1], np.array([value]), uses_round=uses_round)
        return player

    @property
    def belief(self) -> GPBelief:  # type: ignore[override]
        """The first episode's, in the units of its values."""
        seen = self._current()[0].belief
        _, centre, spread = standardised(self._data(0)[1])
        fitted = seen.problem
        problem = fitted._changed(
            kernel=fitted.kernel._with(variance=fitted.kernel.variance * spread**2),
            mean=centre + spread * fitted.mean,
            noise_sd=spread * fitted.noise_sd,
        )
        belief = GPBelief(problem, 1, seen.watched)
        for actions, values, _ in self._plays:
            belief.update(actions[:1], values[:1])
        return belief

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self._plays.append((actions.copy(), values.copy(), uses_round))
        self._players = None
        super().learn(actions, values, uses_round=uses_round)

    def scores(self) -> Floats:
        return np.hstack([player.scores() for player in self._current()])

    def choose(self, observations: Observations | None) -> Actions:
        return np.concatenate([player.choose(None) for player in self._current()])

    def floats_per_episode(self) -> int:
        return 20 * int(self._current()[0].floats_per_episode())  # a batch gains nothing here
