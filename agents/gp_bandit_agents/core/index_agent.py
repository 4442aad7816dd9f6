"""The agent that is a rule, its parameters and a belief. It plays the highest score."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import ClassVar, Unpack, cast

import numpy as np

from gp_bandit_agents.core import belief_options
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_agents.core.player import Player, Round
from gp_bandit_envs import Belief, CannotPlay, Problem, checks
from gp_bandit_envs.arms.fading import Forgetting
from gp_bandit_envs.arrays import Actions, Array, Floats, Keys, Observations, Record
from gp_bandit_envs.core.problem import SIZES

_ANYTHING = ["draw"]  # a belief that can give a joint draw holds nothing back from a rule


@functools.cache
def _keywords(rule: Callable[..., Floats]) -> list[str]:
    return inspect.getfullargspec(rule).kwonlyargs


class IndexAgent(BatchAgent):
    """Plays `rule(belief, round)`, whose keyword-only arguments are the agent's parameters.

    Attributes:
        needs: What the rule reads of a belief besides `mean` and `sd`.
        sizes: Those in which the rule lets the episodes of a batch differ: see `Round`.
        score_unit: The natural size of a score, where that is not a value's, as for logarithms.
        belief: A function from a problem and a number of episodes to a new belief, or None.
    """

    rule: Callable[..., Floats]
    needs: ClassVar[tuple[str, ...]] = ()
    sizes: ClassVar[tuple[str, ...]] = SIZES
    score_unit: ClassVar[float | None] = None
    # Where the prior ranks all points alike, a one-step rule has no reason to start at an edge.
    opens_at_centre = True
    usual_belief: ClassVar[Callable[..., Belief]] = belief_options.posterior
    option_names: ClassVar[Collection[str]] = belief_options.DEFAULTS.keys()

    def __init__(self, **options: Unpack[BeliefOptions]) -> None:
        checks.known_names(self.name, options, self.option_names, "parameter")
        usual = {name: belief_options.DEFAULTS[name] for name in self.option_names}
        vars(self).update(usual | belief_options.changed_options(dict(options)))

    @property
    def options(self) -> Record:
        """Those of its belief that are not at their defaults."""
        held, usual = vars(self), belief_options.DEFAULTS
        return {x: held[x] for x in self.option_names if held.get(x, usual[x]) is not usual[x]}

    def new_belief(self, problem: Problem, count: int) -> Belief:
        options = belief_options.changed_options(self.options)
        make = options.pop("belief", type(self).usual_belief)
        forgetting = {x: options.pop(x) for x in belief_options.FORGETTING if x in options}
        belief = cast(Belief, make(problem, count, **options))
        return Forgetting(belief, **forgetting) if forgetting else belief

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return RulePlayer(self, problem, seeds)

    def require(self, problem: Problem, belief: Belief) -> None:
        """Raise CannotPlay if the rule cannot play this belief."""
        belief.require(self.needs)

    def reads(self) -> list[str]:
        return [*self.needs, *_ANYTHING * self.runs_users_code()]

    def mixes(self, problem: Problem) -> Collection[str]:
        """A user's own belief or rule is written for plain numbers."""
        if not self.trusts_the_prior():
            return ()
        is_users = self.runs_users_code()
        used = [*self.reads(), *self.options]
        return {*problem.belief_mixes(used)} - {x for x in SIZES if is_users or x not in self.sizes}

    # One decision

    def formula(self, belief: Belief, round: Round) -> Floats:
        names = _keywords(self.rule)
        if getattr(belief, "retention", None) is not None:
            round = round.as_it_counts_for(belief)
        return self.rule(belief, round, **{x: getattr(self, x) for x in names} if names else {})

    # Formulas meet inf and 0/0 at unpulled and fully known arms, which the belief masks.
    @np.errstate(divide="ignore", invalid="ignore")
    def masked_scores(self, belief: Belief, round: Round, shown: Belief | None = None) -> Floats:
        """The rule's scores, of the belief or of what is `shown` in its place."""
        scores = self.formula(belief if shown is None else shown, round)
        scores = checks.shaped("The rule", scores, belief.mean.shape)
        scores = belief.mask_scores(scores, self.score_unit)
        return scores if round.spare is None else np.where(round.spare, -np.inf, scores)

    def opening_row(self, belief: Belief, round: Round) -> int | None:
        return belief.opening_row() if self.opens_at_centre else None

    def choose(self, belief: Belief, round: Round) -> Actions:
        return belief.actions_at(round.argmax(self.masked_scores(belief, round)))

    def floats_per_episode(self, belief: Belief) -> int:
        return belief.floats_per_episode()

    # Parameters

    @classmethod
    def defaults(cls) -> Record:
        return super().defaults() | {x: belief_options.DEFAULTS[x] for x in cls.option_names}

    def parameters(self) -> Record:
        own = self.defaults().keys() - self.option_names
        return {x: value for x, value in super().parameters().items() if x in own} | {
            **self.options
        }

    def trusts_the_prior(self) -> bool:
        return vars(self).get("belief") is None and not vars(self).get("fit")

    def runs_users_code(self) -> bool:
        return "belief" in self.options or super().runs_users_code()

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.parameters().items())
        return f"{type(self).__name__}({listed})"


class SampleMeanAgent(IndexAgent):
    """A rule whose usual belief is the sample means, under which each arm is pulled once first."""

    usual_belief = belief_options.sample_means
    option_names: ClassVar[Collection[str]] = ("belief", "noise_sd", *belief_options.FORGETTING)


class RulePlayer(Player):
    belief: Belief

    def __init__(self, agent: IndexAgent, problem: Problem, seeds: Keys) -> None:
        super().__init__(problem, seeds)
        self._agent, self.belief = agent, agent.new_belief(problem, self.count)
        if not isinstance(self.belief, Belief):
            raise TypeError(
                f"belief= returned {checks.brief(self.belief)}, and must return an instance of a "
                "subclass of gp_bandit_envs.Belief."
            )
        if problem.n_actions is None and type(self.belief).actions_at is Belief.actions_at:
            raise CannotPlay("its belief has a row for each action, so give the game candidates=")
        self._n_rows = problem.n_actions or len(self.belief.mean)
        self.belief.require_shape(self._n_rows, self.count)
        agent.require(problem, self.belief)
        self._reads = agent.reads()
        if np.ndim(getattr(problem.actions, "real", 0)):
            self.spare = ~problem.actions.masks(self.count).T[: self._n_rows]
            self.belief.leave_out(self.spare)

    def see_context(self, context: Observations) -> None:
        super().see_context(context)
        self.belief.see_context(context)

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self.belief.update(actions, values)
        if uses_round:
            self.belief.end_round()
        if self.spare is not None and not self.belief.is_independent:
            self.belief.leave_out(self.spare)
        super().learn(actions, values, uses_round=uses_round)

    def _by_part(self, decide: Callable[[Belief, Round], Array], reads: list[str]) -> Array:
        self.belief.require_shape(self._n_rows, self.count)
        round, parts = self.round, self.belief.split_for_rules(reads)
        if not parts:
            return decide(self.belief, round)
        return np.concatenate([decide(part, round.of(episodes)) for episodes, part in parts])

    def _scores_by_episode(self, belief: Belief, round: Round) -> Floats:
        scores = self._agent.masked_scores(belief, round)
        if (opening := self._agent.opening_row(belief, round)) is not None:
            scores[opening] = scores.max(axis=0)
        return scores.T

    def _actions(self, belief: Belief, round: Round) -> Actions:
        if (opening := self._agent.opening_row(belief, round)) is not None:
            return belief.actions_at(np.full(len(round.tie_keys), opening))
        return self._agent.choose(belief, round)

    def scores(self) -> Floats:
        """In the units that any rule sees, which a belief for this one alone need not have."""
        return np.array(self._by_part(self._scores_by_episode, _ANYTHING).T, order="C")

    def choose(self, observations: Observations | None) -> Actions:
        return self._by_part(self._actions, self._reads)

    def floats_per_episode(self) -> int:
        return self._agent.floats_per_episode(self.belief)
