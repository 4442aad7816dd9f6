"""Cells from a CSV, TSV or xlsx file or a DataFrame, with the row numbers that a user sees."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gp_bandit_envs import caveats, checks
from gp_bandit_envs.arrays import Bools
from gp_bandit_envs.sheets.headers import (
    HEADER_WITHIN,
    HeaderScores,
    Row,
    best_header,
    holds_units,
    is_blank,
    is_data,
    key,
    tidy,
)
from gp_bandit_envs.sheets.numbers import MISSING, cells_that, evident_mark
from gp_bandit_envs.sheets.text import checked_size, read_text
from gp_bandit_envs.sheets.workbook import read_pages

Source: TypeAlias = "str | Path | pd.DataFrame"

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")
_SPLIT_NUMBER = re.compile(r"(^|,)[+-]?\d+,\d+,")
_SNIFFED = 1_000_000  # characters in which to look for the header


@dataclass(frozen=True)
class ReadOptions:
    """What a user has said about how the tables are written."""

    mark: str | None = None
    encoding: str | None = None
    case_sensitive: bool = False

    @classmethod
    def stated(cls, decimal: str | None, encoding: str | None, case_sensitive: bool) -> ReadOptions:
        if decimal is not None:
            decimal = _DECIMAL_MARKS[checks.one_of("decimal", decimal, _DECIMAL_MARKS)]
        return cls(decimal, encoding, checks.flag("case_sensitive", case_sensitive))

    def identify(self, name: object) -> str:
        return tidy(name) if self.case_sensitive else key(name)


@dataclass(frozen=True)
class Sheet:
    """A header and the cells below it, whose index is the row that a user sees.

    `delimiter` is None for typed cells. `overlong` is the first row with too many, if any has.
    `uncomputed` names, for each column that has one, a cell whose formula has no value.
    """

    name: str
    header: Row
    cells: pd.DataFrame
    delimiter: str | None = None
    overlong: tuple[int, Row] | None = None
    uncomputed: Mapping[int, str] = field(default_factory=dict)

    def column(self, place: int) -> pd.Series:
        if place in self.uncomputed:
            raise ValueError(
                f"{self.name}, cell {self.uncomputed[place]} has a formula with no stored value. "
                "Open the file in a spreadsheet program and save it, or write values in its place."
            )
        return self.cells[place]

    def where(self, position: int) -> str:
        return f"{self.name}, row {self.cells.index[position]}"

    def only(self, rows: Bools) -> Sheet:
        return replace(self, cells=self.cells[rows])


def read_sheet(
    source: Source,
    what: str,
    score: HeaderScores,
    options: ReadOptions,
    *,
    index: bool = False,
    long: tuple[str, str] | None = None,
    assumed: Sequence[str] = (),
) -> Sheet:
    """The table under the best header. Without a header, `header` is the file's first row.

    `index` makes a DataFrame's index its first column. `long` names a column of names and
    one of numbers, in a table that may be long enough for their types to matter. `assumed` is
    the header of a file that begins with a row of so many cells, the last of them a result.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(allow_duplicates=True) if index else source
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(source.index)
        return Sheet(what, list(frame.columns), cells)
    if not isinstance(source, str | Path):
        raise TypeError(f"{what} is a {type(source).__name__}: pass a DataFrame or a file's path.")
    path = checked_size(Path(source).expanduser())
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"\xd0\xcf\x11\xe0":
        raise ValueError(f"{path} is an old or encrypted Excel file: save it as xlsx or CSV.")
    if signature == b"PK\x03\x04":
        return _without_units(_read_workbook(path, score, assumed))
    return _without_units(_read_text(path, score, options, long, assumed))


def _without_units(sheet: Sheet) -> Sheet:
    top = sheet.cells[:HEADER_WITHIN].astype(object)
    rows = top.where(top.notna(), "").to_numpy().tolist()
    if not rows or not holds_units(rows[0], rows[1:]):
        return sheet
    message = f"{sheet.where(0)} is taken for units, and is not read: {checks.brief(rows[0])}."
    caveats.warn(message, stacklevel=2)
    return replace(sheet, cells=sheet.cells[1:])


def _lacks_header(rows: Iterable[Row], score: HeaderScores, assumed: Sequence[str]) -> bool:
    filled = [*itertools.islice((x for x in rows if not all(map(is_blank, x))), HEADER_WITHIN)]
    return bool(assumed and filled and is_data(filled[0], len(assumed)) and not any(score(filled)))


def _assume(path: Path, header: Sequence[str]) -> Row:
    message = f"{path} has no header, so its columns are read as: {', '.join(header)}."
    caveats.warn(message, stacklevel=2)
    return header


def _header(name: str, rows: list[Row], at: int) -> Row:
    for number, row in enumerate(rows[:at], 1):
        has_number = any(_NUMBER.fullmatch(str(cell).strip()) for cell in row)
        if has_number and sum(not is_blank(cell) for cell in row) > 1:
            message = f"{name}, row {number} is above the header, and is not read."
            caveats.warn(message, stacklevel=2)
    return rows[at] if rows and not all(map(is_blank, rows[at])) else []


def _filled_rows(cells: pd.DataFrame, header_at: int) -> pd.DataFrame:
    blank = cells = cells.set_axis(pd.RangeIndex(len(cells)) + header_at + 2)
    for column in sorted(cells, key=lambda column: cells[column].dtype.kind == "O"):
        blank = blank[blank_cells(blank[column])]
    return cells.drop(blank.index) if len(blank) else cells


def blank_cells(column: pd.Series) -> Bools:
    return cells_that(is_blank, column) if column.dtype.kind == "O" else column.isna().to_numpy()


def _read_text(
    path: Path,
    score: HeaderScores,
    options: ReadOptions,
    long: tuple[str, str] | None,
    assumed: Sequence[str],
) -> Sheet:
    cure = "name its encoding with --encoding (encoding= in Python), such as cp1251"
    text = read_text(path, options.encoding, cure=cure).removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    start = io.StringIO(text[:_SNIFFED]).readlines()
    try:
        found = {d: best_header(_split(start, d), score) for d in _DELIMITERS}
        delimiter = max(found, key=lambda d: found[d][0])
        bare = [d for d in _DELIMITERS if _lacks_header(_split(start, d), score, assumed)]
        if bare and not found[delimiter][0]:
            # The last, since decimal commas can split a row into as many cells.
            delimiter, at, header = bare[-1], -1, _assume(path, assumed)
            reader = _split(start, delimiter)
        else:
            at, reader = found[delimiter][1], _split(start, delimiter)
            header = _header(str(path), list(itertools.islice(reader, at + 1)), at)
        body = text[sum(map(len, start[: reader.line_num])) :]
        sample = list(itertools.islice(reader, HEADER_WITHIN))
    except csv.Error as error:
        raise ValueError(f"{path}: its quotation marks do not pair up ({error}).") from None
    overlong, cells = None, _regular_cells(body, header, sample, delimiter, options.mark, long)
    if cells is None:
        cells, overlong = _irregular_cells(path, body, len(header), delimiter, at + 2)
    return Sheet(str(path), header, _filled_rows(cells, at), delimiter, overlong)


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _regular_cells(
    body: str,
    header: Row,
    sample: list[Row],
    delimiter: str,
    mark: str | None,
    long: tuple[str, str] | None,
) -> pd.DataFrame | None:
    """The cells, or None unless each line is one row that fits under the header."""
    options: dict[str, Any] = {"dtype": object}
    keys = [key(cell) for cell in header]
    if long is not None and all(key(name) in keys for name in long):
        names, values = (keys.index(key(name)) for name in long)
        mark = mark or evident_mark(str(row[values]) for row in sample if values < len(row))
        mark = mark or ("." if delimiter in ",|" else None)
        options = {"dtype": {values: object, names: object}}
        if mark not in (None, delimiter):
            options = {
                "dtype": {names: object},
                "decimal": mark,
                "na_values": {values: MISSING},
            }
    if not header or any(len(row) > len(header) for row in sample):
        return None  # pandas would take the first cells of an overlong first row as an index
    try:
        cells: pd.DataFrame = pd.read_csv(
            io.BytesIO(body.encode()), sep=delimiter, header=None, names=range(len(header)),
            keep_default_na=False, skip_blank_lines=False, skipinitialspace=True, low_memory=False,
            **options,
        )  # fmt: skip
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    if np.isinf(cells.select_dtypes(float)).any(axis=None):
        return None  # its text is needed for the message
    return cells if len(cells) == body.count("\n") + (body[-1:] not in ("", "\n")) else None


def _irregular_cells(
    path: Path, body: str, width: int, delimiter: str, first: int
) -> tuple[pd.DataFrame, tuple[int, Row] | None]:
    """pandas cannot say which row is at fault, nor tell a missing cell from an empty one."""
    rows: list[Row] = []
    overlong = None
    try:
        for number, row in enumerate(_split(io.StringIO(body), delimiter, strict=True), first):
            if any(delimiter in cell.partition("\n")[2] for cell in row):
                message = f"{path}, row {number}: quotation marks join several lines into one cell."
                caveats.warn(message, stacklevel=2)
            if len(row) > width and overlong is None:
                # Where the last column is empty, a split number pushes only a blank over the edge.
                is_split = _SPLIT_NUMBER.search(delimiter.join(row))
                overlong = (number, row) if is_split or any(map(str.strip, row[width:])) else None
            rows.append(tuple(row[:width]))
    except csv.Error as error:
        raise ValueError(
            f"{path}, row {first + len(rows)}: its quotation marks do not pair up ({error})."
        ) from None
    return _table(rows, width), overlong


def _table(rows: list[Row], width: int) -> pd.DataFrame:
    padded = [(*row, *[""] * (width - len(row))) for row in rows]
    return pd.DataFrame(padded, columns=range(width), dtype=object)


def _read_workbook(path: Path, score: HeaderScores, assumed: Sequence[str]) -> Sheet:
    pages = read_pages(path)
    scores = {title: best_header(page.rows, score)[0] for title, page in pages.items()}
    best = [title for title, found in scores.items() if found == max(scores.values())]
    if len(best) > 1 and scores[best[0]] > 1:
        raise ValueError(
            f"{path} has such a table on several sheets ({', '.join(best)}): "
            "save the one you mean as a file of its own."
        )
    rows: list[Row] = [*pages[best[0]].rows]
    if _lacks_header(rows, score, assumed):
        at, header = -1, _assume(path, assumed)
    else:
        at = best_header(rows, score)[1]
        header = _header(str(path), rows, at)
    cells = _filled_rows(_table(rows[at + 1 :], max(map(len, rows), default=0)), at)
    uncomputed = {i: name for row, i, name in reversed(pages[best[0]].uncomputed) if row > at}
    return Sheet(str(path), header, cells, uncomputed=uncomputed)
