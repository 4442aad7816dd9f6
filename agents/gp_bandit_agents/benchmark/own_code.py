"""Telling the user's own modules from installed ones, and keeping each with its agent."""

import contextlib
import functools
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

Modules = dict[str, ModuleType]
_OURS = ("gp_bandit_envs", "gp_bandit_agents")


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


def is_users_file(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of one of the user's Python files."""
    name = namespace.get("__name__")
    return bool(name) and str(namespace.get("__file__")).endswith(".py") and is_users_module(name)


def loaded_own_modules() -> Modules:
    return {
        name: module
        for name, module in list(sys.modules.items())
        if getattr(module, "__dict__", {}).get("__name__") == name and is_users_file(vars(module))
    }


@functools.cache
def _direct_installs() -> dict[str, str]:
    """A hash of the files of each package that pip installed from a path or a repository."""
    lines: dict[str, list[str]] = {}
    for found in metadata.distributions():
        if found.read_text("direct_url.json"):
            for line in (found.read_text("RECORD") or "").splitlines():
                if ".py," in line:
                    top = line.partition(",")[0].partition("/")[0].removesuffix(".py")
                    lines.setdefault(top, []).append(line)
    return {
        top: hashlib.sha256("".join(sorted(own)).encode()).hexdigest()
        for top, own in lines.items()
        if top not in _OURS
    }


def release_of(module: str) -> str:
    """What tells one release of an installed package from the next.

    Someone who reinstalls a package of their own seldom changes its version number.
    """
    top = module.partition(".")[0]
    return str(getattr(sys.modules.get(top), "__version__", "")) + _direct_installs().get(top, "")


@contextlib.contextmanager
def importable(modules: Modules) -> Iterator[None]:
    """Inside this block, an import finds these modules rather than any namesakes."""
    before = {name: sys.modules.get(name) for name in modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name, module in before.items():
            if module is None:
                sys.modules.pop(name, None)
            else:
                sys.modules[name] = module
