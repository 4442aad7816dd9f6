"""Stored records, brought to today's form as they are read. No other code knows an older one."""

from collections.abc import Callable

from gp_bandit_envs.arrays import Array, Record


def _results(record: Record) -> Record:
    # Before the goal was recorded, each game had one.
    goal = "best" if record.get("env_id") == "GPMaxBandit-v0" else "total"
    # An `identity` was made from bytecode, and cannot be made again. The replay then decides.
    agents = record.get("agents")
    if isinstance(agents, list):
        record["agents"] = [{"hash": None} | x if isinstance(x, dict) else x for x in agents]
    # A GP's mean and variance were recorded as 0 and 1 even where they were not stated.
    arguments, given = record.get("env_arguments"), record.get("env_kwargs")
    if isinstance(arguments, dict) and isinstance(given, dict) and "kernel" in arguments:
        usual = {"mean": 0, "variance": 1}
        arguments |= {x: None for x in usual if x not in given and arguments.get(x) == usual[x]}
    return {"goal": goal, "notes": [], "env_hash": None, "env_sample": None} | record


def _policy(record: Record) -> Record:
    return {"env_kwargs": {}, "context_size": 0, "earlier_seeds": [], "earlier_truths": []} | record


def _rollouts(record: Record) -> Record:
    return {"notes": []} | record


def _suite(record: Record) -> Record:
    return {"kept": {}} | record


_BY_FORMAT: dict[str, Callable[[Record], Record]] = {
    "gp-bandit results": _results,
    "gp-bandit policy": _policy,
    "gp-bandit rollouts": _rollouts,
    "gp-bandit suite": _suite,
}


def upgraded_record(record: Record) -> Record:
    return _BY_FORMAT.get(record["format"], dict)(record)


def upgraded_arrays(arrays: dict[str, Array]) -> dict[str, Array]:
    """numpy 2.0 took an option of `savez` for one more array, and stored it."""
    return {name: array for name, array in arrays.items() if name != "allow_pickle"}
