"""What is hidden from a player: how an episode is drawn, and what a play returns."""

from abc import ABC, abstractmethod
from typing import Any

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.core.tasks import Drawn, Tasks
from gp_bandit_envs.numerics.streams import Role

ALL = slice(None)


class Episodes(Rows, ABC):
    """The truths of a batch of episodes that advance together. Arrays have one entry for each."""

    optimum: Floats  # the best mean, or the supremum

    @abstractmethod
    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        """For checked actions, the values that the player sees and the true ones behind them."""

    @abstractmethod
    def best_actions(self) -> Actions: ...

    @abstractmethod
    def chosen(self, rows: Any = ALL) -> Floats:
        """The true value of what has the highest posterior mean."""

    def shortfall(self, true_values: Floats) -> Floats:
        return self.optimum - true_values

    def opportunity_cost(self) -> Floats:
        return self.shortfall(self.chosen())


class Truth(ABC):
    """It holds no episode. Batch sizes follow from `floats_per_episode` and `batch_size`."""

    problem: Problem
    floats_per_episode: int
    batch_size: int
    tasks = Tasks()
    tracks_regret = True
    optimum_is_estimate = False
    is_noiseless = False

    @abstractmethod
    def start(self, drawn: Drawn) -> Episodes: ...

    def departure_from_prior(self) -> str | None:
        """What, if anything, keeps the episodes from following the stated prior and noise."""
        return "a hidden truth" if self.tasks.hidden else None

    def initial_actions(self, drawn: Drawn) -> list[Actions]:
        """The plays of the rounds that the environment plays itself."""
        count, n_actions = getattr(self.problem, "n_initial", 0), self.problem.n_actions
        if not count:
            return []
        draws = drawn.draws(Role.INITIAL)
        if n_actions is None:
            return [draws.uniform(*self.problem.action_shape) for _ in range(count)]
        return list(draws.uniform(n_actions).argsort(axis=1)[:, :count].T.copy())
