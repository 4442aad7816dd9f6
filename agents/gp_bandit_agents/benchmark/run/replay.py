"""The check that an agent plays an episode alike, whichever others are played with it."""

import contextlib
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.rehearsal import rehearsed
from gp_bandit_agents.benchmark.run.runner import Arena, checked_batch_size, groups, play_batch
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.game import Batch
from gp_bandit_envs.numerics.covariance import one_blas_thread

_DECISIONS, _FEWEST, _MOST = 150, 3, 10  # a short game is played in more episodes
_TOGETHER = 64  # episodes, since a maximum over a few is much like each one's own
_MOST_ROUNDS, _MOST_SCORES = 10_000, 256
_SEARCHED = 2000  # episodes, for some that `vary` lets play together
_SAME_POINT = 1e-3

_MIXES = (
    "its actions depend on the other episodes of a batch, so none could be replayed. Keep each "
    "episode to itself: name the axis of every mean, max or softmax (a rule reduces over actions "
    "with axis=0, and a policy with axis=1), put a network into eval mode, and take random "
    "numbers from draws (round.draws in a rule)."
)
_REMEMBERS = (
    "it plays an episode differently the second time, so it remembers past episodes or ignores "
    "its seed. Let reset(problem, seed) forget all, and take every random number from that seed."
)


class _EnoughError(Exception):
    pass


class _Recorder:
    """Keeps the first episodes' actions, and any scores.

    Given an `earlier` recorder, it plays what that kept in this `row`, and counts the differences.
    """

    def __init__(self, earlier: "_Recorder | None" = None, row: int = 0) -> None:
        self.rounds: list[tuple[Actions, Floats | None]] = []
        self.differences, self._earlier, self._row = 0, earlier, row

    def decided(self, batch: Batch, player: Any, actions: Actions) -> None:
        scores = None if player.belief is None else player.scores()[:_MOST_SCORES, :_MOST].copy()
        if self._earlier is not None:
            before, scored = self._earlier.rounds[len(self.rounds)]
            if scores is None or scored is None:
                own = actions[self._row % len(actions)]
                self.differences += bool(np.abs(own - before[self._row]).max() > _SAME_POINT)
            else:
                self.differences += not _are_alike(scores[:, 0], scored[:, self._row])
            actions[:] = before[self._row]
        self.rounds.append((actions[:_MOST].copy(), scores))

    def paid(self, values: Floats, rewards: Floats) -> None:
        if len(self.rounds) == _MOST_ROUNDS:
            raise _EnoughError


def _are_alike(alone: Floats, together: Floats) -> bool:
    # A score near 0 may carry the rounding of the larger terms that it is made of.
    rounding = 1e-8 + 1e-5 * np.abs(alone).max(where=np.abs(alone) < 1e30, initial=0)
    return np.allclose(together, alone, rtol=1e-5, atol=rounding, equal_nan=True)


def _played(arena: Arena, entrant: Entrant, numbers: Ints, recorder: _Recorder) -> _Recorder:
    _, drawn = next(groups(arena, entrant, numbers))
    with contextlib.suppress(_EnoughError):
        play_batch(arena, entrant, drawn, np.array([drawn.problem.horizon]), recorder=recorder)
    return recorder


def _one_batch(arena: Arena, entrant: Entrant, count: int) -> Ints:
    count += count == arena.game.problem.n_actions  # a square one would hide swapped axes
    largest = np.arange(0)
    for rows, _ in groups(
        arena, entrant, range(_SEARCHED if arena.game.problem._varies else count)
    ):
        if len(largest := max(largest, rows, key=len)) >= count:
            break
    return largest[:count]


def require_same_alone(arena: Arena, entrant: Entrant, together: int = _TOGETHER) -> None:
    """Play episodes as a run would, so many `together`, and then a few alone, the last first."""
    few = int(np.clip(_DECISIONS // arena.game.problem.horizon, _FEWEST, _MOST))
    with rehearsed(entrant) as trial, one_blas_thread():
        batches = list(np.arange(few)[:, None])
        if entrant.is_batched:
            most = min(together, _TOGETHER, checked_batch_size(arena, trial))
            batches = [_one_batch(arena, trial, max(few, most))]
        first = [(numbers, _played(arena, trial, numbers, _Recorder())) for numbers in batches]
        for numbers, earlier in reversed(first):
            for row in reversed(range(min(few, len(numbers)))):
                # A network rounds by the size of its batch, which can settle a tie. So it gets a
                # second try, in a batch of that size which holds nothing but this episode.
                is_network = entrant.is_batched and earlier.rounds[0][1] is None
                tries = (np.full(size, numbers[row]) for size in [1, *[len(numbers)] * is_network])
                if all(
                    _played(arena, trial, x, _Recorder(earlier, row)).differences for x in tries
                ):
                    raise ValueError(_MIXES if entrant.is_batched else _REMEMBERS)
