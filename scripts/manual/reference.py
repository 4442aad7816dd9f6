"""The reference pages, from the docstrings, the command's help and the suites' data."""

import ast
import contextlib
import inspect
import io
import itertools
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import typer

import gp_bandit_agents
import gp_bandit_envs
from gp_bandit_agents import (
    SUITE_NAMES,
    Agent,
    Results,
    SuiteResults,
    labs,
    rl,
    suite_tasks,
    suite_training,
)
from gp_bandit_agents.catalog import CATALOG
from gp_bandit_agents.cli import main
from gp_bandit_agents.cli.app import app
from gp_bandit_agents.core.belief_options import BeliefOptions
from gp_bandit_envs.arrays import Record

# The public members of each class. The others serve the library itself.
MEMBERS = {
    "ArmsEnv": "problem optimum best_action means action_masks",
    "GPMaxBanditEnv": "problem optimum best_action function action_masks",
    "TableBanditEnv": "inputs means",
    "Problem": "n_actions belief",
    "ArmsProblem": "posterior_mean",
    "ArmsTruth": "draw_means pay",
    "ChangingTruth": "draw_state next_state draw_context means_of",
    "Belief": "update end_round see_context",
    "Stationary": "correlation frequencies holder",
    "Agent": "reset act update",
    "Exp3PP": "probabilities",
    "SB3Agent": "load",
    "Results": "summary episodes by_seed curves plot export actions transcripts notes",
    "SuiteResults": "scores table by_seed plot export notes",
    "Rollouts": "save to_minari",
    "TrainingGame": "covers",
    "Advice": "to_json plot",
    "Suggestions": "to_json plot",
    "Optimizer": "ask tell begin withdraw pending best best_measured front importance plot",
}


def _prose(docstring: str) -> str:
    """The entries under `Args:` or `Attributes:` become a list of definitions."""
    text, *listed = re.split(r"\n(?:Args|Attributes):\n", docstring)
    for names, meaning in re.findall(r"^ {4}(\w.*?): (.*(?:\n {8}.*)*)", "\n".join(listed), re.M):
        text += f"\n\n`{names}`\n:   {' '.join(meaning.split())}"
    return text


def _code(call: str) -> str:
    call = call.replace(str(gp_bandit_agents.EVALUATION_SEED), "EVALUATION_SEED")
    return f"```python\n{textwrap.fill(call, 90, subsequent_indent='    ')}\n```\n\n"


def _call(name: str, function: Callable[..., object]) -> str:
    listed = inspect.signature(function).parameters.values()
    shown = [x for x in listed if x.name not in ("self", "unknown") and x.name[0] != "_"]
    bare = [x.replace(annotation=x.empty) for x in shown]
    return _code(f"{name}{inspect.Signature(bare)}")


def _described(name: str, value: object) -> str:
    if not (docstring := inspect.getdoc(value)):
        raise ValueError(f"{name} is public, and so needs a docstring.")
    text = _prose(docstring)
    for member in MEMBERS.get(name, "").split():
        text += "\n\n#" + _entry(f"{name}.{member}", getattr(value, member))
    return text


def _is_called(value: object) -> bool:
    """By users, who only receive errors and results."""
    received = (Exception, Results, SuiteResults)
    is_received = isinstance(value, type) and issubclass(value, received)
    return callable(value) and not is_received and value is not Agent


def _entry(name: str, value: Any) -> str:
    heading = f"## `{name}`\n\n"
    if isinstance(value, str | int | tuple):
        return f"{heading}This is `{value!r}`."
    return heading + (_call(name, value) if _is_called(value) else "") + _described(name, value)


def _entries(values: Record) -> str:
    return "\n\n".join(_entry(name, values[name]) for name in sorted(values, key=str.lower))


def _public(module: ModuleType) -> Record:
    return {name: getattr(module, name) for name in module.__all__}


def _built_in(name: str, kind: Any) -> str:
    shared = getattr(kind, "option_names", ())
    own = [f"{x}={default!r}" for x, default in kind.defaults().items() if x not in shared]
    own += ["**options"] * bool(shared)
    call = f"make_agent({', '.join([repr(name), *own])})"
    if kind.__name__ in gp_bandit_agents.__all__:
        call = f"{kind.__name__}({', '.join(own)})"
    return f"## `{name}`\n\n{_code(call)}{_described(kind.__name__, kind)}"


def _needing_torch(name: str) -> str:
    """Read from the source, so that building the manual needs no PyTorch."""
    modules = (ast.parse(path.read_text("utf-8")) for path in Path(*rl.__path__).glob("*.py"))
    found: Any = next(x for tree in modules for x in tree.body if getattr(x, "name", "") == name)
    arguments = next(x.args for x in found.body if getattr(x, "name", "") == "__init__")
    for argument in ast.walk(arguments):
        vars(argument).pop("annotation", None)
    call = f"{name}({ast.unparse(arguments).removeprefix('self, ')})"
    return f"## `rl.{name}`\n\n{_code(call)}{ast.get_docstring(found)}"


def environments() -> str:
    public = _public(gp_bandit_envs)
    games = {name: public.pop(name) for name in [*public] if name.endswith("BanditEnv")}
    return f"{_entries(games)}\n\n{_entries(public)}"


def agents() -> str:
    own = {name: x for name, x in _public(gp_bandit_agents).items() if name.endswith("Agent")}
    options = ", ".join(f"`{name}`" for name in BeliefOptions.__annotations__)
    return "\n\n".join(
        [
            _entries(own),
            f"## A rule's options\n\nThey are {options}. {inspect.getdoc(BeliefOptions)}",
            *itertools.starmap(_built_in, sorted(CATALOG.items())),
        ]
    )


def tools() -> str:
    others = {
        name: value
        for name, value in _public(gp_bandit_agents).items()
        if not name.endswith("Agent") and value not in CATALOG.values()
    }
    for name in others.keys() & gp_bandit_envs.__all__:
        del others[name]
    teaching = {f"labs.{name}": value for name, value in _public(labs).items()}
    return "\n\n".join([_entries(others), *map(_needing_torch, rl.__all__), _entries(teaching)])


def commands() -> str:
    sections = []
    for name in typer.main.get_group(app).commands:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main([name, "--help"])
        sections.append(f"## {name}\n\n```text\n{printed.getvalue()}```")
    return "\n\n".join(sections)


def _suite(name: str) -> str:
    tasks = [
        f"| `{x.name}` | {x.about} | {', '.join(x.tags)} | `{x.reference}` | {x.episodes:,} |"
        for x in suite_tasks(name)
    ]
    games = [f"{x.env_id} {x.env_kwargs}" for x in suite_training(name)]
    lines = [f"## {name}", "", "| Task | Game | Tags | Reference | Episodes |", "|-|-|-|-|-:|"]
    return "\n".join([*lines, *tasks, "", "```text Training", *games, "```"])


def suites() -> str:
    return "\n\n".join(map(_suite, SUITE_NAMES))
