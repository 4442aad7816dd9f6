"""A scene as a matplotlib figure, with an agent's scores where there are any."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.rendering import style
from gp_bandit_envs.rendering.scene import Scene

WIDTH, HEIGHT = 8.0, 4.8


@dataclass(frozen=True)
class Decision:
    """An agent's scores on the scene's arms or points, and the arm or point that it plays next."""

    label: str
    scores: Floats
    choice: Any


def pixels(figure: Figure) -> NDArray[np.uint8]:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(np.asarray(canvas.buffer_rgba())[:, :, :3])  # type: ignore[no-untyped-call]


def draw(scene: Scene, decision: Decision | None = None, figure: Figure | None = None) -> Figure:
    figure = figure or style.new_figure(WIDTH, HEIGHT)
    dim = 0 if scene.points is None else scene.points.shape[1]
    (_draw_arms, _draw_line, _draw_map, _draw_progress)[min(dim, 3)](figure, scene, decision)
    return figure


def _visible(scores: Floats) -> Floats:
    """Scores without the infinities that mark unpulled arms and played points."""
    return np.where(np.abs(scores) < 1e300, scores, np.nan)


def _panels(figure: Figure, lower: bool) -> tuple[Axes, Axes | None]:
    if not lower:
        return figure.subplots(), None
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    return top, bottom


def _add_legend(axes: Axes) -> None:
    style.legend(axes, *axes.get_legend_handles_labels())


def _draw_arms(figure: Figure, scene: Scene, decision: Decision | None) -> None:
    top, bottom = _panels(figure, lower=True)
    assert bottom is not None
    arms = np.arange(len(scene.mean))
    size = 6 if len(arms) <= 50 else 2
    known = ~np.isnan(scene.mean)
    top.vlines(
        arms[known],
        scene.low[known],
        scene.high[known],
        style.BLUE,
        lw=size,
        alpha=0.3,
        label="95% interval",
    )
    top.plot(arms, scene.mean, "o", ms=size, color=style.BLUE, label="posterior mean")
    if scene.truth is not None:
        top.plot(arms, scene.truth, "_", ms=2.5 * size, mew=2, color=style.BLACK, label="true mean")
    if decision is None:
        assert scene.pulls is not None
        pulled = scene.pulls > 0
        bottom.bar(arms[pulled], scene.pulls[pulled], color=style.SKY)
        bottom.set_ylim(0, max(1, scene.pulls.max()) * 1.05)
        bottom.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    else:
        bottom.plot(arms, _visible(decision.scores), "o", ms=size, color=style.GREEN)
        first = np.isposinf(decision.scores)
        bottom.plot(
            arms[first],
            [0.9] * first.sum(),
            "^",
            color=style.GREEN,
            transform=bottom.get_xaxis_transform(),
        )
        for axes in (top, bottom):
            axes.axvline(decision.choice, color=style.VERMILION, ls="--", lw=1.2, label="next pull")
    bottom.set_xlim(-0.6, len(arms) - 0.4)
    bottom.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    style.finish(top, scene.title, y="reward")
    style.finish(bottom, x="arm", y="pulls" if decision is None else decision.label)
    _add_legend(top)


def _draw_line(figure: Figure, scene: Scene, decision: Decision | None) -> None:
    assert scene.points is not None
    top, bottom = _panels(figure, lower=decision is not None)
    order = np.argsort(scene.points[:, 0])
    x = scene.points[order, 0]
    top.fill_between(
        x, scene.low[order], scene.high[order], color=style.BLUE, alpha=0.18, lw=0, label="95% band"
    )
    top.plot(x, scene.mean[order], color=style.BLUE, label="posterior mean")
    if scene.truth is not None:
        top.plot(x, scene.truth[order], color=style.BLACK, lw=1, label="true function")
    top.plot(
        scene.played[:, 0],
        scene.values,
        "o",
        color=style.ORANGE,
        mec="black",
        label="played",
        clip_on=not len(scene.values),
    )
    top.set_xlim(0, 1)
    if decision is not None and bottom is not None:
        bottom.plot(x, _visible(decision.scores)[order], ".-", ms=3, color=style.GREEN)
        for axes in (top, bottom):
            axes.axvline(
                decision.choice[0], color=style.VERMILION, ls="--", label="next play", clip_on=False
            )
        style.finish(bottom, x="x", y=decision.label)
    style.finish(top, scene.title, "x" if bottom is None else "", "value")
    _add_legend(top)


def _draw_map(figure: Figure, scene: Scene, decision: Decision | None) -> None:
    assert scene.points is not None
    other = (
        ("95% band's width", scene.high - scene.low)
        if scene.truth is None
        else ("true function", scene.truth)
    )
    maps = [
        ("posterior mean", scene.mean),
        other if decision is None else (decision.label, _visible(decision.scores)),
    ]
    figure.suptitle(scene.title, fontsize=10)
    for axes, (title, heights) in zip(figure.subplots(1, 2), maps, strict=True):
        shares_scale = scene.truth is not None and (decision is None or heights is scene.mean)
        span = (
            np.append(heights, scene.truth) if shares_scale and scene.truth is not None else heights
        )
        finite = np.isfinite(heights)
        if finite.any():
            low, high = np.nanmin(span), np.nanmax(span)
            levels = MaxNLocator(16).tick_values(low, high if high > low else low + 1)
            x, y = scene.points[finite].T
            try:
                image: Any = axes.tricontourf(x, y, heights[finite], levels=levels)
            except (ValueError, RuntimeError):  # too few points, or all on one line
                image = axes.scatter(x, y, c=heights[finite], s=120, marker="s")
            figure.colorbar(image, ax=axes, location="bottom", shrink=0.8, ticks=MaxNLocator(5))
        if len(scene.values):
            axes.plot(*scene.played.T, "o", color="white", mec="black", clip_on=False)
            axes.plot(
                *scene.played[scene.leader],
                "*",
                ms=15,
                color=style.ORANGE,
                mec="black",
                clip_on=False,
            )
        if decision is not None:
            axes.plot(
                *decision.choice, "X", ms=11, color=style.VERMILION, mec="white", clip_on=False
            )
        axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
        axes.set_title(title, fontsize=10, parse_math=False)


def _draw_progress(figure: Figure, scene: Scene, decision: Decision | None) -> None:
    """No picture holds three or more dimensions, so this shows the values as they came."""
    axes, rounds = figure.subplots(), np.arange(1, len(scene.values) + 1)
    axes.plot(rounds, scene.values, "o", color=style.ORANGE, mec="black", label="value seen")
    axes.step(
        rounds,
        np.maximum.accumulate(scene.values),
        where="post",
        color=style.BLUE,
        label="highest so far",
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.finish(axes, scene.title, "round", "value")
    _add_legend(axes)
