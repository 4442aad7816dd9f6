"""Checks that an agent or a game plays an episode alike again: alone, or after it was stored."""

import contextlib
import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_agents.benchmark.run.block import Block
from gp_bandit_agents.benchmark.run.dry_run import dry_run_copy
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import (
    AgentError,
    SeededGame,
    checked_batch_size,
    mixed_by,
    play_batch,
    run_block,
)
from gp_bandit_agents.core.player import Player
from gp_bandit_envs.arrays import ALL, Actions, Floats, Ints
from gp_bandit_envs.core.game import Batch
from gp_bandit_envs.core.goals import MEASURES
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

    Given an `earlier` recorder, it plays what that kept in this `row`, and notes any difference.
    """

    def __init__(self, earlier: "_Recorder | None" = None, row: int = 0) -> None:
        self.rounds: list[tuple[Actions, Floats | None]] = []
        self.differs, self._earlier, self._row = False, earlier, row

    def decided(self, batch: Batch, player: Player, actions: Actions) -> None:
        scores = None if player.belief is None else player.scores()[:_MOST_SCORES, :_MOST].copy()
        if self._earlier is not None:
            before, scored = self._earlier.rounds[len(self.rounds)]
            if scores is None or scored is None:
                own = actions[self._row % len(actions)]
                self.differs |= bool(np.abs(own - before[self._row]).max() > _SAME_POINT)
            else:
                self.differs |= not _are_alike(scores[:, 0], scored[: len(scores), self._row])
            actions[:] = before[self._row]
        self.rounds.append((actions[:_MOST].copy(), scores))

    def paid(self, values: Floats, rewards: Floats) -> None:
        if len(self.rounds) == _MOST_ROUNDS:
            raise _EnoughError

    def ended(self, batch: Batch, rows: slice) -> None:
        pass


def _are_alike(alone: Floats, together: Floats) -> bool:
    # A score near 0 may carry the rounding of the larger terms that it is made of.
    rounding = 1e-8 + 1e-5 * np.abs(alone).max(where=np.abs(alone) < 1e30, initial=0)
    return np.allclose(together, alone, rtol=1e-5, atol=rounding, equal_nan=True)


def _played(
    seeded: SeededGame, entrant: LabelledAgent, numbers: Ints, recorder: _Recorder
) -> _Recorder:
    drawn = seeded.game.draw(seeded.seed, numbers).at(ALL, mixed_by(seeded, entrant) - {"horizon"})
    with contextlib.suppress(_EnoughError):
        play_batch(seeded, entrant, drawn, np.array([drawn.problem.horizon]), recorder=recorder)
    return recorder


def _one_batch(seeded: SeededGame, entrant: LabelledAgent, count: int) -> Ints:
    count += count == seeded.game.problem.n_actions  # a square one would hide swapped axes
    drawn = seeded.game.draw(seeded.seed, range(_SEARCHED if seeded.game.problem.vary else count))
    return max(drawn.groups(mixed_by(seeded, entrant) - {"horizon"}), key=len)[:count]


def require_same_alone(
    seeded: SeededGame, entrant: LabelledAgent, together: int = _TOGETHER
) -> None:
    """Play episodes as a run would, so many `together`, and then a few alone, the last first."""
    few = int(np.clip(_DECISIONS // seeded.game.problem.horizon, _FEWEST, _MOST))
    with dry_run_copy(entrant) as trial, one_blas_thread():
        batches = list(np.arange(few)[:, None])
        if entrant.is_batched:
            most = min(together, _TOGETHER, checked_batch_size(seeded, trial))
            batches = [_one_batch(seeded, trial, max(few, most))]
        first = [(numbers, _played(seeded, trial, numbers, _Recorder())) for numbers in batches]
        for numbers, earlier in reversed(first):
            for row in reversed(range(min(few, len(numbers)))):
                # A network rounds by the size of its batch, which can settle a tie. So it gets a
                # second try, in a batch of that size which holds nothing but this episode.
                is_network = entrant.is_batched and earlier.rounds[0][1] is None
                tries = (np.full(size, numbers[row]) for size in [1, *[len(numbers)] * is_network])
                if all(_played(seeded, trial, x, _Recorder(earlier, row)).differs for x in tries):
                    raise ValueError(_MIXES if entrant.is_batched else _REMEMBERS)


def are_same(again: ArrayLike, stored: ArrayLike, scale: ArrayLike | None = None) -> bool:
    """To six digits of the largest in each row. A measure that is not tracked is NaN in both."""
    rounding = 1e-6 * np.fmax.reduce(np.abs(stored if scale is None else scale), 1, keepdims=True)
    return (
        np.shape(again) == np.shape(stored)
        and not (abs(np.subtract(again, stored)) > rounding).any()
    )


def sample_values(seeded: SeededGame) -> list[float]:
    """What a few fixed plays are paid, which shows a change in the game whatever its cause."""
    drawn = seeded.game.draw(0, range(2))
    problem, score = drawn.problem, Batch(seeded.game, drawn).score
    values = list(score.episodes.optimum) if seeded.game.truth.tracks_regret else []
    for shares in np.random.RandomState(0).rand(min(problem.horizon, 8), 2, *problem.actions.shape):
        actions = shares if problem.n_actions is None else (shares * problem.n_actions).astype(int)
        values += list(score.step(problem.actions.checked_batch(actions, 2))[0])
    return [float(value) for value in values]


def require_same_game(seeded: SeededGame) -> None:
    if not are_same([sample_values(seeded)], [sample_values(seeded)]):
        raise ValueError(
            f"{type(seeded.game.truth).__name__} pays the same plays differently the second time, "
            "so agents would not meet the same episodes. Take every random number from draws, as "
            "in scipy.stats.expon.ppf(draws.uniform(1)[:, 0])."
        )


def _of_the_goal(block: Block) -> Floats:
    return np.array([block.measures[name] for name in MEASURES])


class _Script:
    def __init__(self, actions: Actions) -> None:
        self._actions = iter(actions)

    def reset(self, problem: object, seed: int | None = None) -> None:
        pass

    def act(self, observation: object) -> object:
        return next(self._actions)

    def update(self, action: object, value: float) -> None:
        pass


def from_its_actions(seeded: SeededGame, block: Block) -> Block | None:
    """A stored episode with any measures that it lacked, or None if the game now pays otherwise."""
    try:
        script = LabelledAgent("stored", _Script(block.played[block.first].actions), identity="-")
        again = run_block(seeded, script, Task(0, range(block.first, block.first + 1), 1))
    except (AgentError, TypeError):  # they are not actions of this game
        return None
    if not are_same(_of_the_goal(again).T, _of_the_goal(block).T):
        return None
    return dataclasses.replace(block, measures=again.measures | block.measures)


def plays_again(
    seeded: SeededGame, entrant: LabelledAgent, block: Block, sample: int, size: int
) -> bool:
    """Whether it gets a block's results in the first `sample` episodes of it."""
    span, stored = range(block.first, block.first + block.count), _of_the_goal(block)
    # A network rounds differently in a smaller batch, so the whole block has the last word.
    for episodes in dict.fromkeys([span[:sample], span if entrant.is_batched else span[:sample]]):
        again = _of_the_goal(run_block(seeded, entrant, Task(0, episodes, size)))
        if are_same(again, stored[:, : len(episodes)], stored):
            return True
    return False
