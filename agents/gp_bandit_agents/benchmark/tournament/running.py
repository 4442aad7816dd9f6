"""Playing the entries, and gathering those that finish into one set of results."""

import contextlib
import functools
import hashlib
import secrets
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gp_bandit_agents.benchmark.compare import Comparison, checked_workers
from gp_bandit_agents.benchmark.play import FIRST_DRAWN_SEED
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.run.block import Block
from gp_bandit_agents.benchmark.run.failures import Failures
from gp_bandit_agents.benchmark.run.labelled import (
    labelled_agent,
    names_a_built_in,
    require_distinct,
)
from gp_bandit_agents.benchmark.run.runner import AgentError, groups, start
from gp_bandit_agents.benchmark.store.folder import MANIFEST, Store
from gp_bandit_agents.benchmark.store.listing import list_only
from gp_bandit_agents.benchmark.tournament.entries import Entry, entries_in
from gp_bandit_agents.benchmark.tournament.isolation import Failure, run_apart
from gp_bandit_agents.common.progress import progress_bar
from gp_bandit_agents.core.player import Round
from gp_bandit_agents.core.rule_agent import RuleAgent
from gp_bandit_envs import Belief, checks
from gp_bandit_envs.arrays import Floats, Record
from gp_bandit_envs.core.game import Batch

Blank = Callable[[], Comparison]  # makes the comparison, with no agent in it
_UNPLAYED = Failure("The run was stopped before this entry had finished.")


@dataclass(frozen=True)
class _Played:
    agents: list[Record]
    blocks: dict[str, Block]


class Tournament:
    """Making one checks all that can be checked without running an entry's code."""

    def __init__(
        self,
        blank: Blank,
        named: list[tuple[str, str]],
        folder: Path | None,
        time_limit: float | None,
        *,
        keep_going: bool,
        trust: bool,
    ) -> None:
        if time_limit is not None:
            checks.number("--time-limit", time_limit, 0, 1e9, strict=True)
        self._blank, self._limit, self._keeps_going, self._trust = (
            blank,
            time_limit,
            keep_going,
            trust,
        )
        self._built_in = [spec for spec, _ in named if names_a_built_in(spec)]
        (comparison := blank()).admit([labelled_agent(spec) for spec in self._built_in])
        self._entries = [Entry(label, spec) for spec, label in named]
        require_distinct(self.labels)
        submitted, self._others = ([], {}) if folder is None else entries_in(folder, self.labels)
        self._entries += submitted
        rules = {
            "agents_from": folder and str(folder),
            "submitted": [entry.label for entry in self._entries if entry.folder],
            "time_limit": time_limit,
        }
        self._record: Record = comparison.record() | {"tournament": rules}

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self._entries]

    def run(self, workers: int, out: Path | None) -> Results:
        """Nothing is resumed, since a slow entry could then pass the time limit in instalments."""
        jobs = {
            e.label: functools.partial(_play, self._blank, e, self._trust) for e in self._entries
        }
        warm_up = functools.partial(_warm_up, self._blank, self._built_in)
        outcomes: Record = dict.fromkeys(jobs, _UNPLAYED)
        finished = run_apart(jobs, warm_up, checked_workers(workers), self._limit)
        store = None if out is None else Store(out)
        with contextlib.ExitStack() as stack:
            if store is not None:
                # Nothing is resumed, so a tournament may follow one that had another seed.
                seed = _stored_seed(store.folder, self._record["seed"])
                stack.enter_context(store.opened(self._record | {"seed": seed}))
            self._list(store, outcomes)
            advance = stack.enter_context(progress_bar("entries", len(jobs), None))
            for label, outcome in stack.enter_context(contextlib.closing(finished)):
                if store is not None and isinstance(outcome, _Played):
                    _store_blocks(store, outcome)
                outcomes[label] = outcome
                self._list(store, outcomes)
                advance(1)
                if isinstance(outcome, Failure) and not self._keeps_going:
                    raise ValueError(
                        f"Entry {label!r}: {_tidy(outcome)} To rank the others, add --keep-going."
                    )
            record, blocks = self._gathered(outcomes)
            failed, submitted = record["failed"], record["tournament"]["submitted"]
            # The baseline alone is no ranking to replace another with.
            is_hollow = (
                store and store.before.get("agents") and submitted and failed.keys() >= {*submitted}
            )
            if not blocks or is_hollow:
                reasons = [f"{label!r}: {why}" for label, why in failed.items()]
                raise ValueError(f"No entry finished. {' '.join(reasons)}")
            if store is not None:
                list_only(store, record)
        return Results(record, blocks)

    def _list(self, store: Store | None, outcomes: Record) -> None:
        """The progress so far, unless there is an earlier ranking, which stays until the end."""
        if store and not store.before.get("agents"):
            list_only(store, self._gathered(outcomes)[0])

    def _gathered(self, outcomes: Record) -> tuple[Record, dict[str, Block]]:
        played = [outcome for outcome in outcomes.values() if isinstance(outcome, _Played)]
        failed = {
            k: _tidy(outcome) for k, outcome in outcomes.items() if isinstance(outcome, Failure)
        }
        record = self._record | {
            "agents": [a for p in played for a in p.agents],
            "failed": failed | self._others,
        }
        return record, {label: block for p in played for label, block in p.blocks.items()}


def secret_seed(out: Path | None) -> int:
    """The one that was drawn for this folder's last tournament, or else a new one."""
    kept = 0 if out is None else _stored_seed(out.expanduser(), 0)
    return (
        kept if kept >= FIRST_DRAWN_SEED else FIRST_DRAWN_SEED + secrets.randbelow(FIRST_DRAWN_SEED)
    )


def _stored_seed(folder: Path, otherwise: int) -> int:
    manifest = Store(folder).manifest() if (folder / MANIFEST).is_file() else {}
    return int(manifest["seed"] if manifest.get("tournament") else otherwise)


def _tidy(failure: Failure) -> str:
    """One line of bounded length, whatever an entry put into its error."""
    text = checks.printable(textwrap.shorten(failure.reason[:5000], 600, placeholder=" …"))
    return text if text.endswith((".", "?", "…")) else f"{text}."


def _play(blank: Blank, entry: Entry, trust: bool) -> _Played | Failure:
    with warnings.catch_warnings(action="ignore"):  # the parent has given the game's own
        comparison = blank()
    with warnings.catch_warnings(record=True) as caught:
        try:
            comparison.admit(entry.load(trust))
            results = comparison.run(progress=False)
        except (ValueError, TypeError, AgentError) as error:
            return Failure(str(error))
    said = [str(each.message) for each in caught if issubclass(each.category, UserWarning)]
    for agent in results.record["agents"]:
        own = [x for x in dict.fromkeys(said) if not x.endswith(tuple(agent["notes"]))]
        agent["notes"] += [_tidy(Failure(message)) for message in own[:3]]
    return _Played(results.record["agents"], results.blocks)


def _gradient(belief: Belief, round: Round) -> Floats:
    return getattr(belief, "knowledge_gradient", lambda: belief.mean)()


def _warm_up(blank: Blank, built_in: list[str]) -> None:
    """Play one round of the usual kinds, so that no entry pays for compiling the library."""
    with warnings.catch_warnings(action="ignore"):
        seeded = blank().seeded
        for entrant in map(labelled_agent, ["thompson", RuleAgent(_gradient), *built_in]):
            with contextlib.suppress(ValueError):  # the game is beyond this agent's limits
                drawn = next(groups(seeded, entrant, range(2)))[1]
                batch, player = Batch(seeded.game, drawn, seeded.observation), start(entrant, drawn)
                if (context := batch.score.episodes.context) is not None:
                    player.see_context(context)
                actions = player.choose(batch.observations())
                Failures(batch.score, {1: slice(None)}).chose(0, actions)
                player.learn(actions, batch.step(actions)[0])
                batch.score.measures()


def _store_blocks(store: Store, played: _Played) -> None:
    """They are named by their contents, so none that an earlier run stored is ever changed."""
    for agent in played.agents:
        block = played.blocks[agent["label"]]
        arrays = [*block.measures.values(), block.curve_mean]
        contents = agent["label"].encode() + b"".join(array.tobytes() for array in arrays)
        agent["fingerprint"] = hashlib.sha256(contents).hexdigest()[:16]
        store.write(agent["fingerprint"], block)
