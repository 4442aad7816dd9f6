"""`auto` where the prior is true and where it is not, and what doubt costs in time."""

import sys
import time
from functools import partial
from typing import Any

from scipy.stats import beta, loguniform

from benchmarks.horizon_ei import with_interval
from benchmarks.timing import best_times
from gp_bandit_agents import compare

ARMS, RATES, GP = "GaussianBandit-v0", "BernoulliBandit-v0", "GPMaxBandit-v0"
SOLID = {"dim": 3, "kernel": "matern52", "lengthscale": 0.3, "horizon": 30}
HIDDEN = {"dim": 2, "horizon": 30, "lengthscale": 0.5}
HIDDEN_KERNEL = {"kernel": ["rbf", "matern52", "matern32"], "lengthscale": loguniform(0.02, 0.2)}
WRONG = [("prior_sd", 3), ("prior_sd", 10), ("prior_mean", 3), ("prior_mean", -3), ("noise_sd", 3)]
GAMES: dict[str, list[tuple[str, dict[str, Any], list[str], int]]] = {
    "arms": [
        (ARMS, {}, ["gittins", "ucb"], 50_000),
        *((ARMS, {"truth": dict([wrong])}, ["gittins", "ucb"], 20_000) for wrong in WRONG),
        (RATES, {}, ["gittins", "ucb"], 20_000),
        (RATES, {"truth": {"means": beta(2, 8)}}, ["gittins", "ucb"], 20_000),
    ],
    "gp": [
        (GP, {}, ["horizon-ei"], 100_000),
        (GP, {"dim": 2, "horizon": 25}, ["horizon-ei"], 4000),
        (GP, SOLID, ["horizon-ei"], 3000),
        (GP, {"horizon": 15, "truth": HIDDEN_KERNEL}, ["horizon-ei"], 10_000),
    ],
    "fit": [
        (GP, HIDDEN | {"truth": {"lengthscale": loguniform(0.05, 0.5)}}, ["ei:fit=true"], 2000)
    ],
}
TIMED: list[tuple[str, dict[str, Any], int, str]] = [
    (ARMS, {}, 4000, "greedy thompson bayes-ucb kg okg orkg okg-star gittins"),
    (RATES, {}, 4000, "greedy thompson bayes-ucb kg okg orkg okg-star gittins"),
    (ARMS, {}, 100, "ids"),
    (RATES, {}, 100, "ids"),
    ("SubsetBandit-v0", {}, 100, "thompson orkg gittins"),
    (GP, {}, 500, "greedy thompson orkg ei gp-ucb horizon-ei"),
    (GP, {"dim": 2, "horizon": 25}, 20, "greedy thompson orkg ei horizon-ei lookahead"),
]


def regrets(part: str) -> None:
    for env_id, game, others, episodes in GAMES[part]:
        print(f"{env_id}, {game}, {episodes:,} episodes")
        found: dict[str, Any] = {}
        for agent in ["auto", *others]:
            started = time.perf_counter()
            found |= compare(env_id, [agent], episodes=episodes, env_kwargs=game).regret
            lead = with_interval(found["auto"] - found[agent])
            seconds = time.perf_counter() - started
            print(
                f"  {agent}: {with_interval(found[agent])}, auto minus that {lead}, {seconds:.0f} s"
            )


def times() -> None:
    for env_id, game, episodes, rules in TIMED:
        for rule in rules.split():
            run = partial(compare, env_id, episodes=episodes, env_kwargs=game)
            plain, doubting = best_times(
                partial(run, [rule]), partial(run, [f"{rule}:doubt=0.15"]), rounds=3
            )
            print(f"{env_id}, {game}, {rule}: {doubting / plain:.1f} times as long", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or [*GAMES, "times"]:
        times() if part == "times" else regrets(part)
