"""The look that all figures share. Importing this loads matplotlib."""

import contextlib
import functools
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from gp_bandit_envs.arrays import Record
from gp_bandit_envs.checks import printable

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
)  # fmt: skip
GREY = "#8C8C8C"
# Tol's wine and olive come before a second blue, which in a thin line passes for the first.
_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, BLACK, GREY, "#882255", "#999933", SKY)
_DASHES = ("-", "--", "-.", ":")
_MOST_NOTES = 5


def _installed_fonts() -> Iterator[tuple[str, str]]:
    """matplotlib's own list lacks any font that was installed after it."""
    manager = font_manager.fontManager
    for path in sorted({*font_manager.findSystemFonts()} - {x.fname for x in manager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError):
            manager.addfont(path)
    yield from sorted((font.name, font.fname) for font in manager.ttflist)


@functools.cache
def _font_for(character: str) -> str | None:
    """An installed font that has it: "" for the usual one, and None if there is none."""
    fonts = [("", str(font_manager.findfont("DejaVu Sans")))]
    for name, path in itertools.chain(fonts, _installed_fonts()):
        with contextlib.suppress(OSError, RuntimeError):  # a font that is gone, or is a bitmap
            if "Last" not in name and font_manager.get_font(path).get_char_index(ord(character)):
                return name
    return None


def _legible(text: str) -> str:
    """A character that no font has is spelt as its code, since boxes all look alike."""
    is_lost = [not c.isascii() and _font_for(c) is None for c in text]
    return "".join(f"<{ord(c):X}>" if lost else c for c, lost in zip(text, is_lost, strict=True))


def _make_legible(text: Text) -> None:
    text.set_text(_legible(text.get_text()))
    needed = (_font_for(character) for character in text.get_text() if not character.isascii())
    text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *filter(None, needed)])])


class _Figure(Figure):
    """Needs no pyplot and no display, and still shows itself in a notebook."""

    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            if not text.get_text().isascii():
                _make_legible(text)
        super().draw(renderer)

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


def line_style(number: int) -> Record:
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
    short = label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"
    return _legible(short)


def told_apart(labels: Sequence[str], most: int = 32) -> list[str]:
    """Long labels lose the words that they all share, and then take two lines."""
    long = {label: re.split(r"(?<=[_ /-])", label) for label in labels if len(label) > most}
    shared = set.intersection(*map(set, long.values())) if len(long) > 1 else set()
    own = {
        label: re.sub("…+", "…", "".join("…" if word in shared else word for word in words))
        for label, words in long.items()
    }
    lines = (textwrap.wrap(shortened(own.get(label, label), 2 * most), most) for label in labels)
    return ["\n".join(each) for each in lines]


def footnote(figure: Figure, notes: Sequence[str]) -> None:
    """Beneath all else, in room that is added for it."""
    notes, (width, height) = list(dict.fromkeys(notes)), figure.get_size_inches()
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"The table has {len(notes) - _MOST_NOTES + 1} more notes."]
    lines = [line for note in notes for line in textwrap.wrap(printable(note), int(16 * width))[:4]]
    if lines:
        figure.set_size_inches(width, height + 0.13 * len(lines))
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7.5, parse_math=False)


def legend(
    axes: Axes, handles: Sequence[Artist], labels: Sequence[str], above: bool = False
) -> None:
    """Beside the axes. Labels are set afterwards, so that `_mine` and `$x` are shown as typed."""
    place: Record = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if above:
        columns = max(1, 60 // (6 + max(map(len, map(shortened, labels)), default=0)))
        place = {
            "loc": "lower left",
            "bbox_to_anchor": (0, 1),
            "ncols": columns,
            "handletextpad": 0,
        }
    box = axes.legend(handles, ["x"] * len(labels), frameon=False, fontsize=9, **place)
    for text, label in zip(box.get_texts(), told_apart(labels), strict=True):
        text.set(text=label, parse_math=False)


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
