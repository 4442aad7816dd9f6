"""Measurements with a column for each alternative."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments.blocks import EACH_ROW
from gp_bandit_agents.experiments.names import numbered
from gp_bandit_agents.experiments.priors import Prior
from gp_bandit_agents.experiments.tally import Rows
from gp_bandit_agents.experiments.traffic import are_unequal_totals, counts_traffic, traffic_in
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet
from gp_bandit_envs.sheets.columns import (
    column_named,
    is_summary_word,
    listed,
    numbers_in,
    other_columns,
    percents_in,
    refuse_overlong_rows,
    refuse_summary_row,
    warn_of_skipped,
)
from gp_bandit_envs.sheets.headers import tidy
from gp_bandit_envs.sheets.numbers import has_failed, is_result, looks_numeric, parse_numbers

_STATISTICS = (
    *("sd", "std", "stdev", "n", "count", "avg", "median", "min", "max"),
    *("se", "sem", "variance", "overall"),
)
_NAME_THEM = "Name the alternatives' columns with --columns, as in --columns oat,rye."
_STACK_THEM = (
    "Give each alternative rows of its own, as in day,alternative,orders,visitors, and pass "
    "--trials visitors with --successes orders, or for amounts with --value-column."
)


def from_columns(
    sheet: Sheet,
    wide: bool | Sequence[str],
    prior: Prior | None,
    options: ReadOptions,
    is_frame: bool,
) -> Rows:
    refuse_overlong_rows(sheet)
    for column in sheet.cells:
        refuse_summary_row(sheet, sheet.cells[column], _STATISTICS)
    columns = (
        _numeric_columns(sheet, options)
        if isinstance(wide, bool)
        else [column_named(sheet, name) for name in wide]
    )
    if len(columns) < 2:
        raise ValueError(f"{sheet.name} needs at least two columns of numbers, each under a name.")
    titles = [tidy(sheet.header[cast(int, column.name)]) for column in columns]
    values = numbers_in(sheet, columns, options)
    _refuse_traffic(sheet, titles, values, options)
    if wide is True and not is_frame:
        _require_header(sheet, titles, values, options)
    filled = ~np.isnan(values)
    warn_of_skipped(sheet, np.any([column.map(has_failed) for column in columns], axis=0))
    cells = pd.Series(
        np.repeat(titles, len(sheet.cells)), np.tile(sheet.cells.index, len(titles)), object
    )
    names, alternatives = numbered(sheet, cells[filled.ravel()], "name above it", prior, options)
    left_out = [title for title in map(tidy, sheet.header) if title and title not in titles]
    note = f"These columns are not read as alternatives: {checks.brief(left_out)}."
    places = np.nonzero(filled)[1]
    others = {title: cells.iloc[places] for title, cells in other_columns(sheet, titles).items()}
    return replace(
        Rows.of_values(names, alternatives, values[filled]),
        others=others | {EACH_ROW: pd.Series(places)},
        notes=(note,) * bool(left_out),
        # Columns of very unequal lengths are rather lists that stand side by side.
        is_paired=bool((filled.sum(axis=0)[places] > 1).mean() >= 0.75),
    )


def _refuse_traffic(sheet: Sheet, titles: list[str], values: Floats, options: ReadOptions) -> None:
    if len(beside := traffic_in(sheet, titles, options)) == len(titles):
        traffic, alternatives = np.ravel([*beside.values()]), np.indices(values.shape)[0].ravel()
        if are_unequal_totals(values.ravel(), traffic, alternatives):
            raise ValueError(f"{sheet.name} has totals over unequal traffic. {_STACK_THEM}")


def _require_header(sheet: Sheet, titles: list[str], values: Floats, options: ReadOptions) -> None:
    """Numbers may name alternatives, as doses do, but may also be the first measurements."""
    if not all(map(looks_numeric, titles)):
        return
    cells = pd.Series(titles, dtype=object)
    numbers = parse_numbers(cells, options.mark, sheet.delimiter, lambda _: sheet.name)
    low, high = np.nanmin(values), np.nanmax(values)
    are_among_values = (np.abs(numbers - numbers.clip(low, high)) <= 3 * (high - low)).all()
    is_sorted = abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1
    are_like_values = (numbers % 1).any() or not (values % 1 > 0).any()
    if are_among_values and (are_like_values or not is_sorted):
        raise ValueError(
            f"{sheet.name}: {checks.brief(titles)} may be names or measurements. Add a header, or "
            "if that is one, list those names with --columns."
        )


def _numeric_columns(sheet: Sheet, options: ReadOptions) -> list[pd.Series]:
    """All that hold numbers, but for any that counts the rows."""
    places = [i for i in range(len(sheet.header)) if any(map(is_result, listed(sheet.column(i))))]
    places = _of_one_kind(sheet, places)
    for title in (sheet.header[i] for i in places if is_summary_word(sheet.header[i])):
        raise ValueError(
            f"{sheet.name}: the column {tidy(title)!r} looks like a summary. {_NAME_THEM}"
        )
    if 1 < sum(counts_traffic(sheet.header[i]) for i in places) < len(places):
        raise ValueError(f"{sheet.name} has each alternative's traffic too. {_STACK_THEM}")
    if len(places) < 2:
        return [sheet.cells[i] for i in places]
    numbers = dict(
        zip(places, numbers_in(sheet, [sheet.cells[i] for i in places], options), strict=True)
    )
    kept = [i for i in places if not _counts_rows(numbers[i])]
    for i in places if len(kept) < 2 else kept:
        rest = np.array([numbers[other] for other in places if other != i])
        if _may_label_rows(
            numbers[i], rest, is_first=i == places[0] and kept == places != places[:2]
        ):
            raise ValueError(
                f"{sheet.name}: the column {tidy(sheet.header[i])!r} may label the rows, or "
                f"be an alternative. {_NAME_THEM}"
            )
    return [sheet.cells[i] for i in (places if len(kept) < 2 else kept)]


def _of_one_kind(sheet: Sheet, places: list[int]) -> list[int]:
    """A lone column of percentages, or of yes and no, is no rival to those of plain numbers."""
    kinds: dict[tuple[bool, bool], list[int]] = {}
    for i in places:
        has_numbers = any(map(looks_numeric, listed(sheet.cells[i])))
        kinds.setdefault((has_numbers, bool(percents_in(sheet.cells[i]).any())), []).append(i)
    several = [own for own in kinds.values() if len(own) > 1]
    if len(kinds) > 1 and len(several) != 1:
        raise ValueError(f"{sheet.name} has columns with unlike kinds of values. {_NAME_THEM}")
    return several[0] if several else places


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
