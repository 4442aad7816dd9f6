"""What is hidden from a player: how an episode is drawn, and what a play returns."""

from abc import ABC, abstractmethod

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.problem import Problem


class Episodes(ABC):
    """The truths of a batch of episodes that advance together. Arrays have one entry for each."""

    optimum: Floats  # the best mean, or the supremum

    @abstractmethod
    def play(self, actions: Actions) -> tuple[Floats, Floats]:
        """For checked actions, the values that the player sees and the true ones behind them."""

    def opportunity_cost(self) -> Floats:
        """The optimum minus the true value of what has the highest posterior mean."""
        raise NotImplementedError


class Truth(ABC):
    """It holds no episode. Batch sizes follow from `floats_per_episode` and `batch_size`."""

    problem: Problem
    floats_per_episode: int
    batch_size: int
    tracks_regret = True
    optimum_is_estimate = False
    scale = 1.0  # the size of a value, against which rounding is judged

    @abstractmethod
    def start(self, seed: int, first: int, count: int) -> Episodes:
        """Draw episodes first, first + 1, ... of a seed."""
