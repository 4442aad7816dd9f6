"""Playing one agent through one block of episodes."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_envs.arrays import Actions, Floats, Ints, Keys, Observations
from gp_bandit_envs.core.game import Game
from gp_bandit_envs.core.observers import observer_for
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.gp.truth import GPEpisodes
from gp_bandit_envs.numerics.covariance import one_blas_thread
from gp_bandit_envs.numerics.streams import agent_seeds

MEASURES = ("regret", "total_reward", "optimum", "opportunity_cost")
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


@dataclasses.dataclass(eq=False)
class _OneAtATime(BatchAgent):
    """Any three-method agent, as a batch of one."""

    agent: Any

    @property
    def _reads_observations(self) -> bool:
        return True

    def _start(self, problem: Problem, seeds: Keys) -> None:
        self._problem = problem
        self.agent.reset(problem, seed=int(seeds[0]))

    def _choose(self, observations: Observations | None) -> Actions:
        assert observations is not None
        self._action = self.agent.act(observations[0])
        return self._problem.checked_action(self._action)

    def _observe(self, actions: Actions, values: Floats, *, uses_round: bool = True) -> None:
        self.agent.update(self._action, values.item())


def _player(entrant: Entrant) -> Any:
    return copy.copy(entrant.agent) if entrant.is_batched else _OneAtATime(entrant.agent)


def started(arena: Arena, entrant: Entrant) -> Any:
    """The agent as it begins the first episode."""
    player = _player(entrant)
    with entrant.playing():
        player._start(arena.game.problem, agent_seeds(arena.seed, 0, 1))
    return player


def check_fit(arena: Arena, entrant: Entrant) -> None:
    """Let a built-in agent refuse the problem before any work starts."""
    if entrant.is_batched:
        started(arena, entrant)._check_environment(arena.observation)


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
    batches = [episodes[start : start + size] for start in range(0, len(episodes), size)]
    with entrant.playing(), one_blas_thread():
        return Block.join([_run_batch(arena, entrant, batch, advance) for batch in batches])


def _run_batch(
    arena: Arena, entrant: Entrant, batch: range, advance: Callable[[int], None] | None
) -> Block:
    agent = _player(entrant)
    first, count = batch.start, len(batch)
    game, problem = arena.game, arena.game.problem
    episodes = game.start(arena.seed, first, count)
    marks = checkpoints(problem.horizon)
    curve = np.empty((len(marks), count))
    in_agent, step = True, 0
    try:
        agent._start(problem, agent_seeds(arena.seed, first, count))
        observer = (
            observer_for(problem, arena.observation, count) if agent._reads_observations else None
        )
        for row, mark in enumerate(marks.tolist()):
            steps = mark - episodes.t
            for _ in range(steps):
                step += 1
                actions = agent._choose(None if observer is None else observer.read())
                in_agent = False
                values = episodes.step(actions)[0]
                if observer is not None:
                    observer.update(actions, values)
                in_agent = True
                agent._observe(actions, values)
            curve[row] = episodes.best if isinstance(episodes, GPEpisodes) else episodes.regret()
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
    measures = np.full((len(MEASURES), count), np.nan)
    measures[1] = episodes.total_reward
    if game.tracks_regret:
        measures[[0, 2, 3]] = episodes.regret(), episodes.optimum, episodes.opportunity_cost()
        if isinstance(episodes, GPEpisodes):
            curve = episodes.optimum - curve
    mean = curve.mean(axis=1)
    curve -= mean[:, None]
    return Block(first, measures, mean, np.einsum("ij,ij->i", curve, curve))


def _agent_error(
    arena: Arena, entrant: Entrant, episode: int, when: str, error: BaseException
) -> AgentError:
    agent = "agent" if entrant.spec is None else repr(entrant.spec)
    return AgentError(
        f"Agent {entrant.label!r} failed in episode {episode} {when}: {type(error).__name__}: "
        f"{str(error).rstrip('.')}. Replay it with "
        f"play({arena.env_call}, {agent}, seed={arena.seed}, episode={episode})"
    )
