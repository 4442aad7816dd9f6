"""Tables and figures as files."""

import io
from collections.abc import Callable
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


def write(path: Path, table_as: Callable[[str], str], figure: Callable[[], Figure]) -> None:
    """A table or a figure, as the extension says."""
    if (extension := checked_extension(path, ALL_FORMATS)) in TABLE_FORMATS:
        files.write_atomically(path, table_as(extension).encode())
    else:
        save_figure(figure(), path)


def export(results: Statistics, path: Path, baseline: str | None) -> None:
    kind = "paired" if results.shown_measure else "curves"
    write(
        path,
        lambda extension: TABLE_FORMATS[extension](results, baseline),
        lambda: plots.figure(results, kind, {}, baseline),
    )
