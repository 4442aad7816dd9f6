"""Agents for the gp_bandit_envs environments, and the tools to compare, train and consult them.

`__all__` is the public interface, with `gp_bandit_agents.rl` and `gp_bandit_agents.labs`. Other
submodules are private.
"""

from typing import TYPE_CHECKING

import lazy_loader

from gp_bandit_envs import __version__

if TYPE_CHECKING:
    from gp_bandit_agents.api import *
    from gp_bandit_agents.benchmark.pictures import plot_decision, save_gif
    from gp_bandit_agents.benchmark.report import report
    from gp_bandit_agents.by_hand import play_widget
    from gp_bandit_agents.experiments.advice import Advice
    from gp_bandit_agents.experiments.advise import advise
    from gp_bandit_agents.experiments.suggest import suggest
    from gp_bandit_agents.experiments.suggestions import Suggestions

__all__ = [
    "AGENT_NAMES", "EI", "EVALUATION_SEED", "GLRKLUCB", "GPUCB", "IDS", "IMED", "KG", "KLUCB",
    "OKG", "ORKG", "SUITE_NAMES", "UCB", "Advice", "Agent", "AgentError", "Auto", "BayesUCB",
    "Best", "BoltzmannGumbel", "Episode", "EpsilonGreedy", "Exp3PP", "Gittins", "Greedy", "Grid",
    "HorizonEI", "KGStar", "LinUCB", "Lookahead", "OKGStar", "Optimizer", "PolicyAgent", "Random",
    "Results", "Rollouts", "RuleAgent", "SB3Agent", "SamplerAgent", "Suggestions", "SuiteResults",
    "SuiteTask", "TextAgent", "TextGame", "Thompson", "TopTwo", "Tradeoff", "TrainingGame",
    "__version__", "advise",
    "agent_seed", "check_agent", "compare", "gittins_index", "knowledge_gradient", "load_policy",
    "load_results", "load_rollouts", "load_study", "load_suite", "make_agent", "optimal_value",
    "play", "play_widget", "plot_decision", "regret_floor", "report", "rollouts", "run_study",
    "run_suite", "save_gif", "suggest", "suite_tasks", "suite_training", "train",
]  # fmt: skip

if not TYPE_CHECKING:
    # These need pandas or matplotlib, so they load apart from the rest.
    _APART = {
        "benchmark.pictures": ["plot_decision", "save_gif"],
        "benchmark.report": ["report"],
        "by_hand": ["play_widget"],
        "experiments.advice": ["Advice"],
        "experiments.advise": ["advise"],
        "experiments.suggest": ["suggest"],
        "experiments.suggestions": ["Suggestions"],
    }
    __getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"api": __all__} | _APART)
