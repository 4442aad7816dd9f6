"""A picture of the trade-offs between objectives, with a panel for each pair of them."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from gp_bandit_agents.experiments.aims import Aims
from gp_bandit_envs.arrays import Floats
from gp_bandit_envs.rendering import style

_MOST_NUMBERED = 30


def plot_front(aims: Aims, signed: Floats, front: list[dict[str, float]]) -> Figure:
    """`signed` has the mean results of every design, and `front` those of the best, unsigned."""
    pairs = [*itertools.combinations(range(aims.objectives), 2)]
    figure = style.new_figure(max(7.0, 3.6 * len(pairs)))
    best = np.reshape([[*run.values()] for run in front], (-1, len(aims.names)))
    passes, values = aims.are_met(signed), signed * aims.signs
    labels = [
        f"{style.shortened(name)} ({'higher' if sign > 0 else 'lower'} is better)"
        for name, sign in zip(aims.names, aims.signs, strict=True)
    ]
    for (x, y), axes in zip(pairs, figure.subplots(1, len(pairs), squeeze=False)[0], strict=True):
        for rows, colour, face, label in [
            (values[~passes], style.GREY, "none", "misses or lacks a requirement"),
            (values[passes], style.GREY, style.GREY, "other runs"),
            (best, style.BLUE, style.BLUE, "the front"),
        ]:
            if len(rows):
                axes.plot(rows[:, x], rows[:, y], "o", ms=5, color=colour, mfc=face, label=label)
        if len(pairs) == 1:
            axes.step(best[:, x], best[:, y], where="post", color=style.BLUE, lw=1, alpha=0.5)
        for number, run in enumerate(best if len(best) <= _MOST_NUMBERED else [], 1):
            axes.annotate(str(number), (run[x], run[y]), (4, 4), textcoords="offset points", size=8)
        style.finish(axes, "", labels[x], labels[y])
    style.key_beneath(figure, figure.axes[0])
    return figure
