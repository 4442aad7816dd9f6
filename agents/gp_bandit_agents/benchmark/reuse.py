"""Which stored blocks a run may use: those of the same agent that it plays again identically."""

import contextlib
import copy
import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.entrants import Entrant
from gp_bandit_agents.benchmark.fingerprint import Reading, fingerprint
from gp_bandit_agents.benchmark.own_code import OURS
from gp_bandit_agents.benchmark.planning import Task
from gp_bandit_agents.benchmark.runner import Arena, run_block, started
from gp_bandit_agents.benchmark.store import Store
from gp_bandit_agents.release import SOURCE_HASH

Entry = dict[str, Any]
_FEWEST_REPLAYED = 8


def assign_blocks(
    store: Store,
    record: Entry,
    arena: Arena,
    entrants: list[Entrant],
    arguments: dict[str, Any],
    sizes: list[int],
) -> bool:
    """Give each agent in `record` a folder of blocks of its own, stored or new.

    Returns whether the folder's other agents can be taken to have played this same game.
    """
    functions = {name: value for name, value in arguments.items() if _is_users_function(value)}
    game = record["env_identity"] = _game_identity(arena, functions) if functions else ""
    taken, confirmed = set[str](), []
    for entrant, entry, size in zip(entrants, record["agents"], sizes, strict=True):
        identity = entry["identity"] = _agent_identity(arena, entrant, game)
        listed = [old for old in store.before.get("agents", []) if _may_be_same(old, entry)]
        listed.sort(key=lambda old: old["label"] != entry["label"])
        trusted = {old["fingerprint"]: old.get("source") == SOURCE_HASH for old in listed}
        unlisted = (f"{identity}{number or ''}" for number in itertools.count())
        name = next(
            name
            for name in itertools.chain(trusted, (x for x in unlisted if x not in trusted))
            if name not in taken
            and _replays(store, name, arena, entrant, size, trusted.get(name, False))
        )
        confirmed += [name in trusted] if trusted.keys() - taken else []
        taken.add(name)
        entry.update(fingerprint=name, source=SOURCE_HASH)
    return not functions or all(confirmed or [store.before.get("env_identity") == game])


def _is_users_function(argument: Any) -> bool:
    return callable(argument) and not type(argument).__module__.startswith(OURS)


def _game_identity(arena: Arena, functions: dict[str, Any]) -> str:
    """The user's functions among the arguments, and the value that they give to one play."""
    problem, snapshots = arena.game.problem, []
    action = problem.checked_action(np.full(problem.action_shape, 0 if problem.n_actions else 0.5))
    for _ in range(2):
        value = arena.game.start(0, 0, 1).step(action)[0].item()
        snapshots.append(Reading((functions, f"{value:.6g}")).snapshot)
    return fingerprint(*snapshots)


def _agent_identity(arena: Arena, entrant: Entrant, game: str) -> str:
    """The agent as it begins an episode, less what differs after each of two trial episodes."""
    if entrant.is_built_in:
        return fingerprint(*[Reading((game, entrant.agent)).snapshot] * 2)
    snapshots = []
    with entrant.playing():
        if not entrant.is_batched:
            with contextlib.suppress(Exception):
                entrant = replace(entrant, agent=copy.deepcopy(entrant.agent))
        for number in (0, 1):
            agent = entrant.agent
            with contextlib.suppress(Exception, SystemExit):  # the run reports it, with its episode
                run_block(arena, entrant, Task(0, range(number, number + 1), 1))
                agent = started(arena, entrant)
            snapshots.append(Reading((game, agent)).snapshot)
    return fingerprint(*snapshots)


def _may_be_same(old: Entry, new: Entry) -> bool:
    if "identity" in old:
        return bool(old["identity"] == new["identity"])
    # Release 0.1.0 stored no identity, so for its folders the replay decides.
    same_parameters = old["parameters"].items() <= new["parameters"].items()
    return same_parameters and all(old[key] == new[key] for key in ("label", "spec", "class"))


def _replays(
    store: Store, name: str, arena: Arena, entrant: Entrant, size: int, trusted: bool
) -> bool:
    """Play episodes from both ends of what is stored: more, unless this very code stored them."""
    spans = sorted(store.spans(name), key=lambda span: (span.start, span.stop))
    left = max(_FEWEST_REPLAYED, min(size, sum(map(len, spans)) // 10) if trusted else size)
    half = -(-left // 2)
    while spans and left > 0:
        spans.reverse()
        span = spans.pop()
        try:
            stored = store.read(name, span).measures
        except ValueError:  # a damaged block is computed again anyway
            continue
        sample = span[: min(left, half) if spans else left]
        left -= len(sample)
        rounding = 1e-6 * np.abs(stored).max(axis=1, keepdims=True)
        # A network rounds differently in a smaller batch, so the whole block has the last word.
        for episodes in dict.fromkeys([sample, span]):
            again = run_block(arena, entrant, Task(0, episodes, size)).measures
            if not (np.abs(again - stored[:, : len(episodes)]) > rounding).any():
                break
        else:
            return False
    return True
