"""A hash of what an agent or objective does, so that stored blocks are reused only for the same.

It covers state, weights and the code of the user's own classes and functions, with the globals
that this code names. Installed libraries count by name and release. It holds no address, file name
or line number, so it is the same in the next process.
"""

import contextlib
import dis
import hashlib
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from gp_bandit_agents.benchmark.own_code import (
    Modules,
    is_users_module,
    loaded_own_modules,
    release_of,
)

_PLAIN = (tuple, int, float, str, set, frozenset, np.ndarray)
_CLASS_BOOKKEEPING = {
    "__module__", "__doc__", "__dict__", "__weakref__", "__slotnames__", "__firstlineno__",
    "__annotations__", "__dataclass_fields__", "__dataclass_params__", "__repr__", "_abc_impl",
}  # fmt: skip


def fingerprint(*values: Any) -> str:
    return _Hasher(values).digest.hexdigest()[:20]


def late_imports(value: Any) -> Modules:
    """The user's modules that a value's code imports only when it runs."""
    try:
        packages = _Hasher(value).imported_packages
    except Exception:  # what cannot be read through may still play, and import for itself
        return {}
    own = loaded_own_modules()
    return {name: own[name] for name in own if name.partition(".")[0] in packages}


class _Hasher:
    def __init__(self, value: Any, seen: dict[int, tuple[int, Any]] | None = None) -> None:
        self.digest = hashlib.sha256()
        self._seen = dict(seen or {})  # the object is kept so that its id stays taken
        self._own_modules: list[types.ModuleType] = []
        self._names: set[str] = set()
        self.imported_packages: set[str] = set()
        self.add(value)
        self._add_module_members()

    def _add_module_members(self) -> None:
        """A module can be passed around, so a member counts if any of the code has its name."""
        done: set[tuple[int, str]] = set()
        while waiting := {
            (number, name)
            for number, module in enumerate(self._own_modules)
            for name in self._names & vars(module).keys()
            if not name.startswith("__") and (number, name) not in done
        }:
            done |= waiting
            for number, name in sorted(waiting):
                self.add((name, vars(self._own_modules[number])[name]))

    def _text(self, text: str) -> None:
        self.digest.update(f"{len(text)}:{text}".encode(errors="replace"))

    def add(self, value: Any) -> None:
        torch = sys.modules.get("torch")
        if isinstance(value, _PLAIN) and is_users_module(type(value).__module__):
            self.add(type(value))  # a subclass, such as a named tuple, can have methods
        if value is None or isinstance(
            value, bool | int | float | complex | str | bytes | np.generic
        ):
            self._text(repr(value))
        elif isinstance(value, tuple):
            self._text(f"tuple {len(value)}")
            for item in value:
                self.add(item)
        elif isinstance(value, set | frozenset):
            # Each item starts from what is seen so far, so the order of the set does not matter.
            self._text(str(sorted(_Hasher(item, self._seen).digest.hexdigest() for item in value)))
        elif isinstance(value, np.ndarray) and not (
            value.dtype.hasobject or hasattr(value, "mask")
        ):
            self._text(f"{value.dtype} {value.shape}")
            self.digest.update(value.tobytes())
        elif torch is not None and isinstance(value, torch.Tensor):
            self.add(value.detach().cpu().double().numpy())
        elif id(value) in self._seen:
            self._text(f"again {self._seen[id(value)][0]}")
        else:
            self._seen[id(value)] = (len(self._seen), value)
            if torch is not None and isinstance(value, torch.nn.Module):
                self.add(_network_parts(value, torch.nn.Module()))
            else:
                self.add(self._parts(value))

    def _parts(self, value: Any) -> tuple[Any, ...]:
        if type(value) is list:
            return ("list", *value)
        if type(value) in (dict, types.MappingProxyType):
            return ("dict", *value.items())
        if isinstance(value, types.CodeType):
            self._names.update(value.co_names, (c for c in value.co_consts if isinstance(c, str)))
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            return (value.co_code, value.co_consts, value.co_names, arguments)
        if isinstance(value, types.FunctionType):
            imported = list(_imports(value)) if is_users_module(value.__module__) else []
            self.imported_packages.update(m.__name__.partition(".")[0] for m in imported)
            return (*_function_parts(value), *imported)
        if value is random.random.__self__ or value is np.random.rand.__self__:  # type: ignore[attr-defined]
            return ("a global generator",)
        if isinstance(value, types.MethodType):
            return (value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        if isinstance(value, property):
            return (value.fget, value.fset)
        if isinstance(value, types.ModuleType):
            if is_users_module(value.__name__):
                self._own_modules.append(value)
                return (value.__name__,)
            return (value.__name__, release_of(value.__name__))
        if isinstance(value, type):
            return _class_parts(value)
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
        if wrapped and not is_users_module(type(value).__module__):
            return (wrapped,)
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # a lock, a file or a socket, which holds nothing that decides a result
            return (type(value), getattr(value, "__dict__", None))
        if isinstance(reduced, str):
            return (reduced,)
        items = [list(part) for part in reduced[3:5] if part is not None]
        return (type(value), reduced[1:3], *items)


def _class_parts(kind: type) -> tuple[Any, ...]:
    if not is_users_module(kind.__module__):
        return (kind.__module__, kind.__qualname__, release_of(kind.__module__))
    members = [item for item in vars(kind).items() if item[0] not in _CLASS_BOOKKEEPING]
    return (kind.__name__, kind.__bases__, *members)


def _network_parts(network: Any, empty: Any) -> tuple[Any, ...]:
    parts = list(network.modules())
    own = [part for part in parts if is_users_module(type(part).__module__)]
    settings = [item for part in own for item in vars(part).items() if item[0] not in vars(empty)]
    tensors = [*network.named_parameters(), *network.named_buffers()]
    return ([type(part) for part in parts], repr(network), tensors, settings)


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _globals_named(function: types.FunctionType) -> Iterator[Any]:
    for step in _instructions(function.__code__):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
            yield function.__globals__[step.argval]


def _imports(function: types.FunctionType) -> Iterator[types.ModuleType]:
    """Run the import statements in a function's body."""
    constants = []  # the level and the names to import are loaded just before the statement
    for step in _instructions(function.__code__):
        if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            constants.append(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, names = constants[-2:]
            with contextlib.suppress(Exception, SystemExit):  # the function itself will report it
                yield __import__(step.argval, function.__globals__, None, names, level)


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    closure = []
    for cell in function.__closure__ or ():
        try:
            closure.append(cell.cell_contents)
        except ValueError:  # not yet assigned
            closure.append(None)
    if not is_users_module(function.__module__):
        return (
            function.__module__,
            function.__qualname__,
            release_of(function.__module__),
            *closure,
        )
    defaults = (function.__defaults__, function.__kwdefaults__)
    return (function.__code__, *defaults, vars(function), *closure, *_globals_named(function))
