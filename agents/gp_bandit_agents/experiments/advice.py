"""What `advise` returns, as text, JSON and a picture."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from gp_bandit_agents.benchmark.show.tables import aligned, as_note
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.checks import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SHOWN = 40


def as_percent(chance: float) -> str:
    """No rounding makes it certain."""
    return ">99.9%" if 0.999 < chance < 1 else "<0.1%" if 0 < chance < 0.001 else f"{chance:.1%}"


@dataclass(frozen=True, repr=False)
class Advice:
    """What `advise` returns. Printing it gives the table and the advice.

    Attributes:
        alternatives: Has the columns name, count, mean, sd, kg, p_best and expected_loss.
        noise_sd: The stated one, or else the alternatives' own, pooled. None for counts.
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
    _reach: Floats | None = field(default=None, compare=False)

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        content = vars(self) | {"alternatives": self.alternatives.to_dict("records")}
        del content["_reach"]
        return json.dumps(content, indent=1, allow_nan=False)

    @property
    def _loss(self) -> float:
        return float(self.alternatives["expected_loss"].min())

    def _likeliest(self, most: int) -> pd.DataFrame:
        """In the table's order, and always with the two that the advice names."""
        table = self.alternatives
        named = table["name"].isin([self.measure_next, self.best_now])
        ranks = table.assign(p_best=table["p_best"].mask(named, math.inf))
        ranks = ranks.sort_values(["p_best", "expected_loss"], ascending=[False, True])
        return table.loc[ranks.index[:most].sort_values()]

    def __repr__(self) -> str:
        rows = [["alternative", "count", "mean", "sd", "kg", "p_best", "expected_loss"]]
        table = self.alternatives
        if len(table) > _MOST_SHOWN:
            table = self._likeliest(_MOST_SHOWN // 2).sort_values("expected_loss", kind="stable")
        for name, count, mean, sd, kg, chance, loss in table.itertuples(index=False):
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
        rest = self.alternatives["p_best"].drop(table.index)
        more = [
            f"and {len(rest):,} more, whose p_best adds up to {as_percent(rest.sum())}. "
            "--json lists them all."
        ] * bool(len(rest))
        return "\n".join([aligned(rows), *more, "", *map(printable, lines), *notes])

    def plot(self) -> Figure:
        """Each posterior, chance of being best and knowledge gradient, for the 40 likeliest."""
        from matplotlib.ticker import MaxNLocator, PercentFormatter

        from gp_bandit_envs.rendering import style

        table = self._likeliest(_MOST_SHOWN)
        reach = 1.96 * table["sd"].to_numpy() if self._reach is None else self._reach[table.index]
        figure = style.new_figure(9, 1.5 + 0.28 * len(table))
        left, middle, right = figure.subplots(
            1, 3, sharey=True, width_ratios=[3, 2, 2], gridspec_kw={"wspace": 0.06}
        )
        for height, (name, _, mean, _, kg, chance, _) in enumerate(table.itertuples(index=False)):
            colour = style.GREEN if name == self.best_now else style.BLUE
            left.errorbar(mean, height, xerr=reach[height], fmt="o", capsize=3, color=colour)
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
            left, f"Best now: {style.shortened(self.best_now)}", "mean, with its 95% interval"
        )
        style.finish(middle, "", "chance of being best")
        style.finish(
            right, f"Measure next: {style.shortened(self.measure_next, 16)}", "knowledge gradient"
        )
        return figure
