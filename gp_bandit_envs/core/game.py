"""A game. The single environment, the vector environments and `compare` all play its batches."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gp_bandit_envs.arrays import ALL, Actions, Floats, Index, Ints, Observations, Record
from gp_bandit_envs.core.goals import Goal
from gp_bandit_envs.core.observers import observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.core.truth import Truth
from gp_bandit_envs.numerics.streams import Role

# By each problem's id. The problem itself must hold nothing of the truth.
_departures: dict[int, str | None] = {}


def departure_of(problem: Problem) -> str | None:
    """What keeps the game that this problem came from off its stated prior, if anything."""
    unknown = "a problem that is no environment's own, such as a copy"
    return _departures.get(id(problem.largest_game), unknown)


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

    def __setstate__(self, state: Record) -> None:
        vars(self).update(state)
        self.__post_init__()

    def with_expected_regret(self) -> "Game":
        """The same game, with that measure."""
        if self.goal.measures_expected_regret:
            return self
        return Game(self.problem, self.truth, self.truth.goal_with_expected_regret())

    def draw(self, seed: int, numbers: Ints | range) -> Drawn:
        if isinstance(numbers, range):
            numbers = np.arange(numbers.start, numbers.stop)
        return self.truth.tasks.draw(self.problem, seed, numbers)


class Batch:
    """Episodes in progress, with their score and, if a kind is named, their observations."""

    initial_actions: Actions | None = None
    initial_values: Floats | None = None

    def __init__(self, game: Game, drawn: Drawn, observation: str | None = None) -> None:
        self.drawn, self.problem, count = drawn, drawn.problem, len(drawn.numbers)
        self.score = game.goal(game.truth, drawn)
        self.observer = observer_for(self.problem, observation, count) if observation else None
        self._show_context()

    def _show_context(self) -> None:
        if self.observer is not None and (context := self.score.episodes.context) is not None:
            self.observer.see_context(context)

    def observations(self, episodes: Index = ALL) -> Observations:
        assert self.observer is not None
        return self.observer.read(episodes)

    def step(self, actions: Actions) -> tuple[Floats, Floats]:
        """Play checked actions, and return the values and the rewards."""
        values, rewards = self.score.step(actions)
        if self.observer is not None:
            self.observer.update(actions, values)
            if self.score.episodes.changes:
                self._show_context()
        return values, rewards

    def initial_rounds(self) -> Iterator[tuple[Actions, Floats]]:
        """Play the environment's own rounds, one at a time. Nobody is paid in them."""
        played, count = [], self.problem.n_initial
        plan = self.problem.actions.distinct(self.drawn.draws(Role.INITIAL), count) if count else []
        for actions in plan:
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
