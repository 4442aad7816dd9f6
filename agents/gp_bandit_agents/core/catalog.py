"""The built-in agents by name. They are listed in the top layer, which can import them all."""

import importlib
from collections.abc import Callable
from typing import Any, cast

from gp_bandit_agents.common.specs import parse_spec
from gp_bandit_envs import Problem, checks


def _api() -> Any:
    return importlib.import_module("gp_bandit_agents.api")


def built_in() -> dict[str, Any]:
    """Each built-in agent's class, by its name."""
    return cast(dict[str, Any], _api().CATALOG)


def loaders() -> list[Callable[[Any, bool], Any]]:
    """Each takes a model or a path, and `trust`, and returns an agent, or None if not its kind."""
    return cast(list[Any], _api().LOADERS)


def make_agent(name: str, /, **parameters: Any) -> Any:
    """A built-in agent: `make_agent("orkg", delta=0.05)` or `make_agent("orkg:delta=0.05")`."""
    if not isinstance(name, str):
        raise TypeError(f"name={checks.brief(name)} is not allowed: it must be an agent's name.")
    name, inline = parse_spec(name)
    for twice in inline.keys() & parameters.keys():
        raise ValueError(f"{twice} is set twice.")
    return built_in()[checks.one_of("agent", name, built_in())](**inline, **parameters)


def names_that_play(problem: Problem) -> list[str]:
    return [name for name, agent in built_in().items() if agent._plays(problem)]
