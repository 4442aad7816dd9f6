"""`suggest`: the optimizer, with a user's sheet of runs as its only state."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_agents.benchmark.show.tables import as_note
from gp_bandit_agents.experiments.optimizer import Optimizer
from gp_bandit_agents.experiments.proposals import SAME_AS_PENDING
from gp_bandit_agents.experiments.runs import design_size, stands_out
from gp_bandit_agents.experiments.runs_sheet import RunsSheet, read_runs
from gp_bandit_agents.experiments.totals import found_totals
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.checks import printable
from gp_bandit_envs.sheets.cells import ReadOptions, Source
from gp_bandit_envs.sheets.columns import rows_in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Suggestions:
    """What `suggest` returns. Printing it gives the rows to paste and what is known so far.

    Attributes:
        suggestions: The settings of each run to make next.
        best: The best run so far, or None before the first result.
        best_measured: The settings and the value of the best single result, or None.
        importance: Each setting's share of the variation, once there are enough results.
    """

    def __init__(
        self, optimizer: Optimizer, sheet: RunsSheet, result: str, batch: int, notes: list[str]
    ) -> None:
        self._optimizer, self._sheet, self._result = optimizer, sheet, result
        self._count = len(optimizer.finished)
        self._runs = optimizer.runs()
        self._has_model = self._runs.suffice(sheet.space)
        self.suggestions = optimizer.ask(batch)
        self.best = optimizer.best() if self._count else None
        self.best_measured = optimizer.best_measured() if self._count else None
        self.importance = optimizer.importance() if self._has_model else {}
        self.notes = (
            *notes,
            *self._on_the_rows(),
            *self._on_the_batch(batch),
            *self._on_the_model(),
        )

    def _on_the_rows(self) -> list[str]:
        entries, space, sign = self._sheet.entries, self._sheet.space, self._optimizer.sign
        points = np.reshape([space.point(entry.settings) for entry in entries], (-1, space.dim))
        values = sign * np.array([entry.value for entry in entries])
        has_failed = np.array([entry.has_failed for entry in entries], np.bool_)
        is_wild = ~np.isin(values, self._runs.values) & ~np.isnan(values)
        is_top = values == self._runs.values.max(initial=-math.inf)
        at_top = space.matches(points, np.unique(points[is_top], axis=0), 0).any(axis=1)
        kinds = {
            f"Pending, with no {self._result}": (
                np.isnan(values) & ~has_failed,
                "For a run that will never have one, write failed.",
            ),
            "Outside the ranges or constraints": (
                ~space.admits(points),
                "Such a run informs the fit, but is not recommended. Check it for a slip.",
            ),
            "Far from all other results": (is_wild, "Such a run counts as failed."),
            "Far better than all other results": (
                is_top & (is_top.sum() == 1 and stands_out(self._runs.values)),
                "Check it for a slip, since the suggestions follow it.",
            ),
            "Failed at the settings of the best measured result": (
                at_top & (has_failed | is_wild),
                "Settings that fail more often than they work are not recommended.",
            ),
        }
        return [
            f"{kind}: {rows_in_words(self._sheet.sheet, rows)}. {meaning}"
            for kind, (rows, meaning) in kinds.items()
            if rows.any()
        ]

    def _on_the_batch(self, batch: int) -> list[str]:
        entries, notes = self._sheet.entries, []
        if len(self.suggestions) < batch:
            left = (
                f"leaves room for only {len(self.suggestions)}"
                if self.suggestions
                else "is used up"
            )
            notes.append(f"The budget of {self._optimizer.budget} runs {left}.")
        space, waiting = self._sheet.space, self._optimizer.runs().pending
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
        optimizer, wanted = self._optimizer, design_size(self._sheet.space)
        if not self._has_model:
            awaited = (
                f"at {wanted} results"
                if len(self._runs.values) < wanted
                else "once the results differ"
            )
            return [
                f"These runs spread evenly over the settings. The model takes over {awaited}."
            ] * bool(self.suggestions)
        if optimizer.noise_sd is not None:
            return []
        note = (
            f"The noise sd of one result is estimated at {optimizer.reported_fit().noise_sd:.2g}."
        )
        if len({run.point.tobytes() for run in optimizer.finished}) == self._count:
            note += (
                " No settings have two results, so that is rough: repeat the best before you rely "
                "on it, or pass --noise-sd."
            )
        return [note]

    def to_json(self) -> str:
        content = {
            "suggestions": self.suggestions,
            "best": self.best and dataclasses.asdict(self.best),
            "best_measured": self.best_measured
            and dict(zip(("settings", "value"), self.best_measured, strict=True)),
            "importance": self.importance,
            "notes": self.notes,
        }
        return json.dumps(content, indent=1, allow_nan=False, default=lambda value: value.item())

    def plot(self) -> Figure:
        """The fit along each setting, with the others held at the best run."""
        return self._optimizer.plot(self._result)

    def _in_words(self, run: Record) -> str:
        space = self._sheet.space
        return ", ".join(f"{x}={space.shown(i, run[x])}" for i, x in enumerate(space.names))

    def _findings(self) -> list[str]:
        if (best := self.best) is None or self.best_measured is None:
            return []
        lines = [f"Best of {self._count:,} so far: {self._in_words(best.settings)}"]
        if self._has_model:
            digits = max(0, 1 - math.floor(math.log10(best.sd))) if best.sd else 6
            mean, low, high = (f"{best.mean + z * best.sd:.{digits}f}" for z in (0, -1.96, 1.96))
            lines.append(
                f"Its true {self._result}: about {mean}, with a 95% interval of {low} to {high}"
            )
        run, value = self.best_measured
        where = "in that run" if run == best.settings else f"at {self._in_words(run)}"
        lines.append(f"Best measured {self._result}: {value:.12g}, {where}")
        if self._has_model:
            is_varied = np.ptp(self._runs.finished, axis=0) > 0
            fixed = [x for i, x in enumerate(self._sheet.space.names) if not is_varied[i]]
            shares = [f"{x} {share:.0%}" for x, share in self.importance.items() if x not in fixed]
            if shares:
                lines.append(f"What matters, as shares of the variation: {', '.join(shares)}")
            if fixed:
                lines.append(f"Never varied, so nothing is known of: {', '.join(fixed)}")
        return lines

    def __repr__(self) -> str:
        paste = (
            "Paste these rows into the sheet, with the header:"
            if self._sheet.is_new
            else "Paste these rows under the last one, without the header:"
        )
        parts = [f"{paste}\n{self._sheet.rows_to_paste(self.suggestions)}"] * bool(self.suggestions)
        lines = [*map(printable, self._findings()), *(as_note(printable(x)) for x in self.notes)]
        return "\n\n".join([*parts, "\n".join(lines)]).rstrip("\n")


def suggest(
    runs: Source | None,
    settings: Mapping[str, object],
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
    constraints: Sequence[str] = (),
) -> Suggestions:
    """Say which settings to try next, from a table of the runs so far. The table is not changed.

    Args:
        runs: A DataFrame, or a CSV, TSV or xlsx file, with a column for each setting and one for
            the result. An empty result is a pending run, and the word `failed` a failed one.
        settings, budget, seed, noise_sd, constraints: As in `Optimizer`. Settings that add up to
            one total in every run keep it, unless a constraint on their sum says otherwise.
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
        settings,
        minimize=maximize is None,
        budget=budget,
        seed=seed,
        noise_sd=noise_sd,
        constraints=constraints,
    )
    sheet = read_runs(
        runs, optimizer.space, result, ReadOptions.stated(decimal, encoding, case_sensitive)
    )
    totals = found_totals(sheet.space, [entry.settings for entry in sheet.entries])
    sheet.space.constrain(totals)
    notes = [
        f"In these runs {total.text}, so the suggestions keep that. To let the sum vary, give it a "
        f"limit, as in --constraint '{total.text.replace(' = ', ' <= ')}'."
        for total in totals
    ]
    waiting = []
    for entry in sheet.entries:
        if math.isnan(entry.value) and not entry.has_failed:
            waiting.append(entry.settings)
        else:
            optimizer.tell(entry.settings, entry.value)
    for run in waiting:  # last, so that no finished row settles a pending repeat of it
        optimizer.begin(run)
    if doubt := optimizer.noise_doubt(optimizer.runs()):
        optimizer.noise_sd = None
        notes.append(doubt)
    return Suggestions(optimizer, sheet, result, batch, notes)
