"""A game. The single environment, the vector environments and `compare` all play its batches."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.observers import observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.rows import Rows
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import Truth

# By each problem's id. The problem itself must hold nothing of the truth.
_departures: dict[int, str | None] = {}


def departure_of(problem: Problem) -> str | None:
    """What keeps the game that this problem came from off its stated prior, if anything."""
    unknown = "a problem that is no environment's own, such as a copy"
    return _departures.get(id(problem._frame), unknown)


@dataclass(frozen=True)
class Game:
    """Under `vary`, its problem is the largest."""

    problem: Problem
    truth: Truth
    goal: type[Goal]

    def __post_init__(self) -> None:
        if (key := id(self.problem)) not in _departures:
            weakref.finalize(self.problem, _departures.pop, key, None)
        _departures[key] = _departures.get(key) or self.truth.departure_from_prior()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def draw(self, seed: int, numbers: Ints | range) -> Drawn:
        if isinstance(numbers, range):
            numbers = np.arange(numbers.start, numbers.stop)
        return self.truth.tasks.draw(self.problem, seed, numbers)


class Batch(Rows):
    """Episodes in progress, with their score and, if a kind is named, their observations."""

    # `drawn` goes last, because a search for the optima is remembered by its episode numbers.
    _by_row = ("score", "observer", "initial_actions", "initial_values", "drawn")
    initial_actions: Actions | None = None
    initial_values: Floats | None = None

    def __init__(self, game: Game, drawn: Drawn, observation: str | None = None) -> None:
        self.drawn, self.problem, count = drawn, drawn.problem, len(drawn.numbers)
        self.score = game.goal(game.truth, drawn)
        self.observer = observer_for(self.problem, observation, count) if observation else None

    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        """Play checked actions, and return the values and the rewards."""
        values, rewards = self.score.step(actions)
        if self.observer is not None:
            self.observer.update(actions, values)
        return values, rewards

    def initial_rounds(self) -> Iterator[tuple[Actions, Floats]]:
        """Play the environment's own rounds, one at a time. Nobody is paid in them."""
        played = []
        for actions in self.score.truth.initial_actions(self.drawn):
            played.append((actions, self.step(actions)[0]))
            self.score.total_reward = np.zeros(len(actions))
            yield played[-1]
        if played:
            actions, values = (np.stack(x, axis=1) for x in zip(*played, strict=True))
            self.initial_actions, self.initial_values = actions, values

    def initial(self, row: int) -> list[tuple[Actions, float]]:
        """An episode's initial rounds, as (action, value) pairs."""
        if self.initial_actions is None or self.initial_values is None:
            return []
        own = self.initial_actions[row]
        actions = list(own.copy()) if own.ndim > 1 else own.tolist()
        return list(zip(actions, self.initial_values[row].tolist(), strict=True))
