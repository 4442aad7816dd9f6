"""Playing one agent through one block of episodes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.planning import Task, batch_size
from gp_bandit_agents.core.player import Player
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys, Observations
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.observers import observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.numerics.covariance import one_blas_thread
from gp_bandit_envs.numerics.streams import agent_seeds

_MAX_CHECKPOINTS = 200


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

    `measures` is (len(MEASURES), episodes). The regret curve is kept only as its mean and its sum
    of squared deviations at each checkpoint, so memory does not grow with episodes × steps.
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
        measures = np.concatenate([block.measures for block in blocks], axis=1)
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

    def __init__(self, agent: Any, problem: Problem, seeds: Keys) -> None:
        super().__init__(agent, problem, seeds)
        agent.reset(problem, seed=int(seeds[0]))

    def choose(self, observations: Observations | None) -> Actions:
        assert observations is not None
        self._action = self.agent.act(observations[0])
        return np.asarray(self.problem.checked_action(self._action))

    def learn(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self.agent.update(self._action, values.item())


def start(arena: Arena, entrant: Entrant, episodes: range = range(1)) -> Player:
    problem, seeds = arena.game.problem, agent_seeds(arena.seed, episodes.start, len(episodes))
    if entrant.is_batched:
        return cast(Player, entrant.agent._start(problem, seeds))
    return _OneAtATime(entrant.agent, problem, seeds)


def checked_batch_size(arena: Arena, entrant: Entrant) -> int:
    """The usual batch size. A batched agent can refuse the game here, before any work starts."""
    truth = arena.game.truth
    if not entrant.is_batched:
        return batch_size(min(50, 20_000 // truth.problem.horizon), truth.floats_per_episode)
    with entrant.playing():
        player = start(arena, entrant)
    player.check_environment(arena.observation)
    return batch_size(truth.batch_size, truth.floats_per_episode + player.floats_per_episode())


def _keep_freed_memory() -> None:
    """Stop glibc from returning each round's temporary arrays to the system.

    Faulting them in again can take half the time. Freeing one large array, which is never
    touched, raises both of its thresholds: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(32_000_000, np.uint8)


def run_block(
    arena: Arena, entrant: Entrant, task: Task, advance: Callable[[int], None] | None = None
) -> Block:
    """`advance` hears of each further number of decisions made."""
    _keep_freed_memory()
    episodes, size = task.episodes, task.batch_size if entrant.is_batched else 1
    batches = [episodes[at : at + size] for at in range(0, len(episodes), size)]
    with entrant.playing(), one_blas_thread():
        return Block.join([_run_batch(arena, entrant, batch, advance) for batch in batches])


def _run_batch(
    arena: Arena, entrant: Entrant, batch: range, advance: Callable[[int], None] | None
) -> Block:
    first, count, problem = batch.start, len(batch), arena.game.problem
    score, marks = arena.game.start(arena.seed, first, count), checkpoints(problem.horizon)
    curve = np.empty((len(marks), count))
    in_agent, step = True, 0
    try:
        player = start(arena, entrant, batch)
        reads = player.reads_observations
        observer = observer_for(problem, arena.observation, count) if reads else None
        for row, mark in enumerate(marks.tolist()):
            steps = mark - score.t
            for _ in range(steps):
                in_agent, step = True, step + 1
                actions = player.choose(None if observer is None else observer.read())
                in_agent = False
                values = score.step(actions)[0]
                if observer is not None:
                    observer.update(actions, values)
                in_agent = True
                player.learn(actions, values)
            in_agent = False
            curve[row] = score.curve()
            if advance is not None:
                advance(steps * count)
    except (Exception, SystemExit) as error:
        if not in_agent:
            raise
        if count > 1:  # one at a time, the episode at fault names itself
            for episode in batch:
                _run_batch(arena, entrant, range(episode, episode + 1), None)
        when = f"at step {step}" if step else "in reset"
        raise _agent_error(arena, entrant, first, when, error) from error
    mean = curve.mean(axis=1)
    curve -= mean[:, None]
    return Block(first, score.measures(), mean, np.einsum("ij,ij->i", curve, curve))


def _agent_error(
    arena: Arena, entrant: Entrant, episode: int, when: str, error: BaseException
) -> AgentError:
    agent = "agent" if entrant.spec is None else repr(entrant.spec)
    return AgentError(
        f"Agent {entrant.label!r} failed in episode {episode} {when}: {type(error).__name__}: "
        f"{str(error).rstrip('.')}. Replay it with "
        f"play({arena.env_call}, {agent}, seed={arena.seed}, episode={episode})"
    )
