"""A sheet's columns by name, with the checks that every kind of table needs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gp_bandit_envs import caveats, checks
from gp_bandit_envs.arrays import Bools, Floats
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet, Source, blank_cells, read_sheet
from gp_bandit_envs.sheets.headers import by_names, is_blank, key, tidy
from gp_bandit_envs.sheets.numbers import cells_that, is_percent, mark_of_counts, parse_numbers

KEEP_APART = "To keep them apart, pass --case-sensitive (case_sensitive=True in Python)."
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average"}


def has_named_index(source: Source) -> bool:
    """Whether a DataFrame has one of its columns as its index."""
    if not isinstance(source, pd.DataFrame):
        return False
    names = {key(name) for name in source.index.names if name is not None}
    return bool(names) and names.isdisjoint(map(key, source.columns))


def read_columns(
    source: Source,
    what: str,
    wanted: Sequence[str],
    options: ReadOptions,
    assumed: Sequence[str] = (),
) -> Sheet:
    """The table under the row that has most of the `wanted` names."""
    index = has_named_index(source)
    return read_sheet(source, what, by_names(wanted), options, index=index, assumed=assumed)


def require_distinct(names: Sequence[str], among: str) -> None:
    for twice in (name for i, name in enumerate(names) if key(name) in map(key, names[:i])):
        raise ValueError(f"The column {twice!r} is named twice {among}.")


def column_named(sheet: Sheet, name: str, hint: str = "") -> pd.Series:
    found = [i for i, cell in enumerate(sheet.header) if key(cell) == key(name)]
    present = [tidy(cell) for cell in sheet.header if not is_blank(cell)]
    if len(found) > 1:
        raise ValueError(
            f"{sheet.name} has {len(found)} columns named {name!r}: rename all but one."
        )
    if not found:
        raise ValueError(
            f"{sheet.name} has no column {name!r}: its header is {checks.brief(present)}."
            + checks.nearest(name, present)
            + hint
        )
    return sheet.column(found[0])


def other_columns(sheet: Sheet, used: Iterable[str]) -> dict[str, pd.Series]:
    keys = {"", *map(key, used)}
    return {tidy(x): sheet.cells[i] for i, x in enumerate(sheet.header) if key(x) not in keys}


def listed(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), "").tolist()


def refuse_overlong_rows(sheet: Sheet) -> None:
    """In a comma-separated file, an unquoted 1,5 would otherwise be read as 1."""
    if sheet.delimiter is None:
        return
    found = [] if sheet.overlong is None else [sheet.overlong]
    width = max(i for i, cell in enumerate(sheet.header) if not is_blank(cell)) + 1
    for column in range(width, len(sheet.header)):
        for position in np.flatnonzero(~blank_cells(sheet.cells[column]))[:1]:
            found.append((sheet.cells.index[position], listed(sheet.cells.iloc[position])))
    for number, row in sorted(found, key=lambda overlong: overlong[0]):
        raise ValueError(
            f"{sheet.name}, row {number} has more cells than the header: {checks.brief(row)}."
            f" Put quotation marks around a number or name that contains {sheet.delimiter!r}."
        )


def is_summary_word(cell: object, more: Collection[str] = ()) -> bool:
    return key(cell).rstrip(":.") in {*_SUMMARY_WORDS, *more}


def refuse_summary_row(sheet: Sheet, names: pd.Series, more: Collection[str] = ()) -> None:
    """A total under the table would otherwise pass for the best alternative."""
    for position in range(max(0, len(names) - 8), len(names)):
        name = names.iloc[position]
        if is_summary_word(name, more) and (names == name).sum() == 1:
            raise ValueError(
                f"{sheet.where(position)}: {tidy(name)!r} looks like a summary row. "
                "Delete it, or if it is an alternative, rename it."
            )


def warn_of_merges(sheet: Sheet, spellings: Iterable[tuple[str, str]]) -> None:
    pairs = [f"{one!r} and {other!r}" for one, other in dict.fromkeys(spellings) if one != other]
    if pairs:
        more = f" (and {len(pairs) - 5:,} more)" * (len(pairs) > 5)
        caveats.warn(
            f"{sheet.name}: these spellings are merged into one name: {'; '.join(pairs[:5])}"
            f"{more}. {KEEP_APART}",
            stacklevel=4,
        )


def numbers_in(sheet: Sheet, columns: list[pd.Series], options: ReadOptions) -> Floats:
    rows = len(sheet.cells)
    are_numbers = all(column.dtype.kind in "iuf" for column in columns)
    cells = pd.concat(
        columns if are_numbers or len(columns) < 2 else [c.astype(object) for c in columns]
    )
    parsed = parse_numbers(cells, options.mark, sheet.delimiter, lambda i: sheet.where(i % rows))
    for column, numbers in zip(columns, parsed.reshape(len(columns), rows), strict=True):
        _refuse_mixed_percents(sheet, column, numbers)
    return parsed.reshape(len(columns), rows)


def whole_numbers_in(sheet: Sheet, columns: list[pd.Series], options: ReadOptions) -> Floats:
    mark = options.mark or mark_of_counts(
        pd.concat([column.astype(object) for column in columns]),
        lambda i: sheet.where(i % len(sheet.cells)),
    )
    return numbers_in(sheet, columns, replace(options, mark=mark))


def percents_in(column: pd.Series) -> Bools:
    """Which cells show a percent sign."""
    is_text = column.dtype.kind == "O"
    return cells_that(is_percent, column) if is_text else np.zeros(len(column), np.bool_)


def _refuse_mixed_percents(sheet: Sheet, column: pd.Series, numbers: Floats) -> None:
    signed = percents_in(column)
    bare = ~signed & (np.abs(numbers) > 0)
    if (np.abs(numbers[signed]) > 1).any() and bare.any() and (np.abs(numbers[bare]) <= 1).all():
        position = int(bare.argmax())
        raise ValueError(
            f"{sheet.where(position)}: {numbers[position]:g} may be a fraction or a percentage, "
            "since other rows have a % sign. Write them all alike."
        )


def require_filled(sheet: Sheet, columns: Floats) -> None:
    for position in np.flatnonzero(np.isnan(columns).any(axis=0)):
        raise ValueError(
            f"{sheet.where(int(position))} has an empty cell where a number is needed."
        )


def refuse_negative(sheet: Sheet, name: str, numbers: Floats) -> None:
    for position in np.flatnonzero(numbers < 0):
        raise ValueError(
            f"{sheet.where(int(position))}: {name} is {numbers[position]:g}, which is negative."
        )


def rows_in_words(sheet: Sheet, chosen: Bools) -> str:
    more = f" and {chosen.sum() - 10:,} more" if chosen.sum() > 10 else ""
    return f"row {', '.join(map(str, sheet.cells.index[chosen][:10]))}{more}"


def warn_of_skipped(sheet: Sheet, empty: Bools) -> None:
    if empty.any():
        message = f"{sheet.name}: skipped for an empty value: {rows_in_words(sheet, empty)}."
        caveats.warn(f"{message} NA, n.d., failed and the like count as empty.", stacklevel=4)
