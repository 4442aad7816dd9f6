"""The values of `vary` and `truth`: a scipy distribution, a list, a constant, or one as text."""

import ast
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Array, Floats

Check = Callable[[object], object]
_RAREST = 1e-12  # draws stop at this quantile of either tail, so that their extremes are known


class Distribution(ABC):
    """`low` and `high` are the least and the most that it can give."""

    low: Any
    high: Any
    choices: Any = None  # an array of all that it can give, where that is a list

    @abstractmethod
    def draw(self, uniforms: Floats) -> Array:
        """One value for each uniform number."""


class Choice(Distribution):
    def __init__(self, values: list[Any]) -> None:
        self.choices = np.array(np.broadcast_arrays(*values))
        self.low, self.high = self.choices.min().item(), self.choices.max().item()

    def draw(self, uniforms: Floats) -> Array:
        return np.asarray(self.choices[(uniforms * len(self.choices)).astype(np.int64)])


class _Quantiles(Distribution):
    def __init__(self, frozen: Any) -> None:
        self._frozen = frozen
        self.low, self.high = self.draw(np.array([0.0, 1.0])).tolist()

    def draw(self, uniforms: Floats) -> Array:
        values = np.asarray(self._frozen.ppf(uniforms.clip(_RAREST, 1 - _RAREST)))
        is_whole = hasattr(self._frozen, "pmf") and not (values % 1).any()
        return values.astype(np.int64) if is_whole else values


def is_scipy(value: object) -> bool:
    return hasattr(value, "ppf") and hasattr(value, "support")


def as_text(frozen: Any) -> str | None:
    """Such as `loguniform(0.05,0.5)`, or None where the name would not bring it back."""
    from scipy import stats

    name = getattr(getattr(frozen, "dist", None), "name", "")
    if not name or type(getattr(stats, name, None)) is not type(frozen.dist):
        return None
    words = [repr(np.asarray(value).tolist()) for value in frozen.args]
    words += [f"{key}={np.asarray(value).tolist()!r}" for key, value in frozen.kwds.items()]
    return f"{name}({','.join(words)})"


def _literal(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise SyntaxError from None


def _from_syntax(node: ast.expr) -> object:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.List | ast.Tuple):
        return [_from_syntax(item) for item in node.elts]
    if not isinstance(node, ast.Call):
        return _literal(node)
    from scipy import stats

    kinds = (stats.rv_continuous, stats.rv_discrete)
    families = {name: item for name, item in vars(stats).items() if isinstance(item, kinds)}
    name = ast.unparse(node.func)
    if name not in families:
        raise ValueError(
            f"scipy.stats has no distribution {name!r}." + checks.nearest(name, families)
        )
    settings = {str(word.arg): _literal(word.value) for word in node.keywords}
    return families[name](*map(_literal, node.args), **settings)


def from_text(given: Any) -> Any:
    """What a text stands for, or anything else as it is. Nothing in it is executed."""
    if isinstance(given, list | tuple):
        return [from_text(item) for item in given]
    if not isinstance(given, str):
        return given
    try:
        return _from_syntax(ast.parse(given.strip(), mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError(
            f"{checks.brief(given)} cannot be read: write it like loguniform(0.05,0.5) or [20,100]."
        ) from None


def listed(given: Any) -> list[Any]:
    """The choices in a list, or a constant as the only one."""
    if not isinstance(given, list | tuple | range) and not np.ndim(given):
        return [given]
    checks.integer("the number of choices", len(given), 1, 1_000_000)
    return list(given)


def distribution(given: Any, check: Check, *, is_size: bool = False) -> Distribution:
    """`check` raises for an illegal value, and returns a legal one in its usual form."""
    if not is_scipy(given):
        if not isinstance(given, numbers.Number | str | list | tuple | range) and not np.ndim(
            given
        ):
            raise TypeError(
                f"{checks.brief(given)} is not a number, a list to choose from, or a frozen scipy "
                "distribution of one number, such as loguniform(0.05, 0.5)."
            )
        return Choice([check(value) for value in listed(given)])
    try:
        low, high = given.support()
    except TypeError:
        raise ValueError("the distribution needs its arguments, as in randint(10, 31).") from None
    if np.ndim(low) or not low <= high:
        raise ValueError("the distribution's arguments must be single numbers that scipy accepts.")
    if is_size and (high == math.inf or not hasattr(given, "pmf")):
        raise ValueError(
            "it needs whole numbers from a finite range, such as randint(10, 31) or a list, "
            "because the spaces are those of the largest game."
        )
    if low == -math.inf:  # its tail may be too thin for a draw to reach, yet it is there
        _require(check, -checks.LARGEST, "any negative number")
    made = _Quantiles(given)
    for value in (made.low, made.high):
        _require(check, value, f"{value:,}" if isinstance(value, int) else f"{value:.6g}")
    return made


def _require(check: Check, value: float, shown: str) -> None:
    try:
        check(value)
    except (TypeError, ValueError) as error:
        rule = str(error).partition("is not allowed: ")[2] or error
        raise ValueError(f"it can give {shown}, but {rule}") from None
