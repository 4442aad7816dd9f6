"""Counts in which each row may include the rows before it."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gp_bandit_envs.arrays import Floats, Ints

_FLAG = "--running-totals (running_totals=True in Python)"
_CORRECTIONS = 0.1  # the share of rows in which a running total may fall


def _orders(alternatives: Ints, others: Iterable[pd.Series]) -> Iterator[tuple[Ints, Ints]]:
    """Each row's series and the rows in order. A report may be split, or have the newest first."""
    splits = (pd.factorize(column.astype(str))[0] for column in others)
    for number, split in enumerate([np.zeros_like(alternatives), *splits]):
        series = pd.factorize(alternatives * len(alternatives) + split)[0]
        order = np.argsort(series, kind="stable")
        if not number or 2 * (series.max() + 1) <= len(series):
            yield from ((series, order), (series, order[::-1]))


def daily_counts(
    name: str, alternatives: Ints, counts: Floats, others: Iterable[pd.Series], stated: bool | None
) -> Floats:
    """Each row's own successes and trials. Adding up running totals would overstate the data."""
    if stated is False or not len(alternatives):
        return counts
    for series, rows in _orders(alternatives, others):
        is_first = np.diff(series[rows], prepend=-1) != 0
        own = np.where(is_first, counts[:, rows], np.diff(counts[:, rows], prepend=0))
        falls = ((own[0] < 0) | (own[0] > own[1])).sum()
        if falls > _CORRECTIONS * (~is_first).sum():
            continue
        if stated:
            last_alone = counts[:, rows] * np.roll(is_first, -1)
            return np.asarray((last_alone if falls else own)[:, np.argsort(rows)])
        longest = np.bincount(series).max()
        growth = own[1].sum() / max(own[1, is_first].sum(), 1)
        # Three days' own counts may rise by chance, but then hardly by much.
        if (longest > 3 and growth > 1) or (longest == 3 and growth >= 1.5):
            raise ValueError(
                f"{name}: the successes and trials of every alternative grow in step with its "
                f"rows, as running totals do. If they are, pass {_FLAG}. If each row has its own "
                "counts, pass --no-running-totals."
            )
    if stated:
        raise ValueError(
            f"{name} cannot hold running totals, since some alternative's successes or failures "
            f"both rise and fall. Sort the rows by date, or leave out {_FLAG}."
        )
    return counts
