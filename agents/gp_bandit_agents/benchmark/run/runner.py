"""Playing one agent through one block of episodes."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Protocol, cast

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.forecast import Forecast
from gp_bandit_agents.benchmark.run.planning import Task, batch_size
from gp_bandit_agents.core.player import Player
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys, Observations
from gp_bandit_envs.core.game import Batch, Game
from gp_bandit_envs.core.goals import ALL_MEASURES
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.numerics.covariance import one_blas_thread
from gp_bandit_envs.numerics.streams import agent_seeds

_MAX_CHECKPOINTS = 200
Advance = Callable[[int], None] | None  # it hears of each further number of decisions made


class AgentError(RuntimeError):
    """An agent raised or played an illegal action. The message says how to replay it."""


@dataclasses.dataclass(frozen=True)
class Arena:
    """What all agents of a comparison share. `env_call` is the code that makes the environment."""

    game: Game
    observation: str
    seed: int
    env_call: str


@dataclasses.dataclass(frozen=True)
class Block:
    """The outcome of consecutive episodes.

    `measures` has a row for each of ALL_MEASURES, with or without the last. The regret curve is
    kept only as its mean and its sum of squared deviations at each checkpoint, so memory does not
    grow with episodes × steps.
    """

    first: int
    measures: Floats
    curve_mean: Floats
    curve_squares: Floats

    @property
    def count(self) -> int:
        return int(self.measures.shape[1])

    @classmethod
    def join(cls, blocks: list[Block]) -> Block:
        counts = np.array([[block.count] for block in blocks])
        means = np.array([block.curve_mean for block in blocks])
        mean = (counts * means).sum(axis=0) / counts.sum()
        within = np.sum([block.curve_squares for block in blocks], axis=0)
        between = (counts * (means - mean) ** 2).sum(axis=0)
        shared = min(len(block.measures) for block in blocks)
        measures = np.concatenate([block.measures[:shared] for block in blocks], axis=1)
        return cls(blocks[0].first, measures, mean, within + between)


def checkpoints(horizon: int) -> Ints:
    """Every step of a short game. Otherwise steps that suit both a linear and a log axis."""
    if horizon <= _MAX_CHECKPOINTS:
        return np.arange(1, horizon + 1)
    half = _MAX_CHECKPOINTS // 2
    steps = [np.linspace(0, horizon, half + 1)[1:], np.geomspace(1, horizon, half)]
    return np.unique(np.rint(np.concatenate(steps)).astype(np.int64))


class _OneAtATime(Player):
    """Any three-method agent, as a batch of one."""

    reads_observations = True
    _action: Any = None

    def __init__(self, agent: Any, problem: Problem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        agent.reset(problem, seed=int(seeds[0]))

    def choose(self, observations: Observations | None) -> Actions:
        assert observations is not None
        self._action = self.agent.act(observations[0])
        return np.asarray(self.problem.checked_action(self._action))

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        if self._action is None:  # the environment played this round itself
            self._action = actions[0].copy() if actions.ndim > 1 else actions.item()
        self.agent.update(self._action, values.item())
        self._action = None


def groups(arena: Arena, entrant: Entrant, episodes: range | Ints) -> Iterator[tuple[Ints, Drawn]]:
    """The episodes, split into those that one player can take together."""
    mixed = entrant.agent._mixes(arena.game.problem) if entrant.is_batched else ()
    return arena.game.draw(arena.seed, episodes).groups(mixed)


def start(entrant: Entrant, drawn: Drawn) -> Player:
    seeds = agent_seeds(drawn.seed, drawn.numbers)
    if entrant.is_batched:
        return cast(Player, entrant.agent._start(drawn.problem, seeds))
    return _OneAtATime(entrant.agent, drawn.problem, seeds)


def checked_batch_size(arena: Arena, entrant: Entrant) -> int:
    """The usual batch size. A batched agent can refuse the game here, before any work starts."""
    truth = arena.game.truth
    if not entrant.is_batched:
        return batch_size(min(50, 20_000 // truth.problem.horizon), truth.floats_per_episode)
    with entrant.playing():
        for problem in truth.problem._variants():
            player = entrant.agent._start(problem, np.zeros(1, np.uint64))
    player.check_environment(arena.observation)
    return batch_size(truth.batch_size, truth.floats_per_episode + player.floats_per_episode())


class Recorder(Protocol):
    """Is shown every decision of a batch."""

    def decided(self, batch: Batch, player: Player, actions: Actions) -> None: ...

    def paid(self, values: Floats, rewards: Floats) -> None: ...


def keep_freed_memory() -> None:
    """Stop glibc from returning each round's temporary arrays to the system.

    Faulting them in again can take half the time. Freeing one large array, which is never
    touched, raises both of its thresholds: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(32_000_000, np.uint8)


@contextlib.contextmanager
def in_batches(entrant: Entrant, task: Task) -> Iterator[list[range]]:
    """A task's batches, and the conditions to play them in."""
    keep_freed_memory()
    episodes, size = task.episodes, task.batch_size if entrant.is_batched else 1
    with entrant.playing(), one_blas_thread():
        yield [episodes[at : at + size] for at in range(0, len(episodes), size)]


def run_block(arena: Arena, entrant: Entrant, task: Task, advance: Advance = None) -> Block:
    with in_batches(entrant, task) as batches:
        first = _run_batch(arena, entrant, batches[0], advance, task.foresees)
        return Block.join([first, *(_run_batch(arena, entrant, b, advance) for b in batches[1:])])


def _run_batch(
    arena: Arena, entrant: Entrant, episodes: range, advance: Advance, foresees: int = 0
) -> Block:
    marks, count = checkpoints(arena.game.problem.horizon), len(episodes)
    measures, curve = np.empty((len(ALL_MEASURES), count)), np.empty((len(marks), count))
    for rows, drawn in groups(arena, entrant, episodes):
        batch, own = play_batch(arena, entrant, drawn, marks, advance, foresees=foresees)
        foresees = 0
        found = batch.score.measures()
        measures = measures[: len(found)]
        measures[:, rows] = found
        if len(rows) == count:
            curve = own
        else:
            curve[:, rows] = own
    mean = curve.mean(axis=1)
    curve -= mean[:, None]
    return Block(episodes.start, measures, mean, np.einsum("ij,ij->i", curve, curve))


def play_batch(
    arena: Arena,
    entrant: Entrant,
    drawn: Drawn,
    marks: Ints,
    advance: Advance = None,
    recorder: Recorder | None = None,
    foresees: int = 0,
) -> tuple[Batch, Floats]:
    """The finished batch, and its curve at these rounds. Past its end a curve stays level."""
    count, horizon = len(drawn.numbers), drawn.problem.horizon
    curve = np.empty((len(marks), count))
    in_agent, step = True, 0
    try:
        player = start(entrant, drawn)
        in_agent, is_observed = False, player.reads_observations or recorder is not None
        batch = Batch(arena.game, drawn, arena.observation if is_observed else None)
        observer, marked = batch.observer, {mark: row for row, mark in enumerate(marks.tolist())}
        rounds = itertools.chain(batch.initial_rounds(), itertools.repeat(None))
        reported, forecast = 0, Forecast(entrant.label, arena.game.problem.horizon, count, foresees)
        for step, initial in zip(range(1, horizon + 1), rounds):  # noqa: B905
            if initial is None:
                observations = observer.read() if observer and player.reads_observations else None
                in_agent = True
                actions = player.choose(observations)
                if recorder is not None:
                    recorder.decided(batch, player, actions)
                in_agent = False
                values, rewards = batch.step(actions)
                if recorder is not None:
                    recorder.paid(values, rewards)
            else:
                actions, values = initial
            in_agent = True
            player.learn(actions, values)
            in_agent = False
            if step in marked:
                curve[marked[step]] = batch.score.curve()
                if foresees:
                    forecast.reached(step)
                if advance is not None:
                    advance((step - reported) * count)
                    reported = step
    except (Exception, SystemExit) as error:
        if not in_agent:
            raise
        for number in drawn.numbers.tolist() if count > 1 else ():
            # One at a time, the episode at fault names itself.
            _run_batch(arena, entrant, range(number, number + 1), None)
        when = f"at step {step}" if step else "in reset"
        raise _agent_error(arena, entrant, int(drawn.numbers[0]), when, error) from error
    if horizon < arena.game.problem.horizon:
        curve[marks > horizon] = batch.score.curve()
        if advance is not None:
            advance((arena.game.problem.horizon - reported) * count)
    return batch, curve


def _agent_error(
    arena: Arena, entrant: Entrant, episode: int, when: str, error: BaseException
) -> AgentError:
    agent = "agent" if entrant.spec is None else repr(entrant.spec)
    return AgentError(
        f"Agent {entrant.label!r} failed in episode {episode} {when}: {type(error).__name__}: "
        f"{str(error).rstrip('.')}. Replay it with "
        f"play({arena.env_call}, {agent}, seed={arena.seed}, episode={episode})"
    )
