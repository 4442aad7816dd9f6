"""What `suggest` answers: the rows to paste, what is known so far, and notes on the sheet."""

from __future__ import annotations

import dataclasses
import json
import math
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_agents.benchmark.show.tables import aligned, as_note
from gp_bandit_agents.experiments.candidates import CandidateTable
from gp_bandit_agents.experiments.optimizer import Optimizer
from gp_bandit_agents.experiments.proposals import SAME_AS_PENDING
from gp_bandit_agents.experiments.runs import design_size, mean_results, stands_out, suffice
from gp_bandit_agents.experiments.runs_sheet import NewSheet, RunsSheet
from gp_bandit_envs.arrays import Floats, Record
from gp_bandit_envs.checks import printable
from gp_bandit_envs.sheets.columns import rows_in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Suggestions:
    """What `suggest` returns. Printing it gives the rows to paste and what is known so far.

    Attributes:
        suggestions: The settings of each run to make next.
        best: The best run so far. It is None until a result meets the requirements, and with
            several objectives.
        best_measured: The settings and the value of the best single result, or None.
        front: With several objectives, the runs that no other beats in all of them.
        importance: Each setting's share of the first objective's variation, once there are
            enough results.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        sheet: RunsSheet,
        batch: int,
        notes: list[str],
        table: CandidateTable | None,
    ) -> None:
        self._optimizer, self._sheet, self._aims = optimizer, sheet, optimizer.aims
        self._results = optimizer.results()
        self._has_model = suffice(self._results, design_size(sheet.space, self._aims.objectives))
        self.suggestions = optimizer.ask(batch)
        front, is_single = optimizer.front(), self._aims.objectives == 1
        self.best = optimizer.best() if front and is_single else None
        self.best_measured = optimizer.best_measured() if self.best else None
        self.front = [] if is_single else front
        fitted = zip(self._aims.names, self._results[: self._aims.objectives], strict=False)
        varied = [name for name, runs in fitted if self._has_model and np.ptp(runs.values)]
        self._shares = {name: optimizer.importance(name) for name in varied}
        self.importance = self._shares.get(self._aims.names[0], {})
        if self._aims.texts and optimizer.finished and not front:
            notes.append(f"No run meets {' and '.join(self._aims.texts)} yet.")
        self.notes = (
            *notes,
            *(table.notes_on(self._points(self.suggestions)) if table else ()),
            *self._on_the_rows(),
            *self._on_the_batch(batch),
            *self._on_the_model(),
        )

    def _points(self, runs: list[Record]) -> Floats:
        return np.reshape([*map(self._sheet.space.point, runs)], (-1, self._sheet.space.dim))

    def _on_the_rows(self) -> list[str]:
        entries, space, aims = self._sheet.entries, self._sheet.space, self._aims
        points = self._points([entry.settings for entry in entries])
        is_pending = np.array([entry.is_pending for entry in entries], np.bool_)
        has_failed = np.array([entry.has_failed for entry in entries], np.bool_)
        kinds = [
            ("Outside the ranges, steps or constraints", ~space.admits(points),
             "Such a run informs the fit, but is recommended last. Check it for a slip."),
        ]  # fmt: skip
        for i, (name, runs) in enumerate(zip(aims.names, self._results, strict=True)):
            values = aims.signs[i] * np.array([entry.results[name] for entry in entries])
            is_wild = ~np.isin(values, runs.values) & ~np.isnan(values)
            is_top = (values == runs.values.max(initial=-math.inf)) & (i < aims.objectives)
            at_top = (points[:, None] == np.unique(points[is_top], axis=0)).all(axis=2).any(axis=1)
            results = f"results for {name}" if len(aims.names) > 1 else "results"
            pending = "For a run that will never have one, write failed."
            kinds.insert(i, (f"Pending, with no {name}", is_pending & np.isnan(values), pending))
            kinds += [
                (f"Far from all other {results}", is_wild, "Such a run counts as failed."),
                (f"Far better than all other {results}",
                 is_top & (is_top.sum() == 1 and stands_out(runs.values)),
                 "Check it for a slip, since the suggestions follow it."),
                (f"Failed at the settings of the best measured {name}",
                 at_top & (has_failed | is_wild),
                 "Settings that fail more often than they work are recommended last."),
            ]  # fmt: skip
        return [
            f"{kind}: {rows_in_words(self._sheet.sheet, rows)}. {meaning}"
            for kind, rows, meaning in kinds
            if rows.any()
        ]

    def _on_the_batch(self, batch: int) -> list[str]:
        entries, notes = self._sheet.entries, []
        if (count := len(self.suggestions)) < batch:
            left = f"leaves room for only {count}" if count else "is used up"
            notes.append(f"The budget of {self._optimizer.budget} runs {left}.")
        space, waiting = self._sheet.space, self._optimizer.runs().pending
        seen = [entry.settings for entry in entries]
        new = self._points(self.suggestions)
        has_twins = space.matches(new, waiting, SAME_AS_PENDING).sum() > len(new)
        if has_twins or any(run in seen for run in self.suggestions):
            noises = [*self._optimizer.noises, *(x.designs().squares.any() for x in self._results)]
            why = "the results are noisy" if any(noises) else "there are so few combinations"
            notes.append(f"Some runs are repeated on purpose, because {why}.")
        return notes

    def _on_the_model(self) -> list[str]:
        optimizer, wanted = self._optimizer, design_size(self._sheet.space, self._aims.objectives)
        if not self._has_model:
            has_few = any(len(runs.values) < wanted for runs in self._results)
            awaited = f"at {wanted} results" if has_few else "once the results differ"
            note = f"These runs spread evenly over the settings. The model takes over {awaited}."
            return [note] * bool(self.suggestions)
        if not (self.best and self.importance) or optimizer.noises[0] is not None:
            return []
        name = "result" if len(self._results) == 1 else self._aims.names[0]
        sd = optimizer.reported_fit().noise_sd
        note = f"The noise sd of one {name} is estimated at {sd:.2g}."
        if self._results[0].designs().counts.max() == 1:
            note += (
                " No settings have two results, so that is rough: repeat the best before you rely "
                "on it, or pass --noise-sd."
            )
        return [note]

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        content = {
            "suggestions": self.suggestions,
            "best": self.best and dataclasses.asdict(self.best),
            "best_measured": self.best_measured
            and dict(zip(("settings", "value"), self.best_measured, strict=True)),
            "front": [run._asdict() for run in self.front],
            "importance": self.importance,
            "notes": self.notes,
        }
        return json.dumps(content, indent=1, allow_nan=False, default=lambda value: value.item())

    def plot(self) -> Figure:
        """The fit along each setting, through the best run, or the front of several objectives."""
        return self._optimizer.plot()

    def _in_words(self, run: Record) -> str:
        space = self._sheet.space
        return ", ".join(f"{x}={space.shown(i, run[x])}" for i, x in enumerate(space.names))

    def _on_the_best(self) -> list[str]:
        if (best := self.best) is None or self.best_measured is None:
            return []
        aims, count = self._aims, len(self._results[0].values)
        lines = [f"Best of {count:,} so far: {self._in_words(best.settings)}"]
        if aims.texts:
            means = aims.signs * mean_results(self._points([best.settings]), self._results)[0]
            measured = ", ".join(map("{}={:.6g}".format, aims.names, means))
            lines.append(f"It meets {' and '.join(aims.texts)}, with {measured}")
        if self.importance:
            digits = max(0, 1 - math.floor(math.log10(best.sd))) if best.sd else 6
            mean, low, high = (f"{best.mean + z * best.sd:.{digits}f}" for z in (0, -1.96, 1.96))
            lines.append(
                f"Its true {aims.names[0]}: about {mean}, with a 95% interval of {low} to {high}"
            )
        run, value = self.best_measured
        where = "in that run" if run == best.settings else f"at {self._in_words(run)}"
        among = " at settings that pass" * bool(aims.texts)
        return [*lines, f"Best measured {aims.names[0]}{among}: {value:.12g}, {where}"]

    def _on_the_front(self) -> list[str]:
        space = self._sheet.space
        rows = [["", *space.names, *self._aims.names]]
        for number, (run, results) in enumerate(self.front, 1):
            settings = (space.shown(i, run[name]) for i, name in enumerate(space.names))
            rows.append([str(number), *settings, *(f"{x:.6g}" for x in results.values())])
        table = aligned([[*map(printable, row)] for row in rows]).splitlines()
        passing = f" that meets {' and '.join(self._aims.texts)}" * bool(self._aims.texts)
        title = f"The front, where no other run{passing} is as good in every objective:"
        return [title, *table] if self.front else []

    def _on_the_shares(self) -> list[str]:
        if not self._has_model:
            return []
        is_varied, lines = np.ptp(self._results[0].finished, axis=0) > 0, []
        fixed = [x for i, x in enumerate(self._sheet.space.names) if not is_varied[i]]
        for name, found in self._shares.items():
            to = f" to {name}" * (len(self._aims.names) > 1)
            if shares := [f"{x} {share:.0%}" for x, share in found.items() if x not in fixed]:
                lines.append(f"What matters{to}, as shares of the variation: {', '.join(shares)}")
        return lines + [f"Never varied, so nothing is known of: {', '.join(fixed)}"] * bool(fixed)

    def __repr__(self) -> str:
        paste = (
            "Paste these rows into the sheet, with the header:"
            if isinstance(self._sheet.sheet, NewSheet)
            else "Paste these rows under the last one, without the header:"
        )
        parts = [f"{paste}\n{self._sheet.rows_to_paste(self.suggestions)}"] * bool(self.suggestions)
        found = [*self._on_the_best(), *self._on_the_front(), *self._on_the_shares()]
        lines = [*map(printable, found), *(as_note(printable(x)) for x in self.notes)]
        return "\n\n".join([*parts, "\n".join(lines)]).rstrip("\n")
