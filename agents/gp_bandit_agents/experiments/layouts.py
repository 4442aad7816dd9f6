"""The layouts of measurements: a row for each, counts, summaries, or a column per alternative."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_agents.experiments.tally import Tally, numbered, tally
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import Habits, Row, Sheet, Source, key, read_sheet, tidy
from gp_bandit_envs.sheets.columns import (
    column_named,
    has_named_index,
    is_summary_word,
    listed,
    numbers_in,
    read_columns,
    refuse_overlong_rows,
    refuse_summary_row,
    require_distinct,
    require_filled,
    warn_of_skipped,
)
from gp_bandit_envs.sheets.numbers import distinct_cells, is_missing, looks_numeric, mark_of_counts

MAX_COUNT = 1e12
_SD, _N = ("sd", "std", "stdev"), ("n", "count")
_STATISTICS = (*_SD, *_N, "avg", "median", "min", "max", "se", "sem", "variance", "overall")
_OUTCOME_COLUMNS = {"outcome", "result", "response", "event"}
_OPPOSITES = [{"yes", "no"}, {"success", "failure"}, {"pass", "fail"}, {"won", "lost"}]
_COUNTS_LAYOUT = (
    "one row per alternative, with the columns successes and trials (all its outcomes added up)"
)
_OTHER_LAYOUTS = (
    " Name other columns with --alternative-column and --value-column. For a column per "
    f"alternative, pass --wide. For counts, give {_COUNTS_LAYOUT}. If the columns are settings, "
    "such as a temperature, use gp-bandit suggest."
)


@dataclass(frozen=True)
class Layout:
    """What a user has said of the columns. `wide` may list those that are alternatives."""

    alternative: str
    value: str
    successes: str | None
    trials: str | None
    wide: bool | Sequence[str]


def read_measurements(
    source: Source | None, layout: Layout, prior: Prior | None, habits: Habits
) -> Tally:
    if (layout.successes is None) != (layout.trials is None):
        raise ValueError("--successes and --trials go together: name both columns.")
    if layout.wide and layout.trials is not None:
        raise ValueError("--wide cannot be given with --successes and --trials.")
    sheet = None if source is None else _read(source, layout, habits)
    if sheet is None or not sheet.header:
        return tally([] if prior is None else prior.names, np.empty(0, np.int64), np.empty(0))
    if layout.wide:
        return _from_columns(sheet, layout.wide, prior, habits)
    present = {key(cell) for cell in sheet.header}
    sd, n = (next((name for name in names if name in present), None) for names in (_SD, _N))
    has_values = key(layout.value) in present
    cells = column_named(sheet, layout.alternative, _OTHER_LAYOUTS)
    if prior is None:
        refuse_summary_row(sheet, cells)
    if layout.trials is not None or (not has_values and present & {"successes", "trials"}):
        return _from_counts(sheet, layout, prior, habits)
    if not has_values and "mean" in present and (sd or n):
        return _from_summaries(sheet, layout, sd or "sd", n or "n", prior, habits)
    texts = column_named(sheet, layout.value, _OTHER_LAYOUTS)
    refuse_overlong_rows(sheet)
    values = numbers_in(sheet, [texts], habits)[0]
    empty = np.isnan(values)
    names, alternatives = numbered(sheet, cells[~empty], layout.alternative, prior, habits)
    warn_of_skipped(sheet, empty)
    if not empty.any():
        _refuse_outcome_counts(sheet, layout, alternatives, values)
    return tally(names, alternatives, values[~empty])


def _read(source: Source, layout: Layout, habits: Habits) -> Sheet:
    if layout.wide is True:
        return read_sheet(source, "measurements", _count_words, habits)
    if layout.wide:
        require_distinct(layout.wide, "in --columns")
        return read_columns(source, "measurements", layout.wide, habits)
    if layout.successes is not None and layout.trials is not None:
        return read_columns(
            source, "measurements", [layout.alternative, layout.successes, layout.trials], habits
        )
    long = (layout.alternative, layout.value)
    usual = {key(name) for name in long}
    known = {*usual, "successes", "trials", "mean", *_SD, *_N}

    def score(row: Row) -> int:
        """Measurements one by one go before any summary of them in the same file."""
        keys = {key(cell) for cell in row}
        return len(known) + 1 if usual <= keys else len(known & keys)

    return read_sheet(
        source, "measurements", score, habits, index=has_named_index(source, usual), long=long
    )


def _count_words(row: Row) -> int:
    return sum(
        any(map(str.isalpha, str(cell))) and not is_missing(cell) and not looks_numeric(cell)
        for cell in row
    )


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


def _from_counts(sheet: Sheet, layout: Layout, prior: Prior | None, habits: Habits) -> Tally:
    titles = [layout.successes or "successes", layout.trials or "trials"]
    require_distinct(titles, "as successes and trials")
    columns = [column_named(sheet, title) for title in titles]
    refuse_overlong_rows(sheet)
    mark = habits.mark or mark_of_counts(
        pd.concat([column.astype(object) for column in columns]),
        lambda i: sheet.where(i % len(sheet.cells)),
    )
    sheet, numbers = _filled(sheet, numbers_in(sheet, columns, replace(habits, mark=mark)))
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
        sheet, column_named(sheet, layout.alternative), layout.alternative, prior, habits
    )
    if len(trials) > 2 and successes[-1] and (2 * numbers[:, -1] == numbers.sum(axis=1)).all():
        warnings.warn(
            f"{sheet.where(len(trials) - 1)} is the sum of the rows above it. If it is a total, "
            "delete it, since it is read as an alternative.",
            stacklevel=2,
        )
    counts, sums = (np.bincount(alternatives, x, len(names)) for x in (trials, successes))
    return Tally(
        names, counts.astype(np.int64), sums.astype(np.float64), np.zeros(len(names)), "counts"
    )


def _from_summaries(
    sheet: Sheet, layout: Layout, sd: str, n: str, prior: Prior | None, habits: Habits
) -> Tally:
    columns = [column_named(sheet, title) for title in ("mean", sd, n)]
    refuse_overlong_rows(sheet)
    sheet, numbers = _filled(sheet, numbers_in(sheet, columns, habits))
    means, sds, sizes = numbers
    sds[np.isnan(sds) & (sizes == 1)] = 0.0  # one measurement has none
    require_filled(sheet, numbers)
    _require_counts(sheet, n, sizes, 1)
    for position in np.flatnonzero(sds < 0):
        raise ValueError(
            f"{sheet.where(int(position))}: {sd} is {sds[position]:g}, which is negative."
        )
    names, alternatives = numbered(
        sheet, column_named(sheet, layout.alternative), layout.alternative, prior, habits
    )
    return replace(
        tally(names, alternatives, means, sizes, (sizes - 1) * sds**2), layout="summaries"
    )


def _from_columns(
    sheet: Sheet, wide: bool | Sequence[str], prior: Prior | None, habits: Habits
) -> Tally:
    refuse_overlong_rows(sheet)
    for column in sheet.cells:
        refuse_summary_row(sheet, sheet.cells[column], _STATISTICS)
    columns = (
        _numeric_columns(sheet, habits)
        if isinstance(wide, bool)
        else [column_named(sheet, name) for name in wide]
    )
    if len(columns) < 2:
        raise ValueError(f"{sheet.name} needs at least two columns of numbers, each under a name.")
    titles = [tidy(sheet.header[cast(int, column.name)]) for column in columns]
    values = numbers_in(sheet, columns, habits)
    filled = ~np.isnan(values)
    cells = pd.Series(
        np.repeat(titles, len(sheet.cells)), np.tile(sheet.cells.index, len(titles)), object
    )
    names, alternatives = numbered(sheet, cells[filled.ravel()], "name above it", prior, habits)
    left_out = [title for title in map(tidy, sheet.header) if title and title not in titles]
    note = f"These columns are not read as alternatives: {checks.brief(left_out)}."
    return replace(tally(names, alternatives, values[filled]), notes=(note,) * bool(left_out))


def _numeric_columns(sheet: Sheet, habits: Habits) -> list[pd.Series]:
    """All that hold numbers, but for any that counts the rows."""
    name_them = "Name the alternatives' columns with --columns, as in --columns oat,rye."
    places = [
        i for i in range(len(sheet.header)) if any(map(looks_numeric, listed(sheet.cells[i])))
    ]
    for title in (sheet.header[i] for i in places if is_summary_word(sheet.header[i])):
        raise ValueError(
            f"{sheet.name}: the column {tidy(title)!r} looks like a summary. {name_them}"
        )
    if len(places) < 2:
        return [sheet.cells[i] for i in places]
    numbers = dict(
        zip(places, numbers_in(sheet, [sheet.cells[i] for i in places], habits), strict=True)
    )
    kept = [i for i in places if not _counts_rows(numbers[i])]
    for i in places if len(kept) < 2 else kept:
        rest = np.array([numbers[other] for other in places if other != i])
        if _may_label_rows(
            numbers[i], rest, is_first=i == places[0] and kept == places != places[:2]
        ):
            raise ValueError(
                f"{sheet.name}: the column {tidy(sheet.header[i])!r} may label the rows, or "
                f"be an alternative. {name_them}"
            )
    return [sheet.cells[i] for i in (places if len(kept) < 2 else kept)]


def _counts_rows(column: Floats) -> bool:
    filled = column[~np.isnan(column)]
    return len(filled) > 1 and filled[0] in (0, 1) and bool((np.diff(filled) == 1).all())


def _may_label_rows(column: Floats, rest: Floats, is_first: bool) -> bool:
    """Whole numbers that look like days or years. A first column needs less to be in doubt."""
    filled = column[~np.isnan(column)]
    if not len(filled) or (filled % 1).any():
        return False
    steps, beside_fractions = np.diff(filled), (rest % 1 > 0).any()
    fills_a_range = len(np.unique(filled)) == np.ptp(filled) + 1 == len(filled)
    if is_first:
        return bool((steps >= 0).all() or fills_a_range or beside_fractions)
    return len(filled) > 2 and bool((steps >= 0).all() and (fills_a_range or beside_fractions))
