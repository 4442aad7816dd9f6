"""What `advise` returns, as text, JSON and a picture."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from gp_bandit_agents.benchmark.show.tables import aligned, as_note
from gp_bandit_envs.checks import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PLOTTED = 40


def as_percent(chance: float) -> str:
    """No rounding makes it certain."""
    return ">99.9%" if 0.999 < chance < 1 else "<0.1%" if 0 < chance < 0.001 else f"{chance:.1%}"


@dataclass(frozen=True, repr=False)
class Advice:
    """What `advise` returns. Printing it gives the table and the advice.

    Attributes:
        alternatives: Has the columns name, count, mean, sd, kg, p_best and expected_loss.
        noise_sd: None where each alternative has its own, as with counts.
        stop: Whether choosing `best_now` loses no more than the tolerance, if one was given.
        split: How many of the batch go to each alternative, if one was given.
    """

    measure_next: str
    best_now: str
    alternatives: pd.DataFrame
    noise_sd: float | None
    notes: tuple[str, ...]
    stop: bool | None = None
    split: dict[str, int] | None = None

    def to_json(self) -> str:
        content = vars(self) | {"alternatives": self.alternatives.to_dict("records")}
        return json.dumps(content, indent=1, allow_nan=False)

    @property
    def _loss(self) -> float:
        return float(self.alternatives["expected_loss"].min())

    def __repr__(self) -> str:
        rows = [["alternative", "count", "mean", "sd", "kg", "p_best", "expected_loss"]]
        for name, count, mean, sd, kg, chance, loss in self.alternatives.itertuples(index=False):
            figures = [f"{mean:.6g}", f"{sd:.4g}", f"{kg:.4g}", as_percent(chance), f"{loss:.3g}"]
            rows.append([printable(name), f"{count:,}", *figures])
        lines = [f"Measure next: {self.measure_next}", f"Best now: {self.best_now}"]
        if self.stop is not None:
            verdict, side = ("yes", "within") if self.stop else ("no", "above")
            lines.append(
                f"Stop: {verdict}. Choosing {self.best_now} now loses {self._loss:.3g} on average, "
                f"which is {side} the tolerance."
            )
        if self.split is not None:
            parts = [f"{count:,} to {name}" for name, count in self.split.items() if count]
            lines.append(f"Split: {', '.join(parts)}")
        notes = [as_note(printable(note)) for note in self.notes]
        return "\n".join([aligned(rows), "", *map(printable, lines), *notes])

    def plot(self) -> Figure:
        """Each posterior, chance of being best and knowledge gradient, for the 40 likeliest."""
        from matplotlib.ticker import MaxNLocator, PercentFormatter

        from gp_bandit_envs.rendering import style

        table = self.alternatives
        named = table["name"].isin([self.measure_next, self.best_now])
        table = table.loc[
            table["p_best"].mask(named, math.inf).nlargest(_MOST_PLOTTED).index.sort_values()
        ]
        figure = style.new_figure(9, 1.5 + 0.28 * len(table))
        left, middle, right = figure.subplots(
            1, 3, sharey=True, width_ratios=[3, 2, 2], gridspec_kw={"wspace": 0.06}
        )
        for height, (name, _, mean, sd, kg, chance, _) in enumerate(table.itertuples(index=False)):
            colour = style.GREEN if name == self.best_now else style.BLUE
            left.errorbar(mean, height, xerr=1.96 * sd, fmt="o", capsize=3, color=colour)
            middle.barh(height, chance, color=colour)
            right.barh(
                height, kg, color=style.VERMILION if name == self.measure_next else style.SKY
            )
        left.set_yticks(range(len(table)), map(style.shortened, table["name"]), parse_math=False)
        left.set_ylim(len(table) - 0.4, -0.6)
        middle.set_xlim(0, 1)
        middle.xaxis.set_major_formatter(PercentFormatter(1))
        # Against what is at stake, so that a gradient of 1e-39 draws no bar.
        right.set_xlim(0, max(1.05 * table["kg"].max(), self._loss, 1e-3 * table["sd"].max()) or 1)
        for axes in (left, middle, right):
            axes.xaxis.set_major_locator(MaxNLocator(4))
        style.finish(
            left, f"Best now: {style.shortened(self.best_now)}", "posterior mean ± 1.96 sd"
        )
        style.finish(middle, "", "chance of being best")
        style.finish(
            right, f"Measure next: {style.shortened(self.measure_next, 16)}", "knowledge gradient"
        )
        return figure
