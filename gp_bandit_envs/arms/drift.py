"""The truths of arms that drift, and of arms that change in phases."""

from dataclasses import dataclass, field

import numpy as np

from gp_bandit_envs.arms.bernoulli import BernoulliTruth
from gp_bandit_envs.arms.changing import ChangingTruth
from gp_bandit_envs.arms.gaussian import GaussianTruth
from gp_bandit_envs.arrays import Floats, Ints, Observations
from gp_bandit_envs.numerics.streams import Draws


class Drifting(GaussianTruth, ChangingTruth):
    """θ becomes m + √(1 − d)(θ − m) + √d s z, which leaves the prior N(m, s²) as it is."""

    def draw_state(self, draws: Draws) -> Floats:
        return self.first_means(draws)

    def next_state(self, state: Floats, t: Ints, draws: Draws) -> Floats:
        (mean, sd, _), drift = self.problem.prior(), np.asarray(self.problem.drift)[..., None]
        shock = np.sqrt(drift) * sd * draws.normal(self.problem.n_arms)
        return np.asarray(mean + np.sqrt(1 - drift) * (state - mean) + shock)


@dataclass(eq=False)
class Phased(ChangingTruth):
    """Row i of `phases` has the means of the i-th of equal stretches of the horizon.

    The state has an episode's means, and below them its order of the arms.
    """

    phases: Floats = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.problem.goal == "choice":
            raise ValueError(
                "goal='choice' is not allowed with phases: the choice is made from all the values, "
                "as if the means had never changed."
            )

    def draw_state(self, draws: Draws) -> Floats:
        order = self.order(draws)
        return np.stack([self.phases[0, order], order], axis=1)

    def next_state(self, state: Floats, t: Ints, draws: Draws) -> Floats:
        phase = t * len(self.phases) // self.problem.ends
        state[:, 0] = self.phases[phase[:, None], state[:, 1].astype(np.int64)]
        return state

    def means_of(self, state: Floats, context: Observations) -> Floats:
        return state[:, 0]


class GaussianPhases(Phased, GaussianTruth):
    pass


class BernoulliPhases(Phased, BernoulliTruth):
    pass
