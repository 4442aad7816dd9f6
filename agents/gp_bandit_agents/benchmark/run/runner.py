"""Playing one agent through one block of episodes."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Protocol, cast

import numpy as np

from gp_bandit_agents.adapters.sampler_agent import SamplerAgent
from gp_bandit_agents.adapters.text_agent import TextAgent
from gp_bandit_agents.benchmark.run.block import Block
from gp_bandit_agents.benchmark.run.failures import Failures
from gp_bandit_agents.benchmark.run.forecast import Forecast
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent
from gp_bandit_agents.benchmark.run.one_at_a_time import OneAtATime
from gp_bandit_agents.benchmark.run.planning import Task, batch_size, by_size
from gp_bandit_agents.core.player import Player
from gp_bandit_envs import caveats
from gp_bandit_envs.arrays import ALL, Actions, Floats, Ints
from gp_bandit_envs.core.game import Batch, Game
from gp_bandit_envs.core.goals import ALL_MEASURES
from gp_bandit_envs.core.problem import SIZES, Problem
from gp_bandit_envs.core.tasks import Drawn
from gp_bandit_envs.numerics.covariance import one_blas_thread
from gp_bandit_envs.numerics.streams import agent_seeds

_MAX_CHECKPOINTS = 200
Advance = Callable[[int], None] | None  # it hears of each further number of decisions made
Outcome = tuple[int, Block, list[str]]  # an entrant's number, its block and its caveats


class AgentError(RuntimeError):
    """An agent raised or played an illegal action. The message says how to replay it."""


@dataclasses.dataclass(frozen=True)
class SeededGame:
    """What all agents of a comparison share. `env_call` is the code that makes the environment."""

    game: Game
    observation: str
    seed: int
    env_call: str


def checkpoints(horizon: int) -> Ints:
    """Every step of a short game. Otherwise steps that suit both a linear and a log axis."""
    if horizon <= _MAX_CHECKPOINTS:
        return np.arange(1, horizon + 1)
    half = _MAX_CHECKPOINTS // 2
    steps = [np.linspace(0, horizon, half + 1)[1:], np.geomspace(1, horizon, half)]
    return np.unique(np.rint(np.concatenate(steps)).astype(np.int64))


def mixed_by(seeded: SeededGame, entrant: LabelledAgent) -> set[str]:
    """The arguments in which the episodes of one of its players may differ, if they are drawn."""
    problem = seeded.game.problem
    return {*entrant.agent.mixes(problem)} if entrant.is_batched and problem.vary else set()


def _sorted_by(seeded: SeededGame, entrant: LabelledAgent) -> list[str]:
    """A user's policy sees the largest game's observations, and so gains nothing from sorting."""
    mixed = mixed_by(seeded, entrant) & seeded.game.problem.vary.keys()
    return [x for x in SIZES if x in mixed and not entrant.may_mix_episodes]


def groups(
    seeded: SeededGame, entrant: LabelledAgent, episodes: range | Ints
) -> Iterator[tuple[Ints, Drawn]]:
    """The episodes, split into those that one player takes together."""
    drawn, mixed = seeded.game.draw(seeded.seed, episodes), mixed_by(seeded, entrant)
    sizes = [drawn.told[name] for name in _sorted_by(seeded, entrant)]
    for alike in drawn.groups(mixed):
        for rows in by_size(alike, sizes, seeded.game.truth.batch_size):
            if "horizon" in mixed & drawn.told.keys():  # those that end together lie together
                rows = rows[np.argsort(drawn.told["horizon"][rows], kind="stable")]
            yield rows, drawn.at(rows, mixed)


def start(entrant: LabelledAgent, drawn: Drawn) -> Player:
    seeds = agent_seeds(drawn.seed, drawn.numbers)
    if entrant.is_batched:
        return cast(Player, entrant.agent.start(drawn.problem, seeds))
    return OneAtATime(entrant.agent, drawn.problem, seeds)


def checked_batch_size(seeded: SeededGame, entrant: LabelledAgent) -> int:
    """The usual batch size. A batched agent can refuse the game here, before any work starts."""
    truth = seeded.game.truth
    if isinstance(entrant.agent, TextAgent | SamplerAgent):
        entrant.agent.require_playable(truth.problem)
    if not entrant.is_batched:
        return batch_size(min(50, 20_000 // truth.problem.horizon), truth.floats_per_episode)
    with entrant.playing():
        for problem in truth.problem.variants():
            player = entrant.agent.start(problem, np.zeros(1, np.uint64))
    player.check_environment(seeded.observation)
    # Episodes of many sizes are sorted into several groups, each of which should be a full one.
    keys = truth.problem.batch_keys(seeded.game.draw(seeded.seed, range(1)).told)
    wanted = truth.batch_size * (4 if keys or _sorted_by(seeded, entrant) else 1)
    return batch_size(wanted, truth.floats_per_episode + player.floats_per_episode())


class Recorder(Protocol):
    """Is shown every decision of a batch."""

    def decided(self, batch: Batch, player: Player, actions: Actions) -> None: ...

    def paid(self, values: Floats, rewards: Floats) -> None: ...

    def ended(self, batch: Batch, rows: slice) -> None: ...


def keep_freed_memory() -> None:
    """Stop glibc from returning each round's temporary arrays to the system.

    Faulting them in again can take half the time. Freeing one large array, which is never
    touched, raises both of its thresholds: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(32_000_000, np.uint8)


@contextlib.contextmanager
def in_batches(entrant: LabelledAgent, task: Task) -> Iterator[list[range]]:
    """A task's batches, and the conditions to play them in."""
    keep_freed_memory()
    episodes, size = task.episodes, task.batch_size if entrant.is_batched else 1
    # A language model on this machine needs all the cores.
    with entrant.playing(), one_blas_thread(openmp=not entrant.makes_calls):
        yield [episodes[at : at + size] for at in range(0, len(episodes), size)]


def run_block(
    seeded: SeededGame, entrant: LabelledAgent, task: Task, advance: Advance = None
) -> Block:
    with in_batches(entrant, task) as batches:
        first = _run_batch(seeded, entrant, batches[0], advance, task.foresees)
        return Block.join([first, *(_run_batch(seeded, entrant, b, advance) for b in batches[1:])])


def run_task(
    seeded: SeededGame, entrant: LabelledAgent, task: Task, advance: Advance = None
) -> Outcome:
    with caveats.collected([]) as heard:
        return task.entrant, run_block(seeded, entrant, task, advance), heard


def _run_batch(
    seeded: SeededGame, entrant: LabelledAgent, episodes: range, advance: Advance, foresees: int = 0
) -> Block:
    marks, order, parts = checkpoints(seeded.game.problem.horizon), list[Ints](), list[Block]()
    for rows, drawn in groups(seeded, entrant, episodes):
        parts.append(
            play_batch(seeded, entrant, drawn, marks, advance, None, 0 if parts else foresees)
        )
        order.append(rows)
    if not seeded.game.problem.vary and len(parts) == 1:  # then they are in order already
        return parts[0]
    block, places = Block.join(parts), np.concatenate(order).argsort()
    measures = {name: values[places] for name, values in block.measures.items()}
    return dataclasses.replace(block, first=episodes.start, measures=measures)


def _endings(problem: Problem) -> dict[int, slice]:
    """For each round after which some episodes end, their rows. They are sorted by horizon."""
    if problem.horizons is None:
        return {problem.horizon: ALL}
    ends, firsts = (x.tolist() for x in np.unique(problem.horizons, return_index=True))
    return dict(zip(ends, map(slice, firsts, [*firsts[1:], None]), strict=True))


def play_batch(
    seeded: SeededGame,
    entrant: LabelledAgent,
    drawn: Drawn,
    marks: Ints,
    advance: Advance = None,
    recorder: Recorder | None = None,
    foresees: int = 0,
) -> Block:
    """The episodes in their drawn order, and the curve at these rounds, level past each end.

    An episode that ends before the others is stepped with them, and nothing comes of it.
    """
    count, horizon, longest = len(drawn.numbers), drawn.problem.horizon, seeded.game.problem.horizon
    curve, endings, measures, levels = (
        np.empty((len(marks), count)),
        _endings(drawn.problem),
        [],
        [],
    )
    in_agent, step = True, 0
    try:
        player = start(entrant, drawn)
        in_agent, is_observed = False, player.reads_observations or recorder is not None
        batch = Batch(seeded.game, drawn, seeded.observation if is_observed else None)
        score, marked = batch.score, {mark: row for row, mark in enumerate(marks.tolist())}
        failures = Failures(score, endings)
        rounds = itertools.chain(batch.initial_rounds(), itertools.repeat(None))
        reported, forecast = 0, Forecast(entrant.label, longest, count, foresees)
        for step, initial in zip(range(1, horizon + 1), rounds):  # noqa: B905
            if initial is None:
                observations = batch.observations() if player.reads_observations else None
                in_agent = True
                if score.episodes.context is not None:
                    player.see_context(score.episodes.context.copy())
                actions = player.choose(observations)
                if recorder is not None:
                    recorder.decided(batch, player, actions)
                in_agent = False
                failures.chose(step - 1, actions)
                values, rewards = batch.step(actions)
                if recorder is not None:
                    recorder.paid(values, rewards)
            else:
                actions, values = initial
            in_agent = True
            player.learn(actions, values)
            in_agent = False
            if step in marked or step in endings:
                now = score.curve()
            if step in endings:
                of_goal = dict(zip(ALL_MEASURES, score.measures(endings[step]), strict=False))
                measures.append(of_goal | failures.measures(step))
                levels.append(now[endings[step]].copy())
                if recorder is not None:
                    recorder.ended(batch, endings[step])
            if step in marked:
                curve[marked[step]] = now
                if foresees:
                    forecast.reached(step)
                if advance is not None:
                    advance((step - reported) * count)
                    reported = step
        in_agent = True
        own = player.measures() if isinstance(player, OneAtATime) else {}
    except (Exception, SystemExit) as error:
        if not in_agent:
            raise
        for number in sorted(drawn.numbers.tolist()) if count > 1 else ():
            # One at a time, the episode at fault names itself.
            _run_batch(seeded, entrant, range(number, number + 1), None)
        when = f"at step {step}" if step else "in reset"
        raise _agent_error(seeded, entrant, int(drawn.numbers[0]), when, error) from error
    for (end, rows), level in zip(endings.items(), levels, strict=True):
        curve[np.searchsorted(marks, end) :, rows] = level
    if advance is not None and reported < longest:
        advance((longest - reported) * count)
    found = {name: np.concatenate([part[name] for part in measures]) for name in measures[0]}
    found |= {"invalid": np.zeros(count)} | own
    first, mean = int(drawn.numbers[0]), curve.mean(axis=1)
    curve -= mean[:, None]
    played = {first: player.played()} if isinstance(player, OneAtATime) else {}
    return Block(first, found, mean, np.einsum("ij,ij->i", curve, curve), played)


def _agent_error(
    seeded: SeededGame, entrant: LabelledAgent, episode: int, when: str, error: BaseException
) -> AgentError:
    agent = "agent" if entrant.spec is None else repr(entrant.spec)
    return AgentError(
        f"Agent {entrant.label!r} failed in episode {episode} {when}: {type(error).__name__}: "
        f"{str(error).rstrip('.')}. Replay it with "
        f"play({seeded.env_call}, {agent}, seed={seeded.seed}, episode={episode})"
    )
