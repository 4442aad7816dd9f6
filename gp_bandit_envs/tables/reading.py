"""From a user's table to its actions. Importing this loads pandas."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gp_bandit_envs import caveats
from gp_bandit_envs.arrays import Array, Floats
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, Source
from gp_bandit_envs.sheets.columns import (
    column_named,
    numbers_in,
    read_columns,
    refuse_overlong_rows,
    refuse_summary_row,
    require_distinct,
    require_filled,
    warn_of_merges,
    warn_of_skipped,
)
from gp_bandit_envs.sheets.headers import tidy
from gp_bandit_envs.sheets.numbers import distinct_cells, looks_numeric
from gp_bandit_envs.tables.table import Measured


def input_names(inputs: object) -> list[str]:
    """From a list, or a text with commas."""
    several = inputs if isinstance(inputs, Iterable) else [inputs]
    return [str(x).strip() for x in (inputs.split(",") if isinstance(inputs, str) else several)]


def sheet_with(source: Source | os.PathLike[str], names: list[str], options: ReadOptions) -> Sheet:
    require_distinct(names, "among the columns to read")
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    sheet = read_columns(source, "table", names, options)
    for name in names:
        column_named(sheet, name)
    refuse_overlong_rows(sheet)
    return sheet


def read_table(
    source: Source | os.PathLike[str],
    value: str,
    inputs: Sequence[str],
    sign: float,
    options: ReadOptions,
) -> Measured:
    sheet = sheet_with(source, [*inputs, value], options)
    values = numbers_in(sheet, [column_named(sheet, value)], options)[0]
    warn_of_skipped(sheet, np.isnan(values))
    sheet, values = sheet.only(~np.isnan(values)), sign * values[~np.isnan(values)]
    if not len(values):
        raise ValueError(f"{sheet.name} has no values below its header.")
    read = [read_input(sheet, name, options) for name in inputs]
    points = np.column_stack([places for places, _, _ in read])
    _, first, group = np.unique(points, axis=0, return_index=True, return_inverse=True)
    first, actions = np.sort(first), np.argsort(np.argsort(first))[group.ravel()]
    rows = zip(*(shown[first].tolist() for _, shown, _ in read), strict=True)
    return Measured(
        [dict(zip(inputs, row, strict=True)) for row in rows],
        points[first],
        tuple(axis for axis, (_, _, is_text) in enumerate(read) if is_text),
        np.bincount(actions),
        values[np.argsort(actions, kind="stable")],
    )


def read_input(sheet: Sheet, name: str, options: ReadOptions) -> tuple[Floats, Array, bool]:
    """Each row's place from 0 to 1 and its value, and whether those are categories."""
    cells = column_named(sheet, name)
    refuse_summary_row(sheet, cells)
    codes, distinct = distinct_cells(cells)
    for code in (code for code, cell in enumerate(distinct) if not tidy(cell)):
        raise ValueError(f"{sheet.where(int(np.argmax(codes == code)))} has a value but no {name}.")
    is_number = np.array([looks_numeric(cell) for cell in distinct])
    has_codes = any(re.fullmatch(r"0\d+", tidy(cell)) for cell in distinct)  # 007 is a name
    is_declared = has_codes or isinstance(cells.dtype, pd.CategoricalDtype)
    if is_number.all() and not is_declared:
        numbers = numbers_in(sheet, [cells], options)
        require_filled(sheet, numbers)
        span = np.ptp(numbers)
        return (
            (numbers[0] - numbers.min()) / span if span else np.full(len(codes), 0.5),
            numbers[0],
            False,
        )
    if is_number[codes].mean() > 0.5 and not is_declared:
        odd = int(np.argmin(is_number[codes]))
        # A level such as "none" is a word, and comes again.
        is_slip = [
            not number and (count == 1 or bool(re.fullmatch(r"[\d\WOl]*\d[\d\WOl]*", str(cell))))
            for cell, number, count in zip(distinct, is_number, np.bincount(codes), strict=True)
        ]
        for row in np.flatnonzero(np.array(is_slip)[codes]).tolist():
            raise ValueError(
                f"{sheet.where(row)}: {tidy(cells.iloc[row])!r} is not a number, as the rest of "
                f"{name} is. Correct it, or if {name} has categories, put a letter before each."
            )
        caveats.warn(
            f"{sheet.where(odd)}: {tidy(cells.iloc[odd])!r} is not a number, so all of {name} "
            "is read as categories.",
            stacklevel=2,
        )
    spellings = [tidy(cell) for cell in distinct]
    kept: dict[str, str] = {}
    merged = [kept.setdefault(options.identify(text), text) for text in spellings]
    warn_of_merges(sheet, zip(merged, spellings, strict=True))
    labels = np.array(merged, object)[codes]
    return (pd.factorize(labels)[0] + 0.5) / len(kept), labels, True
