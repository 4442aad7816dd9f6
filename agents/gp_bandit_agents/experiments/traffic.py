"""Rows that add up many visitors' values, and so would rank alternatives by their traffic."""

import re

import numpy as np

from gp_bandit_envs.arrays import Floats, Ints
from gp_bandit_envs.sheets.cells import ReadOptions, Sheet
from gp_bandit_envs.sheets.columns import other_columns, whole_numbers_in
from gp_bandit_envs.sheets.headers import key
from gp_bandit_envs.sheets.numbers import cells_that, is_word_for_a_value, looks_numeric

_TRAFFIC = re.compile(
    r"(?<![a-z])(visitors|visits|users|sessions|impressions|views|recipients|trials|traffic)"
)
_UNEQUAL = 1.02
_CROWD = 20  # with fewer, a row may be one person, and the column that person's visits


def counts_traffic(title: object) -> bool:
    return bool(_TRAFFIC.search(key(title)))


def traffic_in(sheet: Sheet, used: list[str], options: ReadOptions) -> dict[str, Floats]:
    """By title, the other columns that count visitors or their like."""
    return {
        title: whole_numbers_in(sheet, [column], options)[0]
        for title, column in other_columns(sheet, used).items()
        if counts_traffic(title)
        if cells_that(lambda x: looks_numeric(x) or is_word_for_a_value(x), column).all()
    }


def are_unequal_totals(values: Floats, traffic: Floats, alternatives: Ints) -> bool:
    """Whether the values grow with the traffic, of which some alternative had more in a row."""
    known = (values > 0) & (traffic > 0)
    if not known.any() or np.median(traffic[known]) < _CROWD:
        return False
    own, sizes, logs = alternatives[known], np.log(traffic[known]), np.log(values[known])
    typical = np.bincount(own, sizes)[own] / np.bincount(own)[own]
    return bool(np.ptp(typical) > np.log(_UNEQUAL) and (logs - sizes).var() < logs.var())
