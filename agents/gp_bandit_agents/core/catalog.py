"""The built-in agents by name. The package fills these when it is imported."""

from collections.abc import Callable
from typing import Any

from gp_bandit_agents.common.specs import parse_spec
from gp_bandit_envs import Problem, checks

CATALOG: dict[str, Any] = {}
# Each takes a model or a path, and `trust`, and returns an agent, or None if it is not its kind.
LOADERS: list[Callable[[Any, bool], Any]] = []


def make_agent(name: str, /, **parameters: Any) -> Any:
    """A built-in agent: `make_agent("orkg", delta=0.05)` or `make_agent("orkg:delta=0.05")`."""
    if not isinstance(name, str):
        raise TypeError(f"name={checks.brief(name)} is not allowed: it must be an agent's name.")
    name, inline = parse_spec(name)
    for twice in inline.keys() & parameters.keys():
        raise ValueError(f"{twice} is set twice.")
    return CATALOG[checks.one_of("agent", name, CATALOG)](**inline, **parameters)


def names_that_play(problem: Problem) -> list[str]:
    return [name for name, agent in CATALOG.items() if agent._plays(problem)]
