"""Which results a folder lists. Finished ones stay until their replacements are complete."""

import contextlib
import copy
import hashlib
import warnings
from collections.abc import Callable, Iterator

from gp_bandit_agents.benchmark.run.labelled import by_shown_label, shown_label
from gp_bandit_agents.benchmark.store.folder import Store
from gp_bandit_envs.arrays import Record

_CALLER_OF_COMPARE = 6


@contextlib.contextmanager
def listed(store: Store, record: Record, *, same_game: bool) -> Iterator[Callable[[], None]]:
    """Keep the manifest true from before the first block of a run until after its last.

    What it yields writes the manifest again, if `record` has changed.
    """
    earlier = _earlier(store)
    new = {agent["label"]: agent["fingerprint"] for agent in record["agents"]}
    # A list of training seeds is replaced as a whole, so that no seed of an old one joins a new.
    shown = set(map(shown_label, record["agents"]))
    changed = {
        shown_label(old): None
        for label, old in earlier.items()
        if (label in new or shown_label(old) in shown) and new.get(label) != old["fingerprint"]
    }
    # So is one that gains a seed in a run of fewer episodes, since all its seeds need as many.
    changed |= {
        shown_label(agent): None
        for agent in record["agents"]
        for old in earlier.values()
        if agent["label"] not in earlier
        and shown_label(old) == shown_label(agent)
        and old["episodes"] > agent["episodes"]
    }
    if changed or (earlier and not same_game):
        kept = f"What was stored before stays readable as {_keep(store, earlier)}."
        causes = [f"Agent {label!r} {_AGENT_CHANGED}" for label in changed]
        for cause in causes if same_game else [_GAME_CHANGED]:
            warnings.warn(f"{cause} {kept}", stacklevel=_CALLER_OF_COMPARE)
    written: Record = {}

    def relist() -> None:
        nonlocal written
        if (now := _manifest(store, record, earlier, same_game)) != written:
            store.write_manifest(written := now)

    relist()
    try:
        yield relist
    finally:
        relist()


def list_only(store: Store, record: Record) -> None:
    """List a tournament's agents alone: an entry that now fails must not keep its old rank."""
    earlier, now = _earlier(store), {agent["fingerprint"] for agent in record["agents"]}
    if any(agent["fingerprint"] not in now for agent in earlier.values()):
        kept = f"They stay readable as {_keep(store, earlier)}."
        warnings.warn(f"This run replaces the results that were listed. {kept}", stacklevel=2)
    store.write_manifest(record)


def _earlier(store: Store) -> dict[str, Record]:
    counted = (a | {"episodes": store.count(a)} for a in store.before.get("agents", []))
    return {agent["label"]: agent for agent in counted if agent["episodes"]}


_AGENT_CHANGED = "has changed, or does not play its episodes alike again, so it is run afresh."
_GAME_CHANGED = (
    "The environment's code has changed, or cannot be shown to be the same, so this run's agents "
    "replace all that are listed."
)


def _keep(store: Store, earlier: dict[str, Record]) -> str:
    agents = [{k: v for k, v in agent.items() if k != "outdated"} for agent in earlier.values()]
    contents = sorted((agent["label"], agent["fingerprint"], agent["episodes"]) for agent in agents)
    name = f"earlier-{hashlib.sha256(ascii(contents).encode()).hexdigest()[:8]}.json"
    if not (store.folder / name).exists():
        store.write_manifest(store.before | {"agents": agents}, name)
    return str(store.folder / name)


def _manifest(store: Store, record: Record, earlier: dict[str, Record], same_game: bool) -> Record:
    """This run's agents, then the earlier ones, which count for what they finished."""

    def is_complete(agent: Record) -> bool:
        return bool(store.count(agent) == agent["episodes"])

    if earlier and not same_game:
        if all(map(is_complete, record["agents"])):
            return copy.deepcopy(record)
        return store.before | {"agents": [old | {"outdated": True} for old in earlier.values()]}
    others, agents = by_shown_label(earlier.values()), []
    for label, new in by_shown_label(record["agents"]).items():
        old = others.pop(label, [])
        stored = {agent["fingerprint"]: agent["episodes"] for agent in old}
        if stored.keys() <= {agent["fingerprint"] for agent in new} or all(map(is_complete, new)):
            shared = min(stored.get(agent["fingerprint"], 0) for agent in new)
            agents += [agent | {"episodes": max(shared, agent["episodes"])} for agent in new]
        else:
            agents += [agent | {"outdated": True} for agent in old]
    taken = {agent["label"] for agent in agents}
    for old in others.values():
        agents += old if taken.isdisjoint(agent["label"] for agent in old) else []
    # An entry that failed in a tournament is named as such until an agent takes its label.
    failed = store.before.get("failed", {}).items()
    unranked = {label: why for label, why in failed if label not in map(shown_label, agents)}
    rules = store.before.get("tournament")
    return (
        record | {"agents": agents} | ({"tournament": rules, "failed": unranked} if rules else {})
    )
