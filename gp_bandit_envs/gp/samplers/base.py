"""What the game needs from a way of drawing functions."""

from abc import ABC, abstractmethod

from gp_bandit_envs.arrays import Array, Floats, Ints, Keys


class Sampler(ABC):
    """Draws centred functions. A draw is fixed by its key, whatever is asked of it later."""

    floats_per_draw = 1

    @abstractmethod
    def draw(self, keys: Keys) -> Array:
        """The data that fix one function per key."""

    @abstractmethod
    def evaluate(self, draws: Array, rows: Ints, points: Floats) -> Floats:
        """The value of draw rows[i] at points[i]."""


class ExactSampler(Sampler):
    """A sampler that can find the true supremum of its draws."""

    @abstractmethod
    def peak(self, draws: Array, reach: Floats) -> tuple[Floats, Floats]:
        """Where each draw is highest on [0, reach]^dim, and its value there."""
