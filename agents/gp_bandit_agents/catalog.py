"""The built-in agents by name."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from gp_bandit_agents.common.specs import parse_spec
from gp_bandit_agents.core.agent import BatchAgent
from gp_bandit_agents.core.index_agent import IndexAgent
from gp_bandit_agents.rl.general import GeneralPPO
from gp_bandit_agents.rl.saved import ShippedPPO
from gp_bandit_agents.rules.auto import Auto
from gp_bandit_agents.rules.bayesian import BayesUCB, LinUCB, Thompson
from gp_bandit_agents.rules.best_arm import IDS, TopTwo
from gp_bandit_agents.rules.ei import EI, GPUCB
from gp_bandit_agents.rules.exp3pp import Exp3PP
from gp_bandit_agents.rules.gittins import Gittins
from gp_bandit_agents.rules.glr import GLRKLUCB
from gp_bandit_agents.rules.grid import Grid
from gp_bandit_agents.rules.horizon_ei import HorizonEI
from gp_bandit_agents.rules.kg import KG, KGStar
from gp_bandit_agents.rules.lookahead import Lookahead
from gp_bandit_agents.rules.okg import OKG, OKGStar
from gp_bandit_agents.rules.orkg import ORKG
from gp_bandit_agents.rules.simple import EpsilonGreedy, Greedy, Random
from gp_bandit_agents.rules.ucb import IMED, KLUCB, UCB, BoltzmannGumbel
from gp_bandit_envs import CannotPlay, Problem, checks

_BUILT_IN: tuple[type[BatchAgent], ...] = (
    KG, OKG, ORKG, Random, Greedy, Thompson,
    EpsilonGreedy, UCB, KLUCB, BayesUCB, IMED, BoltzmannGumbel, Exp3PP, Gittins,
    Grid, EI, GPUCB, Lookahead, ShippedPPO, OKGStar, HorizonEI, IDS, TopTwo, GeneralPPO,
    KGStar, Auto, LinUCB, GLRKLUCB,
)  # fmt: skip
CATALOG = {agent.name: agent for agent in _BUILT_IN}
AGENT_NAMES = tuple(CATALOG)


def make_agent(name: str, /, **parameters: object) -> Any:
    """A built-in agent: `make_agent("orkg", delta=0.05)` or `make_agent("orkg:delta=0.05")`."""
    if not isinstance(name, str):
        raise TypeError(f"name={checks.brief(name)} is not allowed: it must be an agent's name.")
    name, inline = parse_spec(name)
    for twice in inline.keys() & parameters.keys():
        raise ValueError(f"{twice} is set twice.")
    return CATALOG[checks.one_of("agent", name, CATALOG)](**inline, **parameters)


def names_that_play(problem: Problem, among: Iterable[str] = AGENT_NAMES) -> list[str]:
    def plays(name: str) -> bool:
        try:
            CATALOG[name]().start(problem, np.zeros(1, np.uint64))
        except ValueError:
            return False
        return True

    with warnings.catch_warnings(action="ignore"):
        return list(filter(plays, among))


def with_alternatives(refusal: CannotPlay, problem: Problem, agents: list[object]) -> CannotPlay:
    if any(isinstance(agent, IndexAgent) and "belief" in agent.options for agent in agents):
        return refusal  # the list is of agents with their usual beliefs, and would mislead
    return CannotPlay(f"{refusal} These can: {', '.join(names_that_play(problem))}.")
