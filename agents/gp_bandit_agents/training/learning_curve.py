"""A policy's learning curve, as a table and a figure in its folder."""

from pathlib import Path

from gp_bandit_agents.benchmark.show.exports import save_figure
from gp_bandit_agents.common import files
from gp_bandit_envs.arrays import Record
from gp_bandit_envs.rendering import style


def save_curve(settings: Record, folder: Path) -> None:
    curve, rivals, measure = (settings[name] for name in ("learning_curve", "rivals", "measure"))
    names = ("steps", "mean", "ci_low", "ci_high")
    lines = [",".join(names), *(",".join(str(p[name]) for name in names) for p in curve)]
    files.write_atomically(folder / "learning_curve.csv", "\n".join([*lines, ""]).encode())
    steps, mean, low, high = ([point[name] for point in curve] for name in names)
    figure = style.new_figure()
    axes = figure.subplots()
    handles = axes.plot(steps, mean, "o-", color=style.BLUE)
    axes.fill_between(steps, low, high, color=style.BLUE, alpha=0.2, lw=0)
    for number, level in enumerate(rivals.values(), 1):
        handles.append(axes.axhline(level, color=style.line_style(number)["color"], ls="--"))
    if measure == "regret":
        axes.set_ylim(bottom=0)
    y = f"mean {measure} on held-out episodes"
    style.finish(
        axes, f"{settings['env_id']}, training seed {settings['seed']}", "training steps", y
    )
    style.legend(axes, handles, [settings["algo"], *rivals])
    save_figure(figure, folder / "learning_curve.png")
