"""Sending an arena and an agent to a worker, and playing a block of them there."""

import contextlib
import dataclasses
import functools
import io
import threading
import warnings
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from gp_bandit_agents.benchmark.entrants import Entrant
from gp_bandit_agents.benchmark.fingerprint import late_imports
from gp_bandit_agents.benchmark.own_code import (
    Modules,
    importable,
    is_users_file,
    loaded_own_modules,
)
from gp_bandit_agents.benchmark.planning import Task
from gp_bandit_agents.benchmark.runner import Arena, Block, run_block
from gp_bandit_agents.catalog import CATALOG

Outcome = tuple[int, Block]  # an entrant's number, and its block
# A Dask worker may have threads, and a user's code may seed a global generator.
_ONE_AT_A_TIME = threading.Lock()
_IDENTITY = ("__name__", "__package__", "__path__", "__file__")


@dataclasses.dataclass(eq=False)
class _Call:
    """Unpickles as the result of a call."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _empty_module(identity: dict[str, Any]) -> ModuleType:
    module = ModuleType(identity["__name__"])
    vars(module).update(identity)
    return module


def _itself(module: ModuleType) -> ModuleType:
    return module


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps a user's module and its functions on one set of globals.

    cloudpickle alone gives the functions a copy, so they would not see `helper.rng = ...`.
    """

    def _globals(self, namespace: dict[str, Any]) -> Any:
        if id(namespace) not in self.globals_ref:
            identity = {name: namespace[name] for name in _IDENTITY if name in namespace}
            self.globals_ref[id(namespace)] = _Call(vars, (_Call(_empty_module, (identity,)),))
        return self.globals_ref[id(namespace)]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and is_users_file(value.__globals__):
            self._globals(value.__globals__)
        elif isinstance(value, ModuleType) and is_users_file(vars(value)):
            contents = {name: item for name, item in vars(value).items() if name != "__builtins__"}
            return _itself, self._globals(vars(value)).arguments, contents
        return super().reducer_override(value)


class Packed(NamedTuple):
    data: bytes
    thread_safe: bool


def pack_arena(arena: Arena) -> Packed:
    helpers = late_imports(arena)
    return Packed(_pickled(arena, helpers, "The environment's arguments"), not helpers)


def pack_entrant(entrant: Entrant) -> Packed:
    with importable(entrant.helpers):
        helpers, bare = late_imports(entrant.agent), dataclasses.replace(entrant, helpers={})
        data = _pickled(bare, helpers, f"Agent {entrant.label!r}")
    return Packed(data, type(entrant.agent) in CATALOG.values() and not helpers)


def _pickled(value: Any, helpers: Modules, what: str) -> bytes:
    """The user's modules travel by value: a worker may lack their files, or hold old copies."""
    known = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in loaded_own_modules().items() if name not in known]
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        for sent in (helpers, {}):
            with contextlib.suppress(Exception):
                _Pickler(buffer := io.BytesIO()).dump((value, sent))
                return buffer.getvalue()
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    try:  # a module that cannot travel may still be importable on the worker
        return bytes(cloudpickle.dumps((value, {})))
    except Exception as error:
        raise TypeError(f"{what} cannot be sent to a worker ({error}): use workers=1.") from error


_unpack_arena = functools.lru_cache(maxsize=1)(cloudpickle.loads)


def run_packed(packed_arena: Packed, packed_entrant: Packed, task: Task) -> Outcome:
    thread_safe = packed_arena.thread_safe and packed_entrant.thread_safe
    with contextlib.nullcontext() if thread_safe else _ONE_AT_A_TIME, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the caller's own check has given them
        arena, arena_helpers = _unpack_arena(packed_arena.data)
        entrant, helpers = cloudpickle.loads(packed_entrant.data)
        with importable(arena_helpers | helpers):
            return task.entrant, run_block(arena, entrant, task)
