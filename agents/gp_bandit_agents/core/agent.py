"""What an agent is, and the base class that lets a built-in one play many episodes at once."""

from __future__ import annotations

import dataclasses
import secrets
from collections.abc import Iterable
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from gp_bandit_agents.core.catalog import names_that_play
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import Problem, checks
from gp_bandit_envs.arrays import Keys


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
class BatchAgent:
    """An agent whose `_player` plays a batch of episodes. Its three methods are a batch of one.

    The dataclass fields are its parameters. The first line of its docstring is its rule.
    """

    name: ClassVar[str]
    _player: ClassVar[Any]
    _families: ClassVar[tuple[str, ...] | None] = None  # those that its formula holds for, or all
    _wraps_users_code: ClassVar[bool] = False

    def __new__(cls, *args: Any, **parameters: Any) -> Self:
        allowed = [field.name for field in dataclasses.fields(cls)]
        if "__dataclass_fields__" in vars(cls):
            checks.known_names(getattr(cls, "name", cls.__name__), parameters, allowed, "parameter")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        """Check the parameters."""

    def reset(
        self, problem: Problem, seed: int | None = None, history: Iterable[tuple[Any, float]] = ()
    ) -> None:
        """Begin an episode. `history` holds earlier (action, value) pairs, which use no round."""
        seed = secrets.randbits(64) if seed is None else checks.integer("seed", seed, 0)
        player = self._start(problem, np.array([seed % 2**64], np.uint64))
        problem._require_one_game("An agent")
        self._playing = player
        for action, value in history or ():
            self._learn(action, value, uses_round=False)

    def act(self, observation: Any = None) -> Any:
        """The next action: an int, or a point on the cube."""
        player = self._started()
        wanted = player.reads_observations and observation is not None
        action = player.choose(np.asarray(observation, np.float32)[None] if wanted else None)[0]
        return action.item() if np.ndim(action) == 0 else action

    def update(self, action: Any, value: float) -> None:
        """Learn the value of an action, which need not be the one chosen. It uses up one round."""
        self._learn(action, value, uses_round=True)

    def _started(self) -> Any:
        if not hasattr(self, "_playing"):
            raise RuntimeError(f"{self.name} has no problem yet: call reset(problem) first.")
        return self._playing

    def _learn(self, action: Any, value: Any, *, uses_round: bool) -> None:
        problem = self._started().problem
        if isinstance(value, np.ndarray | np.bool_) and value.size == 1:
            value = value.item()
        value = int(value) if isinstance(value, bool) else value
        values = np.array([checks.number("value", value, *problem._value_range)])
        actions = problem.checked_action(action)
        if self._trusts_the_prior():
            problem._warn_if_implausible(actions, values)
        self._playing.learn(actions, values, uses_round=uses_round)

    @classmethod
    def _plays(cls, problem: Problem) -> bool:
        return cls._families is None or problem.family in cls._families

    def _trusts_the_prior(self) -> bool:
        return True

    def _mixes(self, problem: Problem) -> tuple[str, ...]:
        """The arguments in which the episodes of one player may differ."""
        return ()

    def _unplayable(self, problem: Problem) -> str:
        return problem._title or f"{problem.family.capitalize()} arms"

    def _start(self, problem: Problem, seeds: Keys) -> Player:
        """A player for one episode per seed. The agent itself is left as it was."""
        if not isinstance(problem, Problem):
            raise TypeError(
                f"problem={checks.brief(problem)} is not allowed: pass env.unwrapped.problem."
            )
        if not self._plays(problem):
            raise ValueError(
                f"{self.name} cannot play {self._unplayable(problem)}. "
                f"These can: {', '.join(names_that_play(problem))}."
            )
        return self._new_player(problem, seeds)

    def _new_player(self, problem: Problem, seeds: Keys) -> Player:
        player: Player = self._player(self, problem, seeds)
        return player

    def _label(self) -> str:
        return type(self).__name__

    def _parameters(self) -> dict[str, Any]:
        """What results record of it."""
        return parameters_of(self)

    def _training_seeds(self) -> set[int]:
        return set()

    def _caveats(self, truth: dict[str, Any]) -> list[str]:
        """What to warn of beside its results, in a game with this `fixed_truth`."""
        return []

    def _assumptions(self) -> list[str]:
        """What its results should note, though it is no cause for a warning."""
        return []


def parameters_of(agent: Any) -> dict[str, Any]:
    fields = dataclasses.fields(agent) if dataclasses.is_dataclass(agent) else ()
    return {field.name: getattr(agent, field.name, None) for field in fields if field.init}
