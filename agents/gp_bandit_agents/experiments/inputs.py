"""The three tables that `advise` reads: measurements, a prior and a covariance."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments.numbers import distinct_cells, parse_numbers
from gp_bandit_agents.experiments.sheets import (
    Habits,
    Row,
    Sheet,
    Source,
    blank_cells,
    is_blank,
    key,
    read_sheet,
    tidy,
)
from gp_bandit_envs import checks
from gp_bandit_envs.arms.envs import MAX_CORRELATED_ARMS
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.numerics.covariance import checked_covariance

_KEEP_APART = "To keep them apart, pass --case-sensitive (case_sensitive=True in Python)."
_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass(frozen=True)
class Prior:
    names: list[str]
    mean: Floats
    sd: Floats
    cov: Floats | None = None


@dataclass(frozen=True)
class Measurements:
    """`alternatives` numbers each value's alternative in `names`."""

    names: list[str]
    alternatives: Ints
    values: Floats


def _read(
    source: Source,
    what: str,
    wanted: Sequence[str],
    habits: Habits,
    long: tuple[str, str] | None = None,
) -> Sheet:
    keys = {key(name) for name in wanted}
    named_index = isinstance(source, pd.DataFrame) and key(source.index.name) in keys - {
        *map(key, source.columns)
    }
    return read_sheet(
        source, what, lambda row: len(keys & {*map(key, row)}), habits, index=named_index, long=long
    )


def _column(sheet: Sheet, name: str) -> pd.Series:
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
        )
    return sheet.cells[found[0]]


def _listed(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), "").tolist()


def _refuse_overlong_rows(sheet: Sheet) -> None:
    """In a comma-separated file, an unquoted 1,5 would otherwise be read as 1."""
    if sheet.delimiter is None:
        return
    found = [] if sheet.overlong is None else [sheet.overlong]
    width = max(i for i, cell in enumerate(sheet.header) if not is_blank(cell)) + 1
    for column in range(width, len(sheet.header)):
        for position in np.flatnonzero(~blank_cells(sheet.cells[column]))[:1]:
            found.append((sheet.cells.index[position], _listed(sheet.cells.iloc[position])))
    for number, row in sorted(found, key=lambda overlong: overlong[0]):
        raise ValueError(
            f"{sheet.name}, row {number} has more cells than the header: {checks.brief(row)}."
            f" Put quotation marks around a number or name that contains {sheet.delimiter!r}."
        )


def _refuse_summary_row(sheet: Sheet, names: pd.Series) -> None:
    """A total under the table would otherwise pass for the best alternative."""
    for position in range(max(0, len(names) - 8), len(names)):
        name = names.iloc[position]
        if key(name).rstrip(":") in _SUMMARY_WORDS and (names == name).sum() == 1:
            raise ValueError(
                f"{sheet.where(position)}: {tidy(name)!r} looks like a summary row. "
                "Delete it, or if it is an alternative, rename it."
            )


def _warn_of_lookalikes(sheet: Sheet, names: list[str], habits: Habits) -> None:
    first: dict[str, str] = {}
    for name in names:
        plain = habits.identify(unicodedata.normalize("NFKC", name)).rstrip(".,;:")
        if first.setdefault(plain, name) != name:
            message = f"{sheet.name}: {first[plain]!r} and {name!r} count as two alternatives."
            warnings.warn(message, stacklevel=4)


def _warn_of_merges(sheet: Sheet, spellings: Iterable[tuple[str, str]]) -> None:
    pairs = [f"{one!r} and {other!r}" for one, other in dict.fromkeys(spellings) if one != other]
    if pairs:
        more = f" (and {len(pairs) - 5:,} more)" * (len(pairs) > 5)
        warnings.warn(
            f"{sheet.name}: these spellings are merged into one alternative: {'; '.join(pairs[:5])}"
            f"{more}. {_KEEP_APART}",
            stacklevel=4,
        )


def _numbers(sheet: Sheet, columns: list[pd.Series], habits: Habits) -> Floats:
    rows = len(sheet.cells)
    cells = pd.concat([c.astype(object) for c in columns]) if len(columns) > 1 else columns[0]
    parsed = parse_numbers(cells, habits.mark, sheet.delimiter, lambda i: sheet.where(i % rows))
    return parsed.reshape(len(columns), rows)


def _unknown(where: str, name: str, known: Sequence[str]) -> ValueError:
    closest = checks.nearest(name, known) or f" It has {checks.brief(list(known))}."
    return ValueError(f"{where}: {name!r} is not in the prior.{closest}")


def read_measurements(
    source: Source | None, name_column: str, value_column: str, prior: Prior | None, habits: Habits
) -> Measurements:
    names, wanted = [] if prior is None else list(prior.names), (name_column, value_column)
    sheet = None if source is None else _read(source, "measurements", wanted, habits, wanted)
    if sheet is None or not sheet.header:
        return Measurements(names, np.empty(0, np.int64), np.empty(0))
    cells, texts = _column(sheet, name_column), _column(sheet, value_column)
    _refuse_overlong_rows(sheet)
    values = _numbers(sheet, [texts], habits)[0]
    if prior is None:
        _refuse_summary_row(sheet, cells)
    empty = np.isnan(values)
    codes, spellings = distinct_cells(cells[~empty])
    numbers = {habits.identify(name): number for number, name in enumerate(names)}
    alternatives = []
    for code, name in enumerate(map(tidy, spellings)):
        if habits.identify(name) not in numbers:
            if not name or prior is not None:
                where = sheet.where(np.flatnonzero(~empty)[np.argmax(codes == code)])
                if name:
                    raise _unknown(where, name, names)
                raise ValueError(f"{where} has a value but no {name_column}.")
            numbers[habits.identify(name)] = len(names)
            names.append(name)
        alternatives.append(numbers[habits.identify(name)])
    _warn_of_merges(sheet, zip((names[i] for i in alternatives), map(tidy, spellings), strict=True))
    if prior is None:
        _warn_of_lookalikes(sheet, names, habits)
    if empty.any():
        rows = ", ".join(map(str, sheet.cells.index[empty][:10]))
        more = f" and {empty.sum() - 10:,} more" if empty.sum() > 10 else ""
        message = f"{sheet.name}: skipped for an empty value: row {rows}{more}."
        warnings.warn(f"{message} NA, NaN and the like count as empty.", stacklevel=3)
    return Measurements(names, np.array(alternatives, np.int64)[codes], values[~empty])


def _distinct_names(sheet: Sheet, column: pd.Series, habits: Habits) -> list[str]:
    first: dict[str, int] = {}
    names = [tidy(cell) for cell in _listed(column)]
    for position, name in enumerate(names):
        if not name:
            raise ValueError(f"{sheet.where(position)} has no name.")
        if (earlier := first.setdefault(habits.identify(name), position)) != position:
            raise ValueError(
                f"{sheet.where(position)}: {name!r} is in row {sheet.cells.index[earlier]} too."
                + f" {_KEEP_APART}" * (name != names[earlier])
            )
    if not names:
        raise ValueError(f"{sheet.name} has no rows below its header.")
    return names


def _require_filled(sheet: Sheet, columns: Floats) -> None:
    for position in np.flatnonzero(np.isnan(columns).any(axis=0)):
        raise ValueError(
            f"{sheet.where(int(position))} has an empty cell where a number is needed."
        )


def read_prior(source: Source, cov: Source | None, name_column: str, habits: Habits) -> Prior:
    sheet = _read(source, "prior", ["alternative", name_column, "mean", "sd"], habits)
    present = {key(cell) for cell in sheet.header}
    cells = _column(sheet, name_column if key(name_column) in present else "alternative")
    wanted = ["mean", "sd"] if cov is None or "sd" in present else ["mean"]
    texts = [_column(sheet, name) for name in wanted]
    _refuse_overlong_rows(sheet)
    _refuse_summary_row(sheet, cells)
    names = _distinct_names(sheet, cells, habits)
    columns = _numbers(sheet, texts, habits)
    _require_filled(sheet, columns)
    for position in np.flatnonzero(columns[1:].ravel() < 0):
        raise ValueError(
            f"{sheet.where(int(position))}: sd is {columns[1, position]:g}, which is negative."
        )
    if cov is None:
        return Prior(names, columns[0], columns[1])
    matrix = _read_covariance(cov, names, habits)
    sd = np.sqrt(np.diag(matrix).clip(0))
    # A typed sd is rounded, so only a real disagreement counts.
    for position in np.flatnonzero(~np.isclose(columns[1:], sd, rtol=0.05, atol=0).ravel()):
        raise ValueError(
            f"{sheet.where(int(position))}: sd is {columns[1, position]:g}, but the covariance "
            f"gives {sd[position]:g}. Its diagonal must hold variances. Or leave the sd column out."
        )
    return Prior(names, columns[0], sd, matrix)


def _read_covariance(source: Source, names: list[str], habits: Habits) -> Floats:
    checks.integer(
        "the number of alternatives, with a covariance,", len(names), 1, MAX_CORRELATED_ARMS
    )
    numbers = {habits.identify(name): number for number, name in enumerate(names)}

    def score(row: Row) -> int:
        return len(numbers.keys() & {*map(habits.identify, row)})

    def number_of(name: str, where: str) -> int:
        if habits.identify(name) not in numbers:
            raise _unknown(where, name, names)
        return numbers[habits.identify(name)]

    labelled_by_index = isinstance(source, pd.DataFrame) and len(source.columns) == len(source)
    sheet = read_sheet(source, "cov", score, habits, index=labelled_by_index)
    filled = (i for i in range(sheet.cells.shape[1]) if not blank_cells(sheet.cells[i]).all())
    if (first := next(filled, None)) is None:
        raise ValueError(f"{sheet.name} has no rows below its header.")
    down = _distinct_names(sheet, sheet.cells[first], habits)
    across = {i: tidy(cell) for i, cell in enumerate(sheet.header) if i > first and tidy(cell)}
    rows = [number_of(name, sheet.where(position)) for position, name in enumerate(down)]
    columns = [number_of(name, f"{sheet.name}, header") for name in across.values()]
    for kind, found in [("row", rows), ("column", columns)]:
        counts = np.bincount(found, minlength=len(names))
        for number in np.flatnonzero(counts != 1):
            has = f"{counts[number]} {kind}s" if counts[number] else f"no {kind}"
            raise ValueError(f"{sheet.name} has {has} for {names[number]!r}.")
    spellings = zip((names[i] for i in rows + columns), [*down, *across.values()], strict=True)
    _warn_of_merges(sheet, spellings)
    _refuse_overlong_rows(sheet)
    matrix = _numbers(sheet, [sheet.cells[i] for i in across], habits)
    _require_filled(sheet, matrix)
    ordered = matrix.T[np.ix_(np.argsort(rows), np.argsort(columns))]
    return checked_covariance(sheet.name, ordered, len(names), "the prior")
