"""The `vector_entry_point` of each environment. Saved `EnvSpec`s name these."""

from typing import Any

from gymnasium.vector import AutoresetMode

from gp_bandit_envs.arms.envs import BernoulliBanditEnv, GaussianBanditEnv, SubsetBanditEnv
from gp_bandit_envs.core.vector import BanditVectorEnv
from gp_bandit_envs.gp.env import GPMaxBanditEnv
from gp_bandit_envs.tables.env import TableBanditEnv


def _vectorised(kind: Any) -> Any:
    def make(num_envs: int, autoreset_mode: Any = AutoresetMode.NEXT_STEP, **kwargs: Any) -> Any:
        return BanditVectorEnv(kind(**kwargs), num_envs, autoreset_mode)

    return make


gp_max, gaussian = _vectorised(GPMaxBanditEnv), _vectorised(GaussianBanditEnv)
subset, bernoulli = _vectorised(SubsetBanditEnv), _vectorised(BernoulliBanditEnv)
table = _vectorised(TableBanditEnv)
