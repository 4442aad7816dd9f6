"""Figure 1 of Grünewälder et al. (2010), and measured regret beside their two bounds."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gp_bandit_agents.benchmark.compare import compare
from gp_bandit_agents.benchmark.show.exports import save_figure
from gp_bandit_agents.common import files
from gp_bandit_envs import GPMaxBanditEnv, GPProblem, gp_lower_bound, gp_upper_bound
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.gp.points import even_grid
from gp_bandit_envs.rendering import style

AGENTS = ("grid", "ei", "lookahead")
# Each process with its horizons. The bumps need 2T = m^D.
PROCESSES: dict[str, tuple[Record, tuple[int, ...]]] = {
    "rbf, l = 0.2": ({"kernel": "rbf", "lengthscale": 0.2}, (2, 4, 8, 16, 32)),
    "brownian": ({"kernel": "brownian"}, (2, 4, 8, 16, 32)),
    "bumps, D = 1": ({"kernel": "bumps"}, (2, 4, 8, 16, 32)),
    "bumps, D = 2": ({"kernel": "bumps", "dim": 2}, (2, 8, 18, 32)),
}
# Below this, regret measures the search tolerance and the jitter rather than the policy.
_FLOOR = 5e-5


def reproduce(out: Path, episodes: int, workers: int) -> pd.DataFrame:
    """Write figure1.png, regret.png, regret.csv and rates.csv, and return the rates."""
    _figure_one(out)
    figure = style.new_figure(12, 8)
    tables, rates = [], []
    for axes, name in zip(figure.subplots(2, 2).flat, PROCESSES, strict=True):
        table = _measure(name, episodes, workers)
        tables.append(table)
        _draw(axes, name, table)
        for agent in AGENTS:
            own = table[(table["agent"] == agent) & (table["mean"] > _FLOOR)]
            slope = (
                np.polyfit(np.log(own["horizon"]), np.log(own["mean"]), 1)[0]
                if len(own) > 1
                else np.nan
            )
            rates.append((name, agent, -slope, table["predicted_rate"].iloc[0]))
    fitted = pd.DataFrame(rates, columns=["process", "agent", "fitted_rate", "predicted_rate"])
    files.write_atomically(out / "regret.csv", pd.concat(tables).to_csv(index=False).encode())
    files.write_atomically(out / "rates.csv", fitted.to_csv(index=False).encode())
    save_figure(figure, out / "regret.png")
    return fitted


def _measure(name: str, episodes: int, workers: int) -> pd.DataFrame:
    kwargs, horizons = PROCESSES[name]
    frames = []
    for horizon in horizons:
        setting: Record = kwargs | {"horizon": horizon}
        problem = GPMaxBanditEnv(**setting).problem
        assert isinstance(problem, GPProblem)
        results = compare(
            "GPMaxBandit-v0", AGENTS, episodes=episodes, env_kwargs=setting, workers=workers
        )
        frame = results.summary_table()[["mean", "ci_low", "ci_high"]].reset_index()
        frame.insert(0, "process", name)
        frame.insert(1, "horizon", horizon)
        bumps = kwargs["kernel"] == "bumps"
        frame["upper_bound"] = gp_upper_bound(problem)
        frame["lower_bound"] = gp_lower_bound(problem) if bumps else np.nan
        frame["published_lower_bound"] = (
            gp_lower_bound(problem, corrected=False) if bumps else np.nan
        )
        frame["predicted_rate"] = problem.kernel.holder(problem.dim)[1] / (2 * problem.dim)
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def _draw(axes: Axes, name: str, table: pd.DataFrame) -> None:
    first = table[table["agent"] == AGENTS[0]]
    bounds = {
        "upper_bound": ("Theorem 4.1", "-"),
        "published_lower_bound": ("Theorem 4.5, as published", ":"),
        "lower_bound": ("Theorem 4.5, corrected", "--"),
    }
    for column, (label, dashes) in bounds.items():
        if first[column].notna().all():
            axes.plot(first["horizon"], first[column], dashes, color="0.35", label=label)
    for number, agent in enumerate(AGENTS):
        own = table[(table["agent"] == agent) & (table["mean"] > _FLOOR)]
        line = style.line_style(number)
        axes.plot(own["horizon"], own["mean"], marker="o", ms=4, label=agent, **line)
        low = np.maximum(own["ci_low"], own["mean"] / 10)
        axes.fill_between(own["horizon"], low, own["ci_high"], color=line["color"], alpha=0.2, lw=0)
    axes.set(xscale="log", yscale="log")
    axes.set_xticks(first["horizon"], map(str, first["horizon"]))
    axes.set_xticks([], minor=True)
    style.finish(axes, name, "horizon T", "mean regret")
    style.legend(axes, *axes.get_legend_handles_labels())


def _figure_one(out: Path) -> None:
    env, side = GPMaxBanditEnv(dim=2, lengthscale=0.1), 101
    env.reset(seed=0)
    points = even_grid(side, 2)
    x, y, heights = (array.reshape(side, side) for array in (*points.T, env.function(points)))
    figure = style.new_figure(6.5, 5)
    axes: Any = figure.add_subplot(projection="3d")
    axes.plot_surface(x, y, heights, cmap="viridis", rcount=side, ccount=side, antialiased=False)
    axes.set(xlabel="x₁", ylabel="x₂")
    axes.set_title(
        f"A draw with the RBF kernel, l = 0.1. Its supremum is {env.optimum:.2f}.", fontsize=10
    )
    save_figure(figure, out / "figure1.png")
