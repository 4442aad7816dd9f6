"""The alternatives that a column of names stands for."""

from __future__ import annotations

import re
import unicodedata
import warnings

import numpy as np
import pandas as pd

from gp_bandit_agents.experiments.priors import Prior, not_in_prior
from gp_bandit_envs.arrays import Ints
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet
from gp_bandit_envs.sheets.columns import KEEP_APART, warn_of_merges
from gp_bandit_envs.sheets.headers import tidy
from gp_bandit_envs.sheets.numbers import distinct_cells

_RARE = 2  # rows
# Four letters or more. The B of variantB is a label, and no part of the word.
_WORD = re.compile(r"[^\W\d_][^\W\d_A-Z]{3,}|[A-Z]{4,}")
_SPACING = re.compile(r"[\s_]|(?<=[^\W\d])-(?=\w)")


def numbered(
    sheet: Sheet, cells: pd.Series, noun: str, prior: Prior | None, options: ReadOptions
) -> tuple[list[str], Ints]:
    """The alternatives, and the number of each cell's. With a prior, they are the prior's."""
    names = [] if prior is None else list(prior.names)
    codes, spellings = distinct_cells(cells)
    numbers = {options.identify(name): number for number, name in enumerate(names)}
    alternatives = []
    for code, name in enumerate(map(tidy, spellings)):
        if options.identify(name) not in numbers:
            if not name or prior is not None:
                where = f"{sheet.name}, row {cells.index[int(np.argmax(codes == code))]}"
                if name:
                    raise not_in_prior(where, name, names)
                raise ValueError(f"{where} has a value but no {noun}. If it is a total, delete it.")
            numbers[options.identify(name)] = len(names)
            names.append(name)
        alternatives.append(numbers[options.identify(name)])
    warn_of_merges(sheet, zip((names[i] for i in alternatives), map(tidy, spellings), strict=True))
    found = np.array(alternatives, np.int64)[codes]
    if prior is None:
        if not options.case_sensitive:
            _refuse_typos(sheet, cells, names, found)
        _warn_of_lookalikes(sheet, names, options)
    return names, found


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).rstrip(".,;:")


def _near_spellings(name: str) -> set[str]:
    """Two names share one of these if a letter is wrong, missing, extra or out of place."""
    name = _plain(name)
    places = (i for word in _WORD.finditer(name) for i in range(*word.span()))
    spellings = [name, *(name[:i] + name[i + 1 :] for i in places)]
    return {_SPACING.sub("", spelling).casefold() for spelling in spellings}


def _refuse_typos(sheet: Sheet, cells: pd.Series, names: list[str], found: Ints) -> None:
    """One row under a mistyped name would be an alternative, and by luck often the best."""
    counts = np.bincount(found, minlength=len(names))
    if not len(found) or counts.min() > _RARE:
        return
    usual = np.sort(counts)[len(counts) // 2]
    rare = np.flatnonzero((counts <= _RARE) & (2 * counts <= usual))
    commonest: dict[str, int] = {}
    for number in np.argsort(counts, kind="stable") if len(rare) else ():
        commonest |= dict.fromkeys(_near_spellings(names[number]), number)
    for number in rare:
        twin = max((commonest[x] for x in _near_spellings(names[number])), key=lambda i: counts[i])
        if counts[twin] >= counts[number] + 2:
            raise ValueError(
                f"{sheet.name}, row {cells.index[int(np.argmax(found == number))]}: "
                f"{names[number]!r} looks like a slip for {names[twin]!r}, which has "
                f"{counts[twin]:,} rows. If it is one, correct it. {KEEP_APART}"
            )


def _warn_of_lookalikes(sheet: Sheet, names: list[str], options: ReadOptions) -> None:
    first: dict[str, str] = {}
    for name in names:
        plain = options.identify(_plain(name))
        if first.setdefault(plain, name) != name:
            message = f"{sheet.name}: {first[plain]!r} and {name!r} count as two alternatives."
            warnings.warn(message, stacklevel=4)
