"""Tables 2 and 3 and the figures of Lee and Powell (2022). See docs/papers.md."""

import dataclasses
import math
from pathlib import Path

import pandas as pd

from gp_bandit_agents.benchmark.compare import Comparison, compare
from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.run.labelled import labelled_agents
from gp_bandit_agents.benchmark.show.exports import save_figure
from gp_bandit_agents.benchmark.show.plots import draw_curves
from gp_bandit_agents.catalog import make_agent
from gp_bandit_agents.common import files
from gp_bandit_agents.reproduce import variants
from gp_bandit_envs.arrays import ALL, Floats, Index, Record
from gp_bandit_envs.core.goals import Total
from gp_bandit_envs.rendering import style

SETTINGS = [(arms, noise_sd) for arms in (5, 10, 20) for noise_sd in (1.0, 0.1)]
PUBLISHED_RUNS, HORIZON = 100, 10_000
# Mean and standard deviation of the regret, in the order of SETTINGS.
PUBLISHED = {
    "orkg": [(215, 102), (17, 9), (1060, 85), (40, 9), (2210, 105), (96, 10)],
    "okg": [(204, 96), (12, 12), (2580, 3210), (1020, 2840), (5950, 3900), (6210, 4690)],
    "kg": [(33100, 256), (33200, 235), (39600, 355), (40600, 241), (39900, 774), (44400, 264)],
    "epsilon-greedy": [
        (8830, 8200), (6570, 8110), (14700, 11100), (17400, 11900), (19600, 10500), (21100, 14500),
    ],
    "ucb": [(247, 90), (30, 10), (1060, 88), (75, 11), (2260, 68), (182, 9)],
    "kl-ucb": [(573, 2320), (15, 10), (1920, 2590), (41, 10), (3240, 1930), (91, 10)],
    "thompson": [(246, 94), (41, 37), (1420, 698), (644, 1240), (4590, 2210), (3010, 2490)],
    "exp3pp": [(1090, 113), (919, 67), (2920, 198), (1920, 138), (5480, 212), (3470, 226)],
    "boltzmann-gumbel": [(235, 105), (36, 12), (1070, 99), (85, 12), (2240, 72), (181, 12)],
}  # fmt: skip
SWEEPS = {"kappa_r": (1e-4, 1e-3, 0.01, 0.1, 1), "delta": (1e-4, 1e-3, 0.01, 0.1, 0.9)}

_KG_BELIEF: Record = {"prior_mean": 0.0, "prior_sd": 1.0, "noise_sd": math.sqrt(0.1)}
_PARAMETERS: dict[str, Record] = {
    **dict.fromkeys(("orkg", "okg", "kg"), _KG_BELIEF),
    "epsilon-greedy": {"epsilon": 0.01},
    "ucb": {"noise_sd": 1.0},
    "boltzmann-gumbel": {"noise_sd": 0.5},
}


def _variants() -> Record:
    return {
        "kg": variants.UnderflowingKG(**_KG_BELIEF),
        "epsilon-greedy": variants.SumGreedy(**_PARAMETERS["epsilon-greedy"]),
        "kl-ucb": make_agent("epsilon-greedy", epsilon=0.0),
        "thompson": variants.NarrowThompson(),
        "exp3pp": variants.UniformMixExp3(),
    }


class _RealisedRegret(Total):
    def regret(self, rows: Index = ALL) -> Floats:
        """The best unclipped mean for each round, minus the clipped rewards received."""
        return (int(self.t) * self.episodes.optimum - self.total_reward)[rows]


def _game(arms: int, noise_sd: float, horizon: int) -> Record:
    means = [-5 + 10 * i / (arms + 1) for i in range(1, arms + 1)]
    return {"means": means, "noise_sd": noise_sd, "horizon": horizon, "clip": (-5, 5)}


def _run(agents: Record, arms: int, noise_sd: float, episodes: int, workers: int) -> Results:
    kwargs = _game(arms, noise_sd, HORIZON)
    comparison = Comparison(
        "GaussianBandit-v0", labelled_agents(agents), episodes, env_kwargs=kwargs
    )
    game = dataclasses.replace(comparison.seeded.game, goal=_RealisedRegret)
    comparison.seeded = dataclasses.replace(comparison.seeded, game=game)
    return comparison.run(workers)


def _only(results: Results, labels: dict[str, str]) -> Results:
    return Results(results.record, {new: results.blocks[old] for new, old in labels.items()})


def reproduce(out: Path, episodes: int, workers: int) -> pd.DataFrame:
    """Write tables.csv, regret_curves.png and the sensitivity sweeps, and return the table."""
    out.mkdir(parents=True, exist_ok=True)
    agents = {name: make_agent(name, **_PARAMETERS.get(name, {})) for name in PUBLISHED}
    agents |= {f"{name} (variant)": agent for name, agent in _variants().items()}
    as_published = {
        name: f"{name} (variant)" if name in _variants() else name for name in PUBLISHED
    }
    figure = style.new_figure(13, 10)
    rows = []
    for column, (axes, setting) in enumerate(
        zip(figure.subplots(3, 2).flat, SETTINGS, strict=True)
    ):
        results = _run(agents, *setting, episodes, workers)
        for name, label in as_published.items():
            published_mean, published_sd = PUBLISHED[name][column]
            regret = pd.Series(results.regret[label])
            error = math.hypot(published_sd / PUBLISHED_RUNS**0.5, regret.std() / episodes**0.5)
            z = (regret.mean() - published_mean) / error
            corrected = results.regret[name].mean()
            rows.append(
                (
                    name,
                    *setting,
                    published_mean,
                    published_sd,
                    regret.mean(),
                    regret.std(),
                    z,
                    corrected,
                )
            )
        shown = _only(results, {label: label for label in as_published.values()})
        draw_curves(axes, shown, {}, f"{setting[0]} arms, noise sd {setting[1]}")
        axes.set(yscale="log", ylim=(5, 6e4))
    names = ["agent", "arms", "noise_sd", "published_mean", "published_sd", "mean", "sd", "z"]
    table = pd.DataFrame(rows, columns=[*names, "corrected_mean"])
    table = pd.concat([table[table["agent"] == name] for name in PUBLISHED], ignore_index=True)
    files.write_atomically(out / "tables.csv", table.to_csv(index=False).encode())
    save_figure(figure, out / "regret_curves.png")
    _sweep(out, episodes, workers)
    return table


def _sweep(out: Path, episodes: int, workers: int) -> None:
    """The paper's figures count regret from the pulls, unlike its tables, and at other horizons."""
    figure, tables = style.new_figure(12, 4), []
    horizons = {"kappa_r": HORIZON // 10, "delta": HORIZON * 10}
    for axes, (name, horizon) in zip(figure.subplots(1, 2), horizons.items(), strict=True):
        agents = {
            f"{name}={x:g}": make_agent("orkg", **_KG_BELIEF, **{name: x}) for x in SWEEPS[name]
        }
        results = compare(
            "GaussianBandit-v0",
            agents,
            episodes=episodes,
            env_kwargs=_game(10, 1.0, horizon),
            workers=workers,
        )
        draw_curves(axes, results, {}, f"ORKG's sensitivity to {name}: 10 arms, noise sd 1")
        summary = results.summary_table()[["mean", "ci_low", "ci_high", "median", "p99"]]
        tables.append(summary.rename_axis("setting").assign(horizon=horizon))
    save_figure(figure, out / "sensitivity.png")
    files.write_atomically(out / "sensitivity.csv", pd.concat(tables).to_csv().encode())
