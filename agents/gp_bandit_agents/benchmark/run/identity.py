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

from gp_bandit_agents.adapters.text_agent import TextAgent
from gp_bandit_agents.benchmark.run.sources import is_users_module, syntax_of, with_imports
from gp_bandit_agents.core.agent import OURS, Agent, BatchAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.text.dialogue import WORDING

_PLAIN = (type(None), bool, int, float, complex, str, bytes, os.PathLike, np.generic)
_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_PLAYING = ("reset", "act", "update", "__call__", "forward", "formula")
_FILLING = ("append", "extend", "add", "pop", "clear", "setdefault")
_SECRET = re.compile(
    r"((api|secret).?key|(access|api|auth|hf).?token|password|authorization)$", re.I
)


def _name(target: ast.AST) -> str:
    while isinstance(target, ast.Subscript):
        target = target.value
    return getattr(target, "id", None) or f".{getattr(target, 'attr', '')}"


def _attributes(syntax: ast.AST) -> set[str]:
    return {node.attr for node in ast.walk(syntax) if isinstance(node, ast.Attribute)}


def _outer_names(code: CodeType) -> set[str]:
    inner = (_outer_names(x) for x in code.co_consts if isinstance(x, CodeType))
    return {*code.co_names}.union(*inner)


class _Walk:
    """Takes values apart, and leaves out the memory that playing writes.

    Where no replay would catch its mistakes it `is_strict`, and takes little to be memory.
    """

    def __init__(self, is_strict: bool) -> None:
        self._is_strict = is_strict
        self._called = {*_PLAYING}  # the names of the methods that playing may call
        self._counted = set[str]()  # and of the attributes that its plain functions add to

    def _written(self, syntax: ast.AST) -> set[str]:
        """The variables, and with a dot the attributes, that this code uses as memory."""
        nodes = list(ast.walk(syntax))
        stored = [x for x in nodes if isinstance(getattr(x, "ctx", None), ast.Store)]
        if not self._is_strict:
            filled = (x.value for x in nodes if isinstance(x, ast.Attribute) and x.attr in _FILLING)
            return {*map(_name, [*stored, *filled])}
        itself = next((x.arg for x in nodes if isinstance(x, ast.arg)), None)
        own = (x for x in stored if isinstance(x, ast.Attribute) and _name(x.value) == itself)
        return {*map(_name, [*own, *(x.target for x in nodes if isinstance(x, ast.AugAssign))])}

    def _of_function(self, function: FunctionType) -> list[object]:
        nodes = list(ast.walk(syntax := syntax_of(function)))
        written, names = self._written(syntax), _outer_names(function.__code__)
        if "." not in function.__qualname__.rpartition("<locals>.")[2]:  # it is no method
            self._called |= _attributes(syntax)
            self._counted |= written if self._is_strict else set()
        names = {x.id for x in nodes if isinstance(x, ast.Name)} & names if nodes[1:] else names
        found = {name: function.__globals__.get(name) for name in sorted(names)}
        dotted = {ast.unparse(x) for x in nodes if isinstance(x, ast.Attribute)}  # package.module
        found |= {x: sys.modules[x] for x in sorted(dotted & sys.modules.keys())}
        found |= _closure(function) | {f".{x}": value for x, value in vars(function).items()}
        read = {name: value for name, value in found.items() if name not in written}
        texts = with_imports(syntax, function.__globals__.get("__package__"))
        code = texts if nodes[1:] else function.__code__
        return [code, function.__defaults__, function.__kwdefaults__, read]

    def _settings(self, kind: type, held: Mapping[str, object]) -> Record:
        """What a user's class or object holds."""
        written, waiting, seen = {".playing", *self._counted}, [*self._called], set()
        while waiting:
            seen.add(name := waiting.pop())
            method = inspect.getattr_static(kind, name, None)
            if isinstance(method, FunctionType) and is_users_module(method.__module__):
                written |= self._written(syntax := syntax_of(method))
                waiting += _attributes(syntax) - seen
        self._called |= seen  # they may be methods of what it holds
        return {
            name: value
            for name, value in sorted(held.items())
            if f".{name}" not in written and (not name.startswith("__") or inspect.isroutine(value))
        }

    def _of_module(self, module: ModuleType) -> list[object]:
        if not is_users_module(module.__name__):
            return [module.__name__]
        named = {x: value for x, value in vars(module).items() if x in self._called}
        variables = self._settings(ModuleType, named) if self._is_strict else {}
        return [with_imports(syntax_of(module), module.__package__), variables]

    def _of_object(self, value: object, held: Record) -> list[object]:
        kind, module = type(value), str(type(value).__module__)
        own: Record = {}
        if is_users_module(module) or isinstance(value, _NAMESPACES):
            own = self._settings(kind, held)
        elif not module.startswith(OURS) and issubclass(kind, Agent):
            own = {"source": ast.unparse(syntax_of(sys.modules[module]))}
        found = _parameters(value, held) | {f".{name}": each for name, each in own.items()}
        incidental = TextAgent.incidental if isinstance(value, TextAgent) else ()
        kept = {name: x for name, x in found.items() if name.removeprefix(".") not in incidental}
        return [kind, kept, _weights(value), *[WORDING] * isinstance(value, TextAgent)]

    def parts(self, value: object) -> list[object]:
        """What a value is made of, where a text or bytes stand for themselves."""
        is_users = is_users_module(str(type(value).__module__))
        if isinstance(value, np.ndarray):
            is_plain = type(value) is np.ndarray and not value.dtype.hasobject
            return [value.shape, value.tobytes() if is_plain else value.tolist()]
        if isinstance(value, Mapping):  # a new key to a service changes no play
            items = [
                x for x in [*value.items()] if not (isinstance(x[0], str) and _SECRET.search(x[0]))
            ]
            return [*items, *[type(value)] * is_users]
        if isinstance(value, list | tuple):
            return [*value, *[type(value)] * is_users]
        if isinstance(value, set | frozenset):
            return [*sorted(value, key=repr)]
        if isinstance(value, re.Pattern):
            return [value.pattern, value.flags]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, MethodType):
            self._called.add(value.__name__)
            return [value.__func__, value.__self__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, property | functools.cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if isinstance(value, ModuleType):
            return self._of_module(value)
        held = getattr(value, "__dict__", {})
        if isinstance(value, staticmethod | classmethod) or (
            "__wrapped__" in held and not is_users
        ):
            return [value.__wrapped__]  # type: ignore[attr-defined]
        if isinstance(value, FunctionType | type) and not is_users_module(value.__module__):
            made_with = _closure(value) if isinstance(value, FunctionType) else {}
            return [value.__qualname__, _options(made_with)]
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, type):
            return [value.__name__, value.__bases__, self._settings(value, held)]
        return self._of_object(value, held)


def _closure(function: FunctionType) -> Record:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            found[name] = cell.cell_contents
    return found


def _options(given: Record) -> Record:
    """Of an installed library's values, the plain ones, such as the model of a chat client."""
    return {
        name: value
        for name, value in given.items()
        if isinstance(value, str | int | float) or (type(value) is dict and _is_flat(value))
    }


def _is_flat(options: Record) -> bool:
    return all(isinstance(name, str) and isinstance(x, _PLAIN) for name, x in options.items())


def _parameters(value: object, held: Record) -> Record:
    found: Record = {}
    if isinstance(value, BatchAgent):  # one that a later release adds is at its default
        usual, given = value.defaults(), value.parameters().items()
        found = {k: v for k, v in given if not isinstance(v, _PLAIN) or v != usual[k]}
    module = str(type(value).__module__)
    if is_users_module(module) or (module.startswith(OURS) and not isinstance(value, BatchAgent)):
        names = checks.argument_names(type(value).__init__)
        found |= {name: getattr(value, name, getattr(value, f"_{name}", None)) for name in names}
    elif held and not module.startswith(OURS):
        with contextlib.suppress(TypeError, ValueError):  # it has no signature
            names = checks.argument_names(type(value))
            found |= _options({x: held.get(x, held.get(f"_{x}")) for x in names})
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


def reached(value: object, *, is_strict: bool = False) -> Iterator[object]:
    """The value and all that it is made of, in a fixed order."""
    waiting, seen = [value], dict[int, object]()  # holding an object keeps its id taken
    walk = _Walk(is_strict)
    while waiting:
        yield (item := waiting.pop())
        if not isinstance(item, _PLAIN) and id(item) not in seen:
            seen[id(item)] = item
            waiting += walk.parts(item)


def identity(value: object, *, is_strict: bool = False) -> str:
    digest = hashlib.sha256()
    for item in reached(value, is_strict=is_strict):
        text = ascii(item) if isinstance(item, _PLAIN) and not isinstance(item, bytes) else "("
        digest.update(item if isinstance(item, bytes) else text.encode())
    return digest.hexdigest()[:20]


def may_set_a_modules_variable(agent: object) -> bool:
    """A module that is sent to a worker no longer shares its variables with its own functions."""
    code = [x for x in reached(agent) if isinstance(x, FunctionType | ModuleType)]
    modules = [x for x in code if isinstance(x, ModuleType) and is_users_module(x.__name__)]
    functions = [x for x in code if isinstance(x, FunctionType) and is_users_module(x.__module__)]
    variables = {f".{name}" for module in modules for name in vars(module)}
    return any(
        isinstance(x, ast.Global) for own in modules for x in ast.walk(syntax_of(own))
    ) or any(
        isinstance(getattr(x, "ctx", None), ast.Store) and _name(x) in variables
        for own in functions
        for x in ast.walk(syntax_of(own))
    )
