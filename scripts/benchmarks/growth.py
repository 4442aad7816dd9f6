"""How much longer ten times the episodes, steps, arms or tasks take. Arguments: GAME[/AGENT]."""

import functools
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform

from gp_bandit_agents import compare, run_study

SECONDS = 0.15  # of the short run, so that fixed costs do not flatter the ratio
ARMS = {"horizon": 100, "n_arms": 10}
# Each game's id, its fixed arguments, those to multiply by ten, and the agents to time.
GAMES: dict[str, tuple[str, dict[str, Any], dict[str, int], str]] = {
    "gaussian": (
        "GaussianBandit-v0", {}, ARMS,
        "orkg okg ucb gittins okg-star ids top-two ppo-general",
    ),
    "long": ("GaussianBandit-v0", {}, {"horizon": 10_000}, "orkg ucb"),
    "wide": ("GaussianBandit-v0", {}, {"n_arms": 10_000}, "orkg ucb"),
    "bernoulli": ("BernoulliBandit-v0", {}, ARMS, "thompson gittins ids top-two ppo-general"),
    "best-arm": ("GaussianBandit-v0", {"goal": "choice"}, ARMS, "kg"),
    "drawn": ("GaussianBandit-v0", {"vary": {"noise_sd": loguniform(0.3, 3)}}, ARMS, "okg"),
    "noisy-gp": (
        "GPMaxBandit-v0", {"noise_sd": 0.1, "goal": "total"}, {"horizon": 10},
        "random ei okg thompson ei:fit=true",
    ),
    "gp": ("GPMaxBandit-v0", {}, {"horizon": 10}, "horizon-ei"),
    "table": (
        "TableBandit-v0", {"value": "y", "inputs": ["a", "b"]}, {"horizon": 10, "rows": 200},
        "random ei",
    ),
}  # fmt: skip


def ten_times(run: Callable[[int], object]) -> float:
    """The median of three. Short runs around each long one meet the same drift of the machine."""
    ratios = []
    for _ in range(3):
        times = [timeit.timeit(functools.partial(run, n), number=1) for n in (1, 1, 10, 1, 1)]
        ratios.append(times.pop(2) / np.mean(times))
    return float(np.median(ratios))


def play(game: str, agent: str, episodes: int, grown: str, factor: int) -> None:
    env_id, fixed, sizes, _ = GAMES[game]
    kwargs: dict[str, Any] = fixed | sizes | {"episodes": episodes}
    kwargs[grown] *= factor
    if "rows" in kwargs:
        x = np.random.default_rng(0).random((2, kwargs.pop("rows")))
        kwargs["table"] = pd.DataFrame({"a": x[0], "b": x[1], "y": np.sin(6 * x).sum(axis=0)})
    compare(env_id, [agent], episodes=kwargs.pop("episodes"), env_kwargs=kwargs)


def agents_on(game: str, *agents: str) -> None:
    for agent in agents or GAMES[game][3].split():
        episodes = 1
        play(game, agent, 2, "episodes", 1)
        while (
            timeit.timeit(functools.partial(play, game, agent, episodes, "episodes", 1), number=1)
            < SECONDS
        ):
            episodes *= 2
        ratios = [
            f"{grown} {ten_times(functools.partial(play, game, agent, episodes, grown)):.1f}"
            for grown in ("episodes", *GAMES[game][2])
        ]
        print(f"{game} {agent}, from {episodes:,} episodes: {', '.join(ratios)}", flush=True)


def study(factor: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.toml")
        path.write_text(
            'episodes = 200\nagents = ["okg", "ucb"]\n[[environments]]\nid = "GaussianBandit-v0"\n'
            f"grid = {{ noise_sd = {np.linspace(0.5, 2, 10 * factor).tolist()} }}",
            encoding="utf-8",
        )
        run_study(path, out=Path(folder, "results"))


if __name__ == "__main__":
    for name in sys.argv[1:] or (*GAMES, "tasks"):
        if name == "tasks":
            print(f"tasks of a stored study, from 10: {ten_times(study):.1f}")
        else:
            agents_on(*name.split("/"))
