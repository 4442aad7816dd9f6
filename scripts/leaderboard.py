"""Score every agent on the suites, train every algorithm, and write docs/leaderboard.md.

    python scripts/leaderboard.py [WORKERS]

Policies and results are kept in runs/leaderboard, so an interrupted run resumes.
"""

import sys
import textwrap
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

import blind
from general.games import DECLARED
from gp_bandit_agents import SuiteResults, compare, load_policy, run_suite, suite_tasks, train
from gp_bandit_agents.benchmark.show.exports import save_figure
from gp_bandit_agents.benchmark.show.tables import markdown_table, with_interval
from gp_bandit_agents.benchmark.suites import tables
from gp_bandit_agents.benchmark.suites.profile import draw_profile
from gp_bandit_agents.benchmark.suites.scoring import score
from gp_bandit_agents.rl.general import SEEDS as SHIPPED_SEEDS
from gp_bandit_agents.training.recipes import algorithms
from gp_bandit_envs.rendering import style

ROOT = Path(__file__).parent.parent
RUNS = ROOT / "runs" / "leaderboard"
# The first five of each are in the figure and in the table of regrets.
FIELDS = {
    "arms-v1": "orkg auto gittins ppo-general thompson okg gittins:width=1.08 okg-star kg kg-star "
    "ids bayes-ucb ucb kl-ucb imed boltzmann-gumbel epsilon-greedy greedy random",
    "gp-v2": "orkg auto ei ppo-general thompson horizon-ei gp-ucb lookahead okg random",
    "shift-v1": "orkg auto gittins ppo-general thompson okg bayes-ucb gp-ucb lin-ucb random",
    "context-v1": "orkg auto lin-ucb okg thompson bayes-ucb ucb greedy random",
}
FEATURED = 5
SEEDS, EPISODES = (0, 1, 2), 4000  # the episodes of the task `default`, so its figures agree
# Each default game's rivals, and the algorithm that cannot play it.
TRAINED_ON = {
    "GaussianBandit-v0": ("gittins okg ppo thompson greedy orkg random", "sac"),
    "GPMaxBandit-v0": ("ei horizon-ei ppo orkg grid random", "recurrent-imitation"),
}
INTRODUCTION = """# Leaderboard

This page shows what your agent has to beat on each [suite](suites.md), and `python
scripts/leaderboard.py` writes it. The columns are [the score](suites.md#the-score) and those of the
tags, and "none" means that the agent cannot play one of the tasks. Processors break ties
differently, which can move an overall score by about 1.

`auto`, `horizon-ei` and `gittins:width=1.08` are our own variants of [the rules](rules.md). Their
constants were chosen on other seeds, of games that include some of these tasks. `blind` sees
nothing, and plays the one sequence that is fitted to each task's very episodes.

`ppo-general` is [our trained policy](rl.md#the-shipped-policies), and its intervals cover its three
training seeds. Its recipe was tuned on its training games and on a few others, none of which is a
task. Its networks' widths and its learning rates were chosen on games that include `default`,
`two-arms`, `long`, `many-arms`, `bernoulli`, `fixed-means` and `plane`.

![Scores overall and by tag, on each suite](images/leaderboard.png)
"""
TRAINING = f"""## Training from scratch

These are the algorithms of `train` with their default recipes, on the two default games. Each has
the training seeds 0, 1 and 2, and every agent plays the same {EPISODES:,} held-out episodes.
Intervals cover both. Each was trained and tuned on the very game that it plays here. The stock
networks had only light tuning and short runs, so their rows are the least that those algorithms can
do. [The guide](rl.md#training-a-baseline) has the recipes.

Every algorithm's mean is better than that of `random`. For `recurrent-ppo` the seeds differ so much
that the lead is within its interval. It must learn from rewards alone to keep all that it has seen
in one memory, and its short run is too little for that. `recurrent-imitation` sees the same inputs,
but has a memory for each arm and a teacher.
"""


def field(name: str) -> dict[str, Any]:
    agents: dict[str, Any] = {agent: agent for agent in FIELDS[name].split()}
    tasks = suite_tasks(name)
    if "ppo-general" in agents:
        agents["ppo-general"] = [f"ppo-general:training_seed={seed}" for seed in SHIPPED_SEEDS]
    if name != "arms-v1":
        return agents | {"blind": {task.name: blind.fitted(task, task.episodes) for task in tasks}}
    by_goal = {task.name: "kg" if "choice" in task.tags else "gittins" for task in tasks}
    # top-two is slow, and is made for this goal alone.
    return agents | {"gittins, or kg to choose": by_goal, "top-two": {"final-choice": "top-two"}}


def on_training(suite: SuiteResults) -> list[str]:
    """Which tasks the learned agent could have met in training, and its score on the others."""
    if "ppo-general" not in suite.pairs:
        return []
    inside = [
        task.name
        for task in suite.tasks
        if any(game.covers(task.env_id, task.env_kwargs) for game in DECLARED.values())
    ]
    outside = {
        task: pair for task, pair in suite.pairs["ppo-general"].items() if task not in inside
    }
    return [
        f"These tasks lie inside the training of `ppo-general`: {', '.join(inside)}. These lie "
        f"outside: {', '.join(outside)}. On the latter it scores "
        + "{:.0f} ({:.0f}–{:.0f}).".format(*score([*outside.values()]))
    ]


def on_caps(suite: SuiteResults) -> list[str]:
    tasks: dict[str, list[str]] = {}
    for label, task in suite.capped:
        tasks.setdefault(label, []).append(task)
    each = [f"for `{label}` in {', '.join(own)}" for label, own in tasks.items()]
    return [f"The cap binds {'; '.join(each)}."] * bool(each)


def suite_section(suite: SuiteResults) -> str:
    header, *rows = tables.regret_rows(suite)
    shown = ["task", "rule", "floor", "reference", *FIELDS[suite.name].split()[:FEATURED]]
    regrets = [
        [x for x, name in zip(row, header, strict=True) if name in shown] for row in [header, *rows]
    ]
    notes = "".join(
        f"{textwrap.fill(x, 120, break_on_hyphens=False)}\n\n"
        for x in on_training(suite) + on_caps(suite)
    )
    return (
        f"## {suite.name}\n\n{markdown_table(tables.score_rows(suite))}\n{notes}"
        f"These are the mean regrets of the agents in the figure.\n\n{markdown_table(regrets)}"
    )


def draw(suites: list[SuiteResults]) -> None:
    figure = style.new_figure(12, 9)
    colours = list(
        dict.fromkeys(x for agents in FIELDS.values() for x in agents.split()[:FEATURED])
    )
    for axes, suite in zip(figure.subplots(2, 2).flat, suites, strict=True):
        draw_profile(axes, suite, FIELDS[suite.name].split()[:FEATURED], colours)
    save_figure(figure, ROOT / "docs/images/leaderboard.png")


def policy(env_id: str, algo: str, seed: int) -> Path:
    folder = RUNS / env_id / f"{algo}-{seed}"
    if not (folder / "policy.json").exists() or load_policy(folder).settings["interrupted"]:
        train(env_id, algo, seed=seed, eval_episodes=0, progress=False).policy.save(folder)
    return folder


def training_section(env_id: str, workers: int) -> str:
    rivals, unable = TRAINED_ON[env_id]
    trained = {
        algo: Parallel(workers)(delayed(policy)(env_id, algo, seed) for seed in SEEDS)
        for algo in algorithms()
        if algo != unable
    }
    agents = {name + ", shipped" * ("ppo" in name): name for name in rivals.split()} | trained
    results = compare(
        env_id, agents, episodes=EPISODES, workers=workers, out=RUNS / env_id / "results"
    )
    rows = [["agent", "regret", "minus random", "training steps", "by seed"]]
    for label, row in results.summary_table("random").sort_values("mean").to_dict("index").items():
        name = str(label)
        rows.append([name, with_interval(row["mean"], row["ci_high"] - row["mean"])])
        rows[-1].append(
            with_interval(row["diff"], row["diff_high"] - row["diff"]) * (name != "random")
        )
        if name in trained:
            means = results.by_seed()[name].mean(axis=1)
            steps = load_policy(trained[name][0]).settings["steps"]
            rows[-1] += [f"{steps:,}", ", ".join(f"{mean:#.4g}" for mean in means)]
        else:
            rows[-1] += ["", ""]
    return f"### {env_id}\n\n{markdown_table(rows)}"


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1
    found = [run_suite(name, field(name), workers=count, out=RUNS / name) for name in FIELDS]
    draw(found)
    parts = [INTRODUCTION, *map(suite_section, found), TRAINING]
    parts += [training_section(env_id, count) for env_id in TRAINED_ON]
    (ROOT / "docs" / "leaderboard.md").write_text("\n".join(parts), "utf-8")
