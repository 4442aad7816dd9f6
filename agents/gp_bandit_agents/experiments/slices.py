"""A picture of the optimizer's fit along each setting."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gp_bandit_agents.experiments.runs import Runs
from gp_bandit_agents.experiments.settings import Range, Setting
from gp_bandit_agents.experiments.space import Space
from gp_bandit_agents.experiments.surrogate import Surrogate
from gp_bandit_envs.arrays import Bools, Floats
from gp_bandit_envs.rendering import style

_MOST_NAMED = 30


def plot_slices(
    space: Space,
    runs: Runs,
    passes: Bools,
    sign: float,
    value: str,
    fit: tuple[Surrogate, Floats] | None,
    shares: dict[str, float],
) -> Figure:
    """`fit` is the model and its best run. Without one, it shows only where the runs lie."""
    columns = 2 if space.dim == 4 else min(space.dim, 3)
    rows = math.ceil(space.dim / columns)
    figure = style.new_figure(max(3.3 * columns, 7.5), 0.9 + 2.6 * rows)
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axis, (setting, axes) in enumerate(zip(space.settings, grid, strict=False)):
        if fit is not None:
            _draw_fit(axes, space, axis, *fit, sign, has_best=bool(passes.any()))
        for shown, face, label in [
            (passes, "grey", "result, at any other settings"),
            (~passes, "none", "result that misses or lacks a requirement"),
        ]:
            if shown.any():
                x, y = _at(setting, runs.finished[shown, axis]), sign * runs.values[shown]
                axes.plot(x, y, "o", ms=3.5, color="grey", mfc=face, alpha=0.6, label=label)
        for points, marker, colour, label in [
            (runs.pending, "^", style.VERMILION, "to run"),
            (runs.failed, "x", style.BLACK, "failed"),
        ]:
            if len(points):
                x, low = _at(setting, points[:, axis]), axes.get_xaxis_transform()
                axes.plot(x, [0.03] * len(x), marker, color=colour, label=label, transform=low)
        _mark_axis(axes, setting)
        title = f"{shares[setting.name]:.0%} of the variation" if shares else ""
        beside = style.shortened(value) * (axis % columns == 0)
        style.finish(axes, title, style.shortened(setting.name), beside)
    for spare in grid[space.dim :]:
        spare.remove()
    if fit is None:
        grid[0].set_yticks([])
    handles, labels = grid[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper left", ncols=3, frameon=False, fontsize=9)
    return figure


def _at(setting: Setting, places: Floats) -> Floats:
    return setting.at(places) if isinstance(setting, Range) else places


def _draw_fit(
    axes: Axes, space: Space, axis: int, model: Surrogate, best: Floats, sign: float, has_best: bool
) -> None:
    setting = space.settings[axis]
    points = np.vstack([best, space.along(best, [axis], 100)])
    mean, sd = model.predict(points)
    x, mean, reach = (
        _at(setting, points[:, axis]),
        sign * (model.centre + model.spread * mean),
        1.96 * model.spread * sd,
    )
    label = "fit through the best run, with its 95% interval"
    if isinstance(setting, Range) and setting.size > 12:
        axes.fill_between(
            x[1:], (mean - reach)[1:], (mean + reach)[1:], color=style.BLUE, alpha=0.18, lw=0
        )
        axes.plot(x[1:], mean[1:], color=style.BLUE, label=label)
    else:
        axes.vlines(x[1:], (mean - reach)[1:], (mean + reach)[1:], style.BLUE, lw=8, alpha=0.18)
        axes.plot(x[1:], mean[1:], "_", ms=12, mew=2, color=style.BLUE, label=label)
    if has_best:
        axes.plot(x[0], mean[0], "*", ms=13, c=style.ORANGE, mec="k", zorder=5, label="best run")


def _mark_axis(axes: Axes, setting: Setting) -> None:
    if isinstance(setting, Range):
        axes.set_xscale("log" if setting.is_log else "linear")
        axes.update_datalim([(setting.low, 0), (setting.high, 0)], updatey=False)
        axes.autoscale_view()
        if not setting.is_log:
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=setting.is_whole))
        return
    places = setting.levels(0)[:: math.ceil(setting.size / _MOST_NAMED)]
    names = [style.shortened(setting.shown(choice), 16) for choice in setting.values(places)]
    axes.set_xticks(places, names, parse_math=False, rotation=90 * (sum(map(len, names)) > 28))
    margin = 0.5 / max(setting.size - 1, 1)
    axes.set_xlim(min(axes.dataLim.x0, 0) - margin, max(axes.dataLim.x1, 1) + margin)
