"""Places that play one of a game's episodes after another."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Array, Env, Ints, Observations, Record
from gp_bandit_envs.core.copying import EpisodeCopy
from gp_bandit_envs.core.game import Batch, Game
from gp_bandit_envs.core.problem import Problem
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
        self._take_waiting: EpisodeCopy
        self._is_waiting = np.zeros(self._count, np.bool_)

    def current(self) -> Batch:
        if self.batch is None:
            raise gym.error.ResetNeeded("There is no episode yet: call reset() first.")
        return self.batch

    def problem_at(self, row: int) -> Problem:
        if self.batch is None:
            return self._game.problem
        return (
            self.batch.problem if self._is_single else self.batch.drawn.at(np.array([row])).problem
        )

    def observations(self) -> Observations:
        return self.current().observations()

    def reset(
        self,
        owner: Env | VectorEnv[Observations, object, Array],
        seed: int | None,
        options: Record | None,
    ) -> None:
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
            own = owner.np_random_seed or 0
            self._seed = int(own if own >= 0 else owner.np_random.integers(2**62))
        self.batch, self._waiting = self._start(numbers), None

    def restart(self, slots: Ints) -> None:
        """Begin the next episodes of these slots alone."""
        batch, count = self.current(), self._count
        numbers = batch.drawn.numbers
        if len(slots) == count:
            self.batch, self._waiting = self._start(numbers + count), None
            return
        if self._waiting is None:  # one more than the slots, which shows where the episodes lie
            self._waiting = self._start_ahead(np.append(numbers, numbers[-1]) + count)
            self._is_waiting[:] = True
            self._take_waiting = EpisodeCopy(batch, self._waiting, (count, count + 1))
        elif False in self._is_waiting[slots].tolist():
            empty = np.flatnonzero(~self._is_waiting)
            fresh = self._start_ahead(numbers[empty] + count)
            EpisodeCopy(self._waiting, fresh, (count + 1, len(empty)))(empty, np.arange(len(empty)))
            self._is_waiting[:] = True
        self._take_waiting(slots, slots)
        self._is_waiting[slots] = False

    def _start_ahead(self, numbers: Ints) -> Batch:
        batch = self._start(numbers)
        if self._game.truth.tracks_regret:
            batch.score.episodes.optimum  # noqa: B018  # found now for all, and then copied
        return batch

    def _start(self, numbers: Ints) -> Batch:
        assert self._seed is not None
        drawn = self._game.draw(self._seed, numbers)
        if self._is_single and drawn.told:
            drawn = drawn.at(slice(1))
        batch = Batch(self._game, drawn, self._observation)
        if drawn.problem.goal == "total":
            batch.score.episodes.stop_judging()
        for _ in batch.initial_rounds():
            pass
        return batch
