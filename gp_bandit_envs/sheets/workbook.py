"""The cells of an xlsx workbook, as its user sees them."""

from __future__ import annotations

import io
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gp_bandit_envs.sheets.numbers import Percent
from gp_bandit_envs.sheets.text import MAX_BYTES

_MAX_UNPACKED_BYTES = 10 * MAX_BYTES
_LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number format


@dataclass(frozen=True)
class Page:
    """`uncomputed` has the row, the column and the name of each formula that has no value."""

    rows: list[list[object]]
    uncomputed: list[tuple[int, int, str]]


def _shown(cell: Any) -> object:
    if type(cell.value) not in (int, float):
        return "" if cell.value is None else cell.value
    form = cell.number_format or ""
    if "%" in form and "%" in _LITERAL.sub("", form):
        return Percent(f"{100 * cell.value:.15g}")
    # A number that a format such as 000 pads is a name such as 007.
    is_padded = isinstance(cell.value, int) and re.fullmatch("00+", form)
    return f"{cell.value:0{len(form)}}" if is_padded else cell.value


def _cells(content: bytes, *, data_only: bool) -> dict[str, list[Any]]:
    import openpyxl

    book: Any = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
    for page in book.worksheets:
        page.reset_dimensions()  # some programs record a size that would cut rows off
    return {page.title: page.iter_rows() for page in book.worksheets}


def read_pages(path: Path) -> dict[str, Page]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than 1 GB")
            # XlsxWriter stores 0 for every formula, and leaves this request for Excel.
            is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        content, pages = path.read_bytes(), {}
        written = _cells(content, data_only=False)
        for title, stored in _cells(content, data_only=True).items():
            rows, empty = [], set()
            for row in stored:
                rows.append([_shown(cell) for cell in row])
                for cell in (x for x in row if x.data_type == "n" and hasattr(x, "coordinate")):
                    if cell.value is None or (is_stale and cell.value == 0):
                        empty.add(cell.coordinate)
            formulas = (x for row in written[title] for x in row if x.data_type == "f")
            uncomputed = [
                (x.row - 1, x.column - 1, x.coordinate)
                for x in (formulas if empty else ())
                if x.coordinate in empty
            ]
            pages[title] = Page(rows, uncomputed)
    except Exception as error:  # a damaged workbook fails in the zip, XML or cell layer
        raise ValueError(f"{path} cannot be read as an xlsx workbook: {error}.") from None
    return pages
