"""kl-UCB for arms that change without warning."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.index_agent import SampleMeanAgent
from gp_bandit_agents.core.player import Round
from gp_bandit_envs import Belief, CannotPlay, Problem, checks
from gp_bandit_envs.arms.restarts import Restarting
from gp_bandit_envs.arms.sample_means import SampleMeans
from gp_bandit_envs.arrays import Floats

_MOST_VALUES = 10**8


def glr_kl_ucb(belief: Restarting, round: Round, *, explore: float | None) -> Floats:
    if explore is None:
        explore = 0.1 * math.sqrt(math.log(round.horizon) / round.horizon)
    bounds = belief.kl_upper_bound(np.log(np.maximum(belief.ages, 1)))
    return np.where(round.draws.uniform(1)[:, 0] < explore, 0.0, bounds)


class GLRKLUCB(SampleMeanAgent):
    """the largest q with n KL(m, q) ≤ ln t, where m, n and t begin again at each detected change

    Besson and Kaufmann (2019). `delta`, by default 1/√T, is the chance of a false alarm. `explore`,
    by default 0.1 √(ln T / T), is the chance of a uniform arm, so that no change goes unseen.
    `restart` is `"global"` for all arms, or `"local"` for the one that changed.
    """

    name, rule, sizes = "glr-kl-ucb", staticmethod(glr_kl_ucb), ()
    option_names = ("noise_sd",)

    def __init__(
        self,
        *,
        delta: float | None = None,
        explore: float | None = None,
        restart: str = "local",
        noise_sd: ArrayLike | None = None,
    ) -> None:
        super().__init__(noise_sd=noise_sd)
        if delta is not None:
            checks.number("delta", delta, 0, 1, strict=True)
        if explore is not None:
            checks.number("explore", explore, 0, 1)
        self.delta, self.explore = delta, explore
        self.restart = checks.one_of("restart", restart, ("local", "global"))

    def new_belief(self, problem: Problem, count: int) -> Belief:
        if not isinstance(kept := super().new_belief(problem, count), SampleMeans):
            raise CannotPlay("it has no sample means")
        if len(kept.mean) * problem.horizon > _MOST_VALUES:
            raise CannotPlay(
                f"it keeps every value, so arms × rounds may be {_MOST_VALUES:,} at most"
            )
        delta = self.delta or 1 / math.sqrt(problem.horizon)
        return Restarting(kept, delta, problem.horizon, all_arms=self.restart == "global")
