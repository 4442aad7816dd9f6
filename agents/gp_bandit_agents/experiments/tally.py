"""What `advise` needs of any table of measurements: totals for each alternative."""

from __future__ import annotations

import unicodedata
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments.priors import Prior, not_in_prior
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import Habits, Sheet, tidy
from gp_bandit_envs.sheets.columns import warn_of_merges
from gp_bandit_envs.sheets.numbers import distinct_cells


@dataclass(frozen=True)
class Tally:
    """`squares` adds up the squared distances from each alternative's own mean.

    `layout` is "rows", "summaries" or "counts", in which last the sums are successes.
    """

    names: list[str]
    counts: Ints
    sums: Floats
    squares: Floats
    layout: str = "rows"
    notes: tuple[str, ...] = ()


def tally(
    names: list[str],
    alternatives: Ints,
    means: Floats,
    sizes: Floats | None = None,
    squares: Floats | float = 0.0,
) -> Tally:
    """From single values, or from groups of these `sizes` with `squares` of their own."""
    size, weights = len(names), 1.0 if sizes is None else sizes
    counts = np.bincount(alternatives, sizes, size).astype(np.int64)
    sums = np.bincount(alternatives, weights * means, size).astype(np.float64)
    between = weights * (means - (sums / np.maximum(counts, 1))[alternatives]) ** 2
    return Tally(
        names, counts, sums, np.bincount(alternatives, between + squares, size).astype(np.float64)
    )


def numbered(
    sheet: Sheet, cells: pd.Series, noun: str, prior: Prior | None, habits: Habits
) -> tuple[list[str], Ints]:
    """The alternatives, and the number of each cell's. With a prior, they are the prior's."""
    names = [] if prior is None else list(prior.names)
    codes, spellings = distinct_cells(cells)
    numbers = {habits.identify(name): number for number, name in enumerate(names)}
    alternatives = []
    for code, name in enumerate(map(tidy, spellings)):
        if habits.identify(name) not in numbers:
            if not name or prior is not None:
                where = f"{sheet.name}, row {cells.index[int(np.argmax(codes == code))]}"
                if name:
                    raise not_in_prior(where, name, names)
                raise ValueError(f"{where} has a value but no {noun}.")
            numbers[habits.identify(name)] = len(names)
            names.append(name)
        alternatives.append(numbers[habits.identify(name)])
    warn_of_merges(sheet, zip((names[i] for i in alternatives), map(tidy, spellings), strict=True))
    if prior is None:
        _warn_of_lookalikes(sheet, names, habits)
    return names, np.array(alternatives, np.int64)[codes]


def _warn_of_lookalikes(sheet: Sheet, names: list[str], habits: Habits) -> None:
    first: dict[str, str] = {}
    for name in names:
        plain = habits.identify(unicodedata.normalize("NFKC", name)).rstrip(".,;:")
        if first.setdefault(plain, name) != name:
            message = f"{sheet.name}: {first[plain]!r} and {name!r} count as two alternatives."
            warnings.warn(message, stacklevel=4)
