"""`compare`: every agent on the same problems and the same noise."""

from __future__ import annotations

import contextlib
import functools
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from gp_bandit_agents.benchmark.play import EVALUATION_SEED
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.run.block import Block
from gp_bandit_agents.benchmark.run.calls import announce, calls_in
from gp_bandit_agents.benchmark.run.executors import run_tasks
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent, labelled_agents, seeds_from
from gp_bandit_agents.benchmark.run.planning import Task, cover
from gp_bandit_agents.benchmark.run.replay import (
    from_its_actions,
    require_same_alone,
    require_same_game,
)
from gp_bandit_agents.benchmark.run.runner import SeededGame, checked_batch_size, checkpoints
from gp_bandit_agents.benchmark.store.folder import Store
from gp_bandit_agents.benchmark.store.listing import listed
from gp_bandit_agents.benchmark.store.reuse import agent_hash, assign_blocks, game_hash
from gp_bandit_agents.catalog import with_alternatives
from gp_bandit_agents.common.describe import (
    as_python,
    describe_arguments,
    fixed_truth,
    is_plain,
    library_versions,
    restored,
)
from gp_bandit_agents.common.environments import (
    checked_id,
    checked_kwargs,
    default_arguments,
    entry_point,
    make_env,
)
from gp_bandit_agents.common.progress import progress_bar
from gp_bandit_agents.common.specs import DRAWN
from gp_bandit_agents.core.agent import OURS
from gp_bandit_envs import CannotPlay, caveats, checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.distributions import from_text

MAX_EPISODES = 100_000_000


def compare(
    env_id: str,
    agents: Mapping[str, object] | Iterable[object],
    *,
    episodes: int,
    seed: int = EVALUATION_SEED,
    env_kwargs: Mapping[str, object] | None = None,
    workers: int = 1,
    out: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    scheduler: str | None = None,
    batch_size: int | None = None,
    expected_regret: bool = False,
) -> Results:
    """Play each agent through the same episodes.

    Args:
        agents: A list, or a dict from label to agent. An agent is a name such as
            `"orkg:delta=0.05"`, an object with `reset`, `act` and `update`, an SB3 model, or a
            folder written by `train`. A list of those is one agent's training seeds.
        workers: Processes to use, or −1 for one per core. Results do not depend on it.
        out: A folder to store results in. Running again computes only what is missing.
        progress: Show a bar on standard error. By default, only on a terminal.
        scheduler: The address of a Dask scheduler, to use in place of `workers`.
        batch_size: Episodes played at once, in place of the automatic choice.
        expected_regret: Add that measure, which has the mean of `regret` and far less variance.
    """
    comparison = Comparison(
        env_id, labelled_agents(agents), episodes, seed, env_kwargs, expected_regret
    )
    return comparison.run(workers, out, progress, scheduler, batch_size)


def check_agent(agent: object, env_id: str, env_kwargs: Mapping[str, object] | None = None) -> None:
    """Play a few episodes twice, and raise an error that says why if the agent is not sound.

    That is one which remembers past episodes, mixes the episodes of a batch, ignores its seed or
    plays illegal actions. `compare` makes this check of every rule and policy by itself.
    """
    comparison = Comparison(env_id, [], MAX_EPISODES, env_kwargs=env_kwargs)
    comparison.admit(seeds_from(agent), trial=require_same_alone)


class Comparison:
    """Making one checks everything that can be checked before any work."""

    def __init__(
        self,
        env_id: str,
        entrants: list[LabelledAgent],
        episodes: int,
        seed: int = EVALUATION_SEED,
        env_kwargs: Mapping[str, object] | None = None,
        expected_regret: bool = False,
    ) -> None:
        self._expected = checks.flag("expected_regret", expected_regret)
        self.env_id, self.env_kwargs = checked_id(env_id), checked_kwargs(env_kwargs)
        self.entrants, self.sizes = list[LabelledAgent](), list[int]()
        self.notes: dict[str | None, list[str]] = {None: []}  # by label, and the game's own
        self.episodes = checks.integer("episodes", episodes, 1, MAX_EPISODES)
        self.seed = checks.integer("seed", seed, 0)
        if not type(self.seeded.game.truth).__module__.startswith(OURS):  # `seeded` checks the rest
            require_same_game(self.seeded)
        for name in DRAWN:  # so that a record is the same however a distribution was spelt
            if isinstance(given := self.env_kwargs.get(name), Mapping):
                self.env_kwargs[name] = {key: from_text(value) for key, value in given.items()}
        self._arguments = default_arguments(self.env_id) | self.env_kwargs
        self._arguments.pop("render_mode", None)
        try:
            self.admit(entrants)
        except CannotPlay as refusal:
            agents = [entrant.agent for entrant in entrants]
            raise with_alternatives(refusal, self.seeded.game.problem, agents) from None

    def admit(
        self,
        entrants: list[LabelledAgent],
        trial: Callable[[SeededGame, LabelledAgent], None] | None = None,
    ) -> None:
        """Add all of these, or raise and add none. `trial` tries those that get no replay."""
        sizes, truth = [], fixed_truth(self.setting()["env_arguments"])
        for entrant in entrants:
            try:
                with caveats.collected(notes := list[str]()):
                    sizes.append(checked_batch_size(self.seeded, entrant))
                    if entrant.may_mix_episodes:
                        require_same_alone(self.seeded, entrant, self.episodes)
                    elif trial is not None and not entrant.makes_calls:
                        trial(self.seeded, entrant)
            except ValueError as error:
                if entrant.label in str(error):
                    raise
                kind = CannotPlay if isinstance(error, CannotPlay) else ValueError
                raise kind(f"Agent {entrant.label!r}: {error}") from None
            self.notes[entrant.label] = notes + entrant.notes(self.seed, truth)
        self.entrants += entrants
        self.sizes += sizes

    def dismiss(self, entrants: list[LabelledAgent]) -> None:
        for entrant in entrants:
            number = [each.label for each in self.entrants].index(entrant.label)
            del self.entrants[number], self.sizes[number], self.notes[entrant.label]

    @functools.cached_property
    def seeded(self) -> SeededGame:
        with caveats.collected(self.notes[None]):
            env = make_env(self.env_id, self.env_kwargs)
        self._contents = env.content_hashes()
        typed = [
            f"{name}={as_python(value) if is_plain(value) else '...'}"
            for name, value in restored(self._described_kwargs()).items()
        ]
        env_call = f"gym.make({', '.join([repr(self.env_id), *typed])})"
        game = env.game.with_expected_regret() if self._expected else env.game
        return SeededGame(game, env.observation_kind, self.seed, env_call)

    def _described_kwargs(self) -> Record:
        return describe_arguments(self.env_kwargs, self._contents, keep_paths=True)

    def free(self) -> None:
        """Drop the game, which can be large, until it is next needed."""
        vars(self).pop("seeded", None)

    def setting(self) -> Record:
        """What every run into one folder must share."""
        return {
            "env_id": self.env_id,
            "env_kwargs": self._described_kwargs(),
            "env_arguments": describe_arguments(self._arguments, self._contents, keep_paths=False),
            "seed": self.seed,
        }

    def record(self) -> Record:
        game = self.seeded.game
        return self.setting() | {
            "checkpoints": checkpoints(game.problem.horizon).tolist(),
            "goal": game.goal.name,
            "tracks_regret": game.truth.tracks_regret,
            "optimum_is_estimate": game.truth.optimum_is_estimate,
            "notes": self.notes[None],
            "agents": [
                e.record() | {"episodes": self.episodes, "notes": [*self.notes[e.label]]}
                for e in self.entrants
            ],
            "libraries": library_versions(),
        }

    def _code(self) -> Record:
        return self._arguments | {"entry_point": entry_point(self.env_id)}

    def hash_of(self, entrant: LabelledAgent) -> str:
        return agent_hash(game_hash(self._code()), entrant)

    def run(
        self,
        workers: int = 1,
        out: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
        scheduler: str | None = None,
        batch_size: int | None = None,
        *,
        is_announced: bool = False,
    ) -> Results:
        workers = checked_workers(workers)
        if batch_size is not None:
            checks.integer("batch_size", batch_size, 1)
        record, seeded = self.record(), self.seeded
        self.free()
        sizes = [batch_size or usual for usual in self.sizes]
        store = None if out is None else Store(Path(out))
        blocks: list[list[Block]] = [[] for _ in self.entrants]
        with contextlib.ExitStack() as stack:
            for entrant in self.entrants:
                stack.callback(entrant.note_as_played)
            if store is not None:
                stack.enter_context(store.opened(record))
                same = assign_blocks(store, record, seeded, self.entrants, self._code(), sizes)
                relist = stack.enter_context(listed(store, record, same_game=same))
            names = [agent.get("fingerprint", "") for agent in record["agents"]]
            tasks: list[Task] = []
            calls = Counter[str]()
            for number, (entrant, size) in enumerate(zip(self.entrants, sizes, strict=True)):
                blocks[number], missing = self._resume(seeded, store, names[number], size)
                if entrant.makes_calls or (store is not None and not entrant.is_batched):
                    missing = [range(x, x + 1) for span in missing for x in span]
                if entrant.makes_calls:
                    calls[entrant.shown_label] += calls_in(seeded, [span.start for span in missing])
                tasks += [Task(number, span, size, sum(map(len, missing))) for span in missing[:1]]
                tasks += [Task(number, span, size) for span in missing[1:]]
            if not is_announced:
                announce(calls)
            # All agents advance together, so an interrupted run already compares them.
            tasks.sort(key=lambda task: task.episodes.start)
            decisions = sum(len(task.episodes) for task in tasks) * seeded.game.problem.horizon
            advance = stack.enter_context(progress_bar(self.env_id, decisions, progress))
            warned = {note for notes in self.notes.values() for note in notes}
            outcomes = run_tasks(seeded, self.entrants, tasks, workers, scheduler, advance, warned)
            for number, block, heard in stack.enter_context(contextlib.closing(outcomes)):
                agent = record["agents"][number]
                if new := [note for note in heard if note not in agent["notes"]]:
                    agent |= {key: agent.get(key, []) + new for key in ("notes", "notes_of_play")}
                if store is not None:
                    if new:
                        relist()
                    store.write(names[number], block)
                blocks[number].append(block)
        joined = {
            entrant.label: Block.join(sorted(own, key=lambda block: block.first))
            for entrant, own in zip(self.entrants, blocks, strict=True)
        }
        return Results(record, joined)

    def _resume(
        self, seeded: SeededGame, store: Store | None, name: str, size: int
    ) -> tuple[list[Block], list[range]]:
        stored = [] if store is None else store.spans(name)
        found, missing, on_disk = [], [], set(stored)
        for span in cover(stored, self.episodes, size):
            if store is not None and span in on_disk:
                try:
                    block = store.read(name, span)
                    is_whole = "expected_regret" in block.measures or not self._expected
                    if not is_whole and block.played and (again := from_its_actions(seeded, block)):
                        store.write(name, block := again)
                        is_whole = True
                    if is_whole:
                        found.append(block)
                        continue
                except ValueError as error:
                    warnings.warn(f"{error} It is computed again.", stacklevel=4)
            missing.append(span)
        return found, missing


def checked_workers(workers: int) -> int:
    if workers == -1:
        from joblib import cpu_count

        return int(cpu_count())
    return checks.integer("workers", workers, 1, 1024)
