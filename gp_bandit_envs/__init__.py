"""Gymnasium bandit environments. Importing this package registers them.

`__all__` is the public interface. The submodules are private.
"""

import gymnasium as _gym

from gp_bandit_envs.arms.bernoulli import BernoulliProblem
from gp_bandit_envs.arms.envs import ArmsEnv, BernoulliBanditEnv, GaussianBanditEnv, SubsetBanditEnv
from gp_bandit_envs.arms.gaussian import GaussianProblem
from gp_bandit_envs.arms.problem import ArmsProblem
from gp_bandit_envs.arms.truth import ArmsTruth
from gp_bandit_envs.bounds.floor import Floor, regret_floor
from gp_bandit_envs.bounds.published import (
    gp_lower_bound,
    gp_upper_bound,
    lai_robbins_bound,
    orkg_bound,
)
from gp_bandit_envs.core.belief import Belief
from gp_bandit_envs.core.problem import Problem
from gp_bandit_envs.core.wrappers import SortedArms, SymmetricActions
from gp_bandit_envs.gp.env import GPMaxBanditEnv
from gp_bandit_envs.gp.kernel import Stationary
from gp_bandit_envs.gp.kernels import RBF, Bridge, Brownian, Bumps, Matern12, Matern32, Matern52
from gp_bandit_envs.gp.problem import GPProblem
from gp_bandit_envs.numerics.streams import agent_seed
from gp_bandit_envs.tables.env import TableBanditEnv

__version__ = "0.1.0"

__all__ = [
    "ENV_IDS", "RBF", "ArmsEnv", "ArmsProblem", "ArmsTruth", "Belief", "BernoulliBanditEnv",
    "BernoulliProblem", "Bridge", "Brownian", "Bumps", "Floor", "GPMaxBanditEnv", "GPProblem",
    "GaussianBanditEnv", "GaussianProblem", "Matern12", "Matern32", "Matern52", "Problem",
    "SortedArms", "Stationary", "SubsetBanditEnv", "SymmetricActions", "TableBanditEnv",
    "__version__", "agent_seed", "gp_lower_bound", "gp_upper_bound", "lai_robbins_bound",
    "orkg_bound", "regret_floor",
]  # fmt: skip

_VECTOR_FACTORIES = {
    "GPMaxBandit-v0": "gp_max",
    "GaussianBandit-v0": "gaussian",
    "SubsetBandit-v0": "subset",
    "BernoulliBandit-v0": "bernoulli",
    "TableBandit-v0": "table",
}
# Programs make each of these with no argument, which a table's game does not allow.
ENV_IDS = tuple(_id for _id in _VECTOR_FACTORIES if _id != "TableBandit-v0")

for _id, _factory in _VECTOR_FACTORIES.items():
    # No max_episode_steps: the horizon is part of the task, and SB3 bootstraps through truncation.
    _gym.register(
        _id,
        entry_point=f"gp_bandit_envs:{_id.removesuffix('-v0')}Env",
        vector_entry_point=f"gp_bandit_envs.vector:{_factory}",
    )
