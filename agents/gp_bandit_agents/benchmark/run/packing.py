"""Sending a game and an agent to a worker, and playing a block of them there."""

import contextlib
import functools
import sys
import warnings
from types import ModuleType

import cloudpickle

from gp_bandit_agents.benchmark.run.labelled import ONE_AT_A_TIME, LabelledAgent
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import Outcome, run_task
from gp_bandit_agents.benchmark.run.sources import is_users_module


def users_modules() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and str(vars(module).get("__file__")).endswith(".py")
        if module.__name__ == name
        and name.strip("_") not in ("main", "mp_main")
        and is_users_module(name)
    }


def pack(value: object, what: str) -> bytes:
    """The user's modules travel by value: a worker may lack their files, or hold old copies."""
    with ONE_AT_A_TIME, contextlib.ExitStack() as registered:
        known = cloudpickle.list_registry_pickle_by_value()
        for module in (module for name, module in users_modules().items() if name not in known):
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        with contextlib.suppress(Exception):
            return bytes(cloudpickle.dumps(value))
        registered.close()
        try:  # a module that cannot travel may still be importable on the worker
            data = bytes(cloudpickle.dumps(value))
        except Exception as error:
            message = f"{what} cannot be sent to a worker ({error}): use workers=1."
            raise TypeError(message) from error
    lacks = "so workers use their own import of it, which lacks any change that you made since"
    warnings.warn(f"{what} needs a module that cannot be sent, {lacks}.", stacklevel=2)
    return data


_unpack_game = functools.lru_cache(maxsize=1)(cloudpickle.loads)


@functools.lru_cache(maxsize=1)
def _agents_of(run: str) -> dict[int, LabelledAgent]:
    """A fresh copy for each task would draw the same numbers from any generator that it holds."""
    return {}


def run_packed(
    run: str,
    game_data: bytes,
    agent_data: bytes,
    number: int,
    episodes: range,
    size: int,
    foresees: int,
) -> Outcome:
    task = Task(number, episodes, size, foresees)
    with contextlib.ExitStack() as turn:
        # Unpickling a user's class rewrites the one that another thread may be playing.
        turn.enter_context(ONE_AT_A_TIME)
        if number not in (agents := _agents_of(run)):
            agents[number] = cloudpickle.loads(agent_data)
        seeded, entrant = _unpack_game(game_data), agents[number]
        if entrant.is_built_in:
            turn.close()
        turn.enter_context(warnings.catch_warnings(action="ignore"))  # the parent gives them
        return run_task(seeded, entrant, task)
