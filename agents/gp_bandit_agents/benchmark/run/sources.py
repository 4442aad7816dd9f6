"""The user's own source text, without comments and layout. Nothing here runs any of it."""

import ast
import contextlib
import functools
import inspect
import sys
import textwrap
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType

from gp_bandit_agents.core.agent import OURS


@functools.cache
def _is_installed(top: str, file: str) -> bool:
    folders = Path(file).parents
    is_target = any(any(folder.glob(f"{top}-*.dist-info")) for folder in folders[:2])
    return is_target or any(folder.name in ("site-packages", "dist-packages") for folder in folders)


def _is_users(top: str, file: object) -> bool:
    if top in OURS or top in sys.stdlib_module_names:
        return False
    return top == "__main__" or not (file and _is_installed(top, str(file)))


def is_users_module(name: str | None) -> bool:
    """Whether a module that has been imported is the user's own work, and no installed package."""
    top = (name or "__main__").partition(".")[0]
    module = getattr(sys.modules.get(top), "__dict__", {})
    return _is_users(top, module.get("__file__") or next(iter(module.get("__path__") or ()), None))


def syntax_of(code: FunctionType | ModuleType) -> ast.AST:
    """Code that was typed at a prompt has none."""
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        if isinstance(code, ModuleType) or code.__name__ != "<lambda>":
            return ast.parse(textwrap.dedent(inspect.getsource(code)))
        nodes, line = ast.walk(ast.parse("".join(inspect.findsource(code)[0]))), code.__code__
        return ast.List(
            [x for x in nodes if isinstance(x, ast.Lambda) and x.lineno == line.co_firstlineno]
        )
    return ast.List([])


def with_imports(syntax: ast.AST, package: str | None) -> list[str]:
    """Its text, and that of every file of the user's that it imports, however indirectly."""
    waiting, seen = [(syntax, package or "")], set[Path]()
    for own, parent in waiting:
        for file, inside in (x for name in _imports(own, parent) for x in _files(name)):
            if file not in seen:
                seen.add(file)
                with contextlib.suppress(OSError, SyntaxError, ValueError):
                    waiting.append((ast.parse(file.read_bytes()), inside))
    return [ast.unparse(own) for own, _ in waiting]


def _imports(syntax: ast.AST, package: str) -> Iterator[list[str]]:
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.split(".")[: 1 - node.level or None] if node.level else []
            module = [x for x in [*above, *(node.module or "").split(".")] if x]
            yield from ([*module, alias.name] for alias in node.names)


def _files(names: list[str]) -> Iterator[tuple[Path, str]]:
    """The user's files along a dotted name, each with the package that it lies in."""
    folders = None
    for depth, name in enumerate(names):
        if (spec := PathFinder.find_spec(name, folders)) is None:
            return
        folders = [*(spec.submodule_search_locations or ())]
        if not _is_users(names[0], spec.origin or next(iter(folders), None)):
            return
        if spec.origin:
            yield Path(spec.origin), ".".join(names[: depth + bool(folders)])
