"""A belief: what the values so far say about each action, in each episode of a batch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection

import numpy as np
from scipy.special import ndtri

from gp_bandit_envs.arrays import Actions, Bools, Floats, Index, Ints, Observations
from gp_bandit_envs.core.gittins import Rounds, normal_bonus
from gp_bandit_envs.numerics.lanes import gaps_to_best_other
from gp_bandit_envs.numerics.normal import expected_rise
from gp_bandit_envs.numerics.streams import Draws


class CannotPlay(ValueError):
    """An agent needs something that a game or a belief does not have."""


class Belief(ABC):
    """A posterior for each of a batch of episodes. A subclass adds `mean`, `sd` and `update`.

    `mean` and `sd` are float64 arrays of shape (actions, episodes), so that a rule is one
    elementwise formula over long rows. A rule plays any belief that has what else it needs.
    """

    mean: Floats
    sd: Floats
    is_independent = False  # True promises that a round changes only the action played
    repeats_pay = True  # whether an action can be worth playing twice
    # What a lesson is still worth a round later, and for how many rounds it counts at all
    retention: float | Floats | None = None
    window = math.inf

    # What a belief may have besides. Arrays are shaped like `mean`, or broadcast against it.
    draw: Callable[[Draws], Floats]  # one joint draw of the true values
    quantile: Callable[[float], Floats]
    # ν, the expected rise in the highest mean from one more observation
    knowledge_gradient: Callable[[], Floats]
    # Given the most pulls allowed: the highest ν_m / m, where ν_m is the rise from m pulls
    rise_per_pull: Callable[[int | Floats], Floats]
    # Take each action's count and sum of values for all that was seen. They may be fractions.
    set_totals: Callable[[Floats, Floats], None]
    gittins_bonus: Callable[[Rounds, float], Floats]  # the index less the mean, at a discount
    # Given the most observations: P(j is best) as (episodes, j), and E[(θ_a − μ_a) 1(j is best)]
    # as (episodes, a, j)
    best_arm_law: Callable[[int], tuple[Floats, Floats]]

    @abstractmethod
    def update(self, actions: Actions, values: Floats) -> None:
        """Condition each episode on one observation."""

    def end_round(self) -> None:  # noqa: B027
        """Follows the `update` of each round, and not that of a `history`. Means may drift here."""

    def see_context(self, context: Observations) -> None:  # noqa: B027
        """In a game with contexts, make `mean` and `sd` those of the round that has this one."""

    def lasting(self, rounds: float | Floats) -> Floats:
        """So many rounds, each counted by what a lesson is then worth."""
        share = np.minimum(1 if self.retention is None else self.retention, 1 - 1e-15)
        with np.errstate(divide="ignore", invalid="ignore"):
            lost = -np.expm1(np.minimum(rounds, self.window) * np.log(share))
        return np.asarray(np.nan_to_num(share * lost / (1 - share)).round(9))

    def log_knowledge_gradient(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.knowledge_gradient())

    def uncertain_sd(self) -> Floats:
        """The sd, with 0 wherever nothing worth measuring is left."""
        return self.sd

    def mask_scores(self, scores: Floats, unit: float | None = None) -> Floats:
        """Impose on a rule's scores what the belief itself demands, such as unpulled arms first.

        `unit` is the natural size of a score, where that is not the size of a value.
        """
        return scores

    def leave_out(self, spare: Bools) -> None:
        """Make these actions, which an episode lacks and never plays, surely worthless."""
        self.mean[spare], self.sd[spare] = -np.inf, 0.0

    def require(self, needs: Collection[str]) -> None:
        """Raise CannotPlay unless it has attributes of these names."""
        if missing := [name for name in needs if getattr(self, name, None) is None]:
            lacks = " or ".join(missing)
            raise CannotPlay(f"its belief, {type(self).__name__}, has no {lacks}")

    def require_shape(self, actions: int, episodes: int) -> None:
        """Compiled loops check no bounds, so a user's belief must not reach them misshapen."""
        if not self.mean.shape == self.sd.shape == (actions, episodes):
            raise ValueError(
                f"{type(self).__name__}'s mean and sd have the shapes {self.mean.shape} and "
                f"{self.sd.shape}, and must be (actions, episodes), which is "
                f"{actions, episodes} here."
            )

    def actions_at(self, rows: Ints) -> Actions:
        """The actions that these rows of `mean` stand for."""
        return rows

    def opening_row(self) -> int | None:
        """The row to begin with, where the prior gives a one-step rule no reason to choose."""
        return None

    def split_for_rules(self, reads: Collection[str]) -> list[tuple[Index, "Belief"]]:
        """The beliefs that a rule which `reads` these is shown in its place, if any."""
        return []

    def in_own_units(self) -> "Belief":
        """What a picture or a user's rule is shown, should this one standardise its values."""
        return self

    def floats_per_episode(self) -> int:
        """Roughly the memory that an episode needs, from which batch sizes follow."""
        return 8 * len(self.mean)


class NormalBelief(Belief):
    noise_sd: float | Floats

    def quantile(self, level: float) -> Floats:
        return self.mean + float(ndtri(level)) * self.sd

    @abstractmethod
    def log_knowledge_gradient(self) -> Floats:
        """It stays finite where ν underflows."""

    def knowledge_gradient(self) -> Floats:
        return np.exp(self.log_knowledge_gradient())

    def gittins_bonus(self, rounds: Rounds, discount: float) -> Floats:
        return normal_bonus(self.sd, self.noise_sd, rounds, discount)

    def rise_per_pull(self, most: int | Floats) -> Floats:
        """From each action's marginal."""
        variance, noise = self.sd**2, self.noise_sd**2
        m = best_repeats(gaps_to_best_other(self.mean), variance, noise, most)
        s = variance / np.sqrt(variance + noise / m)  # the sd of the change to the mean
        return np.asarray(expected_rise(self.mean, np.where(variance > 0, s, 0.0)) / m)


def best_repeats(
    gap: Floats, variance: Floats, noise: float | Floats, most: int | Floats
) -> Floats:
    """Frazier and Powell's approximation of the m with the highest ν_m / m. `noise` is squared."""
    q = gap**2 / variance
    best = noise * (q - 1 + np.sqrt(1 + q * (6 + q))) / (4 * variance)
    return np.fmin(np.fmax(best, 1), most)  # fmax passes over 0/0


def restore_ties(scores: Floats, unit: float | Floats) -> Floats:
    """Raise to the maximum any score that only rounding keeps below it.

    Symmetric actions tie in theory, and matrix rounding would always favour the same one.
    """
    top = scores.max(axis=0)
    return np.where(scores >= top - (1e-10 * unit + 1e-14 * np.abs(top)), top, scores)
