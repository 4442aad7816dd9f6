"""The `vector_entry_point` of each environment. Saved `EnvSpec`s name these."""

from gp_bandit_envs.arms.envs import BernoulliBanditEnv, GaussianBanditEnv, SubsetBanditEnv
from gp_bandit_envs.core.vector import vector_entry_point
from gp_bandit_envs.gp.env import GPMaxBanditEnv
from gp_bandit_envs.linear.envs import ContextualBanditEnv, LinearBanditEnv
from gp_bandit_envs.tables.env import TableBanditEnv

gp_max, gaussian = vector_entry_point(GPMaxBanditEnv), vector_entry_point(GaussianBanditEnv)
subset, bernoulli = vector_entry_point(SubsetBanditEnv), vector_entry_point(BernoulliBanditEnv)
table = vector_entry_point(TableBanditEnv)
linear, contextual = vector_entry_point(LinearBanditEnv), vector_entry_point(ContextualBanditEnv)
