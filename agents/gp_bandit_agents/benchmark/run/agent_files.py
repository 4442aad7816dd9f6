"""Running a user's Python file or module, and finding the agent in it."""

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType

from gp_bandit_agents.benchmark.run.sources import is_users_module
from gp_bandit_agents.catalog import CATALOG
from gp_bandit_agents.core.agent import Agent, BatchAgent
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record

_WANTED = (
    "It needs a class with reset, act and update, or a line such as agent = RuleAgent(rule) or "
    "agent = PolicyAgent(policy)."
)


@contextlib.contextmanager
def _blaming(doing: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(f"{doing} raised {type(error).__name__}: {error}".rstrip(": ")) from error


def imported(where: str) -> ModuleType:
    """A file's path or a module's name, with the imports that it would have as a script."""
    if where.endswith(".py") or (where.lower().endswith(".py") and os.path.isfile(where)):
        if not os.path.isfile(where):
            raise ValueError(f"There is no file {where}.")
        look_first_in(Path(where).resolve().parent)
        return run_file(where)
    look_first_in(Path.cwd())
    with _blaming(f"Loading {where}"):
        return importlib.import_module(where)


def run_file(where: str) -> ModuleType:
    with _blaming(f"Loading {where}"):
        loader = SourceFileLoader(f"_agent_{Path(where).stem}", where)  # whatever its suffix
        spec = importlib.util.spec_from_file_location(loader.name, where, loader=loader)
        assert spec is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        # Compiled afresh: cached bytecode can miss an edit made within the same second.
        exec(compile(Path(where).read_bytes(), str(Path(where).resolve()), "exec"), vars(module))
    return module


def agent_in(module: ModuleType, where: str, name: str | None, settings: Record) -> object:
    """The module's agent of this name, or what its class or function of this name makes."""
    name = name or _name_of_its_agent(module, where)
    found = getattr(module, name, None)
    if isinstance(found, BatchAgent):  # such as `agent = RuleAgent(rule)`
        return type(found)(**found.parameters() | settings) if settings else found
    if _is_instance(found) and not settings:
        return found
    if not hasattr(module, name):
        raise ValueError(f"{where} has no class {name!r}.{checks.nearest(name, vars(module))}")
    if not callable(found) or _is_rule_or_policy(found, settings):
        raise ValueError(
            f"In {where}, {name} is {checks.brief(found)}, which is no agent. {_WANTED}"
        )
    with _blaming(f"Making {where}:{name}"):
        return found(**settings)


def _is_rule_or_policy(value: object, settings: Record) -> bool:
    """Unlike a function that makes an agent, it waits for a belief or for observations."""
    listed = inspect.signature(value).parameters if isinstance(value, FunctionType) else {}
    lacking = [name for name, x in listed.items() if x.default is x.empty and name not in settings]
    return any(name.startswith(("belief", "obs")) for name in lacking[:1])


def _is_instance(value: object) -> bool:
    return not isinstance(value, type | ModuleType) and isinstance(value, Agent)


def _name_of_its_agent(module: ModuleType, where: str) -> str:
    """`agent`, or else the only agent of the file's own: an object, or a class that has none."""
    members = vars(module)
    if "agent" in members:
        return "agent"
    own = {k: v for k, v in members.items() if _is_instance(v) and type(v) not in CATALOG.values()}
    classes = {
        value: name
        for name, value in members.items()
        if isinstance(value, type) and value.__module__ == module.__name__
        if issubclass(value, Agent)
    }
    used = {base for kind in classes for base in kind.__bases__} | set(map(type, own.values()))
    names = [*own, *(name for kind, name in classes.items() if kind not in used)]
    if len(names) > 1:
        raise ValueError(
            f"{where} has several agents, {', '.join(names)}: call one of them agent, "
            f"or name one, as in {where}:{names[0]}."
        )
    if not names:
        raise ValueError(f"{where} has no agent. {_WANTED}")
    return names[0]


def look_first_in(folder: Path) -> None:
    """As for a script, imports find the files beside it, and not another agent's namesakes."""
    if str(folder) in sys.path:
        sys.path.remove(str(folder))
    sys.path.insert(0, str(folder))
    present = {path.name.removesuffix(".py") for path in folder.glob("*")} - {"__main__"}
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in present]:
        top, module = name.partition(".")[0], sys.modules[name]
        file, beside = getattr(module, "__dict__", {}).get("__file__"), [f"{top}.py", top]
        is_own = any(Path(str(file)).resolve().is_relative_to(folder / x) for x in beside)
        if file and not is_own and is_users_module(name):
            del sys.modules[name]
