"""Agents and `Optimizer` on three public tables. docs/tables.md says where to get them."""

import argparse
import math
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.lookups import CONDITIONS
from gp_bandit_agents import Optimizer, compare, rollouts
from gp_bandit_envs.arrays import Floats

TABLE, MARKS, BATCH = "TableBandit-v0", (10, 20, 50), 5


def _print_bests(name: str, yields: Floats) -> None:
    """From (runs, experiments). A run that has stopped keeps its best."""
    bests = [np.nanmax(yields[:, :mark], axis=1) for mark in MARKS]
    cells = [f"{x.mean():.1f} ± {1.96 * x.std(ddof=1) / math.sqrt(len(x)):.1f}" for x in bests]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def in_batches(table: pd.DataFrame, seed: int) -> list[float]:
    settings = {name: table[name].unique().tolist() for name in CONDITIONS}
    yield_of, found = table.set_index(CONDITIONS)["yield"].to_dict(), []
    optimizer = Optimizer(settings, budget=MARKS[-1], seed=seed)
    while batch := optimizer.ask(BATCH):
        for run in batch:
            found.append(yield_of[tuple(run.values())])
            optimizer.tell(run, found[-1])
    return found


def arylation(path: Path, runs: int) -> None:
    table = pd.read_csv(path)
    print(f"| Best yield after | {' | '.join(map(str, MARKS))} |")
    _print_bests(
        "Optimizer, in batches of five", np.array([in_batches(table, seed) for seed in range(runs)])
    )
    game = {"table": path, "value": "yield", "inputs": CONDITIONS, "n_initial": BATCH}
    for agent in ("ei:fit=true", "ei", "random"):
        played = rollouts(TABLE, agent, episodes=runs, env_kwargs=game | {"observation": "last"})
        _print_bests(
            agent, np.hstack([played.initial_values, played.values[:, : MARKS[-1] - BATCH]])
        )


def players(path: Path) -> None:
    yields = pd.read_csv(path).filter(regex="^yield_").to_numpy(float)
    _print_bests(f"The study's {len(yields)} players", yields)
    print(f"Players who got that far: {[int(np.isfinite(yields[:, x - 1]).sum()) for x in MARKS]}")


def ligands(path: Path, runs: int) -> None:
    agents = [
        "random",
        "gittins",
        "okg-star",
        "okg",
        "orkg",
        "kg",
        "thompson",
        "top-two",
        "ppo-general",
    ]
    for goal in ("total", "choice"):
        game = {
            "table": path,
            "value": "yield",
            "inputs": "ligand_name",
            "horizon": 200,
            "goal": goal,
        }
        print(compare(TABLE, agents, episodes=10 * runs, env_kwargs=game))


def barrels(path: Path, runs: int) -> None:
    agents = ["random", "ei:fit=true", "ei", "horizon-ei", "thompson", "orkg", "ppo-general"]
    game = {"table": path, "value": "toughness", "inputs": "n,theta,r,t", "n_initial": BATCH}
    print(compare(TABLE, agents, episodes=runs, env_kwargs=game))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("arylation", "players", "ligands", "barrels"):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE")
    parser.add_argument("--runs", type=int, default=200)
    given = parser.parse_args()
    if given.players:
        players(given.players)
    for measure in (arylation, ligands, barrels):
        if path := getattr(given, measure.__name__):
            measure(path, given.runs)


if __name__ == "__main__":
    main()
