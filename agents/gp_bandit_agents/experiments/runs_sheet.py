"""A user's sheet of runs: reading it, and writing rows to paste into it."""

from __future__ import annotations

import csv
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gp_bandit_agents.benchmark.show.tables import as_text_cell
from gp_bandit_agents.experiments.optimizer import MAX_RUNS
from gp_bandit_agents.experiments.settings import Choices, in_full
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, Source, blank_cells
from gp_bandit_envs.sheets.columns import (
    KEEP_APART,
    column_named,
    listed,
    numbers_in,
    percents_in,
    read_columns,
    refuse_overlong_rows,
    refuse_summary_row,
)
from gp_bandit_envs.sheets.headers import key, tidy
from gp_bandit_envs.sheets.numbers import evident_mark, has_failed


class Entry(NamedTuple):
    """`value` is NaN unless the run is finished."""

    settings: Record
    value: float
    has_failed: bool


@dataclass(frozen=True)
class RunsSheet:
    space: Space
    sheet: Sheet
    entries: list[Entry]
    mark: str
    is_new: bool  # it has no header yet
    percents: dict[int, int]  # for each axis that is written with %, the percents in one unit

    def rows_to_paste(self, runs: list[Record]) -> str:
        """Under the header, in the sheet's own order of columns, separator and decimal mark."""
        text, titles = io.StringIO(), [tidy(cell) for cell in self.sheet.header]
        axes = {key(name): axis for axis, name in enumerate(self.space.names)}
        writer = csv.writer(text, delimiter=self.sheet.delimiter or "\t", lineterminator="\n")
        writer.writerow(map(as_text_cell, titles))
        for run in runs:
            own = [axes.get(key(title)) for title in titles]
            writer.writerow("" if axis is None else self._cell(axis, run) for axis in own)
        return text.getvalue().rstrip("\n")

    def _cell(self, axis: int, run: Record) -> str:
        text = self.space.shown(axis, run[self.space.names[axis]])
        if axis in self.space.categorical:
            return as_text_cell(text)
        if axis in self.percents:
            text = in_full(float(text) * self.percents[axis])
        # Three decimals could pass for thousands when the sheet is next read.
        is_doubtful = (self.mark, self.sheet.delimiter) != (".", ",") and re.search(
            r"\.\d{3}$", text
        )
        return (
            text.replace(".", self.mark) + "0" * bool(is_doubtful) + "%" * (axis in self.percents)
        )


def read_runs(source: Source | None, space: Space, result: str, options: ReadOptions) -> RunsSheet:
    names = [*space.names, result]
    for twice in (name for i, name in enumerate(names) if key(name) in map(key, names[:i])):
        raise ValueError(f"The column {twice!r} is named twice among the settings and the result.")
    sheet = (
        Sheet("runs", [], pd.DataFrame(), ",")
        if source is None
        else read_columns(source, "runs", names, options, assumed=names)
    )
    if is_new := not sheet.header:
        is_tabbed = sheet.delimiter is None or Path(sheet.name).suffix.lower() == ".tsv"
        delimiter = "\t" if is_tabbed else ";" if options.mark == "," else ","
        sheet = Sheet(sheet.name, names, pd.DataFrame(columns=range(len(names))), delimiter)
    blank = np.all([blank_cells(column_named(sheet, name)) for name in names], axis=0)
    refuse_overlong_rows(sheet)
    sheet = sheet.only(~blank)  # such as a row that has only its number, or a remark
    if len(sheet.cells) > MAX_RUNS:
        raise ValueError(
            f"{sheet.name} has {len(sheet.cells):,} runs, and the limit is {MAX_RUNS:,}."
        )
    for name in (space.names[axis] for axis in space.ordered):
        refuse_summary_row(sheet, column_named(sheet, name))

    numeric = [column_named(sheet, names[axis]) for axis in (*space.ordered, -1)]
    failures = [has_failed(cell) for cell in numeric[-1]]
    *numbers, values = numbers_in(sheet, numeric, options).tolist()
    columns, percents = dict(zip(space.ordered, numbers, strict=True)), {}
    for axis in (
        x for x, cells in zip(space.ordered, numeric, strict=False) if percents_in(cells).any()
    ):
        # With the range 0:1, 70% is 0.7, and with 0:100 it is 70.
        low, high = space.settings[axis].at(np.array([0.0, 1.0]))
        fits = {x: sum(low <= cell / x <= high for cell in columns[axis]) for x in (1, 100)}
        percents[axis] = 100 if fits[100] > fits[1] and high < 5 else 1
        columns[axis] = [float(in_full(x / percents[axis])) for x in columns[axis]]
    for axis, setting in enumerate(space.settings):
        if isinstance(setting, Choices) and not setting.is_ordered:
            columns[axis] = _categories(sheet, setting, options)
    entries = [
        Entry(
            _settings(
                space, {axis: column[row] for axis, column in columns.items()}, sheet.where(row)
            ),
            value,
            failures[row],
        )
        for row, value in enumerate(values)
    ]
    texts = (cell for column in numeric for cell in column if isinstance(cell, str))
    mark = options.mark or evident_mark(texts) or ("," if sheet.delimiter == ";" else ".")
    return RunsSheet(space, sheet, entries, mark, is_new, percents)


def _categories(sheet: Sheet, setting: Choices, options: ReadOptions) -> list[object]:
    """Each cell as the category that it spells, or as it stands if there is none."""
    known: Record = {}
    for choice in setting.choices:
        if (other := known.setdefault(options.identify(choice), choice)) != choice:
            raise ValueError(f"{setting.name} has both {other!r} and {choice!r}. {KEEP_APART}")
    known = {options.identify(as_text_cell(str(x))): x for x in setting.choices} | known
    cells = listed(column_named(sheet, setting.name))
    return [known.get(options.identify(cell), tidy(cell) or math.nan) for cell in cells]


def _settings(space: Space, cells: dict[int, Any], where: str) -> Record:
    for axis, setting in enumerate(space.settings):
        cell = cells[axis]
        if cell != cell:
            raise ValueError(f"{where} has no {setting.name}.")
        if setting.size < math.inf and isinstance(cell, float) and cell.is_integer():
            cells[axis] = int(cell)
        try:
            setting.place(cells[axis])
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
    return {name: cells[axis] for axis, name in enumerate(space.names)}
