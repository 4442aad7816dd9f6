"""What `run_suite` returns, and its folder: a study's, with one more file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.run.entrants import shown_label
from gp_bandit_agents.benchmark.study import load_study
from gp_bandit_agents.benchmark.suites.standings import Standings
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE, SUITE_NAMES, suite_tasks
from gp_bandit_agents.common import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT, VERSION, SUITE_INDEX = "gp-bandit suite", 1, "suite.json"
Reasons = dict[str, dict[str, str]]


class SuiteResults(Standings):
    """What `run_suite` and `load_suite` return. Printing it gives the table.

    Attributes:
        results: For each task's name, its `Results`, in which the reference comes first.
        tasks: The suite's `SuiteTask`s.
        unplayed: For each label, the tasks that it could not play, each with the reason.
    """

    def plot(self) -> Figure:
        """Each agent's score, overall and by tag, as a matplotlib figure."""
        from gp_bandit_agents.benchmark.suites.profile import profile

        return profile(self)

    def export(self, path: str | Path) -> None:
        """Write the table (.md, .tex), the scores (.csv) or the figure (.png, .svg, .pdf)."""
        from gp_bandit_agents.benchmark.show import exports
        from gp_bandit_agents.benchmark.suites import tables

        path = Path(path).expanduser()
        texts = {"csv": tables.as_csv, "md": tables.as_markdown, "tex": tables.as_latex}
        if (extension := exports.checked_extension(path, exports.ALL_FORMATS)) in texts:
            files.write_atomically(path, texts[extension](self).encode())
        else:
            exports.save_figure(self.plot(), path)

    def __repr__(self) -> str:
        from gp_bandit_agents.benchmark.suites.tables import as_text

        return as_text(self)


def read_index(folder: Path) -> tuple[str, Reasons]:
    index = files.read_json(folder / SUITE_INDEX, FORMAT, VERSION)
    name, unplayed = index.get("suite"), index.get("unplayed")
    if name not in SUITE_NAMES:
        raise ValueError(f"{folder} holds the suite {name!r}, which this release does not know.")
    if not isinstance(unplayed, dict) or not all(
        isinstance(reasons, dict) and all(isinstance(why, str) for why in reasons.values())
        for reasons in unplayed.values()
    ):
        raise ValueError(f"{folder / SUITE_INDEX} is damaged: unplayed is missing or wrong.")
    return name, unplayed


def write_index(folder: Path, name: str, unplayed: Reasons) -> None:
    index = {"format": FORMAT, "version": VERSION, "suite": name, "unplayed": unplayed}
    files.write_json(folder / SUITE_INDEX, index)


def _without(results: Results, labels: set[str]) -> Results:
    """What an earlier agent stored under a label is not that of the agent that has it now."""
    agents = [agent for agent in results.record["agents"] if shown_label(agent) not in labels]
    kept = {agent["label"] for agent in agents}
    blocks = {label: block for label, block in results._blocks.items() if label in kept}
    return Results(results.record | {"agents": agents}, blocks)


def load_suite(folder: str | Path) -> SuiteResults:
    """Read what `run_suite` stored, with the agents of all runs into that folder."""
    name, unplayed = read_index(folder := Path(folder).expanduser())
    stored, names = load_study(folder), [task.name for task in suite_tasks(name)]
    results = {
        task: _without(stored[task], {label for label, why in unplayed.items() if task in why})
        for task in names
        if task in stored and REFERENCE in stored[task].regret
    }
    if not results:
        raise ValueError(f"{folder} has no finished episodes yet: run the suite again.")
    return SuiteResults(name, results, unplayed)
