"""Drawn games beside fixed ones, and `rollouts` and `expected_regret` beside a plain `compare`."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode
from scipy.stats import loguniform, randint

from benchmarks.timing import best_times
from gp_bandit_agents import compare, rollouts

SLOTS = 1024
GP = {"noise_sd": loguniform(0.03, 0.3), "lengthscale": loguniform(0.05, 0.5)}
ARMS = {"noise_sd": loguniform(0.3, 3), "horizon": randint(50, 151)}
SHORT = {"horizon": randint(10, 31)}
MATERN = {"kernel": "matern52", "dim": 3, "track_regret": False}
# The environment, its stated arguments, those that vary, and the steps to time.
GAMES: dict[str, tuple[str, dict[str, Any], dict[str, Any], int]] = {
    "RBF, D = 1": ("GPMaxBandit-v0", {}, GP | SHORT, 300),
    "RBF, D = 2, goal total": ("GPMaxBandit-v0", {"dim": 2, "goal": "total"}, GP | SHORT, 100),
    "Matérn 5/2, D = 3, no supremum": ("GPMaxBandit-v0", MATERN, GP | SHORT, 100),
    "51 candidates, posterior": (
        "GPMaxBandit-v0", {"candidates": 51, "observation": "posterior"}, GP | SHORT, 100,
    ),
    "Gaussian arms": ("GaussianBandit-v0", {}, ARMS, 1000),
    "Gaussian arms, 2 to 30 of them": (
        "GaussianBandit-v0", {}, ARMS | {"n_arms": randint(2, 31)}, 1000,
    ),
}  # fmt: skip


def stepping(env_id: str, steps: int, **kwargs: Any) -> Callable[[], None]:
    envs: Any = gym.make_vec(env_id, SLOTS, **kwargs)
    envs.reset(seed=0)
    actions = envs.action_space.sample()

    def run() -> None:
        for _ in range(steps):
            envs.step(actions)

    run()  # so that the slots have drifted apart
    return run


def vector_steps() -> None:
    for name, (env_id, stated, vary, steps) in GAMES.items():
        middle = {key: each.median().item() for key, each in vary.items()}
        middle |= {key: int(middle[key]) for key in ("horizon", "n_arms") if key in middle}
        for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
            make = functools.partial(stepping, env_id, steps, autoreset_mode=mode, **stated)
            fixed, drawn = best_times(make(**middle), make(vary=vary))
            speed = f"{SLOTS * steps / drawn / 1e6:.2f} million steps a second"
            print(f"{name}, {mode.value}: {speed}, {fixed / drawn:.2f} of the fixed game's speed")


def data_sets() -> None:
    for env_id, agent in [
        ("GaussianBandit-v0", "orkg"),
        ("GaussianBandit-v0", "thompson"),
        ("GaussianBandit-v0", "random"),
        ("GPMaxBandit-v0", "grid"),
    ]:
        scored, kept = best_times(
            functools.partial(compare, env_id, [agent], episodes=100_000),
            functools.partial(rollouts, env_id, agent, episodes=100_000),
        )
        print(f"{env_id} {agent}: rollouts take {kept:.2f} s, {kept / scored:.1f} times compare's")


def comparisons() -> None:
    for name, vary in ARMS.items():
        fixed, drawn = best_times(
            *(
                functools.partial(
                    compare, "GaussianBandit-v0", ["okg"], episodes=10_000, env_kwargs=x
                )
                for x in ({}, {"vary": {name: vary}})
            )
        )
        print(f"compare of okg with {name} varied: {drawn / fixed:.1f} times the fixed game's time")


def expected_regret() -> None:
    for agents in (["gittins", "okg"], ["okg"], ["thompson"]):
        run = functools.partial(compare, "GaussianBandit-v0", agents, episodes=10_000)
        plain, sharp = best_times(run, functools.partial(run, expected_regret=True))
        print(f"expected_regret with {agents}: {sharp / plain:.1f} times a plain run's time")


if __name__ == "__main__":
    vector_steps()
    data_sets()
    comparisons()
    expected_regret()
