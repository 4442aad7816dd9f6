"""What an agent is, and the base class that lets a built-in one play many episodes at once."""

from __future__ import annotations

import inspect
import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.core.player import Player
from gp_bandit_envs import CannotPlay, Problem, checks
from gp_bandit_envs.arrays import Floats, Keys, Record

OURS = ("gp_bandit_envs", "gp_bandit_agents")


def given_or_new(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else checks.integer("seed", seed, 0)


@runtime_checkable
class Agent(Protocol):
    """Any object with these three methods is an agent. It need not inherit from anything."""

    def reset(self, problem: Any, seed: int | None = None) -> None:
        """Begin an episode of `problem`, forgetting the last one."""

    def act(self, observation: Any) -> Any:
        """Choose an action."""

    def update(self, action: Any, value: float) -> None:
        """Learn the value of an action, which uses up one round."""


class BatchAgent(ABC):
    """An agent whose player takes a batch of episodes. Its three methods are a batch of one.

    Its parameters are the arguments of its constructor, kept under their own names. The first line
    of its docstring is its rule.
    """

    name: ClassVar[str]
    playing: Player | None = None  # the player behind the three methods

    def __new__(cls, *args: object, **parameters: object) -> Self:
        if cls.__module__.startswith(OURS) and parameters:
            checks.known_names(cls.name, parameters, cls.defaults(), "parameter")
        return super().__new__(cls)

    @abstractmethod
    def new_player(self, problem: Problem, seeds: Keys) -> Player:
        """Raises CannotPlay, with a clause that says why, for a game that is beyond it."""

    def start(self, problem: Problem, seeds: Keys) -> Player:
        """A player for one episode per seed. The agent itself is left as it was."""
        if not isinstance(problem, Problem):
            raise TypeError(
                f"problem={checks.brief(problem)} is not allowed: pass env.unwrapped.problem."
            )
        try:
            return self.new_player(problem, seeds)
        except CannotPlay as error:
            raise CannotPlay(f"{self.name} cannot play {problem.title}: {error}.") from None

    def mixes(self, problem: Problem) -> Collection[str]:
        """The drawn arguments in which the episodes of one player may differ."""
        return ()

    # The three methods

    def reset(
        self,
        problem: Problem,
        seed: int | None = None,
        history: Iterable[tuple[ArrayLike, float]] = (),
    ) -> None:
        """Begin an episode. `history` holds earlier (action, value) pairs, which use no round."""
        seed = given_or_new(seed)
        player = self.start(problem, np.array([seed % 2**64], np.uint64))
        problem.require_one_game("An agent")
        self.playing = player
        for action, value in history or ():
            if problem.context_size and problem.fixed_context is None:
                raise ValueError(
                    "A history holds no contexts, so it needs a game whose context never changes, "
                    "as with an array of features."
                )
            self._learn(action, value, uses_round=False)

    def act(self, observation: ArrayLike | None = None) -> Any:
        """The next action: an int, or a point on the cube."""
        player, seen = self.started(), None
        size = player.problem.context_size
        if observation is not None and (size or player.reads_observations):
            seen = np.asarray(observation, np.float32)[None]
            if size and (seen.ndim != 2 or seen.size < size):
                raise ValueError(
                    f"observation={checks.brief(observation)} is not allowed: it must begin with "
                    f"the {size} numbers of the context."
                )
            if size:
                player.see_context(seen[:, :size].copy())
        self._require_context()
        action = player.choose(seen)[0]
        return action.item() if np.ndim(action) == 0 else action

    def update(self, action: ArrayLike, value: float) -> None:
        """Learn the value of an action, which need not be the one chosen. It uses up one round."""
        self._learn(action, value, uses_round=True)

    def scores(self) -> Floats:
        """The number per arm or candidate that the next `act` maximises."""
        self._require_context()
        return np.array(self.started().scores()[:, 0])

    @property
    def points(self) -> Floats:
        """On the GP, the point that each entry of `scores()` belongs to."""
        if (watched := getattr(self.started().belief, "watched", None)) is None:
            raise AttributeError("points is for the GP game: on arms, score i belongs to arm i.")
        return np.array(watched)

    def started(self) -> Player:
        if self.playing is None:
            raise RuntimeError(f"{self.name} has no problem yet: call reset(problem) first.")
        return self.playing

    def _require_context(self) -> None:
        if (player := self.started()).problem.context_size and player.context is None:
            raise TypeError(f"{self.name} needs this round's context: call act(observation).")

    def _learn(self, action: ArrayLike, value: object, *, uses_round: bool) -> None:
        player = self.started()
        self._require_context()
        if isinstance(value, np.ndarray | np.bool_) and value.size == 1:
            value = value.item()
        value = int(value) if isinstance(value, bool) else value
        values = np.array([checks.number("value", value, *player.problem.value_range)])
        actions = player.problem.actions.checked(action)
        if self.trusts_the_prior():
            player.problem.warn_if_implausible(actions, values)
        player.learn(actions, values, uses_round=uses_round)
        if player.problem.fixed_context is None:
            player.context = None

    def trusts_the_prior(self) -> bool:
        return True

    # What a comparison asks

    @classmethod
    def defaults(cls) -> Record:
        """Each parameter, with its default."""
        found = inspect.signature(cls.__init__).parameters.values()
        return {
            p.name: p.default
            for p in found
            if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name != "self"
        }

    def parameters(self) -> Record:
        return {name: getattr(self, name, None) for name in self.defaults()}

    def recorded_parameters(self) -> Record:
        return self.parameters()

    def label(self) -> str:
        return type(self).__name__

    def runs_users_code(self) -> bool:
        """Whether a user's own code sees whole batches, and so must be checked."""
        return not type(self).__module__.startswith(OURS)

    def training_seeds(self) -> set[int]:
        return set()

    def caveats(self, truth: Record) -> list[str]:
        """What to warn of beside its results, in a game with this `fixed_truth`."""
        return []

    def assumptions(self) -> list[str]:
        """What its results should note, though it is no cause for a warning."""
        return []
