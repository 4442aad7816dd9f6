"""Places that play one of a game's episodes after another."""

from typing import Any

import gymnasium as gym
import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Ints, Observations
from gp_bandit_envs.core.game import Batch, Game
from gp_bandit_envs.numerics.streams import LAST_EPISODE


class Slots:
    """Slot j plays episodes j, j + count, and so on. `count=None` is the single environment's."""

    def __init__(self, game: Game, observation: str, count: int | None = None) -> None:
        self._game, self._observation = game, observation
        self._is_single, self._count = count is None, count or 1
        self._seed: int | None = None
        self.batch: Batch | None = None
        # Slots that end apart take their next episodes from a batch drawn ahead for them all.
        self._waiting: Batch | None = None
        self._is_waiting = np.zeros(self._count, np.bool_)

    def current(self) -> Batch:
        if self.batch is None:
            raise gym.error.ResetNeeded("There is no episode yet: call reset() first.")
        return self.batch

    def observations(self) -> Observations:
        observer = self.current().observer
        assert observer is not None
        return observer.read()

    def reset(self, owner: Any, seed: int | None, options: dict[str, Any] | None) -> None:
        """Begin the next episodes. With no seed yet, `owner` supplies its `np_random_seed`."""
        numbers = np.arange(self._count)
        checks.known_names("reset", options or {}, ["episode"], "option")
        if options:
            numbers += checks.integer("episode", options["episode"], 0, LAST_EPISODE)
        elif seed is None and self.batch is not None:
            numbers = self.batch.drawn.numbers + self._count
        if seed is not None:
            self._seed = seed
        elif self._seed is None:
            # Gymnasium reports −1 for a generator that the user has put in place.
            own = owner.np_random_seed
            self._seed = int(own if own >= 0 else owner.np_random.integers(2**62))
        self.batch, self._waiting = self._start(numbers), None

    def restart(self, slots: Ints) -> None:
        """Begin the next episodes of these slots alone."""
        batch, count = self.current(), self._count
        numbers = batch.drawn.numbers
        if len(slots) == count:
            self.batch, self._waiting = self._start(numbers + count), None
            return
        if self._waiting is None:
            self._waiting, self._is_waiting[:] = self._start(numbers + count), True
        elif not self._is_waiting[slots].all():
            empty = np.flatnonzero(~self._is_waiting)
            self._waiting._put(empty, self._start(numbers[empty] + count), np.arange(len(empty)))
            self._is_waiting[:] = True
        batch._put(slots, self._waiting, slots)
        self._is_waiting[slots] = False

    def _start(self, numbers: Ints) -> Batch:
        assert self._seed is not None
        drawn = self._game.draw(self._seed, numbers)
        if self._is_single and drawn.told:
            _, drawn = next(drawn.groups())
        batch = Batch(self._game, drawn, self._observation)
        for _ in batch.initial_rounds():
            pass
        return batch
