"""What a player of a linear or a contextual game may know."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arrays import Actions, Floats, Record
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.linear.belief import NewContexts, Regression
from gp_bandit_envs.linear.doubt import MODELS, DoubtingRegression
from gp_bandit_envs.rendering.scene import Scene

SDS = ("noise_sd", "prior_sd")


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearProblem(ArmsProblem):
    """Arms that share a θ ~ N(0, prior_sd² I). The context has `dim` features for each in turn.

    In a batch whose episodes differ in an sd, that is an array with one for each episode.
    """

    dim: int
    noise_sd: float | Floats
    prior_sd: float | Floats
    features_stay: bool = False
    family = "linear"
    assumable = (*SDS, "doubt")
    model = "Each {thing} is shown with {dim} numbers, and all share {dim} hidden weights."

    @property
    def context_rows(self) -> int:
        return self.n_arms

    def belief(self, count: int) -> Regression:
        sds = (np.full(count, sd, np.float64) for sd in (self.prior_sd, self.noise_sd))
        kind = Regression if self.features_stay else NewContexts
        made = kind((count, self.context_rows, self.dim), self.n_arms, *sds)
        if self.fixed_context is not None:
            made.see_context(self.fixed_context[None])
        return made

    def assumed_belief(self, count: int, assumed: Record) -> Belief:
        changes: Record = {x: checks.number(x, assumed[x], 0) for x in SDS if x in assumed}
        believed = replace(self, **changes, drawn_from=self.largest_game)
        if not (doubt := assumed.get("doubt")):
            return believed.belief(count)
        sds = ((believed.prior_sd * x.spread, believed.noise_sd * x.noise) for x in MODELS)
        return DoubtingRegression(
            [replace(believed, prior_sd=a, noise_sd=b).belief(count) for a, b in sds], doubt
        )

    def sample_means(self, count: int, noise_sd: object = None) -> Belief:
        """An arm's own values say little of its next context, so the regression serves."""
        return self.assumed_belief(count, {} if noise_sd is None else {"noise_sd": noise_sd})

    def belief_mixes(self, used: Collection[str]) -> Collection[str]:
        return ("horizon", *SDS)

    def noise_units(self) -> Floats:
        return np.outer(self.noise_sd, np.ones(self.n_arms))

    def features(self, actions: Actions, context: Floats) -> Floats:
        return np.asarray(context.reshape(-1, self.dim)[actions % self.context_rows])

    def in_words(self, thing: str, value: str) -> str:
        return (
            f"{self.model.format(thing=thing, dim=self.dim)} A {value} is the sum of those "
            f"numbers, each times its weight, plus normal noise with an sd of {self.noise_sd:.4g}. "
            "The weights are drawn from a normal distribution around 0, with an sd of "
            f"{self.prior_sd:.4g}."
        )

    def scene(self, belief: Belief, t: int) -> Scene:
        context = belief.context[0].copy() if isinstance(belief, Regression) else None
        return replace(super().scene(belief, t), context=context)


@dataclass(frozen=True, eq=False, kw_only=True)
class ContextualProblem(LinearProblem):
    """Each arm has its own θ ~ N(0, prior_sd² I), and each round one context of `dim` numbers."""

    family = "contextual"
    model = (
        "Each {thing} has its own {dim} hidden weights, and each round a context of {dim} numbers."
    )

    @property
    def context_rows(self) -> int:
        return 1
