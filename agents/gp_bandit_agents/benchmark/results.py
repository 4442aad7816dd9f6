"""What a comparison returns, and reading it back from its folder."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_agents.benchmark.run.block import Block
from gp_bandit_agents.benchmark.show.statistics import Statistics
from gp_bandit_agents.benchmark.store.folder import MANIFEST, STUDY_INDEX, Store
from gp_bandit_envs.arrays import Actions, Record

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results(Statistics):
    """What `compare` and `load_results` return.

    Attributes:
        regret: For each label, one final regret per episode, averaged over any training seeds.
        record: The environment, agents, parameters, seed and library versions, as JSON values.
        failed: After a tournament, the reason for each entry that is not ranked.
    """

    @functools.cached_property
    def actions(self) -> dict[str, Actions]:
        """For each agent that played one episode at a time, its own actions as (episodes, rounds).

        On the cube a third axis has the coordinates. −1 stands where an episode has no action.
        """
        found = {}
        for label, block in self.blocks.items():
            if not block.played:
                continue
            longest = max((own.actions for own in block.played.values()), key=len)
            found[label] = np.full((block.count, *longest.shape), -1, longest.dtype)
            for episode, own in block.played.items():
                found[label][episode, : len(own.actions)] = own.actions
        return found

    def plot(
        self,
        kind: str = "curves",
        *,
        bounds: Mapping[str, object] | None = None,
        baseline: str | None = None,
        measure: str | None = None,
        top: int | None = None,
    ) -> Figure:
        """A matplotlib figure: `"curves"`, `"paired"`, `"distribution"` or `"tail"`.

        `bounds` maps a label to a number, or to a function of the step, to draw beside the curves.
        `measure` is one of `summary`'s, for any kind but the curves. With `top`, only that many of
        the best agents are drawn, and the baseline.
        """
        from gp_bandit_agents.benchmark.show import plots

        return plots.figure(
            self.showing(measure).only_best(top, baseline), kind, dict(bounds or {}), baseline
        )

    def export(
        self, path: str | Path, baseline: str | None = None, measure: str | None = None
    ) -> None:
        """Write the summary as .csv, .md or .tex, or the curves as .png, .svg or .pdf.

        With another `measure`, which has no curves, the figure is of the paired differences.
        """
        from gp_bandit_agents.benchmark.show.exports import export

        export(self.showing(measure), Path(path), baseline)

    @functools.cached_property
    def transcripts(self) -> pd.DataFrame:
        """Every message of every text agent, as `agent`, `episode`, `role` and `content`."""
        import pandas as pd

        rows = [
            (label, episode, message["role"], message["content"])
            for label, block in self.blocks.items()
            for episode, own in block.played.items()
            for message in own.transcript
        ]
        # As objects, since pandas' own strings cannot hold all that Python's can.
        columns = ["agent", "episode", "role", "content"]
        return pd.DataFrame(rows, columns=columns, dtype=object).astype({"episode": int})

    @property
    def notes(self) -> list[str]:
        """All that qualifies these results, as the printed table has it."""
        from gp_bandit_agents.benchmark.show.tables import notes

        return notes(self)

    def __repr__(self) -> str:
        from gp_bandit_agents.benchmark.show.tables import as_text, for_stdout

        return for_stdout(as_text(self))


def load_results(folder: str | Path) -> Results:
    """Read what `out=` wrote. An unfinished run gives its finished episodes, with a warning.

    `folder` may also be one of the `earlier-*.json` files in it, for results since replaced.
    """
    path = Path(folder).expanduser()
    store, name = (Store(path.parent), path.name) if path.is_file() else (Store(path), MANIFEST)
    if (store.folder / STUDY_INDEX).exists():
        raise ValueError(
            f"{folder} holds a study of several settings: use load_study, "
            "or give load_results one of its subfolders."
        )
    results = stored_results(store, store.manifest(name))
    if not results.regret:
        raise ValueError(f"{folder} has no finished episodes yet: run the comparison again.")
    if gaps := results.unfinished():
        warnings.warn(f"{folder} is unfinished: {gaps}. Run it again to resume.", stacklevel=2)
    return results


def stored_results(store: Store, manifest: Record) -> Results:
    blocks = {}
    for agent in manifest["agents"]:
        try:
            found = [store.read(agent["fingerprint"], span) for span in store.finished(agent)]
        except ValueError as error:
            raise ValueError(f"{error} Run the comparison again to recompute it.") from None
        if found:
            blocks[agent["label"]] = Block.join(found)
    return Results(manifest, blocks)
