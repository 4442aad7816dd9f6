"""Numbers as people type them: with a decimal point or a decimal comma, and perhaps in groups."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Bools, Floats, Ints

_NUMBER = (numbers.Real, Decimal, np.bool_)


class Percent(float):
    """A workbook's number as it is shown: 45 for 45%."""


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+)?(?: ?%)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\u00a0\u202f\u2009", "--   ")
MISSING = ("", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None")
_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_WORDS |= {word.casefold(): math.nan for word in (*MISSING, "n.a.")}
_FAILED = re.compile(r"fail(ed|ure)?\b|n[./]?d\.?$", re.IGNORECASE)
_CURRENCY = re.compile(r"[$€£¥₹] ?(?=[-+.,\d])|(?<=\d) ?[$€£¥₹]$")
_BOUND = re.compile(r"[<>≤≥]")


def _plain(text: str) -> str:
    return text.translate(_PLAIN_SIGNS).strip()


def looks_numeric(cell: object) -> bool:
    """Whether a cell is a number with either decimal mark."""
    if isinstance(cell, str):
        return any(pattern.fullmatch(_plain(cell)) for pattern in _PATTERNS.values())
    return isinstance(cell, _NUMBER)


def is_percent(cell: object) -> bool:
    return isinstance(cell, Percent) or (isinstance(cell, str) and cell.rstrip().endswith("%"))


def has_failed(cell: object) -> bool:
    """Such as "failed", "Failed (leak)" or "n.d.": a result that will never come."""
    return isinstance(cell, str) and bool(_FAILED.match(cell.strip()))


def _word(text: str) -> float:
    """NaN for a missing value, and inf for a word that stands for no value."""
    return math.nan if has_failed(text) else _WORDS.get(_plain(text).casefold(), math.inf)


def is_word_for_a_value(cell: object) -> bool:
    """Such as "yes", or for a missing one, "NA" or nothing."""
    return isinstance(cell, str) and _word(cell) != math.inf


def is_result(cell: object) -> bool:
    """A number, or a word such as "yes" that stands for one."""
    return looks_numeric(cell) or (isinstance(cell, str) and math.isfinite(_word(cell)))


def mark_of_counts(cells: pd.Series, where: Callable[[Any], str]) -> str | None:
    """Counts have no fractions, so 5,000 and 5.000 are thousands, unless all cells end so."""
    texts = {
        i: _plain(cell)
        for i, cell in enumerate(cells)
        if isinstance(cell, str) and looks_numeric(cell)
    }
    if mark := evident_mark(texts.values()):
        return mark
    grouped = {i: found[0] for i, text in texts.items() if (found := re.search("[.,]", text))}
    for position, group in grouped.items():
        if len(grouped) == len(texts) and all(text.endswith("000") for text in texts.values()):
            raise _doubt(where(position), texts[position])
        return "," if group == "." else "."
    return None


def _doubt(where: str, text: str) -> ValueError:
    return ValueError(
        f"{where}: {text!r} may have decimals or thousands, and no other value tells which. "
        "Pass --decimal point or --decimal comma."
    )


def evident_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first value that only one of the two marks explains."""
    for text in map(_plain, texts):
        fits = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
        if len(fits) == 1:
            return fits[0]
    return None


def _refuse_doubt(texts: pd.Series, delimiter: str | None, where: Callable[[Any], str]) -> None:
    # 1.200 may be twelve hundred beside semicolons, or beside tabs and whole numbers such as 950.
    groups_by_point = delimiter == ";" or (delimiter == "\t" and texts.str.isdigit().any())
    grouped = texts[texts.str.contains("[.,]" if groups_by_point else ",")]
    for number, text in grouped[grouped.str.fullmatch(_PATTERNS["."])].items():
        raise _doubt(where(number), text)


def _from_texts(
    texts: pd.Series, mark: str | None, delimiter: str | None, where: Callable[[Any], str]
) -> pd.Series:
    """Inf where a text is no number. pandas alone would read 1,5 as fifteen beside 2.5."""
    if (mark := mark or evident_mark(texts)) is None:
        _refuse_doubt(texts, delimiter, where)
        mark = "."
    other = "," if mark == "." else "."
    fits = texts.str.fullmatch(_PATTERNS[mark])
    rest = texts[~fits]
    for number, text in rest[rest.str.fullmatch(_PATTERNS[other])].items():
        raise ValueError(
            f"{where(number)}: {text!r} is not a number where the decimal mark is {mark!r}, "
            "as it is for the rest. Use one mark throughout."
        )
    values = texts[fits].str.translate(str.maketrans(mark, ".", f"{other} '’%")).astype(float)
    return pd.concat([values, rest.map(_word).astype(float)])


def _without_currency(texts: dict[int, str], where: Callable[[Any], str]) -> pd.Series:
    signs = {x[0].strip(): code for code, text in texts.items() if (x := _CURRENCY.search(text))}
    if len(signs) > 1:
        raise ValueError(
            f"{where(max(signs.values()))}: the amounts are in {' and '.join(signs)}. "
            "Convert them to one currency."
        )
    return pd.Series({code: _CURRENCY.sub("", x, 1) for code, x in texts.items()}, dtype=object)


def parse_numbers(
    cells: pd.Series, mark: str | None, delimiter: str | None, where: Callable[[Any], str]
) -> Floats:
    """One number per cell, and NaN for a missing one. Anything else is an error with its row."""
    if cells.dtype.kind in "biuf":
        values = cells.to_numpy(np.float64, na_value=math.nan)
    else:
        codes, distinct = distinct_cells(cells)
        found = np.array([float(c) if isinstance(c, _NUMBER) else math.inf for c in distinct])
        texts = {code: _plain(c) for code, c in enumerate(distinct) if isinstance(c, str)}

        def place(code: int) -> str:
            return where(int(np.argmax(codes == code)))

        parsed = _from_texts(_without_currency(texts, place), mark, delimiter, place)
        found[parsed.index.to_numpy(np.int64)] = parsed
        values = found[codes]
    for position in np.flatnonzero(np.abs(values) > checks.LARGEST):
        limit = f" of size at most {checks.LARGEST:g}" if math.isfinite(values[position]) else ""
        cell = checks.brief(cells.iloc[position])
        cure = (
            " For a result beyond a limit of detection, write the number that is to stand for it, "
            "such as half the limit."
        ) * bool(_BOUND.match(str(cells.iloc[position]).strip()))
        raise ValueError(f"{where(int(position))}: {cell} is not a number{limit}.{cure}")
    return values


def cells_that(holds: Callable[[Any], bool], cells: pd.Series) -> Bools:
    """Asks once for each distinct cell, since a long column has few."""
    codes, distinct = distinct_cells(cells)
    return np.array([holds(cell) for cell in distinct], np.bool_)[codes]


def distinct_cells(cells: pd.Series) -> tuple[Ints, list[Any]]:
    """The distinct cells in order of appearance, with "" for an empty one, and each row's."""
    codes, found = pd.factorize(cells, use_na_sentinel=False)
    objects = found.astype(object)
    return codes, objects.where(objects.notna(), "").tolist()
