"""The one message for a missing `rl` extra."""

from importlib.util import find_spec


def require_rl(purpose: str) -> None:
    if not all(map(find_spec, ("torch", "stable_baselines3", "sb3_contrib"))):
        raise ImportError(
            f"{purpose} needs Stable-Baselines3. In a clone of gp-bandit-envs, "
            'run: pip install ".[rl]"'
        )
