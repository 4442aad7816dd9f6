"""The layouts of measurements: a row for each, counts, summaries, or a column per alternative."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments.blocks import EACH_ROW
from gp_bandit_agents.experiments.names import numbered
from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_agents.experiments.running_totals import daily_counts
from gp_bandit_agents.experiments.tally import Rows
from gp_bandit_agents.experiments.traffic import are_unequal_totals, traffic_in
from gp_bandit_agents.experiments.wide import from_columns
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, Source, read_sheet
from gp_bandit_envs.sheets.columns import (
    column_named,
    has_named_index,
    numbers_in,
    other_columns,
    read_columns,
    refuse_negative,
    refuse_overlong_rows,
    refuse_summary_row,
    require_distinct,
    require_filled,
    warn_of_skipped,
    whole_numbers_in,
)
from gp_bandit_envs.sheets.headers import Row, above_numbers, key, tidy
from gp_bandit_envs.sheets.numbers import distinct_cells

MAX_COUNT = 1e12
_ERRORS = ("sem", "se", "stderr")
_SD, _N = ("sd", "std", "stdev", *_ERRORS), ("n", "count")
_OUTCOME_COLUMNS = {"outcome", "result", "response", "event"}
_OPPOSITES = [{"yes", "no"}, {"success", "failure"}, {"pass", "fail"}, {"won", "lost"}]
_COUNTS_LAYOUT = (
    "one row per alternative, with the columns successes and trials (all its outcomes added up)"
)
_OTHER_LAYOUTS = (
    " Name other columns with --alternative-column and --value-column. For a column per "
    "alternative, pass --wide. For counts, name the columns with --successes and --trials. If "
    "the columns are settings, such as a temperature, use gp-bandit suggest."
)
_NAME_IT = " Name the column of alternatives with --alternative-column."
_BESIDE_TRIALS = " Beside --trials, name counts with --successes, or totals with --value-column."


@dataclass(frozen=True)
class Layout:
    """What a user has said of the columns. `wide` may list those that are alternatives."""

    alternative: str
    value: str
    successes: str | None
    trials: str | None
    wide: bool | Sequence[str]
    blocks: Sequence[str]
    running_totals: bool | None


def read_measurements(
    source: Source | None, layout: Layout, prior: Prior | None, options: ReadOptions
) -> Rows:
    if layout.successes is not None and layout.trials is None:
        raise ValueError("--successes and --trials go together: name both columns.")
    if layout.wide and layout.trials is not None:
        raise ValueError("--wide cannot be given with --successes and --trials.")
    sheet = None if source is None else _read(source, layout, options)
    if sheet is None or not sheet.header:
        names = [] if prior is None else prior.names
        return Rows.of_values(names, np.empty(0, np.int64), np.empty(0))
    for title in (x for x in layout.blocks if not (layout.wide and key(x) == EACH_ROW)):
        column_named(sheet, title)
    if layout.wide:
        return from_columns(sheet, layout.wide, prior, options, isinstance(source, pd.DataFrame))
    present = {key(cell) for cell in sheet.header}
    sd, n = (next((name for name in names if name in present), None) for names in (_SD, _N))
    has_values = key(layout.value) in present
    cells = column_named(sheet, layout.alternative, _NAME_IT if layout.trials else _OTHER_LAYOUTS)
    if prior is None:
        refuse_summary_row(sheet, cells)
    if layout.successes is not None or (not has_values and present & {"successes", "trials"}):
        return _from_counts(sheet, layout, prior, options)
    if not (has_values or layout.trials) and "mean" in present and (sd or n):
        return _from_summaries(sheet, layout, sd or "sd", n or "n", prior, options)
    texts = column_named(sheet, layout.value, _BESIDE_TRIALS if layout.trials else _OTHER_LAYOUTS)
    refuse_overlong_rows(sheet)
    values = numbers_in(sheet, [texts], options)[0]
    empty = np.isnan(values)
    names, alternatives = numbered(sheet, cells[~empty], layout.alternative, prior, options)
    warn_of_skipped(sheet, empty)
    if not empty.any():
        _refuse_outcome_counts(sheet, layout, alternatives, values)
    sheet, used = sheet.only(~empty), [layout.alternative, layout.value, layout.trials or ""]
    values = _per_trial(sheet, layout, alternatives, values[~empty], options)
    return replace(Rows.of_values(names, alternatives, values), others=other_columns(sheet, used))


def _per_trial(
    sheet: Sheet, layout: Layout, alternatives: Ints, values: Floats, options: ReadOptions
) -> Floats:
    """The values, which are totals only if `trials` says over how many."""
    if layout.trials is not None:
        require_distinct([layout.value, layout.trials], "as values and trials")
        sizes = whole_numbers_in(sheet, [column_named(sheet, layout.trials)], options)
        require_filled(sheet, sizes)
        _require_counts(sheet, layout.trials, sizes[0], 1)
        return np.asarray(values / sizes[0])
    for title, traffic in traffic_in(sheet, [layout.alternative, layout.value], options).items():
        if are_unequal_totals(values, traffic, alternatives):
            raise ValueError(
                f"In {sheet.name}, each {layout.value} seems to be a total over {title!r}, of "
                f"which the alternatives had unequal numbers. Pass --trials {title!r} to divide "
                "by it, or if the values are no totals, delete that column."
            )
    return values


def _read(source: Source, layout: Layout, options: ReadOptions) -> Sheet:
    if layout.wide is True:
        return read_sheet(source, "measurements", above_numbers, options)
    if layout.wide:
        require_distinct(layout.wide, "in --columns")
        return read_columns(source, "measurements", layout.wide, options)
    if layout.successes is not None and layout.trials is not None:
        return read_columns(
            source, "measurements", [layout.alternative, layout.successes, layout.trials], options
        )
    long = (layout.alternative, layout.value)
    usual = {key(name) for name in long}
    known = {*usual, "successes", "trials", "mean", *_SD, *_N}

    def scores(rows: list[Row]) -> list[int]:
        """Measurements one by one go before any summary of them in the same file."""
        keys = [{key(cell) for cell in row} for row in rows]
        return [len(known) + 1 if usual <= own else len(known & own) for own in keys]

    index = has_named_index(source)
    return read_sheet(source, "measurements", scores, options, index=index, long=long, assumed=long)


def _refuse_outcome_counts(
    sheet: Sheet, layout: Layout, alternatives: Ints, values: Floats
) -> None:
    """Averaging the clicks with the non-clicks would rank alternatives by their traffic."""
    if len(sheet.header) < 3 or not len(values) or (values < 0).any() or (values % 1).any():
        return
    for column, title in enumerate(sheet.header):
        if key(title) in (key(layout.alternative), key(layout.value)):
            continue
        codes, distinct = distinct_cells(sheet.cells[column])
        labels = {key(cell) for cell in distinct}
        if len(labels) < 2 or len(values) != len(distinct) * len(np.unique(alternatives)):
            continue
        is_negated = len({re.sub(r"^(did not|not|non|no)[ _-]?", "", x) for x in labels}) == 1
        are_outcomes = is_negated or labels in _OPPOSITES or key(title) in _OUTCOME_COLUMNS
        if are_outcomes and len(np.unique(alternatives * len(distinct) + codes)) == len(values):
            raise ValueError(
                f"{sheet.name} seems to count outcomes, with a row for each of "
                f"{checks.brief(sorted(labels))}. Reshape it to {_COUNTS_LAYOUT}. If the values "
                f"are measurements after all, delete the column {tidy(title)!r}."
            )


def _filled(sheet: Sheet, numbers: Floats) -> tuple[Sheet, Floats]:
    """Without the rows that have none of these numbers."""
    empty = np.asarray(np.isnan(numbers).all(axis=0))
    warn_of_skipped(sheet, empty)
    return sheet.only(~empty), numbers[:, ~empty]


def _require_counts(sheet: Sheet, name: str, numbers: Floats, least: int) -> None:
    for position in np.flatnonzero((numbers % 1 != 0) | (numbers < least) | (numbers > MAX_COUNT)):
        raise ValueError(
            f"{sheet.where(int(position))}: {name} is {numbers[position]:g}, and must be a whole "
            f"number from {least} to {MAX_COUNT:g}."
        )


def _from_counts(sheet: Sheet, layout: Layout, prior: Prior | None, options: ReadOptions) -> Rows:
    titles = [layout.successes or "successes", layout.trials or "trials"]
    require_distinct(titles, "as successes and trials")
    columns = [column_named(sheet, title) for title in titles]
    refuse_overlong_rows(sheet)
    sheet, numbers = _filled(sheet, whole_numbers_in(sheet, columns, options))
    require_filled(sheet, numbers)
    for title, column in zip(titles, numbers, strict=True):
        _require_counts(sheet, title, column, 0)
    successes, trials = numbers
    for position in np.flatnonzero(successes > trials):
        raise ValueError(
            f"{sheet.where(int(position))} has {successes[position]:,.0f} successes in only "
            f"{trials[position]:,.0f} trials."
        )
    names, alternatives = numbered(
        sheet, column_named(sheet, layout.alternative), layout.alternative, prior, options
    )
    if len(trials) > 2 and successes[-1] and (2 * numbers[:, -1] == numbers.sum(axis=1)).all():
        warnings.warn(
            f"{sheet.where(len(trials) - 1)} is the sum of the rows above it. If it is a total, "
            "delete it, since it is read as an alternative.",
            stacklevel=2,
        )
    others = other_columns(sheet, [layout.alternative, *titles])
    successes, trials = daily_counts(
        sheet.name, alternatives, numbers, others.values(), layout.running_totals
    )
    squares = successes * (1 - successes / np.maximum(trials, 1))
    return Rows(names, alternatives, successes, trials, squares, "counts", others)


def _from_summaries(
    sheet: Sheet, layout: Layout, sd: str, n: str, prior: Prior | None, options: ReadOptions
) -> Rows:
    columns = [column_named(sheet, title) for title in ("mean", sd, n)]
    refuse_overlong_rows(sheet)
    sheet, numbers = _filled(sheet, numbers_in(sheet, columns, options))
    means, sds, sizes = numbers
    sds[np.isnan(sds) & (sizes == 1)] = 0.0  # one measurement has none
    require_filled(sheet, numbers)
    _require_counts(sheet, n, sizes, 1)
    refuse_negative(sheet, sd, sds)
    names, alternatives = numbered(
        sheet, column_named(sheet, layout.alternative), layout.alternative, prior, options
    )
    squares = (sizes - 1) * sds**2 * (sizes if sd in _ERRORS else 1)
    others = other_columns(sheet, [layout.alternative, "mean", *_SD, *_N])
    return Rows(names, alternatives, sizes * means, sizes, squares, "summaries", others)
