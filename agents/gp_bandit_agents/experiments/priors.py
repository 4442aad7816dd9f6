"""The prior and the covariance that `advise` reads."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gp_bandit_envs import checks
from gp_bandit_envs.arms.envs import MAX_CORRELATED_ARMS
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.numerics.covariance import checked_covariance
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, Source, blank_cells, read_sheet
from gp_bandit_envs.sheets.columns import (
    KEEP_APART,
    column_named,
    listed,
    numbers_in,
    percents_in,
    read_columns,
    refuse_negative,
    refuse_overlong_rows,
    refuse_summary_row,
    require_filled,
    warn_of_merges,
)
from gp_bandit_envs.sheets.headers import Row, key, tidy


@dataclass(frozen=True)
class Prior:
    """`whole` is what stands for a rate of 1 among the means and among the sds: 1, or 100%."""

    names: list[str]
    mean: Floats
    sd: Floats
    cov: Floats | None = None
    whole: tuple[float, ...] = (1, 1)


def not_in_prior(where: str, name: str, known: Sequence[str]) -> ValueError:
    closest = checks.nearest(name, known) or f" It has {checks.brief(list(known))}."
    return ValueError(f"{where}: {name!r} is not in the prior.{closest}")


def _distinct_names(sheet: Sheet, column: pd.Series, options: ReadOptions) -> list[str]:
    first: dict[str, int] = {}
    names = [tidy(cell) for cell in listed(column)]
    for position, name in enumerate(names):
        if not name:
            raise ValueError(f"{sheet.where(position)} has no name.")
        if (earlier := first.setdefault(options.identify(name), position)) != position:
            raise ValueError(
                f"{sheet.where(position)}: {name!r} is in row {sheet.cells.index[earlier]} too."
                + f" {KEEP_APART}" * (name != names[earlier])
            )
    if not names:
        raise ValueError(f"{sheet.name} has no rows below its header.")
    return names


def read_prior(source: Source, cov: Source | None, name_column: str, options: ReadOptions) -> Prior:
    sheet = read_columns(source, "prior", ["alternative", name_column, "mean", "sd"], options)
    present = {key(cell) for cell in sheet.header}
    cells = column_named(sheet, name_column if key(name_column) in present else "alternative")
    if "n" in present:
        warnings.warn(
            f"{sheet.name} has a column n, which a prior does not use. If it summarises "
            "measurements, give it as the measurements and not as the prior.",
            stacklevel=3,
        )
    wanted = ["mean", "sd"] if cov is None or "sd" in present else ["mean"]
    texts = [column_named(sheet, name) for name in wanted]
    refuse_overlong_rows(sheet)
    refuse_summary_row(sheet, cells)
    names = _distinct_names(sheet, cells, options)
    columns = numbers_in(sheet, texts, options)
    require_filled(sheet, columns)
    refuse_negative(sheet, "sd", columns[1:].ravel())
    if cov is None:
        whole = tuple(100 if percents_in(text).any() else 1 for text in texts)
        return Prior(names, columns[0], columns[1], whole=whole)
    matrix = _read_covariance(cov, names, options)
    sd = np.sqrt(np.diag(matrix).clip(0))
    # A typed sd is rounded, so only a real disagreement counts.
    for position in np.flatnonzero(~np.isclose(columns[1:], sd, rtol=0.05, atol=0).ravel()):
        raise ValueError(
            f"{sheet.where(int(position))}: sd is {columns[1, position]:g}, but the covariance "
            f"gives {sd[position]:g}. Its diagonal must hold variances. Or leave the sd column out."
        )
    return Prior(names, columns[0], sd, matrix)


def _read_covariance(source: Source, names: list[str], options: ReadOptions) -> Floats:
    checks.integer(
        "the number of alternatives, with a covariance,", len(names), 1, MAX_CORRELATED_ARMS
    )
    numbers = {options.identify(name): number for number, name in enumerate(names)}

    def score(rows: list[Row]) -> list[int]:
        return [len(numbers.keys() & {*map(options.identify, row)}) for row in rows]

    def number_of(name: str, where: str) -> int:
        if options.identify(name) not in numbers:
            raise not_in_prior(where, name, names)
        return numbers[options.identify(name)]

    labelled_by_index = isinstance(source, pd.DataFrame) and len(source.columns) == len(source)
    sheet = read_sheet(source, "cov", score, options, index=labelled_by_index)
    filled = (i for i in range(sheet.cells.shape[1]) if not blank_cells(sheet.cells[i]).all())
    if (first := next(filled, None)) is None:
        raise ValueError(f"{sheet.name} has no rows below its header.")
    down = _distinct_names(sheet, sheet.cells[first], options)
    across = {i: tidy(cell) for i, cell in enumerate(sheet.header) if i > first and tidy(cell)}
    rows = [number_of(name, sheet.where(position)) for position, name in enumerate(down)]
    columns = [number_of(name, f"{sheet.name}, header") for name in across.values()]
    for kind, found in [("row", rows), ("column", columns)]:
        counts = np.bincount(found, minlength=len(names))
        for number in np.flatnonzero(counts != 1):
            has = f"{counts[number]} {kind}s" if counts[number] else f"no {kind}"
            raise ValueError(f"{sheet.name} has {has} for {names[number]!r}.")
    spellings = zip((names[i] for i in rows + columns), [*down, *across.values()], strict=True)
    warn_of_merges(sheet, spellings)
    refuse_overlong_rows(sheet)
    matrix = numbers_in(sheet, [sheet.column(i) for i in across], options)
    require_filled(sheet, matrix)
    ordered = matrix.T[np.ix_(np.argsort(rows), np.argsort(columns))]
    return checked_covariance(sheet.name, ordered, len(names), "the prior")
