"""A suite's results as numbers."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_agents.benchmark.results import Results
from gp_bandit_agents.benchmark.show.floors import floor_for
from gp_bandit_agents.benchmark.suites.scoring import Pair, Score, score
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE, suite_tasks
from gp_bandit_envs import Floor, checks
from gp_bandit_envs.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

UNFINISHED = "The last run did not finish that: run it again."


class Standings:
    """`SuiteResults` without its text and figures, which are built on this."""

    def __init__(
        self, name: str, results: dict[str, Results], unplayed: dict[str, dict[str, str]]
    ) -> None:
        self.name, self.tasks = name, suite_tasks(name)
        self.results, self.unplayed = results, unplayed
        tags = dict.fromkeys(tag for task in self.tasks for tag in task.tags)
        self._tags = sorted(tags, key=lambda tag: not tag[0].isdigit())  # dimensions first
        self._pairs: dict[str, dict[str, Pair]] = {}
        for task, found in results.items():
            regrets = found.by_seed()
            for label, own in regrets.items():
                self._pairs.setdefault(label, {})[task] = Pair.of(own, regrets[REFERENCE])
        self._pairs |= {label: {} for label in unplayed if label not in self._pairs}

    def _score(self, label: str, tag: str | None) -> Score:
        names = [task.name for task in self.tasks if tag is None or tag in task.tags]
        pairs = self._pairs[label]
        return score([pairs[name] for name in names]) if pairs.keys() >= set(names) else Score()

    def scores(self, tag: str | None = None) -> pd.DataFrame:
        """Per agent, best first: `score`, `ci_low`, `ci_high`, and the score for each tag.

        With `tag`, the first three are over its tasks alone. An agent gets NaN wherever it has not
        played every task.
        """
        import pandas as pd

        if tag is not None:
            checks.one_of("tag", tag, self._tags)
        rows = {
            label: [*self._score(label, tag), *(self._score(label, t).score for t in self._tags)]
            for label in self._pairs
        }
        table = pd.DataFrame.from_dict(rows, orient="index", columns=[*Score._fields, *self._tags])
        return table.sort_values("score", ascending=False, kind="stable").rename_axis("agent")

    @functools.cached_property
    def _floors(self) -> dict[str, float]:
        found = {task: floor_for(own.record, tight=False) for task, own in self.results.items()}
        return {task: floor.value for task, floor in found.items() if isinstance(floor, Floor)}

    def table(self) -> pd.DataFrame:
        """A row for each task and agent.

        It has the `mean` regret with its interval, the task's `score`, the `floor` where there is
        one, and as a `note` the reason if the agent did not play.
        """
        import pandas as pd

        rows, names = [], ["mean", "ci_low", "ci_high"]
        for task in (task.name for task in self.tasks):
            summary = self.results[task]._summary() if task in self.results else pd.DataFrame()
            for label, pairs in self._pairs.items():
                row = {"task": task, "agent": label, "floor": self._floors.get(task, math.nan)}
                if task in pairs:
                    row |= {name: summary[name][label] for name in [*names, "episodes"]}
                    row |= {"score": score([pairs[task]]).score, "note": ""}
                else:
                    row["note"] = self.unplayed.get(label, {}).get(task, UNFINISHED)
                rows.append(row)
        return pd.DataFrame(
            rows, columns=["task", "agent", *names, "episodes", "score", "floor", "note"]
        )

    def by_seed(self) -> dict[str, Floats]:
        """Scores as (training seeds, tasks), the shape that rliable takes.

        It holds each agent that has played every task. A single agent counts for every seed.
        """
        found = {}
        for label, pairs in self._pairs.items():
            if len(pairs) < len(self.tasks):
                continue
            columns = [
                [score([Pair(seed[None], reference)]).score for seed in own]
                for own, reference in (pairs[task.name] for task in self.tasks)
            ]
            if len({len(column) for column in columns} - {1}) > 1:
                raise ValueError(f"{label!r} needs the same number of training seeds in each task.")
            found[label] = np.stack(np.broadcast_arrays(*columns), axis=1)
        return found
