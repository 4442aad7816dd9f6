"""Agents that are a belief and a rule: each round they play the action with the highest score."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.agent import BatchAgent, parameters_of
from gp_bandit_agents.core.fitting_player import FittingPlayer
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_envs import Belief, Problem, checks
from gp_bandit_envs.arms.gaussian import RANGES
from gp_bandit_envs.arms.independent import IndependentGaussian
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations
from gp_bandit_envs.core.tasks import PRIORS

Rule: TypeAlias = Callable[[Any, Round], Floats]
_ASSUMPTIONS = {
    "noise_sd": "Gaussian arms and the GP game",
    **dict.fromkeys(["prior_mean", "prior_sd", "correlated"], "Gaussian arms"),
    **dict.fromkeys(["candidates", "kernel", "lengthscale"], "the GP game"),
}


class RulePlayer(Player):
    belief: Any

    def __init__(self, agent: "IndexAgent", problem: Problem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        self.rule, self.belief = agent._rule_for(problem), agent._belief(problem, len(seeds))
        self._shape = (problem.n_actions or len(self.belief.mean), self.count)
        self.belief._require_shape(self._shape)
        if agent._needs_joint_prior:
            self.belief._require_joint(agent.name)

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self.belief.update(actions, values)
        super().learn(actions, values, uses_round=uses_round)

    def opening(self) -> int | None:
        row = self.belief._opening()
        return row if row is not None and self.agent._opens(self.belief) else None

    def scores_under(self, belief: Any) -> Floats:
        # Formulas meet inf and 0/0 at unpulled and fully known arms, which the belief overrules.
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = checks.shaped("The rule", self.rule(belief, self.round), self._shape)
            return np.asarray(belief._overrule(scores, self.agent._score_unit))

    def deciding_scores(self) -> Floats:
        """They need be right only for the actions that lead."""
        return self.scores()

    def scores(self) -> Floats:
        scores = self.scores_under(self.belief)
        if (opening := self.opening()) is not None:
            scores[opening] = scores.max(axis=0)
        return np.asarray(scores)

    def choose(self, observations: Observations | None) -> Actions:
        opening = self.opening()
        if opening is None:
            rows = self.argmax(self.deciding_scores())
        else:
            rows = np.full(self.count, opening)
        return np.asarray(self.belief._actions(rows))

    def floats_per_episode(self) -> int:
        return int(self.belief._floats_per_episode())


@dataclasses.dataclass(eq=False, kw_only=True)
class IndexAgent(BatchAgent):
    """Plays `_rule`, whose keyword-only arguments are the agent's fields of the same names."""

    _rule: ClassVar[Callable[..., Floats]]
    _player: ClassVar[Any] = RulePlayer
    # The natural size of a score, where that is not the size of a value, as for logarithms.
    _score_unit: ClassVar[float | None] = None
    # Where the prior ranks all points alike, a one-step rule has no reason to start at an edge.
    _opens_at_centre: ClassVar[bool] = True
    _needs_joint_prior: ClassVar[bool] = False

    def scores(self) -> Floats:
        """The number per arm or candidate that the next `act` maximises."""
        return np.array(self._started().scores()[:, 0])

    @property
    def points(self) -> Floats:
        """On the GP, the point that each entry of `scores()` belongs to."""
        if self._started().problem._has_arms:
            raise AttributeError("points is for the GP game: on arms, score i belongs to arm i.")
        return np.array(self._started().belief.watched)

    def _rule_for(self, problem: Problem) -> Rule:
        if hasattr(self, "_index"):  # how a user's subclass gave its rule in release 0.1.0
            return lambda belief, _: self._index(belief)
        names = inspect.getfullargspec(type(self)._rule).kwonlyargs
        return functools.partial(type(self)._rule, **{name: getattr(self, name) for name in names})

    def _trusts_the_prior(self) -> bool:
        return getattr(self, "fit", False) is not True

    def _new_player(self, problem: Any, seeds: Keys) -> Player:
        if self._trusts_the_prior():
            return super()._new_player(problem, seeds)
        if problem._has_arms:
            raise ValueError(f"{self.name}'s fit applies to the GP game only.")
        for name in self._assumed().keys() - {"kernel", "candidates"}:
            raise ValueError(
                f"{self.name}'s {name} cannot be given with fit=true, which learns it."
            )
        return FittingPlayer(self, problem, seeds)

    def _opens(self, belief: Any) -> bool:
        return self._opens_at_centre

    def _mixes(self, problem: Problem) -> tuple[str, ...]:
        return PRIORS if problem._belief_mixes else ()

    def _assumed(self) -> dict[str, Any]:
        """The parameters that are set to change the belief."""
        given = {name: getattr(self, name, None) for name in _ASSUMPTIONS if name != "correlated"}
        return {name: value for name, value in given.items() if value is not None}

    def __post_init__(self) -> None:
        if "fit" in parameters_of(self):
            vars(self)["fit"] = checks.flag("fit", vars(self)["fit"])
        checks.flag("correlated", getattr(self, "correlated", True))
        for name in RANGES.keys() & self._assumed().keys():
            checks.floats(name, getattr(self, name), *RANGES[name])

    def _belief(self, problem: Problem, count: int) -> Belief:
        assumed = self._assumed()
        is_moot = problem._has_arms and "correlated" not in problem._assumable
        if not (getattr(self, "correlated", True) or is_moot):
            assumed["correlated"] = False
        for name in assumed.keys() - problem._assumable:
            raise ValueError(f"{self.name}'s {name} applies to {_ASSUMPTIONS[name]} only.")
        return problem.belief(count, **assumed)


@dataclasses.dataclass(eq=False, kw_only=True)
class SampleMeanAgent(IndexAgent):
    """Rules on the sample mean m, which pull each arm once first.

    That is a flat prior: `belief.mean` is m, and `belief.sd` is σε/√n.
    """

    _families = ("gaussian", "bernoulli")

    def _belief(self, problem: Any, count: int) -> Belief:
        noise_sd = problem._noise_units()
        if (own := self._assumed().get("noise_sd")) is not None:
            noise_sd = checks.one_or_each("noise_sd", own, problem.n_arms, "arm", 0)
        return IndependentGaussian.flat(noise_sd, count)


@dataclasses.dataclass(eq=False, kw_only=True)
class ArmsPosteriorAgent(IndexAgent):
    """Rules on the posterior that the problem calls for. Parameters override a Gaussian one."""

    noise_sd: ArrayLike | None = None
    prior_mean: ArrayLike | None = None
    prior_sd: ArrayLike | None = None
    correlated: bool = True


@dataclasses.dataclass(eq=False, kw_only=True)
class PosteriorAgent(ArmsPosteriorAgent):
    """Rules that play the GP too. On the cube, `candidates` sets the points that they score.

    `kernel`, `lengthscale` and `noise_sd` are what they believe in place of what they are told.
    With `fit`, they learn all but the kind of kernel from the values.
    """

    candidates: ArrayLike | None = None
    kernel: Any = None
    lengthscale: ArrayLike | None = None
    fit: bool = False
