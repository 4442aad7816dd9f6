"""A suite's results as numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.show.floors import floor_for
from gp_bandit_agents.benchmark.suites.scoring import Pair, Score, score
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE, tasks_of
from gp_bandit_envs import Floor, checks
from gp_bandit_envs.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

UNFINISHED = "The last run did not finish that: run it again."
NOT_CHOSEN = "The last run left that out."
_PARTS = 5


def _span(counts: list[int]) -> str:
    return " to ".join(f"{x:,}" for x in sorted({min(counts), max(counts)}))


class Standings:
    """`SuiteResults` without its text and figures, which are built on this."""

    def __init__(
        self,
        name: str,
        results: dict[str, Results],
        unplayed: dict[str, dict[str, str]],
        rerunning: Sequence[str] = (),
    ) -> None:
        self.name, self.whole = name, tasks_of(name)
        self.tasks = [
            task
            for task in self.whole
            if task.name in results
            or {why.get(task.name) for why in unplayed.values()} != {NOT_CHOSEN}
        ]
        self.results, self.unplayed, self.rerunning = results, unplayed, rerunning
        tags = dict.fromkeys(tag for task in self.tasks for tag in task.tags)
        self.tags = sorted(tags, key=lambda tag: not tag[0].isdigit())  # dimensions first
        self.pairs: dict[str, dict[str, Pair]] = {}
        self.capped: dict[tuple[str, str], str] = {}  # a note for each such label and task
        for task in (task for task in self.whole if task.name in results):
            regrets = results[task.name].by_seed()
            for label, own in regrets.items():
                pair = Pair.of(own, regrets[REFERENCE])
                counted = self.pairs.setdefault(label, {})[task.name] = pair.capped(task.cap)
                if counted is not pair:
                    self.capped[label, task.name] = (
                        f"The cap binds, so its score there counts as {score([counted]).score:.0f}."
                    )
        self.pairs |= {label: {} for label in unplayed if label not in self.pairs}

    def on_cap(self, label: str, task: str) -> list[str]:
        return [self.capped[label, task]] if (label, task) in self.capped else []

    def is_scored(self, label: str, task: str) -> bool:
        return task in self.pairs[label] and label not in self.results[task].below_floor

    def score_of(self, label: str, tag: str | None, baseline: str = REFERENCE) -> Score:
        names = [task.name for task in self.tasks if tag is None or tag in task.tags]
        if not all(self.is_scored(x, name) for name in names for x in (label, baseline)):
            return Score()
        own, other = self.pairs[label], self.pairs[baseline]
        regrets = ((own[x].own, other[x].own) for x in names)
        found = score([Pair.of(*each) for each in regrets])
        if (cap := self.whole[0].cap) and baseline == REFERENCE:
            return Score(*np.clip(found, 100 * cap[0], 100 * cap[1]).tolist())
        return found

    def ratio_of(self, label: str, tag: str | None, baseline: str) -> Score:
        checks.one_of("baseline", baseline, self.pairs)
        return Score(*(x / 100 for x in self.score_of(label, tag, baseline)))

    def cut_down(self) -> list[str]:
        """A sentence each on any tasks that are left out, and on other numbers of episodes."""
        partial = (
            f"This is a partial run: its scores cover {len(self.tasks)} of the {len(self.whole)} "
            f"tasks of {self.name}, and cannot be compared with those of the whole suite."
        )
        by_count: dict[str, list[str]] = {}
        for label in self.pairs:
            played = [task for task in self.tasks if task.name in self.pairs[label]]
            counts = [self.pairs[label][task.name].own.shape[1] for task in played]
            if label != REFERENCE and counts != [task.episodes for task in played]:
                by_count.setdefault(_span(counts), []).append(repr(label))
        parts = [f"{', '.join(labels)} played {span}" for span, labels in by_count.items()]
        return [partial] * (self.tasks != self.whole) + [
            f"These are not the suite's own results: {'; '.join(parts)} episodes of each task, "
            f"where it has {_span([task.episodes for task in self.tasks])}."
        ] * bool(parts)

    def scores(self, tag: str | None = None, baseline: str | None = None) -> pd.DataFrame:
        """Per agent, best first: `score`, `ci_low`, `ci_high`, and the score for each tag.

        With `tag`, the first three are over its tasks alone. An agent gets NaN wherever it has not
        played every task, or is below a proved floor. `baseline` adds `ratio`, `ratio_low` and
        `ratio_high`: each one's score ÷ that agent's, paired episode by episode. A run that is cut
        down has each agent's fewest `episodes`, and a partial one also its number of `tasks`.
        """
        import pandas as pd

        if tag is not None:
            checks.one_of("tag", tag, self.tags)
        rows = {
            label: [*self.score_of(label, tag), *(self.score_of(label, t).score for t in self.tags)]
            for label in self.pairs
        }
        table = pd.DataFrame.from_dict(rows, orient="index", columns=[*Score._fields, *self.tags])
        if baseline is not None:
            ratios = [self.ratio_of(label, tag, baseline) for label in self.pairs]
            table[["ratio", "ratio_low", "ratio_high"]] = np.array(ratios)
        if self.tasks != self.whole:
            table["tasks"] = [len(own) for own in self.pairs.values()]
        if self.cut_down():
            counts = ([x.own.shape[1] for x in own.values()] for own in self.pairs.values())
            table["episodes"] = [min(own, default=0) for own in counts]
        return table.sort_values("score", ascending=False, kind="stable").rename_axis("agent")

    @functools.cached_property
    def floors(self) -> dict[str, float]:
        found = {task: floor_for(own.record, tight=False) for task, own in self.results.items()}
        return {task: floor.value for task, floor in found.items() if isinstance(floor, Floor)}

    def table(self) -> pd.DataFrame:
        """A row for each task and agent.

        It has the `mean` regret with its interval, the task's `score`, the `floor` where there is
        one, and as a `note` whatever qualifies it, or the reason if the agent did not play.
        """
        import pandas as pd

        rows, names = [], ["mean", "ci_low", "ci_high"]
        for task in (task.name for task in self.tasks):
            summary = self.results[task].summary_table() if task in self.results else pd.DataFrame()
            for label, pairs in self.pairs.items():
                row = {"task": task, "agent": label, "floor": self.floors.get(task, math.nan)}
                if task in pairs:
                    row |= {name: summary[name][label] for name in [*names, "episodes"]}
                    is_scored = self.is_scored(label, task)
                    row["score"] = score([pairs[task]]).score if is_scored else math.nan
                    row["note"] = " ".join(
                        [*self.results[task].caveats(label), *self.on_cap(label, task)]
                    )
                else:
                    row["note"] = self.unplayed.get(label, {}).get(task, UNFINISHED)
                rows.append(row)
        return pd.DataFrame(
            rows, columns=["task", "agent", *names, "episodes", "score", "floor", "note"]
        )

    def by_seed(self) -> dict[str, Floats]:
        """Scores as (runs, tasks), in the shape and on the scale of rliable: the reference is 1.

        It holds each agent that has an overall score. A run is a training seed. For an agent with
        none it is a fifth of the episodes, so that rliable's intervals cover their noise.
        """
        found = {}
        for label, pairs in self.pairs.items():
            if math.isnan(self.score_of(label, None).score):
                continue
            own = [pairs[task.name] for task in self.tasks]
            seeds = {len(pair.own) for pair in own} - {1}
            if len(seeds) > 1:
                raise ValueError(f"{label!r} needs the same number of training seeds in each task.")
            parts = 1 if seeds else min(_PARTS, *(pair.own.shape[1] for pair in own))
            columns = [pair.ratios(parts) for pair in own]
            found[label] = np.stack(np.broadcast_arrays(*columns), axis=1)
        return found
