"""The built-in agents by name."""

from typing import Any

from gp_bandit_agents.common.specs import parse_spec
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.rl.saved import ShippedPPO
from gp_bandit_agents.rules.bayesian import BayesUCB, Thompson
from gp_bandit_agents.rules.ei import EI, GPUCB
from gp_bandit_agents.rules.exp3pp import Exp3PP
from gp_bandit_agents.rules.gittins import Gittins
from gp_bandit_agents.rules.grid import Grid
from gp_bandit_agents.rules.kg import KG
from gp_bandit_agents.rules.lookahead import Lookahead
from gp_bandit_agents.rules.okg import OKG
from gp_bandit_agents.rules.orkg import ORKG
from gp_bandit_agents.rules.simple import EpsilonGreedy, Greedy, Random
from gp_bandit_agents.rules.ucb import IMED, KLUCB, UCB, BoltzmannGumbel
from gp_bandit_envs import checks
from gp_bandit_envs.core.problem import Problem

_AGENTS: tuple[type[BatchAgent], ...] = (
    KG, OKG, ORKG, Random, Greedy, Thompson,
    EpsilonGreedy, UCB, KLUCB, BayesUCB, IMED, BoltzmannGumbel, Exp3PP, Gittins,
    Grid, EI, GPUCB, Lookahead, ShippedPPO,
)  # fmt: skip
CATALOG = {agent.name: agent for agent in _AGENTS}
AGENT_NAMES = tuple(CATALOG)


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
