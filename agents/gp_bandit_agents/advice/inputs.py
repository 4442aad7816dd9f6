"""The three tables that `advise` reads: measurements, a prior and a covariance."""

from __future__ import annotations

import functools
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gp_bandit_agents.advice.numbers import parse_numbers
from gp_bandit_agents.advice.sheets import Row, Sheet, Source, is_blank, key, read_sheet, tidy
from gp_bandit_envs import checks
from gp_bandit_envs.arms.envs import MAX_CORRELATED_ARMS
from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.covariance import checked_covariance

_SPLIT_NUMBER = re.compile(r"(^|,)[+-]?\d+,\d+,")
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


def _read(source: Source, what: str, wanted: Sequence[str]) -> Sheet:
    keys = {key(name) for name in wanted}
    named_index = isinstance(source, pd.DataFrame) and key(source.index.name) in keys - {
        *map(key, source.columns)
    }
    return read_sheet(source, what, lambda row: len(keys & {*map(key, row)}), index=named_index)


def _column(sheet: Sheet, name: str) -> list[Any]:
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
    at = found[0]
    return [row[at] if at < len(row) else "" for row in sheet.rows]


def _refuse_overlong_rows(sheet: Sheet) -> None:
    """In a comma-separated file, an unquoted 1,5 would otherwise be read as 1."""
    if sheet.delimiter is None:
        return
    width = max(i for i, cell in enumerate(sheet.header) if not is_blank(cell)) + 1
    for position, row in enumerate(sheet.rows):
        if len(row) <= width:
            continue
        # Where the last column is empty, the split number pushes only a blank cell over the edge.
        split = len(row) > len(sheet.header) and _SPLIT_NUMBER.search(sheet.delimiter.join(row))
        if split or not all(map(is_blank, row[width:])):
            raise ValueError(
                f"{sheet.where(position)} has more cells than the header: {checks.brief([*row])}."
                f" Put quotation marks around a number or name that contains {sheet.delimiter!r}."
            )


def _refuse_summary_row(sheet: Sheet, names: list[Any]) -> None:
    """A total under the table would otherwise pass for the best alternative."""
    for position in range(max(0, len(names) - 8), len(names)):
        name = names[position]
        if key(name).rstrip(":") in _SUMMARY_WORDS and names.count(name) == 1:
            raise ValueError(
                f"{sheet.where(position)}: {tidy(name)!r} looks like a summary row. "
                "Delete it, or if it is an alternative, rename it."
            )


def _warn_of_lookalikes(sheet: Sheet, names: list[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".,;:")
        if first.setdefault(plain, name) != name:
            message = f"{sheet.name}: {first[plain]!r} and {name!r} count as two alternatives."
            warnings.warn(message, stacklevel=4)


def _numbers(sheet: Sheet, columns: list[list[Any]], mark: str | None) -> Floats:
    cells = [cell for column in columns for cell in column]
    parsed = parse_numbers(cells, mark, sheet.delimiter, lambda i: sheet.where(i % len(sheet.rows)))
    return parsed.reshape(len(columns), len(sheet.rows))


def _unknown(where: str, name: str, known: Sequence[str]) -> ValueError:
    closest = checks.nearest(name, known) or f" It has {checks.brief(list(known))}."
    return ValueError(f"{where}: {name!r} is not in the prior.{closest}")


def read_measurements(
    source: Source | None,
    name_column: str,
    value_column: str,
    prior: Prior | None,
    mark: str | None,
) -> Measurements:
    names = [] if prior is None else list(prior.names)
    sheet = None if source is None else _read(source, "measurements", [name_column, value_column])
    if sheet is None or not sheet.header:
        return Measurements(names, np.empty(0, np.int64), np.empty(0))
    cells, texts = _column(sheet, name_column), _column(sheet, value_column)
    _refuse_overlong_rows(sheet)
    values = _numbers(sheet, [texts], mark)[0]
    numbers = {key(name): number for number, name in enumerate(names)}
    spell = functools.lru_cache(maxsize=None, typed=True)(lambda cell: (tidy(cell), key(cell)))
    alternatives, empty = [], np.isnan(values)
    if prior is None:
        _refuse_summary_row(sheet, cells)
    for position in np.flatnonzero(~empty).tolist():
        name, folded = spell(cells[position])
        if folded not in numbers:
            if not name:
                raise ValueError(f"{sheet.where(position)} has a value but no {name_column}.")
            if prior is not None:
                raise _unknown(sheet.where(position), name, names)
            numbers[folded] = len(names)
            names.append(name)
        alternatives.append(numbers[folded])
    if prior is None:
        _warn_of_lookalikes(sheet, names)
    if empty.any():
        rows = [str(sheet.numbers[position]) for position in np.flatnonzero(empty)[:10]]
        more = f" and {empty.sum() - 10:,} more" if empty.sum() > 10 else ""
        message = f"{sheet.name}: skipped for an empty value: row {', '.join(rows)}{more}."
        warnings.warn(message, stacklevel=3)
    return Measurements(names, np.array(alternatives, np.int64), values[~empty])


def _distinct_names(sheet: Sheet, cells: list[Any]) -> list[str]:
    first: dict[str, int] = {}
    for position, cell in enumerate(cells):
        if is_blank(cell):
            raise ValueError(f"{sheet.where(position)} has no name.")
        if (earlier := first.setdefault(key(cell), position)) != position:
            raise ValueError(
                f"{sheet.where(position)}: {tidy(cell)!r} is in row {sheet.numbers[earlier]} too."
            )
    if not cells:
        raise ValueError(f"{sheet.name} has no rows below its header.")
    return [tidy(cell) for cell in cells]


def _require_filled(sheet: Sheet, columns: Floats) -> None:
    for position in np.flatnonzero(np.isnan(columns).any(axis=0)):
        raise ValueError(
            f"{sheet.where(int(position))} has an empty cell where a number is needed."
        )


def read_prior(source: Source, cov: Source | None, name_column: str, mark: str | None) -> Prior:
    sheet = _read(source, "prior", ["alternative", name_column, "mean", "sd"])
    present = {key(cell) for cell in sheet.header}
    cells = _column(sheet, name_column if key(name_column) in present else "alternative")
    wanted = ["mean", "sd"] if cov is None or "sd" in present else ["mean"]
    texts = [_column(sheet, name) for name in wanted]
    _refuse_overlong_rows(sheet)
    _refuse_summary_row(sheet, cells)
    names = _distinct_names(sheet, cells)
    columns = _numbers(sheet, texts, mark)
    _require_filled(sheet, columns)
    for position in np.flatnonzero(columns[1:].ravel() < 0):
        raise ValueError(
            f"{sheet.where(int(position))}: sd is {columns[1, position]:g}, which is negative."
        )
    if cov is None:
        return Prior(names, columns[0], columns[1])
    matrix = _read_covariance(cov, names, mark)
    sd = np.sqrt(np.diag(matrix).clip(0))
    # A typed sd is rounded, so only a real disagreement counts.
    for position in np.flatnonzero(~np.isclose(columns[1:], sd, rtol=0.05, atol=0).ravel()):
        raise ValueError(
            f"{sheet.where(int(position))}: sd is {columns[1, position]:g}, but the covariance "
            f"gives {sd[position]:g}. Its diagonal must hold variances. Or leave the sd column out."
        )
    return Prior(names, columns[0], sd, matrix)


def _read_covariance(source: Source, names: list[str], mark: str | None) -> Floats:
    checks.integer(
        "the number of alternatives, with a covariance,", len(names), 1, MAX_CORRELATED_ARMS
    )
    numbers = {key(name): number for number, name in enumerate(names)}

    def score(row: Row) -> int:
        return len(numbers.keys() & {*map(key, row)})

    labelled_by_index = isinstance(source, pd.DataFrame) and len(source.columns) == len(source)
    sheet = read_sheet(source, "cov", score, index=labelled_by_index)
    if not sheet.rows:
        raise ValueError(f"{sheet.name} has no rows below its header.")
    first = min(next(i for i, cell in enumerate(row) if not is_blank(cell)) for row in sheet.rows)
    labels = [cell for cell in sheet.header[first + 1 :] if not is_blank(cell)]
    rows = _distinct_names(sheet, [row[first] for row in sheet.rows])
    for position, name in enumerate(rows):
        if key(name) not in numbers:
            raise _unknown(sheet.where(position), name, names)
    for label in labels:
        if key(label) not in numbers:
            raise _unknown(f"{sheet.name}, header", tidy(label), names)
    for name in sorted(numbers.keys() - {*map(key, rows)}):
        raise ValueError(f"{sheet.name} has no row for {names[numbers[name]]!r}.")
    _refuse_overlong_rows(sheet)
    body = Sheet(
        sheet.name,
        sheet.header[first + 1 :],
        [row[first + 1 :] for row in sheet.rows],
        sheet.numbers,
    )
    columns = _numbers(sheet, [_column(body, name) for name in names], mark)
    _require_filled(sheet, columns)
    order = np.argsort([numbers[key(name)] for name in rows])
    return checked_covariance(sheet.name, columns.T[order], len(names), "the prior")
