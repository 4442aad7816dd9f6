"""Sending an arena and an agent to a worker, and playing a block of them there."""

import contextlib
import dataclasses
import functools
import io
import sys
import warnings
from importlib.util import spec_from_file_location
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from gp_bandit_agents.benchmark.run.entrants import ONE_AT_A_TIME, Entrant
from gp_bandit_agents.benchmark.run.fingerprint import late_imports
from gp_bandit_agents.benchmark.run.own_code import Helpers, is_users_module
from gp_bandit_agents.benchmark.run.planning import Task
from gp_bandit_agents.benchmark.run.runner import Block, run_block
from gp_bandit_envs import caveats


class _Module:
    """A module whose variables are the globals of the functions that were sent along with it."""

    def __init__(self, function: FunctionType) -> None:
        self.__dict__ = function.__globals__


def _is_users_file(module: Any) -> bool:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return str(file).endswith(".py") and is_users_module(module.__name__)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle alone gives functions a copy of a module, which misses `helper.rng = ...`."""

    def reducer_override(self, value: Any) -> Any:
        if _is_users_file(value):
            spec = spec_from_file_location(value.__name__, value.__file__)
            contents = vars(value) | {"__spec__": spec, "__loader__": None}
            contents.pop("__builtins__", None)
            return _Module, (FunctionType((lambda: None).__code__, vars(value)),), contents
        return super().reducer_override(value)


def pack(value: Any, what: str, helpers: Helpers) -> bytes:
    """The user's modules travel by value: a worker may lack their files, or hold old copies."""
    with ONE_AT_A_TIME, helpers.importable(), contextlib.ExitStack() as registered:
        known = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name not in known and _is_users_file(module) and module.__name__ == name:
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        with contextlib.suppress(Exception):
            _Pickler(buffer := io.BytesIO()).dump((value, late_imports(value)))
            return buffer.getvalue()
        registered.close()
        try:  # a module that cannot travel may still be importable on the worker
            data = bytes(cloudpickle.dumps((value, Helpers())))
        except Exception as error:
            message = f"{what} cannot be sent to a worker ({error}): use workers=1."
            raise TypeError(message) from error
    lacks = "so workers use their own import of it, which lacks any change that you made since"
    warnings.warn(f"{what} needs a module that cannot be sent, {lacks}.", stacklevel=2)
    return data


def pack_entrant(entrant: Entrant) -> bytes:
    bare = dataclasses.replace(entrant, helpers=Helpers())
    return pack(bare, f"Agent {entrant.label!r}", entrant.helpers)


_unpack_arena = functools.lru_cache(maxsize=1)(cloudpickle.loads)


def run_packed(arena_data: bytes, entrant_data: bytes, *task: Any) -> tuple[int, Block, list[str]]:
    """The entrant's number, its block, and the warnings that only playing can give."""
    with contextlib.ExitStack() as turn:
        # Unpickling a user's class rewrites the one that another thread may be playing.
        turn.enter_context(ONE_AT_A_TIME)
        arena, arena_helpers = _unpack_arena(arena_data)
        entrant, helpers = cloudpickle.loads(entrant_data)
        if entrant.is_built_in and not arena_helpers.sources:
            turn.close()
        turn.enter_context(warnings.catch_warnings(action="ignore"))  # the parent gives them
        with arena_helpers.importable(), caveats.collected([]) as heard:
            block = run_block(arena, dataclasses.replace(entrant, helpers=helpers), Task(*task))
    return task[0], block, heard
