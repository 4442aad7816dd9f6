"""What identifies an agent or a function: its parameters, its weights and its source text.

It misses what comes from outside, such as a file that an agent reads as it plays.
"""

import argparse
import ast
import contextlib
import functools
import hashlib
import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np

from gp_bandit_agents.benchmark.run.sources import is_users_module, syntax_of, with_imports
from gp_bandit_agents.core.agent import OURS, Agent, BatchAgent
from gp_bandit_envs import checks

_PLAIN = (type(None), bool, int, float, complex, str, bytes, os.PathLike, np.generic)
_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_PLAYING = ("reset", "act", "update", "__call__", "forward", "formula")
_SECRET = re.compile("(key|secret|password|token)$", re.IGNORECASE)  # a new one changes no play
_FILLING = ("append", "extend", "add", "pop", "clear", "setdefault")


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
    nodes = list(ast.walk(syntax := syntax_of(function)))
    names = {x.id for x in nodes if isinstance(x, ast.Name)} or {*function.__code__.co_names}
    outer = {*function.__code__.co_names, *function.__code__.co_freevars}
    own = _written(syntax) | ({x.arg for x in nodes if isinstance(x, ast.arg)} - outer)
    found = {name: function.__globals__.get(name) for name in sorted(names)}
    dotted = {ast.unparse(x) for x in nodes if isinstance(x, ast.Attribute)}  # as in package.module
    found |= {
        name: sys.modules[name]
        for name in sorted(dotted & sys.modules.keys())
        if is_users_module(name)
    }
    with contextlib.suppress(ValueError):  # a closure has a variable with no value yet
        found |= inspect.getclosurevars(function).nonlocals
    read = {name: value for name, value in found.items() if name not in own}
    read |= {f".{x}": value for x, value in vars(function).items() if f".{x}" not in own}
    texts = with_imports(syntax, function.__globals__.get("__package__"))
    code = texts if any(ast.iter_child_nodes(syntax)) else function.__code__
    return [code, function.__defaults__, function.__kwdefaults__, read]


def _attributes(syntax: ast.AST) -> set[str]:
    return {node.attr for node in ast.walk(syntax) if isinstance(node, ast.Attribute)}


def _settings(kind: type, held: Mapping[str, object], called: set[str]) -> dict[str, object]:
    """What a user's class or object holds, without the memory that the `called` methods write."""
    written, waiting, seen = {".playing"}, [*called], set()
    while waiting:
        seen.add(name := waiting.pop())
        method = inspect.getattr_static(kind, name, None)
        if isinstance(method, FunctionType) and is_users_module(method.__module__):
            written |= _written(syntax := syntax_of(method))
            waiting += _attributes(syntax) - seen
    called |= seen  # they may be methods of what it holds
    return {
        name: value
        for name, value in sorted(held.items())
        if f".{name}" not in written and (not name.startswith("__") or inspect.isroutine(value))
    }


def _parts(value: object, called: set[str]) -> list[object]:
    """What a value is made of, where a text or bytes stand for themselves.

    `called` gathers the names of the methods that playing may call.
    """
    is_users = is_users_module(module := str(type(value).__module__))
    if isinstance(value, np.ndarray):
        is_plain = type(value) is np.ndarray and not value.dtype.hasobject
        return [value.shape, value.tobytes() if is_plain else value.tolist()]
    if isinstance(value, Mapping | list | tuple):
        return [
            *(value.items() if isinstance(value, Mapping) else value),
            *[type(value)] * is_users,
        ]
    if isinstance(value, set | frozenset):
        return [*sorted(value, key=repr)]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        called.add(value.__name__)
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, ModuleType):
        if not is_users_module(value.__name__):
            return [value.__name__]
        return [with_imports(syntax_of(value), value.__package__)]
    held = getattr(value, "__dict__", {})
    if isinstance(value, staticmethod | classmethod) or ("__wrapped__" in held and not is_users):
        return [value.__wrapped__]  # type: ignore[attr-defined]
    if isinstance(value, FunctionType | type) and not is_users_module(value.__module__):
        return [getattr(value, "__qualname__", "")]
    if isinstance(value, FunctionType):
        if "." not in value.__qualname__.rpartition("<locals>.")[2]:  # it is no method
            called |= _attributes(syntax_of(value))
        return _function_parts(value)
    if isinstance(value, type):
        return [value.__name__, value.__bases__, _settings(value, held, called)]
    own = _settings(type(value), held, called) if is_users or isinstance(value, _NAMESPACES) else {}
    if not is_users and not module.startswith(OURS) and issubclass(type(value), Agent):
        own["source"] = ast.unparse(syntax_of(sys.modules[module]))
    return [type(value), _parameters(value), own, _weights(value)]


def _parameters(value: object) -> Mapping[str, object]:
    found: dict[str, object] = {}
    if isinstance(value, BatchAgent):  # one that a later release adds is at its default
        usual, given = value.defaults(), value.parameters().items()
        found = {k: v for k, v in given if not isinstance(v, _PLAIN) or v != usual[k]}
    module = str(type(value).__module__)
    if is_users_module(module) or (module.startswith(OURS) and not isinstance(value, BatchAgent)):
        names = getattr(type(value), "identified_by", checks.argument_names(type(value).__init__))
        found |= {name: getattr(value, name, getattr(value, f"_{name}", None)) for name in names}
    elif not module.startswith(OURS) and (held := getattr(value, "__dict__", None)):
        with contextlib.suppress(TypeError, ValueError):  # such as the model of a chat client
            names = [x for x in checks.argument_names(type(value)) if not _SECRET.search(x)]
            found |= {x: held[x] for x in names if isinstance(held.get(x), str | int | float)}
    return found


def _weights(value: object) -> list[object]:
    """Those of a torch network or tensor, or the networks that an object holds."""
    if (torch := sys.modules.get("torch")) is None:
        return []
    if isinstance(value, torch.Tensor):
        # Hashed at once, since a language model's would not fit into the memory twice.
        data = value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
        return [tuple(value.shape), hashlib.sha256(data).digest()]
    if isinstance(value, torch.nn.Module):
        return [value.state_dict()]
    return [x for x in getattr(value, "__dict__", {}).values() if isinstance(x, torch.nn.Module)]


def reached(value: object) -> Iterator[object]:
    """The value and all that it is made of, in a fixed order."""
    waiting, seen = [value], dict[int, object]()  # holding an object keeps its id taken
    called = {*_PLAYING}
    while waiting:
        yield (item := waiting.pop())
        if not isinstance(item, _PLAIN) and id(item) not in seen:
            seen[id(item)] = item
            waiting += _parts(item, called)


def identity(value: object) -> str:
    digest = hashlib.sha256()
    for item in reached(value):
        text = ascii(item) if isinstance(item, _PLAIN) and not isinstance(item, bytes) else "("
        digest.update(item if isinstance(item, bytes) else text.encode())
    return digest.hexdigest()[:20]
