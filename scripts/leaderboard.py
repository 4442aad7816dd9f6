"""Train every algorithm on each default game, score them all, and write docs/leaderboard.md.

    python scripts/leaderboard.py [WORKERS]

Policies and results are kept in runs/leaderboard, so an interrupted run resumes.
"""

import math
import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from gp_bandit_agents import compare, load_policy, regret_floor, train
from gp_bandit_agents.benchmark.show.tables import markdown_table
from gp_bandit_agents.common.environments import make_env
from gp_bandit_agents.rl.recipes import algorithms
from gp_bandit_agents.rl.saved import SHIPPED

ROOT = Path(__file__).parent.parent
RUNS = ROOT / "runs" / "leaderboard"
SEEDS, EPISODES = (0, 1, 2), 20_000
ON_ARMS = [algo for algo in algorithms() if algo != "sac"]
# Each game's algorithms, its classical agents with the paired baseline first, and its decimals.
GAMES = {
    "GaussianBandit-v0": (
        ON_ARMS,
        "okg okg-star gittins gittins:width=1.08 ids bayes-ucb thompson ucb greedy orkg kg random",
        2,
    ),
    "GPMaxBandit-v0": (
        algorithms(),
        "ei horizon-ei lookahead orkg gp-ucb thompson kg okg grid random",
        4,
    ),
    "BernoulliBandit-v0": (
        ["ppo"],
        "gittins gittins:width=1.05 ids bayes-ucb greedy thompson kl-ucb random",
        2,
    ),
}
INTRODUCTION = f"""# Leaderboard

`python scripts/leaderboard.py` writes this page. Each game has its default arguments. Each agent
plays the same {EPISODES:,} held-out episodes, and ± is a 95% interval over episodes. A trained
row is the mean of training seeds 0, 1 and 2 with the default recipe, and also gives each seed.
Policies play their most likely action. None sees a true mean, or a KG or EI value.

ORKG is built for a guarantee at long horizons and is easy to beat in 100 rounds. The rivals that
matter are `okg` and `gittins` on arms, and `ei` on the GP. The stock networks had only light tuning
and short runs, so their rows are the least that those algorithms can do, and some learn nothing
useful. [The guide](rl.md) has the recipes.
"""


def policy(env_id: str, algo: str, seed: int) -> Path:
    folder = RUNS / env_id / f"{algo}-{seed}"
    if not (folder / "policy.json").exists() or load_policy(folder).settings["interrupted"]:
        train(env_id, algo, seed=seed, eval_episodes=0, progress=False).policy.save(folder)
    return folder


def section(env_id: str, workers: int) -> str:
    algos, classical, decimals = GAMES[env_id]
    runs = [(algo, seed) for algo in algos for seed in SEEDS]
    folders = Parallel(workers)(delayed(policy)(env_id, *run) for run in runs)
    agents = {name: name for name in [*classical.split(), "ppo"]} | {f.name: f for f in folders}
    results = compare(
        env_id, agents, episodes=EPISODES, workers=workers, out=RUNS / env_id / "results"
    )
    rewards = results.episodes.groupby("agent")["total_reward"].mean()
    baseline, shipped = classical.split()[0], SHIPPED / make_env(env_id).problem.family
    groups: dict[str, tuple[list[str], Path | None]] = {
        name: ([name], None) for name in classical.split()
    }
    groups["ppo, shipped"] = (["ppo"], shipped)
    for algo in algos:
        groups[algo] = ([f"{algo}-{seed}" for seed in SEEDS], RUNS / env_id / f"{algo}-0")

    def interval(values: "np.ndarray", sign: str = "") -> str:
        half = 1.96 * values.std(ddof=1) / np.sqrt(len(values))
        return f"{values.mean():{sign}.{decimals}f} ± {half:.{decimals}f}"

    rows = []
    for name, (labels, folder) in groups.items():
        regret = np.mean([results.regret[label] for label in labels], axis=0)
        each = ", ".join(f"{results.regret[label].mean():.{decimals}f}" for label in labels)
        cells = [
            name,
            interval(regret),
            "" if name == baseline else interval(regret - results.regret[baseline], "+"),
            f"{rewards[labels].mean():.{decimals}f}",
            "" if folder is None else f"{load_policy(folder).settings['steps']:,}",
            each if len(labels) > 1 else "",
        ]
        rows.append((regret.mean(), cells))
    header = ["agent", "regret", f"minus {baseline}", "total reward", "training steps", "by seed"]
    return with_floor(env_id, header, [cells for _, cells in sorted(rows)])


def with_floor(env_id: str, header: list[str], rows: list[list[str]]) -> str:
    """A game's section. The distances follow from the figures as they are printed."""
    try:
        floor = math.floor(100 * regret_floor(make_env(env_id).problem, tight=True).value) / 100
    except ValueError as error:
        return f"## {env_id}\n\n{error}\n\n" + markdown_table([header, *rows])
    tops = [sum(map(float, row[1].split(" ± "))) for row in rows]
    rows = [[*row, f"{top - floor:.2f}"] for row, top in zip(rows, tops, strict=True)]
    table = markdown_table([[*header, "from optimal, at most"], *rows])
    note = f"No agent's mean regret is below {floor:.2f}, by [the tight floor](optimality.md)."
    return f"## {env_id}\n\n{note}\n\n{table}"


if __name__ == "__main__":
    sections = [section(env_id, int(sys.argv[1]) if sys.argv[1:] else 1) for env_id in GAMES]
    (ROOT / "docs" / "leaderboard.md").write_text("\n".join([INTRODUCTION, *sections]), "utf-8")
