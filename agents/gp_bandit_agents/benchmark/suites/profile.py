"""A suite's scores, overall and by tag, as a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from gp_bandit_agents.benchmark.suites.standings import Standings
from gp_bandit_agents.benchmark.suites.tables import notes
from gp_bandit_agents.benchmark.suites.tasks import REFERENCE
from gp_bandit_envs.rendering import style

_MARKERS = "osD^vPX<>*h"


def profile(suite: Standings) -> Figure:
    labels = [label for label in suite.scores().index if label != REFERENCE]
    figure = style.new_figure(5.6, 1.4 + (len(suite.tags) + 1) * (0.2 + 0.06 * len(labels)))
    draw_profile(figure.subplots(), suite, labels, labels)
    style.footnote(figure, suite.cut_down() + notes(suite))
    return figure


def draw_profile(
    axes: Axes, suite: Standings, labels: Sequence[str], styles: Sequence[str]
) -> None:
    """An agent's place in `styles` sets its colour and marker."""
    tags, handles = [None, *suite.tags], []
    for number, label in enumerate(labels):
        score, low, high = np.array([suite.score_of(label, tag) for tag in tags]).T
        heights = np.arange(len(tags)) + 0.8 * ((number + 0.5) / len(labels) - 0.5)
        own = styles.index(label)
        colour = style.line_style(own)["color"]
        handles += axes.plot(score, heights, _MARKERS[own % len(_MARKERS)], color=colour, ms=4)
        axes.hlines(heights, low, high, color=colour, lw=1.2)
    for row in range(0, len(tags), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0, lw=0)
    axes.axvline(100, color="0.4", lw=1, zorder=1)
    axes.set_xscale("log")
    left, right = axes.get_xlim()
    axes.set_xlim(min(left, 65), max(right, 110))
    leading_digits = (1, 3) if right / left > 20 else (1, 1.5, 2, 3, 5, 7)
    axes.xaxis.set_major_locator(LogLocator(subs=leading_digits))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.set_yticks(range(len(tags)), [f"tag {tag}" if tag else "all tasks" for tag in tags])
    axes.set_ylim(len(tags) - 0.5, -0.5)
    style.finish(axes, x=f"score on {suite.name} with 95% interval (more is better)")
    axes.grid(False, axis="y")
    style.legend(axes, handles, labels, above=True)
