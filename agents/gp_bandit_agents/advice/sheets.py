"""Cells from a CSV, TSV or xlsx file or a DataFrame, with the row numbers that a user sees."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gp_bandit_agents import files

Source: TypeAlias = "str | Path | pd.DataFrame"
Row: TypeAlias = Sequence[Any]
# How well a row would serve as the header, where 0 is not at all.
HeaderScore: TypeAlias = Callable[[Row], int]

_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[+-]?\d[\d.,]*")
_SNIFFED = 1_000_000  # characters in which to look for the header
_HEADER_WITHIN = 200
_MAX_UNPACKED_BYTES = 10 * files.MAX_BYTES


def tidy(cell: Any) -> str:
    """A cell as a name, without stray spaces."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", str(cell))).split())


def key(cell: Any) -> str:
    """What two spellings of one name share."""
    return tidy(cell).casefold()


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


@dataclass(frozen=True)
class Sheet:
    """A header and the rows below it. An empty cell is "". `delimiter` is None for typed cells."""

    name: str
    header: Row
    rows: list[Row]
    numbers: list[Any]
    delimiter: str | None = None

    def where(self, position: int) -> str:
        return f"{self.name}, row {self.numbers[position]}"


def read_sheet(source: Source, what: str, score: HeaderScore, *, index: bool = False) -> Sheet:
    """The table under the best header. Without a header, `header` is the file's first row.

    `index` makes a DataFrame's index its first column.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(allow_duplicates=True) if index else source
        cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
        return Sheet(what, list(frame.columns), cells, list(source.index))
    if not isinstance(source, str | Path):
        raise TypeError(f"{what} is a {type(source).__name__}: pass a DataFrame or a file's path.")
    path = files.checked_size(Path(source).expanduser())
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"\xd0\xcf\x11\xe0":
        raise ValueError(f"{path} is an old or encrypted Excel file: save it as xlsx or CSV.")
    return _read_workbook(path, score) if signature == b"PK\x03\x04" else _read_text(path, score)


def _best_header(rows: Iterable[Row], score: HeaderScore) -> tuple[int, int]:
    """The best score among the first rows, and the first position that has it."""
    scores = [score(row) for row in itertools.islice(rows, _HEADER_WITHIN)] or [0]
    return max(scores), scores.index(max(scores))


def _below(name: str, rows: list[Row], score: HeaderScore, delimiter: str | None) -> Sheet:
    filled = [
        i
        for i, row in enumerate(rows)
        if row and not (is_blank(row[0]) and all(map(is_blank, row)))
    ]
    at = _best_header((rows[i] for i in filled), score)[1]
    for i in filled[:at]:
        if (
            any(_NUMBER.fullmatch(str(cell).strip()) for cell in rows[i])
            and sum(not is_blank(c) for c in rows[i]) > 1
        ):
            warnings.warn(
                f"{name}, row {i + 1} is above the header, and is not read.", stacklevel=2
            )
    body = filled[at + 1 :]
    header = rows[filled[at]] if filled else []
    return Sheet(name, header, [rows[i] for i in body], [i + 1 for i in body], delimiter)


def _read_text(path: Path, score: HeaderScore) -> Sheet:
    text = files.read_text(path)

    def split(delimiter: str, *, strict: bool) -> Iterator[Row]:
        lines = io.StringIO(text if strict else text[:_SNIFFED], newline=None)
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    rows: list[Row] = []
    try:
        delimiter = max(
            _DELIMITERS, key=lambda d: _best_header(filter(any, split(d, strict=False)), score)[0]
        )
        # Tuples, which unlike a million lists do not keep the garbage collector busy.
        rows.extend(map(tuple, split(delimiter, strict=True)))
    except csv.Error as error:
        raise ValueError(
            f"{path}, row {len(rows) + 1}: its quotation marks do not pair up ({error})."
        ) from None
    if '"' in text:  # a cell that spans lines may have swallowed a row
        for number, row in enumerate(rows, 1):
            if any(delimiter in cell.partition("\n")[2] for cell in row):
                message = f"{path}, row {number}: quotation marks join several lines into one cell."
                warnings.warn(message, stacklevel=2)
    return _below(str(path), rows, score, delimiter)


def _shown(cell: Any) -> Any:
    """A number that a format such as 000 pads is a name such as 007."""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return f"{cell.value:0{len(cell.number_format)}}"
    return "" if cell.value is None else cell.value


def _read_workbook(path: Path, score: HeaderScore) -> Sheet:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than 1 GB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        pages: dict[str, list[Row]] = {}
        for page in book.worksheets:
            sheet: Any = page
            sheet.reset_dimensions()  # some programs record a size that would cut rows off
            pages[page.title] = [[_shown(cell) for cell in row] for row in page.iter_rows()]
    except Exception as error:  # a damaged workbook fails in the zip, XML or cell layer
        raise ValueError(f"{path} cannot be read as an xlsx workbook: {error}.") from None
    scores = {title: _best_header(rows, score)[0] for title, rows in pages.items()}
    best = [title for title, found in scores.items() if found == max(scores.values())]
    if len(best) > 1 and scores[best[0]] > 1:
        raise ValueError(
            f"{path} has such a table on several sheets ({', '.join(best)}): "
            "save the one you mean as a file of its own."
        )
    return _below(str(path), pages[best[0]], score, None)
