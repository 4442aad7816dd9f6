"""The look that all figures share. Importing this loads matplotlib."""

from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gp_bandit_envs.checks import printable

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
)  # fmt: skip
GREY = "#8C8C8C"
# Tol's wine and olive come before a second blue, which in a thin line passes for the first.
_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, BLACK, GREY, "#882255", "#999933", SKY)
_DASHES = ("-", "--", "-.", ":")


class _Figure(Figure):
    """Needs no pyplot and no display, and still shows itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # conferences reject Type 3
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        import io

        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float = 7.0, height: float = 4.2) -> Figure:
    return _Figure(figsize=(width, height), dpi=100, layout="constrained")


def line_style(number: int) -> dict[str, Any]:
    """Colours first, then the same colours with other dashes."""
    turn, colour = divmod(number, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def finish(axes: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Titles may hold users' text, in which `$` is not mathematics."""
    axes.set_title(title, fontsize=10, loc="left", parse_math=False)
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.set_axisbelow(True)


def shortened(label: str, most: int = 32) -> str:
    label = printable(label)
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"


def legend(axes: Axes, handles: Sequence[Any], labels: Sequence[str], above: bool = False) -> None:
    """Beside the axes. Labels are set afterwards, so that `_mine` and `$x` are shown as typed."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if above:
        columns = max(1, 60 // (6 + max(map(len, map(shortened, labels)), default=0)))
        place = {
            "loc": "lower left",
            "bbox_to_anchor": (0, 1),
            "ncols": columns,
            "handletextpad": 0,
        }
    box = axes.legend(handles, ["x"] * len(labels), frameon=False, fontsize=9, **place)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=shortened(label), parse_math=False)


def key_beneath(figure: Figure, axes: Axes) -> None:
    """One legend for all panels, of what is drawn on these axes."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=len(labels),
            frameon=False,
            fontsize=9,
        )
