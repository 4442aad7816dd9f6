"""Which stored blocks a run may use: those of the same agent that it plays again identically."""

import contextlib
import itertools
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.run.entrants import Entrant
from gp_bandit_agents.benchmark.run.fingerprint import Reading, fingerprint
from gp_bandit_agents.benchmark.run.own_code import OURS
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.rehearsal import rehearsed
from gp_bandit_agents.benchmark.run.runner import Arena, groups, run_block, start
from gp_bandit_agents.benchmark.store.folder import Store
from gp_bandit_agents.release import SOURCE_HASH
from gp_bandit_envs.core.distributions import is_scipy
from gp_bandit_envs.core.game import Batch
from gp_bandit_envs.core.goals import MEASURES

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
    before, functions = store.before, {k: v for k, v in arguments.items() if _is_users_function(v)}
    plays = [(_sample_values(arena), Reading(functions).snapshot) for _ in range(2)]
    game = fingerprint(plays[0][1], plays[1][1])
    record.update(env_identity=game, env_sample=plays[0][0])
    same_game = before.get("env_identity", game) == game and _alike(
        [plays[0][0]], [before.get("env_sample", plays[0][0])]
    )
    taken, confirmed = set[str](), []
    for original, entry, size in zip(entrants, record["agents"], sizes, strict=True):
        with rehearsed(original) as entrant:
            identity = entry["identity"] = _agent_identity(arena, entrant, game)
            listed = [old for old in before.get("agents", []) if _may_be_same(old, entry)]
            listed.sort(key=lambda old: old["label"] != entry["label"])
            trusted = {old["fingerprint"]: old.get("source") == SOURCE_HASH for old in listed}
            unlisted = (f"{identity}{number or ''}" for number in itertools.count())
            name = next(
                name
                for name in itertools.chain(trusted, (x for x in unlisted if x not in trusted))
                if name not in taken
                and (same_game or name not in trusted)
                and _replays(store, name, arena, entrant, size, trusted.get(name, False))
            )
        taken.add(name)
        confirmed.append(name in trusted)
        # What was warned of while the stored blocks were played holds for them still.
        stored = (old for old in listed if old["fingerprint"] == name)
        notes = [note for old in stored for note in old.get("notes_of_play", ())]
        entry.update(fingerprint=name, source=SOURCE_HASH, notes_of_play=list(dict.fromkeys(notes)))
        entry["notes"] = list(dict.fromkeys([*entry["notes"], *notes]))
    # Release 0.1.0 stored no sample, so only a replay can vouch for the user's functions.
    return same_game and ("env_sample" in before or not functions or any(confirmed))


def _is_users_function(argument: Any) -> bool:
    """Or a `vary` or `truth` that holds one."""
    if isinstance(argument, dict | list | tuple):
        items = argument.values() if isinstance(argument, dict) else argument
        return any(map(_is_users_function, items))
    is_ours = str(getattr(argument, "__module__", "")).startswith(OURS)
    return callable(argument) and not is_ours and not is_scipy(argument)


def _sample_values(arena: Arena) -> list[float]:
    """What a few fixed plays are paid, which shows a change in the game whatever its cause."""
    drawn = arena.game.draw(0, range(2))
    problem, score = drawn.problem, Batch(arena.game, drawn).score
    values = list(score.episodes.optimum) if arena.game.truth.tracks_regret else []
    for shares in np.random.RandomState(0).rand(min(problem.horizon, 8), 2, *problem.action_shape):
        actions = shares if problem.n_actions is None else (shares * problem.n_actions).astype(int)
        values += list(score.step(problem.checked_actions(actions, 2))[0])
    return [float(value) for value in values]


def _alike(again: Any, stored: Any, scale: Any = None) -> bool:
    """To six digits of the largest in each row. A measure that is not tracked is NaN in both."""
    rounding = 1e-6 * np.abs(stored if scale is None else scale).max(axis=1, keepdims=True)
    return (
        np.shape(again) == np.shape(stored)
        and not (abs(np.subtract(again, stored)) > rounding).any()
    )


def _agent_identity(arena: Arena, entrant: Entrant, game: str) -> str:
    """The agent as it begins an episode, less what differs after each of two trial episodes."""
    snapshots = []
    for number in (0, 1):
        if not entrant.is_built_in:
            with contextlib.suppress(Exception, SystemExit):  # the run reports it, with its episode
                run_block(arena, entrant, Task(0, range(number, number + 1), 1))
                start(entrant, next(groups(arena, entrant, range(1)))[1])
        snapshots.append(Reading((game, entrant.agent)).snapshot)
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
            stored = store.read(name, span).measures[: len(MEASURES)]
        except ValueError:  # a damaged block is computed again anyway
            continue
        sample = span[: min(left, half) if spans else left]
        left -= len(sample)
        # A network rounds differently in a smaller batch, so the whole block has the last word.
        for episodes in dict.fromkeys([sample, span]):
            again = run_block(arena, entrant, Task(0, episodes, size)).measures[: len(MEASURES)]
            if _alike(again, stored[:, : len(episodes)], stored):
                break
        else:
            return False
    return True
