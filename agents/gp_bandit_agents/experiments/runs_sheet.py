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
from gp_bandit_agents.experiments.runs import MAX_RUNS
from gp_bandit_agents.experiments.settings import Choices, Setting, in_full
from gp_bandit_agents.experiments.space import Space
from gp_bandit_envs.arrays import Floats, Record
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, Source, blank_cells
from gp_bandit_envs.sheets.columns import (
    KEEP_APART,
    column_named,
    numbers_in,
    percents_in,
    read_columns,
    refuse_overlong_rows,
    refuse_summary_row,
    require_distinct,
)
from gp_bandit_envs.sheets.headers import key, tidy
from gp_bandit_envs.sheets.numbers import distinct_cells, evident_mark, has_failed


class Entry(NamedTuple):
    """A result that is empty or has failed is NaN."""

    settings: Record
    results: dict[str, float]
    has_failed: bool

    @property
    def is_pending(self) -> bool:
        return not self.has_failed and any(map(math.isnan, self.results.values()))


class NewSheet(Sheet):
    """One whose header is yet to be pasted."""


@dataclass(frozen=True)
class RunsSheet:
    space: Space
    sheet: Sheet
    entries: list[Entry]
    mark: str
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
        clear = (self.mark, self.sheet.delimiter) == (".", ",") or not re.search(r"\.\d{3}$", text)
        return text.replace(".", self.mark) + "0" * (not clear) + "%" * (axis in self.percents)


def open_runs(source: Source | None, names: list[str], options: ReadOptions, titled: bool) -> Sheet:
    """The rows that use these columns. Unless it must be `titled`, a file may lack its header."""
    require_distinct(names, "among the settings and the results. A constraint can limit a setting")
    sheet = (
        Sheet("runs", [], pd.DataFrame(), ",")
        if source is None
        else read_columns(source, "runs", names, options, assumed=() if titled else names)
    )
    if not sheet.header:
        is_tabbed = sheet.delimiter is None or Path(sheet.name).suffix.lower() == ".tsv"
        delimiter = "\t" if is_tabbed else ";" if options.mark == "," else ","
        return NewSheet(sheet.name, names, pd.DataFrame(columns=range(len(names))), delimiter)
    present = [name for name in names if key(name) in map(key, sheet.header)] or names
    blank = np.all([blank_cells(column_named(sheet, name)) for name in present], axis=0)
    refuse_overlong_rows(sheet)
    sheet = sheet.only(~blank)  # such as a row that has only its number, or a remark
    if len(sheet.cells) > MAX_RUNS:
        raise ValueError(
            f"{sheet.name} has {len(sheet.cells):,} runs, and the limit is {MAX_RUNS:,}."
        )
    return sheet


def read_cells(
    sheet: Sheet, settings: list[Setting], results: list[str], options: ReadOptions
) -> tuple[list[list[Any]], Floats, dict[int, int]]:
    """Each setting's column, the results' columns, and the percents in a setting's unit."""
    ordered = [axis for axis, setting in enumerate(settings) if setting.is_ordered]
    numeric = [column_named(sheet, x) for x in [*(settings[i].name for i in ordered), *results]]
    for cells in numeric[: len(ordered)]:
        refuse_summary_row(sheet, cells)
    numbers = numbers_in(sheet, numeric, options) if numeric else np.empty((0, 0))
    columns, percents = dict(zip(ordered, numbers.tolist(), strict=False)), {}
    for axis in (x for x, cells in zip(ordered, numeric, strict=False) if percents_in(cells).any()):
        # With the range 0:1, 70% is 0.7, and with 0:100 it is 70.
        low, high = settings[axis].at(np.array([0.0, 1.0]))
        fits = {x: sum(low <= cell / x <= high for cell in columns[axis]) for x in (1, 100)}
        percents[axis] = 100 if fits[100] > fits[1] and high < 5 else 1
        columns[axis] = [float(in_full(x / percents[axis])) for x in columns[axis]]
    for axis, setting in enumerate(settings):
        if isinstance(setting, Choices) and not setting.is_ordered:
            columns[axis] = _categories(sheet, setting, options)
    return [columns[axis] for axis in range(len(settings))], numbers[len(ordered) :], percents


def read_runs(sheet: Sheet, space: Space, results: list[str], options: ReadOptions) -> RunsSheet:
    columns, values, percents = read_cells(sheet, space.settings, results, options)
    numeric = [column_named(sheet, x) for x in [*(space.names[i] for i in space.ordered), *results]]
    failures = np.any([[*map(has_failed, x)] for x in numeric[len(space.ordered) :]], axis=0)
    entries = []
    for row, cells in enumerate(zip(*columns, strict=True)):
        where, own = sheet.where(row), zip(space.settings, cells, strict=True)
        settings = {setting.name: checked_cell(setting, cell, where) for setting, cell in own}
        measured = dict(zip(results, values[:, row].tolist(), strict=True))
        entries.append(Entry(settings, measured, bool(failures[row])))
    texts = (cell for column in numeric for cell in column if isinstance(cell, str))
    mark = options.mark or evident_mark(texts) or ("," if sheet.delimiter == ";" else ".")
    return RunsSheet(space, sheet, entries, mark, percents)


def _categories(sheet: Sheet, setting: Choices, options: ReadOptions) -> list[object]:
    """Each cell as the category that it spells, or as it stands if there is none."""
    known: Record = {}
    for choice in setting.choices:
        if (other := known.setdefault(options.identify(choice), choice)) != choice:
            raise ValueError(f"{setting.name} has both {other!r} and {choice!r}. {KEEP_APART}")
    known = {options.identify(as_text_cell(str(x))): x for x in setting.choices} | known
    codes, distinct = distinct_cells(column_named(sheet, setting.name))
    spelt = [known.get(options.identify(cell), tidy(cell) or math.nan) for cell in distinct]
    return [spelt[code] for code in codes]


def checked_cell(setting: Setting, cell: Any, where: str) -> Any:
    if cell != cell:
        raise ValueError(f"{where} has no {setting.name}.")
    if setting.size < math.inf and isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    try:
        setting.place(cell)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    return cell
