"""Reading a table of the runs that can be made. Importing this loads pandas."""

import math
from typing import Any

import numpy as np
import pandas as pd

from gp_bandit_agents.benchmark.show.tables import as_text_cell
from gp_bandit_agents.experiments.runs_sheet import checked_cell, read_cells
from gp_bandit_agents.experiments.settings import Range, Setting, as_typed, setting_from
from gp_bandit_agents.experiments.space import SET_BY_HAND, Candidates
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.sheets import columns
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, read_sheet
from gp_bandit_envs.sheets.headers import Row, key, tidy
from gp_bandit_envs.sheets.numbers import looks_numeric
from gp_bandit_envs.tables.reading import read_input

MAX_CANDIDATES = 100_000
_MOST_LEVELS = 30  # beyond which a column's numbers are a range, and not equal steps
_AS_USUAL = ReadOptions()


class CandidateTable:
    """Its settings are the columns that `given` names, or if it names none, all but the results."""

    def __init__(
        self,
        source: Any,
        given: list[Setting],
        results: list[str],
        options: ReadOptions = _AS_USUAL,
    ) -> None:
        named = [setting.name for setting in given]

        def as_header(rows: list[Row]) -> list[int]:
            words = ({key(cell) for cell in row if not looks_numeric(cell)} - {""} for row in rows)
            return [1000 * len(own & {*map(key, named)}) + len(own) for own in words]

        source = pd.DataFrame(source) if isinstance(source, list | dict) else source
        index = columns.has_named_index(source)
        self._sheet = sheet = read_sheet(source, "candidates", as_header, options, index=index)
        checks.integer(f"the number of rows of {sheet.name}", len(sheet.cells), 1, MAX_CANDIDATES)
        columns.refuse_overlong_rows(sheet)
        self._others = [*columns.other_columns(sheet, [*named, *results])]
        self._own = self._others * {*map(key, named)}.isdisjoint(map(key, sheet.header))
        self._given, self._options, self.names = given, options, [*self._own, *named]

    def read(self, runs: Sheet | None = None) -> Candidates:
        """Its own settings are columns of `runs` too, whose values may be out of stock."""
        sheet, runs = self._sheet, runs or self._sheet
        names = [name for name in self._own if key(name) in map(key, runs.header)]
        unread = checks.brief([name for name in self._others if name not in names])
        self._notes = [f"Not taken as settings in {sheet.name}: {unread}."] * (unread != "[]")
        try:
            settings = [*(setting_from(x, self._described(x, runs)) for x in names), *self._given]
        except ValueError as error:
            raise ValueError(f"{error} To read fewer columns, name their settings.") from None
        listed = {i: x for i, x in enumerate(settings) if key(x.name) in map(key, sheet.header)}
        if not listed:
            raise ValueError(f"No column of {sheet.name} is a setting or in the runs: {unread}.")
        cells = read_cells(sheet, [*listed.values()], [], self._options)[0]
        places = np.transpose([*map(self._places, listed.values(), cells)])
        if (is_out := np.isnan(places).any(axis=1)).all():
            raise ValueError(f"No row of {sheet.name} keeps to the settings' ranges and steps.")
        if is_out.any():
            rows = columns.rows_in_words(sheet, is_out)
            self._notes.append(f"Outside the ranges or steps, and left out: {sheet.name}, {rows}.")
        for (axis, setting), values in zip(listed.items(), cells, strict=True):
            if isinstance(setting, Range):
                settings[axis] = setting.only(np.unique(np.array(values)[~is_out]))
        places, first = np.unique(places[~is_out], axis=0, return_index=True)
        self._rows = sheet.cells.index[~is_out][first]
        self._found = Candidates(settings, [*listed], places)
        return self._found

    def notes_on(self, suggested: Floats) -> list[str]:
        """On the table that was read, and where in it these points are."""
        rows = ", ".join(map(str, self._rows[self._found.nearest(suggested)]))
        return self._notes + [f"These runs are in {self._sheet.name}, row {rows}."] * bool(rows)

    def _described(self, name: str, runs: Sheet) -> object:
        """A column as a user would state its setting."""
        _, values, is_text = read_input(self._sheet, name, self._options)
        ran, identify = columns.column_named(runs, name), self._options.identify
        if not is_text:
            both = (columns.column_named(self._sheet, name), ran)
            if len({columns.percents_in(cells).any() for cells in both if len(cells)}) > 1:
                raise ValueError(f"{name} has % signs in only one of the tables. Write both alike.")
            run = columns.numbers_in(runs, [ran], self._options)
            beyond = np.abs(run - run.clip(min(values), max(values))) > SET_BY_HAND * np.ptp(values)
            levels = np.unique(np.append(values, run[beyond]))
            return as_typed(levels, levels) if len(levels) <= _MOST_LEVELS else (*levels[[0, -1]],)
        known = {"", *(identify(x) for value in {*values} for x in (value, as_text_cell(value)))}
        if more := {identify(x): tidy(x) for x in ran.dropna() if identify(x) not in known}:
            spelt = checks.brief([*more.values()])
            self._notes.append(f"No candidate has {name} {spelt}. Is it used up, or a slip?")
        return sorted({*values, *more.values()})

    def _places(self, setting: Setting, cells: list[Any]) -> Floats:
        """NaN for a number that the setting cannot take."""
        distinct = pd.Series(cells, dtype=object).drop_duplicates()
        for row, cell in (distinct[distinct.isna()] if setting.is_ordered else distinct).items():
            checked_cell(setting, cell, self._sheet.where(row))  # type: ignore[arg-type]
        if not setting.is_ordered:
            return np.array([*map({x: setting.place(x) for x in distinct}.get, cells)])
        values, (low, high) = np.array(cells), setting.at(np.array([0.0, 1.0]))
        places = setting.snapped(setting.places(found := values.clip(low, high)))
        found = found if setting.size == math.inf else np.array(setting.values(places))
        return np.where(np.abs(found - values) <= 1e-12 * max(-low, high), places, math.nan)
