"""The check that an agent plays an episode alike, whichever others are played with it."""

import contextlib
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.rehearsal import rehearsed
from gp_bandit_agents.benchmark.run.runner import Arena, groups, play_batch
from gp_bandit_envs.arrays import Actions, Floats, Ints
from gp_bandit_envs.core.game import Batch
from gp_bandit_envs.numerics.covariance import one_blas_thread

_DECISIONS, _FEWEST, _MOST = 150, 3, 10  # a short game is played in more episodes
_MOST_ROUNDS = 10_000
_SEARCHED = 2000  # episodes, for some that `vary` lets play together
_SAME_POINT = 1e-3

_MIXES = (
    "its actions depend on the other episodes of a batch, so none could be replayed. Keep each "
    "episode to itself: name the axis of every mean, max or softmax (a rule reduces over actions "
    "with axis=0, and a policy with axis=1), put a network into eval mode, take random numbers "
    "from draws (round.draws in a rule), and let no rounding decide between equal actions."
)
_REMEMBERS = (
    "it plays an episode differently the second time, so it remembers past episodes or ignores "
    "its seed. Let reset(problem, seed) forget all, and take every random number from that seed."
)


class _EnoughError(Exception):
    pass


class _Recorder:
    """Keeps a batch's actions. Given `earlier` ones, it plays those and counts the differences."""

    def __init__(self, earlier: list[Actions] | None = None) -> None:
        self.actions: list[Actions] = []
        self.differences, self._earlier = 0, earlier

    def decided(self, batch: Batch, player: Any, actions: Actions) -> None:
        if self._earlier is not None:
            before = self._earlier[len(self.actions)]
            if np.abs(actions - before).max() > _SAME_POINT:
                self.differences += not _is_a_tie(player, before)
            actions[:] = before
        self.actions.append(actions.copy())

    def paid(self, values: Floats, rewards: Floats) -> None:
        if len(self.actions) == _MOST_ROUNDS:
            raise _EnoughError


def _is_a_tie(player: Any, action: Actions) -> bool:
    """Whether a rule scores this action as highly as its own choice, but for rounding."""
    if player.belief is None:
        return False
    scores = player.scores()[:, 0]
    rounding = 1e-9 * np.abs(scores).max(where=np.abs(scores) < 1e30, initial=0)
    tied = player.belief._actions(np.flatnonzero(scores >= scores.max() - rounding))
    return len(tied) > 1 and bool((tied == action).reshape(len(tied), -1).all(axis=1).any())


def _played(arena: Arena, entrant: Entrant, numbers: Ints, recorder: _Recorder) -> _Recorder:
    _, drawn = next(groups(arena, entrant, numbers))
    with contextlib.suppress(_EnoughError):
        play_batch(arena, entrant, drawn, np.array([drawn.problem.horizon]), recorder=recorder)
    return recorder


def _batches(arena: Arena, entrant: Entrant) -> list[Ints]:
    problem = arena.game.problem
    count = int(np.clip(_DECISIONS // problem.horizon, _FEWEST, _MOST))
    count += count == problem.n_actions  # a square batch would hide axes that are swapped
    if not entrant.is_batched:
        return list(np.arange(count)[:, None])
    largest = np.arange(0)
    for rows, _ in groups(arena, entrant, range(_SEARCHED if problem._varies else count)):
        if len(largest := max(largest, rows, key=len)) >= count:
            break
    return [largest[:count]]


def require_same_alone(arena: Arena, entrant: Entrant) -> None:
    """Play a few episodes as a run would, and then each alone, in the opposite order."""
    with rehearsed(entrant) as trial, one_blas_thread():
        played: dict[int, list[Actions]] = {}
        for numbers in _batches(arena, trial):
            actions = _played(arena, trial, numbers, _Recorder()).actions
            played |= {
                n: [each[row : row + 1] for each in actions] for row, n in enumerate(numbers)
            }
        differences = sum(
            _played(arena, trial, np.array([number]), _Recorder(actions)).differences
            for number, actions in reversed(played.items())
        )
    # A network rounds differently in a batch, which once in a long while settles a near tie.
    forgiven = entrant.is_batched and sum(map(len, played.values())) >= 100
    if differences > forgiven:
        raise ValueError(_MIXES if entrant.is_batched else _REMEMBERS)
