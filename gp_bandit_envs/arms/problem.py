"""What every family of arms shares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.observers import Posterior, RelativeArms
from gp_bandit_envs.arms.sample_means import SampleMeans
from gp_bandit_envs.arrays import Actions, Array, Floats, Ints, Record
from gp_bandit_envs.core.actions import Numbered
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem


class ExpectedBest(Protocol):
    """Keeps E[best mean | history] for a batch."""

    floats_per_episode: int

    @property
    def belief(self) -> Belief: ...

    def update(self, actions: Actions, values: Floats) -> None: ...

    def value(self) -> Floats: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsProblem(Problem):
    """The base of a family of arms, which adds a `family` name and `belief`.

    `arm_counts` has one for each episode of a batch, where they differ. `n_arms` is then the most.
    """

    n_arms: int
    arm_counts: Ints | None = field(default=None, repr=False)

    family = "arms"
    observers: ClassVar[Mapping[str, type]] = {"posterior": Posterior, "relative": RelativeArms}

    @property
    def n_actions(self) -> int:
        return self.n_arms

    @property
    def assumable(self) -> tuple[str, ...]:
        return ("correlated",)

    @property
    def has_totals(self) -> bool:
        """Whether `posterior_mean` holds."""
        return type(self).posterior_mean is not ArmsProblem.posterior_mean

    @cached_property
    def actions(self) -> Numbered:
        real = self.n_arms if self.arm_counts is None else self.arm_counts
        return Numbered(self.largest_game.n_arms, real)

    def posterior_mean(self, pulls: Ints, sums: Floats) -> Floats:
        """From totals, each as (episodes, arms). It is −inf at an arm of which nothing is known.

        A family that has this spares each episode a belief, by which to judge its final choice.
        """
        raise NotImplementedError

    def noise_units(self) -> Floats:
        """The size of the noise, as (1 or episodes, arms). It is 0 where a family does not say."""
        return np.zeros((1, self.n_arms))

    def sample_means(self, count: int, noise_sd: object = None) -> Belief:
        """Sample means have no error without a noise, so the family's own belief then serves."""
        if noise_sd is None:
            return self.belief(count)
        return SampleMeans(checks.one_or_each("noise_sd", noise_sd, self.n_arms, "arm", 0), count)

    def expected_best(self, count: int) -> ExpectedBest:
        raise ValueError("reward='expected-regret' is for Gaussian and Bernoulli arms.")

    def coordinates(self, actions: Actions) -> Array:
        return actions[:, None]

    def encoded(self, actions: Actions) -> Array:
        return np.asarray(actions[:, None] == np.arange(self.n_arms))

    def settings_that_fit(self, size: int, n: int | None, dim: int) -> Iterator[Record]:
        size -= self.context_size
        if n and size == 2 * n + 1:
            yield {"n_arms": n, "observation": "posterior"}
        if n and size == RelativeArms.WIDTH * n:
            yield {"n_arms": n, "observation": "relative"}
        if n and size == n + 2:
            yield {"n_arms": n, "observation": "last"}
        if n and size % 3 == 1 and size > 1:
            yield {"n_arms": n, "observation": "history", "horizon": size // 3}
