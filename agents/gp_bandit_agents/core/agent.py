"""What an agent is, and the base class that lets a built-in one play many episodes at once."""

from __future__ import annotations

import dataclasses
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Actions, Floats, Keys, Observations
from gp_bandit_envs.core.problem import BernoulliProblem, GaussianProblem, GPProblem, Problem
from gp_bandit_envs.numerics.streams import Role, subkeys

GAUSSIAN_AND_GP = (GaussianProblem, GPProblem)
ARMS = (GaussianProblem, BernoulliProblem)
GP = (GPProblem,)
EVERYTHING = (*ARMS, *GP)
PROBLEM_NAMES = {
    GaussianProblem: "Gaussian arms",
    BernoulliProblem: "Bernoulli arms",
    GPProblem: "the GP game",
}


@runtime_checkable
class Agent(Protocol):
    """Any object with these three methods is an agent. It need not inherit from anything."""

    def reset(self, problem: Any, seed: int | None = None) -> None:
        """Begin an episode of `problem`, forgetting the last one."""

    def act(self, observation: Any) -> Any:
        """Choose an action."""

    def update(self, action: Any, value: float) -> None:
        """Learn the value of an action, which uses up one round."""


@dataclasses.dataclass(eq=False, kw_only=True)
class BatchAgent(ABC):
    """An agent whose state covers a batch of episodes. Its three public methods are a batch of one.

    The dataclass fields are its parameters. The first line of its docstring is its rule.
    """

    name: ClassVar[str]
    _problems: ClassVar[tuple[type, ...]] = EVERYTHING

    def __new__(cls, *args: Any, **parameters: Any) -> Self:
        allowed = [field.name for field in dataclasses.fields(cls)]
        if "__dataclass_fields__" in vars(cls):
            checks.known_names(getattr(cls, "name", cls.__name__), parameters, allowed, "parameter")
        return super().__new__(cls)

    def __post_init__(self) -> None:  # noqa: B027
        """Check the parameters."""

    def reset(
        self, problem: Problem, seed: int | None = None, history: Iterable[tuple[Any, float]] = ()
    ) -> None:
        """Begin an episode. `history` holds earlier (action, value) pairs, which use no round."""
        seed = secrets.randbits(64) if seed is None else checks.integer("seed", seed, 0)
        self._start(problem, np.array([seed % 2**64], np.uint64))
        for action, value in history or ():
            self._observe(*self._checked(action, value), uses_round=False)

    def act(self, observation: Any = None) -> Any:
        """The next action: an int, or a point on the cube."""
        self._require_reset()
        wanted = self._reads_observations and observation is not None
        action = self._choose(np.asarray(observation, np.float32)[None] if wanted else None)[0]
        return action.item() if np.ndim(action) == 0 else action

    def update(self, action: Any, value: float) -> None:
        """Learn the value of an action, which need not be the one chosen. It uses up one round."""
        self._require_reset()
        self._observe(*self._checked(action, value))

    def _require_reset(self) -> None:
        if not hasattr(self, "_problem"):
            raise RuntimeError(f"{self.name} has no problem yet: call reset(problem) first.")

    def _checked(self, action: Any, value: Any) -> tuple[Actions, Floats]:
        limits = (0, 1) if isinstance(self._problem, BernoulliProblem) else (-1e100, 1e100)
        if isinstance(value, np.ndarray | np.bool_) and value.size == 1:
            value = value.item()
        value = checks.number("value", int(value) if isinstance(value, bool) else value, *limits)
        return self._problem.checked_action(action), np.array([value])

    @classmethod
    def _plays(cls, problem: Problem) -> bool:
        return isinstance(problem, cls._problems)

    def _start(self, problem: Problem, seeds: Keys) -> None:
        """Begin one episode per seed."""
        if not isinstance(problem, EVERYTHING):
            raise TypeError(
                f"problem={checks.brief(problem)} is not allowed: pass env.unwrapped.problem."
            )
        if not self._plays(problem):
            from gp_bandit_agents.core.catalog import names_that_play

            raise ValueError(
                f"{self.name} cannot play {self._unplayable(problem)}. "
                f"These can: {', '.join(names_that_play(problem))}."
            )
        self._problem = problem
        self._count = len(seeds)
        self._t = 0
        self._draw_keys = subkeys(seeds, Role.AGENT.value)
        self._tie_keys = subkeys(seeds, Role.TIES.value)
        self._prepare()

    def _unplayable(self, problem: Problem) -> str:
        return PROBLEM_NAMES[type(problem)]

    def _observe(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self._learn(actions, values)
        self._t += uses_round

    @property
    def _round_keys(self) -> Keys:
        """This round's random streams, so that asking twice gives the same answer."""
        return subkeys(self._draw_keys, self._t)

    @property
    def _rounds_after_this(self) -> int:
        return max(self._problem.horizon - self._t - 1, 0)

    @property
    def _reads_observations(self) -> bool:
        return False

    def _check_environment(self, observation: str, *, is_wrapped: bool = False) -> None:  # noqa: B027
        """Once started, raise ValueError if it would be misjudged in an environment like this."""

    def _floats_per_episode(self, problem: Problem) -> int:
        """Roughly the memory that an episode needs, from which batch sizes follow."""
        return 8 * (problem.n_actions or 1)

    def _prepare(self) -> None:  # noqa: B027
        """Set up the state for `_count` episodes of `_problem`."""

    def _learn(self, actions: Actions, values: Floats) -> None:  # noqa: B027
        """Take in one observation per episode."""

    @abstractmethod
    def _choose(self, observations: Observations | None) -> Actions:
        """One action per episode."""
