"""What a player is paid, and what its regret is."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from gp_bandit_envs.arrays import ALL, Actions, Array, Bools, Floats, Index, Ints
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import Truth
from gp_bandit_envs.numerics.jit import compiled_in_place

MEASURES = ("regret", "total_reward", "optimum", "opportunity_cost")
ALL_MEASURES = (*MEASURES, "expected_regret")  # the last is measured only on request


class Goal(ABC):
    """The class is the goal. An instance keeps the score of one batch of episodes.

    `t` and `is_over` are arrays if the episodes have horizons of their own, and single otherwise.
    """

    name: ClassVar[str]
    measures_expected_regret = False

    def __init__(self, truth: Truth, drawn: Drawn) -> None:
        self.truth, self.episodes, count = truth, truth.start(drawn), len(drawn.numbers)
        self.ends, self.total_reward = drawn.problem.ends, np.zeros(count)
        self.t: int | Ints = 0 * self.ends

    @property
    def is_over(self) -> bool | Bools:
        return self.t == self.ends

    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        """Play checked actions, and return the values and the rewards."""
        values, true_values = self.episodes.play(actions)
        self.t += 1
        rewards = self.reward(actions, values, true_values)
        self.episodes.end_round()
        return values, rewards

    @abstractmethod
    def reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats: ...

    @abstractmethod
    def regret(self, rows: Index = ALL) -> Floats:
        """The regret so far."""

    def curve(self) -> Floats:
        """The regret so far, or without the optimum what the episode would pay if it ended now."""
        return self.regret() if self.truth.tracks_regret else self.total_reward

    def info(self) -> dict[str, Array]:
        """What every step reports."""
        return {}

    def final_info(self) -> dict[str, Array]:
        """What a last step adds. It holds only for the episodes that are over."""
        if not self.truth.tracks_regret:
            return {}
        regret = self.episodes.shortfall(self.total_reward)
        is_estimate = np.full(len(regret), self.truth.optimum_is_estimate)
        return {"regret": regret, "optimum_is_estimate": is_estimate, "optimum_beaten": regret < 0}

    def opportunity_cost(self, rows: Index = ALL) -> Floats:
        return self.episodes.opportunity_cost(rows)

    def measures(self, rows: Index = ALL) -> Floats:
        """Each of MEASURES, of these episodes. Those that need the optimum are NaN without it."""
        paid = self.total_reward[rows]
        if not self.truth.tracks_regret:
            unknown = np.full(len(paid), math.nan)
            return np.array([unknown, paid, unknown, unknown])
        optimum = self.episodes.optimum[rows]
        return np.array([self.regret(rows), paid, optimum, self.opportunity_cost(rows)])


class Total(Goal):
    """Every value is paid. Regret is Σ (optimum − true value played)."""

    name = "total"

    def __init__(self, truth: Truth, drawn: Drawn) -> None:
        super().__init__(truth, drawn)
        self._regret = np.zeros(len(drawn.numbers))

    def reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats:
        optimum = self.episodes.optimum if self.truth.tracks_regret else true_values
        _add(values, true_values, optimum, self.total_reward, self._regret)
        return values

    def regret(self, rows: Index = ALL) -> Floats:
        return self._regret[rows].copy()

    def curve(self) -> Floats:
        return self._regret if self.truth.tracks_regret else self.total_reward

    def info(self) -> dict[str, Array]:
        return {"regret": self.regret()} if self.truth.tracks_regret else {}

    def final_info(self) -> dict[str, Array]:
        if not (self.truth.tracks_regret and self.truth.optimum_is_estimate):
            return {}
        return {"optimum_is_estimate": np.ones(len(self._regret), np.bool_)}


@compiled_in_place
def _add(values: Floats, true: Floats, optimum: Floats, total: Floats, regret: Floats) -> None:
    for e in range(len(values)):
        total[e] += values[e]
        regret[e] += optimum[e] - true[e]


class Best(Goal):
    """The first true value and each rise are paid. Regret is the optimum minus the best of them."""

    name = "best"

    def __init__(self, truth: Truth, drawn: Drawn) -> None:
        super().__init__(truth, drawn)
        self._best = np.full(len(drawn.numbers), -math.inf)

    def reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats:
        rewards = np.empty(len(values))
        _rise(true_values, self._best, self.total_reward, rewards)
        return rewards

    def regret(self, rows: Index = ALL) -> Floats:
        return self.episodes.shortfall(self._best[rows], rows)

    def curve(self) -> Floats:
        return self.episodes.optimum - self._best if self.truth.tracks_regret else self._best.copy()

    def opportunity_cost(self, rows: Index = ALL) -> Floats:
        return self.regret(rows) if self.truth.is_noiseless else super().opportunity_cost(rows)


@compiled_in_place
def _rise(true: Floats, best: Floats, paid: Floats, rewards: Floats) -> None:
    for e in range(len(true)):
        best[e] = true[e] if true[e] > best[e] else best[e]
        rewards[e], paid[e] = best[e] - paid[e], best[e]


class BestPaidLast(Best):
    def reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats:
        super().reward(actions, values, true_values)
        self.total_reward[:] = np.where(self.is_over, self.total_reward, 0.0)
        return self.total_reward.copy()


class FinalChoice(Goal):
    """The last step pays the true value of what looks best. Regret is the opportunity cost."""

    name = "choice"

    def reward(self, actions: Actions, values: Floats, true_values: Floats) -> Floats:
        self.total_reward[:] = 0
        if len(rows := np.flatnonzero(np.broadcast_to(self.is_over, len(values)))):
            self.total_reward[rows] = self.episodes.chosen(rows)
        return self.total_reward.copy()

    def regret(self, rows: Index = ALL) -> Floats:
        return self.opportunity_cost(rows)

    def curve(self) -> Floats:
        return self.regret() if self.truth.tracks_regret else self.episodes.chosen()


GOALS: dict[str, type[Goal]] = {goal.name: goal for goal in (Best, Total, FinalChoice)}
