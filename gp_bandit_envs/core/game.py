"""The dynamics behind every environment, for a batch of episodes that advance together.

The single environment is a batch of one. Vector environments and `compare` use the same classes.
"""

from abc import ABC, abstractmethod
from typing import Any

from gp_bandit_envs.arrays import Actions, Floats
from gp_bandit_envs.core.problem import Problem


class Episodes(ABC):
    """Episodes in progress. Every array has one entry per episode."""

    t: int
    total_reward: Floats

    @abstractmethod
    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        """Play checked actions, and return the raw values and the rewards."""

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """What `info` holds after this step, besides the value."""

    @property
    @abstractmethod
    def optimum(self) -> Floats:
        """The best mean, or the supremum."""

    @abstractmethod
    def regret(self) -> Floats:
        """The regret so far."""

    @abstractmethod
    def opportunity_cost(self) -> Floats:
        """The optimum minus the true value of what looks best now."""


class Game(ABC):
    """A public problem together with the private rule that draws its truth. It holds no episode."""

    problem: Problem
    tracks_regret = True
    optimum_is_estimate = False

    @abstractmethod
    def start(self, seed: int, first: int, count: int) -> Episodes:
        """Begin episodes first, first + 1, ... of a seed."""

    @property
    @abstractmethod
    def floats_per_episode(self) -> int:
        """Roughly the memory that an episode needs, from which batch sizes follow."""
