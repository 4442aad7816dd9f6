"""Gymnasium bandit environments. Importing this package registers them.

`__all__` is the public interface. The submodules are private.
"""

from typing import TYPE_CHECKING

import gymnasium as _gym
import lazy_loader

if TYPE_CHECKING:
    from gp_bandit_envs.api import *

__version__ = "0.2.0"

__all__ = [
    "ENV_IDS", "RBF", "ArmsEnv", "ArmsProblem", "ArmsTruth", "Belief", "BernoulliBanditEnv",
    "BernoulliProblem", "Bridge", "Brownian", "Bumps", "CannotPlay", "ChangingTruth",
    "ContextualBanditEnv", "ContextualProblem", "FixedInfo", "Floor", "GPMaxBanditEnv", "GPProblem",
    "GaussianBanditEnv", "GaussianProblem", "LinearBanditEnv", "LinearProblem", "Matern12",
    "Matern32", "Matern52", "Problem", "SortedArms", "Stationary", "SubsetBanditEnv",
    "SymmetricActions", "TableBanditEnv", "TextGame", "__version__", "agent_seed",
    "gp_lower_bound", "gp_upper_bound", "lai_robbins_bound", "orkg_bound", "regret_floor",
    "vector_entry_point",
]  # fmt: skip

_VECTOR_FACTORIES = {
    "GPMaxBandit-v0": "gp_max",
    "GaussianBandit-v0": "gaussian",
    "SubsetBandit-v0": "subset",
    "BernoulliBandit-v0": "bernoulli",
    "TableBandit-v0": "table",
    "LinearBandit-v0": "linear",
    "ContextualBandit-v0": "contextual",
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

if not TYPE_CHECKING:
    # numba and scipy take most of a second to load, which `gp-bandit --help` need not wait for.
    __getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"api": __all__})
