"""`suggest`: the optimizer, with a user's sheet of runs as its only state."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gp_bandit_agents.benchmark.show.tables import as_note
from gp_bandit_agents.experiments.optimizer import Optimizer
from gp_bandit_agents.experiments.proposals import SAME_AS_PENDING, design_size
from gp_bandit_agents.experiments.runs_sheet import RunsSheet, read_runs
from gp_bandit_envs import checks
from gp_bandit_envs.checks import printable
from gp_bandit_envs.sheets.cells import Habits, Source
from gp_bandit_envs.sheets.columns import rows_in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Suggestions:
    """What `suggest` returns. Printing it gives the rows to paste and what is known so far.

    Attributes:
        suggestions: The settings of each run to make next.
        best: The best run so far, or None before the first result.
        importance: Each setting's share of the variation, once there are enough results.
    """

    def __init__(self, optimizer: Optimizer, runs: RunsSheet, result: str, batch: int) -> None:
        self._optimizer, self._runs, self._result = optimizer, runs, result
        self._count = len(optimizer._finished)
        self._has_model = optimizer._runs().suffice(runs.space)
        self.suggestions = optimizer.ask(batch)
        self.best = optimizer.best() if self._count else None
        self.importance = optimizer.importance() if self._has_model else {}
        self.notes = (*self._on_the_sheet(batch), *self._on_the_model())

    def _on_the_sheet(self, batch: int) -> list[str]:
        entries, notes = self._runs.entries, []
        pending = np.array([math.isnan(x.value) and not x.has_failed for x in entries], np.bool_)
        if pending.any():
            notes.append(
                f"Pending, with no {self._result}: {rows_in_words(self._runs.sheet, pending)}. "
                "For a run that will never have one, write failed."
            )
        if len(self.suggestions) < batch:
            left = (
                f"leaves room for only {len(self.suggestions)}"
                if self.suggestions
                else "is used up"
            )
            notes.append(f"The budget of {self._optimizer._budget} runs {left}.")
        space, waiting = self._runs.space, self._optimizer._runs().pending
        seen = [entry.settings for entry in entries]
        tried = np.unique([space.point(run) for run in seen + self.suggestions], axis=0)
        new = np.reshape([space.point(run) for run in self.suggestions], (-1, space.dim))
        has_twins = space.matches(new, waiting, SAME_AS_PENDING).sum() > len(new)
        if has_twins or any(run in seen for run in self.suggestions):
            is_exhausted = len(tried) == space.size
            why = "there are so few combinations" if is_exhausted else "the results are noisy"
            notes.append(f"Some runs are repeated on purpose, because {why}.")
        return notes

    def _on_the_model(self) -> list[str]:
        optimizer, wanted = self._optimizer, design_size(self._runs.space)
        if not self._has_model:
            awaited = f"at {wanted} results" if self._count < wanted else "once the results differ"
            return [
                f"These runs spread evenly over the settings. The model takes over {awaited}."
            ] * bool(self.suggestions)
        if optimizer._noise_sd is not None:
            return []
        note = f"The noise sd of one result is estimated at {optimizer._model().noise_sd:.2g}."
        if not optimizer._runs().repeats().any():
            note += (
                " No run is repeated, so that is rough: repeat the best before you rely on it, "
                "or pass --noise-sd."
            )
        return [note]

    def to_json(self) -> str:
        content = {
            "suggestions": self.suggestions,
            "best": self.best and dataclasses.asdict(self.best),
            "importance": self.importance,
            "notes": self.notes,
        }
        return json.dumps(content, indent=1, allow_nan=False, default=lambda value: value.item())

    def plot(self) -> Figure:
        """The fit along each setting, with the others held at the best run."""
        return self._optimizer.plot(self._result)

    def _findings(self) -> list[str]:
        if (best := self.best) is None:
            return []
        settings = ", ".join(
            f"{x.name}={x.shown(best.settings[x.name])}" for x in self._runs.space.settings
        )
        lines = [f"Best of {self._count:,} so far: {settings}"]
        if self._has_model:
            digits = max(0, 1 - math.floor(math.log10(best.sd))) if best.sd else 6
            mean, low, high = (f"{best.mean + z * best.sd:.{digits}f}" for z in (0, -1.96, 1.96))
            lines.append(
                f"Its true {self._result}: about {mean}, with a 95% interval of {low} to {high}"
            )
            shares = ", ".join(f"{name} {share:.0%}" for name, share in self.importance.items())
            lines.append(f"What matters, as shares of the variation: {shares}")
        return lines

    def __repr__(self) -> str:
        paste = (
            "Paste these rows into the sheet, with the header:"
            if self._runs.is_new
            else "Paste these rows under the last one, without the header:"
        )
        parts = [f"{paste}\n{self._runs.rows_to_paste(self.suggestions)}"] * bool(self.suggestions)
        lines = [*map(printable, self._findings()), *(as_note(printable(x)) for x in self.notes)]
        return "\n\n".join([*parts, "\n".join(lines)]).rstrip("\n")


def suggest(
    runs: Source | None,
    settings: Mapping[str, Any],
    *,
    maximize: str | None = None,
    minimize: str | None = None,
    batch: int = 1,
    budget: int | None = None,
    seed: int = 0,
    noise_sd: float | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    case_sensitive: bool = False,
) -> Suggestions:
    """Say which settings to try next, from a table of the runs so far. The table is not changed.

    Args:
        runs: A DataFrame, or a CSV, TSV or xlsx file, with a column for each setting and one for
            the result. An empty result is a pending run, and the word `failed` a failed one.
        settings, budget, seed, noise_sd: As in `Optimizer`.
        maximize, minimize: The column of results. Give one of the two.
        decimal, encoding, case_sensitive: How the file is written, as in `advise`.
    """
    result = minimize if maximize is None else maximize
    if not isinstance(result, str) or (maximize is None) == (minimize is None):
        raise ValueError(
            "Name the column of results with either --maximize or --minimize "
            "(maximize= or minimize= in Python)."
        )
    checks.integer("batch", batch, 1)
    optimizer = Optimizer(
        settings, minimize=maximize is None, budget=budget, seed=seed, noise_sd=noise_sd
    )
    sheet = read_runs(
        runs, optimizer._space, result, Habits.stated(decimal, encoding, case_sensitive)
    )
    waiting = []
    for entry in sheet.entries:
        if math.isnan(entry.value) and not entry.has_failed:
            waiting.append(entry.settings)
        else:
            optimizer.tell(entry.settings, entry.value)
    for run in waiting:  # last, so that no finished row settles a pending repeat of it
        optimizer.begin(run)
    return Suggestions(optimizer, sheet, result, batch)
