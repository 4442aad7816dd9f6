"""Numbers as people type them: with a decimal point or a decimal comma, and perhaps in groups."""

import math
import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\u00a0\u202f\u2009", "--   ")


def _mark(texts: dict[int, str], delimiter: str | None, where: Callable[[int], str]) -> str:
    """The decimal mark, from the first value that only one of the two marks explains."""
    doubtful = None
    # 1.200 may be twelve hundred beside semicolons, or beside tabs and whole numbers such as 950.
    groups_by_point = delimiter == ";" or (
        delimiter == "\t" and any(map(str.isdigit, texts.values()))
    )
    for position, text in texts.items():
        fits = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
        if len(fits) == 1:
            return fits[0]
        if fits and doubtful is None and ("," in text or ("." in text and groups_by_point)):
            doubtful = position
    if doubtful is not None:
        raise ValueError(
            f"{where(doubtful)}: {texts[doubtful]!r} may have decimals or thousands, and no other "
            "value tells which. Pass --decimal point or --decimal comma."
        )
    return "."


def parse_numbers(
    cells: list[Any], mark: str | None, delimiter: str | None, where: Callable[[int], str]
) -> Floats:
    """One number per cell, and NaN for an empty one. Anything else is an error with its row."""
    texts = {
        position: cell.strip() if cell.isascii() else cell.translate(_PLAIN_SIGNS).strip()
        for position, cell in enumerate(cells)
        if isinstance(cell, str)
    }
    mark = mark or _mark(texts, delimiter, where)
    other = "," if mark == "." else "."
    to_plain = str.maketrans(mark, ".", f"{other} '’")
    values = []
    for position, cell in enumerate(cells):
        text, value = texts.get(position), math.inf
        if text == "":
            value = math.nan
        elif text is None:
            if isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool):
                value = float(cell)
        elif text.removeprefix("-").replace(mark, "", 1).isdecimal():  # the usual case, quickly
            value = float(text.replace(mark, "."))
        elif _PATTERNS[mark].fullmatch(text):
            value = float(text.translate(to_plain))
        elif _PATTERNS[other].fullmatch(text):
            raise ValueError(
                f"{where(position)}: {text!r} is not a number where the decimal mark is {mark!r}, "
                "as it is for the rest. Use one mark throughout."
            )
        if abs(value) > checks.LARGEST:
            limit = f" of size at most {checks.LARGEST:g}" if math.isfinite(value) else ""
            raise ValueError(f"{where(position)}: {checks.brief(cell)} is not a number{limit}.")
        values.append(value)
    return np.array(values, np.float64)
