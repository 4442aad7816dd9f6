"""Which stored blocks a run may use: those of the same agent that come out alike again."""

import itertools

from gp_bandit_agents.benchmark.run.dry_run import dry_run_copy
from gp_bandit_agents.benchmark.run.identity import identity
from gp_bandit_agents.benchmark.run.labelled import LabelledAgent
from gp_bandit_agents.benchmark.run.replay import (
    are_same,
    from_its_actions,
    plays_again,
    sample_values,
)
from gp_bandit_agents.benchmark.run.runner import SeededGame
from gp_bandit_agents.benchmark.store.folder import Store
from gp_bandit_agents.core.agent import OURS
from gp_bandit_agents.release import SOURCE_HASH
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.core.distributions import is_scipy

_FEWEST_REPLAYED = 8


def assign_blocks(
    store: Store,
    record: Record,
    seeded: SeededGame,
    entrants: list[LabelledAgent],
    arguments: Record,
    sizes: list[int],
) -> bool:
    """Give each agent in `record` a folder of blocks of its own, stored or new.

    Returns whether the folder's other agents can be taken to have played this same game.
    """
    before, functions = store.before, _users_functions(arguments)
    game, sample = game_hash(arguments), sample_values(seeded)
    record.update(env_hash=game, env_sample=sample)
    same_game = (before.get("env_hash") or game) == game and are_same(
        [sample], [before.get("env_sample") or sample]
    )
    taken, confirmed = set[str](), []
    for entrant, entry, size in zip(entrants, record["agents"], sizes, strict=True):
        own = entry["hash"] = agent_hash(game, entrant)
        listed = [old for old in before.get("agents", []) if _may_be_same(old, entry)]
        listed.sort(key=lambda old: old["label"] != entry["label"])
        trusted = {old["fingerprint"]: old.get("source") == SOURCE_HASH for old in listed}
        unlisted = (f"{own}{number or ''}" for number in itertools.count())
        name = next(
            name
            for name in itertools.chain(trusted, (x for x in unlisted if x not in trusted))
            if name not in taken
            and (same_game or name not in trusted)
            and _replays(store, name, seeded, entrant, size, trusted.get(name, False))
        )
        taken.add(name)
        confirmed.append(name in trusted)
        # What was warned of while the stored blocks were played holds for them still.
        stored = (old for old in listed if old["fingerprint"] == name)
        notes = [note for old in stored for note in old.get("notes_of_play", ())]
        entry.update(fingerprint=name, source=SOURCE_HASH, notes_of_play=list(dict.fromkeys(notes)))
        entry["notes"] = list(dict.fromkeys([*entry["notes"], *notes]))
    # Without a sample, only a replay can vouch for the user's functions.
    return same_game and bool(before.get("env_sample") or not functions or any(confirmed))


def game_hash(arguments: Record) -> str:
    return identity(_users_functions(arguments))


def agent_hash(game: str, entrant: LabelledAgent) -> str:
    """What identifies it in a game, and is the usual name of its folder of blocks."""
    return identity((game, entrant.identity))


def _users_functions(arguments: Record) -> Record:
    return {name: value for name, value in arguments.items() if _is_users_function(value)}


def _is_users_function(argument: object) -> bool:
    """Or a `vary` or `truth` that holds one."""
    if isinstance(argument, dict | list | tuple):
        items = argument.values() if isinstance(argument, dict) else argument
        return any(map(_is_users_function, items))
    is_ours = str(getattr(argument, "__module__", "")).startswith(OURS)
    return callable(argument) and not is_ours and not is_scipy(argument)


def _may_be_same(old: Record, new: Record) -> bool:
    """Where no hash is known, what the record says must agree, and the replay decides."""
    if old["hash"] is not None:
        return bool(old["hash"] == new["hash"])
    shared = old["parameters"].keys() & new["parameters"].keys()
    same_parameters = all(old["parameters"][name] == new["parameters"][name] for name in shared)
    return same_parameters and all(old[key] == new[key] for key in ("label", "spec", "class"))


def _replays(
    store: Store, name: str, seeded: SeededGame, entrant: LabelledAgent, size: int, trusted: bool
) -> bool:
    """Play episodes from both ends of what is stored: more, unless this very code stored them."""
    spans = sorted(store.spans(name), key=lambda span: (span.start, span.stop))
    left = max(_FEWEST_REPLAYED, min(size, sum(map(len, spans)) // 10) if trusted else size)
    half = -(-left // 2)
    while spans and left > 0:
        spans.reverse()
        span = spans.pop()
        try:
            block = store.read(name, span)
        except ValueError:  # a damaged block is computed again anyway
            continue
        sample = min(len(span), min(left, half) if spans else left)
        left -= sample
        if block.played:  # the agent may be costly or random, so its actions stand in for it
            if from_its_actions(seeded, block) is None:
                return False
            continue
        with dry_run_copy(entrant) as trial:
            if not plays_again(seeded, trial, block, sample, size):
                return False
    return True
