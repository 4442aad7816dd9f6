"""A scene as a matplotlib figure, with an agent's scores where there are any."""

import functools
import math
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.rendering import style
from gp_bandit_envs.rendering.scene import Scene

WIDTH, HEIGHT = 8.0, 4.8
_RUNNERS_UP = 10
_MOST_TICKS = (40, 8)  # on one axis, and on each of two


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
    if dim <= 2:
        (_draw_arms, _draw_line, _draw_map)[dim](figure, scene, decision)
    elif decision is None:
        _draw_progress(figure, scene)
    else:
        _draw_choice(figure, scene, decision)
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


def _name_axis(axis: Axis, scene: Scene, number: int) -> None:
    """In a table's own words, if the scene has them."""
    if scene.axes:
        name, places = scene.axes[number]
        shown = [*places.items()][:: math.ceil(len(places) / _MOST_TICKS[len(scene.axes) > 1])]
        labels = [style.shortened(label, 14) for _, label in shown]
        is_crowded = not number and sum(map(len, labels)) > 60 // len(scene.axes) ** 1.5
        axis.set_ticks([x for x, _ in shown], labels, parse_math=False, rotation=90 * is_crowded)
        axis.set_label_text(style.shortened(name), parse_math=False)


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
    style.finish(top, scene.heading, y=scene.value_name or "reward")
    style.finish(bottom, x="arm", y="pulls" if decision is None else fill(decision.label, 16))
    _name_axis(bottom.xaxis, scene, 0)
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
        style.finish(bottom, x="x", y=fill(decision.label, 16))
    style.finish(top, scene.title, "x" if bottom is None else "", scene.value_name or "value")
    _name_axis(top.xaxis, scene, 0)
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
    figure.suptitle(scene.title, fontsize=10, parse_math=False)
    for axes, (title, heights) in zip(figure.subplots(1, 2), maps, strict=True):
        shares_scale = scene.truth is not None and (decision is None or heights is scene.mean)
        span = (
            np.append(heights, scene.truth) if shares_scale and scene.truth is not None else heights
        )
        finite = np.isfinite(heights)
        if finite.any():
            low, high = np.nanmin(span), np.nanmax(span)
            levels = MaxNLocator(16).tick_values(low - (high == low), high + (high == low))
            x, y = scene.points[finite].T
            try:
                image: Any = axes.tricontourf(x, y, heights[finite], levels=levels)
            except (ValueError, RuntimeError):  # too few points, or all on one line
                image = axes.scatter(x, y, c=heights[finite], s=120, marker="s")
            figure.colorbar(image, ax=axes, location="bottom", shrink=0.8, ticks=MaxNLocator(4))
        mark = functools.partial(axes.plot, mec="black", clip_on=False)
        if len(scene.values):
            mark(*scene.played.T, "o", color="white", label="played")
            mark(*scene.played[scene.leader], "*", ms=15, color=style.ORANGE, label="best so far")
        if decision is not None:
            mark(*decision.choice, "X", ms=11, color=style.VERMILION, label="next play")
        axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", xlabel="x₁", ylabel="x₂")
        axes.set_title(title, fontsize=10, parse_math=False)
        for number, axis in enumerate((axes.xaxis, axes.yaxis)):
            _name_axis(axis, scene, number)
    style.key_beneath(figure, axes)


def _draw_choice(figure: Figure, scene: Scene, decision: Decision) -> None:
    """In three or more dimensions: what the scores reward, and where the highest of them lie."""
    assert scene.points is not None
    figure.suptitle(scene.title, fontsize=10, parse_math=False)
    why, where = figure.subplots(1, 2)
    scores, width = _visible(decision.scores), scene.high - scene.low
    ranked = np.argsort(scores)[: np.isfinite(scores).sum()]
    why.plot(width[np.isnan(scores)], scene.mean[np.isnan(scores)], ".", ms=3, color="0.8")
    dots = why.scatter(width[ranked], scene.mean[ranked], c=scores[ranked], s=10, zorder=2)
    bar = figure.colorbar(dots, ax=why, location="bottom", shrink=0.8, ticks=MaxNLocator(4))
    bar.set_label(decision.label, parse_math=False)
    leaders = ranked[-_RUNNERS_UP:]
    why.plot(width[leaders], scene.mean[leaders], "o", ms=7, mfc="none", mec=style.GREEN)
    style.finish(why, "why: each dot is a point that was scored", "95% band's width")
    why.set_ylabel("posterior mean")
    axis = np.arange(1, scene.points.shape[1] + 1)
    best = [] if scene.leader is None else [scene.played[scene.leader]]
    for label, points, look in (
        ("played", scene.played, {"color": "0.75", "lw": 0.8}),
        ("highest scores", scene.points[leaders], {"color": style.GREEN, "lw": 0.8}),
        ("best so far", best, {"color": style.ORANGE, "marker": "*", "ms": 12}),
        ("next play", [decision.choice], {"color": style.VERMILION, "marker": "X", "ms": 9}),
    ):
        for number, point in enumerate(points):
            where.plot(axis, point, label=None if number else label, **look)
    where.set(xticks=axis, ylim=(-0.04, 1.04))
    style.finish(where, "where: each line is a point", "axis", "coordinate")
    style.key_beneath(figure, where)


def _draw_progress(figure: Figure, scene: Scene) -> None:
    """No picture holds three or more dimensions, so this shows the values as they came."""
    axes, rounds = figure.subplots(), np.arange(1, len(scene.values) + 1)
    axes.plot(rounds, scene.values, "o", color=style.ORANGE, mec="black", label="value seen")
    axes.step(
        rounds,
        (np.minimum if scene.lower_is_better else np.maximum).accumulate(scene.values),
        where="post",
        color=style.BLUE,
        label=f"{'lowest' if scene.lower_is_better else 'highest'} so far",
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.finish(axes, scene.title, "round", scene.value_name or "value")
    _add_legend(axes)
