"""Classes for training with Stable-Baselines3. Only this package imports torch, on first use."""

import importlib
from typing import TYPE_CHECKING

from gp_bandit_agents.common.extras import require_extra

if TYPE_CHECKING:
    from gp_bandit_agents.rl.shared_policy import SharedPolicy
    from gp_bandit_agents.rl.vec_env import BanditVecEnv

__all__ = ["BanditVecEnv", "SharedPolicy"]
_LAZY = {"BanditVecEnv": "vec_env", "SharedPolicy": "shared_policy"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require_extra("rl", name)
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
