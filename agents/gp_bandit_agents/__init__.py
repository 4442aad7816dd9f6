"""Agents for the gp_bandit_envs environments, and the tools to compare, train and consult them.

`__all__` is the public interface, with `gp_bandit_agents.rl` and `gp_bandit_agents.labs`. Other
submodules are private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gp_bandit_envs import __version__

if TYPE_CHECKING:
    from gp_bandit_agents.api import *
    from gp_bandit_agents.benchmark.pictures import plot_decision, save_gif
    from gp_bandit_agents.benchmark.report import report
    from gp_bandit_agents.by_hand import play_widget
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
    "check_agent",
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
    "play_widget",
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

# These need pandas or matplotlib, so they load apart from the rest.
_LAZY = {
    "Advice": "experiments.advice",
    "Suggestions": "experiments.suggest",
    "suggest": "experiments.suggest",
    "advise": "experiments.advise",
    "report": "benchmark.report",
    "play_widget": "by_hand",
    "plot_decision": "benchmark.pictures",
    "save_gif": "benchmark.pictures",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
