"""Agents that map observations to actions, a whole batch at a time."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Observations
from gp_bandit_envs.core.observers import OBSERVATIONS, Observer, observation_size, observer_for
from gp_bandit_envs.core.problem import GPProblem, Problem


@dataclass(eq=False)
class ObservingAgent(BatchAgent):
    """Reads the environment's observation, or builds the kind that `_own_observation` names."""

    @abstractmethod
    def _own_observation(self) -> str | None: ...

    @abstractmethod
    def _decide(self, observations: Observations) -> Actions: ...

    @property
    def _reads_observations(self) -> bool:
        return self._own_observation() is None

    def _new_observer(self, kind: str) -> Observer:
        observation_size(self._problem, kind)
        return observer_for(self._problem, kind, self._count)

    def _prepare(self) -> None:
        kind = self._own_observation()
        self._observer = None if kind is None else self._new_observer(kind)

    def _observe(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        if self._observer is not None:
            self._observer.update(actions, values, uses_round=uses_round)
        elif not uses_round:
            raise ValueError(f"{self.name} takes a history only with observation= set.")
        self._t += uses_round

    def _choose(self, observations: Observations | None) -> Actions:
        if self._observer is not None:
            observations = self._observer.read()
        if observations is None:
            raise TypeError(f"{self.name} needs the observation: call act(observation).")
        return self._decide(observations)

    def _floats_per_episode(self, problem: Problem) -> int:
        # A network's hidden layers for each action, and on the GP a posterior.
        size = problem.n_actions or 1089
        return size * (70 + (problem.horizon if isinstance(problem, GPProblem) else 0))


@dataclass(eq=False)
class PolicyAgent(ObservingAgent):
    """A policy from any framework: a function from (episodes, features) to one action per episode.

    With `observation` set, the agent builds that observation itself, whatever the environment's.
    """

    policy: Callable[[Observations], Any]
    _: KW_ONLY
    observation: str | None = None
    name = "policy"

    def __post_init__(self) -> None:
        if not callable(self.policy):
            raise TypeError(
                f"policy={checks.brief(self.policy)} is not allowed: it must be callable."
            )
        if self.observation is not None:
            checks.one_of("observation", self.observation, OBSERVATIONS)

    def _own_observation(self) -> str | None:
        return self.observation

    def _decide(self, observations: Observations) -> Actions:
        return self._problem.checked_actions(self.policy(observations), len(observations))
