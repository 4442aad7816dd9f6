"""Published games that are data, in papers/: our means beside the authors'."""

import math
import tomllib
from pathlib import Path

import pandas as pd

from gp_bandit_agents.benchmark.compare import compare
from gp_bandit_agents.common import files
from gp_bandit_agents.rules.bayesian import LinUCB

PAPERS = {path.stem: path for path in sorted((Path(__file__).parent / "papers").glob("*.toml"))}
_PAPERS_OWN = {
    "UCB with √(1/n)": LinUCB(belief=lambda problem, count: problem.sample_means(count, 1.0))
}


def reproduce(paper: str, out: Path, episodes: int, workers: int) -> pd.DataFrame:
    """Write tables.csv, and return the table with its source in `attrs`."""
    described, rows = tomllib.loads(PAPERS[paper].read_text("utf-8")), []
    for name, game in described["games"].items():
        published = game.get("published", {}) | dict.fromkeys(game.get("others", ()), math.nan)
        agents = {label: _PAPERS_OWN.get(label, label) for label in published}
        found = compare(
            game["id"], agents, episodes=episodes, env_kwargs=game["set"], workers=workers
        ).summary_table(measure=game.get("measure"))
        for agent, figure in published.items():
            mean, high = found["mean"][agent], found["ci_high"][agent]
            rows.append((name, agent, float(figure), mean, high - mean))
    table = pd.DataFrame(rows, columns=["game", "agent", "published", "mean", "half_width_95"])
    with_source = table.assign(source=described["source"])
    files.write_atomically(out / "tables.csv", with_source.to_csv(index=False).encode())
    table.attrs = {"source": described["source"], "digits": described.get("digits", 2)}
    return table
