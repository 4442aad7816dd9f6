"""Comparing alternatives within blocks, such as weeks, batches or subjects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import fdtrc

from gp_bandit_agents.experiments.tally import Rows, Tally, from_residuals, pooled
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.headers import key
from gp_bandit_envs.sheets.numbers import distinct_cells, looks_numeric

EACH_ROW = "row"  # of a wide table
_EXACT_RIVALS = 50
_POOL = "--no-block (block=False in Python)"


class _Design:
    """Least squares for value = alternative + block, with the blocks eliminated."""

    def __init__(self, rows: Rows, blocks: Ints) -> None:
        shape = len(rows.names), int(blocks.max()) + 1
        self.rows, self.blocks = rows, blocks
        self.cells: Any = sparse.csr_array((rows.sizes, (rows.alternatives, blocks)), shape)
        self.cells.eliminate_zeros()
        self.sizes = rows.totals(rows.sizes)
        self.block_sizes = np.bincount(blocks, rows.sizes).clip(1)
        self.seen = np.flatnonzero(self.sizes)

    def strangers(self) -> tuple[str, str] | None:
        """Two alternatives that no chain of shared blocks connects."""
        graph: Any = sparse.block_array([[None, self.cells], [self.cells.T, None]])
        parts = connected_components(graph, directed=False)[1][self.seen]
        for i in self.seen[parts != parts[:1]]:
            return self.rows.names[self.seen[0]], self.rows.names[i]
        return None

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
        return from_residuals(rows, sizes, sizes * means, rest - levels[self.blocks], freedom)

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


def _blocks(rows: Rows, titles: Sequence[str]) -> Ints:
    """A number for each row, which it shares with those that agree in all these columns."""
    blocks = np.zeros(len(rows.sums), np.int64)
    for title in titles:
        codes, distinct = distinct_cells(rows.others[title])
        merged = pd.factorize(np.array([key(cell) for cell in distinct], object))[0]
        blocks = pd.factorize(blocks * len(distinct) + merged[codes])[0]
    return blocks


def within(rows: Rows, titles: Sequence[str], sign: float) -> Tally:
    if not titles or np.count_nonzero(rows.totals(rows.sizes)) < 2:
        return pooled(rows)
    design = _Design(rows, _blocks(rows, titles))
    if apart := design.strangers():
        raise ValueError(
            f"{apart[0]!r} and {apart[1]!r} cannot be compared within each "
            f"{' and '.join(titles)}, because they share none. To pool the rows, pass {_POOL}."
        )
    return design.tally(sign)


def _groups_rows(column: pd.Series) -> bool:
    """Identifiers and further results do not, though a few of their values may repeat."""
    sample = column[:100_000]
    if len(column) > len(sample) and sample.dtype.kind == "f" and (sample % 1 > 0).any():
        return sample.nunique() <= len(sample) / 2
    codes, distinct = distinct_cells(column)
    if not 1 < len(distinct) < len(column):
        return False
    if (np.bincount(codes)[codes] > 1).mean() > 0.5 or not any(map(looks_numeric, distinct)):
        return True
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce")
    return bool((numbers % 1 == 0).all() and np.ptp(numbers) < 2 * len(numbers))  # as days are


def _chance_of_no_effect(before: Tally, after: Tally) -> float:
    """By the F test."""
    used, left = before.freedom.sum() - after.freedom.sum(), after.freedom.sum()
    explained = before.squares.sum() - after.squares.sum()
    if used < 0.5 or explained <= 1e-12 * before.squares.sum():
        return 1.0
    if left < 0.5 or not after.squares.any():
        return 0.0
    return float(fdtrc(used, left, explained / used / (after.squares.sum() / left)))


def found_blocks(
    rows: Rows, sign: float, disagree: Callable[[Tally, Tally], bool]
) -> tuple[list[str], Tally]:
    """The columns whose groups really differ, and in a way that changes the verdict."""
    chosen: list[str] = []
    data = pooled(rows)
    left = [title for title, column in rows.others.items() if _groups_rows(column)]
    while left and np.count_nonzero(data.counts) > 1:
        designs = {title: _Design(rows, _blocks(rows, [*chosen, title])) for title in left}
        tallies = {title: x.tally(sign) for title, x in designs.items() if not x.strangers()}
        chances = {title: _chance_of_no_effect(data, x) for title, x in tallies.items()}
        real = sorted((x for x in tallies if chances[x] < 0.05), key=lambda x: (chances[x], x))
        if (title := next((x for x in real if disagree(data, tallies[x])), None)) is None:
            break
        if not _is_planned(designs[title]) or not tallies[title].freedom.any():
            raise ValueError(
                f"The column {checks.brief(title)} groups the rows unevenly, and comparing within "
                "its groups changes the verdict. If it was settled before the results were, as a "
                f"week or a batch is, pass --block {title} (block= in Python). If it is itself a "
                f"result, pass {_POOL}."
            )
        chosen, data = [*chosen, title], tallies[title]
        left.remove(title)
    return chosen, data


def _is_planned(design: _Design) -> bool:
    """A column that follows from the results would hardly have equally many rows in each group."""
    rows = design.rows
    counts = sparse.csr_array((np.ones(len(rows.sums)), (rows.alternatives, design.blocks)))
    is_shared = np.bincount(counts.indices) > 1
    return bool(np.ptp(counts.data) == 0 and is_shared[design.blocks].mean() > 0.5)
