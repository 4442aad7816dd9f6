"""A hash of an object's state and of the source text of the user's own code that it reaches.

State is what pickle would save, with the closures and globals of the user's functions. Installed
code counts by name. Nothing is run or imported, and no address, path or line number counts.
"""

import __future__

import ast
import collections
import dataclasses
import dis
import functools
import hashlib
import itertools
import linecache
import random
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gp_bandit_agents.benchmark.run import own_code

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
GLOBAL_GENERATORS = (random.random.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]


class Snapshot(NamedTuple):
    digest: bytes
    parts: dict[Any, "Snapshot"]


def _digest(value: Any) -> bytes:
    return hashlib.sha256(value if type(value) is bytes else ascii(value).encode()).digest()


def fingerprint(before: Snapshot, after: Snapshot) -> str:
    """What two snapshots of one object share. Whatever differs is its memory, and is left out."""
    if before.digest == after.digest:
        return before.digest.hex()[:20]
    shared = [key for key in before.parts if key in after.parts]
    return _digest([(k, fingerprint(before.parts[k], after.parts[k])) for k in shared]).hex()[:20]


def _is_plain_data(items: Any) -> bool:
    inner = itertools.chain(*items.items()) if type(items) is dict else items
    return all(type(x) in _PLAIN or (type(x) in (tuple, list) and _is_plain_data(x)) for x in inner)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(code: CodeType, *operations: str) -> list[str]:
    steps = (step for part in _nested(code) for step in dis.get_instructions(part))
    return sorted({step.argval for step in steps if step.opname in operations})


@functools.lru_cache(maxsize=256)
def _definitions(text: str | bytes, flags: int = 0) -> dict[CodeType, str]:
    """A file's code, and the source of each function. Code that matches none has no source."""
    try:
        codes = list(_nested(compile(text, "", "exec", flags, dont_inherit=True)))
    except (SyntaxError, ValueError):
        return {}
    written, found = collections.defaultdict[int, str](str), {codes[0]: ""}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            written[[*getattr(node, "decorator_list", []), node][0].lineno] += ast.unparse(node)
    for code in codes[1:]:
        written[code.co_firstlineno] += "."  # two lambdas on one line must differ
        found[code] = written[code.co_firstlineno]
    return found


def _is_generated(name: str, method: Any) -> bool:
    """Python writes some special methods itself, and differently in each version."""
    origin = getattr(getattr(method, "__code__", None), "co_qualname", "")
    return name in ("__repr__", "__replace__", "__new__") or origin.startswith("__create_fn__")


class Reading:
    """One look at an object: its `snapshot`, and the `sources` that its code would import."""

    def __init__(self, value: Any) -> None:
        self.sources: own_code.Sources = {}
        self._seen: dict[int, tuple[Snapshot, Any]] = {}  # holding an object keeps its id taken
        self._modules: list[dict[str, Any]] = []
        self._words: set[Any] = set()
        self._installed_as = functools.cache(own_code.installed_as)
        whole, members = self._read(value), dict[tuple[str, str], Snapshot]()
        # A module can be passed around, so a member counts if any of the code has its name.
        while waiting := {
            (module["__name__"], name): module[name]
            for module in self._modules
            for name in sorted(self._words & module.keys())
            if not name.startswith("__") and (module["__name__"], name) not in members
        }:
            members |= {key: self._read(member) for key, member in waiting.items()}
        texts = {name: text.splitlines() for name, (_, text) in self.sources.items()}
        self.snapshot = self._read((whole, members, texts))

    def objects(self) -> list[Any]:
        return [value for _, value in self._seen.values()]

    def _read(self, value: Any) -> Snapshot:
        if type(value) in _PLAIN or isinstance(value, np.generic | Snapshot):
            return value if isinstance(value, Snapshot) else Snapshot(_digest(value), {})
        if id(value) not in self._seen:
            self._seen[id(value)] = (Snapshot(b"itself", {}), value)
            found = self._parts(value)
            if type(found) is dict:
                parts = {self._read(key).digest: self._read(item) for key, item in found.items()}
            else:  # a list that grows shares no place with its earlier self
                parts = {_digest((i, len(found))): self._read(x) for i, x in enumerate(found)}
            digest = _digest(b"".join(key + part.digest for key, part in parts.items()))
            self._seen[id(value)] = (Snapshot(digest, parts), value)
        return self._seen[id(value)][0]

    def _parts(self, value: Any) -> Any:
        kind, torch = type(value), sys.modules.get("torch")
        if kind in (tuple, list, dict) and len(value) > 1000 and _is_plain_data(value):
            return [repr(value)]
        if kind in (tuple, list, dict, MappingProxyType):
            return dict(value) if kind is MappingProxyType else value
        if kind in (set, frozenset):
            return sorted(self._read(item).digest for item in value)
        if torch is not None and isinstance(value, torch.Tensor):
            return [value.detach().cpu().to_dense().double().numpy()]
        if kind is CodeType:
            self._words.update(word for code in _nested(value) for word in code.co_names)
            self._words.update(word for code in _nested(value) for word in code.co_consts)
            linecache.checkcache(value.co_filename)
            text = "".join(linecache.getlines(value.co_filename))
            source = _definitions(text, value.co_flags & _LAZY_ANNOTATIONS).get(value)
            return [source] if source else [value.co_code, value.co_consts, value.co_names]
        if kind is FunctionType:
            return self._function_parts(value)
        if isinstance(value, MethodType | staticmethod | classmethod | property):
            return [getattr(value, name, None) for name in ("__func__", "__self__", "fget", "fset")]
        if isinstance(value, ModuleType):
            installed = self._installed_as(value.__name__)
            self._modules += [] if installed else [vars(value)]
            return [value.__name__, installed]
        if isinstance(value, type):
            return self._class_parts(value)
        if kind.__module__.startswith(own_code.OURS) and dataclasses.is_dataclass(kind):
            # A parameter that a later release adds is at its default, and changes nothing.
            state = value.__getstate__() or {}
            given = [(f, state[f.name]) for f in dataclasses.fields(kind) if f.name in state]
            return [kind, {f.name: item for f, item in given if repr(item) != repr(f.default)}]
        attributes = getattr(value, "__dict__", {})
        if "__wrapped__" in attributes and self._installed_as(kind.__module__):
            return [attributes["__wrapped__"]]
        try:
            saved = () if any(value is g for g in GLOBAL_GENERATORS) else value.__reduce_ex__(4)
        except Exception:  # a lock, a file or a socket
            return [kind, attributes]
        items = [list(iterator) for iterator in saved[3:5] if iterator]
        return [saved] if type(saved) is str else [kind, saved[1:3], items]

    def _class_parts(self, kind: type) -> list[Any]:
        if installed := self._installed_as(kind.__module__):
            return [kind.__qualname__, installed]
        members = {
            name: member
            for name, member in vars(kind).items()
            if not name.startswith("__") or (callable(member) and not _is_generated(name, member))
        }
        return [kind.__name__, kind.__bases__, members]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        code, scope = function.__code__, function.__globals__
        # An empty cell equals another empty one, and has no contents to ask for.
        closure = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
        if installed := self._installed_as(scope.get("__name__")):
            return [function.__qualname__, installed, closure]
        named = {n: scope[n] for n in _names(code, "LOAD_GLOBAL", "LOAD_NAME") if n in scope}
        defaults = (function.__defaults__, function.__kwdefaults__, vars(function))
        self._follow_imports(code, scope.get("__package__") or "")
        return [code, defaults, closure, named]

    def _follow_imports(self, code: CodeType, package: str) -> None:
        imported = _names(code, "IMPORT_NAME")
        # A relative import stays within the function's own package.
        for top in sorted({n.partition(".")[0] for n in [*imported, package] if n and imported}):
            found = {} if top in self.sources else own_code.sources_of(top)
            self.sources |= found
            self._modules += [vars(sys.modules[name]) for name in found if name in sys.modules]
            for _, text in found.values():
                for whole_file in list(_definitions(text))[:1]:
                    self._follow_imports(whole_file, "")


def late_imports(value: Any) -> own_code.Helpers:
    try:
        return own_code.Helpers(Reading(value).sources)
    except Exception:  # what cannot be read through may still play, and import for itself
        return own_code.Helpers()
