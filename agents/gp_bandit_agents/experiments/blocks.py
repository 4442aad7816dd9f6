"""Comparing alternatives within blocks, such as weeks, batches or subjects."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from gp_bandit_agents.experiments.tally import Rows, Tally, from_residuals, pooled
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import blank_cells
from gp_bandit_envs.sheets.headers import key
from gp_bandit_envs.sheets.numbers import distinct_cells

EACH_ROW = "row"  # of a wide table
_EXACT_RIVALS = 50
POOL = "--no-block (block=False in Python)"


class Design:
    """Least squares for value = alternative + block, with the blocks eliminated."""

    def __init__(self, rows: Rows, blocks: Ints) -> None:
        shape = len(rows.names), int(blocks.max()) + 1
        self.rows, self.blocks = rows, blocks
        self.cells: Any = sparse.csr_array((rows.sizes, (rows.alternatives, blocks)), shape)
        self.cells.eliminate_zeros()
        self.sizes = rows.totals(rows.sizes)
        self.block_sizes = np.bincount(blocks, rows.sizes).clip(1)
        self.seen = np.flatnonzero(self.sizes)

    def _outsiders(self) -> Ints:
        """The alternatives that no chain of shared blocks connects with most of the others."""
        graph: Any = sparse.block_array([[None, self.cells], [self.cells.T, None]])
        parts = connected_components(graph, directed=False)[1][self.seen]
        return np.asarray(self.seen[parts != np.bincount(parts).argmax()])

    def strangers(self) -> tuple[str, str] | None:
        """Two alternatives that cannot be compared, if there are such."""
        for outsider in (outsiders := self._outsiders()):
            return self.rows.names[np.setdiff1d(self.seen, outsiders)[0]], self.rows.names[outsider]
        return None

    def joined(self) -> Design:
        """With any outsiders put into a block of the rest, to see what blocks do for those."""
        is_outside = np.isin(self.rows.alternatives, self._outsiders())
        if not is_outside.any():
            return self
        inside = np.bincount(self.blocks, self.rows.sizes * ~is_outside).argmax()
        return Design(self.rows, pd.factorize(np.where(is_outside, inside, self.blocks))[0])

    def _solved(self, contrast: Floats) -> Floats:
        def times(x: Floats) -> Floats:
            within = self.sizes * x - self.cells @ (x @ self.cells / self.block_sizes)
            # The last term fixes the effects' level, which the blocks leave free.
            return np.asarray(within + self.sizes * (self.sizes @ x) / self.sizes.sum())

        matrix = LinearOperator((len(contrast),) * 2, times, dtype=np.float64)
        scaling = sparse.diags_array(1 / self.sizes.clip(1))
        return np.asarray(cg(matrix, contrast, rtol=1e-13, M=scaling)[0])

    def _block_means(self, per_row: Floats) -> Floats:
        return np.asarray(np.bincount(self.blocks, self.rows.sizes * per_row) / self.block_sizes)

    def tally(self, sign: float) -> Tally:
        rows = self.rows
        deviations = rows.means - self._block_means(rows.means)[self.blocks]
        effects = self._solved(rows.totals(rows.sizes * deviations))
        rest = rows.means - effects[rows.alternatives]
        levels = self._block_means(rest)
        # The means are those of an average block, in which each counts as far as it compares.
        worth = self.cells.sum(axis=0) - (self.cells**2).sum(axis=0) / self.block_sizes
        means = effects + np.average(levels, weights=worth)
        used = self.cells @ (1 / self.block_sizes) + 1 - 1 / len(self.seen)
        freedom = (self.sizes - used).round(9).clip(0)
        total = self.sizes.sum() - self.cells.sum(axis=0).astype(bool).sum() - len(self.seen) + 1
        freedom *= total / (freedom.sum() or 1.0)
        sizes = self._effective_sizes(sign * means)
        found = from_residuals(rows, sizes, sizes * means, rest - levels[self.blocks], freedom)
        if found.squares.any():
            return found
        # Rounded values can differ by the very same in every block, and are noisy all the same.
        return replace(found, squares=freedom * _last_digit(rows.means) ** 2 / 12)

    def _effective_sizes(self, scores: Floats) -> Floats:
        """Those of unblocked samples that would be as sure of the leader's gap to each rival."""
        order = np.lexsort((np.array(self.rows.names)[self.seen], -scores[self.seen]))
        leader, *rivals = self.seen[order][: _EXACT_RIVALS + 1]
        variances = np.empty(len(rivals))
        for i, rival in enumerate(rivals):
            contrast = np.zeros(len(scores))
            contrast[[leader, rival]] = 1, -1
            variances[i] = contrast @ self._solved(contrast)
        losses = variances / (1 / self.sizes[leader] + 1 / self.sizes[rivals])
        sizes = self.sizes / losses.max()
        sizes[leader] = self.sizes[leader] / losses.min()
        sizes[rivals] = 1 / (variances - 1 / sizes[leader]).clip(1 / self.sizes[rivals])
        return np.asarray(sizes)


def _last_digit(values: Floats) -> float:
    steps = (10.0**-digits for digits in range(13))
    return next((x for x in steps if np.allclose(values / x, np.rint(values / x), 0, 1e-6)), 0.0)


def block_numbers(rows: Rows, titles: Sequence[str]) -> Ints:
    """A number for each row, which it shares with those that agree in all these columns."""
    blocks = np.zeros(len(rows.sums), np.int64)
    for title in titles:
        column = rows.others[title]
        # A merged cell has its text in its first row alone.
        codes, distinct = distinct_cells(column.mask(blank_cells(column)).ffill())
        keys = [unicodedata.normalize("NFKC", key(cell)) for cell in distinct]
        merged = pd.factorize(np.array(keys, object))[0]
        blocks = pd.factorize(blocks * len(distinct) + merged[codes])[0]
    return blocks


def _require_filled(rows: Rows, title: str) -> None:
    column = rows.others[title]
    for row in column.index[blank_cells(column)]:
        raise ValueError(
            f"Row {row} has no {title}, which is needed to compare within each {title}. Fill it "
            f"in, or to pool the rows, pass {POOL}."
        )


def within(rows: Rows, titles: Sequence[str], sign: float) -> Tally:
    if not titles or np.count_nonzero(rows.totals(rows.sizes)) < 2:
        return pooled(rows)
    for title in titles:
        _require_filled(rows, title)
    design = Design(rows, block_numbers(rows, titles))
    if apart := design.strangers():
        raise ValueError(
            f"{apart[0]!r} and {apart[1]!r} cannot be compared within each "
            f"{' and '.join(titles)}, because they share none. To pool the rows, pass {POOL}."
        )
    return design.tally(sign)
