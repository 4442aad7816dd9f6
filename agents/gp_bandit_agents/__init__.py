"""Agents for the gp_bandit_envs environments, and the tools to compare, train and consult them.

`__all__` is the public interface, with `gp_bandit_agents.rl` and `gp_bandit_agents.labs`. Other
submodules are private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gp_bandit_agents.agent import Agent
from gp_bandit_agents.benchmark.compare import compare
from gp_bandit_agents.benchmark.play import EVALUATION_SEED, Episode, play
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.runner import AgentError
from gp_bandit_agents.benchmark.store import load_results
from gp_bandit_agents.benchmark.study import load_study, run_study
from gp_bandit_agents.catalog import AGENT_NAMES, make_agent
from gp_bandit_agents.classic.bayesian import BayesUCB, Thompson
from gp_bandit_agents.classic.confidence import IMED, KLUCB, UCB, BoltzmannGumbel
from gp_bandit_agents.classic.exp3pp import Exp3PP
from gp_bandit_agents.classic.gittins import Gittins, gittins_index
from gp_bandit_agents.classic.simple import EpsilonGreedy, Greedy, Random
from gp_bandit_agents.continuous.acquisition import EI, GPUCB
from gp_bandit_agents.continuous.grid import Grid
from gp_bandit_agents.continuous.lookahead import Lookahead, optimal_value
from gp_bandit_agents.kg.offline import KG, knowledge_gradient
from gp_bandit_agents.kg.online import OKG
from gp_bandit_agents.kg.orkg import ORKG
from gp_bandit_agents.rl.policy_agent import PolicyAgent
from gp_bandit_agents.rl.saved import load_policy
from gp_bandit_agents.rl.sb3_agent import SB3Agent
from gp_bandit_agents.training.train import train
from gp_bandit_envs import __version__, agent_seed

if TYPE_CHECKING:
    from gp_bandit_agents.advice.advise import Advice, advise
    from gp_bandit_agents.benchmark.report import report
    from gp_bandit_agents.pictures import plot_decision, save_gif

__all__ = [
    "AGENT_NAMES", "EI", "EVALUATION_SEED", "GPUCB", "IMED", "KG", "KLUCB", "OKG", "ORKG", "UCB",
    "Advice", "Agent", "AgentError", "BayesUCB", "BoltzmannGumbel", "Episode", "EpsilonGreedy",
    "Exp3PP", "Gittins", "Greedy", "Grid", "Lookahead", "PolicyAgent", "Random", "Results",
    "SB3Agent", "Thompson", "__version__", "advise", "agent_seed", "compare", "gittins_index",
    "knowledge_gradient", "load_policy", "load_results", "load_study", "make_agent",
    "optimal_value", "play", "plot_decision", "report", "run_study", "save_gif", "train",
]  # fmt: skip

# These need pandas or matplotlib, so they load on first use.
_LAZY = {
    "Advice": "advice.advise",
    "advise": "advice.advise",
    "report": "benchmark.report",
    "plot_decision": "pictures",
    "save_gif": "pictures",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
