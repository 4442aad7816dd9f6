"""What `run_suite` returns, and its folder: a study's, with one more file."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from gp_bandit_agents.benchmark.results import stored_results
from gp_bandit_agents.benchmark.run.labelled import shown_label
from gp_bandit_agents.benchmark.store.folder import MANIFEST, Store
from gp_bandit_agents.benchmark.suites.index import Index
from gp_bandit_agents.benchmark.suites.standings import UNFINISHED, Standings
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE, tasks_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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

    def export(self, path: str | Path, baseline: str | None = None) -> None:
        """Write the table (.md, .tex), the scores (.csv) or the figure (.png, .svg, .pdf)."""
        from gp_bandit_agents.benchmark.show import exports
        from gp_bandit_agents.benchmark.suites import tables

        texts = {"csv": tables.as_csv, "md": tables.as_markdown, "tex": tables.as_latex}
        exports.write(Path(path), lambda extension: texts[extension](self, baseline), self.plot)

    @property
    def notes(self) -> list[str]:
        """All that qualifies these results, as the printed table has it."""
        from gp_bandit_agents.benchmark.suites.tables import notes

        return self.cut_down() + notes(self)

    def __repr__(self) -> str:
        from gp_bandit_agents.benchmark.suites.tables import as_text

        return as_text(self)


def load_suite(folder: str | Path) -> SuiteResults:
    """Read what `run_suite` stored, with the agents of all runs into that folder."""
    index = Index.read(folder := Path(folder).expanduser())
    unplayed = index.unplayed | {
        label: {task: why for task, why in own.items() if isinstance(why, str)}
        for label, own in index.kept.items()
    }
    results = {}
    for task in (task.name for task in tasks_of(index.name)):
        if not (folder / task / MANIFEST).exists():
            continue
        manifest = (store := Store(folder / task)).manifest()
        # What an earlier agent stored under a label is not that of the agent that has it now.
        others = {label for label, why in unplayed.items() if task in why} | index.kept.keys()
        agents = [agent for agent in manifest["agents"] if shown_label(agent) not in others]
        for own in (own.get(task) for own in index.kept.values()):
            agents += own if isinstance(own, list) else []
        if REFERENCE in (found := stored_results(store, manifest | {"agents": agents})).regret:
            results[task] = found
    if not results:
        raise ValueError(f"{folder} has no finished episodes yet: run the suite again.")
    unplayed = {label: why for label, why in unplayed.items() if why}
    suite = SuiteResults(index.name, results, unplayed, [*index.kept])
    if len(results) < len(suite.tasks) or any(UNFINISHED in x.values() for x in unplayed.values()):
        warnings.warn(f"{folder} is unfinished. Run the suite again to resume.", stacklevel=2)
    return suite
