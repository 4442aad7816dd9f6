"""Which row of a file is its header, and whether the next one holds units."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from gp_bandit_envs.sheets.numbers import is_word_for_a_value, looks_numeric

Row: TypeAlias = Sequence[object]
# How well each of a file's first filled rows would serve as the header, where 0 is not at all.
HeaderScores: TypeAlias = Callable[[list[Row]], Iterable[int]]

HEADER_WITHIN = 200
_MISTYPED_NUMBER = re.compile(r"[<>≤≥~≈+\-−]?[$€£¥₹]?\s*\d(?!/[^\W\d])")  # 1/s is a unit


def tidy(cell: object) -> str:
    """A cell as a name, without stray spaces."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", str(cell))).split())


def key(cell: object) -> str:
    """What two spellings of one name share."""
    return tidy(cell).casefold()


def is_blank(cell: object) -> bool:
    return isinstance(cell, str) and not cell.strip()


def best_header(rows: Iterable[Row], scores: HeaderScores) -> tuple[int, int]:
    """The best score among the first filled rows, and the first position that has it."""
    filled = ((i, row) for i, row in enumerate(rows) if not all(map(is_blank, row)))
    first = dict(itertools.islice(filled, HEADER_WITHIN))
    scored = zip(scores(list(first.values())), first, strict=True)
    return max(scored, key=lambda pair: pair[0], default=(0, 0))


def by_names(names: Iterable[str]) -> HeaderScores:
    keys = {*map(key, names)}
    return lambda rows: [len(keys & {*map(key, row)}) for row in rows]


def above_numbers(rows: list[Row]) -> list[int]:
    """For a header of unknown names: how many columns of numbers a row would name."""
    numeric = [{i for i, cell in enumerate(row) if looks_numeric(cell)} for row in rows]
    counts = Counter(i for places in numeric for i in places)
    places = {i for i, count in counts.items() if 2 * count >= max(counts.values())}
    # The first column may go unnamed, as pandas leaves its index.
    named = [
        len({key(x) for i, x in enumerate(row) if i in places and (not i or not is_blank(x))})
        for row in rows
    ]
    scores = []
    for i, row in enumerate(rows):
        below = i + 1 < len(rows) and not numeric[i + 1] and not all(map(_is_no_name, rows[i + 1]))
        is_title = below and named[i + 1] >= named[i] > 1
        is_split_wrongly = numeric[i] and any(re.search("[;\t|]", str(cell)) for cell in row)
        has_words = any(not _is_no_name(x) for at, x in enumerate(row) if at in places)
        scores.append(0 if is_title or is_split_wrongly else 2 * named[i] + has_words)
    return scores


def _is_no_name(cell: object) -> bool:
    return looks_numeric(cell) or is_word_for_a_value(cell)


def is_data(row: Row, width: int) -> bool:
    """Whether a file's first row may be a row of that many cells, which ends in a result."""
    cells = [cell for cell in row if not is_blank(cell)]
    return len(cells) == width and not is_blank(row[width - 1]) and _is_no_name(cells[-1])


def holds_units(row: Row, below: list[Row]) -> bool:
    """Words above numbers, and nothing else that could belong to a measurement."""
    if not all(isinstance(x, str) and not _MISTYPED_NUMBER.match(x.strip()) for x in row):
        return False
    has_unit = False
    for cell, *column in zip(row, *below, strict=True):
        if is_blank(cell):
            continue
        if any(map(looks_numeric, column)):
            if looks_numeric(cell):
                return False
            has_unit |= not is_word_for_a_value(cell)
        elif key(cell) in map(key, column):
            return False
    return has_unit
