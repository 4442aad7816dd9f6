"""Agents that map observations to actions, a whole batch at a time."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import GPProblem, Problem, checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations
from gp_bandit_envs.core.observers import (
    OBSERVATIONS,
    PER_ACTION,
    Observer,
    observation_size,
    observer_for,
)
from gp_bandit_envs.core.tasks import PRIORS


class ObservingPlayer(Player):
    """Reads the environment's observation, or else builds the `kind` that is named.

    `decide` leaves in `next_memory` what becomes `memory` once the round is over, so that asking
    twice gives the same action.
    """

    memory: Any = None
    next_memory: object = None
    points: Floats | None = None  # of the cube, if it chooses among some

    def __init__(self, name: str, kind: str | None, problem: Problem, seeds: Keys) -> None:
        super().__init__(problem, seeds)
        self._name, self.reads_observations = name, kind is None
        self.observer = None if kind is None else self.new_observer(kind)

    def new_observer(self, kind: str) -> Observer:
        if self.points is not None and kind in PER_ACTION:
            return cast(GPProblem, self.problem).observer_at(self.points, kind, self.count)
        observation_size(self.problem, kind)
        return observer_for(self.problem, kind, self.count)

    def see_context(self, context: Observations) -> None:
        super().see_context(context)
        if self.observer is not None:
            self.observer.see_context(context)

    @abstractmethod
    def decide(self, observations: Observations) -> Actions: ...

    def choose(self, observations: Observations | None) -> Actions:
        if self.observer is not None:
            observations = self.observer.read()
        if observations is None:
            raise TypeError(f"{self._name} needs the observation: call act(observation).")
        return self.decide(observations)

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        if self.observer is not None:
            self.observer.update(actions, values, uses_round=uses_round)
        elif not uses_round:
            raise ValueError(f"{self._name} takes a history only with observation= set.")
        self.memory = self.next_memory
        super().learn(actions, values, uses_round=uses_round)

    def floats_per_episode(self) -> int:
        # A network's hidden layers for each action, and the belief behind its observations.
        return 70 * (self.problem.n_actions or 1089) + self.problem.belief(1).floats_per_episode()


class _PolicyPlayer(ObservingPlayer):
    def __init__(self, agent: "PolicyAgent", problem: Problem, seeds: Keys) -> None:
        self._choices = problem.actions
        if agent.scores_points_of(problem):
            self.points = cast(GPProblem, problem).search_set()
            self._choices = cast(GPProblem, problem).through(self.points).actions
        super().__init__(agent.name, agent.observation, problem, seeds)
        self.agent = agent

    def decide(self, observations: Observations) -> Actions:
        policy, initial_state = self.agent.policy, self.agent.initial_state
        if self.agent.takes_problem:
            policy = functools.partial(policy, problem=self.problem)
        if initial_state is None:
            actions = policy(observations)
        else:
            (state,) = self.memory or (initial_state(self.count),)  # a state may itself be None
            answer = policy(observations, state, self.round.draws)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise TypeError("With initial_state, the policy must return (actions, state).")
            actions, self.next_memory = answer[0], answer[1:]
        chosen = self._choices.checked_batch(actions, self.count)
        return chosen if self.points is None else self.points[chosen]


@dataclass(eq=False)
class PolicyAgent(BatchAgent):
    """A policy from any framework: a function from (episodes, features) to one action per episode.

    Args:
        observation: Build this observation, whatever the environment's. On a cube without
            candidates, `"posterior"` and `"relative"` show the points that the built-in rules
            search, and the policy returns the number of one.
        initial_state: A function from the number of episodes to a state of any type. With it, the
            policy is called as `policy(observations, state, draws)` and returns `(actions, state)`.
            `draws.uniform(n)` and `draws.normal(n)` are (episodes, n), and belong to the episode.
        takes_problem: Also pass `problem=`, which has the goal and which all the episodes share.
    """

    policy: Callable[..., object]
    _: KW_ONLY
    observation: str | None = None
    initial_state: Callable[[int], object] | None = None
    takes_problem: bool = False
    name = "policy"

    def __post_init__(self) -> None:
        checks.function("policy", self.policy)
        if self.initial_state is not None:
            checks.function("initial_state", self.initial_state)
        checks.flag("takes_problem", self.takes_problem)
        if self.observation is not None:
            checks.one_of("observation", self.observation, OBSERVATIONS)

    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        return _PolicyPlayer(self, problem, seeds)

    def scores_points_of(self, problem: Problem) -> bool:
        return problem.n_actions is None and self.observation in PER_ACTION

    def mixes(self, problem: Problem) -> Collection[str]:
        return () if self.takes_problem or self.scores_points_of(problem) else (*PRIORS, "n_arms")

    def runs_users_code(self) -> bool:
        return True
