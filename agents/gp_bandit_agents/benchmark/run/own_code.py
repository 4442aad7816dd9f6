"""Telling the user's own modules from installed ones, and keeping each with its agent."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from importlib import abc, metadata, util
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

OURS = ("gp_bandit_envs", "gp_bandit_agents")
Sources = dict[str, tuple[str, bytes]]  # for each module's name, its path and its text


@functools.cache
def _installs(folder: Path) -> dict[str, str]:
    """What pip put into a folder. A package from a path or a repository has its files' hashes."""
    found: dict[str, str] = {}
    for package in metadata.distributions(path=[str(folder)]):
        is_direct = bool(package.read_text("direct_url.json"))
        for line in (package.read_text("RECORD") or "").splitlines():
            top = line.partition("/")[0].partition(".")[0]
            found[top] = found.get(top, "") + line * (is_direct and ".py," in line)
    return found


def _location(top: str) -> Path | None:
    """A top-level module's file, or a package's folder. Nothing is imported."""
    with contextlib.suppress(ImportError, ValueError):
        if (spec := util.find_spec(top)) and (spec.submodule_search_locations or spec.has_location):
            return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
    return None


def installed_as(module: str | None) -> str | None:
    """What identifies a module's installed package, or None if it is the user's own work."""
    top = (module or "__main__").partition(".")[0]
    if top in OURS or top in sys.stdlib_module_names:
        return top
    if top == "__main__" or (place := _location(top)) is None:
        return None
    if top in _installs(place.parent) or {"site-packages", "dist-packages"} & set(place.parts):
        return top + _installs(place.parent).get(top, "")
    return None


def is_users_module(name: str | None) -> bool:
    return installed_as(name) is None


def sources_of(top: str) -> Sources:
    """Every file of one of the user's top-level modules or packages."""
    if not is_users_module(top) or (place := _location(top)) is None:
        return {}
    sources: Sources = {}
    for path in [place] if place.suffix == ".py" else sorted(place.rglob("*.py")):
        parts = path.relative_to(place.parent).with_suffix("").parts
        for depth in range(1, len(parts)):  # a folder is a package even without __init__.py
            marker = place.parent.joinpath(*parts[:depth], "__init__.py")
            sources.setdefault(".".join(parts[:depth]), (str(marker), b""))
        sources[".".join(parts).removesuffix(".__init__")] = (str(path), path.read_bytes())
    return sources


class Helpers(abc.MetaPathFinder, abc.SourceLoader):  # type: ignore[misc]
    """The user's modules that some code imports as it runs: as text, until it does."""

    def __init__(self, sources: Sources | None = None) -> None:
        self.sources = sources or {}
        self.loaded: dict[str, Any] = {n: sys.modules[n] for n in self.sources if n in sys.modules}

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return util.spec_from_loader(fullname, self) if fullname in self.sources else None

    def get_filename(self, fullname: str) -> str:
        return self.sources[fullname][0]

    def get_data(self, path: str) -> bytes:
        texts = dict(self.sources.values())
        return texts[path] if path in texts else Path(path).read_bytes()

    def get_resource_reader(self, name: str) -> Any:
        return SourceFileLoader(name, self.get_filename(name)).get_resource_reader(name)

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Inside this block, an import finds these modules rather than any namesakes."""
        if not self.sources or self in sys.meta_path:
            yield
            return
        others = {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
        sys.modules.update(self.loaded)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self.loaded = {n: sys.modules.pop(n) for n in self.sources if n in sys.modules}
            sys.modules.update(others)
