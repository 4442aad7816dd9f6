"""What is hidden from a player: how an episode is drawn, and what a play returns."""

from abc import ABC, abstractmethod

from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints, Observations
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.tasks import Drawn, Tasks
from gp_bandit_envs.rendering.scene import Scene


class Episodes(ABC):
    """The truths of a batch of episodes that advance together. Arrays have one entry for each."""

    optimum: Floats  # this round's best mean, or the supremum
    context: Observations | None = None  # this round's, which the player is shown
    means: Floats | None = None  # this round's, of arms
    pulls: Ints | None = None  # of each arm
    changes = False

    @abstractmethod
    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        """For checked actions, the values that the player sees and the true ones behind them."""

    def end_round(self) -> None:  # noqa: B027
        """Follows the scoring of each round. A truth that changes does so here."""

    def stop_judging(self) -> None:  # noqa: B027
        """Nobody will ask what is `chosen`, so whatever serves only that can be dropped."""

    @abstractmethod
    def best_actions(self) -> Actions: ...

    @abstractmethod
    def chosen(self, rows: Index = ALL) -> Floats:
        """The true value of what has the highest posterior mean."""

    def shortfall(self, true_values: Floats, rows: Index = ALL) -> Floats:
        return self.optimum[rows] - true_values

    def opportunity_cost(self, rows: Index = ALL) -> Floats:
        return self.shortfall(self.chosen(rows), rows)

    @abstractmethod
    def revealed(self, scene: Scene, regret: float | None) -> Scene:
        """A picture of the first episode, with its truth added."""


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

    def goal_with_expected_regret(self) -> type:
        """The goal that pays each value, and has `expected_regret` as a further measure."""
        raise ValueError("expected_regret is measured on independent arms, and not on the GP.")
