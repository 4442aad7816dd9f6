"""Figures of a comparison."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gp_bandit_agents.benchmark.show.statistics import Statistics
from gp_bandit_envs import checks
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.rendering import style

KINDS = ("curves", "paired", "distribution", "tail")


def figure(results: Statistics, kind: str, bounds: Record, baseline: str | None) -> Figure:
    by_agent = checks.one_of("kind", kind, KINDS) in ("paired", "distribution")
    if kind == "curves" and results.shown_measure:
        raise ValueError(f"measure={results.shown_measure!r} has no curves: choose kind='paired'.")
    if kind != "paired" and results.shown_measure == "expected_regret":
        raise ValueError(
            "expected_regret has the regret's mean but not its spread: use kind='paired'."
        )
    agents = len(results.regret)
    made = style.new_figure(
        height=1.4 + 0.32 * agents if by_agent else max(4.2, 0.8 + 0.21 * agents)
    )
    axes = made.subplots()
    if kind == "curves":
        draw_curves(axes, results, bounds)
    elif kind == "paired":
        _draw_paired(axes, results, results.checked_baseline(baseline))
    elif kind == "distribution":
        _draw_distribution(axes, results)
    else:
        _draw_tail(axes, results)
    style.footnote(made, results.caveats())
    return made


def side_by_side(several: Sequence[Statistics]) -> Figure:
    made = style.new_figure(5.8 * len(several), 3.8)
    # An agent keeps its colour from panel to panel.
    labels = list(dict.fromkeys(label for results in several for label in results.regret))
    for axes, results in zip(
        made.subplots(1, len(several), squeeze=False)[0], several, strict=True
    ):
        draw_curves(axes, results, {}, labels=labels)
    style.footnote(made, [note for results in several for note in results.caveats()])
    return made


def _title(results: Statistics) -> str:
    return textwrap.fill(results.title, 62)


def _measure(results: Statistics) -> str:
    return results.measure_name + " (estimated supremum)" * results.optimum_is_estimate


def _ranked(results: Statistics) -> list[tuple[str, Record]]:
    """Labels with their line styles, highest mean first, as the curves end."""
    values = results.all_values()
    styled = [(label, style.line_style(number)) for number, label in enumerate(values)]
    return sorted(styled, key=lambda item: -values[item[0]].mean())


def draw_curves(
    axes: Axes,
    results: Statistics,
    bounds: Record,
    title: str | None = None,
    labels: list[str] | None = None,
) -> None:
    curves, steps = results.curves, np.array(results.record["checkpoints"])
    handles, names = [], []
    for label, own_style in _ranked(results):
        line = own_style if labels is None else style.line_style(labels.index(label))
        own = curves.iloc[list(results.regret).index(label) * len(steps) :][: len(steps)]
        handles += axes.plot(steps, own["mean"], marker="o" if len(steps) == 1 else "", **line)
        axes.fill_between(
            steps, own["ci_low"], own["ci_high"], color=line["color"], alpha=0.2, lw=0
        )
        names.append(label)
    for number, (label, bound) in enumerate(bounds.items()):
        heights = np.broadcast_to(bound(steps) if callable(bound) else bound, steps.shape)
        handles += axes.plot(steps, heights, color="0.4", dashes=(1 + 3 * number, 2))
        names.append(label)
    simple_regret = results.record["goal"] != "total" and results.main_measure == "regret"
    if simple_regret and curves["mean"].min() > 1e-9 * abs(curves["mean"].max()):
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    shown = _title(results) if title is None else title
    ends_apart = "horizon" in (results.record["env_arguments"].get("vary") or ())
    x = "round" + " (an episode that has ended keeps its last value)" * ends_apart
    style.finish(axes, shown, x, f"mean {_measure(results)}, with 95% band")
    style.legend(axes, handles, names)


def _name_rows(axes: Axes, labels: list[str]) -> None:
    axes.set_yticks(range(len(labels)), style.told_apart(labels), parse_math=False)
    axes.set_ylim(-0.6, len(labels) - 0.4)


def _draw_paired(axes: Axes, results: Statistics, baseline: str) -> None:
    table, ranked = results.summary_table(baseline), _ranked(results)
    for height, (label, line) in enumerate(ranked):
        difference, high = table["diff"][label], table["diff_high"][label]
        axes.errorbar(
            difference, height, xerr=high - difference, fmt="o", capsize=4, color=line["color"]
        )
    axes.axvline(0, color="0.4", lw=1)
    _name_rows(axes, [label for label, _ in ranked])
    x = f"{_measure(results)} minus that of {style.shortened(baseline)}, with 95% interval"
    style.finish(axes, _title(results), x)


def _draw_distribution(axes: Axes, results: Statistics) -> None:
    values, ranked = results.all_values(), _ranked(results)
    for height, (label, line) in enumerate(ranked):
        low, first, median, third, high = np.quantile(values[label], [0.01, 0.25, 0.5, 0.75, 0.99])
        axes.plot([low, high], [height] * 2, color=line["color"], lw=1.2)
        axes.barh(height, third - first, 0.55, first, color=line["color"], alpha=0.6)
        axes.plot(median, height, "|", color="black", ms=14)
        axes.plot(values[label].mean(), height, "D", color="white", mec="black", ms=5)
    _name_rows(axes, [label for label, _ in ranked])
    x = f"{_measure(results)}: 1st to 99th percentile, quartiles, median | and mean ◇"
    style.finish(axes, _title(results), x)


def _draw_tail(axes: Axes, results: Statistics) -> None:
    values, ranked, handles = results.all_values(), _ranked(results), []
    for label, line in ranked:
        ordered = np.sort(values[label])[::-1]
        ranks = np.unique(np.geomspace(1, len(ordered), 400).round().astype(int))
        handles += axes.plot(ordered[ranks - 1], ranks / len(ordered), **line)
    axes.set_yscale("log")
    style.finish(axes, _title(results), _measure(results), "share of episodes at or above")
    style.legend(axes, handles, [label for label, _ in ranked])
