"""Where each public name comes from. The package loads this when one is first used."""

from gp_bandit_envs.arms.bernoulli import BernoulliProblem
from gp_bandit_envs.arms.bounds import lai_robbins_bound, orkg_bound
from gp_bandit_envs.arms.changing import ChangingTruth
from gp_bandit_envs.arms.envs import ArmsEnv, BernoulliBanditEnv, GaussianBanditEnv, SubsetBanditEnv
from gp_bandit_envs.arms.floor import Floor, regret_floor
from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.truth import ArmsTruth
from gp_bandit_envs.core.belief import Belief, CannotPlay
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.vector import vector_entry_point
from gp_bandit_envs.core.wrappers import FixedInfo, SortedArms, SymmetricActions
from gp_bandit_envs.gp.bounds import gp_lower_bound, gp_upper_bound
from gp_bandit_envs.gp.env import GPMaxBanditEnv
from gp_bandit_envs.gp.kernel import Stationary
from gp_bandit_envs.gp.kernels import RBF, Bridge, Brownian, Bumps, Matern12, Matern32, Matern52
from gp_bandit_envs.gp.problem import GPProblem
from gp_bandit_envs.linear.envs import ContextualBanditEnv, LinearBanditEnv
from gp_bandit_envs.linear.problem import ContextualProblem, LinearProblem
from gp_bandit_envs.numerics.streams import agent_seed
from gp_bandit_envs.tables.env import TableBanditEnv
from gp_bandit_envs.text.game import TextGame
