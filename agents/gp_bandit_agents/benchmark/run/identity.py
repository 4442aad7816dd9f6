"""What identifies an agent or a function: its parameters, its weights and its source text.

Whatever this misses, such as a file that an agent reads, is left to the replay of stored episodes.
"""

import argparse
import ast
import contextlib
import functools
import hashlib
import inspect
import os
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np

from gp_bandit_agents.core.agent import OURS, BatchAgent
from gp_bandit_envs import checks

_PLAIN = (type(None), bool, int, float, complex, str, bytes, os.PathLike, np.generic)
_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_PLAYING = ("reset", "act", "update", "__call__", "forward", "formula")
_FILLING = ("append", "extend", "add", "pop", "clear", "setdefault")


@functools.cache
def _is_installed(top: str, file: str) -> bool:
    folders = Path(file).parents
    is_target = any(any(folder.glob(f"{top}-*.dist-info")) for folder in folders[:2])
    return is_target or any(folder.name in ("site-packages", "dist-packages") for folder in folders)


def is_users_module(name: str | None) -> bool:
    """Whether a module that has been imported is the user's own work, and no installed package."""
    top = (name or "__main__").partition(".")[0]
    if top in OURS or top in sys.stdlib_module_names:
        return False
    module = getattr(sys.modules.get(top), "__dict__", {})
    file = module.get("__file__") or next(iter(module.get("__path__") or ()), None)
    return top == "__main__" or not (file and _is_installed(top, str(file)))


def _syntax(code: FunctionType | ModuleType) -> ast.AST:
    """Its source text, without comments and layout. Code that was typed at a prompt has none."""
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        if isinstance(code, ModuleType) or code.__name__ != "<lambda>":
            return ast.parse(textwrap.dedent(inspect.getsource(code)))
        nodes, line = ast.walk(ast.parse("".join(inspect.findsource(code)[0]))), code.__code__
        return ast.List(
            [x for x in nodes if isinstance(x, ast.Lambda) and x.lineno == line.co_firstlineno]
        )
    return ast.Constant("")


def _written(syntax: ast.AST) -> set[str]:
    """The variables and attributes that this code sets or fills, which are its memory."""
    names = set()
    for node in ast.walk(syntax):
        if isinstance(node, ast.Attribute) and node.attr in _FILLING:
            node = node.value
        elif not isinstance(getattr(node, "ctx", None), ast.Store):
            continue
        while isinstance(node, ast.Subscript):
            node = node.value
        names.add(getattr(node, "id", None) or f".{getattr(node, 'attr', '')}")
    return names


def _function_parts(function: FunctionType) -> list[object]:
    """With the variables that it only reads."""
    nodes = list(ast.walk(syntax := _syntax(function)))
    names = {x.id for x in nodes if isinstance(x, ast.Name)} or {*function.__code__.co_names}
    own = _written(syntax) | {x.arg for x in nodes if isinstance(x, ast.arg)}
    found = {name: function.__globals__.get(name) for name in sorted(names)}
    with contextlib.suppress(ValueError):  # a closure has a variable with no value yet
        found |= inspect.getclosurevars(function).nonlocals
    read = {name: value for name, value in found.items() if name not in own}
    return [ast.unparse(syntax), function.__defaults__, function.__kwdefaults__, read]


def _settings(kind: type, held: Mapping[str, object]) -> dict[str, object]:
    """What a user's class or object holds, without the memory that playing writes."""
    written, waiting, seen = {".playing"}, [*_PLAYING], set()
    while waiting:
        seen.add(name := waiting.pop())
        method = inspect.getattr_static(kind, name, None)
        if isinstance(method, FunctionType) and is_users_module(method.__module__):
            written |= _written(syntax := _syntax(method))
            waiting += {x.attr for x in ast.walk(syntax) if isinstance(x, ast.Attribute)} - seen
    return {
        name: value
        for name, value in sorted(held.items())
        if f".{name}" not in written and (not name.startswith("__") or inspect.isroutine(value))
    }


def _parts(value: object) -> list[object]:
    """What a value is made of, where a text or bytes stand for themselves."""
    if isinstance(value, np.ndarray):
        return [value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()]
    if isinstance(value, Mapping):
        return [*value.items()]
    if isinstance(value, list | tuple):
        return [*value]
    if isinstance(value, set | frozenset):
        return [*sorted(value, key=repr)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, ModuleType):
        return [ast.unparse(_syntax(value)) if is_users_module(value.__name__) else value.__name__]
    held = getattr(value, "__dict__", {})
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in held:
        return [value.__wrapped__]  # type: ignore[attr-defined]
    if isinstance(value, FunctionType | type) and not is_users_module(value.__module__):
        return [getattr(value, "__qualname__", "")]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        return [value.__name__, value.__bases__, _settings(value, held)]
    is_users = is_users_module(type(value).__module__) or isinstance(value, _NAMESPACES)
    own = _settings(type(value), held) if is_users else {}
    return [type(value), _parameters(value), own, _weights(value)]


def _parameters(value: object) -> Mapping[str, object]:
    found: dict[str, object] = {}
    if isinstance(value, BatchAgent):  # one that a later release adds is at its default
        usual, given = value.defaults(), value.parameters().items()
        found = {k: v for k, v in given if not isinstance(v, _PLAIN) or v != usual[k]}
    module = type(value).__module__
    if is_users_module(module) or (module.startswith(OURS) and not isinstance(value, BatchAgent)):
        names = checks.argument_names(type(value).__init__)
        found |= {name: getattr(value, name, getattr(value, f"_{name}", None)) for name in names}
    return found


def _weights(value: object) -> list[object]:
    """Those of a torch network or tensor, or the networks that an object holds."""
    if (torch := sys.modules.get("torch")) is None:
        return []
    if isinstance(value, torch.Tensor):
        return [value.detach().cpu().double().numpy()]
    if isinstance(value, torch.nn.Module):
        return [value.state_dict()]
    return [x for x in getattr(value, "__dict__", {}).values() if isinstance(x, torch.nn.Module)]


def reached(value: object) -> Iterator[object]:
    """The value and all that it is made of, in a fixed order."""
    waiting, seen = [value], dict[int, object]()  # holding an object keeps its id taken
    while waiting:
        yield (item := waiting.pop())
        if not isinstance(item, _PLAIN) and id(item) not in seen:
            seen[id(item)] = item
            waiting += _parts(item)


def identity(value: object) -> str:
    digest = hashlib.sha256()
    for item in reached(value):
        text = ascii(item) if isinstance(item, _PLAIN) and not isinstance(item, bytes) else "("
        digest.update(item if isinstance(item, bytes) else text.encode())
    return digest.hexdigest()[:20]
