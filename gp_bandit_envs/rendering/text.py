"""A scene as plain text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gp_bandit_envs.rendering.scene import Scene

_MOST_ROWS = 40
_BAR = 30


def as_text(scene: Scene, names: Sequence[str] | None = None, most_arms: int = _MOST_ROWS) -> str:
    """`names` says what each arm stands for."""
    lines = _arms(scene, names, most_arms) if scene.points is None else _plays(scene)
    return "\n".join([scene.heading, *lines, ""])


def in_figures(numbers: ArrayLike, digits: int = 4) -> str:
    """A number, or several in brackets."""
    each = [f"{x:.{digits}g}" for x in np.ravel(numbers)]
    return each[0] if len(each) == 1 else f"({', '.join(each)})"


def along_the_line(scene: Scene) -> str:
    """The belief at eleven places of a one-dimensional game."""
    assert scene.points is not None
    x = scene.points[:, 0]
    rows = dict.fromkeys(np.abs(x - np.linspace(0, 1, 11)[:, None]).argmin(axis=1).tolist())
    lines = [f"{x[row]:>5.2f} {_belief(scene, row)}" for row in rows]
    return "\n".join([f"{'x':>5} {_heading(scene)}", *lines, ""])


def _heading(scene: Scene) -> str:
    return f"{'true':>8} " * (scene.truth is not None) + f"{'belief':>8} {'95% interval':>20}"


def _belief(scene: Scene, row: int) -> str:
    known = not np.isnan(scene.mean[row])
    size = max(abs(scene.low[row]), abs(scene.high[row]))
    form = ".1e" if 0 < size < 0.01 else ".3f"
    belief = f"{scene.mean[row]:{form}}" if known else "?"
    band = f"{scene.low[row]:{form}} to {scene.high[row]:{form}}" if known else "?"
    truth = "" if scene.truth is None else f"{scene.truth[row]:>8{form}} "
    return f"{truth}{belief:>8} {band:>20}"


def _arms(scene: Scene, names: Sequence[str] | None, most: int) -> list[str]:
    assert scene.pulls is not None
    lines = [f"{'arm':>5} {_heading(scene)} {'pulls':>6}"]
    if scene.context is not None and len(scene.context) > 1:
        names, lines[0] = [*map(scene.context_of, range(len(scene.mean)))], f"{lines[0]}  features"
    shown = np.sort(np.argsort(-scene.pulls, kind="stable")[:most])
    for arm in shown:
        bar = "#" * int(np.ceil(_BAR * scene.pulls[arm] / max(scene.pulls.max(), _BAR)))
        last = bar if names is None else f" {names[arm]}"
        lines.append(f"{arm:>5} {_belief(scene, arm)} {scene.pulls[arm]:>6} {last}".rstrip())
    hidden = len(scene.mean) - len(shown)
    return lines + [f"and {hidden:,} arms with no more pulls than these"] * bool(hidden)


def _plays(scene: Scene) -> list[str]:
    lines = [f"{'round':>5} {'value':>9}  point"]
    for t in range(max(0, len(scene.values) - _MOST_ROWS), len(scene.values)):
        point = ", ".join(f"{x:.4f}" for x in scene.played[t])
        best = "  best" if t == scene.leader else ""
        lines.append(f"{t + 1:>5} {scene.values[t]:>9.4f}  ({point}){best}")
    return lines
