"""What every belief offers to a rule."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import ndtri

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.numerics.streams import Draws


class Belief(Rows, ABC):
    """A posterior for each of a batch of episodes.

    `mean` and `sd` are float64 arrays of shape (actions, episodes), so that a rule is one
    elementwise formula over long rows.
    """

    mean: Floats
    sd: Floats
    is_independent = False  # True promises that an update changes only the action played

    @abstractmethod
    def update(self, actions: Actions, values: Floats) -> None:
        """Condition each episode on one observation."""

    @abstractmethod
    def draw(self, draws: Draws) -> Floats:
        """One joint draw of the true values per episode, shaped like `mean`."""

    @abstractmethod
    def quantile(self, level: float) -> Floats: ...

    def _require_shape(self, shape: tuple[int | None, int]) -> None:
        """Compiled loops check no bounds, so a user's belief must not reach them misshapen."""
        if not self.mean.shape == self.sd.shape == shape:
            raise ValueError(
                f"{type(self).__name__}'s mean and sd have the shapes {self.mean.shape} and "
                f"{self.sd.shape}, and must be (actions, episodes), which is {shape} here."
            )

    def _overrule(self, scores: Floats, unit: float | None = None) -> Floats:
        """Impose on a rule's scores what the belief itself demands, such as unpulled arms first.

        `unit` is the natural size of a score, where that is not the size of a value.
        """
        return scores

    def _actions(self, rows: Ints) -> Actions:
        """The actions that these rows of `mean` stand for."""
        return rows

    def _opening(self) -> int | None:
        """The row to begin with, where the prior gives a one-step rule no reason to choose."""
        return None

    def _require_joint(self, name: str) -> None:
        """Raise ValueError if the covariance of all actions would be too large."""

    def _floats_per_episode(self) -> int:
        return 8 * len(self.mean)


class NormalBelief(Belief):
    def quantile(self, level: float) -> Floats:
        return self.mean + float(ndtri(level)) * self.sd

    @abstractmethod
    def log_knowledge_gradient(self) -> Floats:
        """log ν, where ν is the expected rise in the highest mean from one more observation."""

    def knowledge_gradient(self) -> Floats:
        return np.exp(self.log_knowledge_gradient())

    def uncertain_sd(self) -> Floats:
        """The sd, with 0 wherever nothing worth measuring is left."""
        return self.sd


def restore_ties(scores: Floats, unit: float) -> Floats:
    """Raise to the maximum any score that only rounding keeps below it.

    Symmetric actions tie in theory, and matrix rounding would always favour the same one.
    """
    top = scores.max(axis=0)
    return np.where(scores >= top - (1e-10 * unit + 1e-14 * np.abs(top)), top, scores)
