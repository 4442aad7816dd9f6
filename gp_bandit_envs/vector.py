"""The `vector_entry_point` of each environment. Saved `EnvSpec`s name these."""

from typing import Any

from gp_bandit_envs.arms.envs import BernoulliBanditEnv, GaussianBanditEnv, SubsetBanditEnv
from gp_bandit_envs.core.vector import BanditVectorEnv
from gp_bandit_envs.gp.env import GPMaxBanditEnv


def _vectorised(kind: Any) -> Any:
    return lambda num_envs, **kwargs: BanditVectorEnv(kind(**kwargs), num_envs)


gp_max, gaussian = _vectorised(GPMaxBanditEnv), _vectorised(GaussianBanditEnv)
subset, bernoulli = _vectorised(SubsetBanditEnv), _vectorised(BernoulliBanditEnv)
