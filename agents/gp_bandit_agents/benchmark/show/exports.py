"""Tables and figures as files."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from gp_bandit_agents.benchmark.show import plots, tables
from gp_bandit_agents.benchmark.show.statistics import Statistics
from gp_bandit_agents.common import files
from gp_bandit_envs import checks

TABLE_FORMATS = {"csv": tables.as_csv, "md": tables.as_markdown, "tex": tables.as_latex}
FIGURE_FORMATS = ("png", "svg", "pdf")
ALL_FORMATS = (*TABLE_FORMATS, *FIGURE_FORMATS)


def image(figure: Figure, extension: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=extension, dpi=160)
    return buffer.getvalue()


def checked_extension(path: Path, allowed: tuple[str, ...] = FIGURE_FORMATS) -> str:
    return checks.one_of(f"{path}: extension", path.suffix.removeprefix(".").lower(), allowed)


def save_figure(figure: Figure, path: Path) -> None:
    files.write_atomically(path, image(figure, checked_extension(path)))


def export(results: Statistics, path: Path, baseline: str | None) -> None:
    extension = checked_extension(path, ALL_FORMATS)
    if extension in TABLE_FORMATS:
        files.write_atomically(path, TABLE_FORMATS[extension](results, baseline).encode())
    else:
        save_figure(
            plots.figure(results, "paired" if results.shown_measure else "curves", {}, baseline),
            path,
        )
