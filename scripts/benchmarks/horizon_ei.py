"""`horizon-ei` beside `ei`: regret on the same episodes, and time."""

import sys
import time
from typing import Any

import numpy as np

from gp_bandit_agents import EVALUATION_SEED, compare

GAMES: dict[str, tuple[dict[str, Any], int]] = {
    "RBF, D = 2, l = 0.1, T = 25": ({"dim": 2, "horizon": 25}, 4000),
    "Matérn 5/2, D = 3, l = 0.3, T = 30": (
        {"dim": 3, "kernel": "matern52", "lengthscale": 0.3, "horizon": 30}, 3000,
    ),
    "The default game": ({}, 10_000),
    "Brownian motion": ({"kernel": "brownian"}, 10_000),
    "Bumps": ({"kernel": "bumps"}, 10_000),
    "RBF, D = 2, l = 0.1, T = 25, noise 0.1": ({"dim": 2, "horizon": 25, "noise_sd": 0.1}, 1000),
    "201 candidates, l = 0.03, T = 15": (
        {"candidates": 201, "lengthscale": 0.03, "horizon": 15}, 10_000,
    ),
}  # fmt: skip


def with_interval(values: Any) -> str:
    return f"{values.mean():.4f} ± {1.96 * values.std(ddof=1) / np.sqrt(len(values)):.4f}"


def main(seed: int = EVALUATION_SEED) -> None:
    for name, (game, episodes) in GAMES.items():
        regrets, times = [], []
        for agent in ("ei", "horizon-ei"):
            compare("GPMaxBandit-v0", [agent], episodes=2, env_kwargs=game)
            started = time.perf_counter()
            found = compare(
                "GPMaxBandit-v0", [agent], episodes=episodes, env_kwargs=game, seed=seed
            )
            times.append(time.perf_counter() - started)
            regrets.append(found.regret[agent])
        print(
            f"{name}, {episodes:,} episodes: ei {with_interval(regrets[0])}, horizon-ei minus that "
            f"{with_interval(regrets[1] - regrets[0])}, in {times[1] / times[0]:.2f} of the time",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
