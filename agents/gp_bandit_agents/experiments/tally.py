"""What `advise` needs of any table of measurements: its rows, and totals for each alternative."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    """Each row stands for `sizes` measurements of one alternative, which add up to `sums`.

    `squares` adds up their squared distances from the row's own mean. `layout` is "rows",
    "summaries" or "counts". `others` has the remaining columns, any of which may be a block.
    """

    names: list[str]
    alternatives: Ints
    sums: Floats
    sizes: Floats
    squares: Floats
    layout: str = "rows"
    others: Mapping[str, pd.Series] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_paired: bool = False  # it is a wide table, nearly all of whose rows compare alternatives

    @classmethod
    def of_values(cls, names: list[str], alternatives: Ints, values: Floats) -> Rows:
        return cls(names, alternatives, values, np.ones(len(values)), np.zeros(len(values)))

    @cached_property
    def means(self) -> Floats:
        return self.sums / np.maximum(self.sizes, 1)

    def totals(self, per_row: Floats) -> Floats:
        return np.bincount(self.alternatives, per_row, len(self.names)).astype(np.float64)


@dataclass(frozen=True)
class Tally:
    """For each alternative. Its mean, `sums / sizes`, is as precise as one of `sizes` values.

    That is `counts` unless blocks are allowed for. `squares` adds up the squared residuals, which
    have `freedom` degrees of freedom. `skew` is how lopsided the noise may be.
    """

    counts: Ints
    sizes: Floats
    sums: Floats
    squares: Floats
    freedom: Floats
    skew: float

    @property
    def means(self) -> Floats:
        return self.sums / np.where(self.sizes > 0, self.sizes, 1)


def pooled(rows: Rows) -> Tally:
    sizes, sums = rows.totals(rows.sizes), rows.totals(rows.sums)
    residuals = rows.means - (sums / np.maximum(sizes, 1))[rows.alternatives]
    return from_residuals(rows, sizes, sums, residuals, np.maximum(sizes - 1, 0))


def from_residuals(
    rows: Rows, sizes: Floats, sums: Floats, residuals: Floats, freedom: Floats
) -> Tally:
    counts = rows.totals(rows.sizes)
    squares = rows.totals(rows.sizes * residuals**2 + rows.squares)
    squares[squares <= 1e-24 * rows.totals(rows.sums * rows.means)] = 0.0  # only rounding
    varies, skew = (squares > 0) & (freedom > 0), 0.0
    if varies.any():
        sd = np.sqrt(np.where(varies, squares / np.maximum(counts, 1), 1.0))
        if rows.layout == "rows":
            cubes = (rows.totals(residuals * residuals * residuals) / sd**3)[varies].sum()
            total = counts[varies].sum()
            skew = max((cubes / total) ** 2 - 6 / total, 0) ** 0.5  # less what chance gives
        if (rows.sums >= 0).all():
            # Amounts such as revenue, whose rare large values a sample may lack. This is the skew
            # of the gamma distribution with their mean and sd.
            ratios = sd[varies] / (rows.totals(rows.sums) / np.maximum(counts, 1))[varies].clip(
                1e-3 * sd[varies]
            )
            skew = max(skew, 2 * float(np.average(ratios, weights=freedom[varies])))
    return Tally(counts.astype(np.int64), sizes, sums, squares, freedom, skew)
