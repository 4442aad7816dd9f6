"""A scene as plain text."""

import numpy as np

from gp_bandit_envs.rendering.scene import Scene

_MOST_ROWS = 40
_BAR = 30


def as_text(scene: Scene) -> str:
    return "\n".join([scene.title, *(_arms(scene) if scene.points is None else _plays(scene)), ""])


def _arms(scene: Scene) -> list[str]:
    assert scene.pulls is not None
    assert scene.truth is not None
    lines = [f"{'arm':>5} {'true':>8} {'belief':>8} {'95% interval':>20} {'pulls':>6}"]
    shown = np.sort(np.argsort(-scene.pulls, kind="stable")[:_MOST_ROWS])
    for arm in shown:
        known = not np.isnan(scene.mean[arm])
        belief = f"{scene.mean[arm]:.3f}" if known else "?"
        band = f"{scene.low[arm]:.3f} to {scene.high[arm]:.3f}" if known else "?"
        bar = "#" * int(np.ceil(_BAR * scene.pulls[arm] / max(scene.pulls.max(), _BAR)))
        row = (
            f"{arm:>5} {scene.truth[arm]:>8.3f} {belief:>8} {band:>20} {scene.pulls[arm]:>6} {bar}"
        )
        lines.append(row.rstrip())
    hidden = len(scene.mean) - len(shown)
    return lines + [f"and {hidden:,} arms with no more pulls than these"] * bool(hidden)


def _plays(scene: Scene) -> list[str]:
    lines = [f"{'round':>5} {'value':>9}  point"]
    for t in range(max(0, len(scene.values) - _MOST_ROWS), len(scene.values)):
        point = ", ".join(f"{x:.4f}" for x in scene.played[t])
        best = "  best" if t == scene.leader else ""
        lines.append(f"{t + 1:>5} {scene.values[t]:>9.4f}  ({point}){best}")
    return lines
