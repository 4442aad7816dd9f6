"""Linear constraints, from texts such as 'a + 2*b <= 5'. They are parsed, and never evaluated."""

from __future__ import annotations

import ast
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gp_bandit_agents.experiments.settings import Setting
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Floats

MAX_CONSTRAINTS, _LONGEST = 50, 1000
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "×": "*", "·": "*"})
_FORM = "write a linear one, such as 'oil + wax = 100' or 'a + 2*b <= 5'"


class Constraint(NamedTuple):
    """low <= weights @ values <= high, with a weight for each setting."""

    text: str
    weights: Floats
    low: float
    high: float


def parse_constraints(texts: Sequence[str], settings: list[Setting]) -> list[Constraint]:
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise TypeError(
            f"constraints={checks.brief(texts)} is not allowed: it must be a list of texts, "
            "such as ['a + 2*b <= 5']."
        )
    checks.integer("the number of constraints", len(texts), 0, MAX_CONSTRAINTS)
    found = []
    for text in texts:
        try:
            found += _parsed(text, settings)
        except ValueError as error:
            raise ValueError(f"The constraint {checks.brief(text)} {error}") from None
    return found


def _parsed(text: str, settings: list[Setting]) -> list[Constraint]:
    if len(text) > _LONGEST:
        raise ValueError(f"is longer than the limit of {_LONGEST:,} characters.")
    names = [setting.name for setting in settings]
    axes = {name.casefold(): i for i, name in enumerate(names)}
    axes |= {name: i for i, name in enumerate(names)}
    # A setting's name may hold spaces and signs, so each gives way to one that Python can read.
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    code = re.sub(
        rf"(?<![\w.])(?i:{known})(?!\w)",
        lambda found: f" ǁ{axes.get(found[0], axes.get(found[0].casefold()))} ",
        text,
    )
    code = re.sub("(?<![<>=!])=(?!=)", "==", code.translate(_SIGNS))
    try:
        tree = ast.parse(" ".join(code.split()), mode="eval").body
        if not isinstance(tree, ast.Compare):
            raise ValueError(f"has no =, <= or >=: {_FORM}.")
        sides = [_linear(side, names) for side in (tree.left, *tree.comparators)]
    except (SyntaxError, RecursionError, MemoryError, OverflowError, IndexError):
        raise ValueError(f"is not understood: {_FORM}.") from None
    found = []
    for relation, (left, right) in zip(tree.ops, itertools.pairwise(sides), strict=True):
        if not isinstance(relation, ast.Eq | ast.LtE | ast.GtE):
            raise ValueError("may only have =, <= or >=, since a run can lie on its limit.")
        weights, limit = (left - right)[:-1], float((right - left)[-1])
        if not weights.any():
            raise ValueError("limits no setting.")
        for name in (
            x.name for x, w in zip(settings, weights, strict=True) if w and not x.is_ordered
        ):
            raise ValueError(f"has {name}, whose values are not numbers.")
        low = -math.inf if isinstance(relation, ast.LtE) else limit
        high = math.inf if isinstance(relation, ast.GtE) else limit
        found.append(Constraint(text, weights, low, high))
    return found


def _linear(node: ast.expr, names: list[str]) -> Floats:
    """The weight of each setting, and last the constant."""
    terms = np.zeros(len(names) + 1)
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            terms[-1] = number
        case ast.Name(name) if re.fullmatch(r"ǁ\d+", name):
            terms[:-1][int(name[1:])] = 1
        case ast.Name(name):
            nearest = checks.nearest(name, names) or f" They are {checks.brief(names)}."
            raise ValueError(f"has {name!r}, which is not a setting.{nearest}")
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            terms = _linear(operand, names) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(first, operator, second):
            terms = _combined(_linear(first, names), operator, _linear(second, names))
        case _:
            raise SyntaxError
    if (np.abs(terms) > checks.LARGEST).any():
        raise ValueError(f"has a number beyond {checks.LARGEST:g}.")
    return terms


def _combined(left: Floats, operator: ast.operator, right: Floats) -> Floats:
    match operator, left[:-1].any(), right[:-1].any():
        case ast.Add(), _, _:
            return left + right
        case ast.Sub(), _, _:
            return left - right
        case ast.Mult(), is_variable, other if not (is_variable and other):
            return np.asarray(left * right[-1] if is_variable else left[-1] * right)
        case ast.Div(), _, other if not other and abs(right[-1]) > 1 / checks.LARGEST:
            return np.asarray(left / right[-1])
    raise ValueError(f"is not linear: {_FORM}.")
