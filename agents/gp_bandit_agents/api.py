"""Where each public name comes from. The package loads this when one is first used."""

from gp_bandit_agents.adapters.sampler_agent import SamplerAgent
from gp_bandit_agents.adapters.text_agent import TextAgent
from gp_bandit_agents.benchmark.compare import check_agent, compare
from gp_bandit_agents.benchmark.dataset import Rollouts, load_rollouts
from gp_bandit_agents.benchmark.play import EVALUATION_SEED, Episode, play
from gp_bandit_agents.benchmark.results import Results, load_results
from gp_bandit_agents.benchmark.rollouts import rollouts
from gp_bandit_agents.benchmark.run.runner import AgentError
from gp_bandit_agents.benchmark.study import load_study, run_study
from gp_bandit_agents.benchmark.suites.results import SuiteResults, load_suite
from gp_bandit_agents.benchmark.suites.running import run_suite
from gp_bandit_agents.benchmark.suites.tasks import SUITE_NAMES, SuiteTask, suite_tasks
from gp_bandit_agents.benchmark.suites.training import TrainingGame, suite_training
from gp_bandit_agents.catalog import AGENT_NAMES, make_agent
from gp_bandit_agents.core.agent import Agent
from gp_bandit_agents.core.policy_agent import PolicyAgent
from gp_bandit_agents.core.rule_agent import RuleAgent
from gp_bandit_agents.experiments.optimizer import Best, Optimizer, Tradeoff
from gp_bandit_agents.rl.saved import load_policy
from gp_bandit_agents.rl.sb3_agent import SB3Agent
from gp_bandit_agents.rules.auto import Auto
from gp_bandit_agents.rules.bayesian import BayesUCB, LinUCB, Thompson
from gp_bandit_agents.rules.best_arm import IDS, TopTwo
from gp_bandit_agents.rules.ei import EI, GPUCB
from gp_bandit_agents.rules.exp3pp import Exp3PP
from gp_bandit_agents.rules.gittins import Gittins
from gp_bandit_agents.rules.glr import GLRKLUCB
from gp_bandit_agents.rules.grid import Grid
from gp_bandit_agents.rules.horizon_ei import HorizonEI
from gp_bandit_agents.rules.kg import KG, KGStar, knowledge_gradient
from gp_bandit_agents.rules.lookahead import Lookahead, optimal_value
from gp_bandit_agents.rules.okg import OKG, OKGStar
from gp_bandit_agents.rules.orkg import ORKG
from gp_bandit_agents.rules.simple import EpsilonGreedy, Greedy, Random
from gp_bandit_agents.rules.ucb import IMED, KLUCB, UCB, BoltzmannGumbel
from gp_bandit_agents.training.run import train
from gp_bandit_envs import TextGame, agent_seed, regret_floor
from gp_bandit_envs.core.gittins import gittins_index
