"""Agents for the gp_bandit_envs environments, and the tools to compare, train and consult them.

`__all__` is the public interface, with `gp_bandit_agents.rl` and `gp_bandit_agents.labs`. Other
submodules are private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gp_bandit_agents.benchmark.compare import compare
from gp_bandit_agents.benchmark.dataset import Rollouts, load_rollouts
from gp_bandit_agents.benchmark.play import EVALUATION_SEED, Episode, play
from gp_bandit_agents.benchmark.results import Results, load_results
from gp_bandit_agents.benchmark.rollouts import rollouts
from gp_bandit_agents.benchmark.run.runner import AgentError
from gp_bandit_agents.benchmark.study import load_study, run_study
from gp_bandit_agents.benchmark.suites.results import SuiteResults, load_suite
from gp_bandit_agents.benchmark.suites.running import run_suite
from gp_bandit_agents.benchmark.suites.tasks import SUITE_NAMES, SuiteTask, suite_tasks
from gp_bandit_agents.core import catalog as _catalog
from gp_bandit_agents.core.agent import Agent
from gp_bandit_agents.core.catalog import make_agent
from gp_bandit_agents.core.policy_agent import PolicyAgent
from gp_bandit_agents.core.rule_agent import RuleAgent
from gp_bandit_agents.experiments.optimizer import Best, Optimizer
from gp_bandit_agents.rl import saved as _saved
from gp_bandit_agents.rl.general import GeneralPPO as _GeneralPPO
from gp_bandit_agents.rl.saved import load_policy
from gp_bandit_agents.rl.sb3_agent import SB3Agent
from gp_bandit_agents.rl.training import train
from gp_bandit_agents.rules.bayesian import BayesUCB, Thompson
from gp_bandit_agents.rules.best_arm import IDS, TopTwo
from gp_bandit_agents.rules.ei import EI, GPUCB
from gp_bandit_agents.rules.exp3pp import Exp3PP
from gp_bandit_agents.rules.gittins import Gittins, gittins_index
from gp_bandit_agents.rules.grid import Grid
from gp_bandit_agents.rules.horizon_ei import HorizonEI
from gp_bandit_agents.rules.kg import KG, knowledge_gradient
from gp_bandit_agents.rules.lookahead import Lookahead, optimal_value
from gp_bandit_agents.rules.okg import OKG, OKGStar
from gp_bandit_agents.rules.orkg import ORKG
from gp_bandit_agents.rules.simple import EpsilonGreedy, Greedy, Random
from gp_bandit_agents.rules.ucb import IMED, KLUCB, UCB, BoltzmannGumbel
from gp_bandit_envs import __version__, agent_seed, regret_floor

if TYPE_CHECKING:
    from gp_bandit_agents.benchmark.pictures import plot_decision, save_gif
    from gp_bandit_agents.benchmark.report import report
    from gp_bandit_agents.experiments.advice import Advice
    from gp_bandit_agents.experiments.advise import advise
    from gp_bandit_agents.experiments.suggest import Suggestions, suggest

__all__ = [
    "AGENT_NAMES",
    "EI",
    "EVALUATION_SEED",
    "GPUCB",
    "IDS",
    "IMED",
    "KG",
    "KLUCB",
    "OKG",
    "ORKG",
    "SUITE_NAMES",
    "UCB",
    "Advice",
    "Agent",
    "AgentError",
    "BayesUCB",
    "Best",
    "BoltzmannGumbel",
    "Episode",
    "EpsilonGreedy",
    "Exp3PP",
    "Gittins",
    "Greedy",
    "Grid",
    "HorizonEI",
    "Lookahead",
    "OKGStar",
    "Optimizer",
    "PolicyAgent",
    "Random",
    "Results",
    "Rollouts",
    "RuleAgent",
    "SB3Agent",
    "Suggestions",
    "SuiteResults",
    "SuiteTask",
    "Thompson",
    "TopTwo",
    "__version__",
    "advise",
    "agent_seed",
    "compare",
    "gittins_index",
    "knowledge_gradient",
    "load_policy",
    "load_results",
    "load_rollouts",
    "load_study",
    "load_suite",
    "make_agent",
    "optimal_value",
    "play",
    "plot_decision",
    "regret_floor",
    "report",
    "rollouts",
    "run_study",
    "run_suite",
    "save_gif",
    "suggest",
    "suite_tasks",
    "train",
]  # fmt: skip

_BUILT_IN = (
    KG, OKG, ORKG, Random, Greedy, Thompson,
    EpsilonGreedy, UCB, KLUCB, BayesUCB, IMED, BoltzmannGumbel, Exp3PP, Gittins,
    Grid, EI, GPUCB, Lookahead, _saved.ShippedPPO, OKGStar, HorizonEI, IDS, TopTwo, _GeneralPPO,
)  # fmt: skip
_catalog.CATALOG.update({agent.name: agent for agent in _BUILT_IN})
_catalog.LOADERS.append(_saved.as_agent)
AGENT_NAMES = tuple(_catalog.CATALOG)

# These need pandas or matplotlib, so they load on first use.
_LAZY = {
    "Advice": "experiments.advice",
    "Suggestions": "experiments.suggest",
    "suggest": "experiments.suggest",
    "advise": "experiments.advise",
    "report": "benchmark.report",
    "plot_decision": "benchmark.pictures",
    "save_gif": "benchmark.pictures",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
