"""Which of a table's other columns should be blocks, where the user has named none."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtr, fdtrc

from gp_bandit_agents.experiments.blocks import POOL, Design, block_numbers, within
from gp_bandit_agents.experiments.tally import Rows, Tally, pooled
from gp_bandit_envs import checks
from gp_bandit_envs.sheets.cells import blank_cells


def _groups_rows(column: pd.Series) -> bool:
    """Identifiers, remarks and further results do not, though a few of their values may repeat."""
    try:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
    except TypeError:  # its cells are lists or the like
        return False
    if not 1 < len(distinct) < len(column):
        return False
    if (is_blank := blank_cells(column))[0] and is_blank.mean() > 0.5:
        return False
    if (np.bincount(codes)[codes] > 1).mean() >= 0.5:
        return True
    numbers = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce").dropna()
    is_dense = numbers.max() - numbers.min() < 2 * len(numbers)  # as days are
    return numbers.empty or bool(is_dense and (numbers % 1 == 0).all())


def _may_be_blocks(design: Design) -> bool:
    """A click, or a revenue, is no block for conversions: without one there is never a success."""
    rows, sizes = design.rows, design.block_sizes
    if (sizes > 1).sum() < 2 or np.bincount(design.cells.indices).max(initial=0) < 2:
        return False
    if rows.layout != "rows" or not np.isin(rows.sums, (0, 1)).all():
        return True
    return not ((np.bincount(design.blocks, rows.sums) == 0) & (sizes * rows.sums.mean() > 7)).any()


def _chance_of_no_effect(before: Tally, after: Tally) -> float:
    """By the F test."""
    used, left = before.freedom.sum() - after.freedom.sum(), after.freedom.sum()
    explained = before.squares.sum() - after.squares.sum()
    if used < 0.5 or explained <= 1e-12 * before.squares.sum() or left < 0.5:
        return 1.0
    return float(fdtrc(used, left, explained / used / (after.squares.sum() / left or 1e-100)))


def _is_planned(design: Design, unexplained: float) -> bool:
    """Whether the groups cannot well be results themselves, which must not be blocks.

    They then have equally many rows, or nearly. Or chance has spread the alternatives over them,
    and they leave most of the variation `unexplained`.
    """
    rows = design.rows
    counts = sparse.coo_array((np.ones(len(rows.sums)), (rows.alternatives, design.blocks)))
    counts.sum_duplicates()
    if (np.bincount(counts.col) > 1)[design.blocks].mean() < 0.75:
        return False
    down, across = np.bincount(rows.alternatives), np.bincount(design.blocks)
    statistic = len(rows.sums) * (counts.data**2 / (down[counts.row] * across[counts.col])).sum()
    freedom = (np.count_nonzero(down) - 1) * (len(across) - 1)
    unevenness = chdtr(freedom, max(statistic - len(rows.sums), 0))
    is_even = not np.ptp(counts.data) or (freedom > 3 and unevenness < 0.01)
    return bool(is_even or (unevenness < 0.99 and unexplained > 0.5))


def found_blocks(
    rows: Rows, sign: float, disagree: Callable[[Tally, Tally], bool]
) -> tuple[list[str], Tally]:
    """The columns whose groups really differ, and in a way that changes the verdict."""
    chosen: list[str] = []
    data = pooled(rows)
    left = [title for title, column in rows.others.items() if _groups_rows(column)]
    while left and np.count_nonzero(data.counts) > 1:
        found = []
        for title in left:
            if _may_be_blocks(design := Design(rows, block_numbers(rows, [*chosen, title]))):
                after = design.joined().tally(sign)
                is_planned = _is_planned(design, after.squares.sum() / (data.squares.sum() or 1))
                chance = _chance_of_no_effect(data, after) * len(left)
                if chance < (0.05 if is_planned else 0.01) and disagree(data, after):
                    found.append((chance, title, is_planned))
        if not found:
            break
        _, title, is_planned = min(found)
        chosen.append(title)
        left.remove(title)
        data = within(rows, chosen, sign)
        if not is_planned:
            raise ValueError(
                f"The column {checks.brief(title)} groups the rows unevenly, and comparing within "
                "its groups changes the verdict. If it was settled before the results were, as a "
                f"week or a batch is, pass --block {title} (block= in Python). If it is itself a "
                f"result, or its groups have nothing in common, pass {POOL}."
            )
    return chosen, data
