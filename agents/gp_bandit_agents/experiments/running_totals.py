"""Counts in which each row may include the rows before it."""

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints

_FLAG = "--running-totals (running_totals=True in Python)"


def daily_counts(name: str, alternatives: Ints, counts: Floats, stated: bool | None) -> Floats:
    """Each row's own successes and trials. Adding up running totals would overstate the data."""
    if stated is False or not len(alternatives):
        return counts
    order = np.argsort(alternatives, kind="stable")
    for rows in (order, order[::-1]):  # a report may have its newest day first
        is_first = np.diff(alternatives[rows], prepend=-1) != 0
        own = np.where(is_first, counts[:, rows], np.diff(counts[:, rows], prepend=0))
        if ((own[0] >= 0) & (own[0] <= own[1])).all():
            if stated:
                return own[:, np.argsort(rows)]
            longest = np.bincount(alternatives).max()
            growth = own[1].sum() / max(own[1, is_first].sum(), 1)
            # A few days' own counts may rise by chance, but then hardly by much.
            if (longest >= 5 and growth > 1) or (longest >= 3 and growth >= 1.5):
                raise ValueError(
                    f"{name}: the successes and trials of every alternative only grow from row to "
                    f"row, as running totals do. If they are, pass {_FLAG}. If each row has its "
                    "own counts, pass --no-running-totals."
                )
    if stated:
        raise ValueError(
            f"{name} cannot hold running totals, since some alternative's successes or failures "
            f"both rise and fall. Sort the rows by date, or leave out {_FLAG}."
        )
    return counts
