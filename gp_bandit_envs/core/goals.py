"""What a player is paid, and what its regret is."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.truth import Truth
from gp_bandit_envs.numerics.jit import compiled

MEASURES = ("regret", "total_reward", "optimum", "opportunity_cost")


class Goal(ABC):
    """The class is the goal. An instance keeps the score of one batch of episodes."""

    name: ClassVar[str]

    def __init__(self, truth: Truth, seed: int, first: int, count: int) -> None:
        self.truth, self.episodes = truth, truth.start(seed, first, count)
        self.t, self.total_reward = 0, np.zeros(count)

    @property
    def is_over(self) -> bool:
        return self.t == self.truth.problem.horizon

    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        """Play checked actions, and return the values and the rewards."""
        values, true_values = self.episodes.play(actions)
        self.t += 1
        return values, self._reward(values, true_values)

    @abstractmethod
    def _reward(self, values: Floats, true_values: Floats) -> Floats: ...

    @abstractmethod
    def regret(self) -> Floats:
        """The regret so far."""

    def curve(self) -> Floats:
        return self.regret()

    def info(self) -> dict[str, Any]:
        return {"regret": self.regret()}

    def opportunity_cost(self) -> Floats:
        return self.episodes.opportunity_cost()

    def measures(self) -> Floats:
        """One row for each of MEASURES. Those that need the optimum are NaN without it."""
        rows = np.full((len(MEASURES), len(self.total_reward)), math.nan)
        rows[1] = self.total_reward
        if self.truth.tracks_regret:
            rows[[0, 2, 3]] = self.regret(), self.episodes.optimum, self.opportunity_cost()
        return rows


class Total(Goal):
    """Every value is paid. Regret is Σ (optimum − true value played)."""

    name = "total"

    def __init__(self, truth: Truth, seed: int, first: int, count: int) -> None:
        super().__init__(truth, seed, first, count)
        self._regret = np.zeros(count)

    def _reward(self, values: Floats, true_values: Floats) -> Floats:
        _add(values, true_values, self.episodes.optimum, self.total_reward, self._regret)
        return values

    def regret(self) -> Floats:
        return self._regret.copy()


@compiled
def _add(values: Floats, true: Floats, optimum: Floats, total: Floats, regret: Floats) -> None:
    for e in range(len(values)):
        total[e] += values[e]
        regret[e] += optimum[e] - true[e]


class Best(Goal):
    """The first value and each rise are paid. Regret is the optimum minus the best true value."""

    name = "best"
    _pays_early = True
    _best: Any = -math.inf

    def _reward(self, values: Floats, true_values: Floats) -> Floats:
        paid, self._best = self.total_reward, np.maximum(self._best, true_values)
        if self._pays_early or self.is_over:
            self.total_reward = self._best
        return self.total_reward - paid

    def regret(self) -> Floats:
        regret = self.episodes.optimum - self._best
        # Playing the maximiser itself may beat it by rounding. Any real excess stays visible.
        rounding = 1e-11 * self.truth.scale + 1e-15 * np.abs(self._best)
        return np.where((regret < 0) & (regret > -rounding), 0.0, regret)

    def curve(self) -> Floats:
        """Without the optimum, the best value itself."""
        best: Floats = self._best
        return self.episodes.optimum - best if self.truth.tracks_regret else best

    def info(self) -> dict[str, Any]:
        if not (self.is_over and self.truth.tracks_regret):
            return {}
        regret = self.regret()
        is_estimate = np.full(len(regret), self.truth.optimum_is_estimate)
        return {"regret": regret, "optimum_is_estimate": is_estimate, "optimum_beaten": regret < 0}

    def opportunity_cost(self) -> Floats:
        return self.regret()


class BestPaidLast(Best):
    _pays_early = False
