"""The regret of EI and lookahead, and how the suprema stand up to a much denser search."""

import sys
from typing import Any

import numpy as np
from scipy.optimize import minimize

from gp_bandit_agents import compare
from gp_bandit_envs import GPMaxBanditEnv
from gp_bandit_envs.gp.points import even_grid, sobol

PLANE: dict[str, Any] = {"dim": 2, "lengthscale": 0.2, "horizon": 20}
GAMES: list[tuple[dict[str, Any], list[str], int]] = [
    ({}, ["ei", "lookahead"], 10_000),
    (PLANE, ["ei", "lookahead"], 2000),
    ({"dim": 2, "horizon": 25}, ["ei", "horizon-ei", "lookahead"], 2000),
    ({"horizon": 5}, ["ei", "lookahead", "lookahead:depth=3"], 10_000),
]
# Each process, with the points per axis of the dense search (0 for Sobol' points) and the draws.
PROCESSES: list[tuple[dict[str, Any], int, int]] = [
    ({}, 4001, 1000),
    ({"dim": 2, "lengthscale": 0.1}, 161, 1000),
    ({"dim": 3, "lengthscale": 0.3}, 29, 1000),
    ({"kernel": "brownian"}, 16_385, 1000),
    ({"kernel": "bridge"}, 16_385, 1000),
    ({"kernel": "matern12"}, 16_385, 1000),
    ({"kernel": "matern32"}, 32_769, 1000),
    ({"kernel": "matern52"}, 32_769, 1000),
    ({"kernel": "matern12", "dim": 2}, 513, 1000),
    ({"kernel": "bumps", "dim": 2, "horizon": 8}, 161, 1000),
    ({"kernel": "matern52", "dim": 2}, 161, 100),
    ({"dim": 6, "lengthscale": 0.2}, 0, 40),
]


def regret() -> None:
    for kwargs, agents, episodes in GAMES:
        print(compare("GPMaxBandit-v0", agents, episodes=episodes, env_kwargs=kwargs), end="\n\n")


def dense_maximum(env: GPMaxBanditEnv, points: Any, starts: int) -> float:
    """The best of the points, and of SciPy's own local search from the best few."""
    values = env.function(points)
    bounds = [(0, 1)] * points.shape[1]
    local_search: Any = minimize
    climbs = (
        local_search(lambda x: -env.function([x])[0], start, bounds=bounds, options={"maxfun": 300})
        for start in points[np.argpartition(-values, starts)[:starts]]
    )
    return float(max(values.max(), *(-climb.fun for climb in climbs), -np.inf))


def suprema() -> None:
    for kwargs, per_axis, draws in PROCESSES:
        env, dim, excess = GPMaxBanditEnv(**kwargs), kwargs.get("dim", 1), []
        points = even_grid(per_axis, dim) if per_axis else sobol(16, dim)
        starts = (0 if "kernel" in kwargs and per_axis != 161 else 1) if per_axis else 60
        for episode in range(draws):
            env.reset(seed=1, options={"episode": episode})
            excess.append(dense_maximum(env, points, starts) - env.optimum)
        kind = "estimate" if env.game.truth.optimum_is_estimate else "exact"
        beaten = sum(amount > 1e-9 for amount in excess)
        print(f"{kwargs} ({kind}): beaten in {beaten} of {draws}, by at most {max(excess):.1e}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["regret", "suprema"]:
        {"regret": regret, "suprema": suprema}[part]()
