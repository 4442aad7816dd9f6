"""A hash of what an agent or objective does, so that stored blocks are reused only for the same.

It covers state, weights and the code of the user's own classes and functions, with the globals
that this code names. Installed libraries count by name. It holds no address, file name or line
number, so it is the same in the next process.
"""

import contextlib
import dis
import functools
import hashlib
import importlib
import os
import random
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

_OURS = ("gp_bandit_envs", "gp_bandit_agents")
_CLASS_BOOKKEEPING = {
    "__module__", "__doc__", "__dict__", "__weakref__", "__slotnames__", "__firstlineno__",
    "__annotations__", "__dataclass_fields__", "__dataclass_params__", "__repr__", "_abc_impl",
}  # fmt: skip


@functools.cache
def _is_installed(folder: str) -> bool:
    path, paths = Path(folder).resolve(), sysconfig.get_paths()
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(
        path.is_relative_to(Path(paths[name]).resolve()) for name in ("stdlib", "platstdlib")
    )


def is_users_module(name: str | None) -> bool:
    """Whether a module is the user's own work, rather than something installed."""
    top = (name or "__main__").partition(".")[0]
    if top in _OURS or top in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(name or "__main__"), "__file__", None)
    return file is None or top == "__main__" or not _is_installed(os.path.dirname(file))


def fingerprint(*values: Any) -> str:
    hasher = _Hasher()
    hasher.add(values)
    return hasher.digest.hexdigest()[:20]


class _Hasher:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # the object is kept so that its id stays taken

    def _text(self, text: str) -> None:
        self.digest.update(f"{len(text)}:{text}".encode(errors="replace"))

    def add(self, value: Any) -> None:
        torch = sys.modules.get("torch")
        if value is None or isinstance(
            value, bool | int | float | complex | str | bytes | np.generic
        ):
            self._text(repr(value))
        elif isinstance(value, tuple):
            self._text(f"tuple {len(value)}")
            for item in value:
                self.add(item)
        elif isinstance(value, set | frozenset):
            self._text(str(sorted(fingerprint(item) for item in value)))
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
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
            return (value.co_code, value.co_consts, value.co_names)
        if isinstance(value, types.FunctionType):
            return _function_parts(value)
        if value is random.random.__self__ or value is np.random.rand.__self__:  # type: ignore[attr-defined]
            return ("a global generator",)
        if isinstance(value, types.MethodType):
            return (value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return (value.__func__,)
        if isinstance(value, property):
            return (value.fget, value.fset)
        if isinstance(value, types.ModuleType):
            return (value.__name__,)
        if isinstance(value, type):
            return _class_parts(value)
        if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):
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
        package = sys.modules.get(kind.__module__.partition(".")[0])
        return (kind.__module__, kind.__qualname__, str(getattr(package, "__version__", "")))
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


def _reached(function: types.FunctionType) -> list[Any]:
    """The globals and modules that a function names, and what it names in the user's modules."""
    reached: list[Any] = []
    attributes = []
    for step in _instructions(function.__code__):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
            reached.append(function.__globals__[step.argval])
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            attributes.append(step.argval)
        elif step.opname == "IMPORT_NAME":
            with contextlib.suppress(Exception):  # the function itself will report it
                reached.append(
                    importlib.import_module(step.argval or function.__globals__["__package__"])
                )
    followed = set()
    for item in reached:  # it grows on the way, for `package.module.name`
        if (
            isinstance(item, types.ModuleType)
            and item not in followed
            and is_users_module(item.__name__)
        ):
            followed.add(item)
            reached += [vars(item)[name] for name in attributes if name in vars(item)]
    return reached


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    closure = []
    for cell in function.__closure__ or ():
        try:
            closure.append(cell.cell_contents)
        except ValueError:  # not yet assigned
            closure.append(None)
    if not is_users_module(function.__module__):
        return (function.__module__, function.__qualname__, *closure)
    defaults = (function.__defaults__, function.__kwdefaults__)
    return (function.__code__, *defaults, *closure, *_reached(function))
